"""What a review may still spend. Each call is admitted at its worst case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from assistant.core.attempt import Why
from assistant.core.transcript import Turn
from assistant.review.reasons import Reason

OUTPUT_TOKENS = 16_000  # for each call, since any may give the answer; thinking counts


@dataclass(frozen=True)
class Allowance:
    tokens: int
    usd: float
    usd_today: float  # what the daily cap has left
    seconds: float
    worst_case: Callable[[int], float]  # the dollars for a call with a prompt of that many tokens

    @property
    def reserve_seconds(self) -> float:
        """Kept back for the final call."""
        return min(120, self.seconds / 3)

    def against_final(self, turns: Sequence[Turn], prompt: int, elapsed: float) -> str | None:
        """Why not even one more call fits."""
        if self.seconds - elapsed < self.reserve_seconds / 10:
            return Reason.SECONDS  # it would be paid for and cut
        return self._against(turns, [prompt])

    def against_reading(
        self, turns: Sequence[Turn], prompt: int, read: int, elapsed: float
    ) -> str | None:
        """Why a call that reads that many tokens, and a final one after it, don't both fit."""
        if self.seconds - elapsed <= self.reserve_seconds:
            return Reason.SECONDS
        return self._against(turns, [prompt, prompt + OUTPUT_TOKENS + read])

    def _against(self, turns: Sequence[Turn], prompts: list[int]) -> str | None:
        tokens = sum(turn.usage.total_tokens for turn in turns)
        if tokens + sum(prompts) + OUTPUT_TOKENS * len(prompts) > self.tokens:
            return Reason.TOKENS
        usd = sum(turn.usd for turn in turns) + sum(map(self.worst_case, prompts))
        if usd > self.usd:
            return Why.JOB_BUDGET
        return Why.DAILY_BUDGET if usd > self.usd_today else None
