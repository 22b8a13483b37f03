"""Agreement that allows for similar features, and rank correlations, against stabm, SciPy and definitions."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.sparse.csgraph import maximum_bipartite_matching

from steadyrank.measures.agreement import adjusted
from steadyrank.measures.agreement.estimates import ADJUSTED, adjusted_agreement, agreement
from steadyrank.measures.agreement.pair_scores import CORRECTED, SCORES, pair_scores
from steadyrank.measures.agreement.similarity import Similarity
from steadyrank.measures.lists import Lists

STABM = json.loads((Path(__file__).parents[1] / "data" / "stabm-adjusted.json").read_text())


def given(matrix, threshold):
    return Similarity(
        len(matrix), lambda down, across: np.array(matrix, float)[np.ix_(down, across)], threshold
    )


def random_similarity(rng, p, share):
    upper = np.triu(rng.uniform(0.5, 1, (p, p)) * (rng.random((p, p)) < share), 1)
    return upper + upper.T + np.eye(p)


def literal_scores(one, other, s):
    a, b = sorted(set(one) - set(other)), sorted(set(other) - set(one))
    i, edges = len(one) - len(a), s[np.ix_(a, b)]
    near = s[np.ix_(one, b)].sum() / len(other) + s[np.ix_(other, a)].sum() / len(one)
    linked = [(edges > 0).any(axis=axis).sum() for axis in (1, 0)]
    means = [sum(row[row > 0].mean() for row in side if row.any()) for side in (edges, edges.T)]
    left, greedy = edges.copy(), 0
    while left.any():
        x, y = np.unravel_index(left.argmax(), left.shape)
        left[x], left[:, y], greedy = 0, 0, greedy + 1
    largest = (maximum_bipartite_matching(sparse.csr_array(edges)) >= 0).sum()
    added = [sum(linked) / 2, min(linked), min(means), greedy, largest]
    return [(i + near) / (len(one) + len(b)), *(i + each for each in added)]


@pytest.mark.parametrize("result", STABM["results"])
@pytest.mark.slow
def test_the_values_of_stabm(result):
    lists = Lists.of([np.array(each) - 1 for each in STABM["features"]], 7)
    similarity = given(STABM["similarity"], result["threshold"])
    found = adjusted_agreement(lists, similarity, ADJUSTED)
    scores = [
        adjusted._scores_against(lists[at], lists.select(slice(at + 1, None)), similarity) for at in range(3)
    ]
    raw = dict(zip(SCORES, np.concatenate(scores).mean(axis=0), strict=True))
    right = {
        name.lower().replace("intersection", "intersection_"): each for name, each in result["values"].items()
    }
    assert right.keys() == ADJUSTED.keys()
    for name, values in right.items():
        assert (raw[name] if name in CORRECTED else found[name].value) == pytest.approx(
            values["none"], abs=1e-12
        )
        if name in CORRECTED and "exact" in values:
            assert found[name].value == pytest.approx(values["exact"], abs=1e-12)


@pytest.mark.parametrize("share", [0.03, 0.15, 0.6])
def test_the_scores_of_every_head_of_two_lists(share):
    rng = np.random.default_rng(int(100 * share))
    s, everything = random_similarity(rng, 40, share), np.arange(40)
    cuts = rng.integers(1, 21, (25, 2))
    others = Lists.of([rng.permutation(40)[:20] for _ in range(6)], 40)
    found = pair_scores(others[0], others, given(s, 0.5).between(others[0], everything), everything, cuts)
    for run, (cut, (a, b)) in itertools.product(range(6), enumerate(cuts)):
        assert found[run, cut] == pytest.approx(literal_scores(others[0][:a], others[run][:b], s))


def test_draws_come_near_the_exact_mean(monkeypatch):
    similarity, sizes = given(random_similarity(np.random.default_rng(0), 9, 0.3), 0.5), np.array([1, 3, 4])
    exact = adjusted.expected_scores(similarity, sizes)
    monkeypatch.setattr(adjusted, "_MOST_ENUMERATED", 0)
    monkeypatch.setattr(adjusted, "_MOST_DRAWS", 2000)
    assert adjusted.expected_scores(similarity, sizes)[..., 1:] == pytest.approx(exact[..., 1:], abs=0.05)


def test_each_run_left_out_gives_the_measure_of_the_rest(monkeypatch):
    rng = np.random.default_rng(1)
    similarity = given(random_similarity(rng, 6, 0.3), 0.5)
    lists = Lists.of([rng.permutation(6)[:size] for size in (2, 3, 3, 1, 2)], 6)
    whole = adjusted.adjusted_measures(lists, similarity, ADJUSTED)
    monkeypatch.setattr(adjusted, "_CELLS_AT_ONCE", 9)
    rest = adjusted.adjusted_measures(lists.select([4, 3, 2, 0]), similarity, ADJUSTED)
    for name in ADJUSTED:
        assert whole[name].without[1] == pytest.approx(rest[name].value)


def test_with_no_similar_features_they_are_the_plain_measures():
    lists = Lists.of([[0, 1, 2], [1, 2], [], [], [5, 1, 0, 7]], 9)
    found, plain = adjusted_agreement(lists, given(np.eye(9), 0.9), ADJUSTED), agreement(lists, 9)
    for name, same in {"zucknick": "jaccard", "yu": "kappa", "intersection_mbm": "unadjusted"}.items():
        assert (found[name].value, found[name].pairs) == (pytest.approx(plain[same].value), plain[same].pairs)
    assert found["sechidis"].value == pytest.approx(plain["nogueira"].value)


def test_similarities_are_the_correlations_of_pandas():
    values = np.random.default_rng(2).normal(size=(12, 20))
    values[3, :4], values[4, 7], values[5] = np.nan, np.nan, 1.0
    rows = np.array([*range(11, -1, -1), -1])
    right = np.pad(pd.DataFrame(values[::-1].T).corr().abs().fillna(0).to_numpy(), (0, 1))
    right = np.where(right >= 0.2, right, 0) * (1 - np.eye(13))
    similarity = Similarity.of_values(values, rows, 0.2)
    assert similarity.between(np.arange(13), np.arange(13)) == pytest.approx(right)
    assert similarity.total == pytest.approx(right.sum())


@pytest.mark.parametrize("depths", [[30] * 4, [5] * 4, [1, 12, 29, 30, 0, 7]])
def test_correlations_are_those_of_scipy(depths):
    rng = np.random.default_rng(len(depths))
    orders = [np.argsort(np.arange(30) + rng.normal(0, 8, 30))[:depth] for depth in depths]
    ranks = [[[*order, feature].index(feature) for feature in range(30)] for order in orders if len(order)]
    found = agreement(Lists.of(orders, 30), 30, ["spearman", "kendall"])
    for name, peer in (("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
        right = [peer(*pair).statistic for pair in itertools.combinations(ranks, 2)]
        assert (found[name].value, found[name].pairs) == (
            pytest.approx(np.mean(right), abs=1e-12),
            len(right),
        )


@pytest.mark.parametrize(
    ("orders", "p"), [([[], []], 5), ([[0], []], 5), ([[0], [0]], 1), ([[0], [1]], None)]
)
def test_correlations_that_are_not_defined(orders, p):
    found = agreement(Lists.of(orders, 2), p, ["spearman", "kendall"])
    assert np.isnan([each.value for each in found.values()]).all()
