"""A Zendesk account's tickets.

The incremental export brings every change and the whole history, but oldest first. So a first
sync starts with searches for what matters now.
"""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from assistant.core.effects import Failed
from assistant.desk.request import Request
from assistant.desk.source import Page
from assistant.desk.sources.zendesk.client import BAD_REQUEST, EXPORT, NOT_FOUND, Zendesk
from assistant.desk.sources.zendesk.tickets import PAGE_SIZE, Tickets

RECENT_SECONDS = 30 * 86_400
LAG_SECONDS = 600  # searches run minutes behind, and the export must start a minute back


@dataclass(frozen=True)
class _Pass:
    search: str | None  # None: the export, from its beginning
    coverage: str  # while it runs
    comments: bool = True


FIRST_SYNC = (
    _Pass("status<solved", "some open tickets, without their text; no solved ones yet", False),
    _Pass("status<solved", "all open tickets, some without their text; no solved ones yet"),
    _Pass("status>hold updated>{recent}", "all open tickets, and some solved in the last 30 days"),
    _Pass(None, "all open and recent tickets, and some older solved ones"),
)


class _Cursor(BaseModel):
    began: float
    internal_notes: bool
    changes: str | None = None  # the export's cursor
    step: int = 0  # in FIRST_SYNC
    after: str | None = None  # within the step

    def page(self, requests: list[Request], removed: list[str]) -> Page:
        coverage = FIRST_SYNC[self.step].coverage if self.step < len(FIRST_SYNC) else ""
        return Page(requests, removed, self.model_dump_json(), coverage)


class ZendeskTickets:
    def __init__(self, zendesk: Zendesk, *, internal_notes: bool = False) -> None:
        self.name = f"zendesk:{urlsplit(zendesk.url).netloc.removesuffix('.zendesk.com')}"
        self._zendesk = zendesk
        self._tickets = Tickets(zendesk, internal_notes)
        self._searched: set[tuple[int, str]] = set()  # spares the history their comments again

    async def pages(self, cursor: str | None) -> AsyncIterator[Page]:
        at = _Cursor.model_validate_json(cursor) if cursor else None
        if at and at.internal_notes == self._tickets.internal_notes:
            is_last = False
            while not is_last:
                tickets, at.changes, is_last = await self._export(
                    at.changes, at.began - LAG_SECONDS
                )
                yield at.page(*await self._tickets.read(tickets))
        else:  # reading everything again also removes the notes that are no longer wanted
            at = _Cursor(began=time.time(), internal_notes=self._tickets.internal_notes)
            self._searched.clear()
        while at.step < len(FIRST_SYNC):
            step = FIRST_SYNC[at.step]
            if step.search:
                tickets, at.after, is_last = await self._search(step.search, at)
            else:
                tickets, at.after, is_last = await self._export(at.after, 0)
                tickets = [t for t in tickets if _version(t) not in self._searched]
            requests, removed = await self._tickets.read(tickets, comments=step.comments)
            if is_last:
                at.step, at.after = at.step + 1, None
            yield at.page(requests, removed)
            if step.search and step.comments:
                self._searched.update(map(_version, tickets))
        self._searched.clear()

    async def current(self, mirrored: Request) -> Request | None:
        try:
            reply = await self._zendesk.get(f"tickets/{int(mirrored.key[1:])}", {}, wait=False)
        except Failed as error:
            if error.failure is NOT_FOUND:
                return None
            raise
        requests, _ = await self._tickets.read([reply["ticket"]], wait=False)
        return requests[0] if requests else None

    async def _export(self, after: str | None, since: float) -> tuple[list[Any], str | None, bool]:
        """A page, where to go on from, and whether it is the last."""
        query: dict[str, Any] = {"cursor": after} if after else {"start_time": int(since)}
        # Small pages, since each ticket takes another call before the cursor can be saved.
        reply = await self._zendesk.get(EXPORT, query | {"per_page": PAGE_SIZE})
        return reply["tickets"], reply.get("after_cursor") or after, reply["end_of_stream"]

    async def _search(self, search: str, at: _Cursor) -> tuple[list[Any], str | None, bool]:
        recent = time.strftime("%Y-%m-%d", time.gmtime(at.began - RECENT_SECONDS))
        query: dict[str, Any] = {"query": search.format(recent=recent), "filter[type]": "ticket"}
        query["page[size]"] = PAGE_SIZE
        try:
            after = {"page[after]": at.after} if at.after else {}
            reply = await self._zendesk.get("search/export", query | after)
        except Failed as error:
            if at.after and error.failure is BAD_REQUEST:
                return [], None, False  # a search's cursor lasts an hour, so start this one again
            raise
        return reply["results"], reply["meta"].get("after_cursor"), not reply["meta"]["has_more"]


def _version(ticket: Any) -> tuple[int, str]:
    return ticket["id"], f"{ticket.get('status')} {ticket.get('updated_at')}"
