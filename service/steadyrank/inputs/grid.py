"""Finding the table in rows of cells, among titles, comments, empty rows and totals."""

import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs import cells
from steadyrank.inputs.columns import BEST, Role, has_role, key, matches
from steadyrank.inputs.table import Table

HEAD_ROWS = 40
_BATCH_CELLS = 500_000
_REMARK = re.compile(r"#([#\s]|$)|```|sep=.?$")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])$")
_NAMES_A_LIST = re.compile(r"(\b|_)(genes?|features?|probes?|symbols?|ids?|names?|samples?)(\b|_)", re.I)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


class Start(NamedTuple):
    header: Row | None
    line: int
    """Where the data begin."""


def is_comment(row: Sequence[str]) -> bool:
    """A # starts a comment only at the start of a row, and not of one that is otherwise whole."""
    if _REMARK.match(row[0]):
        return True
    return row[0].startswith("#") and not any(row[1:]) and not _SPREADSHEET_ERROR.match(row[0])


def reach(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def known_names(row: Sequence[str]) -> int:
    """How many cells are known column names. T and F may as well be genes, and S1 a sample."""
    return sum(len(key(cell)) > 1 and not cell[-1].isdigit() and bool(matches(cell)) for cell in row[:200])


def find_start(source: str, head: list[Row], header: str = "auto") -> Start:
    """The header and the first line of data, from the first rows that are not empty."""
    rows = [row for row in head if not is_comment(row.cells)]
    if not rows:
        raise InputError(
            f"{source} is empty.\nWrite it again. For a run that chose no feature, write just a header: feature."
        )
    if header == "no":
        return Start(None, rows[0].line)
    rows = _from_best_header(_without_titles(source, rows))
    first = rows[0]
    if header == "yes" or _is_header(rows):
        return Start(Row(first.line, [first.cells[0].removeprefix("#"), *first.cells[1:]]), first.line + 1)
    for above in head:
        names = [above.cells[0].lstrip("# "), *above.cells[1:]]
        names = names if len(names) == len(first.cells) else " ".join(names).split()
        if above.line == first.line - 1 and known_names(names) and len(names) == len(first.cells) > 1:
            return Start(Row(above.line, names), first.line)
    return Start(None, first.line)


def _without_titles(source: str, rows: list[Row]) -> list[Row]:
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    spans = [reach(row.cells) - margin for row in rows]
    width = max(median_high(spans), spans[-1])
    if width == 1:
        titles = len(list(itertools.takewhile(lambda row: " " in row.cells[margin], rows)))
        titles = len(list(itertools.takewhile(lambda span: span == 1, spans[:titles])))
        rest = rows[titles:]
        if not titles or len(rest) <= titles or any(" " in row.cells[margin] for row in rest[1:]):
            return rows
        if not (titles == 1 and _NAMES_A_LIST.search(rows[0].cells[margin])):
            notes.note(f"{source}: {quoted(row.cells[margin] for row in rows[:titles])} is read as a title.")
        return rest
    first = next(at for at, span in enumerate(spans) if 2 * span > width)
    if first and width == 2 and _is_short_header(rows[first - 1], rows[first]):
        first -= 1
    return rows[first:]


def _is_short_header(row: Row, below: Row) -> bool:
    """Whether one cell above two is R's header for a column with row names, and not a title."""
    if len(row.cells) != 1 or below.line != row.line + 1 or not below.cells[0]:
        return False
    return known_names(row.cells) >= known_names(below.cells) and (
        " " not in row.cells[0] or bool(matches(row.cells[0]))
    )


def _from_best_header(rows: list[Row]) -> list[Row]:
    """Skip export details and group names that are as wide as the table."""

    def merit(row: Row) -> tuple[int, int]:
        return known_names(row.cells), sum(map(bool, row.cells[1:]))

    best, numeric = 0, any(_has_number(row.cells) for row in rows[-3:])
    for at, row in enumerate(rows[1:12], start=1):
        if known_names(rows[best].cells) > 1:
            break
        if _has_number(row.cells) or any(cell and cells.is_missing(cell) for cell in row.cells):
            continue
        apart = row.line > rows[at - 1].line + 1
        if merit(row) > merit(rows[best]) and (
            apart or known_names(row.cells) > 1 or (numeric and at == best + 1)
        ):
            best = at
    return rows[best:]


def _has_number(row: Sequence[str]) -> bool:
    return any(map(cells.is_number, row))


def _is_header(rows: list[Row]) -> bool:
    first, filled = rows[0].cells, [cell for cell in rows[0].cells if cell]
    below = rows[1].cells if len(rows) > 1 else []
    if all(sum(map(bool, row.cells)) == 1 for row in rows[:2]):
        return _heads_a_list(filled[0], next(filter(None, below), ""))
    if not _has_number(first):
        return len(filled) == 1 or not all(map(cells.is_missing, filled[1:]))
    corner = next((at for at, cell in enumerate(below) if cell), 0)
    if corner < len(first) and not first[corner]:
        return True
    return known_names(first) > 0 or (len(first) == len(below) - 1 and cells.is_number(first[0]))


def _heads_a_list(first: str, second: str) -> bool:
    if first in ("x", "V1") and second not in ("y", "V2"):
        return True
    if has_role(first, Role.FEATURE, Role.SAMPLE):
        return True
    if cells.is_number(second) or not second:
        return len(first) > 1 and first != "RANK" and has_role(first, *BEST) and not first[-1].isdigit()
    if first == "0":
        return True
    return (
        bool(_NAMES_A_LIST.search(first))
        and not _NAMES_A_LIST.search(second)
        and not re.search(r"\d$", first)
    )


def header_names(start: Start, body: list[Row], padded: bool = False) -> list[str]:
    """A name for each field. R leaves out the one above its row names."""
    if start.header is None:
        return [""] * (max(len(row.cells) for row in body) if padded else len(body[0].cells))
    names = start.header.cells
    longer = [row for row in body if len(row.cells) == len(names) + 1]
    if not padded and 2 * len(longer) > len(body) and any(row.cells[-1] for row in longer):
        return ["", *names]
    return names


def gathered(shell: Table, rows: Iterable[Row], padded: bool = False) -> Table:
    """Fill a table that has only its header. In a `padded` grid, a short row has lost nothing."""
    width, uneven, lines = len(shell.header), None, []
    parts = []
    remaining = (row for row in rows if not is_comment(row.cells))
    while batch := list(itertools.islice(remaining, _BATCH_CELLS // width + 1)):
        flat: list[str] = []
        for line, row in batch:
            if len(row) != width:
                problem = f"{shell.source}, {shell.unit} {line}: there {'is' if len(row) == 1 else 'are'} "
                problem += f"{counted(len(row), 'field')} where the table has {width}, starting with {quoted(row[:1])}.\n"
                if reach(row) > width and not padded:
                    raise InputError(problem + "Put quotes around a value that holds the separator.")
                if len(row) < reach(shell.header) or (len(row) < width and not any(shell.header)):
                    uneven = (
                        uneven
                        or problem + "If the file was cut short, copy or write it again; else mend that line."
                    )
                row = row[:width] + [""] * (width - len(row))
            flat += row
            lines.append(line)
        parts.append(pa.array(flat, cells.TEXT))
    joined = pa.concat_arrays(parts) if parts else pa.array([], cells.TEXT)
    columns = [joined.take(np.arange(column, len(joined), width)) for column in range(width)]
    return tidied(
        replace(shell, columns=columns, lines=np.array(lines, np.intp), uneven=None if padded else uneven)
    )


def tidied(table: Table) -> Table:
    """Without empty rows, comments, a row of totals, and empty columns that have no name."""
    first = table.columns[0]
    doubtful = np.flatnonzero(cells.flags(pc.less(first, pa.scalar("$", cells.TEXT))))
    if len(doubtful):
        texts = [cells.as_text(column.take(doubtful)) for column in table.columns]
        alone = np.all(
            [cells.flags(pc.equal(text, "")) for text in texts[1:]] or [np.ones(len(doubtful))], axis=0
        )
        dropped = [
            row
            for row, cell, lone in zip(doubtful, texts[0].to_pylist(), alone, strict=True)
            if (lone and not cell) or is_comment([cell, "" if lone else "more"])
        ]
        table = table.take(np.delete(np.arange(len(table)), dropped)) if dropped else table
    kept = [at for at, name in enumerate(table.header) if name or _has_values(table, at)]
    if kept and len(kept) < len(table.header):
        table = replace(
            table, header=[table.header[at] for at in kept], columns=[table.columns[at] for at in kept]
        )
    return _without_total(table)


def _has_values(table: Table, column: int) -> bool:
    return bool(len(table)) and bool(
        table.cell(0, column) or cells.flags(pc.not_equal(table.text(column), "")).any()
    )


def _without_total(table: Table) -> Table:
    last = len(table) - 1
    if last < 2 or not any(
        _TOTAL.fullmatch(table.cell(last, at)) for at in range(min(len(table.header), 50))
    ):
        return table
    for column in table.numeric:
        with suppress(InputError):
            values = table.numbers(column)
            if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
                notes.note(f"{table.place([last])}: the row of totals is left out.")
                return table.take(np.arange(last))
    return table
