import asyncio
import contextlib
import functools
import json
import sys
import threading
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field

from assistant.api import Agent, Call, Message, Plan, ToolError, tool
from assistant.core.effects import Ambiguous, Failed, NotSent, Refused
from assistant.sandbox import Reply, thinking, tool_call


class Order(BaseModel):
    item: str
    count: int = 1


async def test_every_calling_convention_is_fixed_from_the_signature(ask, sandbox, results):
    @tool
    def mixed(first: int, /, copy: str, *, call: Call, schema: bool = False) -> list:
        return [first, copy, schema, call.message.text]

    @tool
    async def modelled(order: Order) -> Order:
        return order

    sandbox.model.queue(
        Reply(tool_call("mixed", first=1, copy="x"), tool_call("modelled", item="tea")), "Done."
    )
    await ask("Hello", mixed, modelled)
    assert [json.loads(result["content"]) for result in results()] == [
        [1, "x", False, "Hello"],
        {"item": "tea", "count": 1},
    ]
    assert list(mixed.schema["properties"]) == ["first", "copy", "schema"]
    assert modelled.schema["required"] == ["item"]


async def test_an_async_function_behind_a_sync_decorator_is_awaited(ask, sandbox, results):
    async def inner(word: str) -> str:
        return word.upper()

    sandbox.model.queue(tool_call("inner", word="a"), "Done.")
    await ask("Hello", tool(functools.wraps(inner)(lambda **given: inner(**given))))
    assert results()[0]["content"] == "A"


@pytest.mark.parametrize("function", [lambda untyped: 1, lambda *many: 1, lambda **named: 1])
def test_a_signature_with_no_schema_is_refused_at_registration(function):
    with pytest.raises(TypeError, match="needs a type"):
        tool(function)


def test_two_tools_with_one_name_are_refused():
    def same() -> None: ...

    with pytest.raises(ValueError, match="more than one tool called same"):
        Agent("a", lambda _: Plan(""), [tool(same), tool(same)])


@pytest.mark.parametrize("policy", ["once", "keyed", "read"])
async def test_a_tool_that_raises_after_its_side_effect_has_run_once(ask, sandbox, results, policy):
    runs = []

    @tool(policy=policy)
    def charge(amount: int) -> None:
        runs.append(amount)
        raise TypeError("secret detail")

    sandbox.model.queue(tool_call("charge", amount=5), "Done.")
    await ask("Hello", charge)
    assert runs == [5]
    assert results()[0]["is_error"]
    assert "secret" not in results()[0]["content"]
    assert ("Outcome unknown" in results()[0]["content"]) == (policy != "read")


async def test_bad_arguments_and_unknown_tools_become_error_results(ask, sandbox, results, query):
    @tool
    def count(n: int) -> None:
        pytest.fail("must not run")

    calls = tool_call("count", n="many"), tool_call("count", n=1, extra=2), tool_call("nothing")
    sandbox.model.queue(Reply(*calls), "Sorry.")
    assert (await ask("Hello", count)).reply == "Sorry."
    wrong_type, extra, unknown = (result["content"] for result in results() if result["is_error"])
    assert "n: Input should be a valid integer" in wrong_type
    assert "extra" in extra
    assert "no tool called 'nothing'" in unknown
    assert await query("SELECT id FROM effects") == []


async def test_a_tool_error_reaches_the_model_in_its_own_words(ask, sandbox, results, query):
    @tool
    def refund() -> None:
        raise ToolError("The order is closed.")

    sandbox.model.queue(tool_call("refund"), "Sorry.")
    await ask("Hello", refund)
    assert results()[0]["content"] == "Failed: The order is closed."
    assert await query("SELECT state FROM effects") == [("failed",)]


