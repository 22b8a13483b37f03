"""A table with a row for each sample and feature, as Olink writes it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from steadyrank import limits, notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.spellings import loosely
from steadyrank.inputs.sources import check_size
from steadyrank.inputs.tables.known_columns import Role, key, with_role
from steadyrank.inputs.tables.name_columns import names_in
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option

Codes = NDArray[np.intp]
_MOST_COLUMNS = 80
_FEWEST_FEATURES = 10


def widened(table: Table, listed: Collection[str], reading: DatasetReading) -> tuple[Table, Table] | None:
    """The matrix with a column for each sample, and the sheet in the table. None if it is no long table.

    `listed` holds the names in the sample sheet, if there is one. Others, such as controls, may repeat.
    """
    if len(table.header) > _MOST_COLUMNS or (found := _keys(table, listed, reading.id)) is None:
        return None
    sample, feature = found
    if listed:
        known = set(map(loosely, listed))
        rows = np.flatnonzero(pd.Series(table.text(sample).to_pylist()).map(loosely).isin(known))
        table = (
            table.take(rows)
            if len(rows) and _repeats(_codes(table, sample), _codes(table, feature)).any()
            else table
        )
    samples, features = names_in(table, sample, "sample"), names_in(table, feature)
    check_size(
        table.source, 8 * len(samples.distinct) * len(features.distinct), reading.max_bytes, "would take"
    )
    others = {at: _codes(table, at) for at in range(len(table.header)) if at not in found}
    of_samples, of_features = (
        [at for at in others if _follows(others[at], by.codes)] for by in (samples, features)
    )
    value = _value(table, [at for at in others if at not in (*of_samples, *of_features)], reading.columns)
    cell = samples.codes.astype(np.intp) * len(features.distinct) + features.codes
    if len(again := np.flatnonzero(pd.Index(cell).duplicated())) and reading.duplicates not in (
        "sum",
        "mean",
    ):
        raise table.error(
            f"{quoted(samples.of(again[:1]))} has several values of {quoted(features.of(again[:1]))}",
            f"Give {option('duplicates', 'mean')}, or for counts {option('duplicates', 'sum')}.",
            np.flatnonzero(cell == cell[again[0]]),
        )
    grouped = pd.Series(table.numbers(value)).groupby(cell)
    merged, values = (
        grouped.sum(min_count=1) if reading.duplicates == "sum" else grouped.mean(),
        np.full(len(samples.distinct) * len(features.distinct), np.nan),
    )
    values[merged.index] = merged
    notes.note(
        f"{table.source} has a row for each {table.listed(found)}, with the values in "
        f"{table.listed([value])}: {counted(len(features.distinct), 'feature')}."
    )
    first_of_sample, first_of_feature = (
        np.unique(each.codes, return_index=True)[1] for each in (samples, features)
    )
    about = table.only([feature, *(at for at in of_features if at in table.textual)]).take(first_of_feature)
    columns = [pa.array(each, from_pandas=True) for each in values.reshape(len(samples.distinct), -1)]
    matrix = replace(
        about,
        header=[about.header[0] if reading.id else "feature", *about.header[1:], *samples.distinct],
        columns=about.columns + columns,
    )
    return matrix, table.only([sample, *(at for at in of_samples if at not in of_features)]).take(
        first_of_sample
    )


def _keys(table: Table, listed: Collection[str], given: str | None) -> tuple[int, int] | None:
    """The columns of samples and of features: both repeat, and together they nearly tell the rows apart."""
    repeating = [at for at in table.textual if 2 * table.variety(at) <= len(table)]
    named = {at: len(set(table.text(at).unique().to_pylist()).intersection(listed)) for at in repeating}
    called = [at for at in with_role(table.header, Role.SAMPLE) if 2 * table.variety(at) <= len(table)]
    sample = next(
        iter(called or sorted((at for at in named if named[at] > 1), key=lambda at: -named[at])), None
    )
    if sample is None or table.variety(sample) > limits.SAMPLES:
        return None
    tried = (
        [table.find(given)] if given else [at for at in repeating if table.variety(at) >= _FEWEST_FEATURES]
    )
    own = _codes(table, sample)
    repeats = {at: _repeats(own, _codes(table, at)).mean() for at in tried if at != sample}
    feature = min(repeats, key=repeats.__getitem__, default=None)
    is_long = (
        feature is not None
        and repeats[feature] < 0.2
        and 2 * len(table) > table.variety(feature) * (own.max() + 1)
    )
    return (sample, feature) if is_long and feature is not None else None


def _value(table: Table, varying: list[int], given: str | None) -> int:
    if given is not None:
        return table.find(given)
    numeric = [at for at in varying if at in table.numeric and not table.is_row_names(at)]
    chosen = [at for at in numeric if key(table.header[at]) == "npx"] or numeric
    if len(chosen) != 1:
        raise table.error(
            f"it has a row for each sample and feature, and any of {table.listed(chosen or None)} may hold "
            "the values",
            f"Say which, with {option('columns', table.option(chosen[0]) if chosen else None)}.",
        )
    return chosen[0]


def _codes(table: Table, column: int) -> Codes:
    return table.text(column).dictionary_encode().indices.to_numpy().astype(np.intp)


def _repeats(one: Codes, other: Codes) -> NDArray[np.bool_]:
    return pd.Index(one * (other.max() + 1) + other).duplicated()


def _follows(codes: Codes, by: NDArray[np.integer]) -> bool:
    """Whether rows that are equal in `by` are so in `codes` too."""
    first = np.unique(by, return_index=True)[1]
    return bool(np.array_equal(codes, codes[first][by]))
