"""Agents for Python programs: dispatch a message, read its receipt, or stop it."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from assistant.core import inbox, worker
from assistant.core.agent import Agent, Plan, Situation
from assistant.core.attempt import Attempt
from assistant.core.budget import Cap
from assistant.core.inbox import State, Submission
from assistant.core.loop import converse
from assistant.core.model import Model
from assistant.core.text import digest
from assistant.core.transcript import Message, Transcript
from assistant.store import Store, Transaction


@dataclass(frozen=True)
class Receipt:
    key: str
    state: State
    reply: str  # when completed
    reason: str  # why it failed, was aborted or is waiting

    @property
    def ended(self) -> bool:
        return self.state not in (State.QUEUED, State.RUNNING)


class Runtime:
    """Any number of processes may use one store. Each works only for the agents that it runs."""

    def __init__(self, store: Store, model: Model, cap: Cap) -> None:
        self.store = store
        self.model = model
        self._cap = cap  # for plans that name none, so that no agent spends without a limit

    async def dispatch(
        self,
        agent: Agent,
        conversation: str,
        text: str,
        *,
        key: str | None = None,
        author: str = "",
    ) -> Receipt:
        """Returns once the message is on disk. The same key gives the same receipt."""
        submission = Submission(
            key or uuid.uuid4().hex, kind_of(agent), _lane(agent, conversation), text, author
        )

        def submit(tx: Transaction) -> Receipt:
            job = inbox.accept(tx, submission) or inbox.find(tx, submission.key)
            if job and job.lane != submission.lane:
                raise ValueError(f"The key {job.key!r} was used for another conversation.")
            return _receipt(tx, submission.key)

        return await self.store.write(submit)

    async def receipt(self, key: str) -> Receipt:
        """Raises KeyError if nothing was dispatched with that key."""
        return await self.store.read(_receipt, key)

    async def result(self, key: str) -> Receipt:
        """Waits for the end state."""
        while not (receipt := await self.receipt(key)).ended:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return receipt

    async def stop(self, key: str) -> Receipt:
        """Aborts it, unless it has ended already."""

        def abort(tx: Transaction) -> Receipt:
            if job := inbox.find(tx, key):
                worker.stop(tx, job)
            return _receipt(tx, key)

        return await self.store.write(abort)

    @asynccontextmanager
    async def running(
        self, agent: Agent, concurrency: int = 8, *, conversation: str | None = None
    ) -> AsyncIterator[None]:
        """Works for the agent inside the block. Leaving it lets running calls finish."""

        async def plan(situation: Situation) -> Plan:
            planned = await agent.plan_turn(situation)
            return replace(planned, caps=planned.caps or [self._cap])

        handler = _Conversations(replace(agent, plan=plan), self.model)
        handler.lane = None if conversation is None else _lane(agent, conversation)
        pump = worker.Worker(self.store, handler, concurrency)
        task = asyncio.create_task(pump.run())
        try:
            yield
        finally:
            pump.drain()
            await task


class _Conversations(worker.Handler):
    def __init__(self, agent: Agent, model: Model) -> None:
        self.kind, self.attempts, self.seconds = kind_of(agent), agent.attempts, agent.seconds
        self._agent = agent
        self._model = model

    async def run(self, attempt: Attempt) -> str:
        job = attempt.job
        transcript = await Transcript.load(attempt, digest(job.lane))
        message = Message(job.text, job.author)
        turn = await converse(attempt, self._agent, self._model, transcript, lambda: message)
        return turn.text


def kind_of(agent: Agent) -> str:
    return f"agent:{agent.name}"


def _lane(agent: Agent, conversation: str) -> str:
    return f"{kind_of(agent)}:{conversation}"


def _receipt(tx: Transaction, key: str) -> Receipt:
    row = tx.row("SELECT state, reply, reason FROM jobs WHERE key = ?", key)
    if not row:
        raise KeyError(key)
    return Receipt(key, State(row["state"]), row["reply"], row["reason"])
