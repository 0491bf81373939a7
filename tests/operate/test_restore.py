import os
import sqlite3
import stat
from contextlib import closing

import pytest

from assistant.operate import questions
from assistant.sandbox import tool_call, until
from tests.operate.scenes import all_sent, column, lose_a_reply, question

HOUR = 3600
TOOLS = """
from pathlib import Path
from assistant.api import tool

@tool
def page_on_call() -> str:
    '''Wakes somebody up.'''
    with Path("pages.txt").open("a") as file:
        file.write("page\\n")
    return "paged"
"""


@pytest.fixture
def restore(cli, service, database, request, monkeypatch):
    """Stops the service, restores backup.db and starts it again."""
    if database:
        programs = request.getfixturevalue("postgres_programs")
        monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")

    async def run():
        await service.crash()
        if database:
            service.env["ASSISTANT_DATABASE_URL"] = request.getfixturevalue(
                "postgres_server"
            ).create()
        result = await cli("restore", "backup.db")
        assert result.exit_code == 0, result.output
        await service.start()
        return result

    return run


def long_ago(reply):
    """A backup is restored hours after the posts that it knows nothing of."""
    reply.ts = f"{float(reply.ts) - HOUR:.6f}"


async def states(service):
    return await column(service.parts.store, "SELECT state FROM deliveries ORDER BY id")


async def settled_as(service, *wanted):
    async def reached():
        looked = await column(service.parts.store, "SELECT 1 FROM deliveries WHERE evidence <> ''")
        return looked and await states(service) == list(wanted)

    await until(reached)


@pytest.mark.both_databases
async def test_a_question_answered_after_the_backup_is_not_paid_run_or_answered_again(
    sandbox, service, cli, restore, tmp_path
):
    (tmp_path / "tools.py").write_text(TOOLS)
    await service.start(ASSISTANT_TOOLS_MODULE=str(tmp_path / "tools.py"))
    sandbox.model.queue(tool_call("page_on_call"), "I paged them.")
    hold = sandbox.model.hold_next()
    said = await sandbox.mention("Page the on-call", age=2 * HOUR)
    await hold.reached()
    assert (await cli("backup", "backup.db")).exit_code == 0
    hold.release()
    long_ago(await said.reply())

    result = await restore()
    await settled_as(service, "done")
    await said.deliver(("app_mention",), retry=1)
    await all_sent(service.parts.store)

    assert "1 question and 0 replies were unfinished" in result.output
    assert len(said.replies) == 1
    assert len(sandbox.model.requests) == 2
    assert (tmp_path / "pages.txt").read_text() == "page\n"
    assert (await cli("status")).exit_code == 0


async def test_an_unfinished_question_with_no_evidence_is_left_for_a_person(
    sandbox, service, cli, restore
):
    await service.start()
    hold = sandbox.model.hold_next()
    said = await sandbox.mention("Anything new?")
    await hold.reached()
    await cli("backup", "backup.db")

    await restore()
    await settled_as(service, "unknown")
    assert (said.replies, len(sandbox.model.requests)) == ([], 1)
    assert "unfinished in the backup" in (await cli("status")).output

    await cli("deliveries", "resend", 1)
    assert "restored from a backup" in (await said.reply()).markdown


async def test_a_reply_that_was_waiting_in_the_backup_is_found_and_not_sent_again(
    sandbox, service, cli, restore
):
    await service.start()
    hold = sandbox.slack.hold_next()
    said = await sandbox.mention("Hello")
    await hold.reached()
    await cli("backup", "backup.db")
    hold.release()
    await said.reply()

    await restore()
    await settled_as(service, "done")
    assert len(said.replies) == 1


async def test_a_resend_that_the_backup_never_saw_is_not_posted_again(
    sandbox, service, cli, restore
):
    await service.start()
    said, _ = await lose_a_reply(sandbox, service.parts.store, age=2 * HOUR)
    await cli("backup", "backup.db")
    await cli("deliveries", "resend", 1)
    long_ago(await said.reply())

    await restore()
    await cli("deliveries", "resend", 1)
    await all_sent(service.parts.store)
    assert (len(said.replies), await states(service)) == (1, ["resent", "done"])


