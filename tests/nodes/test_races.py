"""Transactions of different nodes that overlap."""

import asyncio
from functools import partial

import pytest

from assistant.core import budget, inbox, worker
from assistant.core.attempt import Attempt, Fail, Wait, Why
from assistant.core.courier import Courier
from assistant.core.duty import Duty
from assistant.core.inbox import LeaseLost, State
from assistant.core.worker import Worker
from assistant.operate import forget
from assistant.sandbox import until
from assistant.slack import activity
from assistant.store.postgres.connection import PostgresTransaction
from tests.nodes.work import KIND, Pays, Posts, all_ended, reply, submit, table


async def claimed(store, *keys):
    await store.write(lambda tx: [submit(tx, key) for key in keys])
    return await store.write(inbox.claim, KIND, len(keys))


async def test_nodes_that_start_together_migrate_once(node):
    stores = await asyncio.gather(*(node() for _ in range(4)))
    versions = await table(stores[0], "SELECT version FROM migrations")
    assert versions and len(versions) == len(set(versions))


async def test_twin_events_on_two_nodes_make_one_job(node, uncommitted, blocked):
    a, b = await node(), await node()
    async with uncommitted(a, partial(submit, key="twin")) as first:
        second = asyncio.create_task(b.write(submit, "twin"))
        await until(blocked)
    assert (first.result().key, await second) == ("twin", None)


async def test_a_job_that_commits_late_is_not_overtaken_in_its_lane(node, uncommitted, blocked):
    a, b = await node(), await node()

    async def second_has_got_as_far_as_it_can():
        return second.done() or await blocked()

    async with uncommitted(a, partial(submit, key="first", lane="thread")):
        second = asyncio.create_task(b.write(submit, "second", "thread"))
        await until(second_has_got_as_far_as_it_can)
        assert await b.write(inbox.claim, KIND, 9) == []
    await second
    assert [job.key for job in await b.write(inbox.claim, KIND, 9)] == ["first"]


async def test_a_claim_passes_over_a_lane_that_another_node_is_claiming(node, uncommitted):
    a, b = await node(), await node()
    await a.write(lambda tx: [submit(tx, key, key[0]) for key in ("x1", "x2", "y1")])
    async with uncommitted(a, lambda tx: inbox.claim(tx, KIND, 1)):
        assert [job.key for job in await b.write(inbox.claim, KIND, 9)] == ["y1"]


async def test_each_job_runs_once_and_each_lane_in_order_across_nodes(node, run):
    stores, handler = [await node() for _ in range(3)], Pays()
    for store in stores:
        run(Worker(store, handler, 4))

    async def ask(lane):
        for number in range(6):
            await stores[number % 3].write(submit, f"{lane}{number}", lane)

    await asyncio.gather(*map(ask, "abcde"))
    await until(lambda: all_ended(stores[0]))
    by_lane = sorted(handler.calls, key=lambda key: key[0])
    assert by_lane == [f"{lane}{number}" for lane in "abcde" for number in range(6)]


async def test_a_limit_on_jobs_at_once_holds_across_nodes(node, uncommitted, blocked):
    a, b, handler = await node(), await node(), Pays()
    handler.at_once = 1
    await a.write(lambda tx: [submit(tx, key) for key in "xy"])
    async with uncommitted(a, partial(Worker(a, handler, 4).claim, limit=4)) as first:
        second = asyncio.create_task(b.write(Worker(b, handler, 4).claim, 4))
        await until(blocked)
    assert (len(first.result()), await second) == (1, [])


async def test_two_nodes_never_reserve_the_same_last_dollar(node, uncommitted, blocked):
    a, b = await node(), await node()
    x, y = await claimed(a, "x", "y")
    reserve = partial(budget.reserve, model="m", usd=1, job_usd=9, caps=[budget.Cap("day", 1.5)])
    async with uncommitted(a, partial(reserve, job=x)):
        second = asyncio.create_task(b.write(reserve, y))
        await until(blocked)
    assert isinstance(await second, Wait)
    assert await b.read(budget.spent_today, "day") == 1


async def test_no_node_reserves_past_a_billing_halt_being_recorded(node, uncommitted, blocked):
    a, b = await node(), await node()
    x, y = await claimed(a, "x", "y")
    held = await a.write(budget.reserve, x, "m", 1, 9, ())
    async with uncommitted(a, lambda tx: (budget.refund(tx, held, "billing"), budget.halt(tx))):
        second = asyncio.create_task(b.write(budget.reserve, y, "m", 1, 9, ()))
        await until(blocked)
    refusal = await second
    assert isinstance(refusal, Fail) and refusal.reason == Why.BILLING_HALT


