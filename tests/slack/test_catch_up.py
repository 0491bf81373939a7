import shutil
import time

import pytest

from assistant.errors import Problem
from assistant.sandbox import ALICE, BORA, CHANNEL, NO_ANSWER, STRANGER, until
from assistant.slack import activity, threads
from assistant.slack.intake import catch_up, socket_mode
from assistant.store import facts
from assistant.store.connect import open_store


@pytest.mark.both_databases
async def test_what_was_said_during_downtime_is_answered_once(sandbox, service, watch):
    await sandbox.mention("Before the first start", age=5, events=())
    await service.start(ASSISTANT_MAX_PENDING="3", ASSISTANT_DIRECT_MESSAGES="true")
    known = await sandbox.mention("Hi")
    await watch.idle()
    await service.crash()
    talk = await sandbox.say("Talk", user=BORA, events=())
    await sandbox.say("Not yet for the bot", thread=talk, events=())
    await sandbox.mention("Not allowed", user=STRANGER, events=())
    missed = [
        await sandbox.mention("New", events=()),
        await sandbox.say("Follow-up", thread=known, events=()),
        await sandbox.mention("Deep", thread=talk, events=()),
        await sandbox.say("Direct", channel=sandbox.slack.direct_channel(ALICE), events=()),
    ]
    await service.start()
    for said in missed:
        assert "this answer is late" not in (await said.reply()).markdown
        await said.deliver(retry=3)
    await watch.idle()
    await service.restart()
    await watch.idle()
    assert len(sandbox.slack.posts) == len(sandbox.model.requests) == 5


async def test_it_looks_back_a_day_at_most_and_into_our_old_threads(sandbox, service, watch):
    await service.start()
    old = await sandbox.mention("Hi", age=3 * 86_400)
    await watch.idle()
    await service.parts.store.write(lambda tx: tx.execute("UPDATE facts SET value = '1'"))
    await service.crash()
    sandbox.slack.api.page_size = 1
    await sandbox.mention("Too old", age=25 * 3600, events=())
    recent = await sandbox.mention("Yesterday", age=23 * 3600, events=())
    follow_up = await sandbox.say("Go on", thread=old, events=())
    sandbox.slack.rate_limit_next("conversations.history", retry_after=1)
    await service.start()
    assert "this answer is late" in (await recent.reply()).markdown
    await follow_up.reply()
    await watch.idle()
    assert len(sandbox.model.requests) == 3


async def test_it_also_looks_now_and_then(sandbox, service, watch, monkeypatch):
    monkeypatch.setattr(catch_up, "EVERY_SECONDS", 0.05)
    await service.start()
    await until(lambda: sandbox.slack.calls_to("conversations.history"))
    await (await sandbox.mention("Hi", events=())).reply()


async def test_a_follow_up_that_overtakes_its_root_is_not_lost(sandbox, service, watch):
    await service.start()
    await watch.idle()
    root = await sandbox.mention("First", events=())
    await sandbox.say("Second", thread=root)
    await root.deliver()
    await root.wait_for_replies(2)
    assert watch.prompt.endswith("Second")


async def test_an_erased_thread_is_not_answered_or_read_again(sandbox, service, watch):
    await service.start()
    root = await sandbox.mention("Forget me")
    follow_up = await sandbox.say("And me", thread=root)
    await watch.idle()

    def forget(tx):
        link = f"https://acme.slack.com/archives/{CHANNEL}/p{follow_up.ts.replace('.', '')}"
        (lane,) = threads.find_lanes(tx, link)
        assert threads.find_lanes(tx, f"{CHANNEL}:{root.ts}") == [lane]
        tx.execute("DELETE FROM jobs WHERE lane = ?", lane)
        activity.erase(tx, lane)

    await service.parts.store.write(forget)
    await service.restart()
    await root.deliver(retry=2)
    await (await sandbox.mention("Hi", thread=root)).reply()
    await watch.idle()
    assert len(root.replies) == 3
    assert "Forget me" not in watch.history


@pytest.mark.sqlite
async def test_after_a_restore_nothing_is_answered_or_paid_twice(sandbox, service, watch, tmp_path):
    data, backup = tmp_path / "data", tmp_path / "backup"
    await service.start()
    hold = sandbox.model.hold_next()
    await sandbox.mention("Unfinished in the backup")
    await hold.reached()
    await service.crash()
    shutil.copytree(data, backup)
    await service.start()
    await watch.idle()
    hold = sandbox.model.hold_next()
    stopped = await sandbox.mention("Stopped after the backup")
    await hold.reached()
    await sandbox.say("stop", thread=stopped)
    answered = [await sandbox.mention("After the backup"), await sandbox.mention("help")]
    await watch.idle()
    await service.crash()
    posts, calls = len(sandbox.slack.posts), len(sandbox.model.requests)
    unanswered = await sandbox.mention("While it was down", events=())
    shutil.rmtree(data)
    backup.rename(data)
    async with open_store(data, None) as store:
        await store.write(facts.put, "restored_at", str(time.time()))
    await service.start()
    await answered[0].deliver(retry=2)
    await unanswered.reply()
    await watch.idle()
    assert (len(sandbox.slack.posts), len(sandbox.model.requests)) == (posts + 1, calls + 1)


@pytest.fixture
async def over_socket(sandbox, service, tmp_path):
    service.env.update(sandbox.environment(tmp_path / "data", socket_mode=True))
    del service.env["SLACK_SIGNING_SECRET"]
    return service


async def test_a_wrong_app_token_stops_the_start(over_socket):
    with pytest.raises(Problem, match="refused SLACK_APP_TOKEN"):
        await over_socket.start(SLACK_APP_TOKEN="xapp-wrong")


async def test_a_socket_event_is_acknowledged_only_if_there_is_room(sandbox, over_socket, watch):
    await over_socket.start(ASSISTANT_MAX_PENDING="1")
    await until(lambda: watch.rows("SELECT 1 FROM duties WHERE runs > 0"))
    await sandbox.slack.socket.connected()
    await watch.idle()
    hold = sandbox.model.hold_next()
    first = await sandbox.mention("First")
    assert first.statuses == [200, 200]
    sandbox.slack.events.ack_seconds = 0.2
    assert (await sandbox.mention("Second", events=["message"])).statuses == [NO_ANSWER]
    hold.release()
    await first.reply()


async def test_a_silent_socket_is_unhealthy_then_replaced_and_caught_up(
    sandbox, over_socket, monkeypatch
):
    monkeypatch.setattr(socket_mode, "PING_SECONDS", 0.2)
    await over_socket.start()
    await sandbox.slack.socket.connected()
    opening = sandbox.slack.hold_next("apps.connections.open")
    sandbox.slack.socket.go_silent()
    await opening.reached()
    assert await over_socket.parts.faults() == ["slack_socket"]
    question = await sandbox.mention("Hi")
    opening.release()
    await question.reply()
    await sandbox.slack.socket.disconnect()
    await sandbox.slack.socket.connected(3)
