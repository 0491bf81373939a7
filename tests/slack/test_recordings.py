"""Payloads that other projects recorded from the real Slack."""

import json

import pytest

from assistant.sandbox import ALICE, BOT_USER, CHANNEL, TEAM, callback
from assistant.settings.slack import SlackSettings
from assistant.slack import gate


def recorded(shared):
    paths = sorted(
        path for path in (shared / "slack").glob("*/*.json") if "schema" not in path.name
    )
    return {f"{path.parent.name}/{path.stem}": path.read_text("utf-8") for path in paths}


def aimed_at_us(payload, ts):
    """The recorded message as an allowed person's mention, with no file to fetch from outside."""
    event = payload.get("event", payload) | {"channel": CHANNEL, "user": ALICE, "ts": ts}
    event |= {"text": f"<@{BOT_USER}> {event.get('text', '')}", "thread_ts": None}
    event["files"] = [file | {"is_external": True} for file in event.get("files", ())]
    return callback({"type": "message"} | event)


async def test_every_recording_is_taken_as_it_is_and_as_a_mention(sandbox, service, watch, shared):
    await service.start(ASSISTANT_MAX_PENDING="100")
    prompts = {}
    for name, text in recorded(shared).items():
        payload = json.loads(text)
        is_envelope = payload.get("type") in ("event_callback", "url_verification", "block_actions")
        sent = payload if is_envelope else callback(payload)
        assert await sandbox.slack.events.deliver(sent) == [200], name
        calls = len(sandbox.model.requests)
        root = await sandbox.say("A place for the reply", events=())
        assert await sandbox.slack.events.deliver(aimed_at_us(payload, root.ts)) == [200], name
        await watch.idle()
        prompts[name] = watch.prompt if len(sandbox.model.requests) > calls else None
    assert len(prompts) > 30
    assert {state for state, _ in await watch.jobs()} <= {"completed", "aborted"}
    assert "Samsung | QB55C | 3" in prompts["chat/pasted_table"]
    assert 'author="lev">\n123\n' in prompts["slack-web/forwarded_no_text"]
    assert "#general :cat:" in prompts["slack-web/rich_text_mentions_link_emoji"]
    assert "image.png" in prompts["chat/app_mention_with_file"]
    assert prompts["bolt/thread_broadcast"]
    for name in ("bot_message", "channel_join", "file_share_email", "message_changed_by_unfurl"):
        assert prompts[f"slack-web/{name}"] is None


async def test_the_recorded_thread_makes_two_turns(sandbox, service, watch, shared):
    await service.start()
    ours = {"T00FAKE00AA": TEAM, "U00FAKEBOT01": BOT_USER, "U00FAKEUSER1": ALICE}
    for name, text in recorded(shared).items():
        if name.startswith("thread/"):
            for theirs, own in (ours | {"C00FAKECHAN1": CHANNEL}).items():
                text = text.replace(theirs, own)
            assert await sandbox.slack.events.deliver(json.loads(text)) == [200]
    await watch.idle()
    assert await watch.rows("SELECT text FROM jobs ORDER BY id") == [("1",), ("2",)]
    assert len(sandbox.model.requests) == 2


@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("java-sdk/event_message_changed_by_user", ("queued", "updated message")),
        ("slack-web/message_changed_by_unfurl", ("queued", "Second")),
        ("java-sdk/event_parent_deleted_tombstone", ("aborted", "Second")),
        ("java-sdk/event_previous_message_is_a_list", ("aborted", "Second")),
        ("slack-web/message_deleted", ("aborted", "Second")),
    ],
)
async def test_a_recorded_change_reaches_a_waiting_question(
    sandbox, service, watch, shared, name, job
):
    await service.start()
    sandbox.model.hold_next()
    waiting = await sandbox.say("Second", thread=await sandbox.mention("First"))
    payload = json.loads(recorded(shared)[name])
    event = payload.get("event", payload) | {"channel": CHANNEL}
    ts = event.get("deleted_ts") or event["message"]["ts"]
    aimed = json.loads(json.dumps(callback(event)).replace(ts, waiting.ts))
    assert await sandbox.slack.events.deliver(aimed) == [200]
    assert (await watch.rows("SELECT state, text FROM jobs ORDER BY id"))[1] == job


def test_recorded_channels_are_judged_by_their_flags(env, shared):
    files = {name.split("/")[1]: json.loads(text) for name, text in recorded(shared).items()}
    settings = SlackSettings.load(env | {"ASSISTANT_DIRECT_MESSAGES": "1"})
    assert gate.unfit(settings, files["object_shared_conversation"]) == "channel_shared"
    assert gate.unfit(settings, files["reply_conversations_info_im"]["channel"]) is None
    public = files["reply_conversations_info_channel"]["channel"]
    assert gate.unfit(settings, public) == "channel_public"
