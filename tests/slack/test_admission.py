import asyncio

import pytest

from assistant.core.times import DAY
from assistant.sandbox import BORA
from assistant.settings import SettingsError
from assistant.settings.service import Settings
from assistant.settings.slack import SlackSettings
from assistant.slack import limits
from assistant.slack.limits import Allowance

ONE = ["app_mention"]


@pytest.mark.both_databases
async def test_a_full_queue_is_a_503_but_a_duplicate_needs_no_room(sandbox, service, watch):
    await service.start(ASSISTANT_MAX_PENDING="2")
    await watch.idle()
    hold = sandbox.model.hold_next(times=2)
    asked = await asyncio.gather(*(sandbox.mention("Hi", events=ONE) for _ in range(6)))
    taken = [one for one in asked if one.statuses == [200]]
    waiting = [one for one in asked if one.statuses == [503]]
    assert (len(taken), len(waiting)) == (2, 4)
    assert await taken[0].deliver() == [200, 200]
    hold.release()
    await watch.idle()
    assert await waiting[0].deliver(ONE, retry=1) == [200]
    await waiting[0].reply()


async def test_slacks_last_retry_is_refused_aloud_and_for_good(sandbox, service, watch):
    await service.start(ASSISTANT_MAX_PENDING="1")
    hold = sandbox.model.hold_next()
    await sandbox.mention("First")
    second = await sandbox.mention("Second", events=ONE, retry=3)
    assert second.statuses == [503]
    assert "Too many questions" in (await second.reply()).markdown
    hold.release()
    await watch.idle()
    await service.restart()
    await second.deliver()
    await watch.idle()
    assert (len(second.replies), len(sandbox.model.requests)) == (1, 1)


async def test_the_day_limit_survives_a_restart_and_is_told_once(sandbox, service, watch):
    await service.start(ASSISTANT_MAX_PER_DAY="1")
    await (await sandbox.mention("First")).reply()
    await service.restart()
    refused = await sandbox.mention("Second", user=BORA, events=ONE)
    for _ in range(3):
        await sandbox.mention("Again", user=BORA, thread=refused)
    await watch.idle()
    assert refused.statuses == [503]
    (notice,) = refused.replies
    assert "There is room again at 20" in notice.markdown
    assert len(sandbox.model.requests) == 1


async def test_a_full_thread_points_to_a_new_one(sandbox, service, watch):
    await service.start(ASSISTANT_MAX_PER_THREAD="2")
    root = await sandbox.mention("하나")
    for text in ("둘", "셋", "넷"):
        await watch.idle()
        await sandbox.say(text, thread=root)
    await watch.idle()
    assert len(root.replies) == 3
    assert "새 스레드" in root.replies[-1].markdown
    await (await sandbox.mention("다섯")).reply()


@pytest.mark.both_databases
async def test_each_person_has_fifty_questions_in_any_24_hours(env, store):
    settings = SlackSettings.load(env)
    alice, bora = (Allowance.of(settings, user) for user in settings.allowed_users)

    def day(tx):
        began = tx.now
        for minute in range(50):
            tx.now = began + 60 * minute
            assert alice.room_at(tx) is None
            alice.use(tx)
        bora.use(tx)
        assert alice.room_at(tx) == began + DAY
        assert (bora.room_at(tx), bora.left(tx)) == (None, 49)
        assert limits.fullest(tx, settings) == (50, 50)
        tx.now = began + DAY + 1
        limits.prune(tx)
        assert (alice.room_at(tx), alice.left(tx)) == (None, 1)
        alice.use(tx)
        assert alice.room_at(tx) == began + 60 + DAY
        tx.now = began

    await store.write(day)


def test_all_bad_settings_are_named_at_once(tmp_path):
    (tmp_path / "channels.toml").write_text("[C1]\nbudget = 3\n")
    given = {"ASSISTANT_ALLOWED_CHANNELS": "#support", "ASSISTANT_MAX_PENDING": "0"}
    with pytest.raises(SettingsError) as caught:
        Settings.load(given | {"ASSISTANT_CHANNELS_FILE": "channels.toml"})
    for name in (*given, "SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "ALLOWED_USERS", "C1.budget"):
        assert name in str(caught.value)
