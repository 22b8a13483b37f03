"""Stability selection: the most false features to expect among those in a share of the top lists.

The bound with no assumption is that of Meinshausen and Bühlmann (2010); the others, for complementary
pairs of half samples, are those of Shah and Samworth (2013). Of p features, each list holds q.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_BISECTIONS = 48
_POINTS_BETWEEN = 33


def plain(p: int, q: float, cutoff: float) -> float:
    """q² / (p(2c − 1)).

    >>> plain(1000, 20, 0.75)
    0.8
    """
    return q**2 / (p * (2 * cutoff - 1))


def lowest_unimodal_cutoff(p: int, q: float, pairs: int) -> float:
    """The unimodal bound holds only above this."""
    return 0.5 + min((q / p) ** 2, 1 / (2 * pairs) + 3 * (q / p) ** 2 / 4)


def unimodal(p: int, q: float, cutoff: float, pairs: int) -> float:
    """The bound where the share of pairs that select a null feature has a distribution with one peak."""
    step = 1 / (2 * pairs)
    if cutoff > 0.75:
        return 4 * (1 - cutoff + step) / (1 + 2 * step) * q**2 / p
    # Between two shares that runs can give, a cutoff selects just what the higher share does.
    return q**2 / p / (2 * (2 * max(cutoff, 0.5 + step) - 1 - step))


def r_concave(p: int, q: float, cutoff: float, pairs: int) -> float:
    """The bound where that distribution is −1/2-concave, and the one over single runs is −1/4-concave."""
    votes = math.ceil(round(2 * pairs * cutoff, 9))
    return p * min(1.0, _tail((q / p) ** 2, votes - pairs, pairs, 2), _tail(q / p, votes, 2 * pairs, 4))


def _tail(share: float, votes: int, most: int, power: int) -> float:
    """The greatest chance of at least `votes` of `most`, for a (−1/power)-concave count of that mean share.

    The worst case has weights (a + i)^−power on 0…k, and the rest of its mass at k + 1.
    """
    from scipy.special import digamma, zeta

    mean = most * share
    shortest = math.ceil(round(2 * mean, 9)) + 1
    if votes < shortest or shortest >= most:
        return 1.0

    def total(a: Numbers, terms: Numbers | int, exponent: int = power) -> Numbers:
        if exponent == 1:
            return digamma(a + terms) - digamma(a)
        return zeta(exponent, a) - zeta(exponent, a + terms)

    def moment(a: Numbers, terms: Numbers) -> Numbers:
        return total(a, terms, power - 1) - a * total(a, terms)

    terms = np.arange(shortest, most + 1.0) + 1
    offsets = _solved(lambda a: moment(a, terms) / total(a, terms) - mean, 4 * terms**2)
    a, terms = np.linspace(offsets[1:], offsets[:-1], _POINTS_BETWEEN), terms[:-1]
    below = (terms - mean) * total(a, votes) / (terms * total(a, terms) - moment(a, terms))
    return float(1 - below.min())


def _solved(rising: Callable[[Numbers], Numbers], highest: Numbers) -> Numbers:
    """Where each entry of a rising function of positive numbers is 0."""
    low, high = np.full(len(highest), 1e-12), highest
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return np.sqrt(low * high)
