"""Makes a request of each record, and keeps what the summary should say."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from assistant.core.text import digest
from assistant.desk.request import Comment, Request
from assistant.desk.sources import triage
from assistant.desk.sources.files import statuses, values
from assistant.desk.sources.files.cells import Cells
from assistant.desk.sources.files.columns import plain
from assistant.desk.sources.files.dates import Dates
from assistant.desk.sources.files.export import Export, Record
from assistant.errors import Problem

MAX_ID_CHARACTERS = 200
MAX_NAMES = 16_384

_DATES = ("created_at", "updated_at", "closed_at", "waiting_since")
# A column such as "Closed" may hold these instead of a date.
_YES, _NO = {"true", "yes", "y", "o", "예"}, {"false", "no", "n", "x", "아니오", "아니요"}
_GROUPED = re.compile(r"\d{1,3}(?:[,\s]\d{3})+")  # 1,042: a spreadsheet's way with numbers
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_API_LINK = re.compile(r"/api/v2/tickets/(\d+)\.json$")
_NO_CUSTOMERS = ("software", "business")  # Jira projects in which no comment is internal
_FRESHDESK_STATUSES = {"2": "Open", "3": "Pending", "4": "Resolved", "5": "Closed"}
_FRESHDESK_PRIORITIES = {"1": "Low", "2": "Medium", "3": "High", "4": "Urgent"}


class Reading:
    def __init__(self, export: Export, records: Callable[[Export], Iterator[Record]]) -> None:
        self._export = export
        self._records = records
        options = export.options
        self._dates = Dates(options.date_order, options.timezone, self._every_date)
        self._closed = {plain(status) for status in options.closed}
        self._shape: tuple[str, ...] = ()
        self._names: dict[str, None] = {}
        self._statuses: dict[bool, dict[str, None]] = {True: {}, False: {}}
        self._remarks: Counter[str] = Counter()

    def request(self, record: Record) -> Request | None:
        """None for a record that is something else."""
        if record.names != self._shape and len(self._names) < MAX_NAMES:
            self._shape = record.names
            self._names |= dict.fromkeys(record.names)
        layout = self._export.columns.layout(record.names)
        if not layout.has_text and not layout.fields.keys() >= {"id", "status"}:
            self._export.columns.check(record.names)
        try:
            row = Cells(record, layout)
            if "pullrequest" in layout.by_name and "/pull/" in row.get("link"):
                self._remarks["Pull requests left out"] += 1
            elif row.get("status").lower() == "deleted":
                self._remarks["Deleted tickets left out"] += 1
            else:
                return self._request(row)
        except Problem as problem:
            raise Problem(f"{record.place}: {problem}.") from None
        return None

    def _request(self, row: Cells) -> Request:
        created, updated, closed, waiting = [
            self._date(row.known[f], row, f) if f in row.known else None for f in _DATES
        ]
        status, level, body = row.get("status"), row.get("priority"), row.known.get("body", "")
        if "frdueby" in row.layout.by_name:  # Freshdesk's API numbers them
            status = _FRESHDESK_STATUSES.get(status, status)
            level = _FRESHDESK_PRIORITIES.get(level, level)
        is_open = self._is_open(status, row, closed)
        zendesk = "via" in row.layout.by_name  # its tags have spaces between them, never inside
        separators = r"[,;|\s]" if zendesk else "[,;|\n]"
        labels = [label for cell in row.each("labels") for label in values.labels(cell, separators)]
        priority, reasons = triage.priority(row.column("priority"), level, labels)

        messages, unread = self._messages(row) if "conversation" in row.layout.fields else ([], 0)
        notes, files = row.count(row.layout.internal), row.count(row.layout.attachments)
        for message in messages:
            notes, files = notes + (not message.public), files + message.attachments
        if zendesk and messages:  # its first comment is the description, even if that is a note
            first, *messages = messages
            body = (body or first.text) if first.public else ""
        elif zendesk and row.other("ispublic") == "false":
            body, notes = "", notes + 1
        conversation = tuple(
            Comment(message.text, message.author, self._date(message.date, row, "conversation"))
            for message in messages
            if message.public and message.text
        )
        waits = is_open and not statuses.waits_for_requester(status)
        if waits and "waiting_since" not in row.layout.fields:
            waiting = _waiting_since(row, created, conversation)
        title = row.known.get("title") or body.partition("\n")[0][:100] or "(no title)"
        return Request(
            key=self._key(row) or self._made_key(title, body, row.get("requester"), created),
            title=title,
            body=body,
            conversation=conversation,
            status=status,
            is_open=is_open,
            requester=row.get("requester"),
            organisation=row.get("organisation"),
            assignee=row.get("assignee"),
            labels=tuple(dict.fromkeys(labels)),
            priority=priority,
            priority_reasons=reasons,
            created_at=created,
            updated_at=updated,
            closed_at=None if is_open else closed,
            waiting_since=waiting if waits else None,
            link=_link(row.get("link")),
            fields=row.others(),
            not_read=triage.not_read(internal_note=notes, comment=unread, attachment=files),
        )

    def _key(self, row: Cells) -> str:
        key = row.get("id")
        if len(key) > MAX_ID_CHARACTERS:
            raise Problem(f"the id is over the limit of {MAX_ID_CHARACTERS} characters")
        if _ROUNDED.fullmatch(key):
            raise Problem(f"a spreadsheet has rounded the id to {key}. Import the original export")
        if _GROUPED.fullmatch(key):
            return re.sub(r"\D", "", key)
        return key[:-2] if key.endswith((".0", ",0")) and key[:-2].isdecimal() else key

    def _made_key(self, *parts: object) -> str:
        self._remarks["Without an id, so known by their title, body, requester and date"] += 1
        return f"R-{digest(*parts)[:12]}"

    def _is_open(self, status: str, row: Cells, closed_at: float | None) -> bool:
        said = False if self._closed and plain(status) in self._closed else statuses.is_open(status)
        if said is None:  # Jira's category stands above a team's own words
            said = statuses.is_open(row.other("statuscategory", "상태범주"))
        if said is None:  # open unless shown otherwise: some trackers date even open requests
            is_dated = closed_at and (not status or row.other("resolution", "해결책"))
            said = not (is_dated or row.get("closed_at").lower() in _YES)
        if status and len(self._statuses[said]) < 30:
            self._statuses[said][status[:40]] = None
        return said

    def _messages(self, row: Cells) -> tuple[list[values.Message], int]:
        """Also how many comments there are that can't be read."""
        cells = [cell for cell in row.each("conversation") if cell]
        if len(cells) == 1 and re.fullmatch(r"\d{1,5}", str(cells[0])):
            return [], int(cells[0])  # GitHub's API gives only their number
        chosen = "conversation" in self._export.columns.mapping
        is_jira = cells and row.other("issuekey", "이슈키")
        if is_jira and not chosen and row.other("projecttype", "프로젝트유형") not in _NO_CUSTOMERS:
            self._remarks[
                "Comments left out, because Jira does not mark the internal ones"
                f" (--map conversation={row.column('conversation')} reads them all)"
            ] += len(cells)
            return [], len(cells)
        return [message for cell in cells for message in values.messages(cell)], 0

    def _date(self, text: str, row: Cells, field: str) -> float | None:
        if not text or (word := text.lower()) in _YES or word in _NO:
            return None
        try:
            return self._dates.seconds(text, row.column(field))
        except ValueError as error:
            advice = ". To read another column, or none, use --map" * str(error).endswith("date")
            raise Problem(f'"{text[:60]}" in {row.column(field)} {error}{advice}') from None

    def _every_date(self) -> Iterator[str]:
        for record in self._records(replace(self._export, notes=[])):
            fields = self._export.columns.layout(record.names).fields
            yield from (values.text(record.values[i]) for f in _DATES for i in fields.get(f, ()))

    def summary(self) -> Iterator[str]:
        if not (names := tuple(self._names)):
            return
        self._export.columns.check(names)  # in JSON, no one record need have every column
        layout = self._export.columns.layout(names)
        fields = layout.fields
        yield f"Columns: {', '.join(f'{f} ← {names[at[0]]}' for f, at in fields.items())}."
        if others := list(dict.fromkeys(names[at][:40] for at in layout.others if names[at])):
            more = ", and more" * (len(others) > 20)
            yield f"Kept as other fields (change with --map): {', '.join(others[:20])}{more}."
        if not fields.keys() & {"status", "closed_at"}:
            yield "No column gives a status, so all count as open (change with --map status=…)."
        if self._statuses[False]:
            yield f"Counted as closed: {', '.join(self._statuses[False])}."
        if self._statuses[True]:
            yield f"Counted as open (change with --closed): {', '.join(self._statuses[True])}."
        if self._dates.used_zone and not self._export.options.timezone:
            yield "Times without a zone were read as UTC (change with --timezone)."
        yield from (f"{remark}: {count:,}." for remark, count in self._remarks.items())


def _waiting_since(
    row: Cells, created: float | None, comments: tuple[Comment, ...]
) -> float | None:
    if not comments:
        return created
    # Comments may name their author by an id, where the request has a name.
    them = {row.get("requester"), row.other("requesterid"), row.other("reporterid", "보고자id")}
    them |= {values.text(who.get("id")) for who in row.each("requester") if isinstance(who, dict)}
    turns = [(comment.created_at, comment.author not in them) for comment in comments]
    return triage.waiting_since([(created, False), *turns])


def _link(url: str) -> str:
    """Zendesk's exports give the API's address, which is of no use to a person."""
    return _API_LINK.sub(r"/agent/tickets/\1", url) if url.endswith(".json") else url
