"""Imports made-up requests beside a running service, then times the assistant's look-ups."""

import asyncio
import csv
import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import psutil

from assistant.desk.contract import Filters
from assistant.sandbox import Sandbox, ServiceProcess
from assistant.sandbox.process import COMMAND
from assistant.service.desk import open_builtin
from assistant.store.connect import open_store

COMMON = "the order refund login invoice account error payment shipping password export"
KOREAN = "배포를 환불이 로그인 결제가 오류 주문을 배송 문의드립니다 확인 부탁드립니다"
LOOK_UPS = {
    "list": Filters(),
    "list_mine": Filters(assignee="Agent 7", state="open"),
    "list_organisation": Filters(organisation="Company 12"),
    "list_label": Filters(label="topic-3", sort="priority"),
    "list_waiting": Filters(waiting=True, sort="waiting"),
    "list_field": Filters(field="Plan=Enterprise"),
    "search_rare": Filters(query="w900"),
    "search_two_words": Filters(query="refund invoice"),
    "search_korean": Filters(query="배포"),
    "search_similar": Filters(query="w50 w60 w70", match="any", state="closed"),
    "search_everywhere": Filters(query="the"),
}


async def measure(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "requests.csv"
        write_requests(file, size)
        figures = {"file_mb": file.stat().st_size / 1e6}
        limits = {"ASSISTANT_MAX_PER_DAY": 10**6, "ASSISTANT_MAX_PENDING": 1000}
        async with Sandbox() as sandbox, sandbox.process(folder, **limits) as service:
            idle = await _run(service, "sources")
            importing = asyncio.create_task(_run(service, "import", str(file)))
            figures |= await _acks(sandbox, importing)
            first, again = importing.result(), await _run(service, "import", str(file))
        first["mb"] -= idle["mb"]
        figures |= {f"import_{unit}": value for unit, value in first.items()}
        figures["import_again_seconds"] = again["seconds"]
        figures["database_mb"] = (folder / "data" / "assistant.sqlite").stat().st_size / 1e6
        return figures | await look_ups(folder / "data", size)


def write_requests(file: Path, size: int) -> None:
    """About 60 words each, as unevenly frequent as in a real language. One in ten is Korean."""
    dice, start = random.Random(0), datetime(2024, 1, 1, tzinfo=UTC)
    english = [*COMMON.split(), *(f"w{n}" for n in range(30_000))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(english) + 1)))
    columns = "ID Subject Description Status Requester Organization Assignee Tags Priority"
    with file.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow([*columns.split(), "Created at", "Waiting since", "Plan"])
        for n in range(size):
            words = dice.choices(english, cum_weights=weights, k=60)
            if n % 10 == 0:
                words[::2] = dice.choices(KOREAN.split(), k=30)
            status = dice.choices(["Open", "Pending", "Solved"], [2, 1, 7])[0]
            created = (start + timedelta(days=1000 * n / size)).isoformat(timespec="seconds")
            writer.writerow(
                [
                    *(f"T-{n}", " ".join(words[:6]), " ".join(words[6:]) + ".\nThanks!", status),
                    *(f"Person {dice.randrange(20_000)}", f"Company {dice.randrange(2000)}"),
                    *(f"Agent {dice.randrange(40)}", f"topic-{dice.randrange(60)}"),
                    *(dice.choice(["Low", "Normal", "High", "Urgent"]), created),
                    created if status == "Open" else "",
                    dice.choices(["Free", "Pro", "Enterprise"], [80, 18, 2])[0],
                ]
            )


async def look_ups(data_dir: Path, size: int) -> dict[str, float]:
    async with open_store(data_dir) as store, open_builtin(store, ()) as desk:
        if (total := (await desk.stats())["total"]) != size:
            raise RuntimeError(f"The desk has {total} of {size} requests.")
        calls = {name: partial(desk.requests, filters) for name, filters in LOOK_UPS.items()}
        calls |= {"stats": desk.stats, "get": partial(desk.request, f"T-{size // 2}")}
        return {f"{name}_ms": await _median_ms(call) for name, call in calls.items()}


async def _median_ms(call: Callable[[], Awaitable[object]]) -> float:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


async def _run(service: ServiceProcess, *arguments: str) -> dict[str, float]:
    began, peak, cpu = time.perf_counter(), 0, 0.0
    child = await asyncio.create_subprocess_exec(
        *(*COMMAND, "desk", *arguments),
        env=service.environment,
        cwd=service.folder,
        stdout=asyncio.subprocess.DEVNULL,
    )
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.returncode is None:
            await asyncio.sleep(0.02)
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
    if await child.wait():
        raise RuntimeError(f"`assistant desk {arguments[0]}` failed.")
    return {"seconds": time.perf_counter() - began, "cpu_seconds": cpu, "mb": peak / 1e6}


async def _acks(sandbox: Sandbox, importing: asyncio.Task[dict[str, float]]) -> dict[str, float]:
    """Asks about ten questions a second until the import ends."""
    times, missed = [], 0
    while not importing.done():
        began = time.perf_counter()
        said = await sandbox.mention("Hello", events=("app_mention",), retries=False)
        times.append(time.perf_counter() - began)
        missed += said.statuses != [200]
        await asyncio.sleep(0.1)
    return {"acks": len(times), "acks_missed": missed, "slowest_ack_ms": 1000 * max(times)}
