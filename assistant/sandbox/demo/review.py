"""One made-up pull request, opened when somebody first asks to see its review."""

import asyncio

from assistant.sandbox import ServiceProcess, until
from assistant.sandbox.github import GitHub
from assistant.sandbox.github.repository import Pull
from assistant.sandbox.github.sample import open_sample


class Review:
    def __init__(self, github: GitHub, service: ServiceProcess) -> None:
        self.github = github
        self.service = service
        self.wanted = asyncio.Event()  # with Claude a review costs money, so it waits for a viewer
        self.pull: Pull | None = None

    async def run(self) -> None:
        await self.wanted.wait()
        # GitHub never sends a webhook twice.
        await until(self.service.healthy, within=float("inf"))
        self.github.hook_url = f"{self.service.url}/github/webhook"
        self.pull = await open_sample(self.github)
