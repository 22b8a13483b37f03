"""Whether two experiments were run on any of the same samples."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.recipe import Resampling
from steadyrank.queries.directions import linked_version
from steadyrank.store.data import datasets
from steadyrank.store.snapshot import Snapshot

_FEWEST_FEATURES = 20
_MOST_FEATURES = 20_000
_SAME_SAMPLE = 0.8


def cohort_of(snapshot: Snapshot) -> set[str]:
    """Those of its recipe, or else those that its runs record, or else all of its data set."""
    if isinstance(snapshot.recipe, Resampling):
        return set(snapshot.recipe.samples)
    recorded = {sample for each in snapshot.annotations() for sample in each.samples or ()}
    return recorded or set(datasets.matrix_of(snapshot).samples if linked_version(snapshot) else ())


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


def _profiles(matrix: LabelledMatrix, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each sample, how it departs from its cohort, as a row of length 1."""
    values = np.ma.masked_invalid(matrix.measured[rows]).T
    scaled = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0.0)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)
