"""The paid part of a review: the core's loop, with a plan that knows when to stop."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import ValidationError

from assistant.core import budget, history
from assistant.core.agent import Agent, Plan, Situation
from assistant.core.attempt import Attempt, Fail, Retry, Why
from assistant.core.budget import Cap
from assistant.core.effects import Done
from assistant.core.loop import converse
from assistant.core.model import Model, Request, worst_case
from assistant.core.text import clean, estimate_tokens
from assistant.core.transcript import Message, Stop, Transcript, Turn
from assistant.github.tree import Tree
from assistant.review.material import Material
from assistant.review.material.paths import Paths
from assistant.review.reading import prompt
from assistant.review.reading.allowance import OUTPUT_TOKENS, Allowance
from assistant.review.reading.context import READ_BYTES, Context
from assistant.review.reasons import Reason, in_words
from assistant.review.report.answer import SCHEMA, Answer
from assistant.settings.review import ReviewerSettings
from assistant.store import Row, Transaction

CAP = "reviews"
MAX_TURNS = 8
BYTES_PER_TOKEN = 3  # for what is added after the last usage; on the high side


@dataclass(frozen=True)
class Result:
    answer: Answer | None
    reason: str  # why there is none
    limits: Sequence[str] = ()
    model: str = ""
    usd: float = 0.0
    tokens: int = 0


class Reading:
    """Its transcript lives in memory, so no source reaches the disk."""

    def __init__(
        self,
        attempt: Attempt,
        model: Model,
        settings: ReviewerSettings,
        material: Material,
        head: Tree,
        paths: Paths,
    ) -> None:
        self._attempt = attempt
        self._model = model
        self._transcript = Transcript(attempt, attempt.job.key)
        self._context = Context(head, paths, self._has_room)
        self._opening = Message(clean(prompt.opening(material)))
        self._cap = Cap(CAP, settings.review_max_usd_per_day)
        self._plan = Plan(
            prompt.instructions(material),
            caps=[self._cap],
            max_tokens=OUTPUT_TOKENS,
            output_schema=SCHEMA,
        )
        self._agent = Agent(
            "reviewer",
            self._next,
            [self._context.tool],
            max_turns=MAX_TURNS,
            max_usd=settings.review_max_usd,
            compact_at=None,
        )
        self._allowance = Allowance(
            settings.review_max_tokens,
            min(settings.review_max_usd, self._cap.usd),  # or it would wait for ever for room
            self._cap.usd,
            settings.review_max_seconds,
            self._worst_case,
        )
        self._first_prompt = estimate_tokens(self._plan.instructions + self._opening.text)
        self._began = time.monotonic()
        self._stopped_by: str | None = None

    async def measure(self) -> None:
        """Costs nothing. If the API can't count, the estimate from the size stands."""
        request = Request(
            *(self._model.name, self._plan.instructions, self._agent.tools, True, [self._opening]),
            *(self._first_prompt, OUTPUT_TOKENS, SCHEMA),
        )
        if isinstance(counted := await self._model.count_tokens(request), Done):
            self._first_prompt = counted.value

    async def run(self, seconds_left: float) -> Result:
        """Raises Wait or Fail if nothing was paid, and Fail if a paid call's result is lost."""
        attempt = self._attempt
        self._allowance = replace(
            self._allowance,
            seconds=min(self._allowance.seconds, seconds_left),
            usd_today=self._cap.usd - await attempt.store.read(budget.spent_today, CAP),
        )
        self._began = time.monotonic()
        try:
            async with asyncio.timeout(self._allowance.seconds):
                last = await converse(
                    attempt, self._agent, self._model, self._transcript, lambda: self._opening
                )
        except TimeoutError:
            return await self._result(None, Reason.SECONDS)
        except (Fail, Retry) as setback:
            return await self._result(None, setback.reason)
        try:
            answer = Answer.model_validate_json(last.text) if last.stop is Stop.FINISHED else None
        except ValidationError:
            answer = None
        return await self._result(answer, "" if answer else Reason.INVALID_ANSWER)

    async def _result(self, answer: Answer | None, reason: str) -> Result:
        # The ledger, since a turn that was of no use is paid for and not in the transcript.
        calls = await self._attempt.commit(partial(_calls, job_id=self._attempt.job.id))
        is_lost = any(call["state"] != "billed" for call in calls)
        if is_lost or (not calls and reason not in (Reason.TOKENS, Why.JOB_BUDGET)):
            raise Fail(reason)
        stop = (
            [f"Reading stopped because {in_words(self._stopped_by)}."] if self._stopped_by else []
        )
        return Result(
            answer,
            reason,
            [*stop, *self._context.limits],
            calls[-1]["model"] if calls else "",
            sum(call["usd"] for call in calls),
            sum(call["tokens"] for call in calls),
        )

    def _next(self, situation: Situation) -> Plan:
        turns, size = situation.turns, self._prompt_tokens
        if reason := self._allowance.against_final(turns, size, self._elapsed):
            raise Fail(reason)
        self._stopped_by = self._stopped_by or self._reason_to_stop(turns, size)
        return replace(self._plan, allowed=()) if self._stopped_by else self._plan

    def _reason_to_stop(self, turns: Sequence[Turn], size: int) -> str | None:
        if turns and not self._context.end_turn():
            return Reason.NO_PROGRESS
        if len(turns) + 1 == MAX_TURNS:
            return Why.TURN_LIMIT
        if self._context.is_full:
            return Reason.FILES
        if self._attempt.draining():
            return Why.SHUTDOWN
        one_read = READ_BYTES // BYTES_PER_TOKEN
        return self._allowance.against_reading(turns, size, one_read, self._elapsed)

    def _has_room(self, more_bytes: int) -> bool:
        """Whether the final call still fits after these reads."""
        turns = self._turns
        size = turns[-1].usage.total_tokens + more_bytes // BYTES_PER_TOKEN + _wrapping(turns[-1])
        return not self._allowance.against_final(turns, size, self._elapsed)

    @property
    def _prompt_tokens(self) -> int:
        preamble = estimate_tokens(self._plan.instructions)
        since_usage = history.prompt_tokens(self._transcript.entries, preamble)
        return since_usage if self._turns else self._first_prompt

    def _worst_case(self, prompt_tokens: int) -> float:
        name = turns[-1].model if (turns := self._turns) else self._model.name
        return worst_case(self._model, name, prompt_tokens, OUTPUT_TOKENS)

    @property
    def _turns(self) -> list[Turn]:
        return [item for item in self._transcript.current if isinstance(item, Turn)]

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._began


def _wrapping(turn: Turn) -> int:
    """Tokens for the heading or the refusal in each of the turn's results."""
    return 50 * len(turn.calls)


def _calls(tx: Transaction, job_id: int) -> Sequence[Row]:
    """Those that were billed, or may have been."""
    return tx.rows(
        "SELECT state, model, usd,"
        " input_tokens + output_tokens + cache_read_tokens + cache_write_tokens AS tokens"
        " FROM calls WHERE job_id = ? AND state <> 'unbilled' ORDER BY id",
        job_id,
    )
