"""The console, /metrics and `assistant status` over many stored questions."""

import json
import secrets
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from assistant.operate import tally
from assistant.sandbox import Sandbox
from assistant.sandbox.serving import HOST, free_port
from assistant.store.connect import open_store

DAYS = 30
PAGE = 10_000
REPLY = "Twelve requests are open. The oldest has waited for nine days, and two are urgent. " * 3
PATHS = (
    "/",
    "/conversations",
    "/conversations/5",
    "/deliveries",
    "/deliveries?state=done",
    "/deliveries?state=failed",
    "/deliveries/5",
    "/drafts",
    "/reviews",
    "/charts?span=30+days",
    "/decisions",
    "/metrics",
)


async def fill(data_dir, questions):
    """Stores that many finished questions of the last 30 days, four to a thread.

    Each has a transcript, a model call and a delivery. One in 1,000 failed, and the delivery of
    one in 10,000 is unknown.
    """
    async with open_store(data_dir) as store:
        gap = DAYS * 86_400 / questions
        start = time.time() - DAYS * 86_400 - 60
        for first in range(0, questions, PAGE):
            await store.write(_add, first, min(first + PAGE, questions), start, gap)
        await tally.update(store)  # a running service does this as it goes


def _add(tx, first, end, start, gap):
    before = tx.value("SELECT max(id) FROM jobs") or 0
    tx.execute(
        f"WITH RECURSIVE n (i) AS (SELECT {first} UNION ALL"
        f" SELECT i + 1 FROM n WHERE i < {end - 1})"
        " INSERT INTO jobs (key, kind, lane, author, state, reason, attempts, not_before,"
        " created_at, ended_at, text, payload, reply)"
        " SELECT 'slack:T0:C0:' || i, 'slack', 'slack:T0:B0:C0:' || (i / 4), 'U0ALICE',"
        " CASE i % 1000 WHEN 999 THEN 'failed' ELSE 'completed' END,"
        " CASE i % 1000 WHEN 999 THEN 'timeout' ELSE '' END, 1, 0,"
        f" {start} + i * {gap}, {start} + i * {gap} + 2 + i % 13,"
        " 'How many requests are open?', '{}', ? FROM n",
        REPLY,
    )
    new = f"FROM jobs WHERE id > {before} ORDER BY id"
    turn = {"model": "claude-sonnet-5-6", "stop": "finished", "text": REPLY}
    for kind, body in (("Message", {"text": "How many requests are open?"}), ("Turn", turn)):
        tx.execute(
            "INSERT INTO entries (job_id, conversation, kind, created_at, body)"
            f" SELECT id, lane, ?, ended_at, ? {new}",
            *(kind, json.dumps(body)),
        )
    tx.execute(
        "INSERT INTO calls (job_id, model, state, usd, input_tokens, output_tokens, created_at,"
        " ended_at) SELECT id, 'claude-sonnet-5-6', 'billed', 0.01, 2000, 90, created_at,"
        f" ended_at {new}"
    )
    tx.execute(
        "INSERT INTO deliveries (job_id, part, marker, destination, lane, state, reference,"
        " created_at, updated_at, address, text) SELECT id, 'reply', key, 'slack', lane,"
        " CASE id % 10000 WHEN 0 THEN 'unknown' ELSE 'done' END, '1.1', ended_at, ended_at + 0.2,"
        f" '{{}}', reply {new}"
    )


async def pages(questions):
    """The median of five requests for each page, in milliseconds, and the slowest of all."""
    with tempfile.TemporaryDirectory() as folder:
        await fill(Path(folder, "data"), questions)
        port, token = free_port(), secrets.token_hex(16)
        settings = {
            "ASSISTANT_CONSOLE_PORT": str(port),
            "ASSISTANT_CONSOLE_TOKEN": token,
        }
        async with (
            Sandbox() as sandbox,
            sandbox.process(Path(folder), **settings) as service,
            aiohttp.ClientSession(
                f"http://{HOST}:{port}",
                cookie_jar=aiohttp.CookieJar(unsafe=True),
                headers={"Authorization": f"Bearer {token}"},
                raise_for_status=True,
            ) as client,
        ):
            await client.post("/login", data={"token": token, "operator": "benchmark"})

            async def get(path):
                async with client.get(path) as response:
                    assert not response.history, "not signed in"
                    await response.read()

            times = {path: [await _ms(get(path)) for _ in range(5)] for path in PATHS}
            figures = {f"{path}, ms": statistics.median(each) for path, each in times.items()}
            figures["slowest request, ms"] = max(map(max, times.values()))
            runs = [await _ms(service.run("status")) for _ in range(5)]
            return figures | {"assistant status, ms": statistics.median(runs)}


async def _ms(work):
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000
