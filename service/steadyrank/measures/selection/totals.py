"""Each feature's mean rank, and the mean size of its test statistic, over the runs of one labelling.

All sums are integers. So equal sums tie exactly, and taking a run out again leaves no trace of it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Sums = NDArray[np.int64]

# With these, the sum over the most runs that an experiment may have fits in 63 bits.
_STEPS_A_UNIT = 2.0**26
_LARGEST_SIZE = 2.0**20


def fixed_sizes(statistics: NDArray[np.float64]) -> Sums:
    """The absolute values in fixed point, with 0 for a missing one.

    >>> (fixed_sizes(np.array([-1.5, np.nan, np.inf])) / 2**26).tolist()
    [1.5, 0.0, 1048576.0]
    """
    return np.rint(np.minimum(np.fmax(np.abs(statistics), 0), _LARGEST_SIZE) * _STEPS_A_UNIT).astype(np.int64)


def mean_sizes(sums: Sums, runs: int) -> NDArray[np.float64]:
    return sums / runs / _STEPS_A_UNIT


@dataclass(frozen=True, eq=False)
class Totals:
    """For each feature: the runs that rank it, its ranks in them, and the sizes of its statistic.

    >>> totals = Totals.none(3)
    >>> totals.add(np.array([2, 0]))
    >>> totals.add(np.array([2]))
    >>> totals.rank_sums(runs=2, universe=9).tolist()
    [12, 20, 2]
    """

    counts: Sums
    ranks: Sums
    sizes: Sums

    @classmethod
    def none(cls, features: int) -> Self:
        return cls(*np.zeros((3, features), np.int64))

    def add(self, order: NDArray[np.integer], sizes: Sums | None = None, sign: int = 1) -> None:
        """Take in one list, with the `fixed_sizes` at its places. A sign of -1 takes it out again."""
        order = order.astype(np.intp, copy=False)
        self.counts[order] += sign
        self.ranks[order] += np.arange(sign, sign * (len(order) + 1), sign)
        if sizes is not None:
            self.sizes[order] += sign * sizes

    def rank_sums(self, runs: int, universe: int) -> Sums:
        """A run that does not rank a feature gives it the universe's size plus one."""
        return self.ranks + (runs - self.counts) * (universe + 1)
