"""Each command that ends by itself, as a person runs it beside the service."""

import statistics
import time

from assistant.sandbox import tool_call, until
from benchmarks.desk import write_requests
from benchmarks.questions import serving

COMMANDS = (
    "--help",
    "status",
    "manifest --socket-mode",
    "doctor",
    "deliveries list",
    "deliveries show 1",
    "reviews list",
    "resume",
    "desk list refund",
    "desk show T-1",
    "desk drafts",
    "desk export",
    "backup copy-{run}.db",
    "ask Hello",
)


async def measure(requests):
    """The median of three runs, in milliseconds."""
    async with serving() as (sandbox, service):
        write_requests(service.folder / "requests.csv", requests)
        await service.output("desk", "import", "requests.csv")
        sandbox.model.queue(tool_call("save_draft", item_id="T-1", body_md="Hello."), "Saved.")
        await sandbox.mention("Draft a reply.")
        await until(lambda: sandbox.slack.posts)
        figures = {}
        for command in COMMANDS:
            times = []
            for run in range(3):
                began = time.perf_counter()
                await service.output(*command.format(run=run).split())
                times.append(time.perf_counter() - began)
            figures[f"{command.format(run='N')}, ms"] = 1000 * statistics.median(times)
        return figures