async def test_a_stop_that_meets_the_finish_changes_nothing(node, uncommitted, blocked):
    a, b = await node(), await node()
    [job] = await claimed(a, "x")
    async with uncommitted(a, lambda tx: inbox.end(tx, job, State.COMPLETED)):
        stopping = asyncio.create_task(b.write(worker.stop, job))
        await until(blocked)
    assert not await stopping
    assert await table(b, "SELECT state FROM jobs") == [("completed",)]


async def test_a_finish_that_meets_a_stop_writes_nothing(node, uncommitted, blocked):
    a, b = await node(), await node()
    [job] = await claimed(a, "x")
    async with uncommitted(b, lambda tx: worker.stop(tx, job)):
        finish = asyncio.create_task(Attempt(a, job, lambda: False).commit(partial(reply, key="r")))
        await until(blocked)
    with pytest.raises(LeaseLost):
        await finish
    assert await table(b, "SELECT id FROM deliveries") == []


async def test_a_stop_reaches_the_node_that_runs_the_job(node, run, monkeypatch):
    monkeypatch.setattr("assistant.core.pump.RENEW_SECONDS", 600)  # so only the wake-up can tell
    a, b, handler = await node(), await node(), Pays()
    handler.answering.clear()
    run(Worker(a, handler, 1))
    job = await b.write(submit, "x")
    await until(lambda: handler.running)
    listening = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND state = 'idle'"
    await until(lambda: table(b, listening))
    await b.write(worker.stop, job)
    await until(lambda: not handler.running)


async def test_a_draining_courier_ends_while_other_nodes_keep_answering(node, run):
    a, b = await node(), await node()

    class NeverQuiet(Posts):
        async def send(self, delivery):
            await b.write(reply, f"after {len(self.sent)}")
            return await super().send(delivery)

    await a.write(reply, "ours")
    courier = Courier(a, posts := NeverQuiet(), 4)
    courier.drain()
    await until(run(courier).done, within=5)
    assert posts.sent == ["ours"]


async def test_a_duty_runs_on_one_node_at_a_time(node, run):
    overlaps, busy = [], asyncio.Lock()

    async def work():
        overlaps.append(busy.locked())
        async with busy:
            await asyncio.sleep(0.01)

    for _ in range(3):
        run(Duty(await node(), "sweep", 0, work))
    await until(lambda: len(overlaps) >= 15)
    assert not any(overlaps)


async def test_sharing_a_duty_returns_when_its_run_ends_that_moment(node, run, monkeypatch):
    a, b, finish = await node(), await node(), asyncio.Event()
    run(Duty(a, "refresh", 3600, finish.wait))
    await until(lambda: table(a, "SELECT 1 FROM duties WHERE lease IS NOT NULL"))
    loop, execute = asyncio.get_running_loop(), PostgresTransaction.execute

    async def let_it_end():
        finish.set()
        ended_or_waiting = (
            "SELECT 1 FROM duties WHERE runs > 0 UNION SELECT 1 FROM pg_locks WHERE NOT granted"
        )
        await until(lambda: table(a, ended_or_waiting))

    def then_the_run_ends(tx, sql, *values):
        changed = execute(tx, sql, *values)
        if sql.startswith("UPDATE duties SET not_before"):
            asyncio.run_coroutine_threadsafe(let_it_end(), loop).result()
        return changed

    monkeypatch.setattr(PostgresTransaction, "execute", then_the_run_ends)
    await asyncio.wait_for(Duty(b, "refresh", 3600, finish.wait).share(), 5)


async def test_an_event_s_retry_that_meets_forget_does_not_bring_the_question_back(
    postgres_url, sandbox, service, node, monkeypatch
):
    await service.start(ASSISTANT_DATABASE_URL=postgres_url)
    said, operator = await sandbox.mention("A secret"), await node()
    await said.reply()
    plan = await forget.plan_thread(operator, f"{said.channel}:{said.ts}")
    loop, read, forgetting = asyncio.get_running_loop(), activity.of, []

    async def forget_as_far_as_it_can():
        forgetting.append(asyncio.create_task(forget.carry_out(operator, plan, "operator")))
        gone_or_waiting = (
            "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM jobs)"
            " UNION SELECT 1 FROM pg_locks WHERE NOT granted"
        )
        await until(lambda: table(operator, gone_or_waiting))

    def then_it_is_forgotten(tx, lane):
        found = read(tx, lane)
        if not forgetting:
            asyncio.run_coroutine_threadsafe(forget_as_far_as_it_can(), loop).result()
        return found

    monkeypatch.setattr(activity, "of", then_it_is_forgotten)
    assert await said.deliver(["message"], retry=1) == [200]
    await forgetting[0]
    assert await table(operator, "SELECT text FROM jobs") == []
