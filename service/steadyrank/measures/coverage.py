"""The union and intersection numbers (Jurman et al. 2008), and where the lists are all the same."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.compiled import blocks, cores, kernel, on_all_cores
from steadyrank.measures.lists import Lists

NEVER = np.iinfo(np.int32).max
_PLACES_A_TASK = 1 << 19


class Ranges(NamedTuple):
    """For each feature, over the runs that rank it."""

    best: NDArray[np.int32]
    worst: NDArray[np.int32]
    runs: NDArray[np.int32]


class Entries(NamedTuple):
    """For each feature, the least k at which it is in `any` and in `every` top-k list, or `NEVER`."""

    any: NDArray[np.int32]
    every: NDArray[np.int32]

    def joined(self, other: "Entries") -> "Entries":
        """For the runs of both."""
        return Entries(np.minimum(self.any, other.any), np.maximum(self.every, other.every))


def rank_ranges(lists: Lists) -> Ranges:
    def some(runs: slice) -> Ranges:
        found = Ranges(*np.repeat(np.array([[NEVER], [0], [0]], np.int32), lists.features, axis=1))
        _widen(lists.flat, lists.starts[runs], lists.depths[runs], *found)
        return found

    tasks = min(cores(), 1 + int(lists.depths.sum()) // _PLACES_A_TASK)
    shares = blocks(len(lists), -(-len(lists) // tasks)) or [slice(0)]
    best, worst, runs = zip(*on_all_cores(some, shares, "Counting features"), strict=True)
    return Ranges(np.min(best, axis=0), np.max(worst, axis=0), np.sum(runs, axis=0, dtype=np.int32))


def entries(lists: Lists, top: int) -> Entries:
    """Of the runs that reach `top`, up to that k."""
    reaching = lists.select(lists.depths >= top).top(top)
    found = rank_ranges(reaching)
    return Entries(found.best, np.where(found.runs == len(reaching), found.worst, NEVER))


def coverage(lists: Lists, ks: ArrayLike, deepest: Entries | None = None) -> NDArray[np.int64]:
    """Two rows, the union and the intersection, for each of the ascending ks and the runs that reach it.

    `deepest` spares the work of ``entries(lists, ks[-1])``.

    >>> coverage(Lists.of([[0, 1], [2, 0], [1]], 3), [1, 2]).tolist()
    [[3, 3], [0, 1]]
    """
    steps = np.asarray(ks, dtype=np.int64)
    counts = np.zeros((2, len(steps)), np.int64)
    levels = np.searchsorted(steps, lists.depths, side="right")
    reached = np.unique(levels[levels > 0])
    so_far = None
    for level, below in zip(reached[::-1], np.append(0, reached)[-2::-1], strict=True):
        top = steps[level - 1]
        joining = deepest if deepest and level == len(steps) else entries(lists.select(levels == level), top)
        so_far = so_far.joined(joining) if so_far else joining
        for into, ranks in zip(counts, so_far, strict=True):
            into[below:level] = np.cumsum(np.bincount(ranks[ranks <= top], minlength=top + 1))[
                steps[below:level]
            ]
    return counts


def unanimous(lists: Lists, ks: ArrayLike) -> NDArray[np.bool_]:
    """For each k, whether the runs that reach it have the same top k, in the same order.

    The fast sums leave a residue of rounding there, where the distance is exactly 0.
    """
    steps = np.asarray(ks, dtype=np.int64)
    deepest_first = lists.select(np.argsort(-lists.depths))
    same = np.ones(len(steps), np.bool_)
    for run in range(1, len(lists)):
        if not same[steps <= deepest_first.depths[run]].any():
            break
        order = deepest_first[run]
        differing = order != deepest_first[0][: len(order)]
        if differing.any():
            same &= (steps <= differing.argmax()) | (steps > len(order))
    return same


@kernel
def _widen(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    best: NDArray[np.int32],
    worst: NDArray[np.int32],
    runs: NDArray[np.int32],
) -> None:
    for run in range(len(starts)):
        order = flat[starts[run] : starts[run] + depths[run]]
        for place in range(len(order)):
            feature = np.uint32(order[place])
            if place + 1 < best[feature]:
                best[feature] = place + 1
            if place + 1 > worst[feature]:
                worst[feature] = place + 1
            runs[feature] += 1
