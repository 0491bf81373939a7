"""Takes deliveries to one destination, and never sends what may have arrived."""

import logging
from collections.abc import Awaitable, Sequence
from typing import Protocol

from assistant.core import outbox
from assistant.core.effects import (
    Ambiguous,
    Done,
    Failure,
    NotSent,
    Outcome,
    Refused,
    ambiguous,
    wait_of,
)
from assistant.core.logs import current_job
from assistant.core.outbox import Delivery, State
from assistant.core.pump import Pump
from assistant.store import Store, Transaction, Unavailable

log = logging.getLogger(__name__)

MAX_TRIES = 10
HOLD_SECONDS = 3600
LOOK_AGAIN_AFTER = (1, 5, 30, 120, 600)  # the far side may show a post late


class Destination(Protocol):
    name: str

    async def may_send(self, delivery: Delivery) -> Outcome[object]:
        """A fresh check. Refused withholds the delivery; any other failure holds it."""

    async def send(self, delivery: Delivery) -> Outcome[str]:
        """Posts it with its marker, and gives the far side's id."""

    async def find(self, delivery: Delivery) -> Outcome[str | None]:
        """The id of our post with this marker. None proves nothing."""


class Courier(Pump[Delivery]):
    table = "deliveries"

    def __init__(self, store: Store, destination: Destination, concurrency: int) -> None:
        super().__init__(store, outbox.topic(destination.name), concurrency)
        self._destination = destination
        self._draining_since: float | None = None

    def claim(self, tx: Transaction, limit: int) -> Sequence[Delivery]:
        if self.draining:  # other nodes go on answering, so waiting for quiet would never end
            self._draining_since = self._draining_since or tx.now
        return outbox.claim(tx, self._destination.name, limit, self._draining_since)

    def recover(self, tx: Transaction, before: float) -> None:
        outbox.take_back(tx, self._destination.name, before)

    def room(self) -> int:
        return self.free_slots  # a draining courier still takes what is due

    async def handle(self, item: Delivery) -> None:
        current_job.set(item.job_id)
        if item.state is State.UNKNOWN:
            await self._look(item)
        elif await self._cleared(item) and await self._begun(item):
            await self._send(item)

    async def _begun(self, delivery: Delivery) -> bool:
        try:
            return await self.store.write(outbox.begin_sending, delivery)
        except Unavailable:  # the intent may be on record, but we know that nothing has left
            await self._release(delivery, State.READY, 0, tries=delivery.tries)
            return False

    async def _cleared(self, delivery: Delivery) -> bool:
        # A try that was turned away may have been stored all the same, and a resend may have been
        # ordered once before, in the time that a restore has undone.
        if delivery.tries or delivery.resend:
            match await _guarded(self._destination.find(delivery)):
                case Done(str(reference)):
                    await self._release(delivery, State.DONE, reference=reference, reason="")
                    return False
                case NotSent() | Ambiguous() as failure:
                    await self.store.insist(_hold, delivery, failure)
                    return False
        match await _guarded(self._destination.may_send(delivery)):
            case Done():
                return True
            case Refused(reason):
                await self._release(delivery, State.WITHHELD, reason=reason)
            case failure:
                await self.store.insist(_hold, delivery, failure)
        return False

    async def _send(self, delivery: Delivery) -> None:
        match await _guarded(self._destination.send(delivery)):
            case Done(reference):
                await self._release(delivery, State.DONE, reference=reference, reason="")
            case NotSent(reason, retry_after) if delivery.tries + 1 < MAX_TRIES:
                wait = 2**delivery.tries if retry_after is None else retry_after
                await self._release(delivery, State.READY, wait, reason=reason)
            case NotSent(reason) | Refused(reason):
                await self._release(delivery, State.FAILED, reason=reason)
            case Ambiguous(reason):
                await self._release(delivery, State.UNKNOWN, 0, reason=reason)

    async def _look(self, delivery: Delivery) -> None:
        looks = delivery.looks
        wait: float | None = LOOK_AGAIN_AFTER[looks] if looks < len(LOOK_AGAIN_AFTER) else None
        match await _guarded(self._destination.find(delivery)):
            case Done(str(reference)):
                evidence = "Our marker was found."
                await self._release(delivery, State.DONE, reference=reference, evidence=evidence)
                return
            case Done():
                evidence = "Our marker was not found, which does not prove that nothing arrived."
            case failure:
                evidence = f"The look for our marker could not be made ({failure.reason})."
                wait = wait and max(wait, wait_of(failure) or 0)
        await self._release(delivery, State.UNKNOWN, wait, evidence=evidence, looks=looks + 1)

    async def _release(
        self, delivery: Delivery, state: State, due_in: float | None = None, **columns: object
    ) -> None:
        await self.store.insist(outbox.release, delivery, state, due_in, **columns)
        level = logging.DEBUG if state is State.DONE else logging.WARNING
        log.log(level, "delivery", extra={"delivery": delivery.id, "state": state, **columns})


def _hold(tx: Transaction, delivery: Delivery, failure: Failure) -> None:
    since = delivery.held_since or tx.now
    held = tx.now - since
    if held >= HOLD_SECONDS:
        reason = f"the check before sending had no answer for an hour ({failure.reason})"
        outbox.release(tx, delivery, State.WITHHELD, None, reason=reason)
    else:
        wait = min(max(wait_of(failure) or 0, min(max(1, held / 2), 60)), HOLD_SECONDS - held)
        outbox.release(tx, delivery, State.READY, wait, reason=failure.reason, held_since=since)


async def _guarded[T](call: Awaitable[Outcome[T]]) -> Outcome[T]:
    """A fault in a destination's own code must not make a delivery loop."""
    try:
        return await call
    except Exception as error:
        log.exception("destination raised")
        return ambiguous(error)
