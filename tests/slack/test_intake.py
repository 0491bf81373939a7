import json
import logging

import aiohttp
import pytest

from assistant.sandbox import (
    ALICE,
    BOT_USER,
    CHANNEL,
    STRANGER,
    UNLISTED_CHANNEL,
    callback,
    signed_headers,
    until,
)
from assistant.slack.intake.admission import Admission
from assistant.store import Unavailable


async def post(sandbox, body, headers=None):
    url, headers = sandbox.slack.events.url, signed_headers(body) if headers is None else headers
    async with aiohttp.request("POST", url, data=body, headers=headers) as response:
        return response.status, await response.text()


async def test_only_a_fresh_signature_over_the_raw_bytes_is_accepted(sandbox, service, watch):
    await service.start()
    await watch.idle()
    body = json.dumps((await sandbox.mention("Hi", events=())).payloads["message"]).encode()
    for headers in (
        {},
        signed_headers(body, secret="another"),
        signed_headers(body, age=310),
        signed_headers(body, age=-310),
        signed_headers(body + b" "),
        signed_headers(body) | {"x-slack-request-timestamp": "soon"},
        signed_headers(body) | {"x-slack-request-timestamp": "9" * 400},
    ):
        assert (await post(sandbox, body, headers))[0] == 401
    assert await watch.jobs() == []
    assert (await post(sandbox, body))[0] == 200


async def test_the_challenge_is_echoed_and_bad_input_gets_a_4xx(sandbox, service):
    await service.start()
    challenge = b'{"type": "url_verification", "challenge": "abc"}'
    assert await post(sandbox, challenge) == (200, '{"challenge": "abc"}')
    assert (await post(sandbox, challenge, {}))[0] == 401
    for body in (
        *(b"", b"{", b"[]", b"null", b'"text"', b"a=b", b"{}", b"[" * 50_000),
        b'{"type": "url_verification"}',
        b'{"type": "event_callback"}',
        b'{"type": "event_callback", "event": [], "authorizations": 7}',
    ):
        assert (await post(sandbox, body))[0] == 400, body[:60]
    assert (await post(sandbox, b"\xff", {}))[0] == 400
    assert (await post(sandbox, b" " * (2**20 + 1)))[0] == 413


async def test_no_odd_field_of_a_message_is_a_crash(sandbox, service, watch):
    await service.start(ASSISTANT_MAX_PENDING="500")
    for number, value in enumerate((None, 7, "\ud800\x00", [None, {"blocks": 1}], {"ts": "nan"})):
        for field in (
            "text",
            "ts",
            "thread_ts",
            "user",
            "channel",
            "files",
            "attachments",
            "edited",
        ):
            event = {
                "type": "message",
                "channel": CHANNEL,
                "user": ALICE,
                "text": f"<@{BOT_USER}>?",
            }
            event |= {"ts": f"{number}.{len(field)}", field: value}
            assert await sandbox.slack.events.deliver(callback(event)) in ([200], [400])
    await watch.idle()
    assert ("failed", "internal_error") not in await watch.jobs()


@pytest.mark.parametrize(
    "events",
    [("app_mention", "message"), ("message", "app_mention"), ("message",), ("app_mention",)],
)
async def test_twins_and_retries_make_one_turn_and_one_reply(sandbox, service, watch, events):
    await service.start()
    question = await sandbox.mention("Hi", events=events, retry=1)
    await question.reply()
    await question.deliver(retry=2)
    await watch.idle()
    assert set(question.statuses) == {200}
    assert (len(sandbox.model.requests), len(question.replies)) == (1, 1)


async def test_what_is_not_for_us_gets_a_200_and_leaves_no_row(sandbox, service, watch):
    await service.start()
    await watch.idle()
    talk = await sandbox.say("Lunch?")
    ignored = [
        talk,
        await sandbox.say("Yes", thread=talk, user=STRANGER),
        await sandbox.mention("Hi", user=STRANGER),
        await sandbox.mention("Hi", channel=UNLISTED_CHANNEL),
        await sandbox.mention("Hi", extra={"bot_id": "B0OTHER"}),
        await sandbox.mention("joined", extra={"subtype": "channel_join"}),
        await sandbox.say("Hi", channel=sandbox.slack.direct_channel(ALICE)),
    ]
    assert {status for said in ignored for status in said.statuses} == {200}
    payload = (await sandbox.mention("Hi", events=())).payloads["message"]
    for change in ({"team_id": "T0OTHER"}, {"is_ext_shared_channel": True}, {"type": "new_kind"}):
        assert await sandbox.slack.events.deliver(payload | change) == [200]
    assert await watch.rows("SELECT key FROM jobs UNION SELECT lane FROM slack_threads") == []


async def test_an_ignored_mention_is_logged_and_explained_once(sandbox, service, caplog):
    caplog.set_level(logging.INFO, "assistant")
    await service.start()
    await sandbox.mention("Hi", channel=UNLISTED_CHANNEL)
    for _ in range(3):
        await sandbox.mention("안녕하세요", user=STRANGER)
    await (await sandbox.mention("Hi")).reply()
    (whisper,) = await until(lambda: sandbox.slack.ephemerals)
    assert whisper.visible_to == STRANGER
    assert "허용 목록" in whisper.text
    reasons = {record.reason for record in caplog.records if record.msg == "mention ignored"}
    assert reasons == {"channel_not_allowed", "person_not_allowed"}


async def test_a_failed_commit_is_a_503_and_the_retry_is_answered(sandbox, service, monkeypatch):
    def full(*arguments):
        raise Unavailable("The disk is full.")

    await service.start()
    with monkeypatch.context() as patch:
        patch.setattr(Admission, "admit", full)
        question = await sandbox.mention("Hi")
    assert question.statuses == [503, 503]
    assert await question.deliver(["message"], retry=1) == [200]
    await question.reply()


async def test_a_fault_in_intake_is_never_acknowledged(sandbox, service, monkeypatch):
    await service.start()
    monkeypatch.setattr(Admission, "admit", None)
    assert (await sandbox.mention("Hi")).statuses == [500, 500]


async def test_a_revoked_token_makes_the_service_unhealthy(sandbox, service, watch):
    await service.start()
    await watch.idle()
    await sandbox.slack.events.deliver(callback({"type": "tokens_revoked"}))
    assert await service.parts.faults() == ["slack_token"]
