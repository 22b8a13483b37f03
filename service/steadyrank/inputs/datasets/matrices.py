"""A matrix's features and values, with its samples in columns or in rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.datasets import descriptors
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.repeated_features import ways_out
from steadyrank.inputs.labels import labels_beside, symbol_column
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.name_columns import (
    cleaned,
    feature_column,
    header_as_column,
    header_as_names,
    nameless,
    names_in,
    once_each,
    repeated,
)
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option

ONE_ROW_EACH = "Keep one row for each, or give them names of their own."
CLASS_NAMES = ("class", "label", "target")
"""Kept beside the features, one of these would be the best feature of all."""

# HTSeq's, STAR's, featureCounts' and HUMAnN's reads that went to no feature.
_SUMMARY = re.compile(
    r"__[a-z][A-Za-z_]+|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_[A-Z]\w+|UNMAPPED"
)
_DECOYS = {"reverse", "decoy", "contaminant", "potentialcontaminant", "onlyidentifiedbysite"}
_DECOY = "^(REV__|CON__|rev_(sp|tr)|contam_)"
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

    def without(self, source: str | None, rows: Sequence[int]) -> Self:
        """With a `source`, a note names them."""
        if not rows:
            return self
        gone = [self.features[row] for row in rows]
        if source is not None:
            notes.note(f"{source}: not read as features: {quoted(gone, 12)}.")
        features = np.delete(np.array(self.features, object), rows).tolist()
        labels = {feature: self.labels[feature] for feature in features if feature in self.labels}
        return replace(self, features=features, values=np.delete(self.values, rows, 0), labels=labels)


def without_decoys(table: Table) -> Table:
    """The matrix without the rows that a search of mass spectra has marked as no real protein."""
    flags = [at for at, name in enumerate(table.header[:5000]) if key(name) in _DECOYS]
    marks = [cells.matching(table.text(at), r"^\+$") for at in flags]
    if not (is_marked := np.any([cells.matching(table.text(0), _DECOY), *marks], axis=0)).any():
        return table
    notes.note(
        f"{table.source}: left out {counted(int(is_marked.sum()), 'row')} that the search marked as "
        "reversed, a contaminant, or only identified by site."
    )
    return table.take(np.flatnonzero(~is_marked))


def samples_in_columns(table: Table, listed: Collection[str], reading: DatasetReading) -> Measurements:
    """It has the values of the `listed` samples."""
    named = {at for at, name in enumerate(table.header) if cleaned(name) in listed}
    if (ids := table.find(reading.id) if reading.id else _feature_column(table, named)) is None:
        notes.warn(f"no column of {table.within_sentence} names the features, so they are numbered from 1.")
        table, named = table.numbered("feature"), {at + 1 for at in named}
        ids = 0
    names = table.text(ids).to_pylist()
    classes = [row for row, name in enumerate(names) if name.casefold() in CLASS_NAMES]
    if skipped := sorted(descriptors.in_rows(table, names, sorted(named), classes)):
        notes.note(f"{table.source}: not read as features: {quoted((names[row] for row in skipped), 20)}.")
        table = table.take(np.delete(np.arange(len(table)), skipped))
    about = {at for at, name in enumerate(table.header) if at not in named and _is_about_features(name)}
    strays = {at for at in table.numeric if at not in about and not table.is_row_names(at)}
    columns = sorted((named | strays) - {ids})
    present = header_as_names(table, columns, "sample")
    table, features = _features(table, ids, columns, reading)
    values = _numbers(table, [at for at, name in zip(columns, present, strict=True) if name in listed])
    symbols = symbol_column(table, {ids, *named})
    labels = {} if symbols is None else labels_beside(table, symbols, features)
    placed = {key(table.header[at]) for at in about} >= _PLACE
    return _without_summaries(table.source, Measurements(features, present, values, labels, placed))


def unlisted_samples(table: Table, ids: int) -> list[str]:
    """With no sheet to name the samples, every column of numbers is one, unless it describes the features."""
    about = {at for at, name in enumerate(table.header) if _is_about_features(name) or table.is_row_names(at)}
    if words := sorted(set(table.textual) - about - {ids}):
        notes.note(f"{table.source}: not read as samples: {table.listed(words)}.")
    if not (columns := sorted(set(range(len(table.header))) - about - {ids, *words})):
        raise _no_numbers(table)
    return header_as_names(table, columns, "sample")


def samples_in_rows(table: Table, ids: int, wanted: Collection[str], reading: DatasetReading) -> Measurements:
    present = once_each(table, names_in(table, ids, "sample"), "sample", ONE_ROW_EACH)
    classes = {at for at, name in enumerate(table.header) if key(name) in CLASS_NAMES}
    unnamed = {at for at, name in enumerate(table.header[:2]) if not name or key(name).startswith("unnamed")}
    skipped = {
        *table.textual,
        *unnamed,
        *descriptors.in_columns(table, {ids, *classes}, is_own=bool(classes)),
    }
    if others := sorted(skipped - unnamed - {ids}):
        notes.note(f"{table.source}: not read as features: {table.listed(others)}.")
    if not (columns := [at for at in range(len(table.header)) if at not in skipped]):
        raise _no_numbers(table)
    rows = np.flatnonzero([name in wanted for name in present])
    table = table.take(rows) if len(rows) < len(table) else table
    features = _features(header_as_column(table, columns), 0, [], reading)[1]
    return _without_summaries(table.source, Measurements(features, present, table.matrix(columns), {}))


def _feature_column(table: Table, samples: set[int]) -> int | None:
    ids = feature_column(table, samples)
    return 0 if ids is None and 0 not in samples else ids


def _features(
    table: Table, ids: int, samples: Collection[int], reading: DatasetReading
) -> tuple[Table, list[str]]:
    """The rows that have a name, and those names. They may repeat only where the user has said what to do."""
    names = names_in(table, ids, gaps=table.header_line is not None and table.unit != "column")
    others = [at for at in range(min(len(table.header), 20)) if at != ids and at not in samples]

    def other_names() -> str | None:
        whole = (at for at in others if at in table.textual or table.is_integers(at))
        return next(
            (
                table.option(at)
                for at in whole
                if table.variety(at) == len(table) and not table.is_counting(at)
            ),
            None,
        )

    rows = np.flatnonzero(names.codes != names.special.get("", -1))
    if 2 * len(rows) <= len(table):
        raise nameless(
            table,
            ids,
            "feature",
            np.setdiff1d(np.arange(len(table)), rows),
            f"{option('id')} takes another column.",
        )
    if len(names.distinct) - ("" in names.special) < len(rows) and reading.duplicates is None:
        raise repeated(table, names, rows, "feature", ways_out(other_names()))
    if len(rows) < len(table):
        other = f" To keep them, give {option('id', named)}." if (named := other_names()) else ""
        notes.warn(
            f"{table.source}: left out {counted(len(table) - len(rows), 'row')} with nothing in "
            f"{table.listed([ids])}.{other}"
        )
    return table.take(rows) if len(rows) < len(table) else table, names.of(rows).tolist()


def _is_about_features(heading: str) -> bool:
    return key(heading) in _ABOUT_FEATURES


def _no_numbers(table: Table) -> InputError:
    return table.error("there are no columns of numbers", "Check that it is the matrix of measurements.")


def _numbers(table: Table, columns: list[int]) -> NDArray[np.float64]:
    """A large table is read a few columns at a time, since reading copies their text."""
    values, step = np.empty((len(table), len(columns))), max(1, _CELLS_AT_ONCE // max(len(table), 1))
    for start in range(0, len(columns), step):
        values[:, start : start + step] = table.matrix(columns[start : start + step]).T
    return values


def _without_summaries(source: str, found: Measurements) -> Measurements:
    rows = [row for row, name in enumerate(found.features) if _SUMMARY.fullmatch(name)]
    return replace(found.without(source, rows), from_counter=found.from_counter or bool(rows))
