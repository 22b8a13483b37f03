"""Each feature's places in the top-k lists, and the scores that make one list of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import blocks, kernel, on_all_cores
from steadyrank.measures.lists import Lists

_PLACES_A_TASK = 1 << 20


@dataclass(frozen=True, eq=False)
class Extractions:
    """The features in any top k. `ranks` holds each one's ranks, ascending, up to its place in `ends`.

    >>> found = Extractions.of(Lists.of([[0, 1, 2], [1, 2, 0], [1]], 3), k=2)
    >>> found.counts.tolist(), found.median().tolist()
    ([1, 3, 1], [3.0, 1.0, 3.0])
    """

    k: int
    runs: int
    features: NDArray[np.intp]
    counts: NDArray[np.int64]
    """The extraction numbers of Jurman et al. (2008)."""
    ends: NDArray[np.int64]
    ranks: NDArray[np.int32]

    @classmethod
    def of(cls, lists: Lists, k: int) -> Self:
        """A run shorter than k votes with all that it has."""
        top = lists.top(k).select(np.argsort(-lists.depths))
        counts = np.zeros(lists.features, np.int64)
        for run in range(len(top)):
            counts[top[run]] += 1
        ends = np.cumsum(counts)
        ranks = np.empty(counts.sum(), np.int32)
        _file(top.flat, top.starts, top.depths, ends - counts, ranks)
        features = np.flatnonzero(counts)
        return cls(k, len(lists), features, counts[features], ends[features], ranks)

    def position(self) -> NDArray[np.float64]:
        """The position number: the mean rank over the extractions."""
        return self._totals() / self.counts

    def borda(self) -> NDArray[np.float64]:
        """e − (a − 1)/k, highest first: by extraction number e, then by position number a."""
        return self.counts - (self.position() - 1) / self.k

    def mean(self) -> NDArray[np.float64]:
        """The mean of min(rank, k + 1) over all runs."""
        return (self._totals() + (self.runs - self.counts) * (self.k + 1)) / self.runs

    def median(self) -> NDArray[np.float64]:
        """The median of the same."""
        return (self._ordered((self.runs - 1) // 2) + self._ordered(self.runs // 2)) / 2

    def geometric(self) -> NDArray[np.float64]:
        """The geometric mean of the same, to 12 digits, so that equal products tie."""
        inside = np.array([np.log(ranks).sum() for ranks in np.split(self.ranks, self.ends)[:-1]])
        return np.exp(np.round((inside + (self.runs - self.counts) * np.log(self.k + 1)) / self.runs, 12))

    def rra(self, p: int) -> NDArray[np.float64]:
        """Robust rank aggregation (Kolde et al. 2012): min(1, B·min_i BetaCDF(r_(i); i, B − i + 1)).

        r is rank/p, or 1 outside the top k, where the distribution function is 1 too.
        """
        from scipy.special import betainc

        def some(features: slice) -> NDArray[np.float64]:
            counts = self.counts[features]
            firsts = np.cumsum(counts) - counts
            i = np.arange(counts.sum()) - np.repeat(firsts, counts) + 1
            ranks = self.ranks[self.ends[features][-1] - len(i) :][: len(i)]
            return np.minimum.reduceat(betainc(i, self.runs - i + 1, ranks / p), firsts)

        shares = blocks(len(self.features), _PLACES_A_TASK // max(self.runs, 1))
        return np.minimum(
            1.0, self.runs * np.concatenate([[], *on_all_cores(some, shares, "Aggregating ranks")])
        )

    def _totals(self) -> NDArray[np.int64]:
        return np.array(
            [ranks.sum(dtype=np.int64) for ranks in np.split(self.ranks, self.ends)[:-1]], np.int64
        )

    def _ordered(self, index: int) -> NDArray[np.int64]:
        inside = self.ranks[self.ends - self.counts + np.minimum(index, self.counts - 1)]
        return np.where(index < self.counts, inside, self.k + 1).astype(np.int64)


@kernel
def _file(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    free: NDArray[np.int64],
    ranks: NDArray[np.int32],
) -> None:
    """The runs are deepest first."""
    for place in range(depths[0] if len(depths) else 0):
        for run in range(len(starts)):
            if depths[run] <= place:
                break
            feature = flat[starts[run] + place]
            ranks[free[feature]] = place + 1
            free[feature] += 1
