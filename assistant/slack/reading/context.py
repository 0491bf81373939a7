"""What else has been said in the thread, beyond what the model has already seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from assistant.core.effects import Failed, Failure
from assistant.core.inbox import Job
from assistant.slack import activity
from assistant.slack.activity import Activity
from assistant.slack.api import REPLIES, Api
from assistant.slack.bot import Bot
from assistant.slack.posts import TOMBSTONE, Post
from assistant.slack.threads import SLACK
from assistant.store import Transaction

MAX_MESSAGES = 40
MAX_MESSAGE = 3_000  # characters
MAX_TOTAL = 30_000
MAX_READ = 2_000


@dataclass(frozen=True)
class Earlier:
    """Another job of the thread."""

    id: int
    payload: str
    is_question: bool
    is_open: bool
    opened_at: float | None  # when a model first saw it
    conversation: str | None

    @cached_property
    def post(self) -> Post:
        """Parsed on demand: most turns need only the latest of them."""
        return Post.model_validate_json(self.payload)

    @property
    def is_deleted(self) -> bool:
        return TOMBSTONE in self.payload and self.post.subtype == TOMBSTONE


@dataclass(frozen=True)
class Past:
    activity: Activity = field(default_factory=Activity)
    jobs: Sequence[Earlier] = ()

    def seen(self, conversation: str) -> list[Earlier]:
        return [job for job in self.jobs if job.conversation == conversation]


@dataclass(frozen=True)
class Talk:
    posts: Sequence[Post] = ()
    left_out: bool = False
    failure: Failure | None = None


def past_of(tx: Transaction, job: Job) -> Past:
    rows = tx.rows(
        "SELECT j.id, j.payload, j.kind, j.ended_at, e.created_at, e.conversation FROM jobs AS j"
        " LEFT JOIN entries AS e ON e.id = (SELECT min(id) FROM entries WHERE job_id = j.id)"
        " WHERE j.lane = ? AND j.id <> ? AND j.payload <> '{}'",
        *(job.lane, job.id),
    )
    jobs = [
        Earlier(number, payload, kind == SLACK, not ended_at, *opened)
        for number, payload, kind, ended_at, *opened in rows
    ]
    return Past(activity.of(tx, job.lane), jobs)


def has_news(post: Post, past: Past, conversation: str, listening_since: float) -> bool:
    """Whether there is reason to read the thread."""
    if not (seen := past.seen(conversation)):
        return not post.is_root or bool(post.called_at)
    last = max(seen, key=lambda job: job.opened_at or 0)
    missed_events = (last.opened_at or 0) < listening_since
    was_pruned = post.at - last.post.at > activity.KEPT_SECONDS
    unanswered = any(
        job.is_question and not (job.is_open or job.conversation) and job.post.at > last.post.at
        for job in past.jobs
    )
    return past.activity.heard_at > last.post.at or missed_events or was_pruned or unanswered


async def read(
    api: Api, bot: Bot, post: Post, past: Past, conversation: str, *, afresh: bool
) -> Talk:
    """`afresh` takes in what was said before earlier turns too."""
    posts: list[Post] = []
    latest = f"{post.called_at:.6f}" if post.called_at else post.ts
    try:
        async for message in api.each(
            REPLIES, "messages", channel=post.channel, ts=post.thread_ts, latest=latest
        ):
            posts += filter(None, [Post.parse(post.channel, message)])
            if len(posts) >= MAX_READ:
                break
    except Failed as error:
        return Talk(failure=error.failure)
    others = [one for one in posts if one.ts != post.ts and not one.is_by(bot)]
    news = _unseen([one for one in others if one.at < post.asked_at], past, conversation, afresh)
    kept = _bounded(news)
    return Talk(kept, left_out=len(kept) < len(news) or len(posts) >= MAX_READ)


def _unseen(posts: list[Post], past: Past, conversation: str, afresh: bool) -> list[Post]:
    seen = past.seen(conversation)
    asked_at = max((job.post.asked_at for job in seen), default=0)
    opened_at = max((job.opened_at or 0 for job in seen), default=0)
    jobs = {job.post.ts: job for job in past.jobs}

    def is_news(post: Post) -> bool:
        job = jobs.get(post.ts)
        if post.subtype == TOMBSTONE or post.at <= past.activity.erased_at:
            return False
        if job and job.conversation:  # another desk's conversation is not inherited
            is_changed = post.edited_at > opened_at and post.text != job.post.text
            return job.conversation == conversation and is_changed
        if job and (job.is_open or not job.is_question):
            return False
        return afresh or post.at > asked_at or post.edited_at > opened_at

    return list({post.ts: post for post in posts if is_news(post)}.values())


def _bounded(posts: list[Post]) -> list[Post]:
    """The latest ones, and the one that opened the thread."""
    root = [post for post in posts[:1] if post.is_root]
    kept, total = list(root), 0
    for post in reversed(posts[len(root) :]):
        total += min(len(post.text) + sum(len(quote.text) for quote in post.quotes), MAX_MESSAGE)
        if len(kept) >= MAX_MESSAGES or total > MAX_TOTAL:
            break
        kept.append(post)
    return sorted(kept, key=lambda post: post.at)
