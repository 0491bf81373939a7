"""What the commands that start a sandbox share."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any

from assistant.errors import Problem
lazy from assistant.sandbox import SandboxError


def run_until_stopped[T](work: Coroutine[Any, Any, T]) -> T | None:
    """A signal cancels the work, so that it ends its child and removes its folder. Gives None."""

    async def stoppable() -> T | None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # A second Ctrl-C must not cut the cleaning up short.
            task.get_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    try:
        return asyncio.run(stoppable())
    except SandboxError as error:
        raise Problem(str(error)) from None
