"""A local GitHub, as strict as the real one is documented to be."""

import hashlib
import hmac
import json
import uuid
from collections.abc import Callable
from functools import partial

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from assistant.sandbox.github.accounts import TOKEN, Accounts
from assistant.sandbox.github.endpoints import ROUTES, Call, Paged, Refusal
from assistant.sandbox.github.repository import Repository
from assistant.sandbox.serving import Json, hang_up
from assistant.sandbox.slack.faults import Fault, Faults

REPOSITORY = "acme/shop"
WEBHOOK_SECRET = "sandbox-webhook-secret"
NO_ANSWER = 0


class GitHub(Faults):
    """A fault names an endpoint: `drop_next_reply("create_review")`."""

    def __init__(self) -> None:
        super().__init__()
        self.url = ""
        self.hook_url = ""  # empty: events are lost
        self.page_size = 100
        self.tree_entries = 100_000
        self.calls: list[str] = []  # the endpoints' names
        self.repositories: dict[str, Repository] = {}
        self.repo = self.repository(REPOSITORY)
        self.app = web.Application(middlewares=[self._guard])
        self.accounts = Accounts(self.app)
        for method, path, endpoint in ROUTES:
            route, answer = f"/repos/{{owner}}/{{name}}/{path}", partial(self._answer, endpoint)
            self.app.router.add_route(method, route, answer, name=endpoint.__name__)

    def repository(self, name: str) -> Repository:
        return self.repositories.setdefault(name.lower(), Repository(name, self._announce))

    def environment(self, *, reviews: bool = False) -> dict[str, str]:
        reviewer = {
            "GITHUB_WEBHOOK_SECRET": WEBHOOK_SECRET,
            "ASSISTANT_REVIEW_REPOS": ",".join(self.repositories),
            "ASSISTANT_REVIEW_DEBOUNCE_SECONDS": "0",
        }
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN} | (reviewer if reviews else {})

    async def deliver(self, event: str, body: bytes, headers: dict[str, str] | None = None) -> int:
        """Signs it and sends it once, as GitHub does. Gives the status of the answer."""
        signature = hmac.new(WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={signature}",
        } | (headers or {})
        timeout = aiohttp.ClientTimeout(total=10)
        try:
            async with aiohttp.request(
                "POST", self.hook_url, data=body, headers=headers, timeout=timeout
            ) as reply:
                return reply.status
        except aiohttp.ClientError, TimeoutError:
            return NO_ANSWER

    async def _announce(self, event: str, payload: Json) -> int:
        return (
            await self.deliver(event, json.dumps(payload).encode()) if self.hook_url else NO_ANSWER
        )

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.calls.append(name := request.match_info.route.name or request.path)
        fault = (self.faults[name].popleft() if self.faults[name] else None) or Fault(stored=True)
        if request.headers.get("x-github-api-version") != "2022-11-28":
            return _error(400, "The sandbox speaks only version 2022-11-28.")
        if fault.hold and not fault.stored:
            await fault.hold.keep()
        response: web.StreamResponse = web.Response()
        if fault.stored or fault.hold:
            try:
                response = await handler(request)
            except Refusal as refusal:
                response = _error(refusal.status, refusal.message)
        if fault.hold and fault.stored:
            await fault.hold.keep()
        if fault.error == 429:  # GitHub mostly says it with a 403
            response = _error(403, "You have exceeded a secondary rate limit.")
            response.headers["retry-after"] = f"{fault.retry_after:.0f}"
        elif fault.error:
            response = _error(int(fault.error), Refusal.message)
        return hang_up(request) if fault.hang_up else response

    async def _answer(
        self, endpoint: Callable[[Call], Json | Paged], request: web.Request
    ) -> web.Response:
        login = self.accounts.login(request)
        if not (repo := self.repositories.get("{owner}/{name}".format(**request.match_info))):
            raise Refusal(404, "Not Found")
        body = await request.json() if request.method == "POST" else {}
        answer = endpoint(Call(request, repo, login, body, self.tree_entries))
        response = (
            self._page(request, answer) if isinstance(answer, Paged) else web.json_response(answer)
        )
        etag = f'"{hashlib.sha256((response.text or "").encode()).hexdigest()}"'
        response.headers["ETag"] = etag
        return (
            web.Response(status=304) if request.headers.get("if-none-match") == etag else response
        )

    def _page(self, request: web.Request, paged: Paged) -> web.Response:
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page = int(request.query.get("page", 1))
        items = paged.items[(page - 1) * size : page * size]
        response = web.json_response({paged.key: items} if paged.key else items)
        if page * size < len(paged.items):
            response.headers["Link"] = f'<{request.url.update_query(page=page + 1)}>; rel="next"'
        return response


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)
