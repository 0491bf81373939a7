"""JSON and JSON Lines: objects one after another, in a list, or in a list under a usual key."""

import io
from collections.abc import Iterator
from typing import Any

import ijson

from assistant.desk.sources.files.export import MAX_RECORD_CHARACTERS, Export, Record
from assistant.errors import Problem

LISTS = ("tickets", "issues", "requests", "cases", "items", "results", "records", "rows", "data")
CHUNK = 1 << 18


class _Utf8:
    """Text as the parser wants it. Refuses a record that goes on and on, before it is built."""

    def __init__(self, export: Export, file: io.TextIOWrapper) -> None:
        self._export = export
        self._file = file
        self.in_record = 0

    def read(self, size: int) -> bytes:
        text = self._file.read(size)
        self._export.reached(self._file)
        self.in_record += len(text)
        if self.in_record > MAX_RECORD_CHARACTERS:
            raise Problem(f"a record is over the limit of {MAX_RECORD_CHARACTERS:,} characters.")
        return text.encode()


def records(export: Export) -> Iterator[Record]:
    number = 0
    with export.text() as file:
        start = file.tell()
        try:
            path = _path_to_records(export, _Utf8(export, file))
            file.seek(start)
            source = _Utf8(export, file)
            items = ijson.items(source, path, multiple_values=True, buf_size=CHUNK)
            for number, item in enumerate(items, 1):
                source.in_record = 0
                yield _record(number, item)
        except ijson.JSONError as error:
            message = error.args[0]
            message = message.decode(errors="replace") if isinstance(message, bytes) else message
            cause, near, *_ = *str(message).splitlines(), ""
            where = f"after record {number}" if number else "at its start or in the first record"
            near = f", near `{near.strip()}`" if near.strip() else ""
            raise Problem(f"not valid JSON {where}{near} ({cause.rstrip('.')}).") from None


def _path_to_records(export: Export, source: _Utf8) -> str:
    """From the first value. One that is a request itself may have `items` of its own."""
    names: list[str] = []
    for path, event, value in ijson.parse(source, multiple_values=True, buf_size=CHUNK):
        if not path and event != "map_key" and event != "start_map":
            return "item" if event == "start_array" else _lone(export, names)
        if not path and event == "map_key":
            names.append(value)
        listed = event == "start_map" and path.lower().removesuffix(".item") in LISTS
        if listed and path.endswith(".item") and export.columns.score(names) < 2:
            return str(path)
    return ""


def _lone(export: Export, names: list[str]) -> str:
    """An object without a list of records is a record, or the wrapper of an empty list."""
    lists = [name for name in names if name.lower() in LISTS]
    return f"{lists[0]}.item" if lists and not export.columns.score(names) else ""


def _record(number: int, item: Any) -> Record:
    if not isinstance(item, dict):
        raise Problem(f"record {number} is not an object with named fields.")
    for group in ("fields", "custom_fields"):  # Jira's and Freshdesk's
        if isinstance(item.get(group), dict):
            item = item.pop(group) | item
    return Record(f"record {number}", tuple(item), list(item.values()))
