"""Pooling several cohorts' effects, as metafor's ``rma(yi, vi, method = "FE")`` does.

Effects and their variances have a row for each cohort and a column for each feature, and are NaN where a
cohort does not measure it.

>>> found = pooled(np.array([[1.0], [3.0]]), np.array([[1.0], [1.0]]))
>>> found.effect.tolist(), found.i2.tolist()
([2.0], [50.0])
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.average_error import Z
from steadyrank.measures.selection.false_discoveries import benjamini_hochberg

Array = NDArray[np.float64]


class Pooled(NamedTuple):
    cohorts: NDArray[np.intp]
    effect: Array
    ci_low: Array
    ci_high: Array
    p_value: Array
    q_value: Array
    q_without_one: Array
    i2: Array


def pooled(effects: Array, variances: Array) -> Pooled:
    """Every feature needs at least one cohort."""
    weights = np.nan_to_num(1 / variances)
    weighted, total, cohorts = (
        weights * np.nan_to_num(effects),
        weights.sum(axis=0),
        np.count_nonzero(weights, axis=0),
    )
    effect, half = weighted.sum(axis=0) / total, Z / np.sqrt(total)
    cochran = np.nansum(weights * (effects - effect) ** 2, axis=0)
    i2 = 100 * np.maximum(cochran - (cohorts - 1), 0) / np.maximum(cochran, 1e-300) * (cohorts > 1)
    p_value, worst = _p_values(weighted.sum(axis=0), total), np.zeros(len(total))
    for others in ~np.eye(len(weights), dtype=np.bool_):
        worst = np.maximum(worst, benjamini_hochberg(_p_values(others @ weighted, others @ weights)))
    return Pooled(
        cohorts, effect, effect - half, effect + half, p_value, benjamini_hochberg(p_value), worst, i2
    )


def deviates(p_values: Array) -> Array:
    """The size of the normal deviate that has each two-sided p-value."""
    from scipy.special import ndtri

    return np.abs(ndtri(np.maximum(p_values, 1e-300) / 2))


def share_confirmed(expected: Array, level: float) -> float:
    """The share of some deviates, with these means, that Benjamini and Hochberg's rule would pass."""
    from scipy.special import ndtr

    share = 1.0
    for _ in range(50):
        share = float(ndtr(expected - deviates(np.array(level * max(share, 1 / len(expected))))).mean())
    return share


def _p_values(sums: Array, weights: Array) -> Array:
    from scipy.special import ndtr

    return 2 * ndtr(-np.abs(sums) / np.sqrt(np.where(weights > 0, weights, np.nan)))
