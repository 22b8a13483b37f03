"""Excel workbooks."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from steadyrank import notes
from steadyrank.errors import InputError, SteadyrankError, quoted
from steadyrank.inputs.reading import EVERY_SHEET, Reading
from steadyrank.inputs.sources import check_size
from steadyrank.inputs.tables import cells, grid
from steadyrank.inputs.tables.header import HEAD_ROWS, Row, find_start, is_data, known_names, reach
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option

ZIP = b"PK\3\4"


def read_workbook(source: str, content: bytes, reading: Reading, settable: bool) -> Table | dict[str, Table]:
    """The one sheet that holds a table, the one asked for, or all that hold one."""
    try:
        tables = _tables(source, content, reading, reading.header if settable else None)
    except (SteadyrankError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile and the XML parser raise
        raise InputError(
            f"{source} is a damaged workbook, or a zip archive of another kind.\n"
            "Save it again as xlsx or CSV, or unpack the archive."
        ) from error
    if not tables:
        raise InputError(f"{source} is empty.\nWrite it again.")
    data = {name: table for name, table in tables.items() if not _is_notes(table)} or tables
    if reading.sheet == EVERY_SHEET:
        return data
    if len(data) > 1:
        fix = "Save the one to read by itself."
        if settable:
            one, every = option("sheet", next(iter(data))), option("sheet", EVERY_SHEET)
            fix = f"Choose one ({one}), or make a run of each ({every})."
        raise InputError(f"{source}: the sheets {quoted(data, 12)} each hold a table.\n{fix}")
    ((name, table),) = data.items()
    if len(tables) > 1:
        notes.note(f"{source}: read the sheet {quoted([name])}; the others hold only notes.")
    return table


def _tables(source: str, content: bytes, reading: Reading, header: str | None) -> dict[str, Table]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(source, sum(member.file_size for member in archive.infolist()), reading.max_bytes)
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if reading.sheet not in (None, EVERY_SHEET):
            sheets = [
                each for each in book.worksheets if each.title.casefold() == str(reading.sheet).casefold()
            ]
            if not sheets:
                raise InputError(
                    f"{source} has no sheet {quoted([reading.sheet])}.\n"
                    f"Its sheets are {quoted(book.sheetnames, 12)}."
                )
        tables = {}
        for sheet in sheets:
            name = source if len(book.worksheets) == 1 else f"{source}, sheet {quoted([sheet.title])}"
            rows = list(_rows(name, sheet, reading.max_bytes))
            if any(map(is_data, rows)):
                tables[sheet.title] = _table(name, rows, header)
        return tables


def _rows(source: str, sheet: Any, max_bytes: int) -> Iterator[Row]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    width = 0
    for number, values in notes.progress(
        enumerate(sheet.iter_rows(values_only=True), 1), f"Rows of {source}"
    ):
        row = [_text(value) for value in values]
        if filled := reach(row):
            width = max(width, filled)
            check_size(source, 8 * width * number, max_bytes)
            yield Row(number, row[:filled])


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value).upper() if isinstance(value, bool) else cells.text_of(value).strip()


def _table(source: str, rows: list[Row], told: str | None) -> Table:
    width = max(len(row.cells) for row in rows)
    head = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows[: 4 * HEAD_ROWS]]
    start = find_start(source, head, told)
    header = start.header.cells if start.header else [""] * width
    shell = Table(
        source, header, [], np.empty(0, np.intp), "row", start.header.line if start.header else None
    )
    return grid.gathered(shell, (row for row in rows if row.line >= start.line), padded=True)


def _is_notes(table: Table) -> bool:
    """Whether a sheet is a few remarks, or a key to the columns of another."""
    if known_names(table.header) and (table.numeric or len(table) > 20):
        return False
    if len(table) < 3:
        return True
    return not table.numeric and any(cells.matching(table.text(at), " ").mean() > 0.5 for at in table.textual)
