"""Nodes that lose their database, the answer to a commit, or their lease."""

import asyncio
from contextlib import suppress

import psycopg
import pytest

from assistant.core import budget
from assistant.core.courier import Courier
from assistant.core.duty import Duty
from assistant.core.inbox import LeaseLost
from assistant.core.worker import Worker
from assistant.sandbox import until
from assistant.store import Unavailable, facts, postgres
from assistant.store.connect import open_postgres
from assistant.store.postgres.pool import Mode
from tests.nodes.work import Pays, Posts, all_ended, reply, submit, table

pytestmark = pytest.mark.usefixtures("short_leases")

ENDED = "SELECT 1 FROM {} WHERE lease_until < date_part('epoch', clock_timestamp())"


@pytest.mark.parametrize(
    "sql", ["SET state = 'running'", "INSERT INTO calls", "SET state = 'billed'"]
)
async def test_a_lost_commit_costs_a_job_neither_its_attempt_nor_money(node, run, wire, sql):
    store, handler = await node(), Pays()
    await store.write(submit, "x")
    wire.lose_commit_of(sql)
    run(Worker(await node(wire.url), handler, 1))
    await until(lambda: wire.lost_commits)
    await until(lambda: all_ended(store))
    assert await table(store, "SELECT state, attempts FROM jobs") == [("completed", 1)]
    assert await table(store, "SELECT state, usd FROM calls") == [("billed", 0.5)]
    assert handler.calls == ["x"]


@pytest.mark.parametrize("sql", ["SET lease = $1", "SET state = 'delivering'", "reference = "])
async def test_a_lost_commit_neither_repeats_a_post_nor_makes_it_unknown(node, run, wire, sql):
    store, posts = await node(), Posts()
    await store.write(reply, "x")
    wire.lose_commit_of(sql)
    run(Courier(await node(wire.url), posts, 1))
    await until(lambda: wire.lost_commits)
    settled = "SELECT state FROM deliveries WHERE state NOT IN ('ready', 'delivering')"
    assert await until(lambda: table(store, settled)) == [("done",)]
    assert posts.sent == ["x"]


async def test_a_node_cut_off_loses_its_job_and_then_writes_nothing(node, run, wire):
    store, stale, heir = await node(), Pays(), Pays()
    stale.attempts = heir.attempts = 2
    stale.answering.clear()
    await store.write(submit, "x")
    old = Worker(await node(wire.url), stale, 1)
    run(old)
    await until(lambda: stale.running)
    wire.cut()
    stale.answering.set()
    run(Worker(store, heir, 1))
    await until(lambda: all_ended(store))
    wire.mend()
    await until(lambda: old.free_slots)
    calls = await table(store, "SELECT state, usd FROM calls ORDER BY id")
    assert calls == [("unknown", 1), ("billed", 0.5)]


async def test_a_post_becomes_unknown_when_its_lease_ends_and_not_before(node, run, wire):
    store, posts = await node(), Posts()
    posts.answering.clear()
    await store.write(reply, "x")
    run(Courier(await node(wire.url), posts, 1))
    await until(lambda: posts.sent)
    run(Courier(store, posts, 1))
    renewed = "SELECT state FROM deliveries WHERE lease_until > updated_at + 2.4 OR lease IS NULL"
    assert await until(lambda: table(store, renewed)) == [("delivering",)]
    wire.cut()
    await until(lambda: table(store, "SELECT 1 FROM deliveries WHERE state = 'unknown'"))
    assert posts.sent == ["x"]


async def test_the_first_node_back_from_an_outage_leaves_live_work_alone(node, run, wire):
    store, handler = await node(), Pays()
    handler.answering.clear()
    await store.write(submit, "x")
    run(Worker(await node(wire.url), handler, 1))
    await until(lambda: handler.running)
    wire.cut()
    await until(lambda: table(store, ENDED.format("jobs")))

    await store.write(submit, "y")
    run(Worker(store, handler, 1))
    await until(lambda: "y" in handler.calls)
    wire.mend()
    handler.answering.set()
    await until(lambda: all_ended(store))
    assert await table(store, "SELECT state FROM jobs") == [("completed",)] * 2


async def test_a_duty_that_lost_its_lease_writes_nothing(node, run, monkeypatch):
    monkeypatch.setattr(Duty, "_keep_leases", lambda _: asyncio.sleep(0))  # it has not noticed yet
    store, taken_over, refused = await node(), asyncio.Event(), asyncio.Event()

    async def work():
        await taken_over.wait()
        with pytest.raises(LeaseLost):
            await store.write(facts.put, "cursor", "stale")
        refused.set()

    run(Duty(store, "refresh", 3600, work))
    steal = "UPDATE duties SET lease = 'another' WHERE lease IS NOT NULL"
    await until(lambda: store.write(lambda tx: tx.changed(steal)))
    taken_over.set()
    await until(refused.is_set)
    assert await store.read(facts.get, "cursor") is None


async def test_a_node_that_freezes_while_it_sends_a_long_value_stalls_nobody(
    node, wire, monkeypatch
):
    store, frozen = await node(), await node(wire.url)
    monkeypatch.setattr(postgres, "WRITE", Mode("READ COMMITTED", statement=1, lock=0.2, idle=0.5))
    wire.stall_amid("the rest")
    with pytest.raises(Unavailable):
        await frozen.write(lambda tx: (tx.lock("spend"), facts.put(tx, "file", "half, the rest")))
    assert wire.stalled
    await asyncio.wait_for(store.insist(lambda tx: tx.lock("spend")), 10)


async def test_an_outage_that_meets_a_read_costs_a_job_no_attempt(node, run, wire):
    class ReadsFirst(Pays):
        async def run(self, attempt):
            if not attempt.job.waiting_since:
                wire.cut()
                asyncio.get_running_loop().call_later(0.2, wire.mend)
            await attempt.store.read(budget.halted_since)
            return await super().run(attempt)

    store = await node()
    await store.write(submit, "x")
    run(Worker(await node(wire.url), ReadsFirst(), 1))
    await until(lambda: all_ended(store))
    assert await table(store, "SELECT state, attempts FROM jobs") == [("completed", 1)]


async def test_a_store_closes_though_the_driver_swallows_a_cancellation(postgres_url, monkeypatch):
    connecting = asyncio.Event()

    async def connect(*args, **kwargs):
        if not connecting.is_set():
            connecting.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Future()
        raise psycopg.OperationalError

    monkeypatch.setattr(psycopg.AsyncConnection, "connect", connect)
    async with asyncio.timeout(30), open_postgres(postgres_url) as store:
        with store.listening("jobs", lambda: None):
            await connecting.wait()
    assert not [task for task in asyncio.all_tasks() if "_listen" in repr(task)]
