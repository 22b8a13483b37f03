"""Adding, replacing, repairing and deleting data sets."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select, update

from steadyrank import notes
from steadyrank.errors import ConflictError, quoted
from steadyrank.model.dataset import DatasetVersion, LabelledMatrix, Samples
from steadyrank.model.incomplete import with_gaps
from steadyrank.model.sheet import MISSING, Sheet
from steadyrank.spelling import command, option
from steadyrank.store.data import datasets as stored
from steadyrank.store.database import insert_or, now
from steadyrank.store.experiment.experiments import lock_all
from steadyrank.store.integrity.checksums import DamageError, checksum, is_whole
from steadyrank.store.packing import NUMBER, pack, pack_names
from steadyrank.store.past import superseding
from steadyrank.store.privacy import erasing
from steadyrank.store.tables import dataset_samples, datasets, experiments, module_sets


def add(connection: Connection, name: str, matrix: LabelledMatrix, *, replace: bool) -> str:
    """Store a data set, and say whether it was "added", "replaced", "labelled", "repaired" or "skipped"."""
    claim = insert_or(connection, datasets).on_conflict_do_nothing().returning(datasets.c.id)
    given = matrix.without_values()
    if (new_id := connection.scalar(claim, _row(name, matrix))) is not None:
        put_samples(connection, new_id, matrix, given, range(len(matrix.samples)))
        return "added"
    lock_all(connection)
    old = stored.current(connection, name)
    try:
        status = _status(connection, old, matrix, given, replace)
    except DamageError:
        if not replace:
            raise
        status = "repaired"
    else:
        if status == "skipped":
            return "repaired" if _repair(connection, old, matrix) else status
    new_id = supersede(connection, old, matrix, given)
    if status == "repaired":
        connection.execute(
            update(module_sets).filter_by(dataset_id=old.id).values(dataset_id=new_id, dataset_samples=0)
        )
        connection.execute(delete(datasets).filter_by(id=old.id))
    return status


def supersede(connection: Connection, old: DatasetVersion, matrix: LabelledMatrix, given: Samples) -> int:
    """Put the matrix in the place of the present data set, under `lock_all`. Returns its id."""
    connection.execute(update(datasets).filter_by(id=old.id), {"retired": old.id})
    new_id: int = connection.scalars(insert(datasets).returning(datasets.c.id), _row(old.name, matrix)).one()
    put_samples(connection, new_id, matrix, given, range(len(matrix.samples)))
    superseding.dataset_changed(connection, old, "replaced", new_id)
    return new_id


def put_samples(
    connection: Connection,
    dataset_id: int,
    matrix: LabelledMatrix,
    samples: Samples,
    columns: Sequence[int],
    first: int = 0,
) -> None:
    time, texts = now(), matrix.outcome.texts()
    for position, column in enumerate(notes.progress(columns, "Storing samples", len(columns)), start=first):
        row = {
            "dataset_id": dataset_id,
            "position": position,
            "name": matrix.samples[column],
            "label": texts[column],
            "sheet": {heading: cells[column] for heading, cells in matrix.sheet.items()},
            "added": time,
            "digest": samples.digests[column],
            "measurements": _blob(matrix, slice(None), column),
        }
        connection.execute(insert(dataset_samples), row)


def remove(connection: Connection, name: str, *, force: bool) -> list[str]:
    """Delete a data set, all that it replaced, and its samples' names. Gives what was still using it."""
    lock_all(connection)
    version = stored.current(connection, name)
    ids = select(datasets.c.id).filter_by(name=name)
    linked = set(connection.scalars(select(experiments.c.name).filter_by(dataset_id=version.id)))
    erasures = erasing.planned(connection, name)
    linked |= {each.experiment.name for each in erasures if each.is_in_use}
    measured = select(module_sets.c.name).where(module_sets.c.dataset_id.in_(ids), module_sets.c.retired == 0)
    users = [
        *(f"the experiment {quoted([each])}" for each in sorted(linked)),
        *(
            f"the mark {quoted([mark])} of {quoted([of])}"
            for of, mark in superseding.marks_linked_to(connection, name)
        ),
        *(f"the module set {quoted([each])}" for each in sorted(connection.scalars(measured))),
    ]
    if users and not force:
        raise ConflictError(
            f"The data set {quoted([name])} is still used by {listed(users)}.\nWithout it, runs stay, but "
            "they lose their samples' names, and no more can be made, shuffled or assessed. To delete it "
            f"even so, give {option('force', True)}."
        )
    for each in erasures:
        each.carry_out(connection)
    superseding.dataset_changed(connection, version, "deleted", None)
    connection.execute(delete(datasets).filter_by(name=name))
    return users


def listed(users: Sequence[str], most: int = 10) -> str:
    return ", ".join(users[:most]) + f" and {len(users) - most:,} more" * (len(users) > most)


def same_cells(first: str, second: str) -> bool:
    """Whether two cells of a sheet say the same, as NA and an empty one do, and 53 and 53.0."""
    if first == second or {first, second} <= MISSING:
        return True
    one, other = Sheet({"both": (first, second)}).values_of("both")
    return one == other


