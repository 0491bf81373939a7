"""Decides in one transaction what becomes of a message."""

import math
from enum import Enum, auto

from assistant.core import inbox
from assistant.core.inbox import State, Submission
from assistant.settings.slack import SlackSettings
from assistant.slack import markup, notices, replies, threads
from assistant.slack.bot import Bot
from assistant.slack.limits import DAY, Allowance
from assistant.slack.posts import Post
from assistant.slack.threads import SLACK, Thread
from assistant.store import Transaction

# How long after a refusal's notice the same person gets no other like it in that thread.
QUIET_SECONDS = {"day_limit": DAY, "thread_limit": math.inf, "queue_full": 600}


class Verdict(Enum):
    ACCEPTED = auto()
    SETTLED = auto()  # known already, or not meant for us
    FULL = auto()  # not recorded: it may come again
    REFUSED = auto()  # recorded, and the asker is told


class Admission:
    def __init__(self, bot: Bot, settings: SlackSettings) -> None:
        self._bot = bot
        self._settings = settings

    def admit(self, tx: Transaction, post: Post, *, last_chance: bool = False) -> Verdict:
        tx.lock("slack admission")
        thread = Thread.of(self._bot, post)
        text = markup.readable(markup.without_mention(post.text, self._bot.user), {})
        payload = post.model_dump_json(exclude_defaults=True)
        new = Submission(thread.key(post.ts), SLACK, thread.lane, text, post.user, payload)
        if tx.value("SELECT 1 FROM jobs WHERE key = ?", new.key):
            return Verdict.SETTLED
        if not post.mentions(self._bot.user) and not tx.value(
            "SELECT 1 FROM jobs WHERE lane = ? AND author = ?", new.lane, new.author
        ):
            return Verdict.SETTLED
        allowance = Allowance.of(self._settings, post.user)
        if room_at := allowance.room_at(tx):
            return self._refuse(tx, new, "day_limit", room_at)
        if not post.is_root and _questions(tx, new.lane) >= self._settings.max_per_thread:
            return self._refuse(tx, new, "thread_limit")
        if not inbox.has_room(tx, SLACK, self._settings.max_pending):
            return self._refuse(tx, new, "queue_full") if last_chance else Verdict.FULL
        inbox.accept(tx, new)
        allowance.use(tx)
        threads.note(tx, new.lane, "asked_at", tx.now)
        return Verdict.ACCEPTED

    def _refuse(
        self, tx: Transaction, new: Submission, reason: str, room_at: float | None = None
    ) -> Verdict:
        told = tx.value(
            "SELECT 1 FROM jobs AS j WHERE lane = ? AND author = ? AND reason = ?"
            " AND created_at > ? AND EXISTS (SELECT 1 FROM deliveries WHERE job_id = j.id)",
            *(new.lane, new.author, reason, max(0, tx.now - QUIET_SECONDS[reason])),
        )
        if (job := inbox.use_up(tx, new, State.FAILED, reason)) and not told:
            language = notices.language_of(job.text)
            replies.tell(tx, self._bot, job, notices.refusal(reason, language, room_at))
        return Verdict.REFUSED


def _questions(tx: Transaction, lane: str) -> int:
    sql = "SELECT count(*) FROM jobs WHERE lane = ? AND (attempts > 0 OR ended_at IS NULL)"
    return int(tx.value(sql, lane))
