"""The examples in docs/extending.md, as they are printed."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from assistant.sandbox import Reply, tool_call


@pytest.fixture(autouse=True)
def examples(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code)


@pytest.mark.parametrize("module", ["team_tools.py", "team_tools"])
async def test_a_teams_own_tools_and_instructions_reach_the_assistant(
    cli, sandbox, tmp_path, module
):
    (tmp_path / "ours.md").write_text("Sign as 지원팀.", encoding="utf-8-sig")
    sandbox.model.queue(
        Reply(
            tool_call("order_status", order=1042),
            tool_call("file_claim", order=1042),
            tool_call("page_on_call", reason="Lost parcel"),
        ),
        "It has shipped.",
    )
    settings = {"ASSISTANT_TOOLS_MODULE": module, "ASSISTANT_INSTRUCTIONS_FILE": "ours.md"}
    assert "It has shipped." in (await cli("ask", "Where is order 1042?", **settings)).output
    assert "Sign as 지원팀." in sandbox.model.requests[0]["system"][0]["text"]
    assert [file.read_text() for file in tmp_path.glob("claim-*")] == ["Order 1042: shipped"]
    assert (tmp_path / "pages.log").read_text() == "Lost parcel\n"


@pytest.mark.parametrize(
    ("code", "cause"), [("import nothing_here", "nothing_here"), ("x = 1", "@tool")]
)
async def test_a_bad_tools_module_is_named_with_its_cause(cli, tmp_path, code, cause):
    (tmp_path / "bad.py").write_text(code)
    result = await cli("ask", "Hello", ASSISTANT_TOOLS_MODULE="bad.py")
    assert (result.exit_code, "bad.py" in result.output, cause in result.output) == (1, True, True)


async def test_the_agent_example_run_twice_refunds_once(sandbox, env):
    calls = tool_call("look_up", order=1042), tool_call("refund", order=1042)
    sandbox.model.queue(*calls, "It is refunded.")
    for _ in range(2):
        process = await asyncio.create_subprocess_exec(
            sys.executable, "refunds.py", env=os.environ | env, stdout=asyncio.subprocess.PIPE
        )
        assert (await process.communicate())[0] == b"It is refunded.\n"
    assert len(sandbox.model.requests) == 3
    assert "Refunded 1042." in str(sandbox.model.requests[-1])
