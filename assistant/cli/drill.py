import secrets
from dataclasses import asdict

import click
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

from assistant.cli.output import json_option, print_fields, print_json
from assistant.cli.sandbox import run_until_stopped
lazy from assistant.sandbox.drill import run_drill


@click.command()
@click.option("--kills", type=click.IntRange(1), default=20, show_default=True)
@click.option("--seed", type=int, help="Repeats an earlier run's choices. Default: a new one.")
@json_option
def drill(kills: int, seed: int | None, as_json: bool) -> None:
    """Ask questions in a sandbox while the service is killed and Slack fails, then count.

    It uses none of your settings or data. It exits with 1 if anything was repeated or lost.
    """
    seed = secrets.randbelow(10**6) if seed is None else seed
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task(f"Killing the service (seed {seed})", total=kills)
        report = run_until_stopped(run_drill(kills, seed, lambda: progress.advance(bar)))
    if report is None:
        raise click.Abort

    if as_json:
        print_json(asdict(report) | {"passed": report.passed})
    else:
        print_fields(
            {
                "Kills": _itemised(report.kills),
                "Slack faults": _itemised(report.faults),
                "Accepted": report.accepted,
                "Answered": report.answered,
                "Told it failed": report.notified,
                "Left unknown": report.unknown,
                "Repeated": report.repeated,
                "Lost": report.lost,
                "Repeated drafts": report.repeated_drafts,
                "Bad transcripts": report.refused_transcripts,
                "Result": "nothing lost, nothing twice" if report.passed else "FAILED",
            }
        )
    if not report.passed:
        raise SystemExit(1)


def _itemised(counts: dict[str, int]) -> str:
    lines = (f"  {count} {name}" for name, count in sorted(counts.items()))
    return "\n".join([str(sum(counts.values())), *lines])
