"""A result table as text or as a file, for every interface."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd

from steadyrank import notes
from steadyrank.errors import LimitError, counted

TEXT_FORMATS = ("table", "csv", "tsv", "json")
FILE_FORMATS = ("xlsx", "parquet", "rds")

_ROWS_A_CHUNK = 100_000
_SHEET_ROWS = 1_048_575
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def text_chunks(table: pd.DataFrame, form: str) -> Iterator[str]:
    """The table in one of `TEXT_FORMATS`, piece by piece. All but "table" keep full precision."""
    if form == "table":
        yield from _aligned(table)
        return
    if form != "json":
        table = _defused(table)
    starts = range(0, max(len(table), 1), _ROWS_A_CHUNK)
    for start in notes.progress(starts, f"Writing rows, by the {_ROWS_A_CHUNK:,}", len(starts)):
        chunk = table.iloc[start : start + _ROWS_A_CHUNK]
        if form == "json":
            lines = (json.dumps(record, ensure_ascii=False) for record in records(chunk))
            yield (",\n" if start else "[") + ",\n".join(lines)
        else:
            separator = "," if form == "csv" else "\t"
            yield _with_iso_times(chunk).to_csv(
                sep=separator, index=False, header=not start, lineterminator="\n"
            )
    if form == "json":
        yield "]\n"


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON values: null where missing, times in ISO 8601, and "Inf" or "-Inf", which JSON lacks."""
    spelt = {math.inf: "Inf", -math.inf: "-Inf"}
    cells = _with_iso_times(table).astype(object)
    rows = cells.where(cells.notna(), None).itertuples(index=False, name=None)
    return [
        {name: spelt.get(cell, cell) for name, cell in zip(table.columns, row, strict=True)} for row in rows
    ]


def write(table: pd.DataFrame, form: str, path: Path) -> None:
    """Write the table in one of `TEXT_FORMATS` or `FILE_FORMATS`."""
    if form == "rds":
        import steadyrank_r

        steadyrank_r.write_rds(table, path)
        return
    with path.open("wb") as file:
        if form == "xlsx":
            _write_sheet(table, file)
        elif form == "parquet":
            table.to_parquet(file, index=False)
        else:
            file.writelines(chunk.encode() for chunk in text_chunks(table, form))


def _with_iso_times(table: pd.DataFrame) -> pd.DataFrame:
    times = table.select_dtypes("datetimetz").items()
    return table.assign(**{str(name): column.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ") for name, column in times})


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    changed = 0

    def defuse(texts: pd.Series) -> pd.Series:
        nonlocal changed
        risky = texts.str.startswith(_FORMULA_STARTS)
        changed += int(risky.sum())
        return texts.mask(risky, "'" + texts) if risky.any() else texts

    safe = table.copy(deep=False)
    for name, column in table.items():
        if isinstance(column.dtype, pd.StringDtype):
            safe[name] = defuse(column)
    safe.columns = pd.Index(defuse(table.columns.to_series()))
    if changed:
        notes.note(
            f"An apostrophe was put before {counted(changed, 'text')} starting with =, +, - or @, so that no "
            "spreadsheet runs a formula. JSON, Parquet and RDS are exact."
        )
    return safe


def _write_sheet(table: pd.DataFrame, file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(table) > _SHEET_ROWS:
        raise LimitError(
            f"The table has {len(table):,} rows, and a sheet holds {_SHEET_ROWS:,}. Write CSV or Parquet."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("steadyrank")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type, text.number_format = "s", "@"
        return text

    sheet.append([cell(name) for name in table.columns])
    for record in notes.progress(records(table), "Writing rows", len(table)):
        sheet.append([cell(value) for value in record.values()])
    book.save(file)


def _aligned(table: pd.DataFrame) -> Iterator[str]:
    columns = []
    for name, column in table.items():
        show = _shown(column)
        cells = [
            str(name),
            *("-" if missing else show(each) for each, missing in zip(column, column.isna(), strict=True)),
        ]
        width = max(map(len, cells))
        columns.append(
            [cell.rjust(width) if column.dtype.kind in "if" else cell.ljust(width) for cell in cells]
        )
    for row in zip(*columns, strict=True):
        yield "  ".join(row).rstrip() + "\n"


def _shown(column: pd.Series) -> Callable[[Any], str]:
    if column.dtype.kind == "f":
        return lambda number: f"{number:.2e}" if 0 < abs(number) < 1e-3 else f"{number:.4f}"
    if column.dtype.kind == "M":
        return lambda time: f"{time:%Y-%m-%d %H:%M} UTC"
    if column.dtype.kind == "b":
        return lambda flag: "yes" if flag else "no"
    if column.dtype.kind == "i":
        return str
    # A line break or an escape code in a description must not reach the terminal.
    return lambda text: text if text.isprintable() else repr(text)[1:-1]
