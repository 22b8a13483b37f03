"""The rule of `false_discoveries` for very many shuffles, whose scores cannot all be held.

Scores are normal deviates, of which high is good. Every labelling's scores, the real ones too, are rounded
down onto one grid, so a labelling is known by how many scores reach each point. Near z = 3 the points are
0.004 apart.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel

POINTS = 4096
_MIDDLE = 8.0
"""The score that the middle point stands for."""


def grid() -> NDArray[np.float64]:
    """The score of each point, ascending from 0."""
    return _MIDDLE * np.arange(POINTS) / (POINTS - np.arange(POINTS))


def points_of(scores: NDArray[np.floating]) -> NDArray[np.int32]:
    """The highest point that each score reaches. NaN reaches only the first, as every score does."""
    return _points(
        scores.astype(np.float32, copy=False).ravel(), np.float32(_MIDDLE), np.float32(POINTS)
    ).reshape(scores.shape)


def reaching(scores: NDArray[np.floating]) -> NDArray[np.int32]:
    """For each row of scores and each point of the grid, the number of scores that reach it."""
    return _reaching(points_of(scores), POINTS)


def q_values(scores: NDArray[np.floating], shuffled: NDArray[np.int32]) -> tuple[NDArray[np.float64], float]:
    """The real scores' q-values and the p-value of the whole study. `shuffled` has a row from `reaching`."""
    real, shuffles = reaching(scores[None])[0], len(shuffled)
    pooled = shuffled.sum(axis=0, dtype=np.int64) + real
    is_held = np.diff(real, append=0) < 0
    ratios = np.where(is_held, np.minimum((1 + pooled - real) / (shuffles * np.maximum(real, 1.0)), 1), 1.0)
    as_good = int(np.count_nonzero(_least_ratios(shuffled, pooled) <= ratios.min()))
    p_global = (1 + as_good) / (1 + shuffles)
    return np.maximum(np.minimum.accumulate(ratios)[points_of(scores)], p_global), p_global


def scores_at(shuffled: NDArray[np.int32], places: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each shuffle, its scores at these places of its list, counted from 1."""
    wanted = places.astype(np.int32)
    return grid()[POINTS - 1 - np.array([row[::-1].searchsorted(wanted) for row in shuffled])]


@kernel
def _points(scores: NDArray[np.float32], middle: np.float32, points: np.float32) -> NDArray[np.int32]:
    found = np.empty(len(scores), np.int32)
    for at in range(len(scores)):
        place = points - points * middle / (scores[at] + middle)
        found[at] = np.int32(min(place, points - np.float32(1)) if place > 0 else np.float32(0))
    return found


@kernel
def _reaching(points: NDArray[np.int32], size: int) -> NDArray[np.int32]:
    counts = np.zeros((len(points), size), np.int32)
    for row in range(len(points)):
        own, total = counts[row], 0
        for at in range(points.shape[1]):
            own[np.uint32(points[row, at])] += 1
        for at in range(size - 1, -1, -1):
            own[at] = total = total + own[at]
    return counts


@kernel
def _least_ratios(shuffled: NDArray[np.int32], pooled: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each shuffle's least ratio of false to all discoveries, were it the real labelling."""
    least, last = np.ones(len(shuffled)), len(pooled) - 1
    for row in range(len(shuffled)):
        for at in range(last + 1):
            own = shuffled[row, at]
            if own == 0:
                break
            if at == last or shuffled[row, at + 1] < own:
                least[row] = min(least[row], (1 + pooled[at] - own) / (len(shuffled) * float(own)))
    return least
