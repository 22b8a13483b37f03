"""Feature modules: rank changes inside one count for less, or not at all (after Jurman et al. 2008).

A group of cost w adds w times its plain terms of the distance, and 1 − w times its reordered ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.canberra import panels
from steadyrank.measures.compiled import blocks, cores, kernel, on_all_cores
from steadyrank.measures.lists import Lists

_SIZES_A_TASK = 8


class Groups(NamedTuple):
    numbers: NDArray[np.int32]
    """For each feature number its group, or -1 where it stands alone."""
    costs: NDArray[np.float64]
    """For each feature number its group's cost, or 0."""


def groups(
    sets: Sequence[NDArray[np.integer]], features: int, costs: Sequence[float] | None = None
) -> Groups:
    """A group is two or more features that belong to exactly the same sets, and has the least of their costs.

    One of cost 1 is no group. Groups are numbered by their first member, whatever the order of the sets.

    >>> found = groups([np.array([3, 4, 0]), np.array([0, 1, 2])], 6, [0.5, 0])
    >>> found.numbers.tolist(), found.costs.tolist()
    ([-1, 0, 0, 1, 1, -1], [0.0, 0.0, 0.0, 0.5, 0.5, 0.0])
    """
    members = np.concatenate([np.empty(0, np.int64), *(each for each in sets if len(each))], dtype=np.int64)
    if members.size and not 0 <= members.min() <= members.max() < features:
        raise ValueError(f"A set holds a feature number outside 0 to {features - 1}.")
    cells = _split(members, np.cumsum([0, *map(len, sets)], dtype=np.int64), features)
    least = np.ones(features)
    np.minimum.at(least, members, 0 if costs is None else np.repeat(costs, list(map(len, sets))))
    return renumbered(np.where(least < 1, cells, -1), least)


def renumbered(cells: NDArray[np.integer], costs: NDArray[np.float64]) -> Groups:
    """The groups of features that share a cell, where -1 is no cell."""
    _, first, cell, size = np.unique(cells, return_index=True, return_inverse=True, return_counts=True)
    grouped = (cells >= 0) & (size[cell] > 1)
    numbers = np.full(len(cells), -1, np.int32)
    numbers[grouped] = np.unique(first[cell[grouped]], return_inverse=True)[1]
    return Groups(numbers, np.where(grouped, costs, 0.0))


def reorder(lists: Lists, groups: Groups) -> Lists:
    """Give each group's positions to its members, lowest feature number first, in every list.

    The lists are overwritten. Where they were cut at k, what lay past the cut no longer fits them.
    """
    costly = groups.costs > 0
    # Groups of no cost are reordered in `plain` too, so that lists at a distance of 0 are equal there.
    _reorder_in(lists, np.where(costly, -1, groups.numbers))
    if not costly.any():
        return lists
    plain = lists.flat.copy()
    _reorder_in(lists, np.where(costly, groups.numbers, -1))
    return replace(lists, weights=1 - groups.costs, plain=plain)


