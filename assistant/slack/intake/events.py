"""Takes an event, however it came, and says whether it may be acknowledged."""

import asyncio
import logging
import time
from collections.abc import Callable

from assistant.core.times import DAY
from assistant.slack.api import Api
from assistant.slack.explanations import Explanations
from assistant.slack.gate import unlisted
from assistant.slack.intake import changes, missed
from assistant.slack.intake.admission import Verdict
from assistant.slack.intake.triage import Triage
from assistant.slack.posts import TOMBSTONE, Json, Post
from assistant.store import Unavailable

log = logging.getLogger(__name__)

ACK_SECONDS = 2.7  # Slack waits for three
LAST_RETRY = 3
NO_ROOM = (Verdict.FULL, Verdict.REFUSED, Verdict.UNSURE)


class Intake:
    def __init__(
        self,
        api: Api,
        triage: Triage,
        explanations: Explanations,
        on_overtaken: Callable[[Post], None],
        on_ack: Callable[[float], None],
    ) -> None:
        self._api = api
        self._triage = triage
        self._bot = triage.bot
        self._explanations = explanations
        self._on_overtaken = on_overtaken
        self._on_ack = on_ack

    async def receive(self, body: Json, retry: int) -> int:
        """The HTTP status. 200 is given only once whatever the event changes is on disk."""
        began = time.monotonic()
        try:
            match body:
                case {"type": "event_callback", "event": dict(event)}:
                    async with asyncio.timeout(ACK_SECONDS):
                        return 503 if await self._event(body, event, retry) in NO_ROOM else 200
                case {"type": "app_rate_limited"}:
                    log.error("Slack is dropping events", extra={"reason": "app_rate_limited"})
                    await self._triage.store.write(missed.note)
                    return 200
                case {"type": str(kind)} if kind != "event_callback":
                    return 200
            return 400
        except Unavailable, TimeoutError:  # if the write goes through, the retry finds its key
            return 503
        finally:
            self._on_ack(time.monotonic() - began)

    async def _event(self, body: Json, event: Json, retry: int) -> Verdict | None:
        kind, channel = event.get("type"), event.get("channel")
        ours = body.get("team_id") == self._bot.team
        if ours and kind in ("app_uninstalled", "tokens_revoked"):
            log.error("Slack has withdrawn access", extra={"reason": kind})
            self._api.token_works = False
        if kind not in ("message", "app_mention"):
            return None
        before = Post.parse(channel, event.get("previous_message"))
        match event.get("subtype"):
            case "message_deleted":
                stub = {"ts": event.get("deleted_ts"), "subtype": TOMBSTONE}
                post = Post.parse(channel, stub)
            case "message_changed":
                post = Post.parse(channel, event.get("message"))
                if post and not post.edited_at and post.subtype != TOMBSTONE:
                    return None  # Slack has added a link's preview
            case _:
                post = Post.parse(channel, event)
        if not post or post.is_by(self._bot):
            return None
        if ours and post.subtype == TOMBSTONE:
            await self._deleted(before or post)
            return None
        barred = "channel_shared" if body.get("is_ext_shared_channel") else None
        barred = barred if ours else "another_workspace"
        if kind == "app_mention" or post.is_direct:  # its twin may reach another node
            self._explain(post, barred)
        if barred or (post.edited_at and not (post := await self._edited(post, before))):
            return None
        verdict = await self._triage.take(post, last_chance=retry >= LAST_RETRY)
        if verdict is Verdict.OVERTAKEN:
            self._on_overtaken(post)
        elif verdict in NO_ROOM:
            log.info("no room", extra={"verdict": verdict.name.lower(), "channel": post.channel})
        return verdict

    def _explain(self, post: Post, barred: str | None) -> None:
        objection = self._triage.objection(post)
        if (reason := barred or objection) and self._triage.is_addressed(post):
            # Outsiders in a shared channel get no word at all.
            tell = not (barred and objection) and not post.is_direct
            self._explanations.ignored(post, reason, tell=tell)

    async def _deleted(self, post: Post) -> None:
        if not (unlisted(self._triage.settings, post.channel) or post.is_by(self._bot)):
            may_be_coming = self._triage.may_be_for_us(post)
            await self._triage.store.write(
                changes.delete, self._bot, post, may_be_coming=may_be_coming
            )

    async def _edited(self, post: Post, before: Post | None) -> Post | None:
        """Records the edit, and gives the message if it may have become a question by it."""
        if unlisted(self._triage.settings, post.channel):
            return None
        await self._triage.store.write(changes.edit, self._bot, post)
        # An old question's job may have been purged, and a message stays marked as edited, so
        # there this very change must be seen to add us.
        adds_us = before is not None and not before.mentions(self._bot.user)
        if post.mentions(self._bot.user) and (adds_us or time.time() - post.at < DAY):
            return post.model_copy(update={"called_at": post.edited_at})
        return None
