"""The demo: the real service against the sandbox, behind one page."""

import asyncio
import os
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

from assistant.sandbox import Sandbox, free_port
from assistant.sandbox.demo.page import Page
from assistant.sandbox.demo.review import Review
from assistant.sandbox.demo.samples import write_samples
from assistant.sandbox.demo.stage import Stage
from assistant.sandbox.github import GitHub
from assistant.sandbox.github.sample import with_scripted_review
from assistant.sandbox.serving import HOST

# All that the demo takes from the environment, and only when a key is set.
CLAUDE_SETTINGS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "ASSISTANT_MODEL",
    "ASSISTANT_MAX_USD_PER_DAY",
    "HTTPS_PROXY",
    "SSL_CERT_FILE",
)
THINKING_SECONDS = 0.6  # long enough to see progress, and to kill the service in the middle
SLACK_RETRY_DELAYS = (1.0, 4.0, 10.0)


async def run_demo(port: int, announce: Callable[[str], None]) -> None:
    """Serve until cancelled. Nothing is left behind."""
    with tempfile.TemporaryDirectory(prefix="assistant-demo-") as name:
        async with Sandbox() as sandbox:
            await _run(sandbox, Path(name), port, announce)


async def _run(sandbox: Sandbox, folder: Path, port: int, announce: Callable[[str], None]) -> None:
    sandbox.model.delay = THINKING_SECONDS
    sandbox.slack.events.retry_delays = SLACK_RETRY_DELAYS
    console_port, console_token = free_port(), secrets.token_urlsafe(32)
    github = GitHub()
    github.url = await sandbox.serve(github.app)
    sandbox.model.respond = with_scripted_review(sandbox.model.respond)
    service = sandbox.process(
        folder,
        socket_mode=False,
        **github.environment(reviews=True),
        ASSISTANT_CONSOLE_PORT=console_port,
        ASSISTANT_CONSOLE_TOKEN=console_token,
        ASSISTANT_MAX_PER_DAY=1000,
    )
    scripted = not os.environ.get("ANTHROPIC_API_KEY")
    if not scripted:
        del service.environment["ANTHROPIC_BASE_URL"]
        service.environment |= {key: os.environ[key] for key in CLAUDE_SETTINGS if os.getenv(key)}

    samples = folder / "made-up-requests.jsonl"
    facts = {
        "scripted": scripted,
        "sample_count": write_samples(samples),
        "allowed": service.environment["ASSISTANT_ALLOWED_USERS"].split(","),
        "console_url": f"http://{HOST}:{console_port}",
        "console_token": console_token,
    }
    stage, review = Stage(sandbox, service), Review(github, service)
    url = await sandbox.serve(Page(stage, review, facts).app, port)
    await service.output("desk", "import", str(samples))
    await service.start()
    announce(url)
    await asyncio.gather(stage.run(), review.run())
