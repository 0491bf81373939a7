"""Every call that leaves the process says beforehand what a second try would do."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

MAX_WAIT = 3600


class Policy(StrEnum):
    READ = "read"  # changes nothing: run again
    KEYED = "keyed"  # run again with the same key
    PAID = "paid"  # counts as spent; runs again only on another attempt
    ONCE = "once"  # never runs again


@dataclass(frozen=True)
class Done[T]:
    """It happened."""

    value: T


@dataclass(frozen=True)
class NotSent:
    """Provably nothing happened, and later may work."""

    reason: str
    retry_after: float | None = None


@dataclass(frozen=True)
class Refused:
    """Provably nothing happened, and later won't help."""

    reason: str


@dataclass(frozen=True)
class Ambiguous:
    """It may have happened."""

    reason: str


# Reasons reach logs and operators, so they hold codes and our own words, never a message's text.
type Failure = NotSent | Refused | Ambiguous
type Outcome[T] = Done[T] | Failure


class Failed(Exception):
    """Raised inside a call that has worked out its own outcome."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.reason)
        self.failure = failure


def unwrap[T](outcome: Outcome[T]) -> T:
    if isinstance(outcome, Done):
        return outcome.value
    raise Failed(outcome)


def wait_of(failure: Failure) -> float | None:
    return failure.retry_after if isinstance(failure, NotSent) else None


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds in a Retry-After header, within reason."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", seconds := headers.get("retry-after", "")):
        return min(max(0.1, float(seconds)), MAX_WAIT)
    return None


def ambiguous(error: Exception) -> Failure:
    """The outcome of any error that nobody has proved harmless."""
    return Ambiguous("timeout" if isinstance(error, TimeoutError) else type(error).__name__)


@dataclass(frozen=True)
class Effect:
    """One kind of outside call. Unless it is a read, commit the intent before performing it."""

    name: str
    policy: Policy
    seconds: float | None
    classify: Callable[[Exception], Failure] = ambiguous

    async def perform[T](self, call: Callable[[], Awaitable[T]]) -> Outcome[T]:
        """Makes the call exactly once."""
        try:
            async with asyncio.timeout(self.seconds):
                return Done(await call())
        except Failed as error:
            failure = error.failure
        except Exception as error:
            failure = self.classify(error)
        if self.policy is Policy.READ and isinstance(failure, Ambiguous):
            return NotSent(failure.reason)  # whatever became of a read, it changed nothing
        return failure
