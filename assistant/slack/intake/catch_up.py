"""Finds the messages whose events never came, and gives them to the same admission."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from typing import Any

from assistant.core.duty import Duty
from assistant.core.effects import Done, Effect, Failed, NotSent, Refused, unwrap
from assistant.core.times import DAY
from assistant.slack import activity, limits
from assistant.slack.api import CHANNELS, HISTORY, NO_THREAD, REPLIES, Api, next_cursor
from assistant.slack.gate import Gate
from assistant.slack.intake import missed
from assistant.slack.intake.admission import Verdict
from assistant.slack.intake.triage import Triage
from assistant.slack.posts import Json, Post
from assistant.store import Transaction, facts

log = logging.getLogger(__name__)

FIRST_START = "slack_first_start"
EVERY_SECONDS = 300
OVERLAP_SECONDS = 300  # Slack's clock may differ from ours by this much
OVERDUE = 90  # seconds; by then Slack has tried an event three times
MAX_OLD_THREADS = 30  # in each channel, beyond those that its history shows
# At most 40 calls in any minute, which leaves room for questions under Slack's 50.
BURST, SECONDS_A_CALL = 16, 2.5
PATIENCE = (1, 2, 5, 15, 30)  # the waits before a failing read is left to the next sweep


class CatchUp:
    def __init__(self, api: Api, gate: Gate, triage: Triage) -> None:
        self.duty = Duty(triage.store, "slack catch-up", EVERY_SECONDS, self._sweep)
        self.listening_since = time.time()
        self._api = api
        self._gate = gate
        self._triage = triage
        self._store = triage.store
        self._due = 0.0

    async def prepare(self) -> None:
        def note_start(tx: Transaction) -> None:
            facts.put(tx, FIRST_START, facts.get(tx, FIRST_START) or str(tx.now))
            if not self._store.shared:  # no other service can be sweeping
                self.duty.recover(tx, math.inf)

        await self._store.write(note_start)

    async def after_gap(self) -> None:
        self.listening_since = time.time()
        await self.duty.request()

    async def after(self, post: Post) -> None:
        """Takes what was said in the thread after this message, and heard before it."""
        await self._take(await self._thread(post.channel, post.thread_ts), post.asked_at)

    async def _sweep(self) -> None:
        began = await self._store.write(_begin)
        for channel in self._triage.settings.allowed_channels:
            await self._try(channel, began)
        if self._triage.settings.direct_messages:
            async for page in self._pages(CHANNELS, types="im"):
                for direct in page.get("channels") or ():
                    if direct.get("user") in self._triage.settings.allowed_users:
                        await self._try(direct["id"], began)

    async def _try(self, channel: str, began: float) -> None:
        try:
            await self._channel(channel, began)
        except Failed as error:
            log.warning(
                "catch-up left out a channel", extra={"channel": channel, "reason": str(error)}
            )

    async def _channel(self, channel: str, began: float) -> None:
        bot = self._triage.bot
        since = await self._store.read(_since, channel)
        posts, latest_replies = await self._history(channel, began - DAY)
        recent = await self._store.read(activity.recent, bot, channel)
        # The history has no replies: read its threads that have news, and ours that it lacks.
        roots = [root for root, latest in latest_replies.items() if latest > since]
        roots += [root for root in recent if root not in latest_replies][:MAX_OLD_THREADS]
        for root in roots:
            posts += await self._thread(channel, root, since)
        # What is newer than the sweep has its event on the way, or is left to the next one.
        if posts := [post for post in posts if post.changed_at > since and post.at <= began]:
            state = await self._gate.channel(channel)
            if not isinstance(state, Refused):
                unwrap(state)
                await self._take(posts, since)
        await self._store.write(facts.put, _swept(channel), str(began))

    async def _history(self, channel: str, oldest: float) -> tuple[list[Post], dict[str, float]]:
        """At least one page, whatever its age, since an old message may have new replies."""
        posts: list[Post] = []
        latest_replies = {}
        async for page in self._pages(HISTORY, channel=channel):
            for message in page.get("messages") or ():
                if post := Post.parse(channel, message):
                    posts.append(post)
                    latest_replies[post.ts] = _latest_reply(message, self._triage.bot.user)
            if posts and posts[-1].at < oldest:
                break
        return posts, latest_replies

    async def _thread(self, channel: str, root: str, since: float = 0) -> list[Post]:
        posts: list[Post] = []
        try:
            async for page in self._pages(REPLIES, channel=channel, ts=root, oldest=f"{since:.6f}"):
                messages = page.get("messages") or ()
                posts += filter(None, (Post.parse(channel, message) for message in messages))
        except Failed as error:
            if error.failure != NO_THREAD:
                raise
        return posts

    async def _take(self, posts: list[Post], since: float) -> None:
        """Oldest first, so that a mention comes before its follow-ups. Waits for room."""
        floor = await self._store.read(_floor)
        for post in sorted({post.ts: post for post in posts}.values(), key=lambda post: post.at):
            is_new = post.at > since or (
                post.edited_at > since and post.at > floor and post.mentions(self._triage.bot.user)
            )
            if is_new:
                await self._admit(post)

    async def _admit(self, post: Post) -> None:
        if post.at < self._triage.restored.at and self._triage.may_be_for_us(post):
            await self._pace()  # it will be looked up
        while (verdict := await self._triage.take(post)) is Verdict.FULL:  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        if verdict is Verdict.ACCEPTED and self.listening_since < post.at < time.time() - OVERDUE:
            await self._store.write(missed.note)
        if verdict is Verdict.UNSURE:
            raise Failed(NotSent("no word on what was answered before the restore"))

    async def _pages(self, method: Effect, **arguments: Any) -> AsyncIterator[Json]:
        cursor, waits = None, iter(PATIENCE)
        while True:
            await self._pace()
            match await self._api.call(method, limit=200, cursor=cursor, **arguments):
                case Done(page):
                    yield page
                    if not (cursor := next_cursor(page)):
                        return
                    waits = iter(PATIENCE)
                case NotSent(_, retry_after) if wait := next(waits, None):
                    await asyncio.sleep(retry_after or wait)
                case failure:
                    raise Failed(failure)

    async def _pace(self) -> None:
        now = time.monotonic()
        self._due = max(self._due, now - BURST * SECONDS_A_CALL) + SECONDS_A_CALL
        await asyncio.sleep(self._due - now)


def _latest_reply(message: Json, ours: str) -> float:
    """0 if nobody else has replied. Replies that come without a time may be new."""
    if not message.get("reply_count") or message.get("reply_users") == [ours]:
        return 0
    return float(message.get("latest_reply") or math.inf)


def _swept(channel: str) -> str:
    return f"slack_swept:{channel}"


def _floor(tx: Transaction) -> float:
    return max(float(facts.get(tx, FIRST_START) or tx.now), tx.now - DAY)


def _since(tx: Transaction, channel: str) -> float:
    swept = float(facts.get(tx, _swept(channel)) or 0)
    return max(_floor(tx), swept - OVERLAP_SECONDS)


def _begin(tx: Transaction) -> float:
    limits.prune(tx)
    activity.prune(tx)
    return tx.now
