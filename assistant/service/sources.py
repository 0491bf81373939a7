"""Opens the sources and MCP servers that are set up, and imports no other."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.util import find_spec

from assistant.core.tools import Tool
from assistant.desk.source import Source
from assistant.errors import Problem
from assistant.settings.mcp import McpSettings
from assistant.settings.sources import SourcesSettings
lazy from assistant.desk.mcp import Server
lazy from assistant.desk.sources.github import GitHubIssues, allowance
lazy from assistant.desk.sources.zendesk import ZendeskTickets
lazy from assistant.desk.sources.zendesk.client import open_zendesk
lazy from assistant.github.client import open_github

START_SECONDS = 5  # a slower server joins in later


@asynccontextmanager
async def open_sources(settings: SourcesSettings) -> AsyncIterator[Sequence[Source]]:
    sources: list[Source] = []
    async with AsyncExitStack() as clients:
        if settings.issue_repos:
            github, shared = await clients.enter_async_context(open_github(settings)), allowance()
            sources += [
                GitHubIssues(github, r, shared) for r in dict.fromkeys(settings.issue_repos)
            ]
        if settings.zendesk_url and settings.zendesk_client_id and settings.zendesk_client_secret:
            secret = settings.zendesk_client_secret.get_secret_value()
            zendesk = await clients.enter_async_context(
                open_zendesk(settings.zendesk_url, settings.zendesk_client_id, secret)
            )
            sources.append(ZendeskTickets(zendesk, internal_notes=settings.zendesk_internal_notes))
        yield sources


class Mounted:
    """Call it for the MCP tools that are on offer now."""

    # A dataclass would evaluate this annotation, and so need the extra.
    def __init__(self, servers: Sequence[Server] = ()) -> None:
        self.servers = servers

    def __call__(self) -> Sequence[Tool]:
        return [tool for server in self.servers for tool in server.tools]

    def problems(self) -> list[str]:
        return [
            f"MCP server {server.name}: {problem}."
            for server in self.servers
            for problem in (
                server.problems if server.tried.is_set() else ["it has not answered yet"]
            )
        ]


@asynccontextmanager
async def open_tools(settings: McpSettings) -> AsyncIterator[Mounted]:
    if not settings.servers:
        yield Mounted()
        return
    if not find_spec("mcp"):
        raise Problem("ASSISTANT_MCP_CONFIG needs the extra: pip install 'durable-assistant[mcp]'.")
    servers = [Server(name, s, settings.values_for(s)) for name, s in settings.servers.items()]
    tasks = [asyncio.create_task(server.run()) for server in servers]
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                for server in servers:
                    await server.tried.wait()
        yield Mounted(servers)
    finally:
        for server in servers:
            server.stop()
        await asyncio.wait(tasks)
