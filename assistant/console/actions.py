"""The buttons. Each calls the function that the command line calls, and says what came of it."""

import asyncio
import contextlib
from collections.abc import Callable

from starlette.exceptions import HTTPException

from assistant.console.pages import number
from assistant.console.rendering import choice
from assistant.console.session import Notice
from assistant.core import budget, decisions, deliveries, journal
from assistant.core.decisions import NotOpen
from assistant.core.outbox import Delivery, State
from assistant.operate import attention
from assistant.operate.wording import why
from assistant.review import records
from assistant.store import Store, Transaction

PATH = "/decide/{subject}/{which}/{action}"
WAIT_SECONDS = 3  # for the courier, so that the next page shows what it found
DOUBLE_CLICK_SECONDS = 1


async def perform(store: Store, operator: str, subject: str, which: str, action: str) -> Notice:
    try:
        if (subject, action) == ("refusals", "dismiss"):
            await store.write(attention.dismiss_refusals, _time(which), operator)
            return Notice("Those questions are off the list.")
        if (subject, action) not in ACTIONS:
            raise HTTPException(404)
        decide, said = ACTIONS[subject, action]
        result = await store.write(decide, number(which), operator)
    except NotOpen as refusal:
        first = await store.read(_who_was_first, f"{subject} {which}")
        return Notice(first or str(refusal), ok=False)
    if isinstance(result, Delivery) and result.not_before:
        return _report(await _after_the_courier(store, result))
    return Notice(said.format(which))


def _look_again(tx: Transaction, delivery_id: int, operator: str) -> Delivery:
    tx.lock("look again")
    case = deliveries.case(tx, delivery_id)
    last = case.decisions[-1] if case.decisions else None
    if last and last.action == "look again" and tx.now - last.created_at < DOUBLE_CLICK_SECONDS:
        return case.delivery
    return deliveries.look_again(tx, delivery_id, operator)


def _resume(tx: Transaction, _: int, operator: str) -> None:
    if not budget.resume(tx, operator):
        raise NotOpen("Paid calls are no longer halted.")


ACTIONS: dict[tuple[str, str], tuple[Callable[[Transaction, int, str], object], str]] = {
    ("delivery", "look"): (_look_again, "Delivery {} has just been looked for."),
    ("delivery", "confirm"): (deliveries.confirm, "Delivery {} is recorded as arrived."),
    ("delivery", "resend"): (deliveries.resend, "Delivery {} is being sent again."),
    ("delivery", "dismiss"): (deliveries.dismiss, "Delivery {} is dismissed."),
    ("effect", "dismiss"): (journal.dismiss, "Effect {} is off the list."),
    ("review", "retry"): (records.retry, "Review {} is queued again."),
    ("review", "dismiss"): (records.dismiss, "Review {} is dismissed."),
    ("halt", "resume"): (_resume, "Paid calls are allowed again."),
}


def _who_was_first(tx: Transaction, subject: str) -> str | None:
    for made in reversed(decisions.about(tx, subject)):
        if made.action != "look again":
            return f"Already decided: {made.operator} chose “{choice(made.action)}” for {subject}."
    return None


async def _after_the_courier(store: Store, delivery: Delivery) -> Delivery:
    asked_at = delivery.updated_at
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(WAIT_SECONDS):
            while delivery.not_before and delivery.not_before <= asked_at:
                await asyncio.sleep(0.03)
                delivery = (await store.read(deliveries.case, delivery.id)).delivery
    return delivery


def _report(delivery: Delivery) -> Notice:
    name = f"Delivery {delivery.id}"
    name += f", the resend of {delivery.resend_of}," if delivery.resend_of else ""
    if delivery.state is State.DONE:
        return Notice(f"{name} has arrived. {delivery.evidence}".strip())
    if delivery.state in (State.READY, State.DELIVERING):
        return Notice(f"{name} is on its way.")
    return Notice(f"{name} is {delivery.state}. {delivery.evidence or why(delivery.reason)}", False)


def _time(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise HTTPException(404) from None
