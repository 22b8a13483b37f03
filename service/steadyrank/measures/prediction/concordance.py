"""Harrell's C and the AUC: the share of pairs that a score puts in the right order. A tie counts a half.

A pair counts if its two samples were held out by the same run, and one is known to have had the event first.
The AUC is the same measure, where the cases have their event before all others.

>>> auc(np.array([[[0.1, 0.4, 0.4, 0.8]]]), np.array([0, 0, 1, 1])).tolist()
[[0.875]]
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Draws:
    """Scores come in rows, of which each is one sample in one run. A draw gives each sample a weight."""

    run: NDArray[np.intp]
    sample: NDArray[np.intp]
    weights: Array
    """Samples by draws."""

    @classmethod
    def plain(cls, samples: int) -> "Draws":
        """One test set, in which each sample counts once."""
        return cls(np.zeros(samples, np.intp), np.arange(samples), np.ones((samples, 1)))


def harrell(risks: Array, time: Array, event: NDArray[np.bool_], draws: Draws | None = None) -> Array:
    """Fits by draws, from `risks` that are fits by rows. It is NaN where no pair counts."""
    draws = draws or Draws.plain(len(time))
    time, event = time[draws.sample], event[draws.sample]
    order = np.lexsort((event, -time, draws.run))
    keys = np.array([draws.run, time, event])[:, order]
    changes = keys[:, 1:] != keys[:, :-1]
    runs, ties = (np.flatnonzero(np.r_[True, each, True]) for each in (changes[0], changes.any(axis=0)))
    won, pairs = _pairs(
        _ranks(risks[:, order], runs), runs, ties, event[order], draws.sample[order], draws.weights
    )
    return won / np.where(pairs > 0, pairs, np.nan)


def auc(scores: Array, codes: NDArray[np.intp], draws: Draws | None = None) -> Array:
    """`scores` are fits by columns by rows. One column is for the class 1; of more, the mean is taken.

    There each class is set against the rest, and one that has no pair is left out.
    """
    classes = [1] if scores.shape[1] == 1 else range(scores.shape[1])
    each = np.array(
        [
            harrell(scores[:, at], 1.0 * (codes != code), codes == code, draws)
            for at, code in enumerate(classes)
        ]
    )
    known = np.count_nonzero(~np.isnan(each), axis=0)
    return np.nansum(each, axis=0) / np.where(known, known, np.nan)


def _ranks(risks: Array, runs: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each risk's place among the distinct ones of its run, from 1."""
    ranks = np.empty(risks.shape, np.intp)
    for start, stop in zip(runs[:-1].tolist(), runs[1:].tolist(), strict=True):
        order = np.argsort(risks[:, start:stop], axis=1)
        ordered = np.take_along_axis(risks[:, start:stop], order, axis=1)
        places = np.cumsum(np.diff(ordered, axis=1, prepend=-np.inf) > 0, axis=1)
        np.put_along_axis(ranks[:, start:stop], order, places, axis=1)
    return ranks


@kernel
def _pairs(
    ranks: NDArray[np.intp],
    runs: NDArray[np.intp],
    ties: NDArray[np.intp],
    event: NDArray[np.bool_],
    sample: NDArray[np.intp],
    weights: Array,
) -> tuple[Array, Array]:
    """The rows go from the longest time to the shortest. Those that are past wait in a Fenwick tree."""
    draws, longest = weights.shape[1], np.diff(runs).max()
    won, pairs = np.zeros((2, len(ranks), draws))
    tree, equal = np.empty((longest + 1, draws)), np.empty((longest + 1, draws))
    past: Any = np.empty(draws)
    for fit in range(len(ranks)):
        tie, own, counted = 0, won[fit], pairs[fit]
        for run in range(len(runs) - 1):
            size = runs[run + 1] - runs[run]
            tree[: size + 1], equal[: size + 1], past[:] = 0.0, 0.0, 0.0
            while ties[tie] < runs[run + 1]:
                for row in range(ties[tie], ties[tie + 1] if event[ties[tie]] else 0):
                    weight, place = weights[sample[row]], ranks[fit, row]
                    for draw in range(draws):
                        own[draw] += weight[draw] * equal[place, draw] / 2
                        counted[draw] += weight[draw] * past[draw]
                    place -= 1
                    while place > 0:
                        for draw in range(draws):
                            own[draw] += weight[draw] * tree[place, draw]
                        place -= place & -place
                for row in range(ties[tie], ties[tie + 1] if ties[tie + 1] < runs[run + 1] else 0):
                    weight, place = weights[sample[row]], ranks[fit, row]
                    for draw in range(draws):
                        equal[place, draw] += weight[draw]
                        past[draw] += weight[draw]
                    while 0 < place <= size:
                        for draw in range(draws):
                            tree[place, draw] += weight[draw]
                        place += place & -place
                tie += 1
    return won, pairs
