"""May we answer this person here? Asked before the work, and afresh before each post."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from assistant.core.effects import Done, NotSent, Outcome, Refused
from assistant.core.fresh import Fresh
from assistant.settings.slack import SlackSettings
from assistant.slack.api import CHANNEL, Api
from assistant.slack.bot import Bot
from assistant.slack.posts import Json

SHARED = ("is_shared", "is_ext_shared", "is_org_shared", "is_pending_ext_shared")


def unlisted(settings: SlackSettings, channel: str) -> str | None:
    """Why the settings alone rule the channel out."""
    if channel.startswith("D"):
        return None if settings.direct_messages else "direct_messages_off"
    return None if channel in settings.allowed_channels else "channel_not_allowed"


def unfit(settings: SlackSettings, channel: Json) -> str | None:
    """Why the channel's present state rules it out."""
    if any(channel.get(flag) for flag in SHARED):
        return "channel_shared"
    if channel.get("is_archived"):
        return "channel_archived"
    if channel.get("is_im"):
        return None if settings.direct_messages else "direct_messages_off"
    if not channel.get("is_member"):
        return "not_in_channel"
    return None if channel.get("is_private") or settings.public_channels else "channel_public"


class Gate:
    def __init__(
        self,
        api: Api,
        bot: Bot,
        settings: SlackSettings,
        access: Callable[[], Awaitable[Outcome[str]]],
    ) -> None:
        self._api = api
        self._bot = bot
        self._settings = settings
        self._desk = Fresh(access)
        self._channels: dict[str, Fresh[Outcome[str]]] = {}

    async def check(self, address: Mapping[str, str]) -> Outcome[str]:
        """Gives the desk's identity, if the address names a desk. Refused is a "no"."""
        channel = address["channel"]
        if address["bot"] != self._bot.id:
            return Refused("the Slack app has changed")
        if address["asker"] not in self._settings.allowed_users:
            return Refused("person_not_allowed")
        if reason := unlisted(self._settings, channel):
            return Refused(reason)
        asking = self._desk() if "desk" in address else None
        place = await self.channel(channel)
        desk = await asking if asking else place
        if isinstance(desk, Done) and address.get("desk") not in (None, "", desk.value):
            return Refused("the desk has changed")
        if isinstance(place, Done) or (isinstance(desk, Refused) and isinstance(place, NotSent)):
            return desk
        return place

    def channel(self, channel: str) -> Awaitable[Outcome[str]]:
        if channel not in self._channels:
            self._channels[channel] = Fresh(partial(self._look_up, channel))
        return self._channels[channel]()

    async def _look_up(self, channel: str) -> Outcome[str]:
        match await self._api.call(CHANNEL, channel=channel):
            case Done({"channel": dict(state)}):
                return Refused(reason) if (reason := unfit(self._settings, state)) else Done("")
            case Done():
                return NotSent("conversations.info gave no channel")
            case failure:
                return failure
