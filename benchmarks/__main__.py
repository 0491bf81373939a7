"""Times each interface on the sandbox, at the usual size and at ten times that or more.

python -m benchmarks [NAME ...]
"""

import asyncio
import sys
from functools import partial

from benchmarks import commands, console, desk, nodes, questions, review, soak

# Each is called with one size after the other.
BENCHMARKS = {
    "http": (questions.intake, "events", 1000, 10_000),
    "socket": (partial(questions.intake, socket_mode=True), "events", 1000, 10_000),
    "thread": (questions.thread, "turns", 40, 400),
    "reply": (questions.long_reply, "characters", 6000, 60_000),
    "history": (questions.with_history, "stored questions", 1, 1_000_000),
    "desk": (desk.measure, "requests", 10_000, 100_000),
    "review": (review.measure, "files", 10, 3000),
    "console": (console.pages, "stored questions", 10_000, 1_000_000),
    "commands": (commands.measure, "requests", 1000, 10_000),
}
ON_REQUEST = {
    "large-desk": (desk.measure, "requests", 1_000_000),
    "nodes": (lambda _: nodes.measure(), "run", 1),
    "soak": (soak.measure, "minutes", 30),
}


def main(names):
    known = BENCHMARKS | ON_REQUEST
    if unknown := set(names) - set(known):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    for name in names or BENCHMARKS:
        measure, unit, *sizes = known[name]
        print(f"\n{f'{name} ({unit})':40}", *(f"{size:12,}" for size in sizes), flush=True)
        runs = [asyncio.run(measure(size)) for size in sizes]
        for figure in runs[0]:
            print(f"  {figure:38}", *(f"{run[figure]:12,.2f}" for run in runs), flush=True)


main(sys.argv[1:])
