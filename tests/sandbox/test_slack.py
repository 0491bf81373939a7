import asyncio

import aiohttp
import pytest
from aiohttp import web
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from assistant.sandbox import (
    APP_TOKEN,
    BOT_TOKEN,
    CHANNEL,
    NO_ANSWER,
    SIGNING_SECRET,
    File,
    Sandbox,
    until,
)


@pytest.fixture
async def slack():
    async with Sandbox() as sandbox:
        yield sandbox.slack


@pytest.fixture
def client(slack):
    return AsyncWebClient(BOT_TOKEN, base_url=slack.url, retry_handlers=[])


async def test_events_are_signed_and_retried_and_posts_are_echoed():
    seen = []

    async def receive(request):
        assert SignatureVerifier(SIGNING_SECRET).is_valid_request(
            await request.read(), dict(request.headers)
        )
        event = (await request.json())["event"]
        seen.append((event["type"], request.headers.get("x-slack-retry-num"), "bot_id" in event))
        return web.Response(status=503 if len(seen) == 1 else 200)

    app = web.Application()
    app.router.add_post("/", receive)
    async with Sandbox() as sandbox:
        sandbox.slack.events.url = await sandbox.serve(app)
        question = await sandbox.mention("Hello", retries=True)
        client = AsyncWebClient(BOT_TOKEN, base_url=sandbox.slack.url)
        await client.chat_postMessage(channel=CHANNEL, thread_ts=question.ts, text="Hi")
        await until(lambda: len(seen) == 4)
    assert question.statuses == [503, 200, 200]
    assert seen == [
        ("app_mention", None, False),
        ("app_mention", "1", False),
        ("message", None, False),
        ("message", None, True),
    ]


@pytest.mark.filterwarnings("ignore:The top-level `text`")
@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"markdown_text": "a" * 12_001}, "msg_blocks_too_long"),
        ({"markdown_text": "# a\nb\n" * 26}, "invalid_blocks"),
        ({"markdown_text": "a", "text": "a"}, "markdown_text_conflict"),
        ({"text": " "}, "no_text"),
        ({"text": "a", "channel": "C404"}, "channel_not_found"),
        ({"text": "a", "token": "xoxb-other"}, "invalid_auth"),
    ],
)
async def test_a_post_that_slack_refuses_is_refused(slack, client, arguments, error):
    with pytest.raises(SlackApiError, match=error):
        await client.chat_postMessage(**{"channel": CHANNEL} | arguments)
    assert not slack.posts


async def test_replies_are_paged_kept_out_of_history_and_hide_their_payload(slack, client):
    slack.api.page_size = 1
    question = await slack.say("Hello")
    metadata = {"event_type": "reply", "event_payload": {"marker": "m"}}
    await client.chat_postMessage(
        channel=CHANNEL, thread_ts=question.ts, text="Hi", metadata=metadata
    )

    async def last_metadata(**options):
        pages = await client.conversations_replies(channel=CHANNEL, ts=question.ts, **options)
        _, reply = [page["messages"][0] async for page in pages]
        return reply["metadata"]

    assert await last_metadata() == {"event_type": "reply"}
    assert await last_metadata(include_all_metadata=True) == metadata
    history = await client.conversations_history(channel=CHANNEL)
    assert (history["messages"][0]["reply_count"], history["has_more"]) == (1, False)


async def test_a_reply_to_a_deleted_parent_lands_at_top_level(slack, client):
    question = await slack.say("Hello")
    await question.delete()
    posted = await client.chat_postMessage(channel=CHANNEL, thread_ts=question.ts, text="Hi")
    assert "thread_ts" not in posted["message"]


async def test_a_lost_reply_is_stored_and_a_swallowed_post_is_not(slack, client):
    slack.drop_next_reply()
    slack.swallow_next()
    for text in ("stored", "swallowed"):
        with pytest.raises(aiohttp.ClientError):
            await client.chat_postMessage(channel=CHANNEL, text=text)
    assert [post.text for post in slack.posts] == ["stored"]


async def test_a_held_post_takes_effect_on_release(slack, client):
    hold = slack.hold_next()
    posting = asyncio.create_task(client.chat_postMessage(channel=CHANNEL, text="Hi"))
    await hold.reached()
    assert not slack.posts
    hold.release()
    assert (await posting)["ts"] == slack.posts[0].ts


async def test_a_file_needs_the_token(slack):
    file = File("notes.txt", b"secret")
    await slack.say("", files=[file])
    async with aiohttp.request("GET", file.url) as reply:
        assert (reply.status, reply.content_type) == (200, "text/html")
    token = {"authorization": f"Bearer {BOT_TOKEN}"}
    async with aiohttp.request("GET", file.url, headers=token) as reply:
        assert await reply.read() == b"secret"


async def test_the_real_socket_client_gets_envelopes_until_the_socket_goes_silent(slack, client):
    async def acknowledge(socket, request):
        await socket.send_socket_mode_response({"envelope_id": request.envelope_id})

    socket = SocketModeClient(APP_TOKEN, web_client=client)
    socket.socket_mode_request_listeners.append(acknowledge)
    slack.events.over_socket = True
    await socket.connect()
    try:
        await slack.socket.connected()
        assert (await slack.mention("Hello")).statuses == [200, 200]
        slack.socket.go_silent()
        assert (await slack.say("Hello?")).statuses == [NO_ANSWER]
    finally:
        await socket.close()
