"""A matrix of measurements and its sample sheet, joined by the samples' names."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from steadyrank import limits, notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.containers import contents, table_of
from steadyrank.inputs.formats.frames import is_collection
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role, key, with_role
from steadyrank.inputs.tables.name_columns import (
    cleaned,
    feature_column,
    header_as_names,
    labels_in,
    names_in,
    once_each,
)
from steadyrank.inputs.tables.table import Table
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes
from steadyrank.model.sheet import Sheet

_ONE_ROW_EACH = "Keep one row for each, or give them names of their own."
_EDGE = 10
_CLASSES = ("class", "label", "target")  # kept beside the features, one would be the best feature of all
_NO_CLASS = re.compile(rf"|NA|N/A|n/a|NaN|nan|<NA>|{cells.SPREADSHEET_ERROR}")


def read_dataset(
    matrix: object, samples: object, class_column: str | None = None, *, max_bytes: int = limits.FILE_BYTES
) -> LabelledMatrix:
    """Features may be in rows or in columns: the sample names tell which."""
    reading = Reading(max_bytes=max_bytes)
    table = table_of(*contents(matrix, "The matrix", reading, "several")).row_as_header()
    sheet = _sheet(*contents(samples, "The sample sheet", reading, "several"), table)
    for each in (table, sheet):
        if not len(each) or len(each.header) < 2:
            needs = "names and numbers" if each is table else "a column of samples and a column of classes"
            raise each.error("there are no rows, or only one column", f"It needs {needs}.")
    sheet, sample_column, label = _join(table, sheet)
    listed = once_each(sheet, names_in(sheet, sample_column, "sample"), "sample", _ONE_ROW_EACH)
    column = _class_column(sheet, sample_column, class_column)
    classes = labels_in(sheet, column, "class", gaps=True).of()
    row_of = {name: row for row, name in enumerate(listed) if not _NO_CLASS.fullmatch(classes[row])}
    if label is None:
        features, present, values = _samples_in_columns(table, set(listed), set(row_of))
    else:
        features, present, values = _samples_in_rows(table, label, set(row_of))
    kept = [name for name in present if name in row_of]
    if not kept:
        raise sheet.error(
            f"no sample of the matrix has a class in {sheet.listed([column])}", "Fill the classes in."
        )
    _name_strays(table, sheet, present, listed, row_of)
    rows = [row_of[name] for name in kept]
    if leaks := _recodings(features, values, sheet.header[column], classes[rows]):
        notes.note(f"{table.source}: not read as features: {quoted(features[at] for at in leaks)}.")
        features, values = np.delete(np.array(features, object), leaks).tolist(), np.delete(values, leaks, 0)
    others = [at for at, name in enumerate(sheet.header) if name and at not in (sample_column, column)]
    about = {
        name: [cleaned(text) for text in sheet.text(at).take(rows).to_pylist()]
        for name, at in zip(header_as_names(sheet, others, "column"), others, strict=True)
    }
    return LabelledMatrix(
        features, kept, np.ascontiguousarray(values), Classes("class", classes[rows].tolist()), Sheet(about)
    )


def _sheet(source: str, value: object, matrix: Table) -> Table:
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


def _join(matrix: Table, sheet: Table) -> tuple[Table, int, int | None]:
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


def _class_column(sheet: Table, samples: int, wanted: str | None) -> int:
    if wanted is not None:
        return sheet.find(wanted)
    others = [at for at in range(len(sheet.header)) if at != samples]
    others = [at for at in others if sheet.header[at] or not sheet.has_header] or others
    known = [at for at in with_role(sheet.header, Role.CLASS) if at != samples]
    found = [at for at in known if key(sheet.header[at]) == "class"] or known or others
    if len(found) > 1:
        raise sheet.error(
            f"any of {sheet.listed(found)} may hold the classes",
            f"Choose one, as in --class {sheet.option(found[0])}.",
        )
    return found[0]


def _samples_in_columns(
    table: Table, listed: set[str], classed: set[str]
) -> tuple[list[str], list[str], np.ndarray]:
    named = {at for at, name in enumerate(table.header) if cleaned(name) in listed}
    label = feature_column(table, named)
    if label is None and 0 not in named:
        label = 0
    if label is None:
        raise table.error("no column holds feature names", "Save the matrix with its row names or index.")
    names = table.text(label).to_pylist()
    if skipped := [row for row, name in enumerate(names) if name.casefold() in _CLASSES]:
        notes.note(f"{table.source}: not read as features: {quoted(names[row] for row in skipped)}.")
        table = table.take(np.delete(np.arange(len(table)), skipped))
    strays = {at for at in table.numeric if at != label and not table.is_row_names(at)}
    columns = sorted(named | strays)
    present = header_as_names(table, columns, "sample")
    features = once_each(table, names_in(table, label), "feature", _ONE_ROW_EACH)
    return (
        features,
        present,
        table.matrix([at for at, name in zip(columns, present, strict=True) if name in classed]).T,
    )


def _samples_in_rows(table: Table, label: int, classed: set[str]) -> tuple[list[str], list[str], np.ndarray]:
    present = once_each(table, names_in(table, label, "sample"), "sample", _ONE_ROW_EACH)
    skipped = {*table.textual, *(at for at, name in enumerate(table.header) if key(name) in _CLASSES)}
    skipped.discard(label)
    if skipped:
        notes.note(f"{table.source}: not read as features: {table.listed(sorted(skipped))}.")
    skipped |= {
        label,
        *(at for at in (0, 1) if not table.header[at] or key(table.header[at]).startswith("unnamed")),
    }
    columns = [at for at in range(len(table.header)) if at not in skipped]
    if not columns:
        raise table.error("there are no columns of numbers", "Check that it is the matrix of measurements.")
    rows = np.flatnonzero([name in classed for name in present])
    table = table.take(rows) if len(rows) < len(table) else table
    return header_as_names(table, columns, "feature"), present, table.matrix(columns)


def _recodings(features: list[str], values: np.ndarray, heading: str, classes: np.ndarray) -> list[int]:
    """The features that are the classes as numbers. The gene TP53 beside the classes TP53 is none."""
    named = [at for at, name in enumerate(features) if name.casefold() == heading.casefold()]
    return [at for at in named if len(set(zip(classes, values[at], strict=True))) == len(set(classes))]


def _name_strays(
    matrix: Table, sheet: Table, present: list[str], listed: list[str], classed: Mapping[str, int]
) -> None:
    in_sheet, in_matrix = set(listed), set(present)
    strays = {
        f"in {matrix.source} but not in {sheet.source}": [name for name in present if name not in in_sheet],
        f"in {sheet.source} but not in {matrix.source}": [name for name in listed if name not in in_matrix],
        f"with no class in {sheet.source}": [
            name for name in present if name in in_sheet and name not in classed
        ],
    }
    for why, names in strays.items():
        if names:
            notes.note(f"Left out {counted(len(names), 'sample')} {why}: {quoted(names, 20)}.")
