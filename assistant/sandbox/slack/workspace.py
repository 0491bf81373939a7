"""What a Slack workspace holds: people, channels, messages and files."""

import mimetypes
import secrets
import time
from dataclasses import dataclass, field

from assistant.sandbox.serving import Json

TEAM = "T0SANDBOX"
APP = "A0SANDBOX"
BOT = "B0ASSISTANT"
BOT_USER = "U0ASSISTANT"

ALICE = "U0ALICE"
BORA = "U0BORA"
STRANGER = "U0STRANGER"

CHANNEL = "C0SUPPORT"
SECOND_CHANNEL = "C0ESCALATIONS"
PUBLIC_CHANNEL = "C0GENERAL"
UNLISTED_CHANNEL = "C0UNLISTED"


@dataclass
class Person:
    id: str
    name: str
    is_bot: bool = False
    deleted: bool = False
    tz: str = "UTC"

    def to_json(self) -> Json:
        handle = self.name.split()[0].lower()
        return {
            "id": self.id,
            "team_id": TEAM,
            "name": handle,
            "real_name": self.name,
            "is_bot": self.is_bot,
            "deleted": self.deleted,
            "tz": self.tz,
            "profile": {"real_name": self.name, "display_name": self.name},
        }


@dataclass
class Channel:
    id: str
    name: str
    is_private: bool = True
    is_member: bool = True
    is_archived: bool = False
    is_shared: bool = False
    is_ext_shared: bool = False
    is_org_shared: bool = False
    is_pending_ext_shared: bool = False
    is_mpim: bool = False
    user: str | None = None  # the other side, if this is a direct message

    @property
    def kind(self) -> str:
        """The `channel_type` of its events."""
        if self.user:
            return "im"
        return "mpim" if self.is_mpim else "group" if self.is_private else "channel"

    def to_json(self) -> Json:
        if self.user:
            kept = ("id", "user", "is_archived", "is_org_shared")
            return {key: getattr(self, key) for key in kept} | {"is_im": True}
        flags = {key: value for key, value in vars(self).items() if key != "user"}
        return flags | {"is_channel": True, "is_im": False, "context_team_id": TEAM}


@dataclass
class File:
    name: str
    content: bytes
    mimetype: str = ""
    readable: bool = True  # if not, a download gives the login page even with the token
    stub: bool = False  # as in Slack Connect: messages carry only the id
    extra: Json = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"F{secrets.token_hex(5).upper()}")
    url: str = ""

    def __post_init__(self) -> None:
        guessed, _ = mimetypes.guess_type(self.name)
        self.mimetype = self.mimetype or guessed or "application/octet-stream"

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "title": self.name,
            "mimetype": self.mimetype,
            "filetype": self.name.rpartition(".")[2],
            "size": len(self.content),
            "mode": "hosted",
            "is_external": False,
            "file_access": "visible",
            "url_private": self.url,
            "url_private_download": self.url,
        } | self.extra

    def as_attached(self) -> Json:
        return {"id": self.id, "file_access": "check_file_info"} if self.stub else self.to_json()


@dataclass(eq=False)
class Message:
    channel: str
    ts: str
    user: str
    text: str
    thread_ts: str | None = None
    blocks: list[Json] = field(default_factory=list)
    metadata: Json | None = None
    files: list[File] = field(default_factory=list)
    extra: Json = field(default_factory=dict)
    reactions: list[str] = field(default_factory=list)  # the bot's
    answers: list[Message] = field(default_factory=list, repr=False)
    visible_to: str | None = None  # set on an ephemeral message
    deleted: bool = False

    @property
    def markdown(self) -> str:
        """What a reader sees: the text of all blocks, or `text` if there are none."""
        return "\n\n".join(texts_in(self.blocks)) if self.blocks else self.text

    def to_json(self, *, with_payload: bool = False) -> Json:
        body: Json = {"type": "message", "ts": self.ts}
        if self.thread_ts:
            body["thread_ts"] = self.thread_ts
        if self.answers:
            body |= {
                "thread_ts": self.ts,
                "reply_count": len(self.answers),
                "latest_reply": self.answers[-1].ts,
                "reply_users": list(dict.fromkeys(answer.user for answer in self.answers)),
            }
        if self.deleted:
            gone = {"subtype": "tombstone", "text": "This message was deleted.", "hidden": True}
            return body | gone | {"user": "USLACKBOT"}
        body |= {"user": self.user, "text": self.text, "team": TEAM}
        if self.user == BOT_USER:
            body |= {"bot_id": BOT, "app_id": APP}
        if self.blocks:
            body["blocks"] = self.blocks
        if self.files:
            body |= {"subtype": "file_share", "files": [file.as_attached() for file in self.files]}
        if self.metadata:
            kind = {"event_type": self.metadata["event_type"]}
            body["metadata"] = self.metadata if with_payload else kind
        if self.reactions:
            body["reactions"] = [
                {"name": name, "users": [BOT_USER], "count": 1} for name in self.reactions
            ]
        return body | self.extra


def texts_in(node: object) -> list[str]:
    """Every `text` string inside blocks, in reading order."""
    if isinstance(node, dict):
        text = node.get("text")
        return [text] if isinstance(text, str) else texts_in(list(node.values()))
    if isinstance(node, list):
        return [text for child in node for text in texts_in(child)]
    return []


class Workspace:
    def __init__(self) -> None:
        people = (
            Person(BOT_USER, "Assistant", is_bot=True),
            Person(ALICE, "Alice Moreau"),
            Person(BORA, "Bora Kim", tz="Asia/Seoul"),
            Person(STRANGER, "Sam Okafor"),
        )
        channels = (
            Channel(CHANNEL, "support"),
            Channel(SECOND_CHANNEL, "escalations"),
            Channel(PUBLIC_CHANNEL, "general", is_private=False),
            Channel(UNLISTED_CHANNEL, "unlisted"),
        )
        self.people = {person.id: person for person in people}
        self.channels = {channel.id: channel for channel in channels}
        self.files: dict[str, File] = {}
        self.messages: dict[tuple[str, str], Message] = {}
        self.posts: list[Message] = []  # all that the bot ever posted, deleted or not
        self.ephemerals: list[Message] = []
        self._last_microsecond = 0

    def next_ts(self, age: float = 0) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        seconds, fraction = divmod(self._last_microsecond - round(age * 1e6), 1_000_000)
        return f"{seconds}.{fraction:06d}"

    def add(self, message: Message) -> Message:
        self.messages[message.channel, message.ts] = message
        if parent := self.messages.get((message.channel, message.thread_ts or "")):
            parent.answers.append(message)
        return message

    def remove(self, message: Message) -> None:
        """A parent with replies stays as a tombstone; any other message vanishes."""
        message.deleted = True
        if not message.answers:
            del self.messages[message.channel, message.ts]
        if parent := self.messages.get((message.channel, message.thread_ts or "")):
            parent.answers.remove(message)

    def top_level(self, channel: str) -> list[Message]:
        """What the channel itself shows, oldest first."""
        shown = [
            message
            for message in self.messages.values()
            if message.channel == channel
            and (not message.thread_ts or message.extra.get("subtype") == "thread_broadcast")
        ]
        return sorted(shown, key=lambda message: message.ts)

    def direct_channel(self, user: str) -> str:
        """The id of the direct conversation between a person and the bot."""
        channel = Channel(f"D{user[1:]}", "", user=user)
        return self.channels.setdefault(channel.id, channel).id
