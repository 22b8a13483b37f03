"""Adding samples to a data set. Stored samples never change, so scores made from them stay right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, Row, select, update

from steadyrank import limits
from steadyrank.errors import ConflictError, InputError, LimitError, counted, quoted
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.store import named
from steadyrank.store.database import now
from steadyrank.store.datasets import features_of, put_samples
from steadyrank.store.packing import NUMBER
from steadyrank.store.tables import dataset_samples, datasets


def append(connection: Connection, name: str, matrix: LabelledMatrix) -> tuple[int, list[str]]:
    """Store the samples that are new. Returns their number, and the classes that are new."""
    dataset_id = named.find(connection, datasets, name, lock=True).id
    matrix = _aligned(name, features_of(connection, dataset_id), matrix)
    columns = dataset_samples.c
    listing = select(columns.name, columns.label, columns.sheet).filter_by(dataset_id=dataset_id)
    stored = {sample.name: sample for sample in connection.execute(listing)}
    new_classes = _new_classes(name, list(stored.values()), matrix)

    def differs(column: int, sample: Row) -> bool:
        blob = connection.scalars(
            listing.with_only_columns(columns.measurements).where(columns.name == sample.name)
        )
        return (
            sample.label != matrix.classes[column]
            or any(
                sample.sheet.get(key, cells[column]) != cells[column] for key, cells in matrix.sheet.items()
            )
            or not np.array_equal(np.frombuffer(blob.one(), NUMBER), matrix.values[:, column], equal_nan=True)
        )

    if changed := [
        each for at, each in enumerate(matrix.samples) if each in stored and differs(at, stored[each])
    ]:
        raise ConflictError(
            f"{quoted([name])} already has {quoted(changed)}, with other values, class or details.\n"
            "Give new samples new names. To correct stored ones, use `steadyrank dataset add --replace`."
        )
    new = [at for at, sample in enumerate(matrix.samples) if sample not in stored]
    if (total := len(stored) + len(new)) > limits.SAMPLES:
        raise LimitError(f"{quoted([name])} would have {total:,} samples; the limit is {limits.SAMPLES:,}.")
    if new:
        put_samples(connection, dataset_id, matrix, new, first=len(stored))
        connection.execute(update(datasets).filter_by(id=dataset_id), {"updated": now()})
    return len(new), new_classes


def _aligned(name: str, features: list[str], matrix: LabelledMatrix) -> LabelledMatrix:
    """The matrix with its features in the data set's order."""
    if features == list(matrix.features):
        return matrix
    row_of = {feature: row for row, feature in enumerate(matrix.features)}
    differences = {
        "lack": [feature for feature in features if feature not in row_of],
        "add": sorted(row_of.keys() - set(features)),
    }
    if any(differences.values()):
        found = ", and ".join(
            f"{verb} {counted(len(names), 'feature')} ({quoted(names, 3)})"
            for verb, names in differences.items()
            if names
        )
        raise InputError(
            f"The new samples do not have the features of {quoted([name])}: they {found}.\n"
            "Give exactly its features, in any order, with NA for a value that was not measured."
        )
    return replace(matrix, features=features, values=matrix.values[[row_of[each] for each in features]])


def _new_classes(name: str, stored: Sequence[Row], matrix: LabelledMatrix) -> list[str]:
    """The classes that the data set does not have yet, unless they are plainly a slip."""
    known = {sample.label for sample in stored}
    new = sorted(set(matrix.classes) - known)
    folded = {label.casefold(): label for label in known}
    if respelt := [label for label in new if label.casefold() in folded]:
        raise InputError(
            f"The class {quoted(respelt[:1])} is {quoted([folded[respelt[0].casefold()]])} in "
            f"{quoted([name])}.\nSpell it alike, or its samples would count as a class of their own."
        )
    if known.isdisjoint(matrix.classes):
        headings = {heading for sample in stored for heading in sample.sheet}
        for heading, cells in matrix.sheet.items():
            if heading not in headings and known.issuperset(cells):
                raise InputError(
                    f"The classes {quoted(new)} are not those of {quoted([name])}, which are in the column "
                    f"{quoted([heading])}.\nChoose that column with --class."
                )
    return new
