"""The built-in desk behind the HTTP contract, so that the bot needs no source's credentials."""

import hmac
from collections.abc import Awaitable, Callable

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from assistant.core.effects import Failed, Refused
from assistant.desk import contract
from assistant.desk.builtin import owner
from assistant.desk.builtin.desk import BuiltinDesk
from assistant.desk.contract import Filters, ItemId, Json, NewDraft
from assistant.store import Unavailable

MAX_BODY_BYTES = 200_000  # the longest draft fits even if every character is escaped
REFUSALS = {
    contract.NOT_FOUND: (404, "not_found"),
    contract.KEY_REUSED: (409, "key_reused"),
    contract.BAD_CURSOR: (400, "bad_cursor"),
    contract.NO_WORDS: (400, "query_has_no_words"),
}
_ITEM_ID: TypeAdapter[str] = TypeAdapter(ItemId)
_KEY: TypeAdapter[str] = TypeAdapter(contract.Key)


def application(desk: BuiltinDesk, token: str) -> Starlette:
    async def access(request: Request) -> Json:
        return {"allowed": True, "account": request.state.account}

    async def requests(request: Request) -> Json:
        return await desk.requests(Filters.model_validate(dict(request.query_params)))

    async def one_request(request: Request) -> Json:
        return await desk.request(_ITEM_ID.validate_python(request.path_params["id"]))

    async def save_draft(request: Request) -> Json:
        key = _KEY.validate_python(request.headers.get("Idempotency-Key"))
        return await desk.save_draft(key, NewDraft.model_validate_json(await request.body()))

    def route(method: str, path: str, answer: Callable[[Request], Awaitable[Json]]) -> Route:
        async def endpoint(request: Request) -> JSONResponse:
            return await _denial(request, desk, token) or JSONResponse(await answer(request))

        return Route(path, endpoint, methods=[method], max_body_size=MAX_BODY_BYTES)

    return Starlette(
        routes=[
            route("GET", "/v1/access", access),
            route("GET", "/v1/requests", requests),
            route("GET", "/v1/requests/{id}", one_request),
            route("GET", "/v1/stats", lambda _: desk.stats()),
            route("POST", "/v1/refresh", lambda _: desk.refresh()),
            route("POST", "/v1/drafts", save_draft),
        ],
        exception_handlers=dict.fromkeys(
            (Failed, ValidationError, ClientDisconnect, Unavailable), _explain
        ),
    )


async def _denial(request: Request, desk: BuiltinDesk, token: str) -> JSONResponse | None:
    """The owner is read for each request and never kept, so a revocation holds at once."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
        return _error(401, "unauthorized", "The bearer token is missing or wrong.")
    account = await desk.store.read(owner.get)
    if not account or not account.is_active:
        return _error(401, "unauthorized", "The owner's account is not active.")
    if not account.has_right:
        return _error(403, "forbidden", "The owner's right to the desk has been revoked.")
    request.state.account = account.account
    return None


async def _explain(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Failed(failure=Refused() as refusal):
            return _error(*REFUSALS.get(refusal, (400, "refused")), refusal.reason)
        case ValidationError():
            named = [(".".join(map(str, e["loc"])) or "input", e["msg"]) for e in error.errors()]
            return _error(400, "bad_request", "; ".join(f"{at}: {why}" for at, why in named))
        case ClientDisconnect():
            return _error(400, "bad_request", "The body was cut short.")
    return _error(503, "unavailable", "The desk's database is away. Try again with the same key.")


def _error(status: int, code: str, message: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"error": code, "message": message}, status, headers)
