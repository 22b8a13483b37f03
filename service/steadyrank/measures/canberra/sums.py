"""Algorithm C: each run's sum S_b of top-k Canberra distances to all others, in time linear in the runs.

For x ≤ y, c(x, y) = 1 − 2x·φ(x)·φ(y). So a walk down the positions, which keeps Σ x·φ(x) for each feature,
gives every place its distance to the same feature's better places. That part does not depend on k, and
one walk serves all the values of k that have the same runs. A walk up from each k, with Σ φ(y) over the
places past the k before, adds the distance to those worse places, and gives that to the runs that have the
feature outside their top k.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.canberra.separable import NEAR, aligned_zeros, phi_near, phi_up_to
from steadyrank.measures.compiled import kernel, on_all_cores
from steadyrank.measures.coverage import unanimous
from steadyrank.measures.lists import TILE, Lists


def run_sums(lists: Lists, ks: ArrayLike) -> NDArray[np.float64]:
    """A row for each run and a column for each of the ascending ks. A run shorter than k gets 0.

    >>> run_sums(Lists.of([[0, 1], [1, 0], [1]], 2), [1, 2]).round(3)
    array([[1.333, 0.667],
           [0.667, 0.667],
           [0.667, 0.   ]])
    """
    steps = np.asarray(ks, dtype=np.int64)
    reach = lists.depths[:, None] >= steps
    runs = reach.sum(axis=0)
    paired = np.flatnonzero(runs > 1)
    sums = np.zeros(reach.shape)
    if not len(paired):
        return sums
    phi = phi_up_to(int(steps[paired[-1]]))

    def walk(
        walker: Callable[..., NDArray[np.float64]],
        bounds: NDArray[np.int64],
        table: NDArray[np.float64],
        *more: object,
    ) -> NDArray[np.float64]:
        chosen = lists.select(lists.depths >= bounds[-1]).top(bounds[-1])
        slots, used = chosen.slots()
        return walker(
            chosen.flat, chosen.starts, bounds, slots, table, aligned_zeros(used, table.shape[1]), *more
        )

    def down(bounds: NDArray[np.int64]) -> NDArray[np.float64]:
        # A tuple's length is compiled in, and the inner loop then runs twice as fast.
        return walk(_down, bounds, phi, (0,) * phi.shape[1])

    def up(bounds: NDArray[np.int64]) -> NDArray[np.float64]:
        before, k = bounds.tolist()
        return walk(_up, bounds, phi_near(before + 1, k) if k <= NEAR * before else phi)

    alike = [np.flatnonzero(runs == count) for count in np.unique(runs[paired])]
    walks = []
    for columns in alike:
        bounds = np.append(0, steps[columns])
        walks.append(partial(down, bounds[1:]))
        walks += [partial(up, bounds[at : at + 2]) for at in reversed(range(len(columns)))]
    workspace = min(lists.features, len(phi) * len(lists)) * phi[0].nbytes
    walked = iter(on_all_cores(lambda each: each(), walks, "Summing distances at each k", workspace))
    for columns in alike:
        from_better = next(walked)
        from_worse, from_limit = np.stack([next(walked) for _ in columns][::-1], axis=2)
        sums[np.ix_(reach[:, columns[0]], columns)] = from_better + from_worse.cumsum(axis=1) + from_limit
    return np.where(unanimous(lists, steps), 0.0, np.maximum(sums, 0.0))


@kernel
def _down(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    ks: NDArray[np.int64],
    slots: NDArray[np.uint32],
    phi: NDArray[np.float64],
    held: NDArray[np.float64],
    terms: tuple[int, ...],
) -> NDArray[np.float64]:
    runs = len(starts)
    so_far, sums = np.zeros(runs), np.empty((runs, len(ks)))
    tile, count = np.empty((TILE, runs), np.uint32), np.zeros(len(held))
    step = 0
    for x in range(1, ks[-1] + 1):
        if x % TILE == 1:
            for run in range(runs):
                for place in range(x - 1, min(x - 1 + TILE, ks[-1])):
                    tile[place % TILE, run] = slots[np.uint32(flat[starts[run] + place])]
        here = tile[(x - 1) % TILE]
        row = phi[x]
        for run in range(runs):
            slot, dot = here[run], 0.0
            for r in range(len(terms)):
                dot += held[slot, r] * row[r]
                held[slot, r] += x * row[r]
            so_far[run] += count[slot] - 2 * dot
            count[slot] += 1
        if x == ks[step]:
            for run in range(runs):
                sums[run, step] = so_far[run]
            step += 1
    return sums


@kernel
def _up(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    bounds: NDArray[np.int64],
    slots: NDArray[np.uint32],
    phi: NDArray[np.float64],
    held: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Two rows: the distances to worse places past the k before and up to this one, and those to L."""
    runs, before, k = len(starts), bounds[0], bounds[1]
    sums, tile = np.zeros((2, runs)), np.empty((TILE, runs), np.uint32)
    new, count, to_limit = np.zeros(len(held)), np.zeros(len(held)), np.zeros(len(held))
    outside = np.empty(k + 1)  # c(x, L)
    for x in range(k, 0, -1):
        if x % TILE == 0 or x == k:
            for run in range(runs):
                for place in range((x - 1) // TILE * TILE, x):
                    tile[place % TILE, run] = slots[np.uint32(flat[starts[run] + place])]
        here = tile[(x - 1) % TILE]
        row, outside[x] = phi[x], (k + 1 - x) / (k + 1 + x)
        for run in range(runs - 1, -1, -1):
            slot, dot = here[run], 0.0
            if x > before:
                for r in range(len(row)):
                    dot += held[slot, r] * row[r]
                    held[slot, r] += row[r]
            else:
                for r in range(len(row)):
                    dot += held[slot, r] * row[r]
            sums[0, run] += new[slot] - 2 * x * dot
            new[slot] += x > before
            count[slot] += 1
            to_limit[slot] += outside[x]

    # This run's features in the runs that lack them, and the others' features that this run lacks.
    everywhere = to_limit.sum()
    for run in range(runs):
        order, total = flat[starts[run] : starts[run] + k], everywhere
        for x in range(1, k + 1):
            slot = slots[np.uint32(order[x - 1])]
            total += (runs - count[slot]) * outside[x] - to_limit[slot]
        sums[1, run] = total
    return sums
