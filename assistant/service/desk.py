"""The assistant and its desk."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager

from assistant.core.colleague import Colleague
from assistant.core.duty import Duty
from assistant.core.tools import Tool
from assistant.desk.agent import colleague
from assistant.desk.builtin.desk import BuiltinDesk
from assistant.desk.builtin.refresh import Refresh
from assistant.desk.contract import Desk
from assistant.desk.remote import open_remote
from assistant.desk.source import Source
from assistant.service.agent import extras
from assistant.service.parts import Parts
from assistant.settings.desk import DeskSettings
from assistant.settings.model import AgentSettings
from assistant.store import Store


async def attach(parts: Parts) -> Colleague:
    settings = parts.settings
    return await parts.resources.enter_async_context(
        open_colleague(parts.store, settings.desk, settings.agent, repeat=parts.repeat)
    )


@asynccontextmanager
async def open_colleague(
    store: Store,
    desk: DeskSettings,
    agent: AgentSettings,
    sources: Sequence[Source] = (),
    mounted: Callable[[], Sequence[Tool]] = tuple,
    repeat: Callable[[Duty], None] | None = None,
) -> AsyncIterator[Colleague]:
    """Without `repeat`, sources are read only when the assistant asks for it."""
    async with _open_desk(store, desk, sources, repeat) as opened:
        yield colleague(opened, agent, *extras(agent), mounted)


@asynccontextmanager
async def _open_desk(
    store: Store,
    settings: DeskSettings,
    sources: Sequence[Source],
    repeat: Callable[[Duty], None] | None,
) -> AsyncIterator[Desk]:
    if settings.backend_url and settings.backend_token:
        token = settings.backend_token.get_secret_value()
        async with open_remote(settings.backend_url, token) as remote:
            yield remote
        return
    async with open_builtin(store, sources, repeat) as builtin:
        yield builtin


@asynccontextmanager
async def open_builtin(
    store: Store, sources: Sequence[Source], repeat: Callable[[Duty], None] | None = None
) -> AsyncIterator[BuiltinDesk]:
    async with aclosing(Refresh(store, sources)) as refresh:
        await refresh.open()
        if repeat and sources:
            repeat(refresh.timer())
        yield BuiltinDesk(store, refresh)
