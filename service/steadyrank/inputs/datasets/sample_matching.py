"""Finding the same samples in a matrix and in its sample sheet, by their names."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from steadyrank import limits
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.datasets.files import Sheets
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.containers import table_of
from steadyrank.inputs.formats.frames import is_collection
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role, with_role
from steadyrank.inputs.tables.name_columns import cleaned, header_as_names
from steadyrank.inputs.tables.table import Table

_EDGE = 10
_SHEET_COLUMNS = 200


def sheet_table(source: str, value: object, matrix: Table) -> Table:
    if isinstance(value, Sheets):
        return _naming_the_samples(source, value, matrix)
    if isinstance(value, gsea.Classes):
        if not isinstance(matrix, gsea.Gct):
            raise InputError(
                f"{source} is a CLS file, which names no samples, and so goes only with its GCT file.\n"
                "Give a table with the columns sample and class."
            )
        if len(value.labels) != len(matrix.header) - 1:
            raise InputError(
                f"{source} has {counted(len(value.labels), 'label')}, but {matrix.source} has "
                f"{counted(len(matrix.header) - 1, 'sample')}.\nGive the CLS file that was made for it."
            )
        value = dict(
            zip(
                header_as_names(matrix, list(range(1, len(matrix.header))), "sample"),
                value.labels,
                strict=True,
            )
        )
    elif isinstance(value, Mapping) and value and all(map(is_collection, value.values())):
        sizes = {len(each) for each in value.values()}
        if sizes == {1}:  # an R list of one class for each sample
            value = {name: next(iter(each)) for name, each in value.items()}
    return table_of(source, value)


def names_anywhere(sheet: Table) -> set[str]:
    """All that may be a sample's name in a sheet, before it is known where those stand."""
    columns = (at for at in range(min(len(sheet.header), _SHEET_COLUMNS)) if not numbers_rows(sheet, at))
    return {name for at in columns for name in distinct(sheet, at)} | set(sheet.header)


def _naming_the_samples(source: str, sheets: Sheets, matrix: Table) -> Table:
    ours = [{name.casefold() for name in side} for side in places_of_names(matrix).values()]
    theirs = {title: {name.casefold() for name in names_anywhere(table)} for title, table in sheets.items()}
    shared = {title: max(len(names & side) for side in ours) for title, names in theirs.items()}
    best = [title for title in sheets if shared[title] == max(shared.values())]
    if len(best) > 1:
        raise InputError(
            f"{source}: any of the sheets {quoted(best, 12)} may describe the samples.\nSave that one by "
            "itself."
        )
    return sheets[best[0]]


def distinct(table: Table, column: int) -> set[str]:
    return set(map(cleaned, table.text(column).unique().to_pylist())) - {""}


def places_of_names(matrix: Table) -> dict[int | None, set[str]]:
    """The names in each place where the samples' may be: the header (None), or a column at either edge."""
    sides: dict[int | None, set[str]] = {None: set(map(cleaned, matrix.header)) - {""}}
    columns = range(len(matrix.header) if len(matrix) <= limits.SAMPLES else 0)
    for at in sorted({*columns[:_EDGE], *columns[-_EDGE:]}):
        if at == 0 or at in matrix.textual or has_role(matrix.header[at], Role.SAMPLE):
            sides[at] = set() if numbers_rows(matrix, at) else distinct(matrix, at)
    return sides


def numbers_rows(table: Table, column: int) -> bool:
    return table.is_row_names(column) and table.is_counting(column)


def join(matrix: Table, sheet: Table) -> tuple[Table, int, int | None]:
    """The sheet, its column of samples, and the matrix's column of them (None for its header)."""
    sides = places_of_names(matrix)
    across = max(len(side.intersection(sheet.header[1:])) for side in sides.values())
    if across > max(2, len(sheet.header) / 2):
        sheet = turned(sheet)
    named = with_role(sheet.header, Role.SAMPLE)
    columns = [at for at in range(len(sheet.header)) if len(sheet.header) == 2 or not numbers_rows(sheet, at)]
    names = {at: distinct(sheet, at) for at in columns}
    shared = {at: max(len(names[at] & side) for side in sides.values()) for at in columns}
    # Ages may happen to be Entrez ids, so a column of words is preferred even if it matches less.
    column = max(columns, key=lambda at: (shared[at] > 0, at in named, at in sheet.textual, shared[at]))
    if not shared[column] or (column not in named and len(names[column]) < len(sheet) / 2 and named):
        ours, theirs = sheet.text([*named, column][0]).to_pylist(), matrix.text(0).to_pylist()
        raise InputError(
            f"{sheet.source} and {matrix.source} share no sample name. The sheet has {quoted(ours, 3)}; "
            f"the matrix has the columns {quoted(matrix.header[1:], 3)} and the rows {quoted(theirs, 3)}.\n"
            "Samples are joined by name, never by position, so spell them alike in both."
        )
    label, *rivals = [at for at, side in sides.items() if len(names[column] & side) == shared[column]]
    if label is None and (rival := rivals[0] if rivals else None) is not None:
        if not has_role(matrix.header[rival], Role.SAMPLE, Role.FEATURE):
            raise matrix.error(
                "both its rows and its columns have the names of the samples",
                "Call the column of row names feature or sample, whichever it holds.",
            )
        label = rival if has_role(matrix.header[rival], Role.SAMPLE) else None
    first = cleaned(sheet.header[column])
    if column not in named and first in sides[label] and first != matrix.header[label or 0]:
        sheet = sheet.header_as_row()
    return sheet, column, label


def turned(sheet: Table) -> Table:
    """A sheet with a column for each sample, as one with a row for each."""
    body = range(1, len(sheet.header))
    columns = [sheet.header[1:], *([sheet.cell(row, at) for at in body] for row in range(len(sheet)))]
    return replace(
        sheet,
        header=["sample", *sheet.text(0).to_pylist()],
        columns=[pa.array(each, cells.TEXT) for each in columns],
        lines=np.array(body) + 1,
        unit="column",
        header_line=None,
    )
