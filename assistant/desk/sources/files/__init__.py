"""An exported file as a stream of requests.

A format (`delimited`, `workbook`, `json_records`) gives records, `columns` says what their names
mean, and `reading` makes a request of each.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from assistant.desk.request import Request
from assistant.desk.sources.files import delimited, json_records, workbook
from assistant.desk.sources.files.columns import Columns
from assistant.desk.sources.files.export import MAX_FILE_BYTES, Export, Options, Record
from assistant.desk.sources.files.reading import Reading
from assistant.errors import Problem

__all__ = ["Options", "read_requests"]


def read_requests(
    path: Path,
    options: Options | None = None,
    *,
    progress: Callable[[float], object] = lambda share: None,
    note: Callable[[str], object] = lambda line: None,
) -> Iterator[Request]:
    """May raise `Problem` at any row. After the last, `note` is told how the file was read."""
    options = options or Options()
    try:
        export = Export(path, options, Columns(options.mapping))
        records = _format_of(path)
        reading = Reading(export, records)
        for count, record in enumerate(records(export)):
            if request := reading.request(record):
                yield request
            if count % 500 == 0:
                progress(export.share_read)
    except Problem as problem:
        raise Problem(f"{path.name}: {problem}") from None
    except OSError as error:
        raise Problem(f"Can't read {path}: {error.strerror}.") from None
    progress(1)
    for line in (*export.notes, *reading.summary()):
        note(line)


def _format_of(path: Path) -> Callable[[Export], Iterator[Record]]:
    size = path.stat().st_size
    if not path.is_file():
        raise Problem("this is a folder or a pipe. Give the exported file itself.")
    if size > MAX_FILE_BYTES:
        raise Problem(f"the file is over the limit of {MAX_FILE_BYTES >> 30} GB. Split it.")
    if size == 0:
        raise Problem("the file is empty. Export it again.")
    with path.open("rb") as file:
        start = file.read(256)
    # By content first: web apps call their CSV ".xls", and people rename files.
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook.records
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(rb'[\s\[]*\{\s*"', start):
        return json_records.records
    return delimited.records
