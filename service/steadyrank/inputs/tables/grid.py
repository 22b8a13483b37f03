"""Rows of cells as a table, without the empty rows, comments and totals that people leave in them."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.header import HEAD_ROWS, Row, heads_names, is_comment, is_data, reach
from steadyrank.inputs.tables.table import Table

MEND = "If the file was cut short, copy or write it again; else mend that line."
_BATCH_CELLS = 1000  # more rows at once would keep the garbage collector busy
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def gathered(shell: Table, rows: Iterable[Row], padded: bool = False) -> Table:
    """Fill a table that has only its header. In a `padded` grid, a short row has lost nothing."""
    width, uneven, lines = len(shell.header), None, []
    least = 0 if padded else reach(shell.header) or width
    parts = [pa.array([], cells.TEXT)]
    remaining = filter(is_data, rows)
    while batch := list(itertools.islice(remaining, _BATCH_CELLS // width + 1)):
        flat: list[str] = []
        for line, row in batch:
            if len(row) > width and reach(row) > width:
                raise InputError(
                    _misfit(shell, line, row, "Put quotes around a value that holds the separator.")
                )
            if len(row) < least and uneven is None:
                uneven = _misfit(shell, line, row, MEND)
            flat += row if len(row) == width else row[:width] + [""] * (width - len(row))
            lines.append(line)
        parts.append(pa.array(flat, cells.TEXT))
    joined = pa.concat_arrays(parts)
    joined = joined.take(np.arange(len(joined)).reshape(-1, width).T.ravel())
    columns = [joined.slice(column * len(lines), len(lines)) for column in range(width)]
    return tidied(replace(shell, columns=columns, lines=np.array(lines, np.intp), uneven=uneven))


def _misfit(shell: Table, line: int, row: list[str], fix: str) -> str:
    return (
        f"{shell.source}, {shell.unit} {line}: the row of {quoted(row[:1])} has "
        f"{counted(len(row), 'field')}, where the table has {len(shell.header):,}.\n{fix}"
    )


def tidied(table: Table) -> Table:
    table = _without_remarks(_without_empty_columns(_without_empty_rows(table)))
    return _without_total(_realigned(table))


def _without_empty_rows(table: Table) -> Table:
    early = pc.less(table.columns[0], pa.scalar("$", cells.TEXT))  # an empty cell, a space or a #
    doubtful = np.flatnonzero(cells.flags(pc.or_(early, pc.starts_with(table.columns[0], "```"))))
    if not len(doubtful):
        return table
    alone = np.ones(len(doubtful), np.bool_)
    for column in table.columns[1:]:
        alone[alone] = cells.flags(pc.equal(cells.as_text(column.take(doubtful[alone])), ""))
    firsts = cells.as_text(table.columns[0].take(doubtful)).to_pylist()
    idle = [
        is_comment(first, lone) if first else lone for first, lone in zip(firsts, alone.tolist(), strict=True)
    ]
    return table.take(np.delete(np.arange(len(table)), doubtful[idle])) if any(idle) else table


def _without_empty_columns(table: Table) -> Table:
    def has_values(column: int) -> bool:
        if not len(table):  # a table that chose nothing still has its column of row names
            return column == 0
        return bool(table.cell(0, column)) or bool(cells.flags(pc.not_equal(table.text(column), "")).any())

    kept = [at for at, name in enumerate(table.header) if name or has_values(at)]
    return table if len(kept) in (0, len(table.header)) else table.only(kept)


def _without_remarks(table: Table) -> Table:
    """Above or below rows of names with no spaces and their numbers, a few words alone are a remark."""

    def is_remark(row: int) -> bool:
        others = (table.cell(row, at) for at in range(1, len(table.header)))
        return " " in table.cell(row, 0) and not any(others)

    rows = range(len(table))
    remarks = [row for end in (rows, rows[::-1]) for row in itertools.takewhile(is_remark, end[:HEAD_ROWS])]
    if not remarks or len(table.header) < 2:
        return table
    rest = table.take(np.delete(np.arange(len(table)), remarks))
    if not rest.numeric or cells.matching(rest.text(0), " ").any():
        return table
    notes.note(
        f"{table.place(remarks)}: {quoted(table.cell(row, 0) for row in remarks)} is read as a remark."
    )
    return rest


def _realigned(table: Table) -> Table:
    """A spreadsheet opens R's short header one column too far left, and saves it so."""
    *named, last = table.header
    if last or not named or not all(named) or heads_names(named[0]) or table.is_row_names(0):
        return table
    if len(named) in table.numeric and (0 in table.textual or table.is_integers(0)):
        notes.note(f"{table.source}: the header is one name short, so the first column is read as row names.")
        return replace(table, header=["", *named])
    return table


def _without_total(table: Table) -> Table:
    last = len(table) - 1
    if last < 2 or not any(_TOTAL.fullmatch(table.cell(last, at)) for at in range(len(table.header))[:50]):
        return table
    for column in table.numeric:
        with suppress(InputError):
            values = table.numbers(column)
            if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
                notes.note(f"{table.place([last])}: the row of totals is left out.")
                return table.take(np.arange(last))
    return table
