"""The console's routes, and what guards them."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from assistant.console import actions, pages
from assistant.console.rendering import render
from assistant.console.session import Cookies, Session, same
from assistant.core.decisions import NotOpen
from assistant.core.text import clean
from assistant.operate import metrics
from assistant.store import Store, Transaction, Unavailable

log = logging.getLogger(__name__)

FORM_BYTES = 8192
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Console:
    """An ASGI app."""

    def __init__(
        self, store: Store, cookies: Cookies, faults: Callable[[], Awaitable[Sequence[str]]]
    ) -> None:
        self.metrics = metrics.Metrics()
        self._store = store
        self._cookies = cookies
        self._faults = faults
        forms = {"/login": self._login, "/logout": self._logout, actions.PATH: self._decide}
        self._app = Starlette(
            routes=[
                *(Route(path, self._page(view)) for path, view in pages.VIEWS.items()),
                *(
                    Route(p, f, methods=["POST"], max_body_size=FORM_BYTES)
                    for p, f in forms.items()
                ),
                Route("/login", self._login_form),
                Route("/metrics", self._scrape),
                Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            ],
            exception_handlers=dict.fromkeys((HTTPException, NotOpen, Unavailable), _problem),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await self._app(scope, receive, with_headers)

    def _page(self, view: pages.View) -> Callable[[Request], Awaitable[Response]]:
        async def show(request: Request) -> Response:
            here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
            if not (session := self._cookies.session(request)):
                return RedirectResponse(f"/login?{urlencode({'next': here})}", 303)
            notice = self._cookies.notice(request)
            faults = await self._faults() if view is pages.first else ()
            around = {"session": session, "notice": notice, "path": here, "faults": faults}
            response = HTMLResponse(await self._store.read(_rendered, view, request, around))
            if notice:
                self._cookies.drop(response, "notice")
            return response

        return show

    async def _login_form(self, request: Request) -> Response:
        to = request.query_params.get("next", "/")
        return HTMLResponse(render("login", next=to, operator="", problem=""))

    async def _login(self, request: Request) -> Response:
        form = await _form(request)
        operator, to = " ".join(form.get("operator", "").split())[:60], _local(form)
        if not self._cookies.is_token(form.get("token", "")):
            log.warning("console sign-in refused")
            problem = "That is not the console's token."
        elif not operator:
            problem = "Give your name."
        else:
            response = RedirectResponse(to, 303)
            self._cookies.sign_in(response, operator)
            return response
        return HTMLResponse(render("login", next=to, operator=operator, problem=problem), 403)

    async def _logout(self, request: Request) -> Response:
        await self._submitted(request)
        response = RedirectResponse("/login", 303)
        self._cookies.drop(response, "session")
        return response

    async def _decide(self, request: Request) -> Response:
        session, form = await self._submitted(request)
        notice = await actions.perform(self._store, session.operator, **request.path_params)
        response = RedirectResponse(_local(form), 303)
        self._cookies.notify(response, notice)
        return response

    async def _submitted(self, request: Request) -> tuple[Session, dict[str, str]]:
        session, form = self._cookies.session(request), await _form(request)
        if not (session and same(form.get("csrf", ""), session.csrf)):
            raise HTTPException(403, "That form is out of date, so nothing was changed.")
        return session, form

    async def _scrape(self, request: Request) -> Response:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and self._cookies.is_token(token)):
            wanted = "Send ASSISTANT_CONSOLE_TOKEN as the bearer token.\n"
            return PlainTextResponse(wanted, 401, {"WWW-Authenticate": "Bearer"})
        text = self.metrics.text(await self._faults(), await self._store.read(metrics.stored))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _rendered(tx: Transaction, view: pages.View, request: Request, around: dict[str, Any]) -> str:
    """Runs on a reader's thread, so that no page holds up an ACK."""
    template, values = view(tx, request)
    return render(template, **pages.frame(tx, request) | around | values)


async def _form(request: Request) -> dict[str, str]:
    async with request.form(max_files=0) as form:
        return {name: clean(str(value)) for name, value in form.items()}


def _local(form: dict[str, str]) -> str:
    """Where to go next. Never another site."""
    return "/" + form.get("next", "").lstrip("/\\")


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status = error.status_code
        text = "There is no such page." if status == 404 else error.detail
    else:
        status, text = 404 if isinstance(error, NotOpen) else 503, str(error)
    title = HTTPStatus(status).phrase.capitalize()
    return HTMLResponse(render("problem", title=title, problem=text), status)
