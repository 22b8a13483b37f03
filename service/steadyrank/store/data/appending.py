"""Adding samples to a data set. Stored samples never change, so scores made from them stay right."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, update

from steadyrank import limits
from steadyrank.errors import ConflictError, InputError, LimitError, counted, quoted
from steadyrank.model.dataset import DatasetVersion, LabelledMatrix, Samples
from steadyrank.model.outcome import KINDS, Classes
from steadyrank.notes import warn
from steadyrank.spelling import command, option
from steadyrank.store.data import datasets as stored
from steadyrank.store.data.dataset_changes import put_samples, same_cells
from steadyrank.store.database import now
from steadyrank.store.experiment.experiments import lock_all
from steadyrank.store.integrity.checksums import is_whole
from steadyrank.store.packing import NUMBER
from steadyrank.store.past import superseding
from steadyrank.store.tables import dataset_samples, datasets

_LOGARITHMS = 40


def append(connection: Connection, name: str, matrix: LabelledMatrix) -> tuple[int, list[str]]:
    """Store the samples that are new. Returns their number, and the classes that are new."""
    lock_all(connection)
    version = stored.current(connection, name)
    old = stored.cohort(connection, version)
    if old.own_sizes:
        raise InputError(
            f"{quoted([name])} has a normalisation of its own.\n"
            f"Normalise all samples together, and use {command('dataset add')} with "
            f"{option('replace', True)}."
        )
    matrix = _aligned(name, stored.features_of(connection, version), matrix)
    given = matrix.without_values()
    _check_alike(name, old, given)
    new_classes = _new_classes(name, old, given)
    if changed := _changed(old, given):
        raise ConflictError(
            f"{quoted([name])} already has {quoted(changed)}, with other values, outcome or details.\n"
            f"Give new samples new names. To correct stored ones, use {command('dataset add')} with "
            f"{option('replace', True)}."
        )
    known = set(old.names)
    new = [at for at, sample in enumerate(matrix.samples) if sample not in known]
    if (total := version.samples + len(new)) > limits.SAMPLES:
        raise LimitError(f"{quoted([name])} would have {total:,} samples; the limit is {limits.SAMPLES:,}.")
    if new:
        _doubt_scale(connection, version, matrix.values[:, new[0]])
        put_samples(connection, version.id, matrix, given, new, first=version.samples)
        connection.execute(update(datasets).filter_by(id=version.id), {"updated": now()})
        superseding.dataset_changed(connection, version, "appended to", version.id)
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


def _check_alike(name: str, old: Samples, given: Samples) -> None:
    ours, theirs = (
        "none" if each is None else KINDS[each.kind] for each in (old.outcome.filled, given.outcome.filled)
    )
    if theirs not in (ours, "none"):
        raise InputError(
            f"The outcome of {quoted([name])} is {ours}, and that of the new samples is "
            f"{theirs}.\nName no column, to take the same as before."
        )
    if given.own_sizes:
        raise InputError(f"The new samples have a normalisation of their own, and {quoted([name])} has none.")
    if old.kind != given.kind:
        raise InputError(
            f"The values of {quoted([name])} are {old.kind}, and those of the new samples are {given.kind}."
        )
    for heading in given.sheet.keys() & old.sheet.keys():
        if misfits := old.sheet.types[heading].misfits(given.sheet[heading]):
            raise InputError(
                f"In {quoted([name])}, the sheet's column {quoted([heading])} holds "
                f"{quoted(old.sheet.levels(heading), 3)}, and so cannot hold {quoted(misfits, 3)}.\n"
                "Correct that. "
                f"If the column names groups, add the data set again with {option('factors', heading)}."
            )


def _doubt_scale(connection: Connection, version: DatasetVersion, new: NDArray[np.float64]) -> None:
    """Counts among logarithms, or the reverse, would differ from them in every feature."""
    first = connection.execute(stored.measurements(replace(version, samples=1))).one()
    if not is_whole(dataset_samples, first):
        raise stored.damaged(connection, version)
    both = (np.frombuffer(first.measurements, NUMBER), new)
    was, now_is = (float(np.fmax.reduce(np.abs(each))) for each in both)
    if min(was, now_is) < _LOGARITHMS and max(was, now_is) > 10 * _LOGARITHMS:
        warn(
            f"The first stored sample's values reach {was:,.3g}, and the first new one's {now_is:,.3g}, "
            "as if "
            "only one were on a log scale. If so, add the whole data set again with "
            f"{option('replace', True)}."
        )


def _changed(old: Samples, given: Samples) -> list[str]:
    """The samples that both have, and that differ. A column that a stored sample lacks does not count."""
    row_of = {sample: row for row, sample in enumerate(old.names)}
    ours, theirs = old.outcome.texts(), given.outcome.texts()
    shared = given.sheet.keys() & old.sheet.keys()

    def differs(row: int, at: int) -> bool:
        cells = ((old.sheet[heading][row], given.sheet[heading][at]) for heading in shared)
        same = (old.digests[row], ours[row]) == (given.digests[at], theirs[at])
        return not same or not all(same_cells(was, cell) for was, cell in cells if was)

    return [
        sample for at, sample in enumerate(given.names) if sample in row_of and differs(row_of[sample], at)
    ]


def _new_classes(name: str, old: Samples, given: Samples) -> list[str]:
    """The classes that the data set does not have yet, unless they are plainly a slip."""
    ours, theirs = old.outcome.filled, given.outcome.filled
    if not (isinstance(ours, Classes) and isinstance(theirs, Classes)):
        return []
    known = set(ours.levels)
    new = sorted(set(theirs.levels) - known)
    folded = {level.casefold(): level for level in known}
    if respelt := [level for level in new if level.casefold() in folded]:
        raise InputError(
            f"The class {quoted(respelt[:1])} is {quoted([folded[respelt[0].casefold()]])} in "
            f"{quoted([name])}.\nSpell it alike, or its samples would count as a class of their own."
        )
    if known.isdisjoint(theirs.levels):
        for heading, cells in given.sheet.items():
            if heading not in old.sheet and known.issuperset(cells):
                raise InputError(
                    f"The classes {quoted(new)} are not those of {quoted([name])}, which are in the column "
                    f"{quoted([heading])}.\nChoose that column with {option('class')}."
                )
    return new
