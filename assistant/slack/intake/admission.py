"""Decides in one transaction what becomes of an allowed person's message."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from assistant.core import inbox
from assistant.core.colleague import Colleague, Freshness
from assistant.core.inbox import State, Submission
from assistant.core.times import DAY
from assistant.settings.slack import SlackSettings
from assistant.slack import activity, notices, replies, threads
from assistant.slack.bot import Bot
from assistant.slack.intake import commands
from assistant.slack.intake.commands import Command
from assistant.slack.limits import Allowance
from assistant.slack.posts import Post
from assistant.slack.threads import SLACK
from assistant.store import Transaction

LOCK = "slack admission"
# How long after a refusal's notice the same person gets no other like it in that thread.
QUIET_SECONDS = {"day_limit": DAY, "thread_limit": math.inf, "queue_full": 600}


class Verdict(Enum):
    ACCEPTED = auto()
    OVERTAKEN = auto()  # accepted, but later messages of its thread came first
    SETTLED = auto()  # dealt with, known already, or not meant for us
    FULL = auto()  # not recorded, so it may come again
    REFUSED = auto()  # recorded, and the asker is told
    UNSURE = auto()  # not recorded: first look whether it was answered before a restore


@dataclass(frozen=True)
class Arrival:
    post: Post
    addressed: bool  # by a mention or in a direct message; otherwise it may be a follow-up
    command: Command | None = None
    desk: Freshness | None = None  # for `help`
    last_chance: bool = False  # Slack won't send it again
    answered: bool | None = False  # before a restore; None until that has been looked up


class Admission:
    def __init__(self, bot: Bot, settings: SlackSettings, colleague: Colleague) -> None:
        self._bot = bot
        self._settings = settings
        self._colleague = colleague

    def admit(self, tx: Transaction, arrival: Arrival) -> Verdict:
        post = arrival.post
        new = threads.submission(self._bot, post, commands.KIND if arrival.command else SLACK)
        tx.lock(LOCK)
        known = activity.of(tx, new.lane)
        if post.at <= known.erased_at or tx.value("SELECT 1 FROM jobs WHERE key = ?", new.key):
            return Verdict.SETTLED
        if not (arrival.addressed or _follows_up(tx, arrival, new.lane)):
            activity.note(tx, new.lane, "heard_at", post.at)
            return Verdict.SETTLED
        if arrival.answered is None:
            return Verdict.UNSURE
        if arrival.answered or arrival.command:
            self._settle(tx, arrival, new)
        elif verdict := self._over_limit(tx, arrival, new):
            return verdict
        else:
            inbox.accept(tx, new)
            Allowance.of(self._settings, post.user).use(tx)
        activity.note(tx, new.lane, "asked_at", tx.now)
        return Verdict.OVERTAKEN if known.heard_at > post.asked_at else Verdict.ACCEPTED

    def _settle(self, tx: Transaction, arrival: Arrival, new: Submission) -> None:
        if arrival.answered:
            inbox.use_up(tx, new, State.ABORTED, threads.ANSWERED_BEFORE)
        elif job := inbox.use_up(tx, new, State.COMPLETED, str(arrival.command)):
            if arrival.command is Command.STOP:
                commands.stop(tx, self._bot, self._colleague, job)
            else:
                allowance = Allowance.of(self._settings, job.author)
                commands.help_(tx, self._bot, job, allowance, arrival.desk)

    def _over_limit(self, tx: Transaction, arrival: Arrival, new: Submission) -> Verdict | None:
        if room_at := Allowance.of(self._settings, new.author).room_at(tx):
            return self._refuse(tx, new, "day_limit", room_at)
        if not arrival.post.is_root and _questions(tx, new.lane) >= self._settings.max_per_thread:
            return self._refuse(tx, new, "thread_limit")
        if not inbox.has_room(tx, SLACK, self._settings.max_pending):
            return self._refuse(tx, new, "queue_full") if arrival.last_chance else Verdict.FULL
        return None

    def _refuse(
        self, tx: Transaction, new: Submission, reason: str, room_at: float | None = None
    ) -> Verdict:
        told = tx.value(
            "SELECT 1 FROM jobs AS j WHERE lane = ? AND author = ? AND reason = ?"
            " AND created_at > ? AND EXISTS (SELECT 1 FROM deliveries WHERE job_id = j.id)",
            *(new.lane, new.author, reason, max(0.0, tx.now - QUIET_SECONDS[reason])),
        )
        if (job := inbox.use_up(tx, new, State.FAILED, reason)) and not told:
            language = notices.language_of(job.text)
            replies.tell(tx, self._bot, job, notices.refusal(reason, language, room_at))
        return Verdict.REFUSED


def _follows_up(tx: Transaction, arrival: Arrival, lane: str) -> bool:
    """Whether its author had addressed us in the thread before. Any of them may stop a turn."""
    if arrival.command is Command.STOP and inbox.open_in_lane(tx, lane):
        return True
    sql = "SELECT payload FROM jobs WHERE lane = ? AND author = ? ORDER BY key LIMIT 1"
    first = tx.value(sql, lane, arrival.post.user)
    return bool(first) and Post.model_validate_json(first).asked_at < arrival.post.at


def _questions(tx: Transaction, lane: str) -> int:
    sql = "SELECT count(*) FROM jobs WHERE lane = ? AND (attempts > 0 OR ended_at IS NULL)"
    return int(tx.value(sql, lane))
