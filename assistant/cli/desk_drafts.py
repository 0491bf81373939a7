"""`assistant desk drafts` and `export`."""

import os
import sys
from pathlib import Path

import click

from assistant.cli import context
from assistant.cli.output import json_option, one_line, plain, print_json, print_table
from assistant.core.text import counted
from assistant.desk import export as exporting
from assistant.desk.builtin import drafts as stored
from assistant.desk.builtin import ids
from assistant.desk.contract import Json
from assistant.errors import Problem
from assistant.store import Transaction

COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("request_id", metavar="[ID]", required=False)
@click.option("--diff", nargs=2, type=int, metavar="OLD NEW", help="Compare two versions.")
@json_option
def drafts(request_id: str | None, diff: tuple[int, int] | None, as_json: bool) -> None:
    """List the latest drafts, or show every version for one request."""
    if diff:
        if not request_id:
            raise Problem("--diff needs a request: assistant desk drafts ID --diff OLD NEW")
        _print_difference(context.read(_difference, request_id, *diff), as_json)
        return
    named = [request_id] if request_id else []
    rows = context.read(exporting.collect, named, all_versions=bool(named))
    if as_json:
        print_json(rows)
    elif named:
        for row in rows:
            about = f"Version {row['version']}, saved {row['saved_at']}, not sent. {_changed(row)}"
            click.secho(about.strip(), bold=True)
            click.echo(plain(row["body_md"]) + "\n")
    elif rows:
        print_table(("Request", "Title", "Version", "Saved", "Draft", ""), map(_line, rows))
    else:
        click.echo("No drafts.")


@click.command()
@click.argument("request_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(exporting.FORMATS)),
    help="Default: by the output's ending, or else markdown.",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--all-versions", is_flag=True, help="Not only each request's latest.")
def export(
    request_ids: tuple[str, ...], kind: str | None, output: Path | None, all_versions: bool
) -> None:
    """Export the drafts of some requests, or of all. Nothing is sent."""
    rows = context.read(exporting.collect, request_ids, all_versions=all_versions)
    kind = kind or (output.suffix[1:].lower() if output else "")
    if kind not in (*exporting.FORMATS, "", "md", "txt"):
        raise Problem(f"Can't write a .{kind} file. Name it .md, .json or .csv, or give --format.")
    text = exporting.FORMATS.get(kind, exporting.as_markdown)(rows)
    if not output:
        sys.stdout.buffer.write((plain(text) if sys.stdout.isatty() else text).encode())
        return
    try:
        with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text.encode())
    except OSError as error:
        raise Problem(f"Can't write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {counted(len(rows), 'draft')} to {output}.")


COMMANDS = (drafts, export)


def _difference(tx: Transaction, given: str, old: int, new: int) -> list[str]:
    item_id = ids.resolve_one(tx, given)
    versions = {draft.version: draft for draft in stored.versions(tx, item_id)}
    if not {old, new} <= versions.keys():
        known = ", ".join(map(str, versions)) or "none"
        raise Problem(f"Request {item_id} has these draft versions: {known}.")
    return stored.difference(versions[old], versions[new])


def _print_difference(lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json(lines)
        return
    for line in lines or ["The two versions have the same lines."]:
        click.secho(plain(line), fg=COLOURS.get(line[:1]))


def _changed(row: Json) -> str:
    return "The request has changed since." if row["request_changed_since"] else ""


def _line(row: Json) -> tuple[object, ...]:
    title, text = one_line(row["title"], 40), one_line(row["body_md"], 40)
    return row["item_id"], title, row["version"], row["saved_at"], text, _changed(row)
