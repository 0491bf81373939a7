"""The assistant and its desk."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from assistant.core.colleague import Colleague
from assistant.core.duty import Duty
from assistant.desk.agent import colleague
from assistant.desk.builtin.desk import BuiltinDesk
from assistant.desk.builtin.refresh import Refresh
from assistant.desk.contract import Desk
from assistant.desk.remote import open_remote
from assistant.desk.source import Source
from assistant.service.agent import extras
from assistant.service.parts import Parts
from assistant.service.sources import open_sources, open_tools
from assistant.settings.desk import DeskSettings
from assistant.settings.mcp import McpSettings
from assistant.settings.model import AgentSettings
from assistant.settings.sources import SourcesSettings
from assistant.store import Store


async def attach(parts: Parts) -> Colleague:
    s = parts.settings
    return await parts.resources.enter_async_context(
        open_colleague(parts.store, s.desk, s.agent, s.sources, s.mcp, parts.repeat)
    )


@asynccontextmanager
async def open_colleague(
    store: Store,
    settings: DeskSettings,
    agent: AgentSettings,
    sources: SourcesSettings | None = None,
    mcp: McpSettings | None = None,
    repeat: Callable[[Duty], None] | None = None,
) -> AsyncIterator[Colleague]:
    """Without `repeat`, sources are read only when the assistant asks for it."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        desk, _ = await enter(open_desk(store, settings, sources, repeat))
        mounted = await enter(open_tools(mcp)) if mcp else tuple
        yield colleague(desk, agent, *extras(agent), mounted)


@asynccontextmanager
async def open_desk(
    store: Store,
    settings: DeskSettings,
    sources: SourcesSettings | None,
    repeat: Callable[[Duty], None] | None = None,
) -> AsyncIterator[tuple[Desk, Sequence[Source]]]:
    """The remote desk if there is one; else the built-in one, with its sources."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if settings.backend_url and settings.backend_token:
            token = settings.backend_token.get_secret_value()
            yield await enter(open_remote(settings.backend_url, token)), ()
        else:
            opened = await enter(open_sources(sources)) if sources else ()
            yield await enter(open_builtin(store, opened, repeat)), opened


@asynccontextmanager
async def open_builtin(
    store: Store, sources: Sequence[Source], repeat: Callable[[Duty], None] | None = None
) -> AsyncIterator[BuiltinDesk]:
    async with aclosing(Refresh(store, sources)) as refresh:
        await refresh.open()
        if repeat and sources:
            repeat(refresh.timer())
        yield BuiltinDesk(store, refresh)
