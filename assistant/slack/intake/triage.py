"""Is this message for us? Events and catch-up both bring theirs here."""

import asyncio
import contextlib
from dataclasses import dataclass, replace

from assistant.core.colleague import Colleague, Freshness
from assistant.core.effects import Failed, unwrap
from assistant.settings.slack import SlackSettings
from assistant.slack import activity
from assistant.slack.bot import Bot
from assistant.slack.gate import unlisted
from assistant.slack.intake.admission import Admission, Arrival, Verdict
from assistant.slack.intake.commands import Command, command_in
from assistant.slack.intake.restored import Restored
from assistant.slack.posts import Post
from assistant.slack.threads import Thread
from assistant.store import Store, Unavailable

DESK_SECONDS = 1.5  # `help` asks the desk before the ACK, which is due in three


@dataclass(frozen=True)
class Triage:
    store: Store
    bot: Bot
    settings: SlackSettings
    colleague: Colleague
    restored: Restored

    def objection(self, post: Post) -> str | None:
        """Why no message of this author in this place is answered."""
        if reason := unlisted(self.settings, post.channel):
            return reason
        if not post.by_a_person or post.user == self.bot.user:
            return "not_a_person"
        return None if post.user in self.settings.allowed_users else "person_not_allowed"

    def is_addressed(self, post: Post) -> bool:
        return post.is_direct or post.mentions(self.bot.user)

    def may_be_for_us(self, post: Post) -> bool:
        follow_up = not (post.is_root or post.opens_to_someone)
        return not self.objection(post) and (follow_up or self.is_addressed(post))

    async def take(self, post: Post, *, last_chance: bool = False) -> Verdict:
        """Raises Unavailable if the outcome may not be on disk."""
        if not self.may_be_for_us(post):
            await self._overhear(post)
            return Verdict.SETTLED
        command = command_in(post, self.bot)
        arrival = Arrival(
            post,
            self.is_addressed(post),
            command,
            await self._freshness() if command is Command.HELP else None,
            last_chance,
            answered=None if post.at < self.restored.at else False,
        )
        admit = Admission(self.bot, self.settings, self.colleague).admit
        verdict = await self.store.write(admit, arrival)
        if verdict is not Verdict.UNSURE:
            return verdict
        try:
            answered = await self.restored.answered(post)
        except Failed:
            return Verdict.UNSURE
        return await self.store.write(admit, replace(arrival, answered=answered))

    async def _overhear(self, post: Post) -> None:
        """Only its time is kept, and only in our threads, so that the next turn reads it."""
        if post.is_root or post.is_by(self.bot) or unlisted(self.settings, post.channel):
            return
        with contextlib.suppress(Unavailable):
            await self.store.write(activity.overhear, Thread.of(self.bot, post).lane, post.at)

    async def _freshness(self) -> Freshness | None:
        with contextlib.suppress(TimeoutError, Failed):
            async with asyncio.timeout(DESK_SECONDS):
                return unwrap(await self.colleague.freshness())
        return None
