import asyncio

import pytest

from assistant.api import Agent, Cap, Plan, tool
from assistant.core import budget, inbox
from assistant.core.attempt import Fail
from assistant.core.inbox import Submission
from assistant.sandbox import Reply, tool_call, until

pytestmark = pytest.mark.both_databases


def costing(usd):
    return {"input_tokens": 0, "output_tokens": int(usd * 100_000)}


async def test_the_ledger_has_tokens_and_dollars_with_cache_reads_and_writes(ask, sandbox, query):
    usage = {
        "input_tokens": 1000,
        "output_tokens": 200,
        "cache_read_input_tokens": 50_000,
        "cache_creation_input_tokens": 4000,
    }
    sandbox.model.queue(Reply("Fine.", usage=usage))
    await ask()
    tokens = "input_tokens, output_tokens, cache_read_tokens, cache_write_tokens"
    assert await query(f"SELECT {tokens} FROM calls") == [(1000, 200, 50_000, 4000)]
    for table in ("calls", "spend"):
        assert await query(f"SELECT usd FROM {table}") == [(pytest.approx(0.019),)]


async def test_the_daily_cap_holds_under_concurrency(runtime, sandbox, store):
    agent = Agent("test", lambda _: Plan("Help.", caps=[Cap("team", 0.5)]))
    sandbox.model.respond = lambda body: Reply("Fine.", usage=costing(0.15), delay=0.05)
    async with runtime.running(agent, concurrency=12):
        sent = await asyncio.gather(*(runtime.dispatch(agent, f"c{n}", "Hi") for n in range(12)))
        ends = [await runtime.result(receipt.key) for receipt in sent]
    assert sorted(end.reason for end in ends) == [""] * 3 + ["daily_budget"] * 9
    assert await store.read(budget.spent_today, "team") == pytest.approx(0.45)


async def test_a_question_waits_when_only_reservations_fill_the_cap(runtime, sandbox):
    agent = Agent("test", lambda _: Plan("Help.", caps=[Cap("team", 0.2)]))
    hold = sandbox.model.hold_next()
    async with runtime.running(agent):
        await runtime.dispatch(agent, "a", "Hi", key="first")
        await hold.reached()
        await runtime.dispatch(agent, "b", "Hi", key="second")

        async def waiting():
            return (await runtime.receipt("second")).reason == "daily_budget"

        await until(waiting)
        hold.release()
        assert (await runtime.result("second")).state == "completed"


async def test_a_question_stops_before_it_could_pass_its_own_budget(ask, sandbox, query):
    @tool(policy="read")
    def look() -> None: ...

    sandbox.model.respond = lambda body: Reply(tool_call("look"), usage=costing(0.1))
    assert (await ask("Hello", look, max_usd=0.5)).reason == "job_budget"
    assert await query("SELECT count(*) FROM calls") == [(4,)]


async def test_an_agent_that_names_no_cap_is_under_the_daily_one(ask, store):
    await ask()
    assert await store.read(budget.spent_today, "assistant") > 0


async def test_a_full_cap_says_when_there_will_be_room(store):
    def refused(tx):
        job = inbox.accept(tx, Submission("key", "kind", "lane"))
        held = budget.reserve(tx, job, "m", 0.9, 9, [Cap("team", 1)])
        budget.bill(tx, held, budget.Usage(), 0.9)
        return tx.now, budget.reserve(tx, job, "m", 0.2, 9, [Cap("other", 5), Cap("team", 1)])

    now, refusal = await store.write(refused)
    assert isinstance(refusal, Fail)
    assert (refusal.room_at % 86_400, 0 < refusal.room_at - now <= 86_400) == (0, True)
    assert await store.read(budget.spent_today, "other") == 0


async def test_calls_under_another_cap_are_not_waited_for(store):
    def refused(tx):
        inbox.accept(tx, Submission("key", "kind", "lane"))
        (job,) = inbox.claim(tx, "kind", 1)
        budget.bill(tx, budget.reserve(tx, job, "m", 1, 9, [Cap("team", 1)]), budget.Usage(), 0.9)
        budget.reserve(tx, job, "m", 0.5, 9, [Cap("other", 5)])
        return budget.reserve(tx, job, "m", 0.2, 9, [Cap("team", 1)])

    assert (await store.write(refused)).room_at
