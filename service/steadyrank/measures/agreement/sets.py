"""Means over pairs of runs of the overlap of their lists as sets, as Bommert and Lang's stabm defines them.

Two lists of a and b features share i of them; by chance they would share h = ab/p.
"""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.agreement.place_sums import Floats, Jackknife, by_length, per_feature, per_run
from steadyrank.measures.compiled import blocks, kernel, on_all_cores
from steadyrank.measures.lists import Lists

_BLOCK = 64
_TASKS = 64  # Each keeps one sum a run.

# (i, a, b, p) -> numerator and denominator. The first is linear in i, and the second is free of it.
FORMULAS: dict[str, Callable[[Floats, Floats, int, int], tuple[Floats, Floats]]] = {
    "dice": lambda i, a, b, p: (2 * i, a + b),
    "ochiai": lambda i, a, b, p: (i, np.sqrt(a * b)),
    "hamming": lambda i, a, b, p: (p - a - b + 2 * i, np.full_like(a, p)),
    "phi": lambda i, a, b, p: (i - a * b / p, np.sqrt(a * b * (1 - a / p) * (1 - b / p))),
    "kappa": lambda i, a, b, p: (i - a * b / p, (a + b) / 2 - a * b / p),
    "wald": lambda i, a, b, p: (i - a * b / p, np.minimum(a, b) - a * b / p),
    "unadjusted": lambda i, a, b, p: (i - a * b / p, np.sqrt(a * b) - a * b / p),
    "lustgarten": lambda i, a, b, p: (i - a * b / p, np.minimum(a, b) - np.maximum(0, a + b - p)),
}


def linear_measures(lists: Lists, p: int, names: Collection[str]) -> dict[str, Jackknife]:
    """The named `FORMULAS`, without the pairs for which one is 0/0.

    Against all lists of one length, a run's mean value is the formula at its mean overlap with them. That
    follows from how often they hold each of its features, so no pair is visited.
    """
    a = lists.depths.astype(np.float64)
    sums = {name: np.zeros(len(lists)) for name in names}
    partners = {name: np.zeros(len(lists)) for name in names}
    for b, members in by_length(lists, "Overlaps, by list length"):
        others = members.sum() - members
        shared = per_run(lists, per_feature(lists.select(members))) - b * members
        for name in names:
            above, below = FORMULAS[name](shared / np.maximum(others, 1), a, b, p)
            defined = below != 0
            sums[name] += others * np.divide(above, below, out=np.zeros(len(lists)), where=defined)
            partners[name] += others * defined
    return {name: Jackknife.of_pairs(sums[name], partners[name]) for name in names}


def jaccard(lists: Lists) -> Jackknife:
    """The mean of i / (a + b − i), without pairs of two empty lists.

    It is not linear in i, so every pair is visited, a block of runs at a time.
    """

    every = blocks(len(lists), _BLOCK)

    def some(task: int) -> Floats:
        sums = np.zeros(len(lists))
        for block in every[task::_TASKS]:
            holds = np.zeros((lists.features, _BLOCK), np.uint8)
            lengths = np.zeros(_BLOCK)
            for column, run in enumerate(range(block.start, block.stop)):
                holds[lists[run], column] = 1
                lengths[column] = lists.depths[run]
            _add_jaccard(
                lists.flat, lists.starts, lists.depths, block.start, block.stop, holds, lengths, sums
            )
        return sums

    parts = on_all_cores(some, range(min(_TASKS, len(every))), "Jaccard index", lists.features * _BLOCK)
    filled = lists.depths > 0
    partners = np.where(filled, len(lists) - 1.0, filled.sum())
    return Jackknife.of_pairs(np.sum(parts, axis=0) - filled, partners)  # Less each run against itself.


@kernel
def _add_jaccard(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    first: int,
    stop: int,
    holds: NDArray[np.uint8],
    lengths: Floats,
    sums: Floats,
) -> None:
    """Add the pairs within the block of runs from `first` to `stop`, and those with any later run.

    `holds` marks each feature for the block's runs, which are the columns of one vector.
    """
    columns = len(lengths)
    own = np.zeros(columns)
    shared = np.zeros(columns, np.int32)
    for run in range(first, len(starts)):
        if depths[run] == 0:
            continue
        for place in range(depths[run]):
            feature = np.uint32(flat[starts[run] + place])
            for column in range(columns):
                shared[column] += holds[feature, column]
        total = 0.0
        for column in range(columns):
            index = shared[column] / (lengths[column] + depths[run] - shared[column])
            own[column] += index
            total += index
            shared[column] = 0
        if run >= stop:
            sums[run] += total
    for run in range(first, stop):
        sums[run] += own[run - first]
