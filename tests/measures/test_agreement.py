import json
from collections import Counter
from itertools import combinations
from math import isnan, log2, nan, sqrt
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import t

from steadyrank.measures.agreement.estimates import MEASURES, agreement
from steadyrank.measures.lists import Lists

VALUES = json.loads((Path(__file__).parents[1] / "data" / "values.json").read_text())


def numbered(named):
    names = sorted({name for each in named for name in each})
    return Lists.of([[names.index(name) for name in each] for each in named], len(names))


def c(x, y):
    return abs(x - y) / (x + y)


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def literal_rbo(one, other, rho=0.9):
    """Equation 32 of Webber, Moffat and Zobel (2010)."""
    short, long = sorted((len(one), len(other)))
    x = [len(set(one[:d]) & set(other[:d])) for d in range(long + 1)]
    seen = sum(x[d] / d * rho**d for d in range(1, long + 1))
    assumed = sum(x[short] * (d - short) / (short * d) * rho**d for d in range(short + 1, long + 1))
    return (1 - rho) / rho * (seen + assumed) + ((x[long] - x[short]) / long + x[short] / short) * rho**long


def literal_canberra(one, other, p, features):
    def places(order, feature):
        return [order.index(feature) + 1] if feature in order else range(len(order) + 1, p + 1)

    total = sum(mean(c(x, y) for x in places(one, j) for y in places(other, j)) for j in features)
    return total / (sum(c(x, y) for x in range(1, p + 1) for y in range(1, p + 1)) / p)


def literal_pair(name, one, other, p):
    a, b, i = len(one), len(other), len(set(one) & set(other))
    h = a * b / p
    return {
        "jaccard": lambda: i / (a + b - i),
        "dice": lambda: 2 * i / (a + b),
        "ochiai": lambda: i / sqrt(a * b),
        "hamming": lambda: (p - a - b + 2 * i) / p,
        "phi": lambda: (i - h) / sqrt(a * b * (1 - a / p) * (1 - b / p)),
        "kappa": lambda: (i - h) / ((a + b) / 2 - h),
        "wald": lambda: (i - h) / (min(a, b) - h),
        "unadjusted": lambda: (i - h) / (sqrt(a * b) - h),
        "lustgarten": lambda: (i - h) / (min(a, b) - max(0, a + b - p)),
        "rbo": lambda: literal_rbo(one, other),
        "canberra_complete": lambda: literal_canberra(one, other, p, range(p)),
        "canberra_core": lambda: literal_canberra(one, other, p, {*one, *other}),
    }[name]()


def literal_count(name, orders, p):
    n = Counter(feature for order in orders for feature in order).values()
    runs, q = len(orders), sum(n)
    if name == "nogueira":
        return 1 - sum(j * (runs - j) for j in n) / (runs * (runs - 1)) / (q / runs * (1 - q / (runs * p)))
    if name == "davis":
        return q / (runs * len(n))
    if name == "novovicova":
        return sum(j * log2(j) for j in n) / (q * log2(runs))
    d, h = q % p, q % runs
    w = sum(j * (j - 1) for j in n) / (q * (runs - 1))
    low = (q**2 - p * (q - d) - d**2) / (p * q * (runs - 1))
    high = (h**2 + q * (runs - 1) - h * runs) / (q * (runs - 1))
    return (w - low) / (high - low)


def or_nan(function, *args):
    try:
        return function(*args)
    except ZeroDivisionError:
        return nan


def literal(name, orders, p):
    """The value, its value without each run that counts, and the number of pairs."""
    runs = range(len(orders))
    if name in ("nogueira", "davis", "novovicova", "somol"):
        value = or_nan(literal_count, name, orders, p)
        without = [or_nan(literal_count, name, orders[:b] + orders[b + 1 :], p) for b in runs]
        return value, without, 0 if isnan(value) else len(list(combinations(runs, 2)))
    every = {(a, b): or_nan(literal_pair, name, orders[a], orders[b], p) for a, b in combinations(runs, 2)}
    pairs = {pair: value for pair, value in every.items() if not isnan(value)}
    counting = {run for pair in pairs for run in pair}
    without = [or_nan(mean, [value for pair, value in pairs.items() if b not in pair]) for b in counting]
    return or_nan(mean, pairs.values()), without, len(pairs)


def noisy(rng, p, lengths, noise=0.3):
    return [np.argsort(np.arange(p) / p + rng.normal(0, noise, p))[:length].tolist() for length in lengths]


@pytest.mark.parametrize(("name", "expected"), VALUES["signatures"]["agreement"].items())
def test_signatures_match_stabm_and_the_reference(name, expected):
    case = VALUES["signatures"]
    found = agreement(numbered(case["lists"]), case["universe"])[name]
    assert found.value == pytest.approx(expected, abs=1e-11)
    assert found.pairs == 15


def test_partial_lists_match_mlpy():
    case = VALUES["mlpy_documentation"]
    found = agreement(numbered(case["partial_lists"]), 5)
    assert found["canberra_complete"].value == pytest.approx(case["canberra_complete"], abs=1e-11)


