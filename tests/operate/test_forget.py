import random
import re
import subprocess

import pytest

from assistant.core import inbox
from assistant.core.inbox import Submission
from assistant.desk.builtin import erasing
from assistant.desk.builtin.importing import import_requests
from assistant.desk.request import Request
from assistant.operate.erasure import erase
from assistant.operate.scrub import scrub
from assistant.sandbox import CHANNEL, tool_call
from tests.operate.scenes import all_sent, column

REQUESTS = [
    Request("7", "Zanzibarq invoice", "Quokkaville owes us", requester="Xylophonia"),
    Request("17", "Login", "Can't sign in"),
]


def on_disk(folder):
    """Every byte of the data files. Reading them in this process would drop SQLite's locks."""
    return subprocess.run(
        ["cat", *folder.iterdir()], capture_output=True, check=True
    ).stdout.lower()


async def ask(sandbox, text, *answers, **options):
    sandbox.model.queue(*answers)
    said = await sandbox.mention(text, **options)
    await said.reply()
    return said


@pytest.mark.sqlite
async def test_a_forgotten_thread_is_in_no_file_and_is_not_answered_again(
    sandbox, service, store, cli, tmp_path
):
    await service.start()
    secret = await ask(sandbox, "My word is wombatine", "Noted: marsupialist")
    await ask(sandbox, "Another thread", "Still here")
    await all_sent(store)
    assert b"wombatine" in on_disk(tmp_path / "data")

    link = f"https://acme.slack.com/archives/{CHANNEL}/p{secret.ts.replace('.', '')}"
    result = await cli("forget", "thread", link, input="y\n")

    assert "Erased 1 thread, with 1 question" in result.output
    data = on_disk(tmp_path / "data")
    assert (b"wombatine" in data, b"marsupialist" in data, b"still here" in data) == (0, 0, 1)
    await secret.deliver(("app_mention",), retry=1)
    await all_sent(store)
    assert len(secret.replies) == 1


@pytest.mark.sqlite
async def test_no_copy_is_left_in_a_page_that_a_row_was_moved_out_of(store, tmp_path):
    chance = random.Random(1)

    def answer_twenty(tx, first):
        for n in range(first, first + 20):
            inbox.accept(
                tx, Submission(f"k{n}", "t", f"l{n}", f"word{n:05}x " * chance.randint(1, 9))
            )
        for job in chance.sample(inbox.claim(tx, "t", 20), 20):  # the rows grow, and pages split
            inbox.end(tx, job, inbox.State.COMPLETED, "", job.text * chance.randint(1, 9))

    await store.write(lambda tx: [answer_twenty(tx, first) for first in range(0, 2000, 20)])
    gone = set(chance.sample(range(2000), 600))
    await store.write(erase, [n + 1 for n in gone])
    await scrub(store)
    left = {int(n) for n in re.findall(rb"word(\d{5})x", on_disk(tmp_path / "data"))}
    assert left == set(range(2000)) - gone


@pytest.mark.both_databases
async def test_a_forgotten_request_takes_its_drafts_and_readers_and_does_not_come_back(
    sandbox, service, store, cli, tmp_path, database
):
    await import_requests(store, REQUESTS)
    await service.start()
    draft = tool_call("save_draft", item_id="7", body_md="Dear Pangolina")
    await ask(sandbox, "Draft it", tool_call("get_request", item_id="7"), draft, "Saved.")
    await ask(sandbox, "List all", tool_call("list_requests"), "There are two.")
    await ask(sandbox, "The other, not 7", tool_call("get_request", item_id="17"), "A login.")
    await all_sent(store)

    result = await cli("forget", "request", "7", "--yes")
    await import_requests(store, REQUESTS)

    assert "the request 7, 1 draft and 2 threads" in result.output
    assert await column(store, "SELECT text FROM jobs") == ["The other, not 7"]
    assert await column(store, "SELECT item_id FROM requests") == ["17"]
    assert await column(store, "SELECT subject FROM decisions") == ["request 7"]
    if not database:
        data = on_disk(tmp_path / "data")
        assert not [w for w in (b"zanzibar", b"quokka", b"xylophon", b"pangolin") if w in data]


@pytest.mark.sqlite
async def test_an_erasure_that_was_cut_short_can_be_finished(store, cli, tmp_path):
    await import_requests(store, REQUESTS)
    await store.write(erasing.erase, "7")
    assert (await cli("forget", "scrub")).exit_code == 0
    assert b"quokka" not in on_disk(tmp_path / "data")


async def test_forgetting_a_running_question_leaves_no_reply(sandbox, service, store, cli):
    await service.start()
    hold = sandbox.model.hold_next()
    said = await sandbox.mention("Never mind")
    await hold.reached()
    assert (await cli("forget", "thread", f"{CHANNEL}:{said.ts}", "--yes")).exit_code == 0
    hold.release()
    await ask(sandbox, "Next", "One", "Two")
    await all_sent(store)
    assert said.replies == []
    assert await column(store, "SELECT text FROM jobs") == ["Next"]


async def test_nothing_is_erased_without_a_yes_or_on_a_wrong_name(sandbox, service, store, cli):
    await service.start()
    await ask(sandbox, "Hello", "Hi")
    declined = await cli("forget", "thread", "1", input="n\n")
    assert (declined.exit_code, "Thread: Hello" in declined.output) == (1, True)
    assert "Slack link" in (await cli("forget", "thread", "yesterday's", "--yes")).output
    assert "Nothing is stored" in (await cli("forget", "thread", "99", "--yes")).output
    assert "no request" in (await cli("forget", "request", "%", "--yes")).output
    assert await column(store, "SELECT count(*) FROM jobs") == [1]
