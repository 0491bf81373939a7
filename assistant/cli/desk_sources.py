"""`assistant desk import`, `refresh`, `sources` and `drop`."""

import gc
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from assistant.cli import context
from assistant.cli.output import json_option, plain, print_json, print_table
from assistant.desk.builtin import importing, states, views
from assistant.desk.builtin.comparison import Summary
from assistant.desk.contract import Json
from assistant.errors import Problem
from assistant.settings import environment
lazy from assistant.desk.sources.files import Options, read_requests
lazy from assistant.service.desk import open_builtin
lazy from assistant.service.sources import open_sources
lazy from assistant.settings.sources import SourcesSettings


def _pairs(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as FIELD=COLUMN, such as title=Subject.")
    return {name.strip(): column for name, column in (pair.split("=", 1) for pair in given)}


def _source(ctx: click.Context, option: click.Parameter, name: str | None) -> str:
    if name and not re.fullmatch(r"[\w.:-]{1,64}", name):
        raise click.BadParameter("use up to 64 letters, digits, dots and dashes.")
    short = (name or "").removeprefix(f"{importing.FILES}:")
    return importing.FILES if short in ("", importing.FILES) else f"{importing.FILES}:{short}"


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--replace", is_flag=True, help="Remove imported requests that this file lacks.")
@click.option(
    "--source",
    metavar="NAME",
    callback=_source,
    help="Keep these requests apart from other files', which may have the same ids.",
)
@click.option(
    "--map",
    "mapping",
    metavar="FIELD=COLUMN",
    multiple=True,
    callback=_pairs,
    help="Read a field from this column. Repeatable.",
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For 03/04/2026.")
@click.option("--timezone", metavar="ZONE", help="For times that name none. Default: UTC.")
@click.option("--encoding", metavar="NAME", help="Such as cp949, if it is not recognised.")
@click.option("--sheet", metavar="NAME", help="Which sheet of a workbook.")
@click.option(
    "--closed", metavar="STATUS", multiple=True, help="Another status that means finished."
)
@json_option
@context.in_event_loop
async def import_(
    file: Path, source: str, dry_run: bool, replace: bool, as_json: bool, **options: Any
) -> None:
    """Import a CSV, TSV, JSON, JSON Lines or xlsx file, whole or not at all."""
    notes: list[str] = []
    async with context.configured_store(create=True) as store:
        with _tuned_for_batches(), _progress_bar(file) as show:
            requests = read_requests(file, Options(**options), progress=show, note=notes.append)
            summary = await importing.import_requests(
                store,
                requests,
                source,
                replace=replace,
                dry_run=dry_run,
                on_wait=lambda: show(0, "Waiting for another import"),
            )
    if as_json:
        print_json(asdict(summary) | {"source": source, "dry_run": dry_run, "notes": notes})
    else:
        click.echo(plain("\n".join([*notes, *_sentences(summary, dry_run)])))


@click.command()
@json_option
@context.in_event_loop
async def refresh(as_json: bool) -> None:
    """Read what is new in GitHub and Zendesk. Joins a refresh that is already running."""
    async with (
        open_sources(SourcesSettings.load(environment())) as opened,
        context.configured_store(create=bool(opened)) as store,
        open_builtin(store, opened) as desk,
    ):
        report = await desk.refresher.finish(_tell_coverage)
    if as_json:
        print_json(report)
    elif report["status"] != "no_source":
        _print_sources(report["sources"])
        click.echo("{added:,} added, {updated:,} updated, {removed:,} removed.".format(**report))
    if report["status"] != "done":
        raise Problem(report["note"])


@click.command()
@json_option
def sources(as_json: bool) -> None:
    """Show where the requests come from, and how fresh each source is."""
    shown = [views.source(state) for state in context.read(states.sources)]
    if as_json:
        print_json(shown)
    elif shown:
        _print_sources(shown)
    else:
        click.echo(views.NO_SOURCE)


@click.command()
@click.argument("source")
@click.confirmation_option(prompt="Remove this source's requests from the desk?")
@context.in_event_loop
async def drop(source: str) -> None:
    """Remove a source that you no longer use, with its requests. Drafts stay."""
    async with context.configured_store() as store:
        removed = await importing.drop_source(store, source)
    click.echo(f"Removed {source} and its {removed:,} requests.")


COMMANDS = (import_, refresh, sources, drop)


@contextmanager
def _tuned_for_batches() -> Iterator[None]:
    threshold, interval = gc.get_threshold(), sys.getswitchinterval()
    gc.set_threshold(50_000)  # a batch is freed whole, so searching it for cycles is wasted
    sys.setswitchinterval(0.0002)  # or each statement waits 5 ms for the thread that parses
    try:
        yield
    finally:
        gc.set_threshold(*threshold)
        sys.setswitchinterval(interval)


@contextmanager
def _progress_bar(file: Path) -> Iterator[Callable[..., None]]:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(plain(file.name), total=1)

        def show(done: float, what: str = plain(file.name)) -> None:
            bar.update(task, completed=done, description=what)

        yield show


def _sentences(summary: Summary, dry_run: bool) -> Iterator[str]:
    if summary.repeated:
        yield f"Rows that repeat an earlier id: {summary.repeated:,}. The last updated is kept."
    if summary.older:
        yield f"Rows left out as older than the desk's (--replace takes them): {summary.older:,}."
    if summary.erased:
        yield f"Rows left out because they were erased with `assistant forget`: {summary.erased:,}."
    counts = "{added:,} added, {updated:,} updated, {unchanged:,} unchanged, {removed:,} removed."
    yield ("Dry run, nothing changed. It would be: " * dry_run) + counts.format(**asdict(summary))


def _tell_coverage(report: Json) -> None:
    partial = (s for s in report["sources"] if "read_so_far" in s)
    lines = [f"{source['name']}: {source['read_so_far']}" for source in partial]
    click.echo(plain(f"Still reading. {'; '.join(lines)}"), err=True)


def _print_sources(sources: list[Json]) -> None:
    rows = (
        (
            source["name"],
            source.get("last_success") or source.get("imported_at") or "never",
            f"stale: {source['error']}" if source["stale"] else "ok",
            source.get("read_so_far", "all"),
        )
        for source in sources
    )
    print_table(("Source", "Last success", "State", "Read"), rows)
