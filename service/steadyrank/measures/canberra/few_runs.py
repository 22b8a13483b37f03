"""The mean top-k Canberra distance of a few lists of one depth, at chosen k, term by term.

It is quadratic in the runs, yet up to about a hundred of them it is quicker than the walk of `curve`.
Every shuffle is such a case. Two places of one feature add a term at each k that both are within. One place
x adds (k + 1 − x)/(k + 1 + x) for each run that has the feature past k.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.canberra.curve import mean_distances
from steadyrank.measures.compiled import kernel
from steadyrank.measures.lists import Lists

_MOST_RUNS = 100
_FEATURES_AT_ONCE = 128


def mean_distances_at(lists: Lists, ks: NDArray[np.int64]) -> NDArray[np.float64]:
    """`mean_distances` at ascending ks, none of which is past the deepest list.

    >>> mean_distances_at(Lists.of([[0, 1], [1, 0]], 2), np.array([1, 2])).round(3)
    array([0.667, 0.667])
    """
    runs = len(lists)
    if not 2 <= runs <= _MOST_RUNS or np.ptp(lists.depths) or 2 * lists.depths[0] < lists.features:
        return mean_distances(lists)[ks - 1]
    orders = np.array([lists[run] for run in range(runs)], np.int32)
    return (_inside(orders, lists.features)[ks] + _outside(orders, lists.features, ks)) / (
        runs * (runs - 1) / 2
    )


@kernel
def _inside(orders: NDArray[np.int32], features: int) -> NDArray[np.float64]:
    """At index k, the terms of all pairs of places up to k."""
    runs, depth = orders.shape
    places, count = np.zeros((runs, features), np.float32), np.zeros(features, np.uint8)
    for x in range(depth):  # Each feature's places, ascending. Where it has no more, 0.
        for run in range(runs):
            feature = np.uint32(orders[run, x])
            places[count[feature], feature] = x + 1
            count[feature] += 1
    terms, sums = np.zeros(depth + 1), np.empty(_FEATURES_AT_ONCE)
    for start in range(0, features, _FEATURES_AT_ONCE):
        block = places[:, start : start + _FEATURES_AT_ONCE].astype(np.float64)
        for later in range(1, runs):
            sums[:] = 0
            # Two terms share a division, which is most of their cost. A place against itself adds 0.
            for earlier in range(0, later, 2):
                one, two, high = block[earlier], block[earlier + 1], block[later]
                for at in range(len(high)):
                    first, second = high[at] + one[at], high[at] + two[at]
                    sums[at] += ((high[at] - one[at]) * second + (high[at] - two[at]) * first) / (
                        first * second
                    )
            for at in range(block.shape[1]):
                terms[np.uint32(block[later, at])] += sums[at]
    terms[0] = 0  # Those of the places that a feature does not have.
    return np.cumsum(terms)


@kernel
def _outside(orders: NDArray[np.int32], features: int, ks: NDArray[np.int64]) -> NDArray[np.float64]:
    runs, reached = len(orders), 0
    lacking, sums = np.full(features, runs, np.uint8), np.zeros(len(ks))
    for at, k in enumerate(ks):
        for run in range(runs):
            for x in range(reached, k):
                lacking[np.uint32(orders[run, x])] -= 1
        reached, total = k, 0.0
        against_last = (k - np.arange(k)) / (k + 2.0 + np.arange(k))
        for run in range(runs):
            for x in range(k):
                total += against_last[x] * lacking[np.uint32(orders[run, x])]
        sums[at] = total
    return sums
