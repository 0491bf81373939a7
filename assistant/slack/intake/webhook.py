"""Events over HTTP, through Bolt's request and its signature check.

The rest of Bolt's chain is left out: it can answer 200 for an event that nobody has stored.
"""

import json
import logging
from collections.abc import Awaitable, Callable

from slack_bolt import BoltResponse
from slack_bolt.middleware.async_builtins import AsyncRequestVerification
from slack_bolt.request.async_request import AsyncBoltRequest
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from assistant.slack.manifest import EVENTS_PATH
from assistant.slack.posts import Json

MAX_BODY = 1024 * 1024
SIGNED = ("x-slack-request-timestamp", "x-slack-signature")
# Bolt reads the body's fields without checking them.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError, ClientDisconnect)


def route(signing_secret: str, receive: Callable[[Json, int], Awaitable[int]]) -> Route:
    quiet = logging.getLogger("slack_bolt")
    quiet.setLevel(logging.ERROR)  # below that it logs bodies
    verification = AsyncRequestVerification(signing_secret, quiet)

    async def events(request: Request) -> Response:
        async def verified() -> BoltResponse:
            match signed.body:
                case {"type": "url_verification", "challenge": str(challenge)}:
                    return BoltResponse(status=200, body=json.dumps({"challenge": challenge}))
                case {"type": "url_verification"}:
                    return BoltResponse(status=400)
            retry = request.headers.get("x-slack-retry-num", "")[:3]
            status = await receive(signed.body, int(retry) if retry.isdecimal() else 0)
            return BoltResponse(status=status)

        headers = {name: request.headers.get(name, "") for name in SIGNED}
        try:
            signed = AsyncBoltRequest(
                body=(await request.body()).decode(),
                headers={**headers, "content-type": "application/json"},
            )
        except MALFORMED:
            return Response(status_code=400)
        unsigned = BoltResponse(status=401)
        answer = await verification.async_process(req=signed, resp=unsigned, next=verified)
        return Response(answer.body, answer.status, media_type="application/json")

    return Route(EVENTS_PATH, events, methods=["POST"], max_body_size=MAX_BODY)
