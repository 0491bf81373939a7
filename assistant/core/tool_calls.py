"""Gives every tool call a result, and runs it again only where its policy allows."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from pydantic_core import to_json

from assistant.core import journal
from assistant.core.attempt import Attempt
from assistant.core.effects import Ambiguous, Done, Effect, Failure, Outcome, Policy, Refused
from assistant.core.effects import ambiguous as unproved
from assistant.core.text import clean, clip, digest
from assistant.core.tools import Call, Run, Tool, ToolError
from assistant.core.transcript import UNKNOWN, Message, ToolCall, ToolResult, Transcript

log = logging.getLogger(__name__)

KEYED_TRIES = 2
INTERRUPTED = Ambiguous("interrupted")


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
        tool, key = self._tools.get(call.name), digest(self._transcript.conversation, call.id)
        if tool and not call.allowed:
            return ToolResult(call.id, f"{call.name} is not allowed now.", is_error=True)
        try:
            if tool is None:
                raise ToolError(f"There is no tool called {call.name!r}.")
            outcome = await self._run(tool, key, _prepared(tool, call))
        except ToolError as error:
            outcome = await self._unless_begun(key, error.failure)
        text = clean(_in_words(outcome))
        text = clip(text, tool.max_characters) if tool else text
        return ToolResult(call.id, text, is_error=not isinstance(outcome, Done))

    async def _unless_begun(self, key: str, failure: Failure) -> Failure:
        """A tool may have gone or changed since an earlier attempt began to run it."""
        if effect := await self._attempt.store.read(journal.find, self._attempt.job.id, key):
            self._attempt.stage(lambda tx: journal.finish(tx, effect["id"], "unknown"))
            return INTERRUPTED
        return failure

    async def _run(self, tool: Tool, key: str, run: Run) -> Outcome[object]:
        attempt = self._attempt
        if tool.policy is Policy.READ:
            return await _perform(tool, run, Call(key, self._message, attempt))
        intent = await attempt.commit(
            lambda tx: journal.begin(tx, attempt.job.id, key, tool.name, tool.policy)
        )
        if intent is None:
            return INTERRUPTED
        keyed, in_doubt = tool.policy is Policy.KEYED, intent.is_replay
        for _ in range(KEYED_TRIES if keyed else 1):
            call = Call(key, self._message, attempt, intent.effect_id if keyed else None)
            outcome = await _perform(tool, run, call)
            in_doubt = in_doubt or isinstance(outcome, Ambiguous)
            if isinstance(outcome, Done | Refused | _Raised):
                break
        if isinstance(outcome, Done):
            state = "done"
        elif in_doubt:  # that the last try did nothing says nothing of the one before
            state, outcome = "unknown", Ambiguous(outcome.reason)
        else:
            state = "failed"
        attempt.stage(lambda tx: journal.finish(tx, intent.effect_id, state))
        return outcome


def _prepared(tool: Tool, call: ToolCall) -> Run:
    try:
        return tool.prepare(call.arguments)
    except ToolError:
        raise
    except Exception as error:  # from a validator that did not expect such a value
        log.warning("checking a tool's arguments raised", exc_info=error)
        raise ToolError(f"Bad arguments ({type(error).__name__}).") from None


async def _perform(tool: Tool, run: Run, call: Call) -> Outcome[object]:
    return await Effect(tool.name, tool.policy, tool.seconds, _raised).perform(partial(run, call))


class _Raised(Ambiguous):
    """The tool's own code raised or overran, which a second try would only repeat."""


def _raised(error: Exception) -> Failure:
    log.warning("tool raised", exc_info=error)
    return _Raised(unproved(error).reason)


def _in_words(outcome: Outcome[object]) -> str:
    match outcome:
        case Done(str(text)):
            return text if text.strip() else "(no output)"
        case Done(value):
            return _as_json(value)
        case Ambiguous(reason):
            return (
                f"{UNKNOWN} ({reason}): this call may or may not have taken effect."
                " Tell the person so, and do not repeat it unless they ask."
            )
    return f"Failed: {outcome.reason}"


def _as_json(value: object) -> str:
    try:
        return to_json(value, fallback=str).decode()
    except ValueError:  # the tool has run, so even an odd value must become its result
        return repr(value)
