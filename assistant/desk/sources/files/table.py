"""Rows under a header, with what people leave above, between and below them."""

from collections.abc import Iterable, Iterator, Sequence

from assistant.desk.sources.files.columns import Columns, Layout
from assistant.desk.sources.files.export import Export, Record
from assistant.errors import Problem

HEADER_WITHIN = 50  # rows
MAX_COLUMNS = 16_384  # as in Excel

Row = tuple[str, list[str]]  # its place, and its cells


def header_among(rows: Sequence[Sequence[str]], columns: Columns) -> int:
    """The first row with the most known names, or else the first of the fullest."""
    scores = [columns.score(row[:MAX_COLUMNS]) for row in rows]
    if not any(scores):
        scores = [sum(map(bool, row)) for row in rows]
    return scores.index(max(scores))


def records(export: Export, header: list[str], rows: Iterable[Row]) -> Iterator[Record]:
    if len(header) > MAX_COLUMNS:
        raise Problem(f"the header is over the limit of {MAX_COLUMNS:,} columns.")
    names = tuple(name.strip() for name in header)
    export.columns.check(names)
    layout = export.columns.layout(names)
    footer: list[str] = []
    for place, cells in rows:
        filled = len(cells) - cells.count("")
        if not any(map(str.strip, cells)) or cells == header:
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
    if footer:
        export.notes.append(f"Skipped from {footer[0]} on: those rows lack a title or an id.")


def _is_stray(cells: list[str], filled: int, layout: Layout) -> bool:
    """A remark lands in the first column, which in Jira's exports is the title's."""

    def has(*fields: str) -> bool:
        return any(cells[i].strip() for field in fields for i in layout.fields.get(field, ()))

    return not has("title", "body") or (filled == 1 and "id" in layout.fields)
