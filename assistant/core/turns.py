"""Gets one usable turn from the model: reserve, call, record, and mend what can be mended."""

import asyncio
import json
import logging
import math
from dataclasses import replace
from functools import lru_cache

from assistant.core import budget, history
from assistant.core.agent import Agent, Plan
from assistant.core.attempt import Attempt, Fail, Retry, Wait, Why
from assistant.core.budget import PATIENCE, Reservation
from assistant.core.cuts import Cuts
from assistant.core.effects import Ambiguous, Done, NotSent, Outcome, Refused
from assistant.core.model import Model, Request, Trouble, worst_case
from assistant.core.text import digest, estimate_tokens
from assistant.core.tools import Tool
from assistant.core.transcript import Entry, Stop, Transcript, Turn

log = logging.getLogger(__name__)

DISCARDED = {
    Stop.EMPTY: Why.EMPTY_ANSWER,
    Stop.DECLINED: Why.MODEL_DECLINED,
    Stop.UNUSABLE: Why.UNUSABLE_ANSWER,
}


class Turns:
    def __init__(
        self, attempt: Attempt, agent: Agent, model: Model, transcript: Transcript
    ) -> None:
        self._attempt = attempt
        self._agent = agent
        self._model = model
        self._transcript = transcript
        self._cuts = Cuts(transcript, agent)
        self._chosen: str | None = None

    async def take(self, plan: Plan) -> Turn:
        prefix, preamble = _preamble(plan.instructions, *self._agent.tools)
        while True:
            shown = history.visible(self._transcript.entries, prefix)
            tokens = history.prompt_tokens(shown, preamble)
            request = Request(
                plan.model or self._model.name,
                plan.instructions,
                self._agent.tools,
                plan.allowed is None or bool(plan.allowed),
                [item for _, item in shown],
                tokens,
                plan.max_tokens,
                plan.output_schema,
            )
            if self._compact(request, shown):
                continue
            try:
                if turn := self._usable(await self._ask(request, plan), shown):
                    return _decided(turn, plan, prefix, wanted=request.model)
            except Wait as wait:
                if self._can_resume:
                    raise
                await asyncio.sleep(wait.seconds or 5)  # until the attempt's deadline

    def _compact(self, request: Request, shown: list[Entry]) -> bool:
        """Shortens a history that is long, or so dear that the job's budget would refuse it."""
        if request.prompt_tokens > (self._agent.compact_at or math.inf):
            return self._cuts.shorten(shown)
        output = worst_case(self._model, request.model, 0, request.max_tokens)
        whole = worst_case(self._model, request.model, request.prompt_tokens, request.max_tokens)
        room = self._agent.max_usd - output
        return 0 < room / 2 < whole - output and self._cuts.drop_earlier(shown)

    @property
    def _can_resume(self) -> bool:
        """A transcript in memory would be lost with the attempt, and paid for again."""
        return self._transcript.stored or not self._chosen

    async def _ask(self, request: Request, plan: Plan) -> Outcome[Turn]:
        """Falls back to the next model only after a call that provably was not billed."""
        job = self._attempt.job
        if not self._chosen and (job.attempts > 1 or job.waiting_since):
            self._chosen = await self._attempt.store.read(budget.chosen_model, job.id)
        busy: NotSent | None = None
        for name in dict.fromkeys([self._chosen or request.model, *self._model.fallbacks]):
            try:
                outcome = await self._pay(replace(request, model=name), plan)
            except Fail:  # such as a budget that a dearer stand-in doesn't fit
                if busy:
                    continue
                raise
            match outcome:
                case Done() | Ambiguous() | Refused(Trouble.BILLING):
                    return outcome
                case NotSent(Trouble.OVERLOADED):
                    busy = busy or outcome
                # While a busy model may yet answer, a stand-in's objection changes nothing.
                case _ if not busy and outcome.reason != Trouble.UNAVAILABLE:
                    return outcome
        return busy or outcome

    async def _pay(self, request: Request, plan: Plan) -> Outcome[Turn]:
        attempt, job = self._attempt, self._attempt.job
        if attempt.draining() and self._can_resume:
            raise Wait(Why.SHUTDOWN, math.inf, seconds=0)
        usd = worst_case(self._model, request.model, request.prompt_tokens, request.max_tokens)
        held = await attempt.commit(
            lambda tx: budget.reserve(tx, job, request.model, usd, self._agent.max_usd, plan.caps)
        )
        if not isinstance(held, Reservation):
            raise held
        match outcome := await self._model.complete(request):
            case Done(turn):
                self._chosen, attempt.waiting_since = request.model, None
                attempt.stage(lambda tx: budget.bill(tx, held, turn.usage, turn.usd))
                return outcome
            case Ambiguous(reason):
                attempt.stage(lambda tx: budget.abandon(tx, job.id, reason))
            case NotSent(reason) | Refused(reason):
                attempt.stage(lambda tx: budget.refund(tx, held, reason))
        log.warning("model call failed", extra={"model": request.model, "reason": reason})
        return outcome

    def _usable(self, outcome: Outcome[Turn], shown: list[Entry]) -> Turn | None:
        """Gives the turn; or None, having cut the history so that another call can work."""
        match outcome:
            case Done(Turn(stop=Stop.OVERFLOW)) | Refused(Trouble.TOO_LONG):
                if not self._cuts.shorten(shown):
                    self._cuts.leave_out_question()
                    raise Fail(Why.TOO_LONG)
            case Done(turn) if turn.stop in DISCARDED:
                if turn.stop is Stop.DECLINED:
                    self._cuts.leave_out_question()
                raise Fail(DISCARDED[turn.stop])
            case Done(turn):
                return turn
            case NotSent(_, retry_after):
                raise Wait(Why.MODEL_BUSY, PATIENCE, retry_after)
            case Ambiguous():
                if self._attempt.job.attempts >= self._agent.attempts:
                    self._cuts.leave_out_unread()
                raise Retry(Why.MODEL_LOST)
            case Refused(Trouble.BILLING):
                self._attempt.stage(budget.halt)
                raise Fail(Why.BILLING_HALT)
            case Refused(reason):
                if self._cuts.mend(shown, outcome):
                    return None
                if reason in (Trouble.BAD_REQUEST, Trouble.BAD_ATTACHMENT, Trouble.STALE_THINKING):
                    self._cuts.leave_out_question()
                raise Fail(Why.MODEL_REJECTED)
        return None


@lru_cache(maxsize=64)
def _preamble(instructions: str, *tools: Tool) -> tuple[str, int]:
    """The hash and the tokens of what comes before the history."""
    mounted = [(tool.name, tool.description, tool.schema) for tool in tools]
    text = instructions + json.dumps(mounted, ensure_ascii=False)
    return digest(text)[:16], estimate_tokens(text)


def _decided(turn: Turn, plan: Plan, prefix: str, wanted: str) -> Turn:
    """The turn with what was decided about it, so that a replay decides nothing anew."""
    calls = tuple(
        replace(call, allowed=plan.allowed is None or call.name in plan.allowed)
        for call in turn.calls
    )
    return replace(turn, calls=calls, prefix=prefix, fallback=turn.model != wanted)
