"""Sums over the places of ranked lists, from which the agreement measures are built in linear time.

A table `by_place` is indexed by the place, from 1; its row 0 is not read.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.measures.compiled import kernel
from steadyrank.measures.lists import Lists

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A measure's value, and its value without each run that has a part in it."""

    value: float
    without: Floats
    pairs: int

    @classmethod
    def of_pairs(cls, sums: Floats, partners: Floats) -> Self:
        """A mean over pairs, from each run's sum over its defined pairs and their number."""
        total, ordered_pairs = sums.sum(), partners.sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            without = (total - 2 * sums) / (ordered_pairs - 2 * partners)
            return cls(float(total / ordered_pairs), without[partners > 0], int(ordered_pairs) // 2)


def by_length(lists: Lists, what: str) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Each length that occurs, and which runs have it, with progress."""
    lengths = np.unique(lists.depths).tolist()
    for length in notes.progress(lengths, what, len(lengths)):
        yield length, lists.depths == length


def per_feature(lists: Lists, by_place: Floats | None = None, by_run: Floats | None = None) -> Floats:
    """For each feature, Σ by_place[x]·by_run[b] over its appearances. By default, their number."""
    by_run = np.ones(len(lists)) if by_run is None else by_run
    totals = np.zeros(lists.features)
    _per_feature(lists.flat, lists.starts, lists.depths, _or_ones(by_place, lists), by_run, totals)
    return totals


def per_run(lists: Lists, by_feature: Floats, by_place: Floats | None = None) -> Floats:
    """For each run, Σ by_feature[j]·by_place[x] over its places."""
    totals = np.zeros(len(lists))
    _per_run(lists.flat, lists.starts, lists.depths, _or_ones(by_place, lists), by_feature, totals)
    return totals


def over_shared(lists: Lists, better: Floats, worse: Floats) -> Floats:
    """For each run, Σ better[x]·worse[y] over the other runs and the features that it shares with them.

    x ≤ y are the feature's two places, and the product is the dot product of those two rows.
    """
    listed = per_feature(lists) > 0
    slots = np.cumsum(listed) - 1
    longest_first = np.argsort(-lists.depths, kind="stable")
    ordered = lists.select(longest_first)
    reaching = np.searchsorted(-ordered.depths, -np.arange(ordered.depths[0] + 1), side="right")
    sums = np.zeros(len(lists))
    for downward, kept, met in ((True, better, worse), (False, worse, better)):
        held = np.zeros((np.count_nonzero(listed), better.shape[1]))
        sums[longest_first] += _walk(lists.flat, ordered.starts, reaching, slots, kept, met, held, downward)
    return sums


def _or_ones(by_place: Floats | None, lists: Lists) -> Floats:
    return np.ones(lists.depths.max(initial=0) + 1) if by_place is None else by_place


@kernel
def _per_feature(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    by_place: Floats,
    by_run: Floats,
    totals: Floats,
) -> None:
    for run in range(len(starts)):
        for place in range(depths[run]):
            totals[flat[starts[run] + place]] += by_place[place + 1] * by_run[run]


@kernel
def _per_run(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    by_place: Floats,
    by_feature: Floats,
    totals: Floats,
) -> None:
    for run in range(len(starts)):
        total = 0.0
        for place in range(depths[run]):
            total += by_feature[flat[starts[run] + place]] * by_place[place + 1]
        totals[run] = total


@kernel
def _walk(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    reaching: NDArray[np.int64],
    slots: NDArray[np.int64],
    kept: Floats,
    met: Floats,
    held: Floats,
    downward: bool,
) -> Floats:
    """Pair each place with the same feature's places that were visited before it.

    The upward walk visits the places in exactly the opposite order, so the two meet every pair once each.
    """
    sums = np.zeros(len(starts))
    deepest = len(reaching) - 1
    for step in range(deepest):
        x = step + 1 if downward else deepest - step
        for turn in range(reaching[x]):
            run = turn if downward else reaching[x] - 1 - turn
            slot = slots[flat[starts[run] + x - 1]]
            dot = 0.0
            for term in range(held.shape[1]):
                dot += held[slot, term] * met[x, term]
                held[slot, term] += kept[x, term]
            sums[run] += dot
    return sums
