"""A local Messages API that answers from a queue, a function or a script."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from assistant.sandbox.model import stream
from assistant.sandbox.model.prompt import Cache, Prompt, count_tokens
from assistant.sandbox.model.replies import Answer, Failure, Raw, Reply
from assistant.sandbox.model.rules import MAX_OUTPUT_TOKENS, objections
from assistant.sandbox.model.script import scripted
from assistant.sandbox.serving import Hold, Json, hang_up

API_KEY = "sk-ant-sandbox"
MODELS = (
    *("claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2"),
    *("claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5"),
)


class Model:
    def __init__(self) -> None:
        self.url = ""
        self.key = API_KEY
        self.models = list(MODELS)
        self.context_window = 1_000_000
        self.delay = 0.0
        self.respond: Callable[[Json], Answer | None] = scripted
        self.requests: list[Json] = []
        self.rejections: list[str] = []
        self.usages: list[dict[str, int]] = []
        self.cache = Cache()
        self._queued: deque[Answer] = deque()
        self._holds: deque[Hold] = deque()
        self.app = web.Application(client_max_size=128 * 2**20, middlewares=[self._guard])
        self.app.router.add_post("/v1/messages", self._create)
        self.app.router.add_post("/v1/messages/count_tokens", self._count)
        self.app.router.add_get("/v1/models", self._list_models)
        self.app.router.add_get("/v1/models/{id}", self._get_model)

    def queue(self, *answers: Answer) -> None:
        """One answer for each of the next calls."""
        self._queued.extend(answers)

    def hold_next(self, times: int = 1) -> Hold:
        """The next calls wait for the release, whatever their answer is."""
        hold = Hold()
        self._holds.extend([hold] * times)
        return hold

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            if request.headers.get("x-api-key", bearer) != self.key:
                raise Failure(401, "invalid x-api-key")
            return await handler(request)
        except Failure as failure:
            return web.json_response(
                failure.to_json(), status=failure.status, headers=failure.headers
            )

    async def _create(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        self.requests.append(body)
        prompt = self._accepted(body, required="max_tokens")
        answer = self._queued.popleft() if self._queued else self.respond(body)
        if self._holds:
            await self._holds.popleft().keep()
        match answer:
            case Failure():
                raise answer
            case Raw(data, status, content_type, headers):
                headers = {"content-type": content_type} | headers
                return web.Response(body=data, status=status, headers=headers)
            case str() | dict():
                answer = Reply(answer)
            case None:
                answer = scripted(body)
        message = self._message(prompt, answer)
        if answer.hold:
            await answer.hold.keep()
        if delay := answer.delay or self.delay:
            await asyncio.sleep(delay)
        return await _send(request, message, answer, streamed=bool(body.get("stream")))

    async def _count(self, request: web.Request) -> web.Response:
        prompt = self._accepted(await request.json(), required="model")
        return web.json_response({"input_tokens": prompt.tokens})

    async def _list_models(self, request: web.Request) -> web.Response:
        return web.json_response({"data": list(map(self._info, self.models)), "has_more": False})

    async def _get_model(self, request: web.Request) -> web.Response:
        return web.json_response(self._info(request.match_info["id"]))

    def _info(self, model: str) -> Json:
        if model not in self.models:
            raise Failure(404, f"model: {model}")
        limits = {"max_input_tokens": self.context_window, "max_tokens": MAX_OUTPUT_TOKENS}
        names = {"type": "model", "id": model, "display_name": model}
        return names | limits | {"created_at": "2026-01-01T00:00:00Z"}

    def _accepted(self, body: Json, required: str) -> Prompt:
        try:
            self._info(body["model"])
            prompt = Prompt(body)
            objection = next(objections(prompt, self.context_window), None)
            if required not in body:
                objection = f"{required}: Field required"
        except (LookupError, TypeError, AttributeError) as error:
            objection = f"The request is malformed: {error!r}"
        if objection:
            self.rejections.append(objection)
            raise Failure(400, objection)
        return prompt

    def _message(self, prompt: Prompt, reply: Reply) -> Json:
        content = reply.content
        if prompt.request.get("tool_choice", {}).get("type") == "none" and not reply.disobey:
            content = [block for block in content if block["type"] != "tool_use"]
        calls_tools = any(block["type"] == "tool_use" for block in content)
        output = {"output_tokens": max(1, sum(map(count_tokens, content)))}
        self.usages.append(self.cache.use(prompt) | output | reply.usage)
        return {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": prompt.request["model"],
            "content": prompt.sign(content),
            "stop_reason": reply.stop_reason or ("tool_use" if calls_tools else "end_turn"),
            "stop_sequence": None,
            "usage": self.usages[-1],
        }


async def _send(
    request: web.Request, message: Json, reply: Reply, *, streamed: bool
) -> web.StreamResponse:
    body = stream.encode(message, reply) if streamed else json.dumps(message).encode()
    headers = {"content-type": "text/event-stream" if streamed else "application/json"}
    if not reply.reset:
        return web.Response(body=body, headers=headers)
    response = web.StreamResponse(headers=headers)
    with suppress(ConnectionError):
        await response.prepare(request)
        await response.write(body)
    hang_up(request)
    return response
