"""GitHub never sends an event again by itself, so whatever is valid is committed, at any load."""

import hashlib
import hmac
import logging
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from assistant.github.pulls import Repository, User
from assistant.store import Unavailable

log = logging.getLogger(__name__)

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger
WAKING = ("opened", "reopened", "synchronize", "ready_for_review")


@dataclass(frozen=True)
class Event:
    """Only says where to look: payloads come late and out of order."""

    id: str
    repo: str
    number: int
    asked_by: str = ""  # who commented /review


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None

    def command(self, repo: str, number: int) -> Event | None:
        if self.user and re.match(r"\s*/review(\s|$)", self.body or "", re.IGNORECASE):
            return Event(f"comment:{repo}:{self.id}", repo, number, self.user.login)
        return None


class _Numbered(BaseModel):
    number: Annotated[int, Field(gt=0, lt=2**31)]
    pull_request: Any = None  # an issue has this if it is a pull request


class _Payload(BaseModel):
    action: str
    repository: Repository
    pull_request: _Numbered | None = None
    issue: _Numbered | None = None
    comment: Comment | None = None
    changes: dict[str, Any] | None = None


def event_of(kind: str, delivery_id: str, body: bytes) -> Event | None:
    if kind not in ("pull_request", "issue_comment"):
        return None
    if body.startswith(b"payload="):  # the content type that GitHub's form offers first
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    payload = _Payload.model_validate_json(body)
    repo, action = payload.repository.full_name.lower(), payload.action
    retargeted = action == "edited" and "base" in (payload.changes or {})
    if kind == "pull_request" and payload.pull_request and (action in WAKING or retargeted):
        return Event(f"delivery:{delivery_id}", repo, payload.pull_request.number)
    issue = payload.issue
    if action == "created" and payload.comment and issue and issue.pull_request is not None:
        return payload.comment.command(repo, issue.number)
    return None


def route(
    secret: str, repos: Collection[str], accept: Callable[[Event], Awaitable[object]]
) -> Route:
    """The answers are for the person who reads the webhook's recent deliveries on GitHub."""

    async def receive(request: Request) -> PlainTextResponse:
        body, headers = await request.body(), request.headers
        signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        given = headers.get("x-hub-signature-256", "")
        if not hmac.compare_digest(given.encode(), f"sha256={signature}".encode()):
            log.warning("webhook with a wrong signature")
            return PlainTextResponse("The signature does not fit GITHUB_WEBHOOK_SECRET.", 401)
        delivery_id = headers.get("x-github-delivery", signature)[:100]
        try:
            event = event_of(headers.get("x-github-event", ""), delivery_id, body)
        except ValidationError:
            return PlainTextResponse("The body is not the JSON of such an event.", 400)
        if not event:
            return PlainTextResponse("Ignored: this event starts no review.")
        if event.repo not in repos:
            return PlainTextResponse("Ignored: the repository is not in ASSISTANT_REVIEW_REPOS.")
        try:
            await accept(event)
        except Unavailable:
            return PlainTextResponse("The event could not be stored. Redeliver it.", 500)
        return PlainTextResponse("Accepted.", 202)

    return Route("/github/webhook", receive, methods=["POST"], max_body_size=MAX_BYTES)
