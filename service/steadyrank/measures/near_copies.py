"""Samples that are too alike to be different samples. Both rules are steadyrank's own."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import blocks

Numbers = NDArray[np.float64]

_SHARE = 0.25
_NEIGHBOUR = 5
_WIDEST = 3
_CHI_SQUARE = 2
_ABUNDANT, _LEAST_SUM, _FEWEST_ABUNDANT = 1000, 20, 50


def distances(values: Numbers) -> NDArray[np.float32]:
    """Between the rows, with infinity on the diagonal. A missing value counts as the feature's mean.

    No feature may vary over three times as much as the median one, or it would decide alone.
    """
    seen = np.isfinite(values)
    means = values.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
    centred = np.where(seen, values - means, 0)
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    typical = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
    scaled = (centred / np.maximum(spreads, _WIDEST * typical)).astype(np.float32)
    squares = scaled @ scaled.T
    lengths = squares.diagonal().copy()
    squares *= -2
    squares += lengths
    squares += lengths[:, None]
    np.fill_diagonal(squares, np.inf)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def nearest(apart: NDArray[np.float32]) -> NDArray[np.intp]:
    """For each sample, its five nearest others, the nearest first."""
    most = min(_NEIGHBOUR, len(apart) - 1)
    found = np.vstack(
        [np.argpartition(apart[some], most - 1, axis=1)[:, :most] for some in blocks(len(apart), 500)]
    )
    return np.take_along_axis(found, np.take_along_axis(apart, found, axis=1).argsort(axis=1), axis=1)


def too_near(
    apart: NDArray[np.float32], neighbours: NDArray[np.intp], classes: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether each of those is under a quarter as far as the least of three usual distances.

    They are the median distance inside classes, and each one's distance to its fifth-nearest sample.
    """
    own, some = np.take_along_axis(apart, neighbours, axis=1), slice(None, None, len(apart) // 1000 + 1)
    inside = apart[some][(classes[some, None] == classes) & np.isfinite(apart[some])]
    usual = np.minimum(own[:, -1], np.median(inside) if len(inside) else np.inf)
    return own < _SHARE * np.minimum(usual[:, None], usual[neighbours])


def are_one_library(one: Numbers, other: Numbers) -> bool:
    """Whether two samples' counts differ little more than two draws from one library would.

    That is a Pearson χ² under 2 a feature, on the 1,000 most abundant with a sum of at least 20. There must
    be 50 of those.
    """
    sums = one + other
    kept = np.flatnonzero(sums >= _LEAST_SUM)
    if len(kept) < _FEWEST_ABUNDANT:
        return False
    kept = kept[np.argpartition(-sums[kept], min(_ABUNDANT, len(kept)) - 1)[:_ABUNDANT]]
    one, sums = one[kept], sums[kept]
    share = one.sum() / sums.sum()
    return bool(
        0 < share < 1 and np.mean((one - share * sums) ** 2 / (share * (1 - share) * sums)) < _CHI_SQUARE
    )
