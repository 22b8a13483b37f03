"""Finding the same samples in a matrix and in its sample sheet, by their names."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from steadyrank import limits, notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.matrices import CLASS_NAMES
from steadyrank.inputs.datasets.outcomes import USUAL
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.containers import table_of
from steadyrank.inputs.formats.frames import is_collection
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role, key, with_role
from steadyrank.inputs.tables.name_columns import cleaned, header_as_names
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option

_EDGE = 10
_FILE = re.compile(r".+\.(bam|sam|cram|cel|idat|raw|mzml|counts?|sf)(\.gz)?", re.IGNORECASE)


def sheet_table(source: str, value: object, matrix: Table) -> Table:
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


def _distinct(table: Table, column: int) -> set[str]:
    return set(map(cleaned, table.text(column).unique().to_pylist())) - {""}


def _sides(matrix: Table) -> dict[int | None, set[str]]:
    """The names in each place where the samples' may be: the header (None), or a column at either edge."""
    sides: dict[int | None, set[str]] = {None: set(map(cleaned, matrix.header)) - {""}}
    columns = range(len(matrix.header) if len(matrix) <= limits.SAMPLES else 0)
    for at in sorted({*columns[:_EDGE], *columns[-_EDGE:]}):
        if at == 0 or at in matrix.textual or has_role(matrix.header[at], Role.SAMPLE):
            sides[at] = set() if _numbers_rows(matrix, at) else _distinct(matrix, at)
    return sides


def _numbers_rows(table: Table, column: int) -> bool:
    return table.is_row_names(column) and table.is_counting(column)


def join(matrix: Table, sheet: Table) -> tuple[Table, int, int | None]:
    """The sheet, its column of samples, and the matrix's column of them (None for its header)."""
    sides = _sides(matrix)
    across = max(len(side.intersection(sheet.header[1:])) for side in sides.values())
    if across > max(2, len(sheet.header) / 2):
        sheet = _turned(sheet)
    named = with_role(sheet.header, Role.SAMPLE)
    columns = [
        at for at in range(len(sheet.header)) if len(sheet.header) == 2 or not _numbers_rows(sheet, at)
    ]
    names = {at: _distinct(sheet, at) for at in columns}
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


def _turned(sheet: Table) -> Table:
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


def own_sheet(matrix: Table, reading: DatasetReading) -> Table:
    """The part of a matrix that describes its samples, where it holds its own outcome."""
    event = reading.event and reading.event.partition("=")[0]
    asked = {
        key(name)
        for name in (
            reading.class_column,
            reading.outcome,
            reading.time,
            *(reading.time or "").split(","),
            event,
        )
        if name
    }
    wanted = {*(asked or USUAL), *CLASS_NAMES, *map(key, [*reading.factors, *reading.combine])}
    columns = [at for at, name in enumerate(matrix.header) if key(name) in wanted]
    rows = [row for row, name in enumerate(matrix.text(0).to_pylist()) if key(name) in wanted]
    if rows and not columns:
        return _turned(matrix.take(np.array(rows)))
    if not columns:
        raise InputError(
            f"{matrix.source} has no sample sheet, and no row or column of its own called "
            f"{quoted([reading.class_column or reading.outcome or reading.time or 'class'])}.\n"
            f"Give a table of the samples and their outcome, with {option('samples')}."
        )
    names = with_role(matrix.header, Role.SAMPLE)[:1] or [0]
    kept = sorted({*names, *columns, *matrix.textual, *matrix.flags})
    return replace(
        matrix, header=[matrix.header[at] for at in kept], columns=[matrix.columns[at] for at in kept]
    )


def with_sample_names(matrix: Table, sheet: Table) -> Table:
    """The matrix, with headings such as aln/s1.bam or LFQ intensity s1 cut down to the sheet's names."""
    few = range(min(len(sheet.header), 200))
    names = {name for at in few for name in _distinct(sheet, at) if not _numbers_rows(sheet, at)}
    names |= set(sheet.header)
    matched = len(names.intersection(matrix.header[1:]))
    readings = [
        (what, {at: name for at, name in cut.items() if name in names})
        for what, cut in _shortened(matrix, names)
    ]
    most = max((len(set(found.values())) for _, found in readings), default=0)
    if most <= max(matched, 1):
        return matrix
    best = [(what, found) for what, found in readings if len(set(found.values())) == most]
    if any(found.keys() != best[0][1].keys() for _, found in best):
        raise matrix.error(
            f"each sample has a column of {quoted(what for what, _ in best)}", "Keep the columns of one kind."
        )
    found = best[0][1]
    first = min(found)
    notes.note(
        f"{matrix.source}: the column {matrix.listed([first])} is read as the sample "
        f"{quoted([found[first]])}, "
        f"and likewise {counted(len(found) - 1, 'other')}."
    )
    return replace(matrix, header=[found.get(at, name) for at, name in enumerate(matrix.header)])


def _shortened(matrix: Table, names: Collection[str]) -> Iterator[tuple[str, dict[int, str]]]:
    """Each way to shorten the headings that treats them all alike."""
    paths = {at: re.split(r"[/\\]", name) for at, name in enumerate(matrix.header) if _FILE.fullmatch(name)}
    ending = len(os.path.commonprefix([path[-1][::-1] for path in paths.values()]))  # noqa: RUF071
    for cut in range(ending + 1):
        yield "files", {at: path[-1][: len(path[-1]) - cut] for at, path in paths.items()}
    yield "folders", {at: path[-2] for at, path in paths.items() if len(path) > 1}
    by_quantity: dict[str, dict[int, str]] = {}
    for at, heading in enumerate(matrix.header):
        quantity, _, name = heading.rpartition(" ")
        if quantity and name in names and not cells.is_number(name):
            by_quantity.setdefault(quantity, {})[at] = name
    yield from by_quantity.items()
