"""Modules from data: the connected components of |Pearson r| > threshold."""

import itertools

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.measures.compiled import blocks, kernel

_TILE = 1000


def least_shared(samples: int) -> int:
    """The samples in which two features both need a value: half of all, but from 4 to 30.

    On a handful of samples anything correlates, and one such feature would chain unrelated modules.
    """
    return min(max(4, -(-samples // 2)), 30)


def chance_of_link(samples: int, threshold: float) -> float:
    """That two unrelated normal features pass the threshold."""
    from scipy.special import betainc

    return float(betainc(samples / 2 - 1, 0.5, 1 - threshold**2))


def usable(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The features that can correlate: they vary, and have enough finite values."""
    known = np.isfinite(values)
    varies = values.min(axis=1, where=known, initial=np.inf) < values.max(
        axis=1, where=known, initial=-np.inf
    )
    return varies & (known.sum(axis=1) >= least_shared(values.shape[1]))


def components(values: NDArray[np.float64], threshold: float) -> list[NDArray[np.intp]]:
    """The rows of each module of two or more features, largest module first.

    Each r is taken over the samples in which both features are finite. The correlation matrix is made one
    tile at a time, and never held.
    """
    kept = usable(values)
    complete = np.isfinite(values).sum(axis=1) == values.shape[1]
    tiles = [
        (rows[some], standardised(values[rows[some]]))
        for rows in (np.flatnonzero(kept & complete), np.flatnonzero(kept & ~complete))
        for some in blocks(len(rows), _TILE)
    ]
    roots = np.arange(len(values))
    pairs = itertools.combinations_with_replacement(tiles, 2)
    for (rows, x), (columns, y) in notes.progress(pairs, "Correlating", len(tiles) * (len(tiles) + 1) // 2):
        r = x @ y.T if complete[rows[0]] and complete[columns[0]] else pairwise(x, y)
        _join(roots, rows, columns, np.abs(r) > threshold + 1e-12)  # Rounding must not lift an r past it.
    while not np.array_equal(roots, roots[roots]):
        roots = roots[roots]
    joined = np.flatnonzero(np.bincount(roots)[roots] > 1)
    joined = joined[np.argsort(roots[joined], kind="stable")]
    found = np.split(joined, np.flatnonzero(np.diff(roots[joined])) + 1) if len(joined) else []
    return sorted(found, key=len, reverse=True)


def standardised(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows of mean 0 and length 1, with NaN for what is not finite."""
    rows = np.where(np.isfinite(rows), rows, np.nan).astype(np.float64, copy=False)
    rows /= np.nanmax(np.abs(rows), axis=1, keepdims=True)  # So that no square overflows or vanishes.
    rows -= np.nanmean(rows, axis=1, keepdims=True)
    return rows / np.sqrt(np.nansum(rows**2, axis=1, keepdims=True))


def pairwise(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    """r over the samples that each pair shares; 0 where they are too few, or one is constant on them."""
    in_x, in_y = (~np.isnan(x)).astype(np.float64), (~np.isnan(y)).astype(np.float64)
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    n = in_x @ in_y.T
    sum_x, sum_y = x @ in_y.T, in_x @ y.T
    spread_x, spread_y = n * (x**2 @ in_y.T) - sum_x**2, n * (in_x @ y.T**2) - sum_y**2
    defined = (n >= least_shared(x.shape[1])) & (spread_x > 1e-12 * sum_x**2) & (spread_y > 1e-12 * sum_y**2)
    scale = np.sqrt(np.where(defined, spread_x * spread_y, np.inf))
    return (n * (x @ y.T) - sum_x * sum_y) / scale


@kernel
def _join(
    roots: NDArray[np.intp], rows: NDArray[np.intp], columns: NDArray[np.intp], linked: NDArray[np.bool_]
) -> None:
    """Union-find: each feature points towards the first feature of its component."""

    def root(feature: int) -> int:
        while roots[feature] != feature:
            roots[feature] = roots[roots[feature]]
            feature = roots[feature]
        return feature

    for row in range(len(rows)):
        for column in range(len(columns)):
            if linked[row, column]:
                one, other = root(rows[row]), root(columns[column])
                roots[max(one, other)] = min(one, other)
