"""The sample sheet inside a matrix that holds its own outcome."""

import numpy as np

from steadyrank import notes
from steadyrank.errors import InputError, quoted
from steadyrank.inputs.datasets import descriptors
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.matrices import CLASS_NAMES
from steadyrank.inputs.datasets.outcomes import USUAL
from steadyrank.inputs.datasets.sample_matching import turned
from steadyrank.inputs.tables.header import heads_names
from steadyrank.inputs.tables.known_columns import Role, key, with_role
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option


def has_own_sheet(matrix: Table, reading: DatasetReading) -> bool:
    return any(_anchors(matrix, reading))


def parted(matrix: Table, reading: DatasetReading) -> tuple[Table, Table, int | None]:
    """The matrix and the sheet, each with the samples' names first; and 0 if the samples are in rows."""
    columns, rows = _anchors(matrix, reading)
    if not columns and not rows:
        raise InputError(
            f"{matrix.source} has no sample sheet, and no row or column of its own called "
            f"{quoted([reading.class_column or reading.outcome or reading.time or 'class'])}.\n"
            f"Give a table of the samples and their outcome, with {option('samples')}. If the matrix holds "
            f"their classes, name that row or column with {option('class')}."
        )
    if not columns:
        samples = range(1, len(matrix.header))
        about = sorted(descriptors.in_rows(matrix, matrix.text(0).to_pylist(), samples[::-1], rows))
        _say(matrix, [matrix.cell(row, 0) for row in about if row not in rows])
        return (
            matrix.take(np.delete(np.arange(len(matrix)), about)),
            turned(matrix.take(np.array(about))),
            None,
        )
    if (names := _names(matrix, columns, reading.id)) is None:
        notes.note(f"{matrix.source}: no column names the samples, so they are numbered from 1.")
        matrix = matrix.numbered("sample")
        names, columns = 0, [at + 1 for at in columns]
    described = descriptors.in_columns(matrix, {names, *columns}, is_own=True) | {
        *matrix.textual,
        *matrix.flags,
    }
    _say(matrix, [matrix.header[at] for at in sorted(described - {names, *columns}) if at in matrix.numeric])
    features = (at for at in range(len(matrix.header)) if at not in described)
    return matrix.only([names, *features]), matrix.only([names, *sorted(described - {names})]), 0


def _anchors(matrix: Table, reading: DatasetReading) -> tuple[list[int], list[int]]:
    """The columns and the rows that the user has named, or that have a usual name for an outcome."""
    wanted = {*(set(map(key, reading.outcome_columns)) or USUAL), *CLASS_NAMES}
    wanted |= set(map(key, [*reading.factors, *reading.combine, *reading.covariates]))
    columns = [at for at, name in enumerate(matrix.header) if key(name) in wanted]
    return columns, [row for row, name in enumerate(matrix.text(0).to_pylist()) if key(name) in wanted]


def _names(matrix: Table, taken: list[int], given: str | None) -> int | None:
    """The column that names the samples: one that is called so, or else the first of distinct names."""
    if given is not None:
        return matrix.find(given)
    called = [at for at in with_role(matrix.header, Role.SAMPLE) if at not in taken]
    is_first = matrix.is_row_names(0) or heads_names(matrix.header[0]) or key(matrix.header[0]).endswith("id")
    others = [at for at in dict.fromkeys([*[0] * is_first, *matrix.textual]) if at not in taken]
    return next((at for at in (*called, *others) if matrix.variety(at) == len(matrix)), None)


def _say(matrix: Table, names: list[str]) -> None:
    if names := list(filter(None, names)):
        notes.note(
            f"{matrix.source}: read as part of the sample sheet, and not as features: {quoted(names, 20)}."
        )
