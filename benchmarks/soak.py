"""Steady questions for a long time, then silence: memory, the WAL and idle CPU."""

import asyncio
import time

import psutil

from benchmarks.questions import cpu_seconds, serving

PER_SECOND = 10
IDLE_SECONDS = 30


async def measure(minutes):
    async with serving() as (sandbox, service):
        process, wal = psutil.Process(service.pid), service.folder / "data/assistant.sqlite-wal"
        memory, largest_wal, answered = [], 0, 0
        sandbox.model.respond = lambda body: None  # the script, which calls tools

        async def converse():
            first = await sandbox.mention("How many requests are open?")
            await first.reply(within=60)
            await (await sandbox.say("Thanks. What can you do?", thread=first)).reply(within=60)

        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            await asyncio.gather(asyncio.sleep(1), *(converse() for _ in range(PER_SECOND // 2)))
            answered += PER_SECOND
            memory.append(process.memory_info().rss / 1e6)
            largest_wal = max(largest_wal, wal.stat().st_size)
            sandbox.model.requests.clear()
        cpu = cpu_seconds(service)
        await asyncio.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(service) - cpu) / IDLE_SECONDS
    tenths = {f"mb_at_{n}0_percent": memory[len(memory) * n // 10 - 1] for n in (1, 3, 5, 7, 10)}
    steady = {"largest_wal_mb": largest_wal / 1e6, "idle_cpu_percent": 100 * idle}
    return {"answered": answered} | tenths | steady
