"""Algorithms A, B and C against the literal definition."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadyrank.measures.canberra import separable
from steadyrank.measures.canberra.curve import mean_distances, total_sums
from steadyrank.measures.canberra.expected import expected_distance
from steadyrank.measures.canberra.pairs import distances_from, pair_distances
from steadyrank.measures.canberra.sums import run_sums
from steadyrank.measures.coverage import coverage, unanimous
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from tests.support import VALUES, literal

ragged = st.lists(st.lists(st.integers(0, 8), unique=True, max_size=9), min_size=1, max_size=9)


@settings(max_examples=150)
@given(ragged, st.sampled_from([9, 5000]))
@pytest.mark.slow
def test_all_three_algorithms_give_the_definition(orders, features):
    lists = Lists.of(orders, features)
    ks = np.arange(1, 11)
    pairs = np.array(
        [
            [[literal.distance(a, b, k) * (min(len(a), len(b)) >= k) for k in ks] for b in orders]
            for a in orders
        ]
    )
    reaching = [[order for order in orders if len(order) >= k] for k in ks]

    assert distances_from(lists[0], lists, ks) == pytest.approx(pairs[0], abs=1e-13)
    assert run_sums(lists, ks) == pytest.approx(pairs.sum(axis=1), abs=1e-10)
    assert total_sums(lists, ks[1::3]) == pytest.approx(pairs.sum(axis=(0, 1))[1::3], abs=1e-9)
    curve = [literal.mean_distance(some, k) for k, some in zip(ks, reaching, strict=True) if some]
    assert mean_distances(lists) == pytest.approx(curve, abs=1e-10, nan_ok=True)
    assert pair_distances(lists.select(lists.depths >= 3), 3) == pytest.approx(
        [literal.distance(a, b, 3) for a, b in itertools.combinations(reaching[2], 2)]
    )

    rows = [literal.stability(orders, k, 10) for k in ks]
    union, intersection = coverage(lists, ks)
    assert union.tolist() == [row["union"] for row in rows]
    assert intersection.tolist() == [row["intersection"] for row in rows]
    assert unanimous(lists, ks).tolist() == [not row["canberra"] > 0 for row in rows]


@pytest.mark.parametrize("depths", ["whole", "each its own", "two levels"])
def test_the_algorithms_agree_on_long_lists(depths):
    rng = np.random.default_rng(1)
    cuts = {
        "whole": [6000] * 200,
        "each its own": rng.integers(0, 6000, 200),
        "two levels": [4000, 6000] * 100,
    }
    orders = [
        order[:cut] for order, cut in zip(literal.noisy_lists(rng, 200, 6000), cuts[depths], strict=True)
    ]
    lists = Lists.of(orders, 6000)
    ks = np.union1d(default_ks(lists.depths), [np.sort(lists.depths)[-2]])
    exact = np.array([distances_from(lists[run], lists, ks).sum(axis=0) for run in range(200)])
    runs = (lists.depths[:, None] >= ks).sum(axis=0)

    assert run_sums(lists, ks) == pytest.approx(exact, rel=1e-10)
    assert mean_distances(lists)[ks - 1] == pytest.approx(exact.sum(axis=0) / runs / (runs - 1), rel=1e-10)
    first = [order.tolist() for order in orders if len(order) >= 300][:2]
    assert pair_distances(Lists.of(first, 6000), 300)[0] == pytest.approx(
        literal.distance(first[0][:300], first[1][:300], 300)
    )


def test_identical_lists_give_exactly_zero_until_they_part():
    orders = np.tile(np.random.default_rng(0).permutation(30_000), (5, 1))
    orders[4, [-1, -2]] = orders[4, [-2, -1]]
    lists = Lists.of(orders, 30_000)
    assert not mean_distances(lists)[:-2].any()
    assert not run_sums(lists, [1, 29_998]).any()
    assert mean_distances(lists)[-1] == pytest.approx(0.4 * 2 / 59_999, rel=0.01)


@pytest.mark.parametrize("top", [1, 2, 30, 20_001, 2_000_001])
def test_the_separation_holds_its_error_bound(top):
    x = np.unique(np.geomspace(1, top, 700).round())
    phi = separable.phi(x, separable.basis(top))
    assert np.abs(phi @ phi.T * (x[:, None] + x) - 1).max() < 1.1 * separable.RELATIVE_ERROR


@pytest.mark.parametrize("noise", [0.02, 1, 100])
def test_the_sums_by_series_are_those_of_every_pair(noise, monkeypatch):
    """So many runs that each feature has bands of several blocks, shared among several tasks."""
    monkeypatch.setattr("steadyrank.measures.canberra.sums._WORTH_SHARING", 1000)
    rng = np.random.default_rng(0)
    orders = np.argsort(rng.exponential(size=400) + rng.normal(0, noise, (150, 400)))
    ranks, ks = np.argsort(orders) + 1, [1, 7, 9, 300, 400]
    cut = np.minimum(ranks[..., None], np.add(ks, 1))
    right = [(abs(run - cut) / (run + cut)).sum(axis=(0, 1)) for run in cut]
    assert run_sums(Lists.of(orders, 400), ks) == pytest.approx(np.array(right), rel=1e-11, abs=1e-10)


@pytest.mark.parametrize("case", VALUES["expected_distance"]["values"])
def test_expected_distance_has_the_reference_values(case):
    assert expected_distance(case["p"], [case["k"]])[0] == pytest.approx(case["value"], rel=1e-10)


def test_expected_distance_is_the_mean_over_all_lists():
    everyone = [list(order) for order in itertools.permutations(range(5))]
    right = [np.mean([literal.distance(everyone[0], other, k) for other in everyone]) for k in range(1, 6)]
    assert expected_distance(5, range(1, 6)) == pytest.approx(right)


def test_the_default_k_end_at_the_depth_that_half_of_the_runs_reach():
    assert default_ks(np.array([2, 3, 7, 9])).tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert default_ks(np.array([2, 3, 9])).tolist() == [1, 2, 3]
    assert default_ks(np.array([0, 0, 9])).tolist() == []
    assert default_ks(np.array([1300])).tolist()[25:] == [
        *(30, 40, 50, 60, 75, 100, 125, 150, 200, 250, 300, 400, 500, 600, 750, 1000, 1250, 1300)
    ]
