import json
import socket

import pytest
from aiohttp import web

from assistant.core.budget import Usage
from assistant.core.effects import Ambiguous, Done, NotSent, Refused
from assistant.core.logs import JsonFormatter
from assistant.core.model import Request
from assistant.core.transcript import Attachment, Message, Stop
from assistant.model.claude import open_claude
from assistant.model.stream import collect
from assistant.sandbox import Failure, Raw, Reply
from assistant.settings.model import ModelSettings

REQUEST = Request("claude-sonnet-5-6", "Help.", (), True, [Message("Hello")], 10, 16_000)


async def test_a_request_is_streamed_cached_and_has_no_sampling_or_thinking_setting(model, sandbox):
    await model.complete(REQUEST)
    (sent,) = sandbox.model.requests
    assert set(sent) == {"model", "max_tokens", "stream", "system", "messages"}
    assert json.dumps(sent).count("cache_control") == 2


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        (Failure(429, "slow", headers={"retry-after": "7"}), NotSent("http_429", 7)),
        (Failure(429, "slow", headers={"retry-after": "soon"}), NotSent("http_429")),
        (Failure(429, "no", headers={"x-should-retry": "false"}), Refused("http_429")),
        (Failure(423, "soon", headers={"x-should-retry": "true"}), NotSent("http_423")),
        (Failure(529, "busy"), NotSent("overloaded")),
        (Failure(500, "oops", headers={"x-should-retry": "true"}), Ambiguous("http_500")),
        (Raw(b"<html>", status=502, content_type="text/html"), Ambiguous("http_502")),
        (Reply("Half", error="overloaded_error"), Ambiguous("stream_error")),
        (Failure(403, "no"), Refused("http_403")),
        (Failure(400, "prompt is too long: 2 > 1 maximum"), Refused("prompt_too_long")),
        (
            Failure(400, "no", fields={"details": {"error_code": "media_processing_failed"}}),
            Refused("bad_attachment"),
        ),
    ],
)
async def test_each_error_has_one_outcome_and_the_sdk_never_retries(
    model, sandbox, failure, outcome
):
    sandbox.model.queue(failure)
    assert await model.complete(REQUEST) == outcome
    assert len(sandbox.model.requests) == 1


async def test_only_a_connection_that_was_never_made_is_unbilled(env, sandbox):
    async def hang_up(request):
        await request.read()
        request.transport.abort()
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/messages", hang_up)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = f"http://127.0.0.1:{closed.getsockname()[1]}", await sandbox.serve(app)
        for url, kind in zip(urls, (NotSent, Ambiguous), strict=True):
            async with open_claude(ModelSettings.load(env | {"ANTHROPIC_BASE_URL": url})) as model:
                assert isinstance(await model.complete(REQUEST), kind)


async def test_a_whole_answer_stands_if_the_connection_drops_after_it():
    async def events():
        text = {"type": "text", "text": "Whole."}
        yield {"type": "content_block_start", "index": 0, "content_block": text}
        yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
        yield {"type": "message_stop"}
        raise ConnectionResetError

    assert (await collect(events(), REQUEST.model)).text == "Whole."


async def test_a_request_that_could_not_be_made_is_unbilled(model, sandbox, monkeypatch):
    async def expired(request):
        raise PermissionError

    await model.complete(REQUEST)
    monkeypatch.setattr(model._client, "_prepare_request", expired)
    assert await model.complete(REQUEST) == NotSent("PermissionError")
    assert len(sandbox.model.requests) == 1


async def test_an_error_leaves_its_id_and_field_in_the_log_but_no_words(model, sandbox, caplog):
    sandbox.model.queue(Failure(400, "tools.3.name: private words", {"request-id": "req_1"}))
    await model.complete(REQUEST)
    (line,) = map(JsonFormatter().format, caplog.records)
    clues = {"request_id": "req_1", "field": "tools.3.name", "type": "invalid_request_error"}
    assert json.loads(line).items() >= clues.items()
    assert "private" not in line


async def test_an_unknown_model_is_never_free_and_prices_can_be_overridden(env):
    million = Usage(1_000_000)
    settings = ModelSettings.load(env | {"ASSISTANT_PRICES": '{"mine": [3, 15, 0.3]}'})
    async with open_claude(settings) as model:
        names = "mine", "claude-sonnet-5-6", "claude-sonnet-5-6-x", "claude-haiku-5-5"
        assert [model.cost(name, million) for name in names] == [3, 2, 8, 0.5]
        assert model.cost("claude-haiku-5-5", Usage(100_000)) == pytest.approx(0.01)


async def test_files_go_as_base64_before_the_text(model, sandbox):
    files = Attachment("a.png", "image/png", "AA==", 9), Attachment("b", "application/pdf", "", 9)
    await model.complete(Request(model.name, "", (), True, [Message("Hi", "", "", files)], 1, 9))
    content = sandbox.model.requests[0]["messages"][0]["content"]
    assert [block["type"] for block in content] == ["image", "document", "text"]


async def test_tokens_can_be_counted_for_nothing(model, sandbox):
    assert (await model.count_tokens(REQUEST)).value > 0
    assert sandbox.model.usages == []


async def test_recorded_streams_give_what_the_sdks_own_reader_gives(model, sandbox, shared):
    streams = sorted((shared / "anthropic").rglob("*.sse"))
    assert len(streams) >= 8
    stops = set()
    for stream in streams:
        sandbox.model.queue(Raw(stream.read_bytes()))
        outcome = await model.complete(REQUEST)
        if "error" in stream.name:
            assert outcome == Ambiguous("stream_error")
            continue
        assert isinstance(outcome, Done), stream.name
        turn = outcome.value
        stops.add(turn.stop)
        sandbox.model.queue(Raw(stream.read_bytes()))
        asked = {"model": model.name, "messages": [{"role": "user", "content": "Hi"}]}
        async with model._client.messages.stream(max_tokens=9, **asked) as typed:
            expected = await typed.get_final_message()
        assert turn.usage.output_tokens == expected.usage.output_tokens
        if turn.stop in (Stop.FINISHED, Stop.TOOLS):
            assert list(turn.blocks) == [block.to_dict() for block in expected.content]
        else:
            assert (turn.calls, turn.text) == ((), "")
    assert stops == {Stop.FINISHED, Stop.TOOLS, Stop.UNUSABLE, Stop.DECLINED}
