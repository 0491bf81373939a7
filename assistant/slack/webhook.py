"""Events over HTTP, through Bolt."""

import logging
from collections.abc import Awaitable, Callable

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.middleware.async_middleware import AsyncMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from assistant.slack.api import Api
from assistant.slack.posts import Json

MAX_BODY = 1024 * 1024
HEADERS = ("x-slack-request-timestamp", "x-slack-signature", "x-slack-retry-num")

Receive = Callable[[Json, int], Awaitable[int]]


class _Handover(AsyncMiddleware):
    """Follows Bolt's signature check and ends its chain.

    What comes later in that chain can answer 200 for an event that nobody has stored.
    """

    def __init__(self, receive: Receive) -> None:
        self._receive = receive

    async def async_process(
        self, *, req: AsyncBoltRequest, resp: BoltResponse, next: object
    ) -> BoltResponse:
        match req.body:
            case {"type": "url_verification", "challenge": str(challenge)}:
                return BoltResponse(status=200, body={"challenge": challenge})
            case {"type": "url_verification"}:
                return BoltResponse(status=400)
        retry = req.headers.get("x-slack-retry-num", [""])[0][:3]
        status = await self._receive(req.body, int(retry) if retry.isdecimal() else 0)
        return BoltResponse(status=status)


def route(api: Api, signing_secret: str, receive: Receive) -> Route:
    quiet = logging.getLogger("slack_bolt")
    quiet.setLevel(logging.ERROR)  # below that it logs bodies
    bolt = AsyncApp(
        name="slack_bolt.app",  # Bolt sets the level of the logger that has this name
        logger=quiet,
        client=api.client,
        signing_secret=signing_secret,
        process_before_response=True,
        ssl_check_enabled=False,
        before_authorize=_Handover(receive),
    )

    async def events(request: Request) -> Response:
        headers = {name: request.headers[name] for name in HEADERS if name in request.headers}
        try:
            body = (await request.body()).decode()
            parsed = AsyncBoltRequest(
                body=body, headers={**headers, "content-type": "application/json"}
            )
            # Bolt lets a certificate check pass unsigned.
            if not isinstance(parsed.body, dict) or "ssl_check" in parsed.body:
                return Response(status_code=400)
        except (
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
            RecursionError,
            ClientDisconnect,
        ):
            return Response(status_code=400)  # Bolt reads the body's fields without checking them
        answer = await bolt.async_dispatch(parsed)
        return Response(answer.body, answer.status, media_type="application/json")

    return Route("/slack/events", events, methods=["POST"], max_body_size=MAX_BODY)
