"""Work that nothing waits for, and that may be dropped when the service stops."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from assistant.core.effects import Failed
from assistant.store import Unavailable

log = logging.getLogger(__name__)


class Errands:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[object]] = set()

    def start(self, errand: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(errand)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ended(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            expected = isinstance(error, Failed | Unavailable)
            log.log(logging.WARNING if expected else logging.ERROR, "errand failed", exc_info=error)
