"""Algorithm B: the mean top-k Canberra distance at every k in one walk, linear in the runs.

Walk down the positions, and keep for each feature its count n_j and V_j = Σ x·φ(x) over its places so
far. After position k, the sum over all pairs of runs has two parts: `inside`, from two places of one
feature, and from one place against L = k + 1

    Σ_j (B − n_j)·(n_j − 2·V_j·φ(L)) = cross − 2·W·φ(L)

All of it is linear in φ's terms, so the terms are shared out among threads.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.canberra.separable import aligned_zeros, phi_up_to
from steadyrank.measures.compiled import blocks, cores, kernel, on_all_cores
from steadyrank.measures.coverage import unanimous
from steadyrank.measures.lists import TILE, Lists

# Taking a run out of a walk costs a comparison with each other run; past this many, a new walk is cheaper.
_LEAVERS_AT_ONE_DEPTH = 16
# The sum carries the rounding of all the pairs that it ever held, so start again when most runs have left.
_SHRINKAGE = 4


def mean_distances(lists: Lists) -> NDArray[np.float64]:
    """The mean over pairs of the runs that reach k, at index k − 1; NaN where fewer than two do.

    >>> mean_distances(Lists.of([[0, 1], [1, 0], [1]], 2)).round(3)
    array([0.444, 0.667])
    """
    deepest_first = lists.select(np.argsort(-lists.depths, kind="stable"))
    means = np.full(lists.depths.max(initial=0), np.nan)
    top = int(deepest_first.depths[1]) if len(lists) > 1 else 0
    phi = phi_up_to(top + 1)
    runs = len(lists) - np.searchsorted(deepest_first.depths[::-1], np.arange(1, top + 2))
    start = 0
    while start < top:
        over = (runs[start:-1] - runs[start + 1 :] > _LEAVERS_AT_ONE_DEPTH) | (
            runs[start + 1 :] * _SHRINKAGE < runs[start]
        )
        stop = start + 1 + int(np.argmax(over)) if over.any() else top
        parts = deepest_first.select(slice(runs[start])).top(stop).parts()
        sums = np.sum([_pair_sums(part, phi) for part in parts], axis=0)
        means[start:stop] = sums[start:] / (runs[start:stop] * (runs[start:stop] - 1) / 2)
        start = stop
    means[:top][unanimous(lists.parts()[-1], np.arange(1, top + 1))] = 0.0
    return np.maximum(means, 0.0)


def total_sums(lists: Lists, ks: NDArray[np.int64]) -> NDArray[np.float64]:
    """Σ_b S_b at each of the ascending ks, for a fifth of the cost of the S_b themselves."""
    last_steps = np.append(0, ks)[np.searchsorted(ks, lists.depths, side="right")]
    means = np.append(mean_distances(replace(lists, depths=last_steps)), np.nan)
    runs = np.count_nonzero(lists.depths[:, None] >= ks, axis=0)
    return np.nan_to_num(means[np.minimum(ks, len(means)) - 1]) * runs * (runs - 1)


def _pair_sums(lists: Lists, phi: NDArray[np.float64]) -> NDArray[np.float64]:
    top, (slots, used) = int(lists.depths[0]), lists.slots()
    weights = lists.slot_weights()

    def some(terms: slice) -> NDArray[np.float64]:
        part = aligned_zeros(top + 2, terms.stop - terms.start)
        part[:] = phi[: top + 2, terms]
        held = aligned_zeros(used, part.shape[1])
        one = float(terms.start == 0)
        return _walk(lists.flat, lists.starts, lists.depths, slots, part, held, one, weights)

    shares = blocks(phi.shape[1], max(16, 8 * -(-phi.shape[1] // (8 * cores()))))
    sums = np.sum(
        on_all_cores(some, shares, "Walking down the lists", (used + top) * 8 * shares[0].stop), axis=0
    )

    def left_with(run: int) -> float:
        return _shared(lists.flat, lists.starts, run, lists.depths[run], slots, used, weights)

    leavers = np.flatnonzero(lists.depths < top)
    gone = on_all_cores(left_with, leavers.tolist(), "Taking out the shorter runs")
    return sums - np.cumsum(np.bincount(lists.depths[leavers], gone, minlength=top))


@kernel
def _walk(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    slots: NDArray[np.uint32],
    phi: NDArray[np.float64],
    held: NDArray[np.float64],
    one: float,
    weights: NDArray[np.float64] | None,
) -> NDArray[np.float64]:
    """`one` is the 1 of c = 1 − 2x·φ(x)·φ(y): only one share of the terms may count it.

    Every sum over the features j takes them with their `weights`, if there are any.
    """
    runs, terms = len(starts), phi.shape[1]
    sums, tile, count = np.empty(depths[0]), np.empty((TILE, runs), np.uint32), np.zeros(len(held))
    plain, weighted, found = np.zeros(terms), np.zeros(terms), np.zeros(terms)  # Σ V_j, Σ n_j·V_j
    inside = places = squares = 0.0  # Σ n_j, Σ n_j²
    for x in range(1, depths[0] + 1):
        while depths[runs - 1] < x:
            runs -= 1
            for y in range(1, x):
                slot = slots[np.uint32(flat[starts[runs] + y - 1])]
                count[slot] -= 1
                w = 1.0 if weights is None else weights[slot]
                for r in range(terms):
                    weighted[r] -= w * (held[slot, r] + count[slot] * y * phi[y, r])
                    plain[r] -= w * y * phi[y, r]
                    held[slot, r] -= y * phi[y, r]
                places -= w
                squares -= w * (2 * count[slot] + 1)

        if x % TILE == 1:
            for run in range(runs):
                for place in range(x - 1, min(x - 1 + TILE, depths[run])):
                    tile[place % TILE, run] = slots[np.uint32(flat[starts[run] + place])]
        here = tile[(x - 1) % TILE]
        row, before, entering = phi[x], 0.0, 0.0
        for run in range(runs):
            slot = here[run]
            w = 1.0 if weights is None else weights[slot]
            for r in range(terms):
                found[r] += w * held[slot, r]
                held[slot, r] += x * row[r]
            before += w * count[slot]
            entering += w
            count[slot] += 1

        places += entering
        squares += 2 * before + entering
        inside += one * before
        outside = one * (runs * places - squares)
        for r in range(terms):
            inside -= 2 * found[r] * row[r]
            plain[r] += entering * x * row[r]
            weighted[r] += found[r] + (before + entering) * x * row[r]
            outside -= 2 * (runs * plain[r] - weighted[r]) * phi[x + 1, r]
            found[r] = 0.0
        sums[x - 1] = inside + outside
    return sums


@kernel
def _shared(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    run: int,
    depth: int,
    slots: NDArray[np.uint32],
    used: int,
    weights: NDArray[np.float64] | None,
) -> float:
    """What a run has put into `inside` by its last place: its pairs with the runs that leave after it."""
    ranks, seen = np.zeros(used, np.float32), np.empty(depth, np.float32)
    for place in range(depth):
        ranks[slots[flat[starts[run] + place]]] = place + 1
    total = 0.0
    for other in range(run):
        order = flat[starts[other] : starts[other] + depth]
        for place in range(depth):
            seen[place] = ranks[slots[np.uint32(order[place])]]
        for place in range(depth):
            x, y = place + 1.0, np.float64(seen[place])
            w = 1.0 if weights is None else weights[slots[order[place]]]
            total += w * (y > 0) * abs(x - y) / (x + y)
    return total
