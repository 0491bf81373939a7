"""Rows under a header, with what people leave above, between and below them."""

from collections.abc import Iterable, Iterator, Sequence

from assistant.desk.sources.files.columns import Columns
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
    texts = (*layout.fields.get("title", ()), *layout.fields.get("body", ()))
    footer: list[str] = []
    for place, cells in rows:
        if cells == header or not any(cell.strip() for cell in cells):
            continue
        if len(cells) != len(names):
            if any(cell.strip() for cell in cells[len(names) :]):
                raise Problem(
                    f"{place} has {len(cells)} cells and the header has {len(names)}."
                    " Put text that holds the separator in double quotes."
                )
            cells = (cells + [""] * len(names))[: len(names)]
        if not any(cells[i].strip() for i in texts) and sum(map(bool, cells)) <= 2:
            footer.append(place)  # such as "Total: 40", unless more requests follow
        elif footer:
            raise Problem(f"{footer[0]} has no title and no body. Complete it or remove it.")
        else:
            yield Record(place, names, cells)
    if footer:
        export.notes.append(
            f"Skipped {len(footer):,} closing row(s) with no title or body, from {footer[0]}."
        )
