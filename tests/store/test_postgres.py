"""The driver, when the database or another node misbehaves."""

import asyncio
import sys
import threading
import time

import psycopg
import pytest

from assistant.sandbox import until
from assistant.store import StoreError, Unavailable, facts, postgres
from assistant.store.connect import open_postgres
from assistant.store.postgres.pool import Mode


@pytest.fixture
async def store(postgres_url):
    async with open_postgres(postgres_url) as store:
        yield store


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(postgres, "WRITE", Mode("READ COMMITTED", statement=1, lock=0.2, idle=0.5))


async def refusal(url):
    with pytest.raises(StoreError) as raised:
        async with open_postgres(url):
            pass
    return str(raised.value)


async def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("assistant.store.postgres")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install '.[postgres]'" in await refusal("postgresql://127.0.0.1/none")


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@127.0.0.1/db",
        "postgresql://me:hunter2%zz@127.0.0.1/db",
        "postgresql://me:x@hunter2@127.0.0.1/db",
        "postgresql://me:hunter2/x@127.0.0.1/db",
        "postgresql://me:12/hunter2@127.0.0.1/db",
    ],
)
def test_a_malformed_url_is_explained_without_its_password(url):
    with pytest.raises(StoreError, match="percent-encoded") as raised:
        postgres.address(url)
    assert "hunter2" not in str(raised.value)


async def test_a_wrong_password_or_database_is_named(postgres_server):
    wrong = await refusal(postgres_server.url().replace("assistant:", "assistant:hunter2"))
    assert "password authentication failed" in wrong and "hunter2" not in wrong
    assert '"absent" does not exist' in await refusal(postgres_server.url("absent"))


async def test_a_database_that_cannot_hold_korean_is_refused(postgres_server):
    assert "LATIN1" in await refusal(postgres_server.create("ENCODING LATIN1 TEMPLATE template0"))


