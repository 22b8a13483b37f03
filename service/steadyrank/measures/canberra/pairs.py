"""Algorithm A: the top-k Canberra distance from one run to others, in O(k) a pair.

With L = k + 1 and c(x, y) = |x − y|/(x + y), the distance of runs with ranks r and s is
Σ_j c(min(r_j, L), min(s_j, L)) (Jurman et al. 2008). Let v be one run's rank of the other's a-th
feature, and w = min(v, L). Then it is also

    Ca_k = Σ_{a≤k} [c(a, L) + c(a, w) − c(w, L)]

With a weight for each feature, the a-th term takes that of the other's a-th feature, except that its
c(a, L) takes that of the one run's a-th.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.compiled import blocks, kernel, on_all_cores
from steadyrank.measures.lists import Lists

_PLACES_A_TASK = 1 << 20


def distances_from(order: NDArray[np.int32], others: Lists, ks: ArrayLike) -> NDArray[np.float64]:
    """A row for each other run and a column for each k; 0 where either run is shorter than k.

    >>> distances_from(np.array([0, 1, 2], np.int32), Lists.of([[0, 1, 2], [1, 0, 2]], 3), [1, 3]).round(3)
    array([[0.   , 0.   ],
           [0.667, 0.667]])
    """
    steps = np.asarray(ks, dtype=np.int64)
    ranks = _ranks(order, others.features)
    reach = others.top(min(len(order), steps.max(initial=0)))
    distances = np.zeros((len(others), len(steps)))

    def some(runs: slice) -> None:
        starts, depths = reach.starts[runs], reach.depths[runs]
        _walk(ranks, reach.flat, starts, depths, steps, distances[runs], order, others.weights)

    on_all_cores(some, blocks(len(others), 1 + _PLACES_A_TASK // (1 + len(order))), "Comparing runs")
    return distances


def pair_distances(lists: Lists, k: int) -> NDArray[np.float64]:
    """The distance of each pair a < b of runs that all reach k, in the order of ``numpy.triu_indices``."""
    runs, steps = len(lists), np.array([k])
    distances = np.zeros((runs * (runs - 1) // 2, 1))

    def some(top: Lists, rows: slice) -> None:
        ranks = _ranks(top.flat[:0], lists.features)
        for a in range(rows.start, rows.stop):
            first = a * (2 * runs - a - 1) // 2
            ranks[top[a]] = np.arange(1, k + 1)
            starts, depths = top.starts[a + 1 :], top.depths[a + 1 :]
            _walk(ranks, top.flat, starts, depths, steps, distances[first:], top[a], top.weights)
            ranks[top[a]] = np.inf

    shares = blocks(runs, 1 + 16 * _PLACES_A_TASK // (1 + runs * k))
    for part in lists.top(k).parts():
        on_all_cores(partial(some, part), shares, "Comparing runs")
    return distances[:, 0]


def _ranks(order: NDArray[np.int32], features: int) -> NDArray[np.float32]:
    """Single precision holds every rank exactly, in half the cache."""
    ranks = np.full(features, np.inf, np.float32)
    ranks[order] = np.arange(1, len(order) + 1)
    return ranks


@kernel
def _walk(
    ranks: NDArray[np.float32],
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    ks: NDArray[np.int64],
    distances: NDArray[np.float64],
    own: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
) -> None:
    """Add to `distances`. Numba leaves the branches out where there are no weights."""
    if not len(depths):
        return
    seen = np.empty(depths.max(), np.float32)
    for run in range(len(depths)):
        order = flat[starts[run] : starts[run] + depths[run]]
        for place in range(len(order)):
            seen[place] = ranks[np.uint32(order[place])]
        for step in range(len(ks)):
            if ks[step] > len(order):
                continue
            limit = ks[step] + 1.0
            total = 0.0
            for place in range(np.int32(ks[step])):
                a = np.float64(np.int32(place + 1))
                v = np.float64(seen[place])
                w = v if v < limit else limit
                # The three fractions over one denominator: exactly 0 where w = a, and one division.
                ends = (a + limit) * (w + limit)
                term = (abs(a - w) * ends + 2 * limit * (w - a) * (a + w)) / (ends * (a + w))
                if weights is not None:
                    weight = weights[order[place]]
                    term = weight * term + (weights[own[place]] - weight) * (limit - a) / (limit + a)
                total += term
            distances[run, step] += total if weights is None else max(total, 0.0)
