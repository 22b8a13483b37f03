"""A result table as text or as a file, for every interface."""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

from steadyrank import notes
from steadyrank.errors import LimitError, counted

TEXT_FORMATS = ("table", "csv", "tsv", "json")
FILE_FORMATS = ("xlsx", "parquet")

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET_ROWS = 1_048_575

_ROWS_A_CHUNK = 20_000
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def text_chunks(table: pd.DataFrame, form: str) -> Iterator[str]:
    """The table in one of `TEXT_FORMATS`, piece by piece. All but "table" keep full precision."""
    if form == "table":
        yield _aligned(table)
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
            rows, separator = _Rows(), "," if form == "csv" else "\t"
            _with_iso_times(chunk).to_csv(
                rows, sep=separator, index=False, header=not start, lineterminator="\r\n"
            )
            yield rows.getvalue()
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
    with path.open("wb") as file:
        if form == "xlsx":
            write_sheets({"steadyrank": table}, file)
        elif form == "parquet":
            table.to_parquet(file, index=False)
        else:
            file.writelines(chunk.encode() for chunk in text_chunks(table, form))


class _Rows(io.StringIO):
    """Rows that end in a line feed.

    Before Python 3.13, `csv` quotes a value for a carriage return only if its own rows end in one.
    """

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def _with_iso_times(table: pd.DataFrame) -> pd.DataFrame:
    times = table.select_dtypes("datetimetz").items()
    return table.assign(**{str(name): column.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ") for name, column in times})


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    changed = 0

    def defuse(texts: pd.Series) -> pd.Series:
        nonlocal changed
        as_text = texts.astype("string[pyarrow]")
        risky = as_text.str.startswith(_FORMULA_STARTS, na=False)
        changed += int(risky.sum())
        return as_text.mask(risky, "'" + as_text)

    safe = table.copy(deep=False)
    for name, column in table.items():
        if column.dtype.kind == "O":  # Text of any dtype: pandas 2 keeps it as plain objects.
            safe[name] = defuse(column)
    safe.columns = pd.Index(defuse(table.columns.to_series()))
    if changed:
        notes.note(
            f"An apostrophe was put before {counted(changed, 'text')} starting with =, +, - or @, so that no "
            "spreadsheet runs a formula. JSON, Parquet and RDS are exact."
        )
    return safe


def write_sheets(tables: Mapping[str, pd.DataFrame], file: IO[bytes]) -> None:
    """A workbook with a sheet of each name."""
    from openpyxl import Workbook

    for table in tables.values():
        _check_fits_a_sheet(table)
    book = Workbook(write_only=True)
    for name, table in tables.items():
        _fill(book.create_sheet(name), table)
    book.save(file)


def _check_fits_a_sheet(table: pd.DataFrame) -> None:
    texts = (column.astype("string[pyarrow]") for _, column in table.items() if column.dtype.kind == "O")
    longest = max((column.str.len().fillna(0).max() for column in texts if len(column)), default=0)
    for what, found, most in (
        ("rows", len(table), SHEET_ROWS),
        ("columns", len(table.columns), _SHEET_COLUMNS),
        ("characters in one cell", longest, _CELL_CHARACTERS),
    ):
        if found > most:
            raise LimitError(
                f"The table has {found:,} {what}, and a sheet holds {most:,}. Write CSV or Parquet."
            )


def _fill(sheet: Any, table: pd.DataFrame) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "A2"
    for at, (name, column) in enumerate(table.head(100).items(), 1):
        texts = [name, *(column.dropna() if column.dtype.kind in "OM" else ())]
        sheet.column_dimensions[get_column_letter(at)].width = min(
            max(9, *(len(str(each)) for each in texts)) + 2, 100
        )

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type, text.number_format = "s", "@"
        return text

    sheet.append([cell(name) for name in table.columns])
    for record in notes.progress(records(table), "Writing rows", len(table)):
        sheet.append([cell(value) for value in record.values()])


def _aligned(table: pd.DataFrame) -> str:
    from tabulate import tabulate

    columns = [column for _, column in table.items()]
    cells = [map(_shown(column), column, column.isna()) for column in columns]
    rows = notes.progress(zip(*cells, strict=True), "Writing rows", len(table))
    sides = ["right" if column.dtype.kind in "iuf" else "left" for column in columns]
    names = [_printable(str(name)) for name in table.columns]
    return tabulate([names, *rows], tablefmt="plain", colalign=sides, disable_numparse=True) + "\n"


def _shown(column: pd.Series) -> Callable[[Any, bool], str]:
    show = _as_text(column)
    return lambda value, missing: "-" if missing else show(value)


def _as_text(column: pd.Series) -> Callable[[Any], str]:
    if column.dtype.kind == "f":
        return lambda number: f"{number:.2e}" if 0 < abs(number) < 1e-3 else f"{number:.4f}"
    if column.dtype.kind == "M":
        return lambda time: f"{time:%Y-%m-%d %H:%M} UTC"
    if column.dtype.kind == "b":
        return lambda flag: "yes" if flag else "no"
    if column.dtype.kind in "iu":
        return str
    return _printable


def _printable(text: str) -> str:
    """A line break or an escape code in a description must not reach the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
