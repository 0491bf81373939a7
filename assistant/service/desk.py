"""The assistant and its desk."""

from assistant.core.colleague import Colleague
from assistant.service.parts import Parts


async def attach(parts: Parts) -> Colleague:
    raise NotImplementedError
