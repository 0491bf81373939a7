"""Erases a thread or a request, so that its words are no longer anywhere in the data files."""

import asyncio
import re
from dataclasses import dataclass

from assistant.core import decisions, inbox, worker
from assistant.desk.builtin import drafts, erasing, ids
from assistant.errors import Problem
from assistant.operate.erasure import erase
from assistant.operate.scrub import scrub
from assistant.slack import activity, threads
from assistant.slack.intake import admission
from assistant.store import Store, Transaction

SCAN = 20_000  # entries in one read


@dataclass(frozen=True)
class Plan:
    """What would be erased."""

    lanes: list[str]
    request_id: str | None = None
    drafts: int = 0
    in_desk: bool = False


async def plan_thread(store: Store, reference: str) -> Plan:
    """`reference` is a Slack link, CHANNEL:TS, or the number of a question in the console."""
    if re.fullmatch(r"[0-9]{1,18}", reference):
        sql = "SELECT lane FROM jobs WHERE id = ?"
        lanes = await store.read(lambda tx: [row[0] for row in tx.rows(sql, int(reference))])
    else:
        lanes = await store.read(threads.find_lanes, reference)
    if not lanes:
        raise Problem(f"Nothing is stored for the thread {reference}.")
    return Plan(lanes)


async def plan_request(store: Store, given: str) -> Plan:
    """A remote desk's request is not stored here, but the threads that read it are."""
    known = await store.read(lambda tx: ids.resolve(tx, given) and ids.resolve_one(tx, given))
    item_id = known or given
    lanes = await _readers(store, item_id)
    if not (known or lanes):
        raise Problem(f"There is no request {given}, and no stored thread has read one.")
    return Plan(lanes, item_id, len(await store.read(drafts.versions, item_id)), bool(known))


def opening(tx: Transaction, lane: str) -> str:
    """A thread's first question, by which an operator can tell that it is the right one."""
    return tx.value("SELECT text FROM jobs WHERE lane = ? ORDER BY id LIMIT 1", lane) or ""


async def carry_out(store: Store, plan: Plan, operator: str) -> int:
    """Gives the number of questions erased. If it is cut short, it can be run again."""
    lanes, erased = plan.lanes, 0
    if plan.request_id:
        if plan.in_desk:
            await store.write(erasing.erase, plan.request_id)
        lanes = await _readers(store, plan.request_id)  # one may have read it since the plan
    for lane in lanes:
        erased += await store.write(_erase_lane, lane)
        await asyncio.sleep(0.002)  # lets the service write
    subject = f"request {plan.request_id}" if plan.request_id else f"thread {lanes[0]}"
    await store.write(decisions.record, subject, "forget", operator)
    await scrub(store)
    return erased


def _erase_lane(tx: Transaction, lane: str) -> int:
    tx.lock(admission.LOCK)  # or an event's retry could see neither its job nor the erasure
    for job in inbox.open_in_lane(tx, lane):
        worker.stop(tx, job)
    activity.erase(tx, lane)
    jobs = [row[0] for row in tx.rows("SELECT id FROM jobs WHERE lane = ?", lane)]
    erase(tx, jobs)
    return len(jobs)


async def _readers(store: Store, item_id: str) -> list[str]:
    """The lanes in which a tool call or a result has that id. A list counts: it shows titles."""
    # A result is JSON inside the entry's JSON, so its quotes are escaped.
    names_it = re.compile(rf'"(item_)?id\\?": ?(\\?")?{re.escape(item_id)}(\\?"|[,}}])')

    def scan(tx: Transaction, after: int) -> set[str]:
        rows = tx.rows(
            "SELECT (SELECT lane FROM jobs WHERE id = job_id), body FROM entries"
            " WHERE id > ? AND id <= ? AND kind IN ('Turn', 'ToolResult') AND body LIKE ?",
            *(after, after + SCAN, f"%{item_id}%"),
        )
        return {lane for lane, body in rows if names_it.search(body)}

    sql = "SELECT (SELECT min(id) FROM entries), (SELECT max(id) FROM entries)"
    first, last = await store.read(lambda tx: tuple(tx.rows(sql)[0]))
    lanes: set[str] = set()
    for after in range((first or 1) - 1, last or 0, SCAN):
        lanes |= await store.read(scan, after)
    return sorted(lanes)
