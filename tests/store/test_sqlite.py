import asyncio
import re
import stat
from contextlib import closing

import pytest

from assistant.core import inbox, outbox
from assistant.sandbox import until
from assistant.store import StoreError, Unavailable, facts, sqlite
from assistant.store.connect import open_store
from assistant.store.locks import FileLock
from tests.crash.victim import duties_rest

pytestmark = pytest.mark.sqlite


async def test_commits_are_synced_and_files_are_private(store):
    assert await store.alone(lambda db: db.execute("PRAGMA synchronous").fetchone()[0]) == 2
    files = [store.path.parent, *store.path.parent.iterdir()]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o700, 0o600}


async def test_writes_that_arrive_together_share_a_commit(store):
    statements = []
    await store.alone(lambda db: db.set_trace_callback(statements.append))
    await asyncio.gather(*(store.write(facts.put, str(n), "") for n in range(50)))
    assert statements.count("COMMIT") == 1


async def test_a_write_waits_for_another_process_and_then_gives_up(store, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_SECONDS", 0.05)
    with closing(FileLock(store.path.with_name("write.lock"))) as other:
        assert other.try_acquire()
        with pytest.raises(Unavailable, match="locked"):
            await store.write(facts.put, "a", "1")
    await store.write(facts.put, "a", "2")


async def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="data folder"):
        await open_store(tmp_path / "file" / "data").__aenter__()


@pytest.mark.parametrize("name", ["write.lock", sqlite.FILE_NAME])
async def test_a_file_that_cannot_be_opened_is_named(tmp_path, name):
    (tmp_path / name).mkdir()
    with pytest.raises(StoreError, match=name):
        await open_store(tmp_path).__aenter__()


async def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / sqlite.FILE_NAME).write_text("not a database, " * 100)
    with pytest.raises(StoreError, match="not a database"):
        await open_store(tmp_path).__aenter__()


async def test_no_query_on_the_path_of_a_question_reads_a_whole_table(service, sandbox):
    await service.start(ASSISTANT_MAX_PENDING="2")
    store, statements = service.parts.store, set()
    await until(lambda: store.read(duties_rest))  # their queries are on no question's path
    await store.alone(lambda db: db.set_trace_callback(statements.add))
    first = await sandbox.mention("Hello")
    await first.reply()
    await (await sandbox.say("And then?", thread=first)).reply()
    await store.write(inbox.take_back, "slack", 0)
    await store.write(outbox.take_back, "slack", 0)
    await store.alone(lambda db: db.set_trace_callback(None))
    partial = "jobs_open|jobs_running|deliveries_open"  # these hold only open work
    for sql in statements:
        plan = await store.read(lambda tx, sql=sql: tx.rows(f"EXPLAIN QUERY PLAN {sql}"))
        for step in (row["detail"] for row in plan):
            assert not re.match(rf"SCAN (?!CONSTANT|pending|\(|.*({partial}))", step), (step, sql)
