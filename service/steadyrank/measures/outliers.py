"""Which runs lie far from the rest."""

import numpy as np
from numpy.typing import NDArray

LOWEST_K = 10
"""Below this, too few distances are possible for a verdict."""

_Z = 3.5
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

    z alone flags some run in up to half of all clean experiments.
    """
    return (robust_z(distances) > _Z) & (distances > (np.median(distances) + 1) / 2)


def has_spread(distances: NDArray[np.float64]) -> bool:
    """Whether the MAD is above 0."""
    return bool(np.median(np.abs(robust_z(distances))) > 0)
