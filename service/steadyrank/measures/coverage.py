"""The union and intersection numbers (Jurman et al. 2008), and where the lists are all the same."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.compiled import blocks, cores, kernel, on_all_cores
from steadyrank.measures.lists import Lists


class Coverage(NamedTuple):
    """For each k, of the runs that reach it."""

    union: NDArray[np.int64]
    """The features in any top-k list."""
    intersection: NDArray[np.int64]
    """The features in every top-k list."""


def coverage(lists: Lists, ks: ArrayLike) -> Coverage:
    """Both numbers at each of the ascending ks.

    >>> coverage(Lists.of([[0, 1], [2, 0], [1]], 3), [1, 2])
    Coverage(union=array([3, 3]), intersection=array([0, 1]))
    """
    steps = np.asarray(ks, dtype=np.int64)
    counts = Coverage(np.zeros(len(steps), np.int64), np.zeros(len(steps), np.int64))
    slots, used = lists.top(steps.max(initial=0)).slots()
    # For each feature: its best rank, negated so that one maximum serves; its worst rank; its runs.
    seen = np.zeros((cores(), used, 4), np.int32)
    seen[:, :, 0] = np.iinfo(np.int32).min
    levels = np.searchsorted(steps, lists.depths, side="right")
    reached = np.unique(levels[levels > 0])
    for level, below in zip(reached[::-1], np.append(0, reached)[-2::-1], strict=True):
        joining, top = lists.select(levels == level), steps[level - 1]
        shares = blocks(len(joining), max(-(-len(joining) // len(seen)), (1 << 19) // top))
        on_all_cores(
            lambda task: _mark(*task),
            [
                (lists.flat, joining.starts[runs], top, slots, mine)
                for runs, mine in zip(shares, seen, strict=False)
            ],
            "Counting features",
        )
        best, worst, runs = (
            -seen[:, :, 0].max(axis=0).astype(np.int64),
            seen[:, :, 1].max(axis=0),
            seen[:, :, 2].sum(axis=0),
        )
        everywhere = worst[runs == np.count_nonzero(levels >= level)]
        for into, ranks in zip(counts, (best, everywhere), strict=True):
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
def _mark(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    top: int,
    slots: NDArray[np.uint32],
    seen: NDArray[np.int32],
) -> None:
    for start in starts:
        order = flat[start : start + top]
        for place in range(top):
            slot = slots[np.uint32(order[place])]
            if -1 - place > seen[slot, 0]:
                seen[slot, 0] = -1 - place
            if place + 1 > seen[slot, 1]:
                seen[slot, 1] = place + 1
            seen[slot, 2] += 1
