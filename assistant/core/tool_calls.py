"""Gives every tool call a result, and runs it again only where its policy allows."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import groupby

from pydantic_core import to_json

from assistant.core import journal
from assistant.core.attempt import Attempt
from assistant.core.effects import Ambiguous, Done, Effect, Failure, Outcome, Policy, Refused
from assistant.core.effects import ambiguous as unproved
from assistant.core.text import clean, clip, digest
from assistant.core.tools import Call, Tool, ToolError
from assistant.core.transcript import Message, ToolCall, ToolResult, Transcript

log = logging.getLogger(__name__)

KEYED_TRIES = 2


class ToolCalls:
    def __init__(
        self, attempt: Attempt, transcript: Transcript, tools: Sequence[Tool], message: Message
    ) -> None:
        self._attempt = attempt
        self._transcript = transcript
        self._tools = {tool.name: tool for tool in tools}
        self._message = message

    async def answer(self, calls: Sequence[ToolCall]) -> None:
        """Neighbouring reads run side by side; everything else runs in order."""
        for reads, batch in groupby(calls, self._is_read):
            if reads:
                await self._attempt.commit()  # keeps the paid turn, should a read crash us
                for result in await asyncio.gather(*map(self._result, batch)):
                    self._transcript.append(result)
            else:
                for call in batch:
                    self._transcript.append(await self._result(call))

    def _is_read(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].policy is Policy.READ

    async def _result(self, call: ToolCall) -> ToolResult:
        tool = self._tools.get(call.name)
        if tool is None:
            return ToolResult(call.id, f"There is no tool called {call.name!r}.", is_error=True)
        if not call.allowed:
            return ToolResult(call.id, f"{call.name} is not allowed now.", is_error=True)
        try:
            outcome = await self._run(tool, call, tool.prepare(call.arguments))
        except ToolError as error:
            outcome = error.failure
        match outcome:
            case Done(value):
                text = value if isinstance(value, str) else _as_json(value)
            case Ambiguous(reason):
                text = (
                    f"Outcome unknown ({reason}): this call may or may not have taken effect."
                    " Tell the person so, and do not repeat it unless they ask."
                )
            case failure:
                text = f"Failed: {failure.reason}"
        text = clip(clean(text), tool.max_characters) if text.strip() else "(no output)"
        return ToolResult(call.id, text, is_error=not isinstance(outcome, Done))

    async def _run(
        self, tool: Tool, call: ToolCall, run: Callable[[Call], Awaitable[object]]
    ) -> Outcome[object]:
        attempt, key = self._attempt, digest(self._transcript.conversation, call.id)
        effect = Effect(tool.name, tool.policy, tool.seconds, _raised)
        if tool.policy is Policy.READ:
            return await effect.perform(partial(run, Call(key, self._message, attempt)))
        effect_id = await attempt.commit(
            lambda tx: journal.begin(tx, attempt.job.id, key, tool.name, tool.policy)
        )
        if effect_id is None:
            return Ambiguous("interrupted")
        keyed = tool.policy is Policy.KEYED
        context = Call(key, self._message, attempt, effect_id if keyed else None)
        for _ in range(KEYED_TRIES if keyed else 1):
            outcome = await effect.perform(partial(run, context))
            if isinstance(outcome, Done | Refused | _Raised):
                break
        state = "unknown" if isinstance(outcome, Ambiguous) else "failed"
        state = "done" if isinstance(outcome, Done) else state
        attempt.stage(lambda tx: journal.finish(tx, effect_id, state))
        return outcome


class _Raised(Ambiguous):
    """The tool's own code raised or overran, which a second try would only repeat."""


def _raised(error: Exception) -> Failure:
    log.warning("tool raised", exc_info=error)
    return _Raised(unproved(error).reason)


def _as_json(value: object) -> str:
    try:
        return to_json(value, fallback=str).decode()
    except ValueError:  # the tool has run, so even an odd value must become its result
        return repr(value)
