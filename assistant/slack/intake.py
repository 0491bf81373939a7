"""Takes an event, however it came, and says whether it may be acknowledged."""

from assistant.settings.slack import SlackSettings
from assistant.slack.admission import Admission, Verdict
from assistant.slack.bot import Bot
from assistant.slack.gate import unlisted
from assistant.slack.posts import Json, Post
from assistant.store import Store, Unavailable

LAST_RETRY = 3


class Intake:
    def __init__(self, store: Store, bot: Bot, settings: SlackSettings) -> None:
        self._store = store
        self._bot = bot
        self._settings = settings
        self._admission = Admission(bot, settings)

    async def receive(self, body: Json, retry: int) -> int:
        """The HTTP status. 200 is given only once whatever the event changes is on disk."""
        event = body.get("event")
        if not isinstance(event, dict):
            return 400
        post = Post.parse(event.get("channel"), event)
        if (
            not post
            or body.get("team_id") != self._bot.team
            or not post.by_a_person
            or post.user not in self._settings.allowed_users
            or unlisted(self._settings, post.channel)
        ):
            return 200
        try:
            verdict = await self._store.write(
                self._admission.admit, post, last_chance=retry >= LAST_RETRY
            )
        except Unavailable:
            return 503
        return 503 if verdict in (Verdict.FULL, Verdict.REFUSED) else 200