async def test_another_program_s_tables_are_left_alone(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE TABLE jobs (title text)")
    assert "a database of its own" in await refusal(postgres_url)


async def test_commits_wait_for_the_disk_even_where_the_default_does_not(postgres_url):
    async with open_postgres(f"{postgres_url}?options=-csynchronous_commit%3Doff") as store:
        assert await store.write(lambda tx: tx.value("SHOW synchronous_commit")) == "on"


async def test_a_read_sees_one_snapshot_and_cannot_write(store):
    loop = asyncio.get_running_loop()

    def around_a_write(tx):
        asyncio.run_coroutine_threadsafe(store.write(facts.put, "a", "1"), loop).result()
        return facts.get(tx, "a")

    assert await store.read(around_a_write) is None
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        await store.read(facts.put, "a", "2")


async def test_nul_is_stored_as_the_replacement_character(store):
    await store.write(facts.put, "a\0", "b\0")
    assert await store.read(facts.get, "a\0") == "b\ufffd"


def meeting():
    """A function that holds two threads until both are there, and then never again."""
    barrier, met = threading.Barrier(2), threading.Event()
    return lambda: met.is_set() or (barrier.wait(15), met.set())


async def test_a_deadlock_runs_again_and_each_write_counts_once(store):
    meet = meeting()

    def both(tx, first, second):
        tx.lock(first)
        meet()
        tx.lock(second)
        facts.put(tx, "done", (facts.get(tx, "done") or "") + first)

    await asyncio.gather(store.insist(both, "a", "b"), store.insist(both, "b", "a"))
    assert await store.read(facts.get, "done") in ("ab", "ba")


async def test_a_write_that_loses_a_race_for_a_key_runs_again_and_sees_the_winner(store):
    meet = meeting()

    def first_come(tx):
        if facts.get(tx, "winner"):
            return False
        meet()
        return tx.changed("INSERT INTO facts VALUES ('winner', 'me')")

    assert sorted(await asyncio.gather(*map(store.write, [first_come] * 2))) == [False, True]
    with pytest.raises(psycopg.IntegrityError):
        await store.write(lambda tx: tx.execute("INSERT INTO facts VALUES ('winner', 'late')"))


async def test_a_node_frozen_in_a_transaction_stalls_nobody_and_writes_nothing(store, impatient):
    holding, thaw = threading.Event(), threading.Event()

    def freezes(tx):
        facts.put(tx, "hot", "frozen")
        holding.set()
        thaw.wait(15)

    frozen = asyncio.create_task(store.write(freezes))
    await until(holding.is_set)
    await store.insist(facts.put, "hot", "alive")
    thaw.set()
    with pytest.raises(Unavailable):
        await frozen
    assert await store.read(facts.get, "hot") == "alive"


async def test_a_commit_whose_answer_is_read_late_is_not_acted_on(store, impatient):
    loop = asyncio.get_running_loop()
    with pytest.raises(Unavailable):  # the event loop stands still, as in a frozen process
        await store.write(lambda tx: loop.call_soon_threadsafe(time.sleep, 1.2))


async def test_a_cancelled_write_still_commits_and_wakes_listeners(store):
    started, go_on, woken = threading.Event(), threading.Event(), asyncio.Event()

    def slow(tx):
        started.set()
        go_on.wait(15)
        facts.put(tx, "a", "1")
        tx.notify("topic")

    with store.listening("topic", woken.set):
        await woken.wait()  # by the listener, once it is connected
        woken.clear()
        writing = asyncio.create_task(store.write(slow))
        await until(started.is_set)
        writing.cancel()
        go_on.set()
        await until(woken.is_set)
    assert await store.read(facts.get, "a") == "1"


async def test_writes_that_nobody_waits_for_any_more_do_not_hold_up_the_queue(store):
    busy, go_on = [], threading.Event()
    blockers = [
        asyncio.create_task(store.write(lambda tx: busy.append(True) or go_on.wait(15)))
        for _ in range(postgres.WRITERS)
    ]
    await until(lambda: len(busy) == postgres.WRITERS)
    with pytest.raises(TimeoutError):  # as an event that has been answered with 503
        await asyncio.wait_for(store.write(facts.put, "a", "1"), 0.01)
    go_on.set()
    await asyncio.gather(*blockers, store.write(facts.put, "b", "2"))
    assert await store.read(facts.get, "a") is None


async def test_everything_resumes_after_an_outage_listeners_included(
    own_postgres, impatient, caplog
):
    url, woken = own_postgres.create(), asyncio.Event()

    async def other_node_is_heard():
        await until(woken.is_set)  # by the listener, once it is connected
        woken.clear()
        await other.write(lambda tx: tx.notify("it's news"))  # on a connection that has died
        await until(woken.is_set)
        woken.clear()

    async with open_postgres(url) as store, open_postgres(url) as other:
        with store.listening("it's news", woken.set):
            await other_node_is_heard()
            await store.write(facts.put, "a", "1")
            own_postgres.crash()
            with pytest.raises(Unavailable, match="Can't use PostgreSQL"):
                await store.write(facts.put, "a", "2")
            assert store.failed_at > 0
            own_postgres.start()
            await other_node_is_heard()
            assert caplog.messages.count("PostgreSQL is away") == 1

        own_postgres.pause()
        writes = (store.write(facts.put, "a", "3") for _ in range(20))
        ends = await asyncio.gather(*writes, return_exceptions=True)
        own_postgres.resume()
        assert all(isinstance(end, Unavailable) for end in ends)
        assert await store.insist(facts.get, "a") == "1"


async def test_a_write_that_was_planned_for_a_small_table_still_uses_its_index(store):
    await store.write(facts.put, "a", "1")
    await store.write(lambda tx: tx.execute("ANALYZE facts"))
    sql = "EXPLAIN SELECT value FROM facts WHERE name = 'a'"
    assert "Index Scan" in await store.write(lambda tx: tx.value(sql))
