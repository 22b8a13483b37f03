"""What the extreme score reaches by chance: its exact distribution under shuffled labels."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

LUKES_FEATURES = 10_000


def log_factorials(n: int) -> NDArray[np.float64]:
    """log 0!, log 1!, … log n!"""
    return np.array([math.lgamma(each + 1) for each in range(n + 1)])


def log_p_value(
    sizes: NDArray[np.integer], u: NDArray[np.integer], v: NDArray[np.integer], table: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The chance that the lowest u samples are of one class, or the highest v, for each row of class sizes.

    With (n)_m the falling factorial, it is Q(u) + Q(v) − J, where Q(m) = Σ_c (n_c)_m / (n)_m and
    J = [Σ_c (n_c)_{u+v} + Σ_{c≠d} (n_c)_u·(n_d)_v] / (n)_{u+v}. `table` is `log_factorials`.
    """

    def falling(n: NDArray[np.integer], m: NDArray[np.integer]) -> NDArray[np.float64]:
        return np.where(m <= n, table[n] - table[np.maximum(n - m, 0)], -np.inf)

    add = np.logaddexp
    n, by_class = sizes.sum(axis=1), np.ascontiguousarray(sizes.T)
    low, high = falling(by_class, u), falling(by_class, v)
    either = add(add.reduce(low) - falling(n, u), add.reduce(high) - falling(n, v))
    unlike = add(low[1:] + add.accumulate(high)[:-1], high[1:] + add.accumulate(low)[:-1])
    ways = add(add.reduce(falling(by_class, u + v)), add.reduce(unlike))
    both = np.where(u + v <= n, ways - falling(n, np.minimum(u + v, n)), -np.inf)
    uncertain = (u > 0) & (n > by_class.max(axis=0)) & (either > -np.inf)
    result = np.where(either > -np.inf, 0.0, -np.inf)
    result[uncertain] = either[uncertain] + np.log1p(-np.exp(both[uncertain] - either[uncertain]))
    return np.minimum(result, 0.0)


def least_log_p_class(sizes: NDArray[np.integer]) -> NDArray[np.float64]:
    """For each class, log p_class of a feature that puts all of it at one end."""
    n = int(sizes.sum())
    table = log_factorials(n)
    return np.log(2 * len(sizes)) + table[sizes] + table[n - sizes] - table[n]


def noise_threshold(sizes: ArrayLike, features: int = LUKES_FEATURES) -> int:
    """The median of the largest score among that many features with no information and no ties.

    >>> noise_threshold([30, 30])
    13
    """
    by_class = np.asarray(sizes, np.int64)
    table = log_factorials(int(by_class.sum()))
    scores = np.arange(1, by_class.max() + 1)
    every = np.broadcast_to(by_class, (len(scores), len(by_class)))
    reached = np.exp(log_p_value(every, scores, scores, table))
    return int(np.count_nonzero(reached > -np.expm1(np.log(0.5) / features)))