def test_full_lists_give_the_canberra_indicator_and_its_interval():
    case = VALUES["complete_lists"]
    found, row = agreement(numbered(case["lists"]), 12), case["stability"][-1]
    for each in (found["canberra_complete"], found["canberra_core"]):
        assert [each.value, each.low, each.high] == pytest.approx(
            [row["canberra_norm"], row["ci_low"], row["ci_high"]], abs=1e-10
        )


@pytest.mark.parametrize(
    "lengths",
    [
        [5, 5, 5, 5, 5],
        [3, 7, 7, 1, 10, 4, 3],
        [0, 4, 0, 6, 2, 6],
        [12, 12, 5, 0, 11, 8],
        [0, 0, 0, 3],
        [0, 0, 0],
        [12, 12, 12],
        [4, 9],
        [1, 1, 1, 1],
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(2))
def test_values_intervals_and_pairs_match_the_literal_definitions(lengths, seed):
    orders = noisy(np.random.default_rng(seed), 12, lengths)
    for name, found in agreement(Lists.of(orders, 15), 12).items():
        value, without, pairs = literal(name, orders, 12)
        runs, margin = len(without), nan
        if runs > 2 and np.ptp(without) > 1e-11:
            squares = sum((each - mean(without)) ** 2 for each in without)
            margin = t.ppf(0.975, runs - 1) * sqrt((runs - 1) / runs * squares)
        ends = np.clip([value - margin, value + margin], MEASURES[name].lowest, MEASURES[name].highest)
        assert [found.value, found.low, found.high, found.pairs] == pytest.approx(
            [value, *ends, pairs], abs=1e-9, nan_ok=True
        ), name


def test_long_lists_and_several_blocks_of_runs():
    rng = np.random.default_rng(2)
    long = noisy(rng, 900, [900, 450, 380, 20])
    assert agreement(Lists.of(long, 900), None)["rbo"].value == pytest.approx(literal("rbo", long, 900)[0])
    many = noisy(rng, 30, rng.integers(0, 12, 70))
    found = agreement(Lists.of(many, 30), None)["jaccard"]
    value, without, pairs = literal("jaccard", many, 30)
    high = value + t.ppf(0.975, 69) * sqrt(69 * np.var(without))
    assert (found.value, found.high, found.pairs) == pytest.approx((value, high, pairs))
    more_blocks_than_tasks = Lists.of([[0, 1], [1, 2]] * 2100, 3)
    expected = (2100 * 2099 + 2100**2 / 3) / (4200 * 4199 / 2)
    assert agreement(more_blocks_than_tasks, None)["jaccard"].value == pytest.approx(expected)


def test_identical_lists_score_exactly_and_get_no_interval():
    found = agreement(Lists.of([range(10)] * 6, 10), 1000)
    assert found.pop("canberra_complete").value == pytest.approx(0.96, abs=0.005)
    assert found.pop("lustgarten").value == pytest.approx(0.99)
    assert found.pop("canberra_core").value == 0
    assert found["rbo"].value == found["jaccard"].value == 1
    assert [each.value for each in found.values()] == pytest.approx([1] * 13, abs=1e-14)
    assert all(isnan(each.low) and isnan(each.high) for each in found.values())


def test_an_unknown_universe_leaves_only_the_measures_that_need_none():
    lists = numbered(VALUES["signatures"]["lists"])
    known, unknown = agreement(lists, 30), agreement(lists, None)
    given = {name for name, each in unknown.items() if not isnan(each.value)}
    assert given == {"jaccard", "dice", "ochiai", "davis", "novovicova", "rbo"}
    assert all(unknown[name] == known[name] for name in given)


@pytest.mark.parametrize("orders", [[], [[0, 1]]])
def test_fewer_than_two_runs_give_no_value(orders):
    assert all(isnan(each.value) and not each.pairs for each in agreement(Lists.of(orders, 2), 5).values())


def test_a_selection_of_cut_lists_is_read_as_such():
    orders = noisy(np.random.default_rng(3), 20, [20, 3, 9, 15, 6, 12])
    viewed = agreement(Lists.of(orders, 20).select([5, 0, 1, 3]).top(8), 20)
    assert viewed == agreement(Lists.of([orders[run][:8] for run in (5, 0, 1, 3)], 20), 20)


def test_intervals_cover_the_value_of_many_runs():
    """Davis, Novovicova and Somol drift with the number of runs, so they have no such value."""
    rng = np.random.default_rng(4)
    names = [name for name in MEASURES if name not in ("davis", "novovicova", "somol")]
    population = Lists.of(noisy(rng, 100, rng.integers(10, 16, 6000), noise=0.1), 100)
    truth = agreement(population, 100, names)
    samples = [agreement(population.select(rng.choice(6000, 50)), 100, names) for _ in range(200)]
    for name in names:
        covered = mean(each[name].low <= truth[name].value <= each[name].high for each in samples)
        assert 0.9 <= covered <= 0.99, name
