"""`assistant db copy`."""

import pytest

from assistant.core import inbox
from assistant.core.inbox import Submission
from assistant.desk.builtin.importing import import_requests
from assistant.desk.request import Request
from assistant.store import StoreError, facts
from assistant.store.connect import MOVED, open_postgres, open_sqlite
from assistant.store.postgres import bulk

pytestmark = pytest.mark.sqlite

AWKWARD = "tab\t line\r\n \\N \\. 'q' 배포 🙂"


@pytest.fixture
def copy(cli, postgres_url):
    return lambda: cli("db", "copy", ASSISTANT_DATABASE_URL=postgres_url)


@pytest.fixture
def in_source(tmp_path):
    async def write(work, *args):
        async with open_sqlite(tmp_path / "data") as source:
            return await source.write(work, *args)

    return write


async def in_target(url, work, *args):
    async with open_postgres(url) as target:
        return await target.write(work, *args)


async def test_an_installation_goes_on_where_it_stopped(
    postgres_url, sandbox, service, in_source, cli, copy, tmp_path
):
    async with open_sqlite(tmp_path / "data") as store:
        await import_requests(store, [Request(key="REQ-1", title="Printers are jamming")])
    await service.start()
    sandbox.model.queue("The first answer.")
    first = await sandbox.mention(f"Remember {AWKWARD}")
    await first.reply()
    hold = sandbox.model.hold_next()
    pending = await sandbox.mention("And then?", thread=first)
    await hold.reached()
    await service.crash()
    await in_source(lambda tx: tx.execute("UPDATE jobs SET lease_until = 0"))  # time has passed

    copied = await copy()
    assert copied.exit_code == 0 and "verified" in copied.output, copied.output
    await service.start(ASSISTANT_DATABASE_URL=postgres_url)
    await first.deliver()
    await pending.reply()
    assert "The first answer." in str(sandbox.model.requests[-1]["messages"])
    await (await sandbox.mention("A new question")).reply()
    assert len(first.replies) == 2
    assert "REQ-1" in (await cli("desk", "list", "printer", "--json")).output


async def test_every_value_arrives_as_it_was(in_source, copy, postgres_url):
    job = await in_source(inbox.accept, Submission("k", "kind", "lane", AWKWARD, payload=""))
    assert (await copy()).exit_code == 0
    assert await in_target(postgres_url, inbox.find, "k") == job


async def test_the_old_database_can_no_longer_serve(in_source, copy, tmp_path):
    await in_source(facts.put, "a", "1")
    assert (await copy()).exit_code == 0
    with pytest.raises(StoreError, match="was copied to PostgreSQL"):
        async with open_sqlite(tmp_path / "data"):
            pass


async def test_a_running_service_is_not_copied(service, copy):
    await service.start()
    assert "Stop it" in (await copy()).output


async def test_a_database_that_another_program_may_write_to_is_not_copied(store, copy):
    assert "Another program has" in (await copy()).output


async def test_a_copy_that_loses_its_connection_says_how_to_go_on(in_source, copy, monkeypatch):
    await in_source(facts.put, "a", "1")
    hang_up = "SELECT pg_terminate_backend(pg_backend_pid())"
    with monkeypatch.context() as patch:
        patch.setattr(bulk, "unload", lambda tx, *_: tx.execute(hang_up))
        assert "copy again" in (await copy()).output
    assert (await copy()).exit_code == 0


async def test_a_database_that_doctor_has_checked_is_still_empty(
    in_source, cli, copy, postgres_url
):
    await in_source(facts.put, "a", "1")
    assert "takes writes" in (await cli("doctor", ASSISTANT_DATABASE_URL=postgres_url)).output
    assert (await copy()).exit_code == 0


async def test_a_database_with_rows_is_left_alone(in_source, copy, postgres_url):
    await in_source(facts.put, "a", "ours")
    await in_target(postgres_url, facts.put, "a", "theirs")
    assert "not empty: it has rows in facts" in (await copy()).output
    assert await in_target(postgres_url, facts.get, "a") == "theirs"


async def test_one_changed_value_undoes_the_whole_copy(
    in_source, copy, postgres_url, tmp_path, monkeypatch
):
    await in_source(facts.put, "a", "1")
    await in_source(inbox.accept, Submission("k", "kind", "lane"))
    unload = bulk.unload

    def after_damage(tx, table, columns):
        tx.execute("UPDATE jobs SET created_at = created_at + 0.000001")
        return unload(tx, table, columns)

    monkeypatch.setattr(bulk, "unload", after_damage)
    assert "jobs read back from PostgreSQL differs" in (await copy()).output
    assert await in_target(postgres_url, facts.get, "a") is None
    assert not (tmp_path / "data" / MOVED).exists()


async def test_a_table_that_would_be_left_behind_stops_the_copy(in_source, copy):
    await in_source(lambda tx: tx.execute("CREATE TABLE notes (text TEXT)"))
    assert "not the assistant's: notes" in (await copy()).output


async def test_a_missing_source_or_target_is_named(cli, copy):
    assert "Set ASSISTANT_DATABASE_URL" in (await cli("db", "copy")).output
    assert "There is no SQLite database" in (await copy()).output
