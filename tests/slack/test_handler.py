import asyncio
import json
import re

import pytest
from aiohttp import web

from assistant.core.attempt import Why
from assistant.sandbox import (
    ALICE,
    BORA,
    CHANNEL,
    PUBLIC_CHANNEL,
    SECOND_CHANNEL,
    Failure,
    Reply,
    tool_call,
    until,
)
from assistant.slack import notices


async def test_a_mention_is_answered_and_a_follow_up_continues_after_a_restart(sandbox, service):
    await service.start()
    sandbox.model.queue("Twelve.", "Three of them.")
    question = await sandbox.mention("How many are open?")
    assert (await question.reply()).markdown == "Twelve."
    await service.restart()
    follow_up = await sandbox.say("And urgent?", thread=question)
    assert (await follow_up.reply()).markdown == "Three of them."
    assert len(sandbox.model.requests[-1]["messages"]) == 3


async def test_a_plain_question_costs_two_checks_and_one_post(sandbox, service, watch):
    await service.start()
    root = await sandbox.mention("Warm up", user=BORA)
    await watch.idle()
    assert re.fullmatch(
        r"\[From Bora Kim, \w+ \d+ \w+ \d{4}, \d\d:\d\d KST]\nWarm up", watch.prompt
    )
    for thread in (None, root):
        sandbox.slack.calls.clear()
        await (await sandbox.mention("Hi", user=BORA, thread=thread)).reply()
        methods = [call.method for call in sandbox.slack.calls if "reactions" not in call.method]
        assert methods == ["conversations.info", "conversations.info", "chat.postMessage"]


async def test_a_thread_takes_turns_in_order_while_another_runs_beside_it(sandbox, service, watch):
    await service.start()
    hold = sandbox.model.hold_next()
    first = await sandbox.mention("Apples")
    await hold.reached()
    await sandbox.say("Pears", thread=first)
    await (await sandbox.mention("Trains")).reply()
    assert "Apples" not in watch.history
    assert (len(sandbox.model.requests), first.replies) == (2, [])
    hold.release()
    await first.wait_for_replies(2)
    assert re.findall("Apples|Pears|Trains", watch.history) == ["Apples", "Pears"]


async def test_a_stop_signal_during_a_turn_gives_one_reply_paid_once(sandbox, service, watch):
    await service.start()
    hold = sandbox.model.hold_next()
    question = await sandbox.mention("Hi")
    await hold.reached()
    draining = asyncio.create_task(service.parts.drain())
    hold.release()
    await draining
    await service.restart()
    await watch.idle()
    assert (len(question.replies), len(sandbox.model.requests)) == (1, 1)


async def test_a_draft_is_shown_from_the_record_with_a_footer(sandbox, service, watch):
    await service.start()
    await watch.fill_desk()
    draft = "Hello *Jo* & <b>co</b>,\n\n```\n[a](https://b.example)\n```"
    sandbox.model.queue(
        tool_call("get_request", item_id="REQ-1"),
        tool_call("save_draft", item_id="REQ-1", body_md=draft),
        "I saved and sent something else.",
    )
    reply = await (await sandbox.mention("Draft one")).reply()
    assert [block["type"] for block in reply.blocks[:3]] == ["markdown", "context", "rich_text"]
    assert reply.markdown.split("\n\n", 1)[1] == (
        f"Draft for REQ-1 · version 1 · not sent\n\n{draft}\n\n"
        "<https://desk.example/1>\n\nRequests read: REQ-1"
    )


async def test_a_reply_says_that_it_is_cut_late_or_from_a_fallback(sandbox, service):
    await service.start(ASSISTANT_FALLBACK_MODELS="claude-haiku-4-5")
    sandbox.model.models.append("claude-haiku-4-5")
    sandbox.model.queue(Failure(529, "Overloaded"), Reply("It began", stop_reason="max_tokens"))
    reply = await (await sandbox.mention("Hi", age=900)).reply()
    for words in ("It began", "was cut off", "is late", "fallback model claude-haiku-4-5"):
        assert words in reply.markdown


async def test_a_failure_shows_a_fixed_notice_and_the_thread_goes_on(sandbox, service):
    await service.start()
    sandbox.model.queue(Failure(400, "provider's own words"), "Fine.")
    question = await sandbox.mention("REQ-1 상태 알려줘")
    assert (await question.reply()).markdown == notices.NOTICES[Why.MODEL_REJECTED][1]
    assert (await (await sandbox.say("Now?", thread=question)).reply()).markdown == "Fine."


def test_every_reason_has_a_notice_in_both_languages():
    assert set(Why) <= set(notices.NOTICES)
    for english, korean in notices.NOTICES.values():
        assert re.search("[가-힣]", korean)
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", korean))
    assert notices.language_of("What did 김보라 ask for last week?") == notices.ENGLISH


