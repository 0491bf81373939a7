"""Events over HTTP. Bolt parses and verifies each request, and answers Slack's challenge."""

import logging
from collections.abc import Awaitable, Callable

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.middleware.async_middleware import AsyncMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from assistant.slack.api import Api
from assistant.slack.manifest import EVENTS_PATH
from assistant.slack.posts import Json

MAX_BODY = 1024 * 1024
MAX_HEADER = 100  # a far longer timestamp overflows Bolt's check of its age
RETRY = "x-slack-retry-num"
HEADERS = ("x-slack-request-timestamp", "x-slack-signature", RETRY)
# Bolt reads the body's fields without checking them.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError, ClientDisconnect)


class _Receiver(AsyncMiddleware):
    """Runs ahead of Bolt's authorization, whose failure is a 200 for an event that nobody kept."""

    def __init__(self, receive: Callable[[Json, int], Awaitable[int]]) -> None:
        self._receive = receive

    async def async_process(
        self,
        *,
        req: AsyncBoltRequest,
        resp: BoltResponse,
        next: Callable[[], Awaitable[BoltResponse]],
    ) -> BoltResponse:
        match req.body:
            case {"type": "url_verification", "challenge": str()}:
                return await next()
            case {"type": "url_verification"}:
                return BoltResponse(status=400)
        retry = req.headers[RETRY][0]
        status = await self._receive(req.body, int(retry) if retry.isdecimal() else 0)
        return BoltResponse(status=status)


def route(api: Api, signing_secret: str, receive: Callable[[Json, int], Awaitable[int]]) -> Route:
    quiet = logging.getLogger("slack_bolt")
    quiet.setLevel(logging.ERROR)  # below that it logs bodies
    bolt = AsyncApp(
        name=quiet.name,  # Bolt sets the level of the logger that has this name
        client=api.client,
        signing_secret=signing_secret,
        before_authorize=_Receiver(receive),
        ssl_check_enabled=False,  # it is for slash commands, and answers without a signature
        logger=quiet,
    )

    async def events(request: Request) -> Response:
        headers = {name: request.headers.get(name, "")[:MAX_HEADER] for name in HEADERS}
        try:
            signed = AsyncBoltRequest(
                body=(await request.body()).decode(),
                headers={**headers, "content-type": "application/json"},
            )
        except MALFORMED:
            return Response(status_code=400)
        answer = await bolt.async_dispatch(signed)
        return Response(answer.body, answer.status, media_type="application/json")

    return Route(EVENTS_PATH, events, methods=["POST"], max_body_size=MAX_BODY)
