"""Tickets as requests: with their comments, and with names where Zendesk gives ids."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from assistant.core.effects import Failed
from assistant.desk.request import Comment, Request
from assistant.desk.sources import triage
from assistant.desk.sources.zendesk.client import NOT_FOUND, Zendesk

PAGE_SIZE = 100
MAX_PAGES = 60  # a ticket holds at most 5,000 comments
FINISHED = ("solved", "closed")

Named = Mapping[int, Mapping[str, Any]]  # by id


def key_of(ticket: Any) -> str:
    return f"#{ticket['id']}"


@dataclass
class Tickets:
    zendesk: Zendesk
    internal_notes: bool
    _field_titles: dict[int, str] = field(default_factory=dict)

    async def read(
        self, tickets: Sequence[Any], *, comments: bool = True, wait: bool = True
    ) -> tuple[list[Request], list[str]]:
        """The requests, and the keys of the tickets that are deleted."""
        said: dict[int, list[Any] | None] = {}
        for ticket in tickets:
            if ticket.get("status") != "deleted":
                try:
                    path = f"tickets/{ticket['id']}/comments"
                    said[ticket["id"]] = await self._all(path, wait) if comments else None
                except Failed as error:
                    if error.failure is not NOT_FOUND:
                        raise
        live = [ticket for ticket in tickets if ticket["id"] in said]
        people = [t.get(role) for t in live for role in ("requester_id", "assignee_id")]
        people += [c.get("author_id") for thread in said.values() for c in thread or ()]
        users = await self._named("users", people, wait)
        companies = await self._named(
            "organizations", [t.get("organization_id") for t in live], wait
        )
        await self._learn_fields({id for ticket in live for id in _custom(ticket)}, wait)
        requests = [self._request(t, said[t["id"]], users, companies) for t in live]
        return requests, [key_of(ticket) for ticket in tickets if ticket["id"] not in said]

    async def _all(self, path: str, wait: bool) -> list[Any]:
        items: list[Any] = []
        query: dict[str, Any] = {"page[size]": PAGE_SIZE}
        for _ in range(MAX_PAGES):
            reply = await self.zendesk.get(path, query, wait=wait)
            items += reply[path.rpartition("/")[2]]
            if not reply.get("meta", {}).get("has_more"):
                break
            query["page[after]"] = reply["meta"]["after_cursor"]
        return items

    async def _named(self, kind: str, ids: Iterable[int | None], wait: bool) -> Named:
        wanted = sorted({id for id in ids if id and id > 0})  # -1 is Zendesk itself
        named: dict[int, Any] = {}
        for page in itertools.batched(wanted, PAGE_SIZE, strict=False):
            some = ",".join(map(str, page))
            reply = await self.zendesk.get(f"{kind}/show_many", {"ids": some}, wait=wait)
            named |= {item["id"]: item for item in reply[kind]}
        return named

    async def _learn_fields(self, ids: set[int], wait: bool) -> None:
        if ids - self._field_titles.keys():
            fields = await self._all("ticket_fields", wait)
            self._field_titles |= {id: f"field {id}" for id in ids}  # for one that was deleted
            self._field_titles |= {about["id"]: about["title"] for about in fields}

    def _request(
        self, ticket: Any, comments: list[Any] | None, users: Named, companies: Named
    ) -> Request:
        def is_ours(comment: Any) -> bool:
            author = comment.get("author_id")
            is_staff = users.get(author, {}).get("role") in ("agent", "admin")
            return is_staff and author != ticket.get("requester_id")

        every = comments or []
        public = [comment for comment in every if comment.get("public") is True]
        shown = every if self.internal_notes else public
        messages = [
            Comment(_text(c), _name(users, c.get("author_id")), triage.seconds(c["created_at"]))
            for c in shown
        ]
        # Not `description`, which repeats the first comment even if that is an internal note.
        body = messages.pop(0).text if shown and shown[0] is every[0] else ""
        created, status = triage.seconds(ticket["created_at"]), ticket.get("status") or ""
        turns = [(triage.seconds(c["created_at"]), is_ours(c)) for c in public] or [
            (created, False)
        ]
        waits = comments is not None and status not in (*FINISHED, "pending")
        labels = tuple(ticket.get("tags") or ())
        priority, reasons = triage.priority("priority", ticket.get("priority") or "", labels)
        fields = {"type": ticket.get("type"), "due": ticket.get("due_at")}
        fields["channel"] = (ticket.get("via") or {}).get("channel")
        fields |= {self._field_titles[id]: value for id, value in _custom(ticket).items()}
        unread = triage.not_read(
            internal_note=len(every) - len(shown),
            attachment=sum(len(comment.get("attachments") or ()) for comment in shown),
        )
        return Request(
            key=key_of(ticket),
            title=ticket.get("subject") or body.partition("\n")[0][:100] or "(no title)",
            body=body,
            conversation=tuple(messages),
            status=status,
            is_open=status not in FINISHED,
            requester=_name(users, ticket.get("requester_id")),
            organisation=_name(companies, ticket.get("organization_id")),
            assignee=_name(users, ticket.get("assignee_id")),
            labels=labels,
            priority=priority,
            priority_reasons=reasons,
            created_at=created,
            updated_at=triage.seconds(ticket["updated_at"]),
            waiting_since=triage.waiting_since(turns) if waits else None,
            link=f"{self.zendesk.url}/agent/tickets/{ticket['id']}",
            fields={name: str(value) for name, value in fields.items() if value},
            not_read=("the description and comments",) if comments is None else unread,
        )


def _text(comment: Any) -> str:
    text = str(comment.get("plain_body") or comment.get("body") or "").replace("&nbsp;", " ")
    return text if comment.get("public") is True else f"[Internal note] {text}"


def _name(named: Named, id: int | None) -> str:
    return str(named.get(id, {}).get("name") or id) if id else ""


def _custom(ticket: Any) -> dict[int, str]:
    return {
        item["id"]: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for item in ticket.get("custom_fields") or ()
        if (value := item.get("value"))
    }