async def test_a_long_wait_is_told_once(sandbox, service, watch):
    await service.start()
    sandbox.model.queue(*[Failure(429, "Slow down", headers={"retry-after": "120"})] * 2, "Done.")
    question = await sandbox.mention("Hi")
    for calls in (1, 2):

        async def is_waiting(calls=calls):
            queued = [state for state, _ in await watch.jobs()] == ["queued"]
            return len(sandbox.model.requests) == calls and queued

        await until(is_waiting)
        await service.parts.store.write(lambda tx: tx.execute("UPDATE jobs SET not_before = 0"))
    await watch.idle()
    assert [reply.markdown for reply in question.replies] == [notices.say("waiting", 0), "Done."]


@pytest.mark.parametrize(
    ("flag", "value"),
    [("is_private", False), ("is_member", False), ("is_archived", True), ("is_org_shared", True)],
)
async def test_an_unfit_channel_costs_nothing_and_leaves_a_trace(
    sandbox, service, watch, flag, value
):
    await service.start()
    setattr(sandbox.slack.channels[CHANNEL], flag, value)
    await sandbox.mention("Hi")
    await watch.idle()
    assert [state for state, _ in await watch.deliveries()] == ["withheld"]
    assert (sandbox.model.requests, sandbox.slack.posts) == ([], [])


async def test_the_asker_is_told_privately_when_access_is_missing(sandbox, service):
    await service.start()
    sandbox.slack.api.scopes.remove("groups:read")
    await sandbox.mention("Hi")
    (whisper,) = await until(lambda: sandbox.slack.ephemerals)
    assert (whisper.visible_to, whisper.text) == (ALICE, notices.say("no_access", 0))


async def test_direct_messages_and_public_channels_work_when_switched_on(sandbox, service):
    await service.start(
        ASSISTANT_DIRECT_MESSAGES="true",
        ASSISTANT_PUBLIC_CHANNELS="true",
        ASSISTANT_ALLOWED_CHANNELS=PUBLIC_CHANNEL,
    )
    await (await sandbox.mention("Hi", channel=PUBLIC_CHANNEL)).reply()
    await (await sandbox.say("Hi", channel=sandbox.slack.direct_channel(ALICE))).reply()


async def test_a_channel_has_its_own_instructions_model_and_budget(sandbox, service, tmp_path):
    (tmp_path / "channels.toml").write_text(
        f'[{CHANNEL}]\ninstructions = "존댓말로."\nmodel = "claude-haiku-4-5"\n'
        f"[{SECOND_CHANNEL}]\nmax_usd_per_day = 0.01\n",
        encoding="utf-8-sig",
    )
    sandbox.model.models.append("claude-haiku-4-5")
    await service.start(ASSISTANT_CHANNELS_FILE="channels.toml")
    await (await sandbox.mention("Hi")).reply()
    refusal = await (await sandbox.mention("Hi", channel=SECOND_CHANNEL)).reply()
    (request,) = sandbox.model.requests
    assert request["model"] == "claude-haiku-4-5"
    assert "존댓말로." in json.dumps(request["system"], ensure_ascii=False)
    assert "daily budget" in refusal.markdown


async def test_a_failure_shows_the_saved_draft_and_is_bound_to_its_desk(sandbox, service, watch):
    await service.start()
    await watch.fill_desk()
    sandbox.model.queue(
        tool_call("save_draft", item_id="REQ-1", body_md="Dear Jo"), Failure(403, "No")
    )
    assert "Dear Jo" in (await (await sandbox.mention("Draft one")).reply()).markdown
    await (await sandbox.mention("Hi")).reply()
    notice, answer = [
        json.loads(row[0]) for row in await watch.rows("SELECT address FROM deliveries")
    ]
    assert notice["desk"] == answer["desk"] != ""


async def test_another_desk_account_inherits_no_reply_and_no_history(sandbox, service, watch):
    access = {"allowed": True, "account": "first"}

    async def granted(request):
        return web.json_response(access)

    desk = web.Application()
    desk.router.add_get("/v1/access", granted)
    await service.start(
        ASSISTANT_BACKEND_URL=await sandbox.serve(desk), ASSISTANT_BACKEND_TOKEN="t"
    )
    sandbox.model.queue("Secret one.", "Secret two.")
    question = await sandbox.mention("Secret?")
    await question.reply()
    hold = sandbox.model.hold_next()
    await sandbox.say("More secrets?", thread=question)
    await hold.reached()
    access["account"] = "second"
    hold.release()
    await watch.idle()
    assert (await watch.deliveries())[-1] == ("withheld", "the desk has changed")
    await (await sandbox.say("Hi", thread=question)).reply()
    assert "ecret" not in watch.history
