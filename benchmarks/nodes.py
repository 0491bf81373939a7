"""Several nodes on PostgreSQL: throughput, takeover, and steady load through faults.

The nodes, the database and the sandbox all share this machine's cores.
"""

import asyncio
import signal
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from assistant.sandbox import Sandbox, until
from tests.nodes.cluster import Cluster, takeover_seconds, weather_faults
from tests.postgres_server import PostgresServer, find_programs

ASKERS = 32


async def measure():
    """Takes three to five minutes, and raises if a guarantee is broken."""
    if not find_programs():
        sys.exit("This benchmark needs PostgreSQL (on Debian: apt-get install postgresql).")
    figures = {}
    with PostgresServer(fsync=True) as server:
        # With an instant model the cores are the limit; with a slow one, each node's 8 workers.
        for name, seconds, questions in (("instant_model", 0, 1500), ("slow_model", 0.5, 240)):
            for size in (1, 2):
                async with _cluster(server, size, model_seconds=seconds) as cluster:
                    rate, cpu = await _throughput(await cluster.start(), questions)
                figures[f"{name}_{size}_nodes_per_second"] = round(rate, 1)
                figures[f"{name}_{size}_nodes_cpu_ms_each"] = round(cpu * 1000, 1)
        for name, number in (("kill", signal.SIGKILL), ("freeze", signal.SIGSTOP)):
            async with _cluster(server, 2) as cluster:
                seconds = await takeover_seconds(cluster, lambda node, n=number: node.send(n))
            figures[f"takeover_after_{name}_seconds"] = round(seconds, 1)
        async with _cluster(server, 3, model_seconds=0.3) as cluster:
            counts = await weather_faults(await cluster.start(), server)
    return figures | {f"faults_{name}": count for name, count in counts.items()}


@asynccontextmanager
async def _cluster(server, size, **options):
    with tempfile.TemporaryDirectory() as folder:
        async with Sandbox() as sandbox:
            yield Cluster(sandbox, Path(folder), server.create(), size, **options)


async def _throughput(cluster, questions):
    """Questions answered a second, and the nodes' CPU seconds for each."""

    async def answer(count):
        goal, numbers = len(cluster.questions) + count, iter(range(count))

        async def asker():
            for _ in numbers:
                await cluster.ask()

        await asyncio.gather(*(asker() for _ in range(ASKERS)))
        await until(lambda: len(cluster.sandbox.slack.posts) >= goal, "the replies", within=300)

    def cpu():
        return sum(sum(psutil.Process(node.pid).cpu_times()[:2]) for node in cluster.nodes)

    await answer(ASKERS)  # opens the connections
    began, cpu_before = time.monotonic(), cpu()
    await answer(questions)
    seconds, used = time.monotonic() - began, cpu() - cpu_before
    await cluster.settled()
    counts = cluster.check()
    if not counts["questions"] == counts["answered"] == counts["model_calls"]:
        raise RuntimeError(f"Not every question was answered once: {counts}")
    return questions / seconds, used / questions
