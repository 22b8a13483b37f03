"""What is kept of the runs on one shuffle of the outcome.

No feature is named: a shuffle shows how good the best features look by chance, whichever they are.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError
from steadyrank.measures.selection.totals import Totals


@dataclass(frozen=True, eq=False)
class Tally:
    """The ranks of some features, added up over one run or several."""

    runs: int
    features: NDArray[np.int32]
    """The features, numbered from 0."""
    ranks: NDArray[np.int64]
    """The sum of each feature's ranks over those runs."""
    sizes: NDArray[np.int64] | None = None
    """The sum of the absolute values of each feature's test statistic, in fixed point, if there is one."""

    @classmethod
    def of_list(cls, order: NDArray[np.integer], sizes: NDArray[np.int64] | None = None) -> Self:
        return cls(1, order.astype(np.int32, copy=False), np.arange(1, len(order) + 1), sizes)

    @classmethod
    def of_sums(cls, runs: int, ranks: NDArray[np.int64], sizes: NDArray[np.int64] | None = None) -> Self:
        """From sums for every feature, in which no rank counts as the number of features plus one."""
        return cls(runs, np.arange(len(ranks), dtype=np.int32), ranks, sizes)


@dataclass(frozen=True, eq=False)
class Shuffle:
    """A tally for each run, so that the lists can be cut later.

    Lists that rank every feature that varies are never cut, so one tally of their sums is enough.
    """

    features: int
    tallies: Sequence[Tally]
    is_whole: bool = False
    """Whether it has that one tally."""
    canberra: Mapping[int, float] = field(default_factory=dict)
    """The mean distance between the runs at some values of k, where that was measured as they were made."""

    def __post_init__(self) -> None:
        if not all(1 <= k <= limits.FEATURES and 0 <= far < math.inf for k, far in self.canberra.items()):
            raise InputError("A shuffle's distances are numbers from 0 up, each at a k of 1 or more.")
        fits = 1 <= self.features <= limits.FEATURES and 1 <= self.runs <= limits.RUNS
        if not (fits and all(map(self._fits, self.tallies))):
            raise InputError("A shuffle's sums or lists do not fit its numbers of runs and features.")

    @property
    def runs(self) -> int:
        return sum(each.runs for each in self.tallies)

    @property
    def depths(self) -> list[int]:
        """The length of each list. A whole shuffle has no lists."""
        return [] if self.is_whole else [len(each.features) for each in self.tallies]

    def totals(self, depth: int) -> Totals:
        """Each feature's sums over all the runs, with the lists cut at that depth."""
        totals, cut = Totals.none(self.features), slice(None if self.is_whole else depth)
        for each in self.tallies:
            features = each.features[cut].astype(np.intp)
            totals.counts[features] += each.runs
            totals.ranks[features] += each.ranks[cut]
            if each.sizes is not None:
                totals.sizes[features] += each.sizes[cut]
        return totals

    def _fits(self, tally: Tally) -> bool:
        length = self.features if self.is_whole else min(tally.features.size, self.features)
        return (
            (len(self.tallies) if self.is_whole else tally.runs) == 1
            and _within(tally.features, length, 0, self.features - 1)
            and _within(tally.ranks, length, tally.runs, tally.runs * (self.features + 1))
            and (tally.sizes is None or _within(tally.sizes, length, 0, math.inf))
        )


def _within(values: NDArray[Any], length: int, low: float, high: float) -> bool:
    return values.shape == (length,) and (not length or (low <= values.min() and values.max() <= high))
