"""Requests, drafts and sources as JSON. What is empty is left out, for the model pays to read."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from assistant.core.text import clip
from assistant.desk.builtin.drafts import Draft
from assistant.desk.builtin.mirror import Stored
from assistant.desk.builtin.states import SourceState
from assistant.desk.contract import Json

NO_SOURCE = (
    "This desk has no source, so it knows of no requests. An operator can import a file with"
    " `assistant desk import`, or connect GitHub Issues or Zendesk."
)
# The characters that the model gets of each part of one request.
BODY, CONVERSATION, COMMENT, FIELDS, LINE = 15_000, 25_000, 6_000, 6_000, 300
FULL_DRAFTS, LISTED_DRAFTS = 3, 30
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return (EPOCH + timedelta(seconds=int(seconds))).isoformat().replace("+00:00", "Z")


def summary(stored: Stored) -> Json:
    """A line in a list."""
    full = whole(stored)
    shown = "original_id requester organisation assignee priority created_at waiting_since link"
    line = {name: full[name][:LINE] for name in shown.split() if full[name]}
    named = {name: full[name][:LINE] for name in ("id", "title", "status")}
    return named | line | _given({"labels": full["labels"][:10]})


def whole(stored: Stored) -> Json:
    """Everything, with every key present."""
    r = stored.request
    return {
        "id": stored.item_id,
        "original_id": r.key if r.key != stored.item_id else None,
        "title": r.title,
        "status": r.status,
        "open": r.is_open,
        "requester": r.requester,
        "organisation": r.organisation,
        "assignee": r.assignee,
        "labels": list(r.labels),
        "priority": r.priority,
        "priority_reasons": list(r.priority_reasons) or ["none recorded"],
        "created_at": moment(r.created_at),
        "updated_at": moment(r.updated_at),
        "closed_at": moment(r.closed_at),
        "waiting_since": moment(r.waiting_since if r.is_open else None),
        "link": r.link,
        "source": stored.source,
        "not_read": list(r.not_read),
        "fields": dict(r.fields),
        "body": r.body,
        "conversation": [
            {"author": said.author, "at": moment(said.created_at), "text": said.text}
            for said in r.conversation
        ],
    }


def detail(stored: Stored, drafts: Sequence[Draft]) -> Json:
    """As much as the model can take in, saying what was left out."""
    full = whole(stored)
    said = [c | {"text": clip(c["text"], COMMENT)} for c in reversed(full["conversation"])]
    fields = [(name, clip(value, 3 * LINE)) for name, value in full["fields"].items()]
    comments_kept, fields_kept = _fitting(said, CONVERSATION), _fitting(fields, FIELDS)
    left_out = {
        "earlier comments": len(said) - comments_kept,
        "other fields": len(fields) - fields_kept,
        "earlier draft versions": len(drafts[:-LISTED_DRAFTS]),
    }
    full["not_read"] += [f"{n} {what}" for what, n in left_out.items() if n]
    needed = {"id": full["id"], "title": clip(full["title"], 3 * LINE), "status": full["status"]}
    versions = [draft(version) for version in drafts[-LISTED_DRAFTS:]]
    for version in versions[:-FULL_DRAFTS]:
        version["body_md"] = clip(version["body_md"], 100)
    shortened = {
        "fields": dict(fields[:fields_kept]),
        "conversation": [_given(comment) for comment in reversed(said[:comments_kept])],
    }
    text = {"body": clip(full["body"], BODY), "drafts": versions}
    return needed | _given(full | shortened | needed) | text


def draft(draft: Draft) -> Json:
    return {
        "id": f"draft-{draft.id}",
        "item_id": draft.item_id,
        "version": draft.version,
        "saved_at": moment(draft.created_at),
        "request_changed_since": draft.request_changed,
        "body_md": draft.body_md,
    }


def source(state: SourceState) -> Json:
    when = "last_success" if state.is_live else "imported_at"
    problems = {"error": state.error, "read_so_far": state.coverage}
    named = {"name": state.name, when: moment(state.succeeded_at), "stale": state.stale}
    return named | _given(problems)


def caveats(states: Sequence[SourceState]) -> Json:
    """What must be said with any answer from these sources."""
    if not states:
        return {"note": NO_SOURCE}
    stale = [source(state) for state in states if state.stale]
    partial = [source(state) for state in states if state.coverage and not state.stale]
    return _given({"stale_sources": stale, "partly_read_sources": partial})


def undated(dates: Sequence[str]) -> Json:
    lacking = " or ".join(f"{date}_at" for date in dates)
    note = f"Some requests have no {lacking}, so they can't match and the total may be too low."
    return {"undated": note} if dates else {}


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value or value is False}


def _fitting(parts: Iterable[object], room: int) -> int:
    """How many of the first parts fit."""
    count = 0
    for part in parts:
        room -= len(str(part))
        count += room >= 0
    return count
