"""An agent as a chat channel meets it. The channel knows nothing of the desk behind it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from assistant.core.agent import Agent
from assistant.core.effects import Outcome
from assistant.core.transcript import Item


@dataclass(frozen=True)
class Saved:
    """A draft as it is stored, whatever the model says of it."""

    request_id: str
    version: int
    text: str
    link: str = ""


@dataclass(frozen=True)
class Work:
    """What the tools did for one question, by their recorded results."""

    read: Sequence[str] = ()  # request ids
    saved: Sequence[Saved] = ()
    maybe_saved: Sequence[str] = ()  # request ids whose save has no result


@dataclass(frozen=True)
class Freshness:
    as_of: float | None  # None: no source has been read, or the desk does not say
    stale: bool = False


@dataclass(frozen=True)
class Colleague:
    agent: Agent
    access: Callable[[], Awaitable[Outcome[str]]]  # asks the desk now, and gives its identity
    work: Callable[[Sequence[Item]], Work]  # pure, so it can run in a transaction
    freshness: Callable[[], Awaitable[Outcome[Freshness]]]
