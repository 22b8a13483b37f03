"""Pulling each feature's variance towards those of the others (Smyth 2004, section 6.2).

True variances are taken to follow a scaled inverse χ² with d₀ degrees of freedom around s₀². Both are found
from the mean and the variance of log s², and a feature with d degrees of freedom then gets

    (d₀·s₀² + d·s²) / (d₀ + d).

With a trend, log s₀² is a natural cubic spline of the feature's mean (Law et al. 2014).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel

_LEAST_SHARE_OF_MEDIAN = 1e-5


def moderated_variances(
    squares: NDArray[np.float64], freedom: NDArray[np.float64], means: NDArray[np.float64] | None = None
) -> tuple[NDArray[np.float64], float]:
    """The variances and d₀, from each feature's residual sum of squares and degrees of freedom.

    The variances are NaN if no feature has one.

    As in limma, a variance of 0 counts as a very small one. If most are 0, they tell nothing of the prior.
    """
    used = freedom > 0
    squares = np.where(used, squares, 0)
    if 2 * np.count_nonzero(squares) <= np.count_nonzero(used):
        used = squares > 0
    if not used.any():
        return np.full(len(squares), np.nan), 0.0
    prior, weight = _prior(squares[used] / freedom[used], freedom[used], means, used)
    if weight == np.inf:
        return prior + np.zeros(len(squares)), weight
    with np.errstate(invalid="ignore"):
        return (weight * prior + squares) / (weight + freedom), weight


def plain_prior(squares: NDArray[np.float64], freedom: float) -> tuple[float, float] | None:
    """s₀² and d₀ in one pass, where all features have these degrees of freedom, and there is no trend.

    None where a variance is missing or nearly 0, or d₀ is infinite: `moderated_variances` knows those.
    """
    return _from_moments(freedom, *_log_moments(squares))


def rough_priors(squares: NDArray[np.float64], freedom: float) -> tuple[Any, Any] | None:
    """The `plain_prior` of each row, from logarithms in single precision, which are much quicker."""
    means, shares = _shares_of_the_mean(squares)
    with np.errstate(divide="ignore", invalid="ignore"):
        least, logs = shares.min(axis=1) * means, np.log(shares, out=shares)
        centres, spreads = _means_and_variances(logs)
        return _from_moments(freedom, least, means, centres + np.log(means), spreads)


def _from_moments(freedom: float, least: Any, mean: Any, centre: Any, spread: Any) -> tuple[Any, Any] | None:
    """The moments are numbers, or arrays of one length."""
    from scipy.special import digamma, zeta

    half = freedom / 2
    excess = spread - zeta(2, half)
    # No median is over twice the mean.
    if not ((least > 2 * _LEAST_SHARE_OF_MEDIAN * mean) & (excess > 0)).all():
        return None
    prior_half = _inverse_trigamma(excess)
    return np.exp(centre - digamma(half) + digamma(prior_half)) / (2 * prior_half), 2 * prior_half


def _prior(
    variances: NDArray[np.float64],
    freedom: NDArray[np.float64],
    means: NDArray[np.float64] | None,
    used: NDArray[np.bool_],
) -> tuple[NDArray[np.float64] | float, float]:
    """s₀² and d₀."""
    from scipy.special import digamma, zeta

    if len(variances) == 1:
        return float(variances[0]), 0.0
    variances = np.maximum(variances, _LEAST_SHARE_OF_MEDIAN * np.median(variances))
    whole = freedom.astype(np.intp) - 1
    halves = np.arange(1, whole.max() + 2) / 2
    logs = np.log(variances) - (digamma(halves) - np.log(halves))[whole]
    basis = None if means is None else _spline(means, used)
    if basis is None:
        centre, spread = logs.mean(), logs.var(ddof=1)
    else:
        coefficients, _, rank, _ = np.linalg.lstsq(basis[used], logs, rcond=1e-10)
        centre = basis @ coefficients
        spread = np.sum((logs - centre[used]) ** 2) / (len(logs) - rank)
    excess = spread - zeta(2, halves)[whole].mean()
    if excess <= 0:
        return variances.mean() if basis is None else np.exp(centre), np.inf
    half = _inverse_trigamma(excess)
    return np.exp(centre + digamma(half) - np.log(half)), 2 * half


def _inverse_trigamma(target: Any) -> Any:
    """1/trigamma is convex and nearly straight, so Newton's method on it ends in a few steps."""
    from scipy.special import zeta

    x = 0.5 + 1 / target
    for _ in range(100):
        value, slope = zeta(2, x), -2 * zeta(3, x)
        step = value * (1 - value / target) / slope
        x += step
        if (abs(step) < 1e-10 * x).all():
            break
    return x


def _spline(means: NDArray[np.float64], used: NDArray[np.bool_]) -> NDArray[np.float64] | None:
    """A basis of up to four natural cubic splines, with knots at the quantiles of the used means."""
    ordered = np.sort(means[used])
    distinct = 1 + int(np.count_nonzero(np.diff(ordered)))
    size = min(1 + int(np.searchsorted([3, 6, 30], len(ordered), "right")), distinct)
    if size < 2:
        return None
    low, span = ordered[0], ordered[-1] - ordered[0]
    quantiles = np.interp(np.linspace(0, len(ordered) - 1, size), np.arange(len(ordered)), ordered)
    x, knots = (means - low) / span, (quantiles[:-1] - low) / span
    # Each cube is straight at 0, and less the cube of the last knot it is straight at 1 too.
    cubes = [
        past * past * past / (1 - knot) for knot in knots[knots < 1] for past in [np.maximum(x - knot, 0)]
    ]
    return np.column_stack([np.ones(len(x)), x, *(cube - cubes[-1] for cube in cubes[:-1])])


@kernel
def _log_moments(values: NDArray[np.float64]) -> tuple[float, float, float, float]:
    """The least and the mean of the values, and the mean and the variance of their logarithms."""
    origin, least, total, logs, squares = np.log(values[0]), np.inf, 0.0, 0.0, 0.0
    for value in values:
        log = np.log(value) - origin
        least, total, logs, squares = min(least, value), total + value, logs + log, squares + log * log
    count = len(values)
    return least, total / count, origin + logs / count, (squares - logs * logs / count) / (count - 1)


@kernel
def _shares_of_the_mean(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    means, shares = np.empty(len(values)), np.empty(values.shape, np.float32)
    for row in range(len(values)):
        total = 0.0
        for at in range(values.shape[1]):
            total += values[row, at]
        means[row], inverse = total / values.shape[1], values.shape[1] / total
        for at in range(values.shape[1]):
            shares[row, at] = values[row, at] * inverse
    return means, shares


@kernel
def _means_and_variances(values: NDArray[np.float32]) -> NDArray[np.float64]:
    found, size = np.empty((2, len(values))), values.shape[1]
    for row in range(len(values)):
        total = squares = 0.0
        for at in range(size):
            total, squares = total + values[row, at], squares + np.float64(values[row, at]) ** 2
        found[0, row], found[1, row] = total / size, (squares - total**2 / size) / (size - 1)
    return found
