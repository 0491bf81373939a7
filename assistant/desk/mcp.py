"""Keeps a connection to one MCP server, and offers the tools that the operator listed."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import mcp
import mcp_types
from mcp.client.oauth import AuthorizationRequiredError, BearerAuth
from mcp.client.stdio import stdio_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from assistant.core.effects import Failed, NotSent, Policy
from assistant.core.tools import Call, Tool, ToolError
from assistant.desk import mcp_tools
from assistant.settings.mcp import McpServer, offered_name

log = logging.getLogger(__name__)

CONNECT_SECONDS = 60  # `npx` and `uvx` may have to fetch the server first
CHECK_SECONDS = 60
RETRY_SECONDS = (1, 2, 5, 15, 60)
MAX_LIST_PAGES = 50

_CAUSES = {
    FileNotFoundError: "its command was not found",
    TimeoutError: "it does not answer",
    AuthorizationRequiredError: "it refuses the token",
    ConnectionClosedError: "it exited or can't be reached",
    MCPError: "it answers with an error; check its address, and whether it needs a token",
}


class Server:
    def __init__(self, name: str, about: McpServer, variables: Mapping[str, str]) -> None:
        self.name = name
        self.tools: list[Tool] = []  # kept while it is down: a change voids the prompt's cache
        self.problems: list[str] = []
        self.tried = asyncio.Event()
        self._about = about
        self._variables = variables
        self._client: mcp.Client | None = None
        self._wanted = asyncio.Event()  # a call asks for a check now
        self._checked = asyncio.Event()
        self._scope = anyio.CancelScope()

    async def run(self) -> None:
        """Keeps the connection until `stop`."""
        with self._scope:
            await self._keep()

    def stop(self) -> None:
        # Not `Task.cancel`, which is delivered once: a failing client replaces it with its own
        # error, and a closing one leaves its program running. A scope cancels until it is left.
        self._scope.cancel()

    async def _keep(self) -> None:
        """One task must both open and close each client."""
        failures = 0
        while True:
            try:
                async with self._connected() as client:
                    while True:
                        self._wanted.clear()
                        await self._mount(client)
                        failures = 0
                        self._settle(client)
                        await self._rest(CHECK_SECONDS)
            except Exception as error:
                was_up, self._client = self._client is not None, None
                self._report([f"it is down ({_cause(error)}), and will be tried again"])
            if not was_up:  # a lost connection gets its first new try at once
                self._wanted.clear()
                self._settle(None)
                await self._rest(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
                failures += 1

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[mcp.Client]:
        about = self._about
        # With no callbacks the server can't sample the model, question a person or list folders.
        client = partial(mcp.Client, cache=None)
        with ExitStack() as files:
            if about.url:
                auth = BearerAuth(self._variables[about.token_env]) if about.token_env else None
                made = client(about.url, auth=auth, keep_open_on_network_error=True)
            else:
                program, *args = about.command
                command = mcp.StdioServerParameters(
                    command=program, args=args, env=dict(self._variables)
                )
                # Its own log may quote requests, which ours never does.
                nowhere = files.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230
                made = client(stdio_client(command, errlog=nowhere))
            async with asyncio.timeout(CONNECT_SECONDS) as connecting, made:
                connecting.reschedule(None)
                yield made

    async def _mount(self, client: mcp.Client) -> None:
        listed: dict[str, mcp_types.Tool] = {}
        cursor = None
        async with asyncio.timeout(self._about.seconds):
            for _ in range(MAX_LIST_PAGES):
                page = await client.list_tools(cursor=cursor)
                listed |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
        tools, problems = [], []
        for name in dict.fromkeys(self._about.tools):
            policy = Policy.READ if name in self._about.read else Policy.ONCE
            if fault := mcp_tools.fault(listed.get(name), policy):
                problems.append(f"{name} is not offered: {fault}")
            else:
                tools.append(self._offer(listed[name], policy))
        self.tools = tools
        self._report(problems)

    def _offer(self, tool: mcp_types.Tool, policy: Policy) -> Tool:
        def prepare(arguments: Any) -> Callable[[Call], Awaitable[object]]:
            mcp_tools.check_arguments(tool, arguments)
            return lambda _: self._call(tool.name, policy, arguments)

        return Tool(
            offered_name(self.name, tool.name),
            mcp_tools.description(self.name, tool),
            tool.input_schema,
            prepare,
            policy,
            self._about.seconds,
        )

    async def _call(self, name: str, policy: Policy, arguments: Any) -> str:
        # Listing first shows that the tool is still fit, and finds a dead server while it is
        # still certain that nothing was sent.
        self._wanted.set()
        client = None
        with suppress(TimeoutError):
            async with asyncio.timeout(self._about.seconds / 2):
                await self._checked.wait()
                client = self._client
        if client is None:
            raise Failed(NotSent(f"the server {self.name} is down, so nothing was sent"))
        if all(tool.name != offered_name(self.name, name) for tool in self.tools):
            raise ToolError(f"The server {self.name} no longer offers this tool.")
        try:
            return mcp_tools.result(await client.call_tool(name, arguments), policy)
        except ConnectionClosedError:
            self._wanted.set()
            raise
        except MCPError as error:
            raise mcp_tools.failure(error.message, policy) from None

    def _settle(self, client: mcp.Client | None) -> None:
        self._client = client
        self.tried.set()
        self._checked.set()
        self._checked = asyncio.Event()

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wanted.wait()

    def _report(self, problems: list[str]) -> None:
        if problems != self.problems:
            for problem in problems:
                log.warning("mcp problem", extra={"server": self.name, "problem": problem})
            if not problems:
                log.info("mcp server is back", extra={"server": self.name})
        self.problems = problems


def _cause(error: BaseException) -> str:
    """In our words, since a library's may hold a token or an address with one."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    known = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
    return next(known, type(error).__name__)
