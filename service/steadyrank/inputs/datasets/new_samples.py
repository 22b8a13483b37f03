"""The samples that a locked model is to score. They need no outcome, and there may be only one."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted
from steadyrank.inputs.datasets import (
    files,
    headings,
    long_table,
    matrices,
    objects,
    repeated_features,
    sample_matching,
)
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.sheets import declared_types, sheet_of, without_placeholders
from steadyrank.inputs.formats.containers import table_of
from steadyrank.inputs.tables.known_columns import Role, with_role
from steadyrank.inputs.tables.name_columns import cleaned, names_in, once_each
from steadyrank.inputs.tables.table import Table
from steadyrank.model.sheet import Sheet

_EDGE = 10


class NewSamples(NamedTuple):
    features: list[str]
    samples: list[str]
    values: NDArray[np.float64]
    """Features in rows."""
    sheet: Sheet


def read_new_samples(
    matrix: object,
    samples: object,
    features: Collection[str],
    columns: Collection[str],
    reading: DatasetReading,
) -> NewSamples:
    """The model's `features` tell which way up the matrix is. Of a sheet, only its `columns` are read."""
    source, parts = files.parts_of(matrix, reading)
    table, wanted = table_of(source, objects.upright(parts.matrix)).row_as_header(), set(features)
    if cleaned(table.header[0]) in wanted and len(table.header) == 2:  # One sample's list needs no header.
        table = replace(table.header_as_row(), header=["feature", "sample"])
    if not len(table) or len(table.header) < 2:
        raise table.error("there are no rows, or only one column", "It needs the features' names and values.")
    table, own = matrices.without_decoys(table), None
    if long := long_table.widened(table, (), reading):
        table, own = long
    elif reading.columns:
        table = headings.holding(table, reading.columns)
    if (ids := table.find(reading.id) if reading.id else _feature_column(table, wanted)) is None:
        first = [*with_role(table.header, Role.SAMPLE), 0][0]
        if cleaned(table.header[first]) in wanted:
            table, first = table.numbered("sample"), 0
        unwanted = {at for at, name in enumerate(table.header) if cleaned(name) not in wanted} - {first}
        values, own = table.only(at for at in range(len(table.header)) if at not in unwanted), table
        first -= sum(at < first for at in unwanted)
        found = matrices.samples_in_rows(
            values, first, set(names_in(values, first, "sample").distinct), reading
        )
    else:
        listed = matrices.unlisted_samples(table, ids)
        found = matrices.samples_in_columns(table, listed, replace(reading, id=table.option(ids)))
    if len(found.present) > limits.SAMPLES:
        raise LimitError(f"{source} has more than {limits.SAMPLES:,} samples, which is the limit.")
    described = (source, own if parts.sheet is None else parts.sheet)
    if samples is not None:
        described = files.sample_sheet(samples, reading.max_bytes)
    sheet = (
        _sheet(*described, table, found.present, columns) if columns and described[1] is not None else Sheet()
    )
    names, numbers, _ = repeated_features.once_each(
        found.features, found.values, {}, reading.duplicates, reading.values == "intensities"
    )
    return NewSamples(names, found.present, numbers, sheet)


def _feature_column(table: Table, wanted: set[str]) -> int | None:
    """The column that names most of the model's features, unless the header names more."""
    edge = range(min(len(table.header), _EDGE))
    hits = [len(wanted.intersection(map(cleaned, table.text(at).to_pylist()))) for at in edge]
    return None if len(wanted.intersection(map(cleaned, table.header))) > max(hits) else int(np.argmax(hits))


def _sheet(source: str, given: object, matrix: Table, samples: list[str], columns: Collection[str]) -> Sheet:
    table = sample_matching.sheet_table(source, given, matrix)
    edge = sorted({*range(min(len(table.header), _EDGE)), *with_role(table.header, Role.SAMPLE)})
    hits = {at: len(set(samples).intersection(map(cleaned, table.text(at).to_pylist()))) for at in edge}
    column = max(hits, key=hits.__getitem__, default=0)
    listed = (
        once_each(table, names_in(table, column, "sample"), "sample", matrices.ONE_ROW_EACH)
        if hits[column]
        else []
    )
    row_of = {name: row for row, name in enumerate(listed)}
    if lacking := [name for name in samples if name not in row_of]:
        raise InputError(
            f"{source} has no row for {quoted(lacking)}.\nSamples are joined by name, so spell them alike "
            "in both."
        )
    kept = [at for at, name in enumerate(table.header) if cleaned(name) in columns]
    table = without_placeholders(table.take(np.array([row_of[name] for name in samples])), column)
    return sheet_of(table, kept, declared_types(given), [])
