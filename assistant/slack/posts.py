"""A Slack message, reduced to what we use. Events and the history give the same shape."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from assistant.core.text import clean
from assistant.slack.bot import Bot

TOMBSTONE = "tombstone"
TS = r"[0-9]{1,11}\.[0-9]{1,9}"
BY_PEOPLE = ("", "file_share", "thread_broadcast")

type Json = dict[str, Any]
Text = Annotated[str, BeforeValidator(lambda v: clean(v) if isinstance(v, str) else "")]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class File(_Frozen):
    id: Text = ""
    name: Text = ""
    mimetype: Text = ""
    size: int | None = None
    url_private: Text = ""
    is_external: bool | None = None
    file_access: Text = ""

    @property
    def label(self) -> str:
        return " ".join((self.name or self.id).replace("<", "‹").split())[:100]


class Quote(_Frozen):
    """A forwarded message, a link's preview or a pasted table."""

    author: Text = ""
    text: Text = ""


class Post(_Frozen):
    channel: str = Field(pattern=r"^\w{1,32}$")
    ts: str = Field(pattern=f"^{TS}$")
    thread_ts: str = Field(pattern=f"^{TS}$")  # its own, if it is in no thread
    user: Text = ""
    text: Text = ""  # in Slack's markup
    subtype: Text = ""
    bot_id: Text = ""
    username: Text = ""  # a bot's
    edited_at: float = Field(0, ge=0, lt=1e11)
    files: tuple[File, ...] = ()
    quotes: tuple[Quote, ...] = ()
    called_at: float = 0  # when an edit made it a question

    @classmethod
    def parse(cls, channel: object, message: object) -> Self | None:
        """None if it is no message."""
        if not isinstance(message, dict):
            return None
        edited = message.get("edited")
        try:
            return cls.model_validate(
                message
                | {
                    "channel": channel,
                    "thread_ts": message.get("thread_ts") or message.get("ts"),
                    "edited_at": edited.get("ts", 0) if isinstance(edited, dict) else 0,
                    "called_at": 0,
                    "files": _objects(message.get("files")),
                    "quotes": list(_quotes(message)),
                }
            )
        except ValidationError:
            return None

    @property
    def at(self) -> float:
        return float(self.ts)

    @property
    def asked_at(self) -> float:
        return self.called_at or self.at

    @property
    def changed_at(self) -> float:
        return self.edited_at or self.at

    @property
    def is_root(self) -> bool:
        return self.ts == self.thread_ts

    @property
    def is_direct(self) -> bool:
        return self.channel.startswith("D")

    @property
    def by_a_person(self) -> bool:
        return bool(self.user) and not self.bot_id and self.subtype in BY_PEOPLE

    def is_by(self, bot: Bot) -> bool:
        return self.user == bot.user or self.bot_id == bot.id

    def mentions(self, user: str) -> bool:
        return f"<@{user}>" in self.text or f"<@{user}|" in self.text

    @property
    def opens_to_someone(self) -> bool:
        return bool(_OPENING.match(self.text))


_OPENING = re.compile(
    r"[\s*_]*(?:(?:hey|hi|hello|cc|fyi|thanks|thank you)[\s,:!]*)?<(?:@|!(?!date))", re.IGNORECASE
)


def _quotes(message: Json) -> Iterator[Json]:
    attachments = _objects(message.get("attachments"))
    for attachment in attachments:
        fields = [
            _joined(": ", field, "title", "value") for field in _objects(attachment.get("fields"))
        ]
        files = [f"[File: {file.get('name')}]" for file in _objects(attachment.get("files"))]
        lines = [_joined("\n", attachment, "pretext", "title", "text"), *fields, *files]
        fallback = "" if attachment.get("blocks") else attachment.get("fallback")
        if text := "\n".join(filter(None, lines)) or fallback:
            yield {"author": attachment.get("author_name"), "text": text}
    for holder in (message, *attachments):
        for block in _objects(holder.get("blocks")):
            if block.get("type") == "table" and isinstance(rows := block.get("rows"), list):
                yield {"text": "\n".join(" | ".join(map(_words, _objects(row))) for row in rows)}
            elif holder is not message and not holder.get("text"):
                yield {"text": _words(block)}


def _joined(separator: str, source: Json, *keys: str) -> str:
    return separator.join(str(source[key]) for key in keys if source.get(key))


def _words(block: Json, depth: int = 8) -> str:
    inner = _objects(block.get("elements") or block.get("fields") or [block.get("text")])
    if inner and depth:
        return "".join(_words(element, depth - 1) for element in inner)
    return str(next((block[key] for key in ("text", "value", "url", "name") if key in block), ""))


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
