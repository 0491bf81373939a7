"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from assistant.desk.sources.files import table
from assistant.desk.sources.files.export import (
    MAX_FIELD_CHARACTERS,
    MAX_RECORD_CHARACTERS,
    Export,
    Record,
)
from assistant.errors import Problem

SEPARATORS = "\t;|,"  # the comma last, because column names are likeliest to hold one


def records(export: Export) -> Iterator[Record]:
    with export.text() as file:
        lines = _lines(export, file)
        top = list(islice(lines, table.HEADER_WITHIN)) or [""]
        words = [re.split(f"[{SEPARATORS}]", line.strip(), maxsplit=16_384) for line in top]
        first = table.header_among(words, export.columns)
        rows = _rows(chain(top[first:], lines), _separator(top[first]), first)
        _, header = next(rows)
        yield from table.records(export, header, _whole(rows, len(header)))


def _separator(header: str) -> str:
    """From the header alone: titles above it and prose below it mislead the sniffer."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    bare = re.sub('"[^"]*"|[\'"\n]', "", header[:10_000])
    return sniffer.sniff(f"{bare},", SEPARATORS).delimiter  # a lone column has none of its own


def _lines(export: Export, file: io.TextIOWrapper) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_RECORD_CHARACTERS):
        number += 1
        if len(line) == MAX_RECORD_CHARACTERS:
            raise Problem(f"line {number} is over the limit of {len(line):,} characters.")
        if number % 500 == 0:
            export.reached(file)
        yield line


def _rows(lines: Iterator[str], separator: str, above: int) -> Iterator[table.Row]:
    csv.field_size_limit(MAX_FIELD_CHARACTERS)
    # Strict, or one stray quote would swallow the rows after it without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {above + 1}"
    try:
        for cells in reader:
            yield place, cells
            place = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        if "field limit" in str(error):
            raise Problem(
                f"{place} has a cell over the limit of {MAX_FIELD_CHARACTERS:,} characters,"
                " or a quote that is never closed."
            ) from None
        raise Problem(
            f"{place} has a quote that is not closed at its cell's end. Either the file is cut"
            ' short, or a quote inside a quoted cell needs doubling ("").'
        ) from None


def _whole(rows: Iterator[table.Row], width: int) -> Iterator[table.Row]:
    """Lets a row leave out its last cells, unless short rows add up to one that was broken."""
    first, joined = "", 0
    for place, cells in rows:
        if len(cells) >= width:
            joined = 0
        elif joined and cells:
            joined += len(cells) - 1
            if joined == width:
                raise Problem(
                    f"the row at {first} seems to go on at {place}. Put text with line breaks in"
                    f" double quotes, or give each row all {width} cells."
                )
            if joined > width:
                first, joined = place, len(cells)
        elif any(cell.strip() for cell in cells):
            first, joined = place, len(cells)
        yield place, cells
