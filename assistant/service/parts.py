"""What features plug into, and the order in which it all starts and stops."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from starlette.routing import BaseRoute

from assistant.core.courier import Courier, Destination
from assistant.core.duty import Duty
from assistant.core.model import Model
from assistant.core.pump import Pump
from assistant.core.worker import Handler, Worker
from assistant.settings.service import Settings
from assistant.store import Store, Unavailable, facts

log = logging.getLogger(__name__)


class Parts:
    def __init__(
        self, settings: Settings, store: Store, model: Model, resources: AsyncExitStack
    ) -> None:
        self.settings = settings
        self.store = store
        self.model = model
        self.resources = resources  # closed last: clients, and the console
        self.routes: list[BaseRoute] = []  # on the public port
        self.intakes: list[AbstractAsyncContextManager[object]] = []  # opened last, closed first
        self.checks: dict[str, Callable[[], bool]] = {}  # what /healthz asks besides
        self.on_ack: Callable[[float], None] = lambda seconds: None  # told each ACK's time
        self._workers: list[Worker] = []
        self._couriers: list[Courier] = []
        self._duties: list[Duty] = []
        self._tasks: dict[Pump[Any], asyncio.Task[None]] = {}
        self._open_intakes = AsyncExitStack()

    def work(self, handler: Handler, concurrency: int) -> None:
        self._workers.append(Worker(self.store, handler, concurrency))

    def deliver(self, destination: Destination, concurrency: int) -> None:
        self._couriers.append(Courier(self.store, destination, concurrency))

    def repeat(self, duty: Duty) -> None:
        self._duties.append(duty)

    async def start(self) -> None:
        pumps: list[Pump[Any]] = [*self._workers, *self._couriers]
        if not self.store.shared:
            # The folder's lock proves that the last `serve` is dead: no lease needs waiting for.
            await self.store.write(lambda tx: [pump.recover(tx, math.inf) for pump in pumps])
        for pump in (*pumps, *self._duties):
            self._tasks[pump] = asyncio.create_task(pump.run())
            self._tasks[pump].add_done_callback(_report)
        for intake in self.intakes:
            await self._open_intakes.enter_async_context(intake)

    async def drain(self) -> None:
        """Stops intake, lets running calls finish, and sends the replies that are ready."""
        for worker in self._workers:
            worker.drain()
        await self._open_intakes.aclose()
        for stage in (self._workers, self._couriers):
            for pump in stage:
                pump.drain()
            await asyncio.gather(*(self._tasks[pump] for pump in stage), return_exceptions=True)

    async def stop(self) -> None:
        """Drops whatever still runs. The next start treats that as a crash."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await self._open_intakes.aclose()

    async def faults(self) -> list[str]:
        """The names of the parts that are not working."""
        faults = [pump.topic for pump, task in self._tasks.items() if task.done()]
        faults += [name for name, healthy in self.checks.items() if not healthy()]
        try:
            async with asyncio.timeout(2.5):
                await self.store.write(lambda tx: facts.put(tx, facts.PROBE, str(tx.now)))
        except Unavailable, TimeoutError:
            return [*faults, "store"]
        # On a nearly full disk the probe may fit where a question does not.
        return [*faults, "store"] if time.monotonic() - self.store.failed_at < 2 else faults


def _report(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("a part died", exc_info=error)
