"""An agent is a plain function that plans each turn, with the limits that it runs under."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from assistant.core.attempt import Attempt
from assistant.core.budget import Cap
from assistant.core.tools import Tool
from assistant.core.transcript import Item, Message, Turn


@dataclass(frozen=True)
class Situation:
    """What the agent knows before a turn."""

    attempt: Attempt
    message: Message  # the one being answered
    items: Sequence[Item]  # that message and all that has followed it

    @property
    def turns(self) -> list[Turn]:
        return [item for item in self.items if isinstance(item, Turn)]


@dataclass(frozen=True)
class Plan:
    """How the next turn is taken. Changing the instructions voids the cache and old thinking."""

    instructions: str
    allowed: Collection[str] | None = None  # None: all tools. The model always sees them all.
    model: str | None = None  # None: the configured one. A job keeps its first turn's.
    caps: Sequence[Cap] = ()
    max_tokens: int = 16_000
    output_schema: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Agent:
    name: str
    plan: Callable[[Situation], Plan | Awaitable[Plan]]
    tools: Sequence[Tool] = ()
    # Runs for each message before it is stored; what it returns is stored instead.
    on_start: Callable[[Message], Message | Awaitable[Message]] | None = None
    attempts: int = 2
    seconds: float = 120  # for each attempt
    max_turns: int = 12  # the last with no tool allowed
    max_usd: float = 2.0  # for each job
    compact_at: int | None = 150_000  # tokens; None: never

    def __post_init__(self) -> None:
        names = [tool.name for tool in self.tools]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"Agent {self.name} has more than one tool called {', '.join(twice)}.")

    async def plan_turn(self, situation: Situation) -> Plan:
        return await resolved(self.plan(situation))


async def resolved[T](result: T | Awaitable[T]) -> T:
    return await result if inspect.isawaitable(result) else result
