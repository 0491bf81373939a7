"""Who is calling: a person's token, a workflow's, or a GitHub App."""

import secrets
import time

from aiohttp import web
lazy import jwt

from assistant.sandbox.github.endpoints import Refusal
from assistant.sandbox.github.repository import user

TOKEN, WORKFLOW_TOKEN = "ghp_sandbox", "ghs_sandbox"
APP_ID, APP_SLUG = "4242", "sandbox-reviewer"


class Accounts:
    def __init__(self, app: web.Application) -> None:
        self.tokens = {TOKEN: "reviewer", WORKFLOW_TOKEN: "github-actions[bot]"}
        self.public_key = ""  # the App's, as PEM
        self.grants: list[object] = []  # what each installation token was narrowed to
        app.router.add_get("/user", self._user, name="user")
        app.router.add_get("/app", self._app, name="app")
        app.router.add_get("/repos/{owner}/{name}/installation", self._app, name="installation")
        app.router.add_post(f"/app/installations/{APP_ID}/access_tokens", self._grant, name="grant")

    def login(self, request: web.Request) -> str:
        if login := self.tokens.get(_bearer(request)):
            return login
        raise Refusal(401, "Bad credentials")

    async def _user(self, request: web.Request) -> web.Response:
        if (login := self.login(request)).endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return web.json_response(user(login))

    async def _app(self, request: web.Request) -> web.Response:
        self._check_jwt(request)
        return web.json_response({"id": int(APP_ID), "slug": APP_SLUG})

    async def _grant(self, request: web.Request) -> web.Response:
        self._check_jwt(request)
        self.grants.append(await request.json())
        token = f"ghs_{secrets.token_urlsafe(190)}.{secrets.token_urlsafe(190)}"
        self.tokens[token] = f"{APP_SLUG}[bot]"
        return web.json_response({"token": token}, status=201)

    def _check_jwt(self, request: web.Request) -> None:
        try:
            key = jwt.Key.load(self.public_key, "RS256")
            claims = jwt.decode(_bearer(request), key, ["RS256"], issuer=APP_ID)
        except jwt.PyJWTError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")


def _bearer(request: web.Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ")
