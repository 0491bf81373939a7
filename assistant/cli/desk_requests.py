"""`assistant desk list` and `show`."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from typing import IO, Any, Literal, get_args, get_origin

import click
from pydantic import ValidationError
from pydantic_core import to_json

from assistant.cli import context, output
from assistant.cli.output import json_option, one_line, plain
from assistant.core.effects import Failed
from assistant.core.text import counted
from assistant.desk.builtin import drafts, ids, listing, mirror, states, views
from assistant.desk.contract import Filters, Json
from assistant.errors import Problem
from assistant.store import Transaction

TABLE_ROWS = 50
TABLE = ("id", "status", "priority", "assignee", "created_at", "title")


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """The assistant's own filters, as options."""
    for name, field in reversed(Filters.model_fields.items()):
        kind: dict[str, Any] = {"metavar": "TIME"} if field.default is None else {}
        if get_origin(field.annotation) is Literal:
            kind = {"type": click.Choice(get_args(field.annotation))}
        elif field.annotation is bool:
            kind = {"is_flag": True}
        if name not in ("query", "limit", "cursor"):
            flag = f"--{name.replace('_', '-')}"
            command = click.option(flag, help=field.description, **kind)(command)
    return command


@click.command("list")
@click.argument("query", nargs=-1)
@filter_options
@click.option("--limit", type=click.IntRange(1), help=f"Default: {TABLE_ROWS}; with --json, all.")
@json_option
def list_(query: tuple[str, ...], limit: int | None, as_json: bool, **given: object) -> None:
    """List requests, or search them for the words of QUERY."""
    try:
        filters = Filters.model_validate(
            {"query": " ".join(query)} | {name: value for name, value in given.items() if value}
        )
        if as_json:
            _print_json(filters, limit or 2**62)
        else:
            _print_table(*context.read(_page, filters, limit or TABLE_ROWS))
    except ValidationError as error:
        problems = (f"{str(e['loc'][0]).replace('_', '-')}: {e['msg']}" for e in error.errors())
        raise Problem("; ".join(problems)) from None
    except Failed as error:
        raise Problem(f"Can't search: {error}.") from None
    _warn(context.read(states.sources))
    for note in views.undated(context.read(listing.undated, filters)).values():
        click.echo(note, err=True)


@click.command()
@click.argument("request_id", metavar="ID")
@json_option
def show(request_id: str, as_json: bool) -> None:
    """Show one request, by its id here or in its source."""
    request = context.read(_whole, request_id)
    if as_json:
        output.print_json(request)
        return
    said = (f"{c['author']} {c['at'] or ''}\n{c['text']}".strip() for c in request["conversation"])
    lists = {
        "conversation": "\n\n".join(said),
        "fields": "\n".join(f"{name}: {value}" for name, value in request["fields"].items()),
        "drafts": "\n".join(f"version {d['version']}, {d['saved_at']}" for d in request["drafts"]),
        "open": "yes" if request["open"] else "no",
        **{name: ", ".join(request[name]) for name in ("labels", "priority_reasons", "not_read")},
    }
    output.print_fields({_label(name): value for name, value in (request | lists).items()})


COMMANDS = (list_, show)


def _page(tx: Transaction, filters: Filters, limit: int) -> tuple[list[Json], int]:
    found = listing.find(tx, filters, limit)
    return [views.summary(stored) for stored in mirror.load(tx, found.numbers)], found.total


def _print_table(items: list[Json], total: int) -> None:
    if items:
        rows = ([one_line(item.get(name, ""), 64) for name in TABLE] for item in items)
        output.print_table([_label(name) for name in TABLE], rows)
    more = f"{len(items):,} of {total:,} requests. Raise --limit for more."
    click.echo(more if len(items) < total else f"{counted(total, 'request')}.")


def _print_json(filters: Filters, limit: int) -> None:
    to_terminal = sys.stdout.isatty()  # where a control character in a request must not arrive

    def write(tx: Transaction, spool: IO[bytes]) -> None:
        spool.seek(0)
        spool.write(b"[")
        for n, stored in enumerate(mirror.load(tx, listing.find(tx, filters, limit).numbers)):
            spool.write(b",\n" if n else b"\n")
            spool.write(to_json(views.whole(stored), ensure_ascii=to_terminal))
        spool.write(b"\n]\n")
        spool.truncate()

    # Through a file: memory stays flat, and a slow pipe can't keep the snapshot open.
    with tempfile.TemporaryFile() as spool:
        context.read(write, spool)
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)


def _whole(tx: Transaction, given: str) -> Json:
    item_id = ids.resolve_one(tx, given)
    if not (stored := mirror.find(tx, item_id)):
        raise Problem(f"Request {item_id} is no longer on the desk.")
    return views.whole(stored) | {"drafts": list(map(views.draft, drafts.versions(tx, item_id)))}


def _warn(sources: list[states.SourceState]) -> None:
    if not sources:
        click.echo(views.NO_SOURCE, err=True)
    for source in sources:
        if source.stale:
            since = views.moment(source.succeeded_at) or "never"
            click.echo(plain(f"{source.name} is stale ({source.error}). Read: {since}."), err=True)
        elif source.coverage:
            click.echo(plain(f"{source.name} is partly read: {source.coverage}."), err=True)


def _label(name: str) -> str:
    return "ID" if name == "id" else name.removesuffix("_at").replace("_", " ").capitalize()
