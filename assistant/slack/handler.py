"""Answers one question."""

from assistant.core import transcript as transcripts
from assistant.core.attempt import Attempt, Fail, Wait, Why
from assistant.core.colleague import Colleague
from assistant.core.courier import HOLD_SECONDS
from assistant.core.effects import Done, NotSent, Refused
from assistant.core.inbox import Job
from assistant.core.loop import converse
from assistant.core.model import Model
from assistant.core.text import digest
from assistant.core.transcript import Message, Transcript
from assistant.core.worker import Handler
from assistant.slack import layout, notices, replies, threads
from assistant.slack.bot import Bot
from assistant.slack.gate import Gate
from assistant.slack.threads import SLACK, Thread
from assistant.store import Transaction

LONG_WAIT = 60


class Questions(Handler):
    kind = SLACK

    def __init__(self, bot: Bot, gate: Gate, colleague: Colleague, model: Model) -> None:
        self.attempts, self.seconds = colleague.agent.attempts, colleague.agent.seconds
        self._bot = bot
        self._gate = gate
        self._colleague = colleague
        self._model = model

    async def run(self, attempt: Attempt) -> str:
        job = attempt.job
        thread = Thread.from_lane(job.lane)
        desk = await self._cleared(job)
        conversation = digest(
            thread.bot, thread.team, thread.channel, self._bot.user, desk, thread.ts
        )
        transcript = await Transcript.load(attempt, conversation)
        message = Message(job.text, job.author, thread.channel)
        turn = await converse(
            attempt, self._colleague.agent, self._model, transcript, lambda: message
        )
        work = self._colleague.work(transcript.current)
        parts = layout.paginate(replies.answer(turn, work, notices.language_of(job.text), ()))
        address = threads.address(self._bot, job, desk)
        attempt.stage(lambda tx: layout.enqueue(tx, job, address, parts, layout.REPLY))
        return turn.text

    def on_failure(self, tx: Transaction, job: Job, failure: Fail) -> None:
        text = notices.refusal(failure.reason, notices.language_of(job.text), failure.room_at)
        work = self._colleague.work(transcripts.items_of(tx, job.id))
        # After a "no" the notice meets the same check, so an operator finds it withheld, and why.
        desk = "" if failure.reason == "not_cleared" else None
        replies.tell(tx, self._bot, job, text, work, desk=desk)

    def on_wait(self, tx: Transaction, job: Job, wait: Wait, total: float) -> None:
        if total >= LONG_WAIT and wait.reason != Why.SHUTDOWN:
            text = notices.say("waiting", notices.language_of(job.text))
            replies.tell(tx, self._bot, job, text, name="waiting")

    async def _cleared(self, job: Job) -> str:
        match await self._gate.check(threads.address(self._bot, job, desk="")):
            case Done(desk):
                return desk
            case Refused():
                raise Fail("not_cleared")
            case failure:
                wait = failure.retry_after if isinstance(failure, NotSent) else None
                raise Wait("unchecked", HOLD_SECONDS, wait)
