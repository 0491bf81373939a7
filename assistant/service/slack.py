"""Slack."""

from assistant.core.colleague import Colleague
from assistant.service.parts import Parts
from assistant.settings.slack import SlackSettings


async def attach(parts: Parts, settings: SlackSettings, colleague: Colleague) -> None:
    raise NotImplementedError
