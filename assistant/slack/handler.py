"""Answers one question."""

import asyncio
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from assistant.core import worker
from assistant.core.attempt import Attempt, Fail, Wait, Why
from assistant.core.colleague import Colleague
from assistant.core.courier import HOLD_SECONDS
from assistant.core.effects import Failed, Refused, unwrap, wait_of
from assistant.core.inbox import Job, LeaseLost
from assistant.core.loop import converse
from assistant.core.model import Model
from assistant.core.transcript import Message, Transcript
from assistant.slack import activity, replies, threads
from assistant.slack.bot import Bot
from assistant.slack.explanations import Explanations
from assistant.slack.gate import Gate
from assistant.slack.intake.restored import Restored
from assistant.slack.notices import clock, language_of, refusal, say
from assistant.slack.posts import Post
from assistant.slack.progress import Progress
from assistant.slack.reading import prompt
from assistant.slack.reading.reader import Reader
from assistant.slack.rendering import layout
from assistant.slack.threads import SLACK, Thread
from assistant.store import Transaction

log = logging.getLogger(__name__)

LONG_WAIT = 60
LATE_SECONDS = 120
LONG_TEXT = 4_000


@dataclass
class Questions(worker.Handler):
    bot: Bot
    colleague: Colleague
    model: Model
    gate: Gate
    reader: Reader
    progress: Progress
    restored: Restored
    explanations: Explanations

    def __post_init__(self) -> None:
        agent = self.colleague.agent
        self.kind, self.attempts, self.seconds = SLACK, agent.attempts, agent.seconds

    async def run(self, attempt: Attempt) -> str:
        job = attempt.job
        post, thread = threads.post_of(job), Thread.from_lane(job.lane)
        desk = await self._cleared(attempt, post)
        attempt.stage(lambda tx: activity.note_desk(tx, job.lane, desk))
        with self.progress.showing(job):
            transcript = await Transcript.load(attempt, thread.conversation(self.bot, desk))
            turn = await converse(
                attempt,
                self.colleague.agent,
                self.model,
                transcript,
                lambda: self.reader.opening(attempt, transcript, post),
            )
        items, language = transcript.current, language_of(job.text)
        remarks = list(_remarks(post, cast(Message, items[0]), language))
        pieces = replies.answer(turn, self.colleague.work(items), language, remarks)
        if len(turn.text) > LONG_TEXT:  # parsing it would hold up other events' ACKs
            parts = await asyncio.to_thread(layout.paginate, pieces)
        else:
            parts = layout.paginate(pieces)
        address = threads.address(self.bot, job, desk)
        attempt.stage(lambda tx: layout.enqueue(tx, job, address, parts, layout.REPLY))
        return turn.text

    def on_failure(self, tx: Transaction, job: Job, failure: Fail) -> None:
        text = refusal(failure.reason, language_of(job.text), failure.room_at)
        work, desk = replies.left_behind(tx, self.bot, self.colleague, [job])
        if failure.reason == "not_cleared":
            desk = desk or ""  # it meets the same "no", so an operator finds it withheld, and why
        replies.tell(tx, self.bot, job, text, work, desk=desk)

    def on_wait(self, tx: Transaction, job: Job, wait: Wait, total: float) -> None:
        if total >= LONG_WAIT and wait.reason != Why.SHUTDOWN:
            replies.tell(tx, self.bot, job, say("waiting", language_of(job.text)), name="waiting")

    async def _cleared(self, attempt: Attempt, post: Post) -> str:
        """Gives the desk's identity if the work may begin."""
        job = attempt.job
        try:
            desk = unwrap(await self.gate.check(threads.address(self.bot, job, desk="")))
            answered = job.created_at < self.restored.at and await self.restored.answered(post)
        except Failed as error:
            failure = error.failure
            if isinstance(failure, Refused):
                self.explanations.ignored(post, failure.reason, tell=True)
                raise Fail("not_cleared") from None
            log.warning("the check before the work failed", extra={"reason": failure.reason})
            wait = wait_of(failure)
            raise Wait("unchecked", HOLD_SECONDS, wait) from None
        if answered:
            await attempt.commit(lambda tx: worker.stop(tx, job, threads.ANSWERED_BEFORE))
            raise LeaseLost
        return desk


def _remarks(post: Post, message: Message, language: int) -> Iterator[str]:
    if time.time() - post.asked_at > LATE_SECONDS:
        yield say("late", language, time=clock(post.asked_at))
    thread_unread, files = prompt.gaps(message)
    if thread_unread:
        yield say("unread_thread", language)
    yield from (say("unread_files", language, names=names) for names in files)
