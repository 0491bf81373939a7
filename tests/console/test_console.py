import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from assistant.console import pages
from assistant.console.differences import changes
from assistant.core import budget
from assistant.core.outbox import State
from assistant.operate import tally
from assistant.operate.settling import settle
from assistant.sandbox import tool_call
from tests.console.conftest import TOKEN
from tests.operate.scenes import all_sent, column, lose_a_reply, question, unknown_effect


async def test_nothing_is_shown_or_changed_without_the_token(visitor, store, env):
    await store.write(question, delivery="unknown", text="wombats")
    stranger = visitor()
    assert (await stranger.sign_in("Eve", token="wrong 틀림")).status_code == 403
    for path in pages.VIEWS:
        page = await stranger.get(path.format(id=1, item_id=1))
        assert page.url.path == "/login"
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert (await stranger.decide("delivery/1/dismiss")).status_code == 403
    assert (await stranger.get("/metrics")).status_code == 401
    for path in ("/", "/login", "/metrics", "/static/console.css"):
        public = await stranger.get(f"http://127.0.0.1:{env['ASSISTANT_PORT']}{path}")
        assert public.status_code == 404
    assert await column(store, "SELECT state FROM deliveries") == ["unknown"]


async def test_a_form_needs_its_own_sessions_csrf_value(mina, visitor, store):
    await store.write(question, delivery="unknown")
    other = visitor()
    await other.sign_in("Joon")
    for mina.csrf in ("", other.csrf):
        assert (await mina.decide("delivery/1/dismiss")).status_code == 403
    assert await column(store, "SELECT state FROM deliveries") == ["unknown"]


async def test_signing_in_leads_only_to_the_console(visitor, console):
    for target, path in (("/charts", "/charts"), ("//127.0.0.1:1/x", "/127.0.0.1:1/x")):
        page = await visitor().sign_in("Mina", next=target)
        assert str(page.url) == console + path


@pytest.mark.both_databases
async def test_a_double_click_and_two_operators_make_one_decision(sandbox, store, mina, visitor):
    said, delivery = await lose_a_reply(sandbox, store)
    joon = visitor()
    await joon.sign_in("Joon")
    await asyncio.gather(*(mina.decide(f"delivery/{delivery.id}/look") for _ in range(2)))
    await asyncio.gather(*(c.decide(f"delivery/{delivery.id}/resend") for c in (mina, mina, joon)))
    late = await joon.decide(f"delivery/{delivery.id}/dismiss")
    await all_sent(store)
    assert len(said.replies) == 1
    assert await column(store, "SELECT action FROM decisions ORDER BY id") == [
        "look again",
        "resend",
    ]
    assert "Already decided" in late.text


async def test_the_first_page_can_be_worked_down_to_nothing(store, mina):
    def trouble(tx):
        budget.halt(tx)
        unknown_effect(tx, question(tx, delivery="unknown"))
        question(tx, delivery="withheld", state="failed", reason="day_limit")
        return tx.now

    now = await store.write(trouble)
    assert '<span class="count">5</span>' in (await mina.get("/")).text
    for action in ("halt/0/resume", "delivery/1/confirm", "delivery/2/dismiss", "effect/1/dismiss"):
        assert "Nothing needs you" not in (await mina.decide(action)).text
    assert "Nothing needs you" in (await mina.decide(f"refusals/{now}/dismiss")).text
    assert (await mina.get("/decisions")).text.count("<bdi>Mina</bdi></td>") == 5


@pytest.mark.both_databases
async def test_a_timeline_runs_from_receipt_to_delivery(sandbox, store, mina):
    sandbox.model.queue(tool_call("get_stats"), "Twelve are open.")
    await (await sandbox.mention("How many?")).reply()
    await all_sent(store)
    text = (await mina.get("/conversations/1")).text
    for step in ("Received", "Model call", "get_stats", "Model call", "Completed", "Twelve are"):
        text = text[text.index(step) + 1 :]
    for path in (*pages.SECTIONS, "/charts?span=24+hours", "/deliveries?state=done"):
        assert (await mina.get(path)).status_code == 200


async def test_a_notice_that_stood_in_for_an_answer_is_not_shown_as_posted(sandbox, store, mina):
    hold = sandbox.model.hold_next()
    await sandbox.mention("Hello")
    await hold.reached()
    await store.write(settle, "Mina")
    assert "restored from a backup" in (await mina.get("/deliveries/1")).text
    await mina.decide("delivery/1/confirm")
    for path in ("/deliveries/1", "/conversations/1"):
        text = (await mina.get(path)).text
        assert ("only in the thread" in text, "restored from a backup" in text) == (True, False)


async def test_lists_page_through_everything_once(store, mina):
    await store.write(lambda tx: [question(tx, text=f"Q{n}?") for n in range(60)])
    for path in ("/conversations", "/deliveries"):
        newest = (await mina.get(path)).text
        assert "before=11" in newest
        both = newest + (await mina.get(f"{path}?before=11")).text
        assert [both.count(f"Q{n}?") for n in range(60)] == [1] * 60


async def test_a_wrong_address_gets_a_clear_page(mina):
    for path in ("/nope", "/deliveries/9", "/deliveries/x", f"/reviews/{10**30}", "/drafts/%00"):
        page = await mina.get(path)
        assert (page.status_code, "There is no" in page.text) == (404, True)
    for action in ("delivery/x/dismiss", "delivery/1/delete", "refusals/x/dismiss"):
        assert (await mina.decide(action)).status_code == 404
    assert (await mina.sign_in("x" * 10_000)).status_code == 413


@pytest.mark.both_databases
async def test_metrics_give_every_state_and_both_times(sandbox, store, visitor, monkeypatch):
    monkeypatch.setattr(tally, "SETTLE_SECONDS", 0)
    await (await sandbox.mention("Hello", events=("app_mention",))).reply()
    await all_sent(store)
    await tally.update(store)
    await store.write(question, state="queued", delivery=None, age=100)

    text = (await visitor().get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})).text
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    figures = {(s.name.removeprefix("assistant_"), *s.labels.values()): s.value for s in samples}
    assert {s: figures["deliveries", s] for s in State} == dict.fromkeys(State, 0) | {"done": 1}
    assert figures["ack_seconds_count",] >= figures["answer_seconds_count",] == 1
    assert figures["queue_depth", "test"] == 1
    assert figures["queue_age_seconds", "test"] > 100
    assert 0 < figures["spend_usd", "assistant"] < figures["spend_cap_usd", "assistant"] == 20


@given(st.text("ab .\n"), st.text("ab .\n"))
def test_a_difference_holds_both_versions_whole(old, new):
    runs = list(changes(old, new))
    assert "".join(text for mark, text in runs if mark != "ins") == old
    assert "".join(text for mark, text in runs if mark != "del") == new
