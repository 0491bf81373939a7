"""Faults for the next calls of a Web API method."""

from collections import defaultdict, deque
from dataclasses import dataclass

from assistant.sandbox.serving import Hold

POST = "chat.postMessage"


@dataclass(frozen=True)
class Fault:
    stored: bool = False  # whether the call takes effect
    hang_up: bool = False
    error: str | int | None = None  # one of Slack's codes, or an HTTP status
    retry_after: float = 1
    hold: Hold | None = None


class Faults:
    """Each takes the method, how many calls it hits, and how many good ones go first."""

    def __init__(self) -> None:
        self.faults: defaultdict[str, deque[Fault | None]] = defaultdict(deque)

    def drop_next_reply(self, method: str = POST, *, times: int = 1, after: int = 0) -> None:
        """The call takes effect, and the connection drops."""
        self._plan(method, Fault(stored=True, hang_up=True), times, after)

    def swallow_next(self, method: str = POST, *, times: int = 1, after: int = 0) -> None:
        """The call has no effect, and the connection drops."""
        self._plan(method, Fault(hang_up=True), times, after)

    def rate_limit_next(
        self, method: str = POST, *, retry_after: float = 1, times: int = 1, after: int = 0
    ) -> None:
        self._plan(method, Fault(error=429, retry_after=retry_after), times, after)

    def fail_next(
        self,
        method: str = POST,
        error: str | int = 500,
        *,
        stored: bool = False,
        times: int = 1,
        after: int = 0,
    ) -> None:
        """Answer with one of Slack's error codes, or with an HTTP status and an HTML page."""
        self._plan(method, Fault(stored=stored, error=error), times, after)

    def hold_next(
        self,
        method: str = POST,
        *,
        stored: bool = False,
        swallowed: bool = False,
        times: int = 1,
        after: int = 0,
    ) -> Hold:
        """The call takes effect on release; at once if `stored`, and never if `swallowed`."""
        hold = Hold()
        self._plan(method, Fault(stored=stored, hang_up=swallowed, hold=hold), times, after)
        return hold

    def clear_faults(self) -> None:
        self.faults.clear()

    def _plan(self, method: str, fault: Fault, times: int, after: int) -> None:
        self.faults[method].extend([*[None] * after, *[fault] * times])
