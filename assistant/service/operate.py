"""The console, alerts and retention."""

from assistant.service.parts import Parts


async def attach(parts: Parts) -> None:
    pass
