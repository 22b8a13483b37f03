"""The points of a ROC curve, a calibration curve and a Kaplan-Meier curve."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.average_error import wilson

Array = NDArray[np.float64]
_FEWEST_IN_A_BIN = 10


def roc(scores: Array, is_case: NDArray[np.bool_]) -> tuple[Array, Array]:
    """The shares of the others and of the cases that reach each score, from the highest down.

    >>> [each.tolist() for each in roc(np.array([3.0, 2, 2, 1]), np.array([True, True, False, False]))]
    [[0.0, 0.0, 0.5, 1.0], [0.0, 0.5, 1.0, 1.0]]
    """
    places = np.unique(-scores, return_inverse=True)[1]
    others, cases = (
        np.r_[0, np.bincount(places, side).cumsum()] / side.sum() for side in (~is_case, is_case)
    )
    return others, cases


def calibration(chances: Array, is_case: NDArray[np.bool_]) -> Array:
    """For bins of like size: the mean probability, the share of cases, and the ends of its 95% interval."""
    bins = np.array_split(np.argsort(chances), min(max(len(chances) // _FEWEST_IN_A_BIN, 2), 10))
    shares = [float(is_case[each].mean()) for each in bins]
    return np.array(
        [
            (chances[each].mean(), share, *wilson(share, len(each)))
            for each, share in zip(bins, shares, strict=True)
        ]
    ).T


def kaplan_meier(time: Array, event: NDArray[np.bool_]) -> tuple[Array, Array]:
    """Each distinct time after 0, and the share that is still free of the event then.

    >>> kaplan_meier(np.array([1.0, 2, 2, 3]), np.array([True, False, True, False]))[1].tolist()
    [1.0, 0.75, 0.5, 0.5]
    """
    times, places, leaving = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    return np.r_[0, times], np.r_[1, np.cumprod((at_risk - np.bincount(places, event)) / at_risk)]