async def test_a_question_that_the_backup_never_saw_is_not_answered_again(
    sandbox, service, cli, restore
):
    await service.start()
    await cli("backup", "backup.db")
    said = await sandbox.mention("Hello")
    await said.reply()

    await restore()
    await said.deliver(("app_mention",), retry=2)
    await all_sent(service.parts.store)
    assert (len(said.replies), len(sandbox.model.requests)) == (1, 1)
    (found,) = await service.parts.store.read(questions.latest, 10, 10)
    assert found.outcome == "handled"


@pytest.mark.both_databases
async def test_a_database_in_use_is_not_settled(service, cli):
    await service.start()
    result = await cli("restore", "--in-place")
    assert result.exit_code == 1
    assert "Stop" in result.output
    await service.crash()
    await until(lambda: cli_succeeds(cli, "restore", "--in-place"))


async def cli_succeeds(cli, *arguments):
    return (await cli(*arguments)).exit_code == 0


@pytest.mark.postgres
async def test_a_dump_never_goes_over_a_database_that_has_tables(cli, store, restore):
    await store.write(question)
    await cli("backup", "backup.db")
    await store.write(question)
    result = await cli("restore", "backup.db")
    assert (result.exit_code, "Nothing was changed" in result.output) == (1, True)
    assert await column(store, "SELECT count(*) FROM jobs") == [2]


@pytest.mark.sqlite
class TestFiles:
    async def test_the_replaced_database_is_kept_and_all_is_private(
        self, sandbox, service, cli, restore, tmp_path
    ):
        await service.start()
        await cli("backup", "backup.db")
        await (await sandbox.mention("Asked after the backup")).reply()
        await restore()

        (kept,) = tmp_path.glob("data/replaced-*/assistant.sqlite")
        with closing(sqlite3.connect(kept)) as database:
            assert database.execute("SELECT text FROM jobs").fetchall() == [
                ("Asked after the backup",)
            ]
        for path in (tmp_path / "backup.db", tmp_path / "data", *tmp_path.glob("data/**/*")):
            assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path

    async def test_a_database_that_was_copied_back_becomes_private(self, service, cli, tmp_path):
        await service.start()
        await service.crash()
        (file := tmp_path / "data/assistant.sqlite").chmod(0o644)
        assert (await cli("restore", "--in-place")).exit_code == 0
        assert stat.S_IMODE(file.stat().st_mode) == 0o600

    async def test_a_damaged_database_can_be_replaced(self, service, cli, restore, tmp_path):
        await service.start()
        await cli("backup", "backup.db")
        await service.crash()
        (tmp_path / "data/assistant.sqlite").write_bytes(b"rubbish" * 1000)
        await restore()
        assert await service.parts.faults() == []

    @pytest.mark.parametrize("keep", [0, 50, 20_000])
    async def test_a_cut_backup_changes_nothing(self, store, cli, tmp_path, keep):
        await store.write(question)
        await cli("backup", "backup.db")
        os.truncate("backup.db", keep)
        result = await cli("restore", "backup.db")
        assert (result.exit_code, "whole backup" in result.output) == (1, True)
        assert await column(store, "SELECT count(*) FROM jobs") == [1]
        assert not list(tmp_path.glob("data/*re*-*"))

    async def test_a_database_that_another_program_has_open_stays(self, store, cli):
        await cli("backup", "backup.db")
        result = await cli("restore", "backup.db")
        assert (result.exit_code, "Another program" in result.output) == (1, True)

    async def test_a_backup_writes_over_nothing_unasked(self, store, cli):
        assert (await cli("backup", "backup.db")).exit_code == 0
        assert "--replace" in (await cli("backup", "backup.db")).output
        assert (await cli("backup", "backup.db", "--replace")).exit_code == 0
        assert "own files" in (await cli("backup", "data/assistant.sqlite", "--replace")).output
        assert "No such file" in (await cli("backup", "nowhere/backup.db")).output
