import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from steadyrank.measures.extreme import chance as extreme_chance
from steadyrank.measures.extreme import power, score
from tests.support import VALUES
from tests.support.extreme import literal_ends, literal_p_class, literal_score

LUKE = VALUES["luke_power_table"]


def awkward(rng, features, samples):
    """Values with ties, infinities and gaps, each from none to very many."""
    values = rng.integers(rng.choice([1, 3, 8, 1000], (features, 1)), size=(features, samples)).astype(float)
    values[values == 2], values[values == 5] = np.inf, -np.inf
    values[rng.random(values.shape) < rng.choice([0, 0, 0.2, 0.6, 1], (features, 1))] = np.nan
    return values


@pytest.mark.parametrize("case", VALUES["extreme"]["cases"], ids=lambda case: case["case"])
def test_reference_values(case):
    names, classes = np.unique(case["classes"], return_inverse=True)
    found = score.score(np.array([case["values"]]), classes)
    assert found.counts[0].tolist() == [case["low_count"], case["high_count"]]
    assert [[*names, None][kind] for kind in found.classes[0]] == [case["low_class"], case["high_class"]]
    assert found.score[0] == case["score"]
    assert np.exp(found.log_p_value[0]) == pytest.approx(case["p_value"], rel=1e-12)
    assert np.exp(found.log_p_class[0]) == pytest.approx(case["p_class"], rel=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "sizes", [(1, 1), (4, 3), (1, 6), (2, 2, 2), (3, 1, 2), (1, 1, 1, 2), (3, 0, 3), (4,)]
)
def test_p_values_against_every_label_order(sizes):
    rng = np.random.default_rng(sizes)
    classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values = awkward(rng, 80, len(classes))
    found = score.score(values, classes)
    for feature, row in enumerate(values):
        known, kinds = row[~np.isnan(row)].tolist(), classes[~np.isnan(row)].tolist()
        ends = list(zip(found.counts[feature], found.classes[feature], strict=True))
        assert ends == literal_ends(known, kinds)
        shuffled = np.array([literal_score(known, order) for order in set(itertools.permutations(kinds))])
        assert np.exp(found.log_p_value[feature]) == pytest.approx(np.mean(shuffled >= found.score[feature]))
        assert np.exp(found.log_p_class[feature]) == pytest.approx(float(literal_p_class(known, kinds)))
        assert found.shares[feature].tolist() == [count / (kinds.count(kind) or 1) for count, kind in ends]


def test_p_values_too_small_for_a_float_keep_their_order():
    values = np.tile(np.arange(3000.0), (2, 1))
    values[1, [1400, 1600]] = values[1, [1600, 1400]]
    found = score.score(values, np.repeat([0, 1], 1500))
    assert found.log_p_value[0] == pytest.approx(math.log(2) - math.log(math.comb(3000, 1500)))
    assert found.key[0] < found.key[1] < math.log(1e-308)


def test_a_marker_of_a_small_class_beats_a_longer_chance_run():
    classes = np.repeat([0, 1, 2], [60, 20, 9])
    marker = np.where(classes == 2, 100.0, np.arange(89) % 7)
    chance = np.where(np.arange(89) < 12, -1.0, np.arange(89) % 7)
    both = np.where(chance < 0, chance, marker)
    found = score.score(np.array([marker, chance, both]), classes)
    assert found.score.tolist() == [9, 12, 12]
    assert score.is_significant(found.log_p_class, 1000, 0.05).tolist() == [True, False, True]
    assert found.end.tolist() == [score.HIGH, score.LOW, score.LOW]
    assert found.rarer_end.tolist() == [score.HIGH, score.LOW, score.HIGH]


def test_a_p_class_of_exactly_alpha_is_significant():
    found = score.score(np.arange(6.0)[None], np.repeat([0, 1], 3))  # 4 / C(6, 3)
    assert score.is_significant(found.log_p_class, 1, 0.2)
    assert not score.is_significant(found.log_p_class, 1, 0.19999)


@pytest.mark.parametrize("seed", range(3))
def test_runs_are_scored_on_their_own_samples(seed, monkeypatch):
    monkeypatch.setattr(score, "_CELLS_A_TASK", 1000)
    rng = np.random.default_rng(seed)
    classes = rng.integers(2 + seed, size=24)
    values = awkward(rng, 30, 24)
    values[::3] += 500 * classes
    trained = rng.random((70, 24)) < rng.choice([0.1, 0.5, 0.9], (70, 1))
    scores, p_class = (
        np.array([[literal(row[run].tolist(), classes[run].tolist()) for run in trained] for row in values])
        for literal in (literal_score, literal_p_class)
    )
    assert (p_class * 30 <= Fraction(1, 2)).any()
    in_batches = [score.score_runs(values, classes, part, 0.5) for part in np.split(trained, [0, 1, 9, 70])]
    for totals in (score.score_runs(values, classes, trained, 0.5), sum(in_batches[1:], in_batches[0])):
        assert totals.runs == 70
        assert totals.total.tolist() == scores.sum(axis=1).tolist()
        assert totals.least.tolist() == scores.min(axis=1).tolist()
        assert totals.most.tolist() == scores.max(axis=1).tolist()
        assert totals.significant.tolist() == (p_class * 30 <= Fraction(1, 2)).sum(axis=1).tolist()


def test_shapes_that_would_reach_past_an_array_are_refused():
    with pytest.raises(ValueError, match="class number"):
        score.score(np.zeros((2, 3)), np.array([0, 1]))
    with pytest.raises(ValueError, match="each of the 2 samples"):
        score.score_runs(np.zeros((2, 2)), np.array([0, 1]), np.ones((1, 3), bool), 0.05)


@pytest.mark.parametrize("features", [1, 3, 10, 40, 10_000])
def test_noise_threshold_is_the_median_of_the_largest_score(features):
    scores = np.array(
        [literal_score(range(8), order) for order in set(itertools.permutations([0, 0, 0, 0, 0, 1, 1, 2]))]
    )
    median = min(t for t in range(9) if np.mean(scores <= t) ** features >= 0.5)
    assert extreme_chance.noise_threshold([5, 2, 1], features) == median


@pytest.mark.parametrize("row", LUKE["rows"], ids=lambda row: str(row[0]))
def test_power_reproduces_lukes_a_columns(row):
    published = dict(zip(LUKE["columns"], row, strict=True))
    for effect in range(10, 45, 5):
        ours = power.detected(published["Each"], "a", effect, published["Thresh"], seed=0)
        theirs = published[f"{effect}a"]
        share = (ours + theirs) / 20_000
        assert abs(ours - theirs) <= 3.5 * math.sqrt(2 * 10_000 * share * (1 - share))


def test_power_of_shape_b_is_that_of_the_score_itself():
    values = np.random.default_rng(5).uniform(0, 100, (10_000, 120))
    values[:, 60:] += 15
    scored = np.count_nonzero(score.score(values, np.repeat([0, 1], 60)).score > 11)
    assert 2000 < scored < 8000
    assert power.detected(60, "b", 30, 11, seed=0) == pytest.approx(scored, abs=250)


def test_power_without_an_effect_is_the_exact_chance():
    four = np.array([4])
    chance = extreme_chance.log_p_value(np.array([[9, 9]]), four, four, extreme_chance.log_factorials(18))
    assert power.detected(9, "a", 0, 3, seed=1) == pytest.approx(10_000 * np.exp(chance[0]), abs=130)
