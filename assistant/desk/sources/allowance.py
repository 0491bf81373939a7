"""Our share of a rate limit. The rest belongs to the team's other integrations."""

from asyncio import sleep
from collections import deque
from time import monotonic

SHARE = 0.25


class Allowance:
    """Lets at most a quarter of `limit` calls through in any period of `seconds`."""

    def __init__(self, limit: float, seconds: float) -> None:
        self.limit = limit  # a cautious guess, until the service's headers say
        self._seconds = seconds
        self._calls: deque[float] = deque()

    async def take(self, *, wait: bool = True) -> None:
        """A call that a person is waiting for goes at once, and the sync makes up for it."""
        while True:
            while self._calls and self._calls[0] + self._seconds <= monotonic():
                self._calls.popleft()
            if not wait or len(self._calls) < max(1, int(self.limit * SHARE)):
                self._calls.append(monotonic())
                return
            await sleep(self._calls[0] + self._seconds - monotonic())
