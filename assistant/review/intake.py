"""Events become jobs: those that the webhook brings, and those that it missed."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from assistant.core.effects import Failed
from assistant.github import pulls
from assistant.github.client import GitHub, unless_refused
from assistant.github.pulls import Pull
from assistant.github.webhook import Comment, Event
from assistant.review import snapshots, wakes
from assistant.review.wakes import Cause, Wake
from assistant.store import Store, Transaction, facts

log = logging.getLogger(__name__)

CATCH_UP_SECONDS = 600  # a delivery can also be lost while the service is up
OVERLAP_SECONDS = 300  # our clock is not GitHub's


def accept(tx: Transaction, event: Event, debounce: float) -> None:
    if event.asked_by:
        wakes.submit(tx, event.id, Wake(event.repo, event.number, Cause.COMMAND, event.asked_by))
    else:
        wakes.submit(tx, event.id, Wake(event.repo, event.number), debounce)


@dataclass(frozen=True)
class CatchUp:
    """Looks at what changed since the last look. It replays no payload."""

    store: Store
    github: GitHub
    repos: Collection[str]
    debounce: float

    async def run(self) -> None:
        for repo in self.repos:
            try:
                await self._look(repo)
            except Failed as error:
                log.warning("catch-up failed", extra={"repo": repo, "reason": error.failure.reason})

    async def _look(self, repo: str) -> None:
        last, now = await self.store.read(lambda tx: (facts.get(tx, _fact(repo)), tx.now))
        if last:  # the first look only begins the watch, or it would pay for every open one
            await self._wake_all(repo, datetime.fromtimestamp(float(last) - OVERLAP_SECONDS, UTC))
        await self.store.write(facts.put, _fact(repo), str(now))

    async def _wake_all(self, repo: str, since: datetime) -> None:
        async for pull in pulls.changed_since(self.github, repo, since):
            if not pull.draft:
                await self.store.write(self._wake, repo, pull)
        for command in await unless_refused(self._commands(repo, since)) or ():
            await self.store.write(accept, command, self.debounce)

    def _wake(self, tx: Transaction, repo: str, pull: Pull) -> None:
        if not snapshots.has_seen(tx, repo, pull):
            key = f"seen:{repo}#{pull.number}:{pull.head.sha}:{pull.base.sha}:{pull.updated_at}"
            accept(tx, Event(key, repo, pull.number), self.debounce)

    async def _commands(self, repo: str, since: datetime) -> list[Event]:
        stamp = since.strftime("%Y-%m-%dT%H:%M:%SZ")
        found = [
            Comment.model_validate(item).command(repo, int(item["issue_url"].rpartition("/")[2]))
            async for page in self.github.pages(repo, "issues/comments", since=stamp)
            for item in page.data
            if item["html_url"].split("/")[-2] == "pull"
            and item["created_at"] >= stamp  # an edit of an old comment is no command
        ]
        return [event for event in found if event]


def _fact(repo: str) -> str:
    return f"review_caught_up:{repo}"
