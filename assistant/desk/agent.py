"""The assistant: its instructions and tools, over whichever desk."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.resources import files
from typing import Any

from assistant.core.agent import Agent, Plan
from assistant.core.budget import Cap
from assistant.core.colleague import Colleague, Freshness
from assistant.core.effects import Effect, Policy
from assistant.core.tools import Tool
from assistant.desk.contract import Desk
from assistant.desk.tools import desk_tools
from assistant.desk.work import work_done
from assistant.settings.model import AgentSettings

NAME = "assistant"
LOOK_UP = Effect("desk.read", Policy.READ, None)  # a desk keeps its own time limits


@dataclass(frozen=True)
class _Offered(Sequence[Tool]):
    """The tools of the moment: a server that was down at the start joins in once it is up."""

    fixed: Sequence[Tool]
    mounted: Callable[[], Sequence[Tool]]

    def __iter__(self) -> Iterator[Tool]:
        return iter([*self.fixed, *self.mounted()])

    def __len__(self) -> int:
        return len(self.fixed) + len(self.mounted())

    def __getitem__(self, position: Any) -> Any:
        return list(self)[position]


def colleague(
    desk: Desk,
    settings: AgentSettings,
    instructions: str = "",
    tools: Sequence[Tool] = (),
    mounted: Callable[[], Sequence[Tool]] = tuple,
) -> Colleague:
    """`instructions` and `tools` are the team's own. `mounted` gives those that come and go."""
    ours = files(__package__).joinpath("instructions.md").read_text()
    plan = Plan(f"{ours}\n{instructions}".strip(), caps=[Cap(NAME, settings.max_usd_per_day)])
    offered = _Offered([*desk_tools(desk), *tools], mounted)
    agent = Agent(NAME, lambda _: plan, offered, max_usd=settings.max_usd_per_question)
    return Colleague(
        agent,
        access=partial(LOOK_UP.perform, desk.access),
        work=work_done,
        freshness=partial(LOOK_UP.perform, partial(_freshness, desk)),
    )


async def _freshness(desk: Desk) -> Freshness:
    snapshot, synced_at = await desk.stats(), None
    with suppress(KeyError, TypeError, ValueError):  # a remote desk need not say
        synced_at = datetime.fromisoformat(snapshot["synced_at"]).timestamp()
    return Freshness(synced_at, snapshot.get("stale") is True)
