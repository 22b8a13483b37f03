"""Data sets, held as one blob a sample: both databases stop at 1 GB a value."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, insert, select, update

from steadyrank import notes
from steadyrank.errors import ConflictError, NotFoundError, quoted
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes
from steadyrank.model.sheet import Sheet
from steadyrank.store import named
from steadyrank.store.database import insert_or, now
from steadyrank.store.packing import NUMBER, pack, pack_names, unpack_names
from steadyrank.store.tables import dataset_samples, datasets, experiments


def add(connection: Connection, name: str, matrix: LabelledMatrix, *, replace: bool) -> str:
    """Store a data set, and say whether it was "added", "replaced" or "skipped" as the same."""
    new = {
        "name": name,
        "feature_count": len(matrix.features),
        "updated": now(),
        "features": pack_names(matrix.features),
    }
    claim = insert_or(connection, datasets).on_conflict_do_nothing().returning(datasets.c.id)
    dataset_id, status = connection.scalar(claim, new), "added"
    if dataset_id is None:
        old = named.find(connection, datasets, name, lock=True)
        if _same(load(connection, old.id), matrix):
            return "skipped"
        if not replace:
            raise ConflictError(
                f"There is already a data set {quoted([name])}, with other content.\n"
                "Give --replace to replace it, or add samples to it with `steadyrank dataset append`."
            )
        # A new id, so that nothing derived from the old values can pass for current.
        users = connection.scalars(select(experiments.c.id).filter_by(dataset_id=old.id)).all()
        connection.execute(delete(datasets).filter_by(id=old.id))
        dataset_id, status = connection.scalars(claim, new).one(), "replaced"
        connection.execute(update(experiments).where(experiments.c.id.in_(users)), {"dataset_id": dataset_id})
    put_samples(connection, dataset_id, matrix, range(len(matrix.samples)))
    return status


def put_samples(
    connection: Connection, dataset_id: int, matrix: LabelledMatrix, columns: Sequence[int], first: int = 0
) -> None:
    for position, column in enumerate(notes.progress(columns, "Storing samples", len(columns)), start=first):
        row = {
            "dataset_id": dataset_id,
            "position": position,
            "name": matrix.samples[column],
            "label": matrix.classes[column],
            "sheet": {heading: cells[column] for heading, cells in matrix.sheet.items()},
            "measurements": pack(matrix.values[:, column], NUMBER),
        }
        connection.execute(insert(dataset_samples), row)


def features_of(connection: Connection, dataset_id: int) -> list[str]:
    blob = connection.scalar(select(datasets.c.features).filter_by(id=dataset_id))
    if blob is None:
        raise NotFoundError("The data set was replaced while it was being read. Try again.")
    return unpack_names(blob)


def load(connection: Connection, dataset_id: int) -> LabelledMatrix:
    features = features_of(connection, dataset_id)
    columns = dataset_samples.c
    in_order = (
        select(columns.name, columns.label, columns.sheet)
        .filter_by(dataset_id=dataset_id)
        .order_by(columns.position)
    )
    samples = connection.execute(in_order).all()
    values = np.empty((len(samples), len(features)))
    blobs = in_order.with_only_columns(columns.measurements).execution_options(blobs=True)
    for sample, blob in enumerate(connection.scalars(blobs)):
        values[sample] = np.frombuffer(blob, NUMBER)
    headings = dict.fromkeys(heading for sample in samples for heading in sample.sheet)
    return LabelledMatrix(
        features=features,
        samples=[sample.name for sample in samples],
        values=values.T,
        outcome=Classes("class", [sample.label for sample in samples]),
        sheet=Sheet({heading: [sample.sheet.get(heading, "") for sample in samples] for heading in headings}),
    )


def classes(connection: Connection, name: str) -> dict[str, str]:
    """Each sample's class, without the data set's values."""
    query = select(dataset_samples.c.name, dataset_samples.c.label)
    rows = connection.execute(query.filter_by(dataset_id=named.find(connection, datasets, name).id))
    return {row.name: row.label for row in rows}


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(datasets.c.name)))


def summary(connection: Connection, name: str) -> dict[str, Any]:
    row = named.find(connection, datasets, name)
    sizes = Counter(classes(connection, name).values())
    return {
        "dataset": name,
        "features": row.feature_count,
        "samples": sizes.total(),
        "classes": ", ".join(f"{label} ({size})" for label, size in sorted(sizes.items())),
        "updated": row.updated,
    }


def _same(stored: LabelledMatrix, given: LabelledMatrix) -> bool:
    """Whether the content is the same, in whatever order the features and samples come."""
    if set(stored.features) != set(given.features) or _labels(stored) != _labels(given):
        return False
    row_of = {feature: row for row, feature in enumerate(given.features)}
    rows = np.array([row_of[feature] for feature in stored.features])
    column_of = {sample: column for column, sample in enumerate(given.samples)}
    return all(
        np.array_equal(values, given.values[rows, column_of[sample]], equal_nan=True)
        for sample, values in zip(stored.samples, stored.values.T, strict=True)
    )


def _labels(matrix: LabelledMatrix) -> dict[str, tuple[str, dict[str, str]]]:
    return {
        sample: (matrix.classes[at], {heading: cells[at] for heading, cells in matrix.sheet.items()})
        for at, sample in enumerate(matrix.samples)
    }
