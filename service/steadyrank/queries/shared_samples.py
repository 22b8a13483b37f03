"""Whether two experiments were run on any of the same samples."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.model.column_names import AN_INDIVIDUAL
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.recipe import Resampling
from steadyrank.model.withheld import CohortDigest
from steadyrank.queries.cohort import (
    asked_samples,
    linked_version,
    names_are_withheld,
    question_of,
    recorded_samples,
)
from steadyrank.store.data import datasets
from steadyrank.store.freshness import samples_of
from steadyrank.store.snapshot import Snapshot

_FEWEST_FEATURES = 20
_MOST_FEATURES = 20_000
_SAME_SAMPLE = 0.8


def cohort_of(snapshot: Snapshot) -> set[str]:
    """The samples that are recorded, or else all of the linked data set."""
    linked = samples_of(snapshot) if linked_version(snapshot) else None
    return recorded_samples(snapshot) or set(linked.names if linked else ())


def must_overlap(first: Snapshot, second: Snapshot) -> bool:
    """Whether digests show that two experiments share samples, where names cannot."""
    made_from = [each.recipe.data for each in (first, second) if isinstance(each.recipe, Resampling)]
    return len(made_from) > len(set(made_from)) or _digest(first).must_overlap(_digest(second))


def _digest(snapshot: Snapshot) -> CohortDigest:
    if snapshot.withheld.cohort.samples and (names_are_withheld(snapshot) or snapshot.dataset is None):
        return snapshot.withheld.cohort
    return CohortDigest.of(cohort_of(snapshot), samples_of(snapshot) if linked_version(snapshot) else None)


def shared_samples(first: Snapshot, second: Snapshot) -> list[str]:
    """By name, unless the data show that namesakes are different samples, or renamed ones the same."""
    ours, theirs = cohort_of(first), cohort_of(second)
    namesakes = sorted(ours & theirs)
    versions = linked_version(first), linked_version(second)
    if None in versions or versions[0] == versions[1]:
        return namesakes
    one, other = datasets.matrix_of(first), datasets.matrix_of(second)
    rows = pd.Index(list(other.features), dtype=object).get_indexer(
        pd.Index(list(one.features), dtype=object)
    )
    common = np.flatnonzero(rows >= 0)
    common = common[:: len(common) // _MOST_FEATURES + 1]
    if len(common) < _FEWEST_FEATURES or not (ours <= set(one.samples) and theirs <= set(other.samples)):
        return namesakes
    one, other = one.take(sorted(ours)), other.take(sorted(theirs))
    seen = {column.tobytes() for column in other.values[rows[common]].T}
    copies = {
        name
        for name, column in zip(one.samples, one.values[common].T, strict=True)
        if column.tobytes() in seen
    }
    if not namesakes:
        return sorted(copies)
    alike = _profiles(one, common)[one.positions(namesakes)] @ _profiles(other, rows[common]).T
    own = alike[np.arange(len(namesakes)), other.positions(namesakes)]
    # One sample measured twice is most like itself, even on another platform.
    if 2 * np.count_nonzero(own >= alike.max(axis=1)) > len(namesakes):
        return sorted(copies.union(namesakes))
    return sorted(copies.union(np.array(namesakes)[own > _SAME_SAMPLE].tolist()))


def shared_individuals(first: Snapshot, second: Snapshot) -> str | None:
    """The column, such as donor, in which two subsets of one data set share individuals, if any."""
    if None in (version := linked_version(first), first.recipe, second.recipe) or version != linked_version(
        second
    ):
        return None
    ours, theirs = asked_samples(first), asked_samples(second)
    if ours is None or theirs is None:
        return None
    groups = (question_of(each).group for each in (first, second))
    for name in filter(None, [*groups, *filter(AN_INDIVIDUAL.fullmatch, ours.sheet)]):
        if (
            name in ours.sheet
            and name in theirs.sheet
            and set(ours.sheet.levels(name)) & set(theirs.sheet.levels(name))
        ):
            return name
    return None


def _profiles(matrix: LabelledMatrix, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each sample, how it departs from its cohort, as a row of length 1."""
    values = np.ma.masked_invalid(matrix.measured[rows]).T
    scaled = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0.0)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)
