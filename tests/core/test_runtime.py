import asyncio
import json

import pytest

from assistant.api import Agent, Plan, tool
from assistant.core import decisions, inbox, pump
from assistant.core.attempt import Attempt, Fail
from assistant.core.inbox import Submission
from assistant.core.worker import Handler, Worker
from assistant.sandbox import Failure, tool_call, until
from assistant.store import Unavailable

pytestmark = pytest.mark.both_databases

AGENT = Agent("test", lambda _: Plan("Help."))


async def test_one_key_gives_one_receipt_and_one_payment(runtime, sandbox):
    sandbox.model.queue("Fine.")
    async with runtime.running(AGENT):
        await asyncio.gather(*(runtime.dispatch(AGENT, "c", "Hi", key="k") for _ in range(5)))
        await runtime.result("k")
        again = await runtime.dispatch(AGENT, "c", "Hi", key="k")
    assert (again.state, again.reply, len(sandbox.model.requests)) == ("completed", "Fine.", 1)
    with pytest.raises(ValueError, match="another conversation"):
        await runtime.dispatch(AGENT, "other", "Hi", key="k")
    with pytest.raises(KeyError):
        await runtime.receipt("never")


async def test_a_conversation_runs_in_order_and_others_beside_it(runtime, sandbox):
    hold = sandbox.model.hold_next()
    async with runtime.running(AGENT):
        await runtime.dispatch(AGENT, "a", "First of A")
        await hold.reached()
        await runtime.dispatch(AGENT, "a", "Second of A", key="a2")
        await runtime.dispatch(AGENT, "b", "Only B", key="b")
        await runtime.result("b")
        assert (await runtime.receipt("a2")).state == "queued"
        hold.release()
        await runtime.result("a2")
    _, only_b, second = (json.dumps(request) for request in sandbox.model.requests)
    assert ("of A" in only_b, "First of A" in second, "Only B" in second) == (False, True, False)


async def test_stop_ends_a_running_tool_and_the_thread_goes_on(runtime, sandbox, query, results):
    started, cancelled = asyncio.Event(), asyncio.Event()

    @tool
    async def wire() -> None:
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    agent = Agent("test", AGENT.plan, [wire])
    sandbox.model.queue(tool_call("wire"), "Fine.")
    async with runtime.running(agent):
        await runtime.dispatch(agent, "c", "Pay", key="k")
        await started.wait()
        assert (await runtime.stop("k")).state == "aborted"
        await cancelled.wait()
        await runtime.dispatch(agent, "c", "And?", key="next")
        assert (await runtime.result("next")).reply == "Fine."
        assert (await runtime.stop("next")).state == "completed"
    assert "Outcome unknown" in results()[0]["content"]
    assert await query("SELECT state FROM effects") == [("unknown",)]


async def test_the_deadline_belongs_to_each_attempt(ask, sandbox, query):
    sandbox.model.hold_next(times=2)
    assert (await ask(seconds=0.5)).reason == "timeout"
    assert await query("SELECT state FROM calls") == [("unknown",)] * 2


async def test_a_recovery_that_raises_uses_up_the_attempts_and_frees_the_thread(ask):
    tries = []

    def plan(situation):
        tries.append(1)
        raise RuntimeError

    assert (await ask(plan=plan, attempts=3)).reason == "internal_error"
    assert len(tries) == 3
    assert (await ask()).state == "completed"


async def test_a_shutdown_costs_no_attempt_and_no_second_payment(runtime, sandbox, query):
    @tool(policy="read")
    def look() -> None: ...

    agent = Agent("test", AGENT.plan, [look], attempts=1)
    sandbox.model.queue(tool_call("look"), "Fine.")
    hold = sandbox.model.hold_next()
    async with runtime.running(agent):
        await runtime.dispatch(agent, "c", "Hi", key="k")
        await hold.reached()
        asyncio.get_running_loop().call_soon(hold.release)
    assert (await runtime.receipt("k")).state == "queued"
    async with runtime.running(agent):
        assert (await runtime.result("k")).reply == "Fine."
    assert await query("SELECT state FROM calls") == [("billed",)] * 2


async def test_the_time_after_a_shutdown_counts_as_no_wait(runtime, sandbox, store):
    await runtime.dispatch(AGENT, "c", "Hi", key="k")
    (job,) = await store.write(inbox.claim, "agent:test", 1)
    await store.write(lambda tx: inbox.postpone(tx, job, 0, "shutdown", tx.now - 3600))
    sandbox.model.queue(Failure(429, headers={"retry-after": "0"}))
    async with runtime.running(AGENT):
        assert (await runtime.result("k")).state == "completed"


@pytest.mark.parametrize("did_commit", [False, True])
async def test_what_is_staged_is_written_once_when_a_deadline_ends_an_outage(
    store, query, monkeypatch, did_commit
):
    await store.write(inbox.accept, Submission("key", "kind", "lane"))
    (job,) = await store.write(inbox.claim, "kind", 1)
    attempt, write, tried = Attempt(store, job, lambda: False), store.write, asyncio.Event()

    async def away(work):
        if did_commit:
            await write(work)
        tried.set()
        raise Unavailable("away")

    attempt.stage(lambda tx: decisions.record(tx, "the paid turn", "", ""))
    with monkeypatch.context() as outage:
        outage.setattr(store, "write", away)
        waiting = asyncio.create_task(attempt.commit())
        await tried.wait()
        waiting.cancel()
    await attempt.commit()
    await attempt.commit()
    assert await query("SELECT subject FROM decisions") == [("the paid turn",)]


async def test_a_runtime_never_takes_another_agents_work(runtime, ask):
    await runtime.dispatch(Agent("other", AGENT.plan), "c", "Hi", key="theirs")
    await ask()
    assert (await runtime.receipt("theirs")).state == "queued"


async def test_a_dead_workers_job_is_taken_over_and_that_worker_fenced_out(
    runtime, store, monkeypatch
):
    monkeypatch.setattr(pump, "RENEW_SECONDS", 0.02)
    monkeypatch.setattr(pump.Pump, "_just_back", False)
    await runtime.dispatch(AGENT, "c", "Hi", key="k")
    (stale,) = await store.write(inbox.claim, "agent:test", 5)
    async with runtime.running(AGENT):
        await store.write(lambda tx: tx.execute("UPDATE jobs SET lease_until = 0"))
        assert (await runtime.result("k")).state == "completed"
    with pytest.raises(inbox.LeaseLost):
        await store.write(inbox.advance, stale, 99)


async def test_a_job_whose_notice_cannot_be_written_still_ends(store, query):
    class Poisoned(Handler):
        kind, attempts, seconds = "kind", 2, 5

        async def run(self, attempt):
            if attempt.job.key == "poison":
                raise Fail("bad")
            return "fine"

        def on_failure(self, tx, job, failure):
            raise RuntimeError

    for key in ("poison", "next"):
        await store.write(inbox.accept, Submission(key, "kind", "lane"))
    worker = Worker(store, Poisoned(), 2)
    task = asyncio.create_task(worker.run())
    await until(lambda: query("SELECT 1 FROM jobs WHERE state = 'completed'"))
    worker.drain()
    await task
    assert await query("SELECT state FROM jobs ORDER BY id") == [("failed",), ("completed",)]
