"""The definitions, written out with no shortcut, for the fast code to be held against."""

import itertools
import math
from statistics import mean

import numpy as np


def distance(one, other, k):
    def rank(order, feature):
        return order.index(feature) + 1 if feature in order[:k] else k + 1

    ranks = [(rank(one, feature), rank(other, feature)) for feature in {*one, *other}]
    return math.fsum(abs(x - y) / (x + y) for x, y in ranks)


def mean_distance(lists, k):
    pairs = [distance(one, other, k) for one, other in itertools.combinations(lists, 2)]
    return mean(pairs) if pairs else math.nan


def expected_distance(p, k):
    ranks = np.minimum(np.arange(1, p + 1), k + 1)
    return float((abs(ranks[:, None] - ranks) / (ranks[:, None] + ranks)).sum() / p)


def half_width(statistic, items):
    """Half the 95% interval, by leaving each item out in turn."""
    from scipy.stats import t

    n = len(items)
    if n < 3:
        return math.nan
    without = [statistic(items[:left] + items[left + 1 :]) for left in range(n)]
    return t.ppf(0.975, n - 1) * math.sqrt((n - 1) * np.var(without))


def stability(lists, k, p):
    reaching = [order for order in lists if len(order) >= k]
    tops = [set(order[:k]) for order in reaching]
    canberra, expected = mean_distance(reaching, k), expected_distance(p, k)
    half = half_width(lambda some: mean_distance(some, k), reaching)
    return {
        "k": k,
        "runs": len(reaching),
        "union": len(set().union(*tops)),
        "intersection": len(set.intersection(*tops)) if tops else 0,
        "canberra": canberra,
        "canberra_expected": expected,
        "canberra_norm": canberra / expected,
        "ci_low": 0.0 if canberra == 0 else np.maximum(0, (canberra - half) / expected),
        "ci_high": min(1, 6 / len(reaching)) if canberra == 0 else (canberra + half) / expected,
    }


def noisy_lists(rng, runs, p, noise=1.0, truth=None):
    """Rankings of one truth under noise, as rows of feature numbers."""
    truth = rng.normal(size=p) if truth is None else truth
    return np.argsort(-(truth + noise * rng.normal(size=(runs, p))), axis=1)


def as_names(orders):
    return [[f"g{feature}" for feature in order] for order in orders]
