"""Ranking by the weights of a linear SVM, once or by recursive feature elimination (Guyon et al. 2002).

Values have features in rows and samples in columns.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.rankers import svm

_ONE_AT_A_TIME = 100
_HIGH_MEAN = 0.2

Step = Callable[[NDArray[np.float64]], NDArray[np.intp]]
"""From the remaining features' weights to the positions of those to drop, lightest first."""


def coefficients(values: NDArray[np.float64], labels: NDArray[np.intp], cost: float) -> NDArray[np.float64]:
    """The linear SVM's w: features by pairs of classes."""
    return values @ svm.fit(values.T @ values, labels, cost).duals


def eliminate(
    values: NDArray[np.float64], labels: NDArray[np.intp], cost: float, step: Step
) -> NDArray[np.intp]:
    """The features, last survivor first. A feature's weight is w², summed over the pairs of classes.

    The solver sees only the samples' Gram matrix, from which each dropped feature is subtracted.
    """
    rows, features, left = values.copy(), np.arange(len(values)), len(values)
    while left > 1:
        # Built afresh at each halving, so that rounding in the subtractions never adds up.
        gram, half = rows[:left].T @ rows[:left], left // 2
        while left > half:
            w = rows[:left] @ svm.fit(gram, labels, cost).duals
            dropped = step(np.einsum("ij,ij->i", w, w))
            gone = rows[dropped]
            gram -= np.dot(gone.T, gone)
            _move_to_end(dropped, rows[:left], features[:left])
            left -= len(dropped)
    return features


def lightest(weights: NDArray[np.float64]) -> NDArray[np.intp]:
    """The step of plain RFE."""
    return weights.argmin(0, keepdims=True)


def by_entropy(weights: NDArray[np.float64]) -> NDArray[np.intp]:
    """The step of entropy-based RFE, after Furlanello et al. (2003).

    Weights that are spread evenly lose the lowest bin of their histogram. Weights that crowd near zero
    lose those below their geometric mean, but at most half.
    """
    size, spread = len(weights), np.ptp(weights)
    if size <= _ONE_AT_A_TIME or spread == 0:
        return lightest(weights)
    scaled = (weights - weights.min()) / spread
    counts = np.histogram(scaled, bins=int(np.sqrt(size)))[0]
    shares = counts[counts > 0] / size
    if -shares @ np.log2(shares) > np.log2(len(counts)) / 2 and scaled.mean() > _HIGH_MEAN:
        number = counts[0]
    else:
        logs = np.log(np.maximum(weights, np.finfo(float).tiny))
        number = min(np.sum(logs < logs.mean()), size // 2)
    return np.argsort(weights, kind="stable")[: np.clip(number, 1, size - _ONE_AT_A_TIME)]


def _move_to_end(dropped: NDArray[np.intp], rows: NDArray[np.float64], features: NDArray[np.intp]) -> None:
    """Put the dropped features last, lightest at the very end, and close the gaps in `rows`."""
    if len(dropped) == 1:
        place = dropped[0]
        rows[place] = rows[-1]
        features[place], features[-1] = features[-1], features[place]
    else:
        order = np.concatenate([np.delete(np.arange(len(features)), dropped), dropped[::-1]])
        rows[:], features[:] = rows[order], features[order]
