"""A question with a read, a draft, a `once` tool and a post, killed at every point in turn."""

import itertools
import json

import pytest

from assistant.sandbox import tool_call
from tests.crash.victim import crash_once

SHARDS = 3
TOOLS = """
from assistant.core.tools import tool

@tool
def page(about: str) -> str:
    "Page the person on call."
    with open({log!r}, "a") as pages:
        print(about, file=pages)
    return "Paged."
"""


def script(body):
    """Reads, drafts, pages and answers, going by the results in the request as a model would."""
    case = next(b["text"] for b in body["messages"][0]["content"] if "text" in b).split("#")[1]
    results = [b for m in body["messages"] for b in m["content"] if b["type"] == "tool_result"]
    steps = [
        tool_call("get_request", item_id="R-1"),
        tool_call("save_draft", item_id="R-1", body_md=f"Draft #{case}#"),
        tool_call("page", about=case),
    ]
    return steps[len(results)] if len(results) < 3 else f"Answer: {results[2]['content']}"


@pytest.mark.slow
@pytest.mark.both_databases
@pytest.mark.timeout(400)  # some thirty processes start, one after the other
@pytest.mark.parametrize("shard", range(SHARDS))
async def test_a_kill_at_any_point_loses_nothing_and_repeats_nothing(
    sandbox, env, store, cli, tmp_path, shard
):
    pages = tmp_path / "pages.log"
    pages.touch()
    (tmp_path / "tools.py").write_text(TOOLS.format(log=str(pages)))
    (tmp_path / "requests.csv").write_text("id,title,status\nR-1,The export fails,open\n")
    assert (await cli("desk", "import", "requests.csv")).exit_code == 0
    env["ASSISTANT_TOOLS_MODULE"] = str(tmp_path / "tools.py")
    sandbox.model.respond = script
    points = []

    for n in itertools.count(1 + shard, SHARDS):
        said = []  # once the service is up, or catch-up would find it first
        asked_before = len(sandbox.model.requests)

        async def deliver(said=said, n=n):
            said[:] = said or [await sandbox.mention(f"Case #{n}#", events=())]
            return await said[0].deliver(["app_mention"]) == [200]

        point = await crash_once(env, store, n, deliver)
        if not point:
            break
        points.append(point)
        (question,) = said

        # One end state, and a reply that is either there or in front of the operator.
        listed = json.loads((await cli("deliveries", "list", "--json")).output)
        (delivery,) = (d for d in listed if d["thread_ts"] == question.ts)
        assert delivery["state"] == ("done" if question.replies else "unknown"), point
        assert len(question.replies) <= 1, point
        assert delivery["text"].startswith("Answer: "), point
        # No effect twice; and the model is told the truth about one that may not have run.
        assert delivery["text"].count(f"Draft #{n}#") == 1, point
        drafts = (await cli("desk", "export", "--format", "json", "--all-versions")).output
        assert drafts.count(f"Draft #{n}#") == 1, point
        paged = pages.read_text().split().count(str(n))
        assert paged == 1 or (paged == 0 and "Outcome unknown" in delivery["text"]), point
        # Only a call whose result was lost is paid for again.
        lost = point == "after claude.messages"
        assert len(sandbox.model.requests) - asked_before == 4 + lost, point
        assert sandbox.model.rejections == [], point

    assert len(points) >= 10, points
