"""The test on all samples against its definition, and the faults that it is there to avoid."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import simulated_studies as studies
from steadyrank.analysis.all_samples.statistics import Limma, Welch
from steadyrank.analysis.all_samples.units import Units
from steadyrank.analysis.training import Measurements
from steadyrank.measures.models.mode import mode_of
from steadyrank.measures.selection import counted_scores
from steadyrank.model.outcome import Classes, Number
from tests.support import data, selection
from tests.support.all_samples import literal, on_all

IS_CASE = np.arange(40) % 4 == 1
AGE, BATCH = np.random.default_rng(0).normal(50, 9, 40).round(1) + 5 * IS_CASE, np.arange(40) % 3


def unequal(missing=0.0, features=300):
    """Ten against thirty. The ten have twice the SD in half of the features, and 20 features are shifted."""
    rng = np.random.default_rng(1)
    made = data.relabelled(
        data.matrix(features, 40, effect=0, age=AGE, batch=BATCH), np.where(IS_CASE, "b", "a")
    )
    values = made.values * np.exp(rng.normal(0, 0.5, (features, 1)))
    values[::2, IS_CASE] *= 2
    values[:20, IS_CASE] += 2
    values[::3][rng.random(values[::3].shape) < missing] = np.nan
    return replace(made, values=values + 8)


def units_of(matrix, **question):
    cohort = data.cohort(matrix, **question)
    return Units.of(Measurements.for_cohort(matrix, cohort), cohort)


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("adjusted", [False, True])
def test_effects_intervals_and_p_values_are_their_definition(missing, adjusted):
    matrix, covariates = unequal(missing), [AGE, BATCH == 1, BATCH == 2] * adjusted
    question = {"covariates": ("age", "batch"), "strata": ("batch",)} if adjusted else {}
    found, plain = on_all(matrix, **question), np.isnan(matrix.values).sum(axis=1) < 3
    effects, errors, freedom = literal(matrix.values, np.column_stack([np.ones(40), *covariates, IS_CASE]))
    assert_allclose(found.effects.effect, effects, rtol=1e-9)
    p_values = 2 * stats.t.sf(np.abs(effects / errors), freedom)
    decided = np.isnan(found.effects.detection)
    assert_allclose(
        found.effects.p_value[decided], np.minimum(p_values / np.where(plain, 1, 0.9), 1)[decided], rtol=1e-6
    )
    assert np.all(found.effects.p_value[~decided] <= p_values[~decided] / 0.9)
    ends = stats.t.interval(0.95, freedom, effects, errors)
    assert_allclose([found.effects.ci_low, found.effects.ci_high], ends, atol=1e-7)
    assert_allclose(found.scores[plain], stats.norm.isf(p_values / 2)[plain], atol=0.02)
    assert np.all(found.q_values >= stats.false_discovery_control(found.effects.p_value) - 1e-12)
    assert found.shuffling.shuffles == 999


@pytest.mark.parametrize("kind", [Limma, Welch])
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_shuffle_scores_as_it_would_were_it_the_real_outcome(kind, missing, classes):
    matrix = data.relabelled(
        unequal(missing), np.array(list("abc"))[IS_CASE + (classes - 2) * 2 * (np.arange(40) % 4 == 0)]
    )
    units = units_of(matrix, covariates=("age",))
    statistic, orders = kind(units, False), units.shuffler.shuffles(0, 3)
    statistic.prepare()
    for order, scores in zip(orders, statistic.shuffled(orders), strict=True):
        as_real = kind(replace(units, outcome=units.outcome.take(order)), False).real().scores.max(axis=0)
        assert_allclose(np.sort(scores), np.sort(as_real), atol=0.01)


def test_q_values_from_counts_on_the_grid_are_those_of_the_rule():
    rng = np.random.default_rng(2)
    for shift in (0, 3):
        points = counted_scores.points_of(
            np.abs(rng.normal(size=(12, 30)) + shift * np.outer(np.arange(12) == 0, np.arange(30) < 9))
        )
        points[:, ::7] = points[:, 1::7]
        scores = counted_scores.grid()[points] + 1e-4
        ours = counted_scores.q_values(scores[0], counted_scores.reaching(scores[1:]))[0]
        assert_allclose(ours, np.array(selection.q_values((-points).tolist()), float))


def test_the_ranker_t_has_welchs_p_values():
    matrix = unequal(0.15)
    theirs = stats.ttest_ind(
        *(matrix.values[:, side].T for side in (IS_CASE, ~IS_CASE)), equal_var=False, nan_policy="omit"
    )
    plain = np.isnan(matrix.values).sum(axis=1) < 3
    assert_allclose(on_all(matrix, "t").effects.p_value[plain], theirs.pvalue[plain], rtol=1e-8)


def test_each_of_more_classes_is_set_against_the_rest():
    matrix, codes = data.matrix(200, 36, classes=3, effect=0), np.arange(36) % 3
    values = matrix.values * np.exp(np.random.default_rng(0).normal(0, 0.5, (200, 1)))
    values[:3] += [[6], [-6], [6]] * (codes == np.arange(3)[:, None])
    found = on_all(replace(matrix, values=values))
    fits = np.array([literal(values, np.column_stack([np.ones(36), codes == each])) for each in range(3)])
    p_values = 2 * stats.t.sf(np.abs(fits[:, 0] / fits[:, 1]), fits[:, 2])
    assert_allclose(found.effects.p_value, np.minimum(3 * p_values.min(axis=0), 1), rtol=1e-6)
    assert_allclose(found.effects.effect[:3], np.diag(fits[:, 0, :3]))
    assert found.effects.contrast_names()[:3].tolist() == ["a", "b", "c"]
    assert found.effects.higher_in()[:3].tolist() == ["a", "the rest", "c"]


def test_a_lone_feature_is_found_at_a_strict_level():
    for seed in range(5):
        matrix = data.matrix(1000, 20, effect=0, seed=seed)
        matrix.values[0, 1::2] += 6
        assert on_all(matrix, seed=seed).q_values[0] <= 0.05


@pytest.mark.parametrize(
    ("samples", "question", "shuffles"),
    [
        (8, {}, 0),
        (10, {}, 125),
        (8, {"group": "patient", "covariates": ("patient",), "strata": ("patient",)}, 0),
    ],
)
def test_a_tiny_study_goes_by_its_p_values_alone(samples, question, shuffles):
    found = on_all(data.matrix(200, samples, effect=8, patient=np.arange(samples) // 2), **question)
    assert found.shuffling.shuffles == shuffles
    assert found.effects.meaning.unequal_variances == bool(shuffles)
    assert np.all(found.q_values[:3] <= 0.1)
    alone = stats.false_discovery_control(found.effects.p_value)
    assert np.allclose(found.q_values, alone) == (not shuffles)


def test_repeated_measurements_count_as_one_sample():
    once = data.matrix(100, 16, patient=np.arange(16))
    rows = np.repeat(np.arange(16), 3)
    thrice = replace(
        once,
        samples=[f"s{number:02d}" for number in range(48)],
        values=once.values[:, rows] + np.tile([-0.1, 0, 0.1], 16),
        outcome=once.outcome.take(rows),
        sheet=once.sheet.take(rows),
    )
    found = on_all(thrice, group="patient").effects
    assert found.meaning.merged_into == 16
    assert_allclose(found.p_value, on_all(once).effects.p_value, rtol=1e-8)


def test_shuffles_keep_blocks_and_groups_and_never_repeat():
    matrix = data.matrix(5, 12, patient=np.arange(12) // 2)
    orders = units_of(matrix, group="patient").shuffler.shuffles(0, 999)
    assert len(orders) == 2**5 - 1
    assert np.all(orders // 2 == np.arange(12) // 2)
    orders = units_of(unequal(), covariates=("batch",), strata=("batch",)).shuffler.shuffles(0, 999)
    assert np.all(BATCH[orders] == BATCH)
    assert len({IS_CASE[order].tobytes() for order in orders} - {IS_CASE.tobytes()}) == 999


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_unit_of_measurement_changes_no_q_value(scale):
    matrix = unequal()
    matrix.values[50], matrix.values[51] = 3.0, np.nan
    plain, scaled = on_all(matrix), on_all(replace(matrix, values=matrix.values * scale))
    assert_allclose(scaled.q_values, plain.q_values, atol=1e-3)
    assert plain.q_values[50:52].tolist() == [1, 1]
    assert np.isnan(plain.effects.p_value[50:52]).all()


def test_the_mode_is_the_peak_of_the_kernel_density():
    values = np.append(
        np.random.default_rng(0).normal(-0.4, 0.2, 700), np.random.default_rng(1).normal(1, 0.3, 300)
    )
    width, grid = 0.9 * min(values.std(), stats.iqr(values) / 1.34) * 1000**-0.2, np.linspace(-1, 0, 2001)
    peak = grid[stats.norm.pdf(grid[:, None], values, width).sum(axis=1).argmax()]
    assert mode_of(values) == pytest.approx(peak, abs=1e-3)


def test_the_mode_is_left_in_with_few_features_or_the_users_own_normalisation():
    study = studies.counts(studies.Draw(None, np.random.default_rng(0), 1))
    matrix = replace(data.matrix(600, 20), values=study.values.T, kind="counts")
    matrix = data.relabelled(matrix, np.array(["a", "b"])[study.outcome])
    found = on_all(matrix).effects
    assert found.meaning.shift < -0.1
    assert np.median(found.effect[180:]) == pytest.approx(0, abs=0.05)
    assert np.median(found.effect[:180]) == pytest.approx(np.log2(np.e), abs=0.1)
    few = replace(matrix, features=matrix.features[:199], values=matrix.values[:199])
    own = replace(matrix, library_sizes=matrix.values.sum(axis=0, keepdims=True))
    assert not any(on_all(each).effects.meaning.is_shifted for each in (few, own))


@pytest.mark.parametrize(
    ("outcome", "counts", "unit"),
    [
        (
            Classes("class", list("ab" * 6)),
            False,
            "the difference in means, b less a, in the data's own units",
        ),
        (Classes("class", list("ab" * 6)), True, "the log2 fold change of b over a"),
        (Number("age", np.arange(12.0)), True, "the log2 fold change for each unit of age"),
    ],
)
def test_an_effect_is_a_fold_change_only_where_steadyrank_took_the_logarithm(outcome, counts, unit):
    matrix = data.matrix(samples=12)
    matrix = replace(
        matrix,
        values=np.round(50 * np.exp(matrix.values)),
        outcome=outcome,
        kind=["measured", "counts"][counts],
    )
    assert on_all(matrix).effects.meaning.unit == unit


@pytest.mark.parametrize(
    ("case", "power"),
    [
        ("the small class has twice the SD", 0.4),
        ("counts, 10 against 10, 30% of features up 2.7-fold", 0.9),
        ("4 pairs", 0.2),
    ],
)
@pytest.mark.slow
def test_the_error_rate_holds(case, power):
    """A quick part of benchmarks/error_rates.py, on Golub's genes. The bounds allow for chance."""
    real = np.hstack([selection.golub_genes(), selection.golub_genes()[::-1]]).repeat(2, axis=0)
    real = real + np.random.default_rng(0).normal(0, 0.5, real.shape)

    def rates(is_noise):
        every = (studies.drawn(studies.CASES[case], real, seed, is_noise) for seed in range(8))
        return np.mean([studies.rates(each.selected(), each.true) for each in every], axis=0)

    assert rates(is_noise=True)[0] <= 0.25
    false, found = rates(is_noise=False)
    assert false <= 0.15
    assert found >= power
