"""What the desk asks of a service that it mirrors."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from assistant.desk.request import Request


@dataclass(frozen=True)
class Page:
    """A step of a sync. Its cursor is saved only when all the rest of it is."""

    requests: Sequence[Request] = ()
    removed: Sequence[str] = ()  # keys
    cursor: str | None = None  # where to go on from; None keeps the last one
    coverage: str = ""  # until the first sync ends, what has been read: "open requests so far"
    # A sweep lists all that the source has, over any number of pages and runs. At its end, the
    # desk removes whatever was neither among `requests` nor `present` since it began.
    begins_sweep: bool = False
    present: Sequence[str] = ()  # keys
    ends_sweep: bool = False


class Source(Protocol):
    """Both calls raise `effects.Failed`, with a reason that an operator can act on."""

    @property
    def name(self) -> str:
        """Such as "github:acme/shop". Its requests and its cursor are kept under this name."""

    def pages(self, cursor: str | None) -> AsyncIterator[Page]:
        """What has changed since `cursor`, until there is no more. A page may come twice."""

    async def current(self, mirrored: Request) -> Request | None:
        """The request as it is now, or None if it is gone. May simply give `mirrored` back."""