async def test_a_once_tool_that_overruns_is_unknown(ask, sandbox, results, query):
    @tool(seconds=0.01)
    async def slow() -> None:
        await asyncio.Event().wait()

    sandbox.model.queue(tool_call("slow"), "Unsure.")
    await ask("Hello", slow)
    assert "Outcome unknown (timeout)" in results()[0]["content"]
    assert await query("SELECT state FROM effects") == [("unknown",)]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("x" * 500, "only the first 100 of 500 characters"),
        (" ", "(no output)"),
        ("a\ud800\x00", "a\ufffd\ufffd"),
        ({"key": "\ud800"}, "key"),
        (b"\xff", "xff"),
    ],
    ids=["long", "blank", "surrogate", "nested surrogate", "bytes"],
)
async def test_any_value_makes_a_result_that_the_api_accepts(ask, sandbox, results, value, shown):
    @tool(policy="read", max_characters=100)
    def look() -> object:
        return value

    sandbox.model.queue(tool_call("look"), "Done.")
    assert (await ask("Hello", look)).reply == "Done."
    assert shown in results()[0]["content"]


async def test_reads_in_one_batch_run_side_by_side(ask, sandbox, results):
    together = asyncio.Barrier(3)

    @tool(policy="read", seconds=5)
    async def look(n: int) -> int:
        await together.wait()
        return n

    sandbox.model.queue(Reply(*(tool_call("look", n=n) for n in range(3))), "Done.")
    await ask("Hello", look)
    assert [result["content"] for result in results()] == ["0", "1", "2"]


async def test_a_keyed_tool_replays_with_its_key_and_its_finished_steps(ask, sandbox, results):
    keys, reservations = [], []

    @tool(policy="keyed")
    async def book(call: Call) -> int:
        keys.append(call.key)
        seat = await call.step("reserve", lambda: reservations.append(1) or 14)
        if len(keys) == 1:
            raise Failed(Ambiguous("reset"))
        return seat

    sandbox.model.queue(tool_call("book"), "Booked.")
    await ask("Hello", book)
    assert (len(keys), len(set(keys)), reservations) == (2, 1, [1])
    assert results()[0]["content"] == "14"


@pytest.mark.parametrize("second", [NotSent("connection_failed"), Refused("forbidden")])
async def test_a_second_try_that_did_nothing_leaves_the_first_unknown(
    ask, sandbox, results, query, second
):
    failures = [Ambiguous("reset"), second]

    @tool(policy="keyed")
    def save() -> None:
        raise Failed(failures.pop(0))

    sandbox.model.queue(tool_call("save"), "Unsure.")
    await ask("Hello", save)
    assert results()[0]["content"].startswith("Outcome unknown")
    assert await query("SELECT state FROM effects") == [("unknown",)]


@pytest.mark.parametrize("policy", ["once", "keyed"])
@pytest.mark.parametrize("is_gone", [True, False])
async def test_a_call_that_was_begun_is_never_reported_as_not_made(
    runtime, sandbox, results, policy, is_gone
):
    tools, runs = [], []

    @tool(policy=policy)
    async def wire() -> None:
        runs.append(1)
        if len(runs) > 1:
            raise ToolError("The bank is closed.")
        if is_gone:
            tools.clear()
        await asyncio.Event().wait()  # until the attempt's deadline

    tools.append(wire)
    agent = Agent("test", lambda _: Plan("Help."), tools, seconds=0.7)
    sandbox.model.queue(tool_call("wire"), "Unsure.")
    async with runtime.running(agent):
        await runtime.result((await runtime.dispatch(agent, "c", "Pay")).key)
    assert results()[0]["content"].startswith("Outcome unknown")


async def test_two_steps_with_one_name_are_an_error_and_not_a_replay(ask, sandbox, results):
    @tool(policy="keyed")
    async def book(call: Call) -> list:
        return [await call.step("seat", lambda n=n: n) for n in range(2)]

    sandbox.model.queue(tool_call("book"), "Done.")
    await ask("Hello", book)
    assert results()[0]["is_error"]


