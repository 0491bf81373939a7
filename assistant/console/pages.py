"""What each page shows: a template's name and its values, from one snapshot of the store."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from assistant.console import charts
from assistant.console.differences import changes
from assistant.core import deliveries
from assistant.core.decisions import Decision, NotOpen
from assistant.core.outbox import State
from assistant.desk.builtin import drafts, mirror
from assistant.desk.request import Request as DeskRequest
from assistant.operate import attention, glance, questions, timeline
from assistant.review import records
from assistant.store import Transaction

type Page = tuple[str, dict[str, Any]]
type View = Callable[[Transaction, Request], Page]

ROWS = 50
CARDS = 10  # of each kind, on the first page
SECTIONS = {
    "/": "Needs a person",
    "/conversations": "Conversations",
    "/deliveries": "Deliveries",
    "/drafts": "Drafts",
    "/reviews": "Reviews",
    "/charts": "Charts",
    "/decisions": "Decisions",
}


def frame(tx: Transaction, request: Request) -> dict[str, Any]:
    return {
        "sections": SECTIONS,
        "section": "/" + request.url.path.split("/")[1],
        "waiting": attention.find(tx, limit=0).count,
        "query": dict(request.query_params),
        "now": tx.now,
    }


def first(tx: Transaction, request: Request) -> Page:
    found = attention.find(tx, CARDS)
    cases = [deliveries.case(tx, delivery.id) for delivery in found.deliveries]
    return "attention", {"found": found, "cases": cases, "glance": glance.take(tx)}


def conversations(tx: Transaction, request: Request) -> Page:
    rows = questions.latest(tx, ROWS + 1, _before(request))
    return "conversations", _paged(rows) | {"costs": questions.costs(tx, [q.id for q in rows])}


def conversation(tx: Transaction, request: Request) -> Page:
    return "conversation", {"thread": timeline.conversation(tx, _id(request))}


def delivery_list(tx: Transaction, request: Request) -> Page:
    state = next((each for each in State if each == request.query_params.get("state")), None)
    rows = deliveries.latest(tx, state, ROWS + 1, _before(request))
    totals = {each: glance.count_deliveries(tx, each) for each in State}
    return "deliveries", _paged(rows) | {"state": state, "totals": totals}


def delivery(tx: Transaction, request: Request) -> Page:
    return "delivery", {"case": deliveries.case(tx, _id(request))}


def draft_list(tx: Transaction, request: Request) -> Page:
    rows = drafts.latest(tx, ROWS + 1, _before(request))
    return "drafts", _paged(rows) | {"about": {d.item_id: _about(tx, d.item_id) for d in rows}}


def draft(tx: Transaction, request: Request) -> Page:
    item_id = request.path_params["item_id"]
    if not (versions := drafts.versions(tx, item_id)):
        raise NotOpen(f"There is no draft for the request {item_id}.")
    numbered = {str(each.version): each for each in versions}
    shown = numbered.get(request.query_params.get("version", ""), versions[-1])
    other = numbered.get(request.query_params.get("since", str(shown.version - 1)))
    return "draft", {
        "versions": versions,
        "shown": shown,
        "other": other,
        "changes": changes(other.body_md, shown.body_md) if other else (),
        "about": _about(tx, item_id),
    }


def review_list(tx: Transaction, request: Request) -> Page:
    return "reviews", _paged(records.latest(tx, ROWS + 1, _before(request)))


def review(tx: Transaction, request: Request) -> Page:
    return "review", {"review": records.get(tx, _id(request))}


def chart_page(tx: Transaction, request: Request) -> Page:
    span = next((s for s in charts.SPANS if s == request.query_params.get("span")), "7 days")
    return "charts", {"report": charts.report(tx, span), "span": span, "spans": charts.SPANS}


def decision_list(tx: Transaction, request: Request) -> Page:
    rows = tx.rows(
        "SELECT id, subject, action, operator, created_at FROM decisions WHERE id < ?"
        " ORDER BY id DESC LIMIT ?",
        *(_before(request), ROWS + 1),
    )
    older = rows[ROWS - 1]["id"] if len(rows) > ROWS else None
    return "decisions", {"rows": [Decision(*made) for _, *made in rows[:ROWS]], "older": older}


VIEWS: dict[str, View] = {
    "/": first,
    "/conversations": conversations,
    "/conversations/{id}": conversation,
    "/deliveries": delivery_list,
    "/deliveries/{id}": delivery,
    "/drafts": draft_list,
    "/drafts/{item_id}": draft,
    "/reviews": review_list,
    "/reviews/{id}": review,
    "/charts": chart_page,
    "/decisions": decision_list,
}


def number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise HTTPException(404)
    return int(text)


def _id(request: Request) -> int:
    return number(request.path_params["id"])


def _before(request: Request) -> int:
    return number(request.query_params.get("before", "9" * 18))


def _paged(rows: Sequence[Any]) -> dict[str, Any]:
    return {"rows": rows[:ROWS], "older": rows[ROWS - 1].id if len(rows) > ROWS else None}


def _about(tx: Transaction, item_id: str) -> DeskRequest:
    stored = mirror.find(tx, item_id)
    return stored.request if stored else DeskRequest(item_id, "(no longer in the desk)")
