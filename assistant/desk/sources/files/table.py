"""Rows under a header, with what people leave above, between and below them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from assistant.desk.sources.files.columns import Columns, Layout
from assistant.desk.sources.files.export import Export, Record
from assistant.errors import Problem

HEADER_WITHIN = 50  # rows
MAX_COLUMNS = 16_384  # as in Excel

Row = tuple[str, list[str]]  # its place, and its cells

_TOTAL = re.compile(r"(?:(?:grand |sub ?)?totals?|sum|합 ?계|총 ?계|소 ?계|총합계?|계):?", re.I)
_AMOUNT = re.compile(r"\d[\d,. ]*\D{0,10}")
_TWO_TABLES = "Give the tables the same columns, or save each as a file of its own."


def header_among(rows: Sequence[Sequence[str]], columns: Columns) -> int:
    """The first row with the most known names, or else the first of the fullest."""
    scores = [columns.score(row[:MAX_COLUMNS]) for row in rows]
    if not any(scores):
        scores = [sum(map(bool, row)) for row in rows]
    best = scores.index(max(scores))
    names = set(rows[best]) - {""}
    for number, row in enumerate(rows[: max(best - 1, 0)], 1):  # a header may take two rows
        if scores[number - 1] and _is_header(row, names):
            raise Problem(f"rows {number} and {best + 1} both begin a table. {_TWO_TABLES}")
    return best


def records(export: Export, header: list[str], rows: Iterable[Row]) -> Iterator[Record]:
    if len(header) > MAX_COLUMNS:
        raise Problem(f"the header is over the limit of {MAX_COLUMNS:,} columns.")
    names = tuple(name.strip() for name in header)
    export.columns.check(names)
    layout = export.columns.layout(names)
    written = set(header) - {""}
    footer: list[str] = []
    totals: list[str] = []
    for place, cells in rows:
        filled = len(cells) - cells.count("")
        if not any(map(str.strip, cells)) or cells == header:
            continue
        if _is_header(cells, written):
            raise Problem(f"{place} begins another table. {_TWO_TABLES}")
        if _is_total(cells):
            totals.append(place)
            continue
        if len(cells) != len(names):
            if any(cell.strip() for cell in cells[len(names) :]):
                raise Problem(
                    f"{place} has {len(cells)} cells and the header has {len(names)}."
                    " Put text that holds the separator in double quotes."
                )
            cells = (cells + [""] * len(names))[: len(names)]
        if filled <= 2 and _is_stray(cells, filled, layout):
            footer.append(place)  # such as "Total: 40", unless more requests follow
        elif footer:
            raise Problem(f"{footer[0]} lacks a title or an id. Complete it or remove it.")
        else:
            yield Record(place, names, cells)
    if totals:
        export.notes.append(f"Skipped as totals: {', '.join(totals[:10])}.")
    if footer:
        export.notes.append(f"Skipped from {footer[0]} on: those rows lack a title or an id.")


def _is_header(cells: Sequence[str], names: set[str]) -> bool:
    shared = len(names.intersection(cells))
    return shared > 1 and 2 * shared > len(set(cells) - {""})


def _is_total(cells: list[str]) -> bool:
    filled = filter(None, map(str.strip, cells))
    if not _TOTAL.fullmatch(next(filled)):
        return False
    amounts = list(filled)
    return bool(amounts) and all(map(_AMOUNT.fullmatch, amounts))


def _is_stray(cells: list[str], filled: int, layout: Layout) -> bool:
    """A remark lands in the first column, which in Jira's exports is the title's."""

    def has(*fields: str) -> bool:
        return any(cells[i].strip() for field in fields for i in layout.fields.get(field, ()))

    return not has("title", "body") or (filled == 1 and "id" in layout.fields)
