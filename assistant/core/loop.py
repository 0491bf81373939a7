"""The agent loop. Where it goes on after a crash follows from the transcript alone."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import cast

from assistant.core import history
from assistant.core.agent import Agent, Situation, resolved
from assistant.core.attempt import Attempt, Fail, Why
from assistant.core.model import Model
from assistant.core.text import clean
from assistant.core.tool_calls import ToolCalls
from assistant.core.transcript import Message, Stop, Transcript, Turn
from assistant.core.turns import Turns


async def converse(
    attempt: Attempt,
    agent: Agent,
    model: Model,
    transcript: Transcript,
    opening: Callable[[], Message | Awaitable[Message]],
) -> Turn:
    """Answers the job's message and gives the last turn. `opening` is not asked for on a replay."""
    if not transcript.current:
        opened = await resolved(opening())
        if agent.on_start:
            opened = await resolved(agent.on_start(opened))
        transcript.append(replace(opened, text=clean(opened.text).strip() or "(no text)"))
    message = cast(Message, transcript.current[0])
    turns = Turns(attempt, agent, model, transcript)
    while True:
        taken = [item for item in transcript.current if isinstance(item, Turn)]
        if taken and taken[-1].stop in (Stop.FINISHED, Stop.CUT):
            return taken[-1]
        if len(taken) >= agent.max_turns:
            raise Fail(Why.TURN_LIMIT)
        if calls := history.open_calls(transcript.current):
            await ToolCalls(attempt, transcript, agent.tools, message).answer(calls)
        elif isinstance(transcript.current[-1], Turn):  # paused, and a request can't end with it
            transcript.append(Message("Continue."))
        plan = await agent.plan_turn(Situation(attempt, message, transcript.current))
        if len(taken) + 1 == agent.max_turns:
            plan = replace(plan, allowed=())
        transcript.append(await turns.take(plan))
