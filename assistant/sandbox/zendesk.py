"""A local Zendesk that refuses what the real one refuses, and everything that writes."""

import secrets
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from aiohttp import web

from assistant.sandbox.serving import Json

CLIENT_ID, CLIENT_SECRET = "assistant", "sandbox-zendesk-secret"
CUSTOMER, AGENT, ORGANISATION, PLAN_FIELD = 11, 22, 33, 44
STATUSES = ("new", "open", "pending", "hold", "solved", "closed")

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _written(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _error(status: int, name: str, **headers: str) -> web.Response:
    return web.json_response({"error": name}, status=status, headers=headers)


class Zendesk:
    def __init__(self) -> None:
        self.url = ""
        self.tickets: dict[int, Json] = {}
        self.comments: dict[int, list[Json]] = {}
        self.records: dict[str, list[Json]] = {
            "users": [
                {"id": CUSTOMER, "name": "Ann Lee", "role": "end-user"},
                {"id": AGENT, "name": "Bora Kim", "role": "agent"},
            ],
            "organizations": [{"id": ORGANISATION, "name": "Acme"}],
        }
        self.page_size = 100
        self.rate_limit = 200  # a minute
        self.is_admin = True
        self.tokens: set[str] = set()  # clear it to expire them
        self.calls: list[str] = []  # paths
        self._faults: list[tuple[str, web.Response]] = []
        self._searches = secrets.token_hex(4)
        self.app = web.Application(middlewares=[self._gate])
        self.app.add_routes(
            [
                web.post("/oauth/tokens", self._sign_in),
                web.get("/api/v2/incremental/tickets/cursor", self._export),
                web.get("/api/v2/search/export", self._search),
                web.get(r"/api/v2/tickets/{id:\d+}", self._ticket),
                web.get(r"/api/v2/tickets/{id:\d+}/comments", self._comments),
                web.get("/api/v2/{kind:users|organizations}/show_many", self._show_many),
                web.get("/api/v2/ticket_fields", self._fields),
            ]
        )

    def environment(self) -> dict[str, str]:
        return {
            "ZENDESK_URL": self.url,
            "ZENDESK_CLIENT_ID": CLIENT_ID,
            "ZENDESK_CLIENT_SECRET": CLIENT_SECRET,
        }

    def add(
        self,
        subject: str,
        text: str = "Help",
        *,
        age: float = 3600,
        public: bool = True,
        **fields: object,
    ) -> int:
        """`age` is in seconds. The export leaves out the last minute."""
        number = len(self.tickets) + 1
        self.tickets[number] = {
            "id": number,
            "subject": subject,
            "description": text,
            "status": "open",
            "priority": None,
            "tags": [],
            "via": {"channel": "email"},
            "custom_fields": [],
            "requester_id": CUSTOMER,
            "assignee_id": None,
            "organization_id": ORGANISATION,
            "created_at": _written(time.time() - age),
            **fields,
        }
        self.comments[number] = []
        self.comment(number, text, age=age, public=public, author_id=CUSTOMER if public else AGENT)
        return number

    def comment(self, number: int, text: str, *, age: float = 61, **fields: object) -> None:
        comment = {"body": text, "plain_body": text, "public": True, "author_id": AGENT}
        self.comments[number].append(comment | {"created_at": _written(time.time() - age)} | fields)
        self.change(number, age=age)

    def change(self, number: int, *, age: float = 61, **fields: object) -> None:
        """Give `status="deleted"` to delete it."""
        when = time.time() - age
        self.tickets[number] |= {"updated_at": _written(when), "generated_timestamp": when} | fields

    def fail_next(
        self, path_ending: str, status: int, error: str = "Fault", retry_after: int = 1
    ) -> None:
        headers = {"Retry-After": str(retry_after)} if status == 429 else {}
        self._faults.append((path_ending, _error(status, error, **headers)))

    def expire_searches(self) -> None:
        self._searches = secrets.token_hex(4)

    @web.middleware
    async def _gate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.calls.append(request.path)
        for fault in self._faults:
            if request.path.endswith(fault[0]):
                self._faults.remove(fault)
                return fault[1]
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path != "/oauth/tokens" and token not in self.tokens:
            return _error(401, "invalid_token")
        response = await handler(request)
        response.headers["X-Rate-Limit"] = str(self.rate_limit)
        return response

    async def _sign_in(self, request: web.Request) -> web.Response:
        given = await request.json()
        if (given.get("client_id"), given.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return _error(401, "invalid_client")
        if (given.get("grant_type"), given.get("scope")) != ("client_credentials", "read"):
            return _error(400, "invalid_scope")
        self.tokens.add(token := secrets.token_hex(16))
        lifetime = {"expires_in": given["expires_in"]} if "expires_in" in given else {}
        return web.json_response({"access_token": token, "token_type": "bearer", **lifetime})

    async def _export(self, request: web.Request) -> web.Response:
        query, newest = request.query, time.time() - 60
        if not self.is_admin:
            return _error(403, "Forbidden")
        if ("cursor" in query) == ("start_time" in query):
            return _error(400, "InvalidPaginationParameter")
        if int(query.get("start_time", 0)) > newest:
            return _error(422, "StartTimeTooRecent")
        since, _, number = (query.get("cursor") or f"{query['start_time']}_0").partition("_")
        places = sorted((t["generated_timestamp"], t["id"]) for t in self.tickets.values())
        left = [p for p in places if (float(since), int(number)) < p and p[0] <= newest]
        page = left[: min(self.page_size, int(query.get("per_page", 1000)))]
        return web.json_response(
            {
                "tickets": [self.tickets[number] for _, number in page],
                "after_cursor": "{}_{}".format(*page[-1]) if page else None,
                "end_of_stream": page == left,
            }
        )

    async def _search(self, request: web.Request) -> web.Response:
        if request.query.get("filter[type]") != "ticket":
            return _error(400, "invalid")
        found = [t for t in reversed(self.tickets.values()) if t["status"] in STATUSES]
        for term in request.query["query"].split():
            if term.startswith("updated>"):
                found = [t for t in found if t["updated_at"][:10] > term[8:]]
            elif term[:7] in ("status<", "status>"):
                rank = STATUSES.index(term[7:])
                wanted = STATUSES[:rank] if term[6] == "<" else STATUSES[rank + 1 :]
                found = [t for t in found if t["status"] in wanted]
            else:
                return _error(400, "invalid")
        return self._paged(request, "results", found)

    async def _ticket(self, request: web.Request) -> web.Response:
        ticket = self._live(request)
        return web.json_response({"ticket": ticket}) if ticket else _error(404, "RecordNotFound")

    async def _comments(self, request: web.Request) -> web.Response:
        if ticket := self._live(request):
            return self._paged(request, "comments", self.comments[ticket["id"]])
        return _error(404, "RecordNotFound")

    async def _show_many(self, request: web.Request) -> web.Response:
        kind, ids = request.match_info["kind"], request.query["ids"].split(",")
        if len(ids) > 100:
            return _error(400, "TooManyValues")
        return web.json_response({kind: [r for r in self.records[kind] if str(r["id"]) in ids]})

    async def _fields(self, request: web.Request) -> web.Response:
        return self._paged(request, "ticket_fields", [{"id": PLAN_FIELD, "title": "Plan"}])

    def _live(self, request: web.Request) -> Json | None:
        ticket = self.tickets.get(int(request.match_info["id"]))
        return ticket if ticket and ticket["status"] != "deleted" else None

    def _paged(self, request: web.Request, name: str, items: list[Json]) -> web.Response:
        size = int(request.query.get("page[size]", 0))
        era, _, start = request.query.get("page[after]", f"{self._searches}_0").partition("_")
        if not 0 < size <= 100 or era != self._searches:
            return _error(400, "InvalidPaginationParameter")
        end = int(start) + min(size, self.page_size)
        meta = {"has_more": end < len(items), "after_cursor": f"{era}_{end}"}
        return web.json_response({name: items[int(start) : end], "meta": meta})
