"""Takes reviews from the outbox to their pull requests."""

import asyncio
import time
from dataclasses import asdict

from assistant.core.effects import Ambiguous, Done, Failed, Outcome, Refused
from assistant.core.outbox import Delivery
from assistant.github import outcomes, posts, pulls
from assistant.github.client import GitHub
from assistant.github.posts import MAX_CHARACTERS, Marker, Post

SECONDS_BETWEEN_POSTS = 1.0  # as GitHub asks


class Sender:
    """For a courier that sends one at a time."""

    name = posts.DESTINATION

    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._quiet_until = 0.0

    async def may_send(self, delivery: Delivery) -> Outcome[object]:
        await asyncio.sleep(max(0, self._quiet_until - time.monotonic()))
        post = Post.at(delivery.address)
        try:
            markers = await posts.ours(self._github, post.repo, post.number)
            pull = await pulls.read(self._github, post.repo, post.number)
        except Failed as error:
            return error.failure
        if any(marker.covers(post.snapshot, again=post.again) for marker in markers.values()):
            return Refused("our review of this snapshot is on the pull request already")
        if pull.state != "open":
            return Refused("the pull request was closed")
        if pull.head.sha != post.head:
            return Refused("newer commits were pushed")
        if pull.base.ref != post.branch:
            return Refused("the pull request was given another base")
        return Done(None)

    async def send(self, delivery: Delivery) -> Outcome[str]:
        post = Post.at(delivery.address)
        body, comments = delivery.text, post.comments
        if delivery.resend:  # an inline comment may be what failed, and GitHub never says which
            body, comments = "\n\n".join([body, *(comment.body for comment in comments)]), ()
        marker = f"\n\n{Marker(post.snapshot, delivery.marker, post.complete, post.inline)}"
        review = {
            "event": "COMMENT",  # never an approval; and without an event it would stay pending
            "commit_id": post.head,
            "body": body[: MAX_CHARACTERS - len(marker)] + marker,
            "comments": [asdict(comment) | {"side": "RIGHT"} for comment in comments],
        }
        outcome = await self._github.create(post.repo, f"pulls/{post.number}/reviews", review)
        self._quiet_until = time.monotonic() + SECONDS_BETWEEN_POSTS
        if comments and outcome == Refused(outcomes.INVALID):
            return Ambiguous("inline comments were refused, but the review may have been saved")
        return outcome

    async def find(self, delivery: Delivery) -> Outcome[str | None]:
        post = Post.at(delivery.address)
        try:
            markers = await posts.ours(self._github, post.repo, post.number)
        except Failed as error:
            return error.failure
        found = (id_ for id_, marker in markers.items() if marker.delivery == delivery.marker)
        return Done(next(found, None))
