"""What is kept of the runs on one shuffle of the outcome.

No feature is named: a shuffle shows how good the best features look by chance, whichever they are.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError


@dataclass(frozen=True, eq=False)
class Shuffle:
    """Either sums for each feature, where every list ranks all that varies, or else the lists."""

    features: int
    depths: NDArray[np.int64]
    """One for each run."""
    canberra: Mapping[int, float]
    """The runs' mean distance at each k."""
    rank_sums: NDArray[np.int64] | None = None
    """Each feature's ranks added up, where no rank counts as `features` + 1."""
    orders: NDArray[np.int32] | None = None
    """The lists end to end, with features numbered from 0."""
    sizes: NDArray[np.int64] | None = None
    """The sizes of the test statistic, if any, in fixed point: beside `rank_sums`, or beside `orders`."""

    def __post_init__(self) -> None:
        if not all(1 <= k <= limits.FEATURES and 0 <= far < math.inf for k, far in self.canberra.items()):
            raise InputError("A shuffle's distances are numbers from 0 up, each at a k of 1 or more.")
        runs = self.depths.size
        fits = 1 <= self.features <= limits.FEATURES and 1 <= runs <= limits.RUNS
        fits = fits and _within(self.depths, runs, 0, self.features)
        if self.rank_sums is not None:
            length = self.features
            fits = fits and self.orders is None and _within(self.rank_sums, length, runs, runs * (length + 1))
        else:
            length = int(self.depths.sum())
            fits = fits and self.orders is not None and _within(self.orders, length, 0, self.features - 1)
        if not fits or not (self.sizes is None or _within(self.sizes, length, 0, math.inf)):
            raise InputError("A shuffle's sums or lists do not fit its numbers of runs and features.")

    @property
    def runs(self) -> int:
        return len(self.depths)


def _within(values: NDArray[Any], length: int, low: float, high: float) -> bool:
    return values.shape == (length,) and (not length or (low <= values.min() and values.max() <= high))
