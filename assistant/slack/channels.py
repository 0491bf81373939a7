"""A channel's own instructions, model and daily budget."""

from collections.abc import Mapping
from dataclasses import replace

from assistant.core.agent import Agent, Plan, Situation, resolved
from assistant.core.budget import Cap
from assistant.settings.slack import ChannelSettings


def tailored(agent: Agent, channels: Mapping[str, ChannelSettings]) -> Agent:
    async def plan(situation: Situation) -> Plan:
        usual = await resolved(agent.plan(situation))
        place = situation.message.place
        if not (own := channels.get(place)):
            return usual
        added = f"\n\nThe team's instructions for this channel:\n{own.instructions.strip()}"
        caps = [Cap(f"channel {place}", own.max_usd_per_day)] if own.max_usd_per_day else []
        return replace(
            usual,
            instructions=usual.instructions + (added if own.instructions.strip() else ""),
            model=own.model or usual.model,
            caps=[*usual.caps, *caps],
        )

    return replace(agent, plan=plan) if channels else agent
