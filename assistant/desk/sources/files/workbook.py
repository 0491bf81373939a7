"""Excel and OpenDocument workbooks."""

import datetime
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from assistant.desk.sources.files import table
from assistant.desk.sources.files.export import Export, Record
from assistant.errors import Problem

MAX_UNPACKED_BYTES = 1 << 30  # a sheet is held in memory while it is read


def records(export: Export) -> Iterator[Record]:
    try:
        _check_size(export.path)
        with export.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose(export, book)
    except PasswordError:
        raise Problem("the workbook has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise Problem(
            f"this is not a workbook that can be read ({error}). If it is a zip archive, unpack"
            " it; otherwise save it as CSV."
        ) from None
    export.notes.append(f'Sheet: "{sheet.name}".')
    rows = _rows(export, sheet)
    _, header = next(islice(rows, table.header_among(_top(sheet), export.columns), None), ("", []))
    yield from table.records(export, header, rows)


def _check_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Problem(
                    f"the workbook unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GB."
                    " Save it as CSV."
                )


def _choose(export: Export, book: CalamineWorkbook) -> CalamineSheet:
    wanted = export.options.sheet
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet
        and (about.name == wanted if wanted else about.visible == SheetVisibleEnum.Visible)
    ]
    if not sheets:
        raise Problem(f"name one of its sheets with --sheet: {', '.join(book.sheet_names)}.")
    scored = [(max(map(export.columns.score, _top(sheet))), sheet) for sheet in sheets]
    if len(tables := [sheet.name for score, sheet in scored if score > 1]) > 1:
        raise Problem(f"several sheets hold requests. Name one with --sheet: {', '.join(tables)}.")
    return max(scored, key=lambda pair: (pair[0], pair[1].height))[1]


def _top(sheet: CalamineSheet) -> list[list[str]]:
    rows = islice(sheet.iter_rows(), table.HEADER_WITHIN) if sheet.height else [[]]
    return [list(map(_text, row)) for row in rows]


def _rows(export: Export, sheet: CalamineSheet) -> Iterator[table.Row]:
    height = sheet.total_height + 1
    for number, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        export.share_read = number / height
        yield f"row {number}", [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
