"""The pull-request reviewer."""

from assistant.service.parts import Parts
from assistant.settings.review import ReviewSettings


async def attach(parts: Parts, settings: ReviewSettings) -> None:
    raise NotImplementedError
