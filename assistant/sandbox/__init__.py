"""A local Slack and a scripted model, for the demo, the drill and the tests.

It is a peer of the service and imports none of it: it knows only the names of settings,
commands, routes and tools.
"""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from aiohttp import web

from assistant.sandbox.model import API_KEY, Model
from assistant.sandbox.model.replies import Failure, Raw, Reply, thinking, tool_call
from assistant.sandbox.process import ServiceProcess
from assistant.sandbox.serving import HOST, Hold, SandboxError, free_port, serve, until
from assistant.sandbox.slack import APP_TOKEN, BOT_TOKEN, Slack
from assistant.sandbox.slack.events import NO_ANSWER, SIGNING_SECRET, callback, signed_headers
from assistant.sandbox.slack.said import Said
from assistant.sandbox.slack.workspace import (
    ALICE,
    APP,
    BORA,
    BOT,
    BOT_USER,
    CHANNEL,
    PUBLIC_CHANNEL,
    SECOND_CHANNEL,
    STRANGER,
    TEAM,
    UNLISTED_CHANNEL,
    Channel,
    File,
    Message,
    Person,
)

__all__ = [
    "ALICE",
    "API_KEY",
    "APP",
    "APP_TOKEN",
    "BORA",
    "BOT",
    "BOT_TOKEN",
    "BOT_USER",
    "CHANNEL",
    "NO_ANSWER",
    "PUBLIC_CHANNEL",
    "SECOND_CHANNEL",
    "SIGNING_SECRET",
    "STRANGER",
    "TEAM",
    "UNLISTED_CHANNEL",
    "Channel",
    "Failure",
    "File",
    "Hold",
    "Message",
    "Person",
    "Raw",
    "Reply",
    "Said",
    "Sandbox",
    "SandboxError",
    "ServiceProcess",
    "callback",
    "free_port",
    "serve",
    "signed_headers",
    "thinking",
    "tool_call",
    "until",
]


class Sandbox:
    def __init__(self) -> None:
        self.slack = Slack()
        self.model = Model()
        self.say = self.slack.say
        self.mention = self.slack.mention
        self.until = until
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.slack.origin = await self.serve(self.slack.app)
        self.model.url = await self.serve(self.model.app)
        self._stack.push_async_callback(self.slack.events.close)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def serve(self, app: web.Application, port: int = 0) -> str:
        """Serve one more app for as long as the sandbox lives, and give its URL."""
        return await self._stack.enter_async_context(serve(app, port))

    def environment(
        self, data_dir: Path, *, socket_mode: bool = False, **overrides: object
    ) -> dict[str, str]:
        """The settings of a service that uses this sandbox. Events go to it from now on."""
        settings = {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_SIGNING_SECRET": SIGNING_SECRET,
            "SLACK_API_URL": self.slack.url,
            "ANTHROPIC_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "ASSISTANT_PORT": free_port(),
            "ASSISTANT_DATA_DIR": data_dir,
            "ASSISTANT_ALLOWED_USERS": f"{ALICE},{BORA}",
            "ASSISTANT_ALLOWED_CHANNELS": f"{CHANNEL},{SECOND_CHANNEL}",
            **({"SLACK_APP_TOKEN": APP_TOKEN} if socket_mode else {}),
            **overrides,
        }
        self.slack.events.url = f"http://{HOST}:{settings['ASSISTANT_PORT']}/slack/events"
        self.slack.events.over_socket = socket_mode
        return {name: str(value) for name, value in settings.items()}

    def process(
        self, folder: Path, *, socket_mode: bool = False, **overrides: object
    ) -> ServiceProcess:
        """A service with its data under the folder, not yet started. It ends with the sandbox."""
        data_dir = folder.resolve() / "data"
        environment = self.environment(data_dir, socket_mode=socket_mode, **overrides)
        process = ServiceProcess(environment, folder)
        self._stack.push_async_callback(process.kill)
        return process
