"""One repository's GitHub Issues.

Every list is read by ascending update time, and goes on from the last time seen. Unlike a page
number, that place stays true while issues are closed, changed and deleted.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from assistant.core.effects import Failed
from assistant.desk.request import Request
from assistant.desk.source import Page
from assistant.desk.sources.allowance import Allowance
from assistant.desk.sources.github.issue import request_of, updated
from assistant.github import client, outcomes

PAGE_SIZE = 100
MAX_COMMENT_PAGES = 30  # GitHub closes an issue to comments at 2,500
LAG_SECONDS = 120  # a change may reach the list after a later one
RECENT_SECONDS = 90 * 86_400
SWEEP_SECONDS = 86_400
WINDOWS_AN_HOUR = 12  # short ones also keep us under the secondary limit, which is by the minute


def allowance() -> Allowance:
    """For all the repositories together, since they share the credentials."""
    return Allowance(1000 / WINDOWS_AN_HOUR, 3600 / WINDOWS_AN_HOUR)


@dataclass(frozen=True)
class _Pass:
    state: str
    coverage: str  # while it runs
    comments: bool = True
    recent: bool | None = None  # None: of any age


FIRST_SYNC = (
    _Pass("open", "some open issues, without comments; no closed ones yet", comments=False),
    _Pass("open", "all open issues, some without comments; no closed ones yet"),
    _Pass("closed", "all open issues, and some closed in the last 90 days", recent=True),
    _Pass("closed", "all open and recent issues, and some older closed ones", recent=False),
)


class _Cursor(BaseModel):
    changes_since: float
    recent_since: float
    swept_at: float
    etag: str | None = None  # of the list of changes
    step: int = 0  # in FIRST_SYNC
    since: float | None = None  # within the step, or afterwards within a sweep

    def page(self, **contents: Any) -> Page:
        coverage = FIRST_SYNC[self.step].coverage if self.step < len(FIRST_SYNC) else ""
        return Page(**contents, cursor=self.model_dump_json(), coverage=coverage)


class GitHubIssues:
    def __init__(self, github: client.GitHub, repo: str, allowance: Allowance) -> None:
        self.name = f"github:{repo}"
        self._github = github
        self._repo = repo
        self._allowance = allowance

    async def pages(self, cursor: str | None) -> AsyncIterator[Page]:
        with _explained():
            at = _Cursor.model_validate_json(cursor) if cursor else await self._start()
            if cursor:
                async for page in self._changes(at):
                    yield page
            while at.step < len(FIRST_SYNC):
                async for page in self._pass(at, FIRST_SYNC[at.step]):
                    yield page
            if at.since is not None or time.time() > at.swept_at + SWEEP_SECONDS:
                async for page in self._sweep(at):
                    yield page

    async def current(self, mirrored: Request) -> Request | None:
        path = f"issues/{mirrored.key.rpartition('#')[2]}"
        with _explained():
            try:
                page = await self._read(partial(self._github.page, self._repo, path), wait=False)
                return await self._with_comments(page.data, wait=False)
            except Failed as error:
                # A 404 may be lost access, and a redirect a renamed repository: the sweep decides.
                if error.failure.reason != outcomes.GONE:
                    raise
                return None

    async def _start(self) -> _Cursor:
        query = {"state": "all", "sort": "updated", "direction": "desc"}
        page = await self._read(partial(self._github.page, self._repo, "issues", None, **query))
        now = time.time()
        latest = max(map(updated, page.data), default=0)
        return _Cursor(
            changes_since=min(latest + 1, now - LAG_SECONDS),
            recent_since=now - RECENT_SECONDS,
            swept_at=now,
        )

    async def _changes(self, at: _Cursor) -> AsyncIterator[Page]:
        settled, etag = time.time() - LAG_SECONDS, at.etag
        async for listed, is_last in self._list("all", at.changes_since, etag):
            requests = [await self._mirrored(issue) for issue in _issues(listed)]
            if listed.data:
                reached = min(updated(listed.data[-1]) + is_last, settled)
                at.changes_since = max(at.changes_since, reached)
            if listed.data is not None:  # a full page stays the same while more come after it
                at.etag = listed.etag if is_last and len(listed.data) < PAGE_SIZE else None
            yield at.page(requests=requests)

    async def _pass(self, at: _Cursor, step: _Pass) -> AsyncIterator[Page]:
        since = at.since or (at.recent_since if step.recent else 0)
        async for listed, is_last in self._list(step.state, since):
            issues = _issues(listed)
            if step.recent is False:
                issues = [issue for issue in issues if updated(issue) < at.recent_since]
                is_last = is_last or updated(listed.data[-1]) >= at.recent_since
            requests = [
                await self._mirrored(issue) if step.comments else self._request(issue, [])
                for issue in issues
            ]
            at.step += is_last
            at.since = None if is_last else updated(listed.data[-1])
            yield at.page(requests=requests)
            if is_last:
                return

    async def _sweep(self, at: _Cursor) -> AsyncIterator[Page]:
        """A deleted or transferred issue leaves no trace in a list, but for being absent."""
        async for listed, is_last in self._list("all", at.since or 0):
            begins = at.since is None
            at.since = None if is_last else updated(listed.data[-1])
            at.swept_at = time.time()
            present = [self._key(issue) for issue in _issues(listed)]
            yield at.page(begins_sweep=begins, present=present, ends_sweep=is_last)

    async def _list(
        self, state: str, since: float, etag: str | None = None
    ) -> AsyncIterator[tuple[client.Page, bool]]:
        """Each page, and whether it is the last."""
        link = None
        while True:
            query: dict[str, Any] = {"state": state, "sort": "updated", "direction": "asc"}
            query["per_page"] = PAGE_SIZE
            if since > 1:  # a second early, since nothing promises that the bound is inclusive
                query["since"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(since - 1))
            page = await self._read(
                partial(self._github.follow, self._repo, link)
                if link
                else partial(self._github.page, self._repo, "issues", etag, **query)
            )
            is_last = not page.data or "next" not in page.links
            yield page, is_last
            if is_last:
                return
            # A bulk edit can fill a page within one second. Only a link leads past that.
            reached = updated(page.data[-1])
            link = page.links["next"] if reached <= since else None
            since, etag = max(since, reached), None

    async def _mirrored(self, issue: Any) -> Request:
        try:
            return await self._with_comments(issue)
        except Failed as error:
            if error.failure.reason not in (outcomes.GONE, outcomes.MOVED, outcomes.NOT_FOUND):
                raise
            return self._request(issue, [])  # gone since it was listed, which a sweep will find

    async def _with_comments(self, issue: Any, *, wait: bool = True) -> Request:
        path, comments = f"issues/{issue['number']}/comments", []
        read = partial(self._github.page, self._repo, path, per_page=PAGE_SIZE)
        for _ in range(MAX_COMMENT_PAGES if issue.get("comments") else 0):
            page = await self._read(read, wait=wait)
            comments += page.data
            if "next" not in page.links:
                break
            read = partial(self._github.follow, self._repo, page.links["next"])
        return self._request(issue, comments)

    async def _read(
        self, read: Callable[[], Awaitable[client.Page]], *, wait: bool = True
    ) -> client.Page:
        await self._allowance.take(wait=wait)
        page = await read()
        # An Enterprise Server with its rate limits off names none.
        self._allowance.limit = (page.limit or 5000) / WINDOWS_AN_HOUR
        return page

    def _key(self, issue: Any) -> str:
        return f"{self._repo}#{issue['number']}"

    def _request(self, issue: Any, comments: list[Any]) -> Request:
        return request_of(self._key(issue), issue, comments)


def _issues(page: client.Page) -> list[Any]:
    return [item for item in page.data or () if "pull_request" not in item]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Failed as error:
        raise Failed(replace(error.failure, reason=outcomes.explain(error.failure))) from None
