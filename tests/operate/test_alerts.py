import pytest

from assistant.core import budget, courier
from assistant.core.times import DAY
from assistant.desk.builtin import states
from assistant.operate import glance
from assistant.sandbox import BORA, UNLISTED_CHANNEL, until
from assistant.settings import SettingsError
from assistant.settings.service import Settings
from assistant.slack.intake import catch_up, missed
from tests.operate.scenes import all_sent, column, lose_a_reply, question, unknown_effect


@pytest.fixture(autouse=True)
def quick(monkeypatch, env):
    monkeypatch.setattr(glance, "WATCH_SECONDS", 0.02)
    monkeypatch.setattr(courier, "LOOK_AGAIN_AFTER", (0.01, 0.01))
    env["ASSISTANT_ALERT_CHANNEL"] = UNLISTED_CHANNEL


async def alerts(sandbox, store):
    """Those posted once the service has looked twice more."""
    sql = "SELECT runs FROM duties WHERE name = 'watch' AND runs >= ?"
    (runs,) = await until(lambda: column(store, sql, 0))
    await until(lambda: column(store, sql, runs + 2))
    await all_sent(store)
    return [post.markdown for post in sandbox.slack.posts if not post.thread_ts]


@pytest.mark.parametrize("where", [UNLISTED_CHANNEL, BORA])
async def test_an_unknown_delivery_is_told_once_and_without_its_words(
    sandbox, service, store, where
):
    await service.start(ASSISTANT_ALERT_CHANNEL=where, ASSISTANT_CONSOLE_URL="https://ops.example")
    await lose_a_reply(sandbox, store, "About wombats", "Wombats are fine")
    await until(lambda: alerts(sandbox, store))
    await service.restart()
    (alert,) = await alerts(sandbox, store)
    assert "Delivery 1 is unknown" in alert
    assert "https://ops.example/" in alert
    assert "wombat" not in alert.lower()


@pytest.mark.both_databases
async def test_all_that_is_new_comes_in_one_message(sandbox, service, store):
    def trouble(tx):
        budget.halt(tx)
        unknown_effect(tx, question(tx, delivery="withheld"))
        question(tx, state="failed", reason="day_limit")
        states.register(tx, "zendesk", is_live=True)
        states.fail(tx, "zendesk", "HTTP 401")

    await service.start()
    assert await alerts(sandbox, store) == []
    await store.write(trouble)
    (alert,) = await alerts(sandbox, store)
    for words in ("halted", "withheld", "may or may not have run", "a day", "zendesk is stale"):
        assert words in alert
    await store.write(question, state="failed", reason="day_limit")
    assert len(await alerts(sandbox, store)) == 1


async def test_a_source_that_a_long_stop_left_stale_gets_one_refresh_first(
    sandbox, service, store, monkeypatch
):
    def last_read_yesterday(tx):
        states.register(tx, "zendesk", is_live=True)
        tx.execute("UPDATE request_sources SET succeeded_at = ?", tx.now - DAY)

    await service.start()
    await alerts(sandbox, store)
    await store.write(last_read_yesterday)
    assert await alerts(sandbox, store) == []
    monkeypatch.setattr("assistant.operate.alerts.REFRESH_SECONDS", 0)
    assert "zendesk is stale" in (await alerts(sandbox, store))[0]


async def test_an_alert_that_fails_raises_no_other(sandbox, service, store, cli):
    sandbox.slack.fail_next("chat.postMessage", "not_in_channel", times=100)
    await store.write(budget.halt)
    await service.start()
    await alerts(sandbox, store)
    await alerts(sandbox, store)
    assert await column(store, "SELECT state FROM deliveries") == ["failed"]
    assert "Delivery 1 is failed" in (await cli("status")).output


async def test_a_cap_is_told_at_four_fifths(sandbox, service, store):
    def spend(tx, usd):
        tx.execute("DELETE FROM spend")
        sql = "INSERT INTO spend (cap, day, usd, cap_usd) VALUES ('assistant', ?, ?, 20)"
        tx.execute(sql, int(tx.now // DAY), usd)

    await service.start()
    for usd, told in ((15.9, 0), (16, 1), (19, 1)):
        await store.write(spend, usd)
        assert len(await alerts(sandbox, store)) == told
    assert "$16.00 of $20.00" in (await alerts(sandbox, store))[0]


async def test_the_limit_of_questions_is_told_at_four_fifths(sandbox, service, store):
    await service.start(ASSISTANT_MAX_PER_DAY="5")
    for _ in range(4):
        assert await alerts(sandbox, store) == []
        await sandbox.mention("Hello")
    assert "4 of the 5 questions" in (await alerts(sandbox, store))[0]


def test_settings_that_cannot_work_are_named(env):
    wrong = {
        "ASSISTANT_ALERT_CHANNEL": "#ops",
        "ASSISTANT_CONSOLE_PORT": env["ASSISTANT_PORT"],
        "ASSISTANT_RETENTION_DAYS": "1",
    }
    with pytest.raises(SettingsError) as error:
        Settings.load(env | wrong)
    for name in (*wrong, "ASSISTANT_CONSOLE_TOKEN"):
        assert name in str(error.value)


async def test_events_that_slack_keeps_back_are_told_once_a_day(
    sandbox, service, store, monkeypatch
):
    monkeypatch.setattr(catch_up, "OVERDUE", 0)
    monkeypatch.setattr(catch_up, "SECONDS_A_CALL", 0)
    monkeypatch.setattr(catch_up, "EVERY_SECONDS", 0.05)
    await service.start()
    assert await alerts(sandbox, store) == []
    for _ in range(2):
        await (await sandbox.mention("Anyone there?", events=())).reply()
        await until(lambda: store.read(missed.last))
        (alert,) = await alerts(sandbox, store)
        assert "not delivering every event" in alert
