"""Drafts as files, for a person to take elsewhere. Whatever is in them stays text."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence

from assistant.desk.builtin import drafts, ids, mirror, views
from assistant.desk.contract import Json
from assistant.errors import Problem
from assistant.store import Transaction

COLUMNS = ("item_id", "title", "link", "version", "saved_at", "request_changed_since", "body_md")
# What a spreadsheet would run as a formula, or turn into a date or another number.
_NOT_KEPT = re.compile(
    r"\s*[-=+@－＝＋＠]|[\t\r]|(0\d+|\d{12,}|\d+[eE]-?\d+|\d+([-/]\d+){1,2})\Z",
)


def collect(tx: Transaction, requests: Sequence[str], *, all_versions: bool) -> list[Json]:
    """The drafts of those requests; or, with none named, of all."""
    named = [ids.resolve_one(tx, given) for given in requests]
    rows = []
    for item_id in named or [draft.item_id for draft in drafts.latest(tx)]:
        if not (versions := drafts.versions(tx, item_id)):
            raise Problem(f"Request {item_id} has no draft.")
        stored = mirror.find(tx, item_id)
        about = {
            "title": stored.request.title if stored else "(no longer on the desk)",
            "link": stored.request.link if stored else "",
        }
        for draft in versions if all_versions else versions[-1:]:
            fields = views.draft(draft) | about
            rows.append({name: fields[name] for name in COLUMNS})
    return rows


def as_markdown(rows: Sequence[Json]) -> str:
    return "\n".join(map(_section, rows))


def as_json(rows: Sequence[Json]) -> str:
    return json.dumps(rows, ensure_ascii=False, indent=2) + "\n"


def as_csv(rows: Sequence[Json]) -> str:
    out = io.StringIO()
    out.write("\ufeff")  # without it, Excel reads UTF-8 as the local code page
    cells = ([_cell(str(row[name])) for name in COLUMNS] for row in rows)
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows([COLUMNS, *cells])
    return out.getvalue()


FORMATS: dict[str, Callable[[Sequence[Json]], str]] = {
    "markdown": as_markdown,
    "json": as_json,
    "csv": as_csv,
}


def _cell(text: str) -> str:
    return f"'{text}" if _NOT_KEPT.match(text) else text


def _section(row: Json) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", row["body_md"]))])
    about = f"Version {row['version']}, saved {row['saved_at']}, not sent."
    if row["request_changed_since"]:
        about += " The request has changed since."
    heading = _escaped(f"{row['item_id']}: {row['title']}")
    about = f"{about} {_escaped(row['link'])}".strip()
    return f"## {heading}\n\n{about}\n\n{fence}\n{row['body_md']}\n{fence}\n"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~#]", r"\\\g<0>", " ".join(text.split()))
