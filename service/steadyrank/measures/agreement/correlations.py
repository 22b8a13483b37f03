"""Spearman's and Kendall's correlations on the whole universe, with all that a list lacks tied last."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.agreement.place_sums import Floats, Jackknife, per_feature, per_run
from steadyrank.measures.compiled import kernel, on_all_cores
from steadyrank.measures.lists import Lists

_TASKS = 64  # Each keeps one sum a run.


def spearman(lists: Lists, p: int) -> Jackknife:
    """The mean over pairs, in time linear in the runs.

    A list of length a gives the features that it lacks the rank c = (a + 1 + p)/2. With d = rank − c, which
    is 0 for those, the product of two lists' centred ranks is Σ d·d′ − p·(a/2)·(a′/2).
    """
    lists = lists.select((lists.depths > 0) & (p > 1))
    a, places = lists.depths.astype(np.float64), np.arange(lists.depths.max(initial=0) + 1.0)
    c, lacking = (a + 1 + p) / 2, p - a
    # The ranks' sum of squares, (p³ − p)/12, less that of the tied ones, in a form that does not cancel.
    scale = 1 / np.sqrt(a * (p * p + p * lacking + lacking * lacking - 1) / 12)
    pooled = per_feature(lists, places, scale) - per_feature(lists, by_run=c * scale)
    products = per_run(lists, pooled, places) - c * per_run(lists, pooled) - p * a * (a @ scale) / 4
    return Jackknife.of_pairs(scale * products - 1, np.full(len(lists), len(lists) - 1.0))


def kendall(lists: Lists, p: int) -> Jackknife:
    """The mean tau-b. It visits every pair of runs, in time k·log k each."""
    lists = lists.select((lists.depths > 0) & (p > 1))

    def some(task: int) -> Floats:
        sums = np.zeros(len(lists))
        for run in range(task, len(lists), _TASKS):
            _add_kendall(lists.flat, lists.starts, lists.depths, run, lists.features, p, sums)
        return sums

    parts = on_all_cores(some, range(min(_TASKS, len(lists))), "Kendall's correlation")
    return Jackknife.of_pairs(sum(parts, np.zeros(len(lists))), np.full(len(lists), len(lists) - 1.0))


@kernel
def _add_kendall(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    run: int,
    features: int,
    p: int,
    sums: Floats,
) -> None:
    """Add the run's pairs with later runs. A Fenwick tree counts the shared pairs that keep their order."""
    a = depths[run]
    ranks, tree = np.zeros(features, np.int32), np.zeros(a + 1, np.int32)
    for place in range(a):
        ranks[flat[starts[run] + place]] = place + 1
    for other in range(run + 1, len(starts)):
        b = depths[other]
        tree[:] = 0
        shared = in_order = below = 0
        for place in range(b):
            x = np.int64(ranks[flat[starts[other] + place]])
            if x:
                shared += 1
                below += a - x + b - place - 1
                node = x
                while node:
                    in_order += tree[node]
                    node &= node - 1
                while x <= a:
                    tree[x] += 1
                    x += x & -x
        among, only_a, only_b = shared * (shared - 1) // 2, a - shared, b - shared
        net = 2 * in_order - among
        # A shared feature against one in only one list agrees if it stands above it there.
        net += 2 * (below - 2 * among) - shared * (only_a + only_b)
        net += shared * (p - a - only_b) - only_a * only_b
        tau = net / np.sqrt(a * (p - (a + 1) / 2) * b * (p - (b + 1) / 2))
        sums[run] += tau
        sums[other] += tau
