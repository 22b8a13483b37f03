"""How many features top lists have in common, summed over pairs of lists."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.lists import Lists


def extraction_counts(lists: Lists, k: int) -> NDArray[np.int64]:
    """For each feature, the lists that have it in their top k. A shorter list counts with all that it has."""
    top, counts = lists.top(k), np.zeros(lists.features, np.int64)
    for run in range(len(top)):
        counts[top[run]] += 1
    return counts


def shared_across(ours: Lists, theirs: Lists, ks: NDArray[np.int64]) -> NDArray[np.int64]:
    """At each of the ascending ks, over all pairs of one list of each that both reach it.

    >>> shared_across(Lists.of([[0, 1], [1, 2]], 3), Lists.of([[1, 0], [1]], 3), np.array([1, 2])).tolist()
    [2, 3]
    """
    counts, totals = np.zeros((2, ours.features), np.int64), np.zeros(len(ks), np.int64)
    for column, (done, k) in enumerate(zip([0, *ks.tolist()], ks.tolist(), strict=False)):
        for side, lists in zip(counts, (ours, theirs), strict=True):
            for run in np.flatnonzero((lists.depths >= done) & (lists.depths < k)).tolist():
                side[lists[run][:done]] -= 1
            starts = lists.starts[lists.depths >= k]
            np.add.at(side, lists.flat[starts[:, None] + np.arange(done, k)], 1)
        totals[column] = counts[0] @ counts[1]
    return totals


def shared_by_two(
    one: NDArray[np.int32], other: NDArray[np.int32], ks: NDArray[np.int64]
) -> NDArray[np.int64]:
    """At each k that both lists reach; 0 at the others."""
    _, here, there = np.intersect1d(one, other, assume_unique=True, return_indices=True)
    return np.searchsorted(np.sort(np.maximum(here, there)), ks) * (ks <= min(len(one), len(other)))
