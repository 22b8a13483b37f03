"""Which runs lie far from the rest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.lists import Lists

LOWEST_K = 10
"""Below this, too few distances are possible for a verdict."""

REVERSED = 0.25
"""A run with a lower share of signs that agree has most likely had its contrast swapped."""

_FEWEST_SIGNS = 5
_Z = 3.5
_LEAST_GAP = 0.15
_NORMAL_MAD = 1.4826
_ROUNDING = 1e-9


def robust_z(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Distance from the median in units of 1.4826·MAD. Where the MAD is 0: ±infinity, or 0 at the median.

    >>> robust_z(np.array([1.0, 1.0, 1.0, 2.0])).tolist()
    [0.0, 0.0, 0.0, inf]
    """
    median = np.median(distances)
    apart = np.where(np.abs(distances - median) > _ROUNDING * median, distances - median, 0.0)
    with np.errstate(divide="ignore"):
        return np.divide(apart, _NORMAL_MAD * np.median(np.abs(apart)), out=apart.copy(), where=apart != 0)


def are_outliers(distances: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Of normalised mean distances, those with z above 3.5 that are also half-way from the median to random.

    z alone flags some run in up to half of all clean experiments. Where the median is itself near random,
    half-way is no distance, so a least gap is asked for too.

    >>> are_outliers(np.array([0.81, 0.82, 0.82, 0.83, 0.94])).any().item()
    False
    """
    median = np.median(distances)
    return (robust_z(distances) > _Z) & (distances > median + max((1 - median) / 2, _LEAST_GAP))


def has_spread(distances: NDArray[np.float64]) -> bool:
    """Whether the MAD is above 0."""
    return bool(np.median(np.abs(robust_z(distances))) > 0)


def same_direction(lists: Lists, directions: Sequence[NDArray[np.int8] | None]) -> NDArray[np.float64]:
    """For each run, the share of its features whose sign is that of most other runs that list them.

    It takes two others, and where they are split either sign agrees. NaN where too few features can tell.
    """
    net, votes = np.zeros((2, lists.features), np.int64)
    signed = [(run, lists[run], signs) for run, signs in enumerate(directions) if signs is not None]
    for _, features, signs in signed:
        net[features] += signs
        votes[features] += signs != 0
    shares = np.full(len(lists), np.nan)
    for run, features, signs in signed:
        judged = (signs != 0) & (votes[features] > 2)
        if np.count_nonzero(judged) >= _FEWEST_SIGNS:
            shares[run] = np.mean(((net[features] - signs) * signs >= 0)[judged])
    return shares


def typical(shares: NDArray[np.float64]) -> float:
    """The median of the shares that are known."""
    known = shares[~np.isnan(shares)]
    return float(np.median(known)) if len(known) else np.nan


def are_reversed(shares: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The runs whose signs go against those of runs that agree among themselves.

    >>> are_reversed(np.array([1.0, 0.1, 0.9, np.nan])).tolist()
    [False, True, False, False]
    """
    return (shares < REVERSED) & (typical(shares) > 1 - REVERSED)
