"""Times reviews of a made-up pull request, from the webhook to the post, with an instant model."""

import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from assistant.sandbox import Sandbox, tool_call
from assistant.sandbox.github import GitHub
from assistant.sandbox.model.replies import Answer
from assistant.sandbox.serving import Json

RUNS = 3
LINES = 40  # added to each file
ANSWER = {"summary": "Scripted.", "findings": [], "uncertainties": [], "previous": []}


async def measure(size: int) -> dict[str, float]:
    """`size` is the number of changed files: 10 is usual, and GitHub lists at most 3,000."""
    files = {
        f"src/part{n % 50}/module{n}.py": f"value_{n} = compute(value_{n}, limit={n})\n" * LINES
        for n in range(size)
    }

    def respond(request: Json) -> Answer:
        if len(request["messages"]) == 1:
            return tool_call("read_context", path=next(iter(files)))
        return json.dumps(ANSWER)

    with tempfile.TemporaryDirectory() as folder:
        async with Sandbox() as sandbox:
            sandbox.model.respond = respond
            github = GitHub()
            github.url = await sandbox.serve(github.app)
            async with sandbox.process(Path(folder), **github.environment(reviews=True)) as service:
                process = psutil.Process(service.pid)
                idle, runs = process.memory_info().rss, []
                for _ in range(RUNS):
                    runs.append(await _one_review(github, files, service.url, process))
                    await asyncio.sleep(1)  # posts are kept a second apart
    medians = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    return medians | {"idle_mb": idle / 1e6, "peak_mb": max(run["peak_mb"] for run in runs)}


async def _one_review(
    github: GitHub, files: dict[str, str], url: str, process: psutil.Process
) -> dict[str, float]:
    github.hook_url = ""  # the sandbox's own work on the diff is not timed
    pull = await github.repo.open(files)
    github.hook_url = f"{url}/github/webhook"
    github.calls.clear()
    began, cpu, peak = time.perf_counter(), sum(process.cpu_times()[:2]), 0
    await pull.announce("opened")
    acknowledged = time.perf_counter()
    async with asyncio.timeout(120):
        while not pull.reviews:
            peak = max(peak, process.memory_info().rss)
            await asyncio.sleep(0.005)
    return {
        "ack_ms": 1000 * (acknowledged - began),
        "review_ms": 1000 * (time.perf_counter() - began),
        "cpu_ms": 1000 * (sum(process.cpu_times()[:2]) - cpu),
        "github_calls": len(github.calls),
        "peak_mb": peak / 1e6,
    }
