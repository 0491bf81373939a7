# ruff: noqa: ASYNC240
import asyncio
import json
import os
import signal
import sys
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import pytest
from mcp.client import stdio

from assistant.core.effects import Ambiguous, Done, Effect, NotSent, Policy
from assistant.core.tools import ToolError
from assistant.desk import mcp
from assistant.sandbox import free_port, tool_call, until
from assistant.service import sources
from assistant.settings import SettingsError
from assistant.settings.mcp import McpServer, McpSettings

COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


@pytest.fixture(autouse=True)
def patient_start_and_quick_retries(monkeypatch):
    monkeypatch.setattr(sources, "START_SECONDS", 60)
    monkeypatch.setattr(mcp, "RETRY_SECONDS", (0.05,))


def configured(**servers):
    tables = (
        f"[servers.{name}]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in table.items())
        for name, table in servers.items()
    )
    Path("mcp.toml").write_text("".join(tables))
    return {"ASSISTANT_MCP_CONFIG": "mcp.toml", "WIKI_KEY": "key", "WRONG_KEY": "wrong"}


def opened(**servers):
    return sources.open_tools(McpSettings.load(configured(**servers)))


async def call(mounted, name, seconds=None, **arguments):
    (tool,) = (tool for tool in mounted() if tool.name == f"wiki__{name}")
    effect = Effect(name, tool.policy, seconds or tool.seconds)
    return await effect.perform(partial(tool.prepare(arguments), None))


@asynccontextmanager
async def http_server(port):
    process = await asyncio.create_subprocess_exec(*COMMAND, str(port))
    try:
        yield
    finally:
        process.kill()
        await process.wait()


async def test_only_listed_tools_with_a_fit_schema_are_offered(monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "secret")
    bad = ["either", "invalid", "spaced", "distant", "absent", "append"]
    tools, read = ["pages.search", "process", "picture", *bad], ["pages.search", "append"]
    wiki = {"command": COMMAND, "tools": tools, "read": read, "pass_env": ["WIKI_KEY"]}
    async with opened(wiki=wiki) as mounted:
        assert {tool.name: tool.policy for tool in mounted()} == {
            "wiki__pages_search": Policy.READ,
            "wiki__process": Policy.ONCE,  # whatever the server says of it
            "wiki__picture": Policy.ONCE,
        }
        assert [problem.split()[3] for problem in mounted.problems()] == bad
        assert await call(mounted, "pages_search", query="a") == Done("a: refunds take five days")
        assert await call(mounted, "picture") == Done("[Content of type image, not shown]")
        with pytest.raises(ToolError, match="'query' is a required property"):
            await call(mounted, "pages_search")
        pid, *variables = (await call(mounted, "process")).value.split()
        assert "WIKI_KEY" in variables
        assert not {"SLACK_BOT_TOKEN", "WRONG_KEY"} & {*variables}
        Path("hide-picture").touch()
        assert "no longer offers" in (await call(mounted, "picture")).reason
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


async def test_a_server_that_dies_comes_back_and_no_call_runs_twice():
    wiki = {"command": COMMAND, "tools": ["append", "process", "hang"]}
    async with opened(wiki=wiki) as mounted:
        assert await call(mounted, "hang", seconds=0.2) == Ambiguous("timeout")
        failed = await call(mounted, "append", text="a", then="fail")
        assert isinstance(failed, Ambiguous)
        assert "the disk is full" in failed.reason
        assert isinstance(await call(mounted, "append", text="b", then="exit"), Ambiguous)
        os.kill(int((await call(mounted, "process")).value.split()[0]), signal.SIGKILL)
        assert await call(mounted, "append", text="c") == Done("appended")
        assert mounted.problems() == []
    assert Path("appended").read_text() == "abc"


async def test_an_http_server_that_is_down_at_the_start_joins_in_later():
    port = free_port()
    wiki = {"url": f"http://127.0.0.1:{port}/mcp", "token_env": "WIKI_KEY", "tools": ["append"]}
    gone = {"command": ["./no-such-server"], "tools": ["search"]}
    async with opened(wiki=wiki, gone=gone, locked=wiki | {"token_env": "WRONG_KEY"}) as mounted:
        assert mounted() == []
        assert "can't be reached" in mounted.problems()[0]
        assert "its command was not found" in mounted.problems()[1]
        async with http_server(port):
            await until(mounted)
            assert await call(mounted, "append", text="a") == Done("appended")
            await until(lambda: "refuses the token" in mounted.problems()[-1])
        assert isinstance(await call(mounted, "append", text="b"), NotSent)
        assert "wiki: it is down" in mounted.problems()[0]


async def test_a_server_that_never_answers_does_not_hold_up_the_start(monkeypatch):
    monkeypatch.setattr(sources, "START_SECONDS", 0.05)
    mute = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    async with opened(wiki={"command": mute, "tools": ["a"]}) as mounted:
        assert mounted.problems() == ["MCP server wiki: it has not answered yet."]


async def test_a_stop_ends_a_failing_connection_at_any_moment():
    for steps in range(30):
        server = mcp.Server("wiki", McpServer(command=["true"], tools=["a"]), {})
        running = asyncio.create_task(server.run())
        for _ in range(steps):
            await asyncio.sleep(0)
        server.stop()
        await until(running.done)
        running.result()


async def test_a_stop_while_a_program_is_being_closed_leaves_no_process(monkeypatch):
    monkeypatch.setattr(sources, "START_SECONDS", 0)
    monkeypatch.setattr(stdio, "PROCESS_TERMINATION_TIMEOUT", 0.3)
    stubborn = "echo $$ >pid; exec >&-; cat >/dev/null; touch closing; exec sleep 60"
    async with opened(wiki={"command": ["sh", "-c", stubborn], "tools": ["a"]}):
        await until(Path("closing").exists)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"command": ["x"]}, "servers.wiki.tools: Field required"),
        ({"command": "npx wiki", "tools": ["a"]}, "command: Input should be a list"),
        ({"tools": ["a"]}, "either `command` or `url`"),
        ({"command": ["x"], "tools": ["a"], "read": ["b"]}, "`read` names b"),
        ({"command": ["x"], "tools": ["a"], "pass_env": ["UNSET"]}, "UNSET, which is not set"),
        ({"command": ["x"], "tools": ["a.b", "a_b"]}, "would both be called wiki__a_b"),
        ({"url": "http://wiki.example", "token_env": "WIKI_KEY", "tools": ["a"]}, "https://"),
    ],
)
def test_a_mistake_in_the_file_is_named(table, message):
    with pytest.raises(SettingsError, match=message):
        McpSettings.load(configured(wiki=table))


async def test_the_assistant_answers_with_a_servers_tool_while_another_is_down(sandbox, service):
    wiki = {"command": COMMAND, "tools": ["pages.search", "either"]}
    await service.start(**configured(wiki=wiki, gone={"command": ["./none"], "tools": ["a"]}))
    sandbox.model.queue(tool_call("wiki__pages_search", query="refund"), "Five days.")
    question = await sandbox.mention("How long do refunds take?")
    assert "Five days" in (await question.reply()).markdown
    first, second = sandbox.model.requests
    assert [tool["name"] for tool in first["tools"]][5:] == ["wiki__pages_search"]
    assert "refunds take five days" in json.dumps(second["messages"])
