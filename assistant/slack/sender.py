"""Slack as the outbox's destination."""

import logging
from collections.abc import AsyncIterator
from typing import Any

from assistant.core.effects import Ambiguous, Done, Failed, Outcome, Refused, unwrap
from assistant.core.outbox import Delivery
from assistant.slack.api import BAD_CONTENT, DELETE, HISTORY, OPEN_DIRECT, POST, REPLIES, Api
from assistant.slack.bot import Bot
from assistant.slack.gate import Gate
from assistant.slack.markup import escaped
from assistant.slack.posts import Json
from assistant.slack.rendering import layout
from assistant.slack.rendering.layout import Style
from assistant.slack.threads import SLACK

log = logging.getLogger(__name__)

EVENT_TYPE = "assistant_reply"  # with a dot in it, Slack would drop the metadata
PREVIEW_CHARACTERS = 300
CLOCK_SKEW = 600


def marker_of(bot: Bot, message: Json) -> str | None:
    """Anybody can read a marker and any app can copy it, so it counts only on our own post."""
    match message.get("metadata"):
        case {"event_payload": {"marker": str(marker)}} if (
            message.get("bot_id") == bot.id or message.get("user") == bot.user
        ):
            return marker
    return None


class Sender:
    name = SLACK

    def __init__(self, api: Api, bot: Bot, gate: Gate) -> None:
        self._api = api
        self._bot = bot
        self._gate = gate

    async def may_send(self, delivery: Delivery) -> Outcome[object]:
        if pause := self._api.pause(POST, delivery.address["channel"]):
            return pause
        return await self._gate.check(delivery.address) if "asker" in delivery.address else Done("")

    async def send(self, delivery: Delivery) -> Outcome[str]:
        pieces = list(layout.pieces_of(delivery.text, delivery.address["layout"]))
        plain = [
            text.replace("&lt;", "<") if style is Style.MARKDOWN else text for style, text in pieces
        ]
        whole = layout.GAP.join(plain)
        blocks = [layout.block(piece) for piece in pieces]
        outcome = await self._post(
            delivery, text=escaped(whole[:PREVIEW_CHARACTERS]), blocks=blocks
        )
        if isinstance(outcome, Refused) and outcome.reason.startswith(BAD_CONTENT):
            log.warning("formatting refused", extra={"reason": outcome.reason})
            outcome = await self._post(delivery, text=escaped(whole), mrkdwn=False)
        return outcome

    async def find(self, delivery: Delivery) -> Outcome[str | None]:
        try:
            async for message in self._since(delivery):
                if marker_of(self._bot, message) == delivery.marker:
                    return Done(message["ts"])
        except Failed as error:
            return error.failure
        return Done(None)

    async def _post(self, delivery: Delivery, **content: Any) -> Outcome[str]:
        channel, thread = delivery.address["channel"], delivery.address["thread_ts"] or None
        marker = {"event_type": EVENT_TYPE, "event_payload": {"marker": delivery.marker}}
        quiet = {"unfurl_links": False, "unfurl_media": False}
        match await self._api.call(
            POST, channel=channel, thread_ts=thread, metadata=marker, **quiet, **content
        ):
            case Done({"ts": str(ts), "message": {"ts": _} as posted}) if (
                thread and "thread_ts" not in posted
            ):
                # Its parent is gone, so Slack has put it into the channel itself.
                if isinstance(await self._api.call(DELETE, channel=channel, ts=ts), Done):
                    return Refused("the thread was deleted")
                log.warning("a reply stays outside its deleted thread", extra={"ts": ts})
                return Done(ts)
            case Done({"ts": str(ts)}):
                return Done(ts)
            case Done():
                return Ambiguous("Slack's reply names no message")
            case failure:
                return failure

    async def _since(self, delivery: Delivery) -> AsyncIterator[Json]:
        channel, thread = delivery.address["channel"], delivery.address["thread_ts"] or None
        if channel[0] in "UW":
            channel = unwrap(await self._api.call(OPEN_DIRECT, users=channel))["channel"]["id"]
        async for message in self._api.each(
            REPLIES if thread else HISTORY,
            "messages",
            channel=channel,
            ts=thread,
            # All of a thread: after a restore, a post may be much older than its row.
            oldest=thread or f"{delivery.created_at - CLOCK_SKEW:.6f}",
            include_all_metadata="true",
        ):
            yield message
