"""Questions through the real service: intake, throughput, long threads and long replies."""

import asyncio
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from assistant.sandbox import Sandbox, until
from benchmarks.console import fill

NO_LIMITS = {
    f"ASSISTANT_MAX_{name}": 10**7 for name in ("PER_DAY", "PENDING", "PER_THREAD", "USD_PER_DAY")
}
IN_FLIGHT = 32
PARAGRAPH = "The request is **still open**, and nothing about it has changed since Monday. " * 5


@asynccontextmanager
async def serving(folder=None, **options):
    """Gives the sandbox and the service, whose `start_seconds` is its time to healthy."""
    with tempfile.TemporaryDirectory() as empty:
        async with Sandbox() as sandbox:
            sandbox.model.respond = lambda body: PARAGRAPH
            options = NO_LIMITS | {"ASSISTANT_CONCURRENCY": IN_FLIGHT} | options
            service = sandbox.process(folder or Path(empty), **options)
            began = time.perf_counter()
            async with service:
                service.start_seconds = time.perf_counter() - began
                yield sandbox, service


def cpu_seconds(service):
    return sum(psutil.Process(service.pid).cpu_times()[:2])


async def rate(service, work, count):
    """How often `work` ends in a second, and the service's CPU milliseconds for each."""

    async def repeat(times):
        async def one_after_another(numbers):
            for _ in numbers:
                await work()

        numbers = iter(range(times))
        await asyncio.gather(*(one_after_another(numbers) for _ in range(IN_FLIGHT)))

    await repeat(IN_FLIGHT)  # opens the connections
    began, cpu = time.perf_counter(), cpu_seconds(service)
    await repeat(count)
    return {
        "per_second": count / (time.perf_counter() - began),
        "cpu_ms_each": 1000 * (cpu_seconds(service) - cpu) / count,
    }


async def intake(events, *, socket_mode=False):
    """Every event is a new question. The model never answers, so they pile up."""
    async with serving(socket_mode=socket_mode) as (sandbox, service):
        sandbox.model.hold_next(times=IN_FLIGHT)

        async def send():
            said = await sandbox.mention("What is new?", events=["app_mention"])
            if said.statuses != [200]:
                raise RuntimeError(f"An event was answered with {said.statuses}.")

        return await rate(service, send, events)


async def throughput(questions, folder=None):
    async with serving(folder) as (sandbox, service):

        async def ask():
            await (await sandbox.mention("What is new?")).reply()

        return await rate(service, ask, questions) | {"start_seconds": service.start_seconds}


async def thread(turns):
    """The last ten of so many follow-ups. The sandbox's checks grow with the thread too."""
    async with serving() as (sandbox, service):
        first, times = await sandbox.mention("What is new?"), []
        await first.reply()
        for turn in range(1, turns):
            if turn == turns - 10:
                cpu = cpu_seconds(service)
            began = time.perf_counter()
            await (await sandbox.say("And now?", thread=first)).reply()
            times.append(time.perf_counter() - began)
        used = cpu_seconds(service) - cpu
        return {"answer_ms": 1000 * statistics.median(times[-10:]), "cpu_ms_each": 100 * used}


async def long_reply(characters):
    section = f"## Status\n\n{PARAGRAPH}\n\n- one\n- two\n\n```\nlog line\n```\n\n"
    text = section * (characters // len(section)) + "The end."
    async with serving() as (sandbox, _):
        await (await sandbox.mention("What is new?")).reply()
        sandbox.model.respond = lambda body: text
        began = time.perf_counter()
        said = await sandbox.mention("Tell me everything.")
        await until(lambda: any("The end." in reply.markdown for reply in said.replies[-1:]))
        return {"last_part_ms": 1000 * (time.perf_counter() - began), "parts": len(said.replies)}


async def with_history(stored, questions=2000):
    """Throughput and start-up over a store that holds so many finished questions."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        await fill(folder / "data", stored)
        runs = [await throughput(questions, folder) for _ in range(3)]
    return {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}
