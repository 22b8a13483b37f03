"""The error of a mean over pairs of runs, from each run's sum over its pairs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pair_mean(sums: NDArray[np.float64]) -> float:
    """The mean over pairs, Σ S_b / (B(B − 1)); NaN with fewer than two runs."""
    runs = len(sums)
    return float(sums.sum() / (runs * (runs - 1))) if runs > 1 else np.nan


def pair_variance(sums: NDArray[np.float64]) -> float:
    """Its jackknife variance, 4·Σ (S_b − mean S)² / (B(B − 1)(B − 2)²); NaN with fewer than three runs."""
    runs = len(sums)
    return float(4 * np.var(sums) / ((runs - 1) * (runs - 2) ** 2)) if runs > 2 else np.nan


def half_width(variance: ArrayLike, runs: ArrayLike) -> NDArray[np.float64]:
    """Half the width of the 95% interval, by Student's t on B − 1 degrees of freedom."""
    from scipy.special import stdtrit

    return stdtrit(np.asarray(runs, dtype=np.float64) - 1, 0.975) * np.sqrt(variance)


def intervals(sums: NDArray[np.float64], reach: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Three rows: the mean over pairs of each column of normalised sums, and its 95% interval's ends.

    A column counts the runs marked in `reach`. Runs that all agree show no variance, yet the next one may
    differ: by the rule of three, up to 3/B of all runs might, and they would be in 6/B of all pairs.
    """
    columns = [column[counts] for column, counts in zip(sums.T, reach.T, strict=True)]
    mean, runs = np.array([pair_mean(column) for column in columns]), reach.sum(axis=0)
    half = half_width([pair_variance(column) for column in columns], runs)
    low = np.where(mean == 0, 0.0, np.maximum(mean - half, 0.0))
    return np.array([mean, low, np.where(mean == 0, 6 / np.maximum(runs, 6), mean + half)])


def runs_needed(
    runs: NDArray[np.int64], mean: NDArray[np.float64], high: NDArray[np.float64], precision: float
) -> NDArray[np.float64]:
    """The runs at which `intervals` would reach no further than `precision` above the mean."""
    needed = np.where(mean == 0, 6 / precision, runs * ((high - mean) / precision) ** 2)
    return np.maximum(np.ceil(np.round(needed, 6)), 3)


def difference(first: NDArray[np.float64], second: NDArray[np.float64], paired: bool) -> tuple[float, float]:
    """The second's mean over pairs minus the first's, and half the width of its 95% interval."""
    variance = pair_variance(second - first) if paired else pair_variance(first) + pair_variance(second)
    return pair_mean(second) - pair_mean(first), float(half_width(variance, min(len(first), len(second))))
