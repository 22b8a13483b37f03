"""A matrix's features and values, with its samples in columns or in rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import quoted
from steadyrank.inputs.labels import labels_beside, symbol_column
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.name_columns import (
    cleaned,
    feature_column,
    header_as_names,
    names_in,
    once_each,
)
from steadyrank.inputs.tables.table import Table

ONE_ROW_EACH = "Keep one row for each, or give them names of their own."
CLASS_NAMES = ("class", "label", "target")
"""Kept beside the features, one of these would be the best feature of all."""

# HTSeq's, STAR's, featureCounts' and HUMAnN's reads that went to no feature.
_SUMMARY = re.compile(
    r"__[a-z][A-Za-z_]+|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_[A-Z]\w+|UNMAPPED"
)
_CELLS_AT_ONCE = 1 << 22
_PLACE = {"chr", "start", "end", "strand", "length"}
_ABOUT_FEATURES = _PLACE | {"width", "genelength", "effectivelength", "entrezid", "entrezgeneid"}


@dataclass(frozen=True)
class Measurements:
    features: list[str]
    present: list[str]
    """All the samples that the matrix has. The values are those of the wanted ones, in this order."""
    values: NDArray[np.float64]
    labels: dict[str, str]
    from_counter: bool = False
    """Whether the file has the marks of a program that counts reads."""

    def without(self, source: str, rows: Sequence[int]) -> Self:
        if not rows:
            return self
        gone = [self.features[row] for row in rows]
        notes.note(f"{source}: not read as features: {quoted(gone, 12)}.")
        features = np.delete(np.array(self.features, object), rows).tolist()
        labels = {feature: label for feature, label in self.labels.items() if feature not in gone}
        return replace(self, features=features, values=np.delete(self.values, rows, 0), labels=labels)


def samples_in_columns(
    table: Table, listed: Collection[str], wanted: Collection[str], outcome_rows: Collection[str] = ()
) -> Measurements:
    named = {at for at, name in enumerate(table.header) if cleaned(name) in listed}
    ids = feature_column(table, named)
    if ids is None and 0 not in named:
        ids = 0
    if ids is None:
        raise table.error("no column holds feature names", "Save the matrix with its row names or index.")
    names = table.text(ids).to_pylist()
    if skipped := [
        row for row, name in enumerate(names) if name.casefold() in CLASS_NAMES or name in outcome_rows
    ]:
        notes.note(f"{table.source}: not read as features: {quoted(names[row] for row in skipped)}.")
        table = table.take(np.delete(np.arange(len(table)), skipped))
    about = {at for at, name in enumerate(table.header) if at not in named and key(name) in _ABOUT_FEATURES}
    strays = {at for at in table.numeric if at != ids and at not in about and not table.is_row_names(at)}
    columns = sorted(named | strays)
    present = header_as_names(table, columns, "sample")
    features = once_each(table, names_in(table, ids), "feature", ONE_ROW_EACH)
    values = _numbers(table, [at for at, name in zip(columns, present, strict=True) if name in wanted])
    symbols = symbol_column(table, {ids, *named})
    labels = {} if symbols is None else labels_beside(table, symbols, features)
    placed = {key(table.header[at]) for at in about} >= _PLACE
    return _without_summaries(table.source, Measurements(features, present, values, labels, placed))


def samples_beside(table: Table, ids: int) -> Measurements:
    """With no sheet to name the samples, every column of numbers is one, unless it describes the features."""
    about = {
        at for at, name in enumerate(table.header) if key(name) in _ABOUT_FEATURES or table.is_row_names(at)
    }
    columns = sorted(set(range(len(table.header))) - about - {ids, *table.textual})
    if words := sorted(set(table.textual) - about - {ids}):
        notes.note(f"{table.source}: not read as samples: {table.listed(words)}.")
    if not columns:
        raise table.error("there are no columns of numbers", "Check that it is the matrix of measurements.")
    features = once_each(table, names_in(table, ids), "feature", ONE_ROW_EACH)
    present = (
        header_as_names(table, columns, "sample")
        if all(table.header[at] for at in columns) or columns[1:]
        else ["sample"]
    )
    return Measurements(features, present, _numbers(table, columns), {})


def samples_in_rows(
    table: Table, ids: int, wanted: Collection[str], in_sheet: Collection[str] = ()
) -> Measurements:
    """`in_sheet` are the headings that a matrix that is its own sheet gives to the sheet."""
    present = once_each(table, names_in(table, ids, "sample"), "sample", ONE_ROW_EACH)
    own = {at for at, name in enumerate(table.header) if name in in_sheet}
    skipped = {*table.textual, *(at for at, name in enumerate(table.header) if key(name) in CLASS_NAMES)}
    if others := sorted(skipped - own - {ids}):
        notes.note(f"{table.source}: not read as features: {table.listed(others)}.")
    unnamed = (at for at in (0, 1) if not table.header[at] or key(table.header[at]).startswith("unnamed"))
    skipped |= {ids, *own, *unnamed}
    columns = [at for at in range(len(table.header)) if at not in skipped]
    if not columns:
        raise table.error("there are no columns of numbers", "Check that it is the matrix of measurements.")
    rows = np.flatnonzero([name in wanted for name in present])
    table = table.take(rows) if len(rows) < len(table) else table
    found = Measurements(header_as_names(table, columns, "feature"), present, table.matrix(columns), {})
    return _without_summaries(table.source, found)


def _numbers(table: Table, columns: list[int]) -> NDArray[np.float64]:
    """A large table is read a few columns at a time, since reading copies their text."""
    values, step = np.empty((len(table), len(columns))), max(1, _CELLS_AT_ONCE // max(len(table), 1))
    for start in range(0, len(columns), step):
        values[:, start : start + step] = table.matrix(columns[start : start + step]).T
    return values


def _without_summaries(source: str, found: Measurements) -> Measurements:
    rows = [row for row, name in enumerate(found.features) if _SUMMARY.fullmatch(name)]
    return replace(found.without(source, rows), from_counter=found.from_counter or bool(rows))