def _reorder_in(lists: Lists, groups: NDArray[np.int32]) -> None:
    if len(groups) < lists.features:
        raise ValueError(f"There are {lists.features} features, but groups for only {len(groups)}.")
    members = np.argsort(groups, kind="stable").astype(np.int32)
    first = np.searchsorted(groups[members], np.arange(groups.max(initial=-1) + 1))
    on_all_cores(
        lambda runs: _reorder(lists.flat, lists.starts[runs], lists.depths[runs], groups, members, first),
        blocks(len(lists), -(-len(lists) // cores())),
        "Reordering inside modules",
    )


def expected(
    sizes: NDArray[np.integer], p: int, ks: NDArray[np.integer], costs: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The mean top-k distance of two random lists of p features, reordered inside groups of those sizes.

    Raising the cut-off from L to L + 1 changes a feature's term only if one list has it at some x ≤ L and
    the other past L. So a group of m features adds

        2·(m/p) · Σ_{x≤L} 2x / ((x + L)(x + L + 1)) · P(N′ ≤ N)

    where N counts its other members above x in the one list, and N′ its members in the other's top L.
    Both are hypergeometric. The terms are smooth in x and in L, so long stretches of each are summed from
    a few points. The result is exact up to k = 32, and within 1e-7 of exact beyond. It is 0 where one
    group holds every feature. A group of cost w counts as 1 − w of itself, and m·w features alone.

    >>> expected(np.array([3, 2]), 12, np.array([1, 12])).round(4).tolist()
    [0.5741, 3.6279]
    """
    alone = p - int(np.sum(sizes))
    if alone < 0:
        raise ValueError(f"Groups of {p - alone} features do not fit in a universe of {p}.")
    costs = np.zeros(len(sizes)) if costs is None else costs
    tally = np.bincount(np.asarray(sizes, np.int64), 1 - costs, minlength=2).astype(np.float64)
    tally[:2] = 0, tally[1] + alone + np.dot(sizes, costs)
    distinct = np.flatnonzero(tally)
    reach = np.minimum(np.asarray(ks, np.int64), p)
    if not reach.any():
        return np.zeros(len(reach))

    middle = max(p // 2, min(p, 32))
    stretches = [range(each.start + 1, each.stop + 1) for each in panels.doubling(middle)]
    stretches += [range(p + 1 - each.stop, p + 1 - each.start) for each in panels.doubling(p - middle)[::-1]]
    stretches = [each for each in stretches if each.start <= reach.max()]
    cuts = np.concatenate([panels.nodes(each) for each in stretches])
    rules = [panels.summation(cut) for cut in cuts.tolist()]
    gaps, weights = (np.concatenate(each) for each in zip(*rules, strict=True))
    bounds = np.cumsum([0, *(len(rule[0]) for rule in rules)])
    steps = np.zeros(p + 1)
    steps[cuts] = sum(
        on_all_cores(
            lambda some: _steps(distinct[some], tally, p, cuts, bounds, gaps, weights),
            blocks(len(distinct), _SIZES_A_TASK),
            "Baseline with modules",
        )
    )
    for each in stretches:
        panels.fill(steps, each)
    return np.cumsum(steps)[reach]


@kernel
def _split(members: NDArray[np.int64], bounds: NDArray[np.int64], features: int) -> NDArray[np.int64]:
    """Each set splits every cell that it meets. Cell 0 is left with the features that are in no set."""
    cells = np.zeros(features, np.int64)
    offshoot = np.zeros(len(members) + 1, np.int64)
    made = 0
    for index in range(len(bounds) - 1):
        older = made
        for feature in members[bounds[index] : bounds[index + 1]]:
            cell = cells[feature]
            if cell > older:  # The set names it twice.
                continue
            if offshoot[cell] <= older:
                made += 1
                offshoot[cell] = made
            cells[feature] = offshoot[cell]
    return cells


@kernel
def _reorder(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    groups: NDArray[np.int32],
    members: NDArray[np.int32],
    first: NDArray[np.int64],
) -> None:
    turn = first.copy()
    seen_in = np.zeros(len(first), np.int64)
    for run in range(len(starts)):
        for place in range(starts[run], starts[run] + depths[run]):
            group = groups[flat[place]]
            if group < 0:
                continue
            if seen_in[group] != run:
                seen_in[group] = run
                turn[group] = first[group]
            flat[place] = members[turn[group]]
            turn[group] += 1


@kernel
def _steps(
    sizes: NDArray[np.int64],
    tally: NDArray[np.float64],
    p: int,
    cuts: NDArray[np.int64],
    bounds: NDArray[np.int64],
    gaps: NDArray[np.int64],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    """What groups of those sizes add at each cut-off L. The sum over x is taken at x = L − gap."""

    def hypergeometric(total: int, marked: int, drawn: int, odds: NDArray[np.float64]) -> tuple[int, int]:
        """Write the chances, relative to the greatest, and return the range where they matter."""
        low = high = (drawn + 1) * (marked + 1) // (total + 2)
        spare = total - marked - drawn
        odds[low] = 1.0
        while high < min(marked, drawn) and odds[high] > 1e-16:
            ratio = (marked - high) * (drawn - high) / ((high + 1) * (spare + high + 1))
            odds[high + 1] = odds[high] * ratio
            high += 1
        while low > max(0, -spare) and odds[low] > 1e-16:
            ratio = low * (spare + low) / ((marked - low + 1) * (drawn - low + 1))
            odds[low - 1] = odds[low] * ratio
            low -= 1
        return low, high + 1

    steps = np.zeros(len(cuts))
    at_most = np.empty(sizes.max() + 1)
    above = np.empty(sizes.max() + 1)
    for m in sizes:
        for index, cut in enumerate(cuts):
            low, high = hypergeometric(p, m, cut, at_most)
            for count in range(low + 1, high):
                at_most[count] += at_most[count - 1]
            step = 0.0
            for node in range(bounds[index], bounds[index + 1]):
                x = cut - gaps[node]
                start, stop = hypergeometric(p - 1, m - 1, x - 1, above)
                if stop <= low:  # N cannot reach N′ from here, nor from any better position.
                    break
                chance = whole = 0.0
                for count in range(start, stop):
                    whole += above[count]
                    if count >= low:
                        chance += above[count] * at_most[min(count, high - 1)]
                step += weights[node] * chance / whole * x / ((x + cut) * (x + cut + 1))
            steps[index] += 4 * tally[m] * m / p * step / at_most[high - 1]
    return steps
