"""How alike features are. Only the blocks that are asked for are ever made."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.measures import correlation
from steadyrank.measures.agreement.place_sums import Floats
from steadyrank.measures.compiled import blocks

Numbers = NDArray[np.integer]
_TILE = 1000
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Similarity:
    """The size of the features' correlations, and 0 under the threshold."""

    features: int
    correlations: Callable[[Numbers, Numbers], Floats]
    """A new array, for some features down and others across."""
    threshold: float

    @classmethod
    def of_values(cls, values: Floats, rows: Numbers, threshold: float) -> Self:
        """Feature j has the values of `rows[j]`. One that is constant, or has row -1, is like no other."""
        usable = np.flatnonzero(rows >= 0)
        scaled = np.zeros((len(rows), values.shape[1]))
        for some in blocks(len(usable), _TILE):
            given = values[rows[usable[some]]]
            varies = correlation.usable(given)
            scaled[usable[some][varies]] = correlation.standardised(given[varies])
        gaps = np.isnan(scaled.sum(axis=1))

        def correlations(down: Numbers, across: Numbers) -> Floats:
            x, y = scaled[down], scaled[across]
            r = x @ y.T
            if (lacking := gaps[down]).any():
                r[lacking] = correlation.pairwise(x[lacking], y)
            if (lacking := gaps[across]).any():
                r[:, lacking] = correlation.pairwise(x, y[lacking])
            return r

        return cls(len(rows), correlations, threshold)

    def between(self, down: Numbers, across: Numbers) -> Floats:
        """With 0 for a feature and itself."""
        block = self.correlations(down, across)
        np.abs(block, out=block)
        block *= block >= self.threshold - _ROUNDING
        _, rows, columns = np.intersect1d(down, across, assume_unique=True, return_indices=True)
        block[rows, columns] = 0.0
        return block

    @cached_property
    def total(self) -> float:
        """The sum over all ordered pairs of different features."""
        tiles = [np.arange(some.start, some.stop) for some in blocks(self.features, _TILE)]
        pairs = itertools.combinations_with_replacement(tiles, 2)
        steps = notes.progress(pairs, "Correlating", len(tiles) * (len(tiles) + 1) // 2)
        return float(sum(self.between(one, other).sum() * (1 if one is other else 2) for one, other in steps))
