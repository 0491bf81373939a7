import asyncio

import pytest

from assistant.store import StoreError, facts, schema

pytestmark = pytest.mark.both_databases


async def test_a_write_that_raises_leaves_nothing_and_spares_its_neighbours(store):
    def broken(tx):
        facts.put(tx, "broken", "half")
        tx.execute("INSERT INTO facts (name, value) VALUES ('broken', NULL)")

    writes = store.write(facts.put, "a", "1"), store.write(broken), store.write(facts.put, "b", "2")
    first, error, last = await asyncio.gather(*writes, return_exceptions=True)
    assert (first, isinstance(error, Exception), last) == (None, True, None)
    assert [await store.read(facts.get, name) for name in ("a", "broken", "b")] == ["1", None, "2"]


async def test_a_cancelled_write_is_never_half_done(store):
    def pair(tx, n):
        facts.put(tx, f"left {n}", "")
        facts.put(tx, f"right {n}", "")

    for n in range(10):
        task = asyncio.create_task(store.write(pair, n))
        for _ in range(n):
            await asyncio.sleep(0)
        task.cancel()
    await store.write(pair, "last")
    assert await store.read(lambda tx: tx.value("SELECT count(*) FROM facts")) % 2 == 0


async def test_a_woken_listeners_write_sees_the_news(store):
    def announce(tx):
        facts.put(tx, "news", "yes")
        tx.notify("topic")

    woken = asyncio.Event()
    with store.listening("topic", woken.set):
        writing = asyncio.create_task(store.write(announce))
        await woken.wait()
        assert await store.write(facts.get, "news") == "yes"
        await writing


async def test_a_newer_schema_is_refused(store):
    await store.write(lambda tx: tx.execute("INSERT INTO migrations VALUES (99, 0)"))
    with pytest.raises(StoreError, match="schema version 99"):
        await store.write(schema.migrate)
