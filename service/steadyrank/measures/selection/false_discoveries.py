"""q-values from one real labelling and N shuffles. The rule is steadyrank's own; see docs/selection.md.

Each labelling gives each feature a score, of which low is good. With R(t) real scores at or below t, and
V(t) among all shuffles, (1 + V(t)) / N of those R(t) are expected to be false. The least ratio of the two
is itself tested against the shuffles, each in turn standing in for the real labelling.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.random_keys import random_keys

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Discoveries:
    """The arrays have one entry for each feature of the real labelling."""

    expected_false: Numbers
    """The features of a shuffle that score as well."""
    ungated: Numbers
    p_global: float
    """The p-value of "no feature goes with the outcome"."""

    @property
    def q_values(self) -> Numbers:
        return np.maximum(self.ungated, self.p_global)


def discoveries(real: Numbers, shuffled: Numbers) -> Discoveries:
    """From the real scores, and a row of scores for each shuffle.

    >>> found = discoveries(np.array([1.0, 5.0, 2.0]), np.array([[3.0, 4.0, 5.0], [4.0, 4.0, 4.0]]))
    >>> found.expected_false.tolist(), found.ungated.tolist(), round(found.p_global, 3)
    ([0.5, 3.5, 0.5], [0.25, 1.0, 0.25], 0.333)
    """
    shuffles, order = len(shuffled), np.argsort(real)
    rows = np.vstack([real, shuffled])
    rows.sort(axis=1)
    pooled = np.sort(rows, axis=None)

    def rates(row: Numbers) -> tuple[Numbers, Numbers]:
        own = np.searchsorted(row, row, side="right")
        others = 1 + np.searchsorted(pooled, row, side="right") - own
        # One division of whole numbers, so that equal ratios are equal.
        return others / shuffles, np.minimum(others / (shuffles * own), 1.0)

    false, ratios = rates(rows[0])
    least = ratios.min()
    # A row matches `least` only if, for some r, no more than r·(1 + N·least) of all scores are as low as its
    # r-th. Few rows pass that quick test where there is a signal.
    allowed = (np.arange(1, len(real) + 1) * (1 + shuffles * least)).astype(np.intp)
    bounds = np.where(allowed < len(pooled), pooled.take(allowed, mode="clip"), np.inf)
    as_good = sum(least == 1 or ((row < bounds).any() and rates(row)[1].min() <= least) for row in rows[1:])

    expected, ungated = np.empty((2, len(real)))
    expected[order], ungated[order] = false, np.minimum.accumulate(ratios[::-1])[::-1]
    return Discoveries(expected, ungated, (1 + int(as_good)) / (1 + shuffles))


def shuffles_needed(level: float) -> int:
    """The fewest with which a q-value can be as low as `level`.

    >>> [shuffles_needed(level) for level in (0.1, 0.05, 0.03)]
    [9, 19, 33]
    """
    return max(math.ceil(round(1 / level, 9)) - 1, 1)


def pooled_p_values(real: Numbers, shuffled: Numbers) -> Numbers:
    """For each real score, the share of all shuffled ones that are as good, counting itself."""
    return (1 + np.searchsorted(np.sort(shuffled, axis=None), real, side="right")) / (1 + shuffled.size)


def benjamini_hochberg(p_values: Numbers) -> Numbers:
    """The adjusted p-values. A missing p-value is no test, and gets 1."""
    from scipy.stats import false_discovery_control

    adjusted, tested = np.ones(len(p_values)), ~np.isnan(p_values)
    if tested.any():
        adjusted[tested] = false_discovery_control(p_values[tested])
    return adjusted


def length_range(real: Numbers, shuffled: Numbers, level: float, length: int) -> tuple[int, int]:
    """The middle 90% of the list's lengths, over 200 draws of the shuffles with replacement.

    Both the real scores and each row of shuffled ones ascend, and the list itself has `length` features.
    """
    top, shuffles = real[: 4 * length + 100], len(shuffled)
    passing = np.array([np.searchsorted(row, top, side="right") for row in shuffled], np.float64)
    drawn = (random_keys(200 * shuffles, "resampled shuffles") * shuffles).astype(np.intp).reshape(200, -1)
    times = np.array([np.bincount(each, minlength=shuffles) for each in drawn], np.float64)
    own = np.searchsorted(real, top, side="right")
    lengths = (own * ((1 + times @ passing) / (shuffles * own) <= level)).max(axis=1)
    low, high = np.quantile(lengths, [0.05, 0.95], method="nearest")
    return int(min(low, length)), int(max(high, length))
