import json

import pytest

from assistant.api import Cap, Runtime, tool
from assistant.core import inbox, transcript
from assistant.core.colleague import Freshness, Saved, Work
from assistant.core.effects import Ambiguous, Done, Failed
from assistant.core.text import digest
from assistant.core.transcript import Stop, ToolCall, Turn
from assistant.desk.agent import colleague
from assistant.desk.request import Comment, Request
from assistant.desk.work import work_done
from assistant.sandbox import tool_call
from assistant.settings.model import AgentSettings

LINK = "https://example.com/1"


@pytest.fixture
def ask(store, model, sandbox, builtin):
    """Gives the reply, the work that was done and the tools' results."""

    async def ask(text, *answers, **extras):
        sandbox.model.queue(*answers)
        assistant = colleague(builtin, AgentSettings.load({}), **extras)
        runtime = Runtime(store, model, Cap("assistant", 20))
        async with runtime.running(assistant.agent):
            receipt = await runtime.dispatch(assistant.agent, text, text)
            receipt = await runtime.result(receipt.key)
        items = await store.read(lambda tx: transcript.items_of(tx, inbox.find(tx, receipt.key).id))
        results = [item for item in items if isinstance(item, transcript.ToolResult)]
        return receipt.reply, assistant.work(items), results

    return ask


@pytest.fixture(autouse=True)
async def filled(fill):
    await fill(Request("R-1", "Refund", link=LINK), Request("R-2", "Login"))


async def test_the_model_is_offered_five_tools_and_none_can_send(ask, sandbox):
    _, work, _ = await ask("Send the reply to R-1", tool_call("send_reply", item_id="R-1"), "No.")
    request = sandbox.model.requests[0]
    assert [t["name"] for t in request["tools"]] == [
        "list_requests",
        "get_request",
        "get_stats",
        "refresh_requests",
        "save_draft",
    ]
    assert list(request["tools"][-1]["input_schema"]["properties"]) == ["item_id", "body_md"]
    assert "say that you only draft" in request["system"][0]["text"]
    assert sandbox.model.requests[1]["system"] == request["system"]
    assert work == Work([], [], [])


def test_every_pattern_is_anchored_as_some_model_servers_demand(builtin):
    schemas = [tool.schema for tool in colleague(builtin, AgentSettings.load({})).agent.tools]
    patterns = [p["pattern"] for s in schemas for p in s["properties"].values() if "pattern" in p]
    assert {(pattern[0], pattern[-1]) for pattern in patterns} == {("^", "$")}


async def test_a_partial_page_says_so(ask):
    calls = tool_call("list_requests", limit=1), tool_call("list_requests")
    _, _, (partial, whole) = await ask("List", *calls, "Two.")
    assert json.loads(partial.text)["partial"] == "This page has 1 of 2 matches."
    assert "partial" not in json.loads(whole.text)


async def test_ids_and_drafts_are_checked_before_any_call(ask, builtin, monkeypatch):
    monkeypatch.setattr(builtin, "request", None)
    monkeypatch.setattr(builtin, "save_draft", None)
    bad_ids = ("", "../stats", "R-1\n", "x" * 65, "#1")
    calls = [tool_call("get_request", item_id=item_id) for item_id in bad_ids]
    calls += [tool_call("save_draft", item_id="R-1", body_md=b) for b in ("", "\n", "x" * 12_001)]
    _, work, results = await ask("Try", *calls, "No.")
    assert [result.text[:21] for result in results] == ["Failed: Bad arguments"] * len(calls)
    assert work == Work([], [], [])


async def test_the_work_is_what_the_desk_stored_and_not_what_the_model_says(ask, store):
    first = tool_call("save_draft", item_id="R-1", body_md="Hello")
    _, work, results = await ask(
        "Draft",
        tool_call("get_request", item_id="R-2"),
        tool_call("get_request", item_id="R-404"),
        first,
        tool_call("save_draft", item_id="R-1", body_md="Hi\x00"),
        tool_call("save_draft", item_id="R-404", body_md="Lost"),
        "I saved three.",
    )
    rows = await store.read(lambda tx: tx.rows("SELECT key, body_md FROM drafts ORDER BY version"))
    assert work == Work(
        ["R-2"], [Saved("R-1", 1, rows[0][1], LINK), Saved("R-1", 2, rows[1][1], LINK)], []
    )
    assert [row[1] for row in rows] == ["Hello", "Hi\ufffd"]
    assert "Hello" not in results[2].text
    conversation = await store.read(lambda tx: tx.value("SELECT conversation FROM entries"))
    assert rows[0][0] == digest(conversation, first["id"])


async def test_a_save_whose_reply_is_lost_makes_one_draft_and_counts_as_maybe(
    ask, builtin, monkeypatch
):
    async def save_and_lose(key, draft, save=builtin.save_draft):
        await save(key, draft)
        raise Failed(Ambiguous("timeout"))

    monkeypatch.setattr(builtin, "save_draft", save_and_lose)
    _, work, _ = await ask("Draft", tool_call("save_draft", item_id="R-1", body_md="Hi"), "Hm.")
    assert work == Work([], [], ["R-1"])
    assert len((await builtin.request("R-1"))["drafts"]) == 1


def test_a_save_that_was_cut_short_counts_as_maybe():
    calls = (
        ToolCall("a", "save_draft", {"item_id": "R-1", "body_md": "Hi"}),
        ToolCall("b", "save_draft", "not an object"),
    )
    assert work_done([Turn("model", Stop.TOOLS, calls=calls)]) == Work([], [], ["R-1"])


async def test_a_huge_request_reaches_the_model_as_whole_json_that_says_what_is_missing(ask, fill):
    comments = tuple(Comment(f"{n} " + "word " * 200) for n in range(300))
    fields = {f"field {n}": "x" * 2000 for n in range(100)}
    await fill(Request("R-3", "Long", "line\n" * 50_000, comments, fields=fields))
    _, _, (result,) = await ask("Read", tool_call("get_request", item_id="R-3"), "Long.")
    request = json.loads(result.text)
    assert request["conversation"][-1]["text"].startswith("299 ")
    assert f"{300 - len(request['conversation'])} earlier comments" in request["not_read"]
    assert "[Cut:" in request["body"]


async def test_the_teams_instructions_and_tools_come_after_ours(ask, sandbox):
    @tool(policy="read")
    def look_up() -> str:
        """Mounts another tool."""
        mounted.append(later)
        return "Done"

    @tool
    def later() -> str:
        """Came up after the start."""
        return ""

    mounted = []
    extras = {"instructions": "Be formal.", "tools": [look_up], "mounted": lambda: mounted}
    await ask("Hello", tool_call("look_up"), "Good day.", **extras)
    before, after = sandbox.model.requests
    assert before["system"][0]["text"].endswith("Be formal.")
    assert [t["name"] for t in before["tools"][5:]] == ["look_up"]
    assert [t["name"] for t in after["tools"][5:]] == ["look_up", "later"]


async def test_freshness_is_when_the_sources_were_read(builtin, store):
    await store.write(lambda tx: tx.execute("UPDATE request_sources SET succeeded_at = 1000"))
    assert await colleague(builtin, AgentSettings.load({})).freshness() == Done(Freshness(1000))