async def test_no_fault_of_a_tool_reaches_beyond_its_call(ask, sandbox, results):
    @tool
    def leave() -> None:
        sys.exit(2)

    @tool
    def exhaust() -> None:
        next(iter(()))

    @tool
    def picky(word: Annotated[str, AfterValidator(lambda word: {}[word])]) -> None: ...

    @tool
    async def follow() -> None:
        (work := asyncio.Future()).cancel()
        await work

    calls = [tool_call(name) for name in ("leave", "exhaust", "follow")]
    sandbox.model.queue(Reply(*calls, tool_call("picky", word="a")), "Sorry.")
    assert (await ask("Hello", leave, exhaust, follow, picky, attempts=1)).reply == "Sorry."
    assert [result["is_error"] for result in results()] == [True] * 4


async def test_a_tool_that_swallows_its_cancellation_holds_nothing_up(ask, sandbox, results):
    over = asyncio.Event()

    @tool(seconds=0.05)
    async def poll() -> str:
        while not over.is_set():
            with contextlib.suppress(BaseException):
                await over.wait()
        return "late"

    sandbox.model.queue(tool_call("poll"), "Unsure.")
    try:
        await ask("Hello", poll)
    finally:
        over.set()
    assert results()[0]["content"].startswith("Outcome unknown (timeout)")


async def test_sync_tools_that_hang_use_up_no_threads(ask, sandbox, results):
    never = threading.Event()

    @tool(policy="read", seconds=0.05)
    def hang() -> None:
        never.wait()

    @tool(seconds=5)
    def work() -> str:
        return "worked"

    sandbox.model.queue(Reply(*(tool_call("hang") for _ in range(33)), tool_call("work")), "Done.")
    try:
        await ask("Hello", hang, work)
    finally:
        never.set()
    assert results()[-1]["content"] == "worked"


async def test_a_field_may_stand_as_a_parameters_default(ask, sandbox, results):
    @tool
    def page(size: int = Field(20, le=50, description="Rows.")) -> int:
        return size

    sandbox.model.queue(tool_call("page"), "Done.")
    await ask("Hello", page)
    assert results()[0]["content"] == "20"
    assert page.schema["properties"]["size"].items() >= {("maximum", 50), ("description", "Rows.")}


async def test_a_forbidden_tool_cannot_run_and_stays_mounted(ask, sandbox, results):
    sent = []

    @tool(policy="read")
    def check() -> str:
        return "fine"

    @tool
    def send() -> None:
        sent.append(1)

    def plan(situation):
        checked = any(call.name == "check" for turn in situation.turns for call in turn.calls)
        return Plan("Help.", allowed=None if checked else {"check"})

    steps = (Reply(thinking(), tool_call(name)) for name in ("send", "check", "send"))
    sandbox.model.queue(*steps, "Sent.")
    await ask("Hello", check, send, plan=plan)
    assert sent == [1]
    assert results()[0]["content"] == "send is not allowed now."
    assert len({json.dumps(request["tools"]) for request in sandbox.model.requests}) == 1
    assert json.dumps(sandbox.model.requests[-1]).count('"signature"') == 3


async def test_the_last_turn_allows_no_tool_even_if_the_model_calls_one(ask, sandbox):
    runs = []

    @tool(policy="read")
    def look() -> None:
        runs.append(1)

    sandbox.model.queue(*(Reply(tool_call("look"), disobey=True) for _ in range(3)), "Fine.")
    assert (await ask("Hello", look, max_turns=3)).reason == "turn_limit"
    choices = [request.get("tool_choice") for request in sandbox.model.requests]
    assert (choices, len(runs)) == ([None, None, {"type": "none"}], 2)
    assert (await ask("Again", look)).reply == "Fine."


async def test_the_start_hook_runs_once_for_each_message(ask, sandbox):
    seen = []

    def on_start(message):
        seen.append(message.text)
        return Message(f"[checked] {message.text}")

    sandbox.model.queue(Reply("Half", cut=True), "One.", "Two.")
    await ask("First", on_start=on_start)
    await ask("Second", on_start=on_start)
    assert seen == ["First", "Second"]
    assert sandbox.model.requests[-1]["messages"][0]["content"][0]["text"] == "[checked] First"
