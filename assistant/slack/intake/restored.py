"""After a restore the database is older than Slack, so Slack is asked what has been answered."""

from assistant.core import outbox
from assistant.core.effects import Failed
from assistant.settings.slack import SlackSettings
from assistant.slack.api import NO_THREAD, REPLIES, Api
from assistant.slack.bot import Bot
from assistant.slack.intake.commands import Command, command_in
from assistant.slack.posts import Post
from assistant.slack.rendering.layout import REPLY
from assistant.slack.sender import marker_of
from assistant.slack.threads import Thread

MAX_RESENDS = 10


class Restored:
    def __init__(self, api: Api, bot: Bot, settings: SlackSettings, at: float) -> None:
        self.at = at  # 0 if there was no restore
        self._api = api
        self._bot = bot
        self._settings = settings

    async def answered(self, post: Post) -> bool:
        """Whether it has our reply, was stopped or is gone. Raises Failed if Slack won't tell."""
        try:
            return await self._look(post)
        except Failed as error:
            if error.failure == NO_THREAD:
                return True
            raise

    async def _look(self, post: Post) -> bool:
        key = Thread.of(self._bot, post).key(post.ts)
        markers = {outbox.marker(key, REPLY, resend) for resend in range(MAX_RESENDS)}
        async for message in self._api.each(
            REPLIES,
            "messages",
            channel=post.channel,
            ts=post.thread_ts,
            oldest=post.ts,
            include_all_metadata="true",
        ):
            later = Post.parse(post.channel, message)
            if marker_of(self._bot, message) in markers or (later and self._stops(later, post)):
                return True
        return False

    def _stops(self, later: Post, post: Post) -> bool:
        return (
            post.at < later.at < self.at
            and later.user in self._settings.allowed_users
            and command_in(later, self._bot) is Command.STOP
        )
