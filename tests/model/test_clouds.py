"""The SDK's cloud clients, against local servers that speak each cloud's framing."""

import base64
import json
import struct
import zlib

import aiohttp
import pytest
from aiohttp import web

from assistant.core.model import Request
from assistant.core.transcript import Message
from assistant.model.claude import open_claude
from assistant.settings.model import ModelSettings

REQUEST = Request("claude-sonnet-5-6", "Help.", (), True, [Message("Hello")], 10, 100)


def aws_frames(stream):
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name, 7, len(value)) + value
        for name, value in ((b":message-type", b"event"), (b":event-type", b"chunk"))
    )
    for data in (line[6:] for line in stream.splitlines() if line.startswith(b"data: ")):
        payload = json.dumps({"bytes": base64.b64encode(data).decode()}).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
        yield frame + struct.pack(">I", zlib.crc32(frame))


@pytest.mark.parametrize(
    ("provider", "path"),
    [("bedrock", "/invoke-with-response-stream"), ("vertex", ":streamRawPredict")],
)
async def test_a_cloud_answers_through_the_same_code(sandbox, env, monkeypatch, provider, path):
    paths = []

    async def relay(request):
        paths.append(request.path)
        fields = await request.json() | {"model": REQUEST.model, "stream": True}
        del fields["anthropic_version"]
        url, key = f"{env['ANTHROPIC_BASE_URL']}/v1/messages", env["ANTHROPIC_API_KEY"]
        async with aiohttp.request("POST", url, json=fields, headers={"x-api-key": key}) as reply:
            stream = await reply.read()
        if provider == "vertex":
            return web.Response(body=stream, content_type="text/event-stream")
        framed = b"".join(aws_frames(stream))
        return web.Response(body=framed, content_type="application/vnd.amazon.eventstream")

    app = web.Application()
    app.router.add_post("/{path:.*}", relay)
    for name in ("AWS_REGION", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"):
        monkeypatch.setenv(name, "local")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up")
    given = {"ASSISTANT_PROVIDER": provider, "ANTHROPIC_BASE_URL": await sandbox.serve(app)}
    sandbox.model.queue("From a cloud.")
    async with open_claude(ModelSettings.load(given)) as model:
        model._client.access_token = "made-up"  # or Vertex would go looking for credentials
        assert (await model.complete(REQUEST)).value.text == "From a cloud."
    assert [seen.endswith(REQUEST.model + path) for seen in paths] == [True]
