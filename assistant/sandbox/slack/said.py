"""A person's message, and what became of it."""

from collections.abc import Sequence

from assistant.sandbox.serving import PATIENCE, Json, until
from assistant.sandbox.slack.events import (
    Events,
    change_event,
    deletion_event,
    mention_event,
    message_event,
)
from assistant.sandbox.slack.workspace import BOT_USER, Message, Workspace

TWINS = ("app_mention", "message")


class Said:
    def __init__(self, message: Message, workspace: Workspace, events: Events) -> None:
        self.message = message
        self.channel = message.channel
        self.ts = message.ts
        self.thread_ts = message.thread_ts or message.ts
        self.statuses: list[int] = []
        self._workspace = workspace
        self._events = events
        self.payloads = self._with_mention(message_event(message, workspace.channels[self.channel]))

    @property
    def replies(self) -> list[Message]:
        """The bot's messages in the whole thread, oldest first."""
        root = self._workspace.messages.get((self.channel, self.thread_ts))
        return [answer for answer in root.answers if answer.user == BOT_USER] if root else []

    async def reply(self, *, within: float = PATIENCE) -> Message:
        """Wait for the bot's first message in the thread after this one."""

        def later() -> list[Message]:
            return [reply for reply in self.replies if reply.ts > self.ts]

        await until(later, f"a reply to {self.message.text[:80]!r}", within=within)
        return later()[0]

    async def wait_for_replies(self, count: int, *, within: float = PATIENCE) -> list[Message]:
        await until(lambda: len(self.replies) >= count, f"{count} replies", within=within)
        return self.replies

    async def deliver(
        self, events: Sequence[str] = TWINS, *, retry: int = 0, retries: bool = False
    ) -> list[int]:
        """Send this message's events, in the order given and always with the same event ids."""
        statuses = []
        for kind in events:
            if payload := self.payloads.get(kind):
                statuses += await self._events.deliver(payload, retry=retry, retries=retries)
        self.statuses += statuses
        return statuses

    async def edit(self, text: str, events: Sequence[str] = TWINS) -> list[int]:
        previous = self.message.to_json()
        self.message.text = text
        self.message.extra["edited"] = {"user": self.message.user, "ts": self._workspace.next_ts()}
        self.payloads = self._with_mention(change_event(self._workspace, self.message, previous))
        return await self.deliver(events)

    async def delete(self, events: Sequence[str] = TWINS) -> list[int]:
        self.payloads = {"message": deletion_event(self._workspace, self.message)}
        return await self.deliver(events)

    def _with_mention(self, payload: Json) -> dict[str, Json]:
        channel = self._workspace.channels[self.channel]
        if f"<@{BOT_USER}>" in self.message.text and channel.kind != "im":
            return {"message": payload, "app_mention": mention_event(self.message, channel)}
        return {"message": payload}
