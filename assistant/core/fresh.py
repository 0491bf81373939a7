"""Look-ups that callers share without any of them getting a stale answer."""

import asyncio
from collections.abc import Awaitable, Callable


class Fresh[T]:
    """Each caller gets the result of a look-up that began after it asked."""

    def __init__(self, look_up: Callable[[], Awaitable[T]]) -> None:
        self._look_up = look_up
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[T] | None = None

    def __call__(self) -> asyncio.Future[T]:
        """Starts at once, so two of these run side by side even when awaited in turn."""
        self._next = self._next or asyncio.create_task(self._run())
        return asyncio.shield(self._next)

    async def _run(self) -> T:
        async with self._turn:
            self._next = None  # whoever asks from now on is too late for this one
            return await self._look_up()
