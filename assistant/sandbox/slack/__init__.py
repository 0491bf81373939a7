"""A local Slack: one workspace with one installed app."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from assistant.sandbox.serving import Json, hang_up
from assistant.sandbox.slack.content import SlackError
from assistant.sandbox.slack.events import Events
from assistant.sandbox.slack.faults import Fault, Faults
from assistant.sandbox.slack.methods import Methods
from assistant.sandbox.slack.said import TWINS, Said
from assistant.sandbox.slack.socket_mode import SocketMode
from assistant.sandbox.slack.workspace import ALICE, BOT_USER, CHANNEL, File, Message, Workspace

BOT_TOKEN = "xoxb-sandbox"
APP_TOKEN = "xapp-sandbox"
LOGIN_PAGE = "<!DOCTYPE html><html><title>Slack</title><body>Sign in to Sandbox</body></html>"


@dataclass(frozen=True)
class Call:
    method: str
    arguments: Json


class Slack(Workspace, Faults):
    def __init__(self) -> None:
        Workspace.__init__(self)
        Faults.__init__(self)
        self.origin = ""
        self.token = BOT_TOKEN
        self.calls: list[Call] = []
        self.socket = SocketMode()
        self.events = Events(self.socket)
        self.api = Methods(self, self.events)
        self.api.by_name["apps.connections.open"] = self._open_connection
        self.app = web.Application(client_max_size=16 * 2**20)
        self.app.router.add_route("*", "/api/{method}", self._call)
        self.app.router.add_get("/files/{id}", self._download)
        self.app.router.add_get("/socket", self.socket.accept)

    @property
    def url(self) -> str:
        return f"{self.origin}/api/"

    def calls_to(self, method: str) -> list[Json]:
        """The arguments of each call of a method, failed calls included."""
        return [call.arguments for call in self.calls if call.method == method]

    async def say(
        self,
        text: str,
        *,
        user: str = ALICE,
        channel: str = CHANNEL,
        thread: Said | str | None = None,
        files: Sequence[File] = (),
        extra: Json | None = None,
        age: float = 0,
        events: Sequence[str] = TWINS,
        retry: int = 0,
        retries: bool = False,
    ) -> Said:
        """A person writes a message, and Slack tells the app."""
        if isinstance(thread, Said):
            channel, thread = thread.channel, thread.thread_ts
        for file in files:
            file.url = file.url or f"{self.origin}/files/{file.id}"
            self.files[file.id] = file
        message = Message(channel, self.next_ts(age), user, text, thread, files=list(files))
        message.extra.update(extra or {})
        said = Said(self.add(message), self, self.events)
        await said.deliver(events, retry=retry, retries=retries)
        return said

    async def mention(self, text: str, **options: Any) -> Said:
        """Like `say`, with the bot's name in front."""
        return await self.say(f"<@{BOT_USER}> {text}", **options)

    def _open_connection(self, arguments: Json) -> Json:
        return {"url": f"{self.origin.replace('http', 'ws', 1)}/socket"}

    async def _call(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments: Json = {**request.query, **await (request.json() if is_json else request.post())}
        self.calls.append(Call(method, arguments))
        token = _bearer(request) or arguments.get("token")

        fault = self._next_fault(method)
        result = self._run(method, token, arguments) if fault.stored else None
        if fault.hold:
            await fault.hold.keep()
        if (failure := _failure(fault, request)) is not None:
            return failure
        return web.json_response(
            result or self._run(method, token, arguments),
            headers={"x-oauth-scopes": ",".join(sorted(self.api.scopes))},
        )

    def _run(self, method: str, token: str | None, arguments: Json) -> Json:
        try:
            if method not in self.api.by_name:
                raise SlackError("unknown_method")
            if token not in (self.token, APP_TOKEN):
                raise SlackError("invalid_auth" if token else "not_authed")
            if (token == APP_TOKEN) != method.startswith("apps."):
                raise SlackError("not_allowed_token_type")
            return {"ok": True} | self.api.by_name[method](arguments)
        except SlackError as error:
            return {"ok": False, "error": str(error)}
        except KeyError, ValueError:
            return {"ok": False, "error": "invalid_arguments"}

    async def _download(self, request: web.Request) -> web.Response:
        self.calls.append(Call("download", {"file": request.match_info["id"]}))
        fault = self._next_fault("download")
        if fault.hold:
            await fault.hold.keep()
        if (failure := _failure(fault, request)) is not None:
            return failure
        file = self.files.get(request.match_info["id"])
        if not file:
            raise web.HTTPNotFound
        if _bearer(request) == self.token and file.readable and "files:read" in self.api.scopes:
            return web.Response(body=file.content, headers={"content-type": file.mimetype})
        return web.Response(text=LOGIN_PAGE, content_type="text/html")

    def _next_fault(self, method: str) -> Fault:
        planned = self.faults[method]
        return (planned.popleft() if planned else None) or Fault()


def _bearer(request: web.Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ")


def _failure(fault: Fault, request: web.Request) -> web.Response | None:
    if fault.hang_up:
        return hang_up(request)
    match fault.error:
        case 429:
            wait = {"retry-after": f"{fault.retry_after:g}"}
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers=wait)
        case int(status):
            page = "<html>Server Error</html>"
            return web.Response(status=status, text=page, content_type="text/html")
        case str(code):
            return web.json_response({"ok": False, "error": code})
    return None
