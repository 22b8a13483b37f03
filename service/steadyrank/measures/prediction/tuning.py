"""Choosing a model's size, and a measure of it that allows for the choice (Tsamardinos et al. 2018).

Samples are drawn with replacement. The size is chosen on those drawn, and measured on the others.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.average_error import Z, wilson

Array = NDArray[np.float64]
SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
DRAWS = 400
AS_GOOD = 0.01
WIDER = 1.25
"""The draws reuse the fits of one cohort, so they vary less than new cohorts would. The factor is ours."""


def least_of_the_best(measures: Array) -> NDArray[np.intp]:
    """For each column, the first row that is within 0.01 of the highest.

    >>> least_of_the_best(np.array([[0.7, np.nan], [0.895, 0.6], [0.9, 0.5]])).tolist()
    [1, 1]
    """
    return np.argmax(measures >= np.fmax.reduce(measures) - AS_GOOD - 1e-12, axis=0)


def mean_and_sd(draws: Array) -> tuple[float, float]:
    """Of the draws that give a number."""
    known = draws[np.isfinite(draws)]
    return (float(known.mean()), float(known.std(ddof=1))) if len(known) > 1 else (np.nan, np.nan)


def share_interval(estimate: float, sd: float, samples: int) -> tuple[float, float]:
    """Wilson's interval, for as many trials as give that SD, but no more than there are samples."""
    variance = estimate * (1 - estimate)
    return wilson(estimate, min(samples, variance / sd**2) if variance > 0 and sd > 0 else samples)


def plain_interval(estimate: float, sd: float, least: float, most: float) -> tuple[float, float]:
    return max(estimate - Z * sd, least), min(estimate + Z * sd, most)
