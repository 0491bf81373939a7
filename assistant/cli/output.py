"""Tables and JSON for the terminal. People's text stays text: it can't move the cursor."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

import click
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def plain(value: object) -> str:
    return _CONTROL.sub("\ufffd", "" if value is None else str(value).replace("\r\n", "\n"))


def one_line(text: str, width: int = 60) -> str:
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=str)
    click.echo(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # a pipe gets whole lines
    console.print(table)


def print_fields(fields: Mapping[str, object]) -> None:
    """Labelled values, each of any number of lines. Empty ones are left out."""
    width = max(map(len, fields)) + 2
    for label, value in fields.items():
        if text := plain(value):
            indented = text.replace("\n", "\n" + " " * width)
            click.echo(click.style(label.ljust(width), bold=True) + indented)