def _blob(matrix: LabelledMatrix, rows: slice | NDArray[np.intp], column: int) -> bytes | None:
    numbers, sizes = matrix.values[rows, column], matrix.library_sizes
    if sizes is not None:
        numbers = np.append(numbers, sizes[rows if len(sizes) > 1 else 0, column])
    return pack(numbers, NUMBER)


def _row(name: str, matrix: LabelledMatrix) -> dict[str, Any]:
    sheet = matrix.sheet
    return {
        "name": name,
        "feature_count": len(matrix.features),
        "updated": now(),
        "counts": matrix.counts,
        "kind": None if matrix.kind in ("counts", "measured") else matrix.kind,
        "own_sizes": matrix.library_sizes is not None or None,
        "covariates": list(matrix.covariates) or None,
        "outcome": stored.packed_outcome(matrix.outcome),
        "sheet": {each: asdict(sheet.types[each]) for each in sheet if not sheet.missing(each).all()},
        "features": pack_names(matrix.features),
        "labels": pack_names([matrix.labels.get(each, "") for each in matrix.features])
        if matrix.labels
        else None,
    }


def _status(
    connection: Connection, old: DatasetVersion, matrix: LabelledMatrix, given: Samples, replace: bool
) -> str:
    typed = stored.heading(connection, old).sheet
    labels = stored.labels_of(connection, old)
    held = stored.cohort(connection, old)
    if (
        held.outcome.filled is None
        and given.outcome.filled is not None
        and _only_gains_an_outcome(held, given)
    ):
        return "replaced"
    difference = _difference(held, given, list(typed))
    if difference and not replace and not _difference(held, given.with_outcome(), list(typed)):
        difference = None
        notes.note(
            f"{quoted([old.name])} is stored without the samples that lack its outcome. To keep them too, "
            f"for other questions, give {option('replace', True)}."
        )
    if not difference and (not matrix.labels or matrix.labels == labels):
        return "skipped"
    if not difference and not labels:
        return "labelled"
    if not replace:
        raise ConflictError(
            f"There is already a data set {quoted([old.name])}, with other content: "
            f"{difference or 'the labels differ'}.\n"
            f"Give {option('replace', True)} to replace it, or add samples to it with "
            f"{command('dataset append')}. To ask it about another outcome, give a new study "
            f"{option('dataset', old.name)} in the place of the matrix."
        )
    return "replaced"


def _only_gains_an_outcome(old: Samples, new: Samples) -> bool:
    """Whether the same content comes again with a column as its outcome, whose events may be recoded."""
    own = list(new.outcome.columns())
    if not set(own).issubset(old.sheet):
        return False
    before, after = (
        replace(
            each,
            outcome=with_gaps(None, [False] * len(each.names)),
            covariates=(),
            sheet=sheet.only(set(sheet) - set(own[1:])),
        )
        for each, sheet in ((old, old.sheet), (new, new.whole_sheet))
    )
    return not _difference(before, after, [])


def _difference(old: Samples, new: Samples, typed: Sequence[str]) -> str | None:
    """The first way in which they differ, in whatever order their features and samples come."""
    if only := sorted(set(old.names) ^ set(new.names)):
        return f"only one of them has {quoted(only, 3)}"
    if old.own_sizes != new.own_sizes:
        return "only one of them has a normalisation of its own"
    at = new.positions(old.names)
    outcome, sheet = new.outcome.take(at), new.sheet.take(at)
    pairs = {
        "features, values or library sizes" if old.own_sizes else "features or values": (
            old.digests,
            [new.digests[each] for each in at],
        ),
        "outcomes": (old.outcome.texts(), outcome.texts()),
    }
    for what, (ours, theirs) in pairs.items():
        if changed := [name for name, a, b in zip(old.names, ours, theirs, strict=True) if a != b]:
            return f"the {what} of {quoted(changed, 3)} differ"
    if old.outcome.identity() != outcome.identity():
        return f"its outcome is {old.outcome.describe()}"
    if old.kind != new.kind:
        return f"it was stored with {option('values', old.kind)}"
    for name in {**old.sheet, **sheet}:
        alike = name in old.sheet and name in sheet and all(map(same_cells, old.sheet[name], sheet[name]))
        if not alike or (name in typed and _meaning(old.sheet, name) != _meaning(sheet, name)):
            return f"the sheet's column {quoted([name])} differs"
    if old.covariates != new.covariates:
        return f"its default covariates are {quoted(old.covariates) or 'none'}"
    return None


def _meaning(sheet: Sheet, name: str) -> list[str] | None:
    return None if sheet.kind(name) == "number" else sheet.levels(name)


def _repair(connection: Connection, version: DatasetVersion, matrix: LabelledMatrix) -> bool:
    """Write damaged values again from the same content, which mends earlier versions too."""
    rows = enumerate(connection.execute(stored.measurements(version)))
    if not (wrong := [at for at, row in rows if not is_whole(dataset_samples, row)]):
        return False
    row_of = {feature: row for row, feature in enumerate(matrix.features)}
    order = np.array([row_of[feature] for feature in stored.features_of(connection, version)])
    columns = matrix.positions(stored.cohort(connection, version).names)
    for at in wrong:
        blob = _blob(matrix, order, columns[at])
        sample = update(dataset_samples).filter_by(dataset_id=version.id, position=at)
        connection.execute(sample, {"measurements": blob, "checksum": checksum(blob)})
    return True
