"""Whether two experiments were run on any of the same samples."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.measures.components import centred
from steadyrank.model.column_names import AN_INDIVIDUAL
from steadyrank.model.dataset import DatasetVersion, LabelledMatrix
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

T = TypeVar("T")
_FEWEST_FEATURES = 20
_MOST_FEATURES = 4000
_SAME_SAMPLE = 0.8


def cohort_of(snapshot: Snapshot) -> set[str]:
    """The samples that are recorded, or else all of the linked data set."""
    linked = samples_of(snapshot) if _version(snapshot) else None
    return snapshot.once("cohort", lambda: recorded_samples(snapshot) or set(linked.names if linked else ()))


def _version(snapshot: Snapshot) -> DatasetVersion | None:
    """It is asked for with every other cohort, and looked up once."""
    return snapshot.once(linked_version, partial(linked_version, snapshot))


def must_overlap(first: Snapshot, second: Snapshot) -> bool:
    """Whether digests show that two experiments share samples, where names cannot."""
    made_from = [each.recipe.data for each in (first, second) if isinstance(each.recipe, Resampling)]
    return len(made_from) > len(set(made_from)) or _digest(first).must_overlap(_digest(second))


def _digest(snapshot: Snapshot) -> CohortDigest:
    if snapshot.withheld.cohort.samples and (names_are_withheld(snapshot) or snapshot.dataset is None):
        return snapshot.withheld.cohort
    return CohortDigest.of(cohort_of(snapshot), samples_of(snapshot) if _version(snapshot) else None)


def shared_samples(first: Snapshot, second: Snapshot) -> list[str]:
    """By name, unless the data show that namesakes are different samples, or renamed ones the same."""
    ours, theirs = cohort_of(first), cohort_of(second)
    namesakes = sorted(ours & theirs)
    versions = _version(first), _version(second)
    if None in versions or versions[0] == versions[1]:
        return namesakes
    one, other = (each.once(_Values, partial(_Values.of, each)) for each in (first, second))
    if one is None or other is None:
        return namesakes
    rows, other_rows = (
        each[:_MOST_FEATURES] for each in np.intersect1d(one.keys, other.keys, True, True)[1:]
    )
    if len(rows) < _FEWEST_FEATURES:
        return namesakes
    seen = set(other.columns(other_rows))
    copies = {
        name for name, column in zip(one.matrix.samples, one.columns(rows), strict=True) if column in seen
    }
    if not namesakes:
        return sorted(copies)
    alike = one.profiles(rows)[one.matrix.positions(namesakes)] @ other.profiles(other_rows).T
    own = alike[np.arange(len(namesakes)), other.matrix.positions(namesakes)]
    # One sample measured twice is most like itself, even on another platform.
    if 2 * np.count_nonzero(own >= alike.max(axis=1)) > len(namesakes):
        return sorted(copies.union(namesakes))
    return sorted(copies.union(np.array(namesakes)[own > _SAME_SAMPLE].tolist()))


def shared_individuals(first: Snapshot, second: Snapshot) -> str | None:
    """The column, such as donor, in which two subsets of one data set share individuals, if any."""
    if None in (_version(first), first.recipe, second.recipe) or _version(first) != _version(second):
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


class _Values:
    """One experiment's samples. What is worked out for some features serves every cohort that has them."""

    def __init__(self, matrix: LabelledMatrix) -> None:
        hashes = pd.util.hash_array(np.array(matrix.features, object), categorize=False)
        self.matrix, (self.keys, self._rows) = matrix, np.unique(hashes, return_index=True)
        self._made: dict[tuple[str, bytes], Any] = {}

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self | None:
        """None if the data set lacks some of the samples."""
        matrix, names = datasets.matrix_of(snapshot), cohort_of(snapshot)
        if not names <= set(matrix.samples):
            return None
        return cls(matrix.take([name for name in matrix.samples if name in names]))

    def columns(self, keys: NDArray[np.intp]) -> list[int]:
        """A hash of each sample's values at these places of `keys`."""
        return self._once(
            "columns", keys, lambda rows: [hash(each.tobytes()) for each in self.matrix.values[rows].T]
        )

    def profiles(self, keys: NDArray[np.intp]) -> NDArray[np.float64]:
        """For each sample, how it departs from its cohort, as a row of length 1."""
        return self._once("profiles", keys, lambda rows: _profiles(self.matrix.measured[rows].T))

    def _once(self, what: str, keys: NDArray[np.intp], make: Callable[[NDArray[np.intp]], T]) -> T:
        if (key := (what, keys.tobytes())) not in self._made:
            self._made[key] = make(self._rows[keys])
        return self._made[key]


def _profiles(values: NDArray[np.float64]) -> NDArray[np.float64]:
    deviations, sizes = centred(values.T).T, np.maximum(np.isfinite(values).sum(axis=0), 1)
    scaled = deviations / np.maximum(np.sqrt((deviations**2).sum(axis=0) / sizes), 1e-9)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)
