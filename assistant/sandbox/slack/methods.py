"""The Web API's methods, as plain functions of their arguments."""

import base64
from collections.abc import Callable, Sequence

from assistant.sandbox.serving import Json
from assistant.sandbox.slack.content import SlackError, read_blocks, read_metadata, read_text
from assistant.sandbox.slack.events import Events, deletion_event, message_event
from assistant.sandbox.slack.workspace import BOT, BOT_USER, TEAM, Channel, Message, Workspace

SITE = "https://sandbox.slack.invalid/"
LIST_TYPES = {"channel": "public_channel", "group": "private_channel", "im": "im", "mpim": "mpim"}
SCOPE_PREFIXES = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
SCOPES = (
    *("app_mentions:read", "chat:write", "files:read", "im:write", "reactions:write", "users:read"),
    *(f"{prefix}:{right}" for prefix in SCOPE_PREFIXES.values() for right in ("read", "history")),
)


class Methods:
    def __init__(self, workspace: Workspace, events: Events) -> None:
        self.workspace = workspace
        self.events = events
        self.scopes = set(SCOPES)
        self.page_size = 200
        self.by_name: dict[str, Callable[[Json], Json]] = {
            "auth.test": self.auth_test,
            "chat.delete": self.chat_delete,
            "chat.postEphemeral": self.chat_post_ephemeral,
            "chat.postMessage": self.chat_post_message,
            "conversations.history": self.conversations_history,
            "conversations.info": self.conversations_info,
            "conversations.list": self.conversations_list,
            "conversations.open": self.conversations_open,
            "conversations.replies": self.conversations_replies,
            "files.info": self.files_info,
            "reactions.add": self.reactions_add,
            "reactions.remove": self.reactions_remove,
            "users.info": self.users_info,
            "users.list": self.users_list,
        }

    def auth_test(self, arguments: Json) -> Json:
        team = {"url": SITE, "team": "Sandbox", "team_id": TEAM, "is_enterprise_install": False}
        return team | {"user": "assistant", "user_id": BOT_USER, "bot_id": BOT}

    def chat_post_message(self, arguments: Json) -> Json:
        message = self.workspace.add(self._composed(arguments))
        self.workspace.posts.append(message)
        self.events.echo(message_event(message, self.workspace.channels[message.channel]))
        body = message.to_json(with_payload=True)
        return {"channel": message.channel, "ts": message.ts, "message": body}

    def chat_post_ephemeral(self, arguments: Json) -> Json:
        message = self._composed(arguments)
        message.visible_to = _found(self.workspace.people, arguments, "user").id
        self.workspace.ephemerals.append(message)
        return {"message_ts": message.ts}

    def chat_delete(self, arguments: Json) -> Json:
        self._need("chat:write")
        message = self._message(arguments, "ts")
        if message.user != BOT_USER:
            raise SlackError("cant_delete_message")
        self.events.echo(deletion_event(self.workspace, message))
        return {"channel": message.channel, "ts": message.ts}

    def conversations_info(self, arguments: Json) -> Json:
        channel = self._channel(arguments)
        self._need(f"{SCOPE_PREFIXES[channel.kind]}:read")
        return {"channel": channel.to_json()}

    def conversations_list(self, arguments: Json) -> Json:
        types = str(arguments.get("types") or "public_channel").split(",")
        channels = [
            channel.to_json()
            for channel in self.workspace.channels.values()
            if LIST_TYPES[channel.kind] in types
            and (channel.is_member or not channel.is_private)
            and not (channel.is_archived and _flag(arguments, "exclude_archived"))
        ]
        return self._page("channels", channels, arguments)

    def conversations_open(self, arguments: Json) -> Json:
        self._need("im:write")
        person = _found(self.workspace.people, {"user": arguments.get("users")}, "user")
        return {"channel": {"id": self.workspace.direct_channel(person.id)}}

    def conversations_history(self, arguments: Json) -> Json:
        shown = self.workspace.top_level(self._readable(arguments).id)
        return self._messages(_within(shown, arguments)[::-1], arguments)

    def conversations_replies(self, arguments: Json) -> Json:
        channel = self._readable(arguments)
        parent = self.workspace.messages.get((channel.id, arguments.get("ts", "")))
        if not parent:
            raise SlackError("thread_not_found")
        answers = sorted(parent.answers, key=lambda message: message.ts)
        # The parent comes first whatever the bounds say.
        return self._messages([parent, *_within(answers, arguments)], arguments)

    def files_info(self, arguments: Json) -> Json:
        self._need("files:read")
        return {"file": _found(self.workspace.files, arguments, "file").to_json()}

    def reactions_add(self, arguments: Json) -> Json:
        self._need("reactions:write")
        message = self._message(arguments, "timestamp")
        if arguments["name"] in message.reactions:
            raise SlackError("already_reacted")
        message.reactions.append(arguments["name"])
        return {}

    def reactions_remove(self, arguments: Json) -> Json:
        self._need("reactions:write")
        message = self._message(arguments, "timestamp")
        if arguments["name"] not in message.reactions:
            raise SlackError("no_reaction")
        message.reactions.remove(arguments["name"])
        return {}

    def users_info(self, arguments: Json) -> Json:
        self._need("users:read")
        return {"user": _found(self.workspace.people, arguments, "user").to_json()}

    def users_list(self, arguments: Json) -> Json:
        self._need("users:read")
        people = [person.to_json() for person in self.workspace.people.values()]
        return self._page("members", people, arguments)

    def _need(self, scope: str) -> None:
        if scope not in self.scopes:
            raise SlackError("missing_scope")

    def _channel(self, arguments: Json) -> Channel:
        channel = _found(self.workspace.channels, arguments, "channel")
        if channel.is_private and not channel.is_member:
            raise SlackError("channel_not_found")
        return channel

    def _joined(self, arguments: Json) -> Channel:
        channel = self._channel(arguments)
        if not channel.is_member:
            raise SlackError("not_in_channel")
        return channel

    def _readable(self, arguments: Json) -> Channel:
        channel = self._joined(arguments)
        self._need(f"{SCOPE_PREFIXES[channel.kind]}:history")
        return channel

    def _message(self, arguments: Json, key: str) -> Message:
        message = self.workspace.messages.get((self._channel(arguments).id, arguments.get(key, "")))
        if not message or message.deleted:
            raise SlackError("message_not_found")
        return message

    def _composed(self, arguments: Json) -> Message:
        self._need("chat:write")
        if arguments.get("channel") in self.workspace.people:
            arguments = arguments | {"channel": self.workspace.direct_channel(arguments["channel"])}
        channel = self._joined(arguments)
        if channel.is_archived:
            raise SlackError("is_archived")
        # With no such parent the post succeeds all the same, at top level.
        parent = self.workspace.messages.get((channel.id, arguments.get("thread_ts") or ""))
        return Message(
            channel.id,
            self.workspace.next_ts(),
            BOT_USER,
            read_text(arguments),
            thread_ts=(parent.thread_ts or parent.ts) if parent else None,
            blocks=read_blocks(arguments),
            metadata=read_metadata(arguments),
        )

    def _messages(self, messages: Sequence[Message], arguments: Json) -> Json:
        page = self._page("messages", messages, arguments)
        with_payload = _flag(arguments, "include_all_metadata")
        bodies = [message.to_json(with_payload=with_payload) for message in page["messages"]]
        return page | {"messages": bodies}

    def _page(self, key: str, items: Sequence[object], arguments: Json) -> Json:
        try:
            start = int(base64.b64decode(arguments.get("cursor") or "") or 0)
        except ValueError:
            raise SlackError("invalid_cursor") from None
        end = start + min(int(arguments.get("limit") or 100), self.page_size)
        cursor = base64.b64encode(b"%d" % end).decode() if end < len(items) else ""
        more = {"has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}
        return {key: items[start:end]} | more


def _found[Item](items: dict[str, Item], arguments: Json, key: str) -> Item:
    if arguments.get(key) not in items:
        raise SlackError(f"{key}_not_found")
    return items[arguments[key]]


def _flag(arguments: Json, key: str) -> bool:
    return str(arguments.get(key)).lower() in ("1", "true")


def _within(messages: list[Message], arguments: Json) -> list[Message]:
    oldest, latest = float(arguments.get("oldest") or 0), float(arguments.get("latest") or "inf")
    edges = (oldest, latest) if _flag(arguments, "inclusive") else ()
    return [one for one in messages if oldest < float(one.ts) < latest or float(one.ts) in edges]
