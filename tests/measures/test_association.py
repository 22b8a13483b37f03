import numpy as np
import pytest
from scipy import stats

from steadyrank.measures.association import log_rank_scores, p_between_groups


def indicators(classes):
    return np.equal.outer(classes, np.unique(classes)).astype(float)


def test_many_samples_get_pearsons_and_kruskals_p_values():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 4, 600)
    classes, numbers = (
        (groups * (rng.random(600) < 0.1) + rng.integers(0, 3, 600)) % 3,
        rng.normal(0.1 * groups),
    )
    statistic = stats.chi2_contingency(stats.contingency.crosstab(classes, groups).count).statistic
    assert p_between_groups(indicators(classes), groups) == pytest.approx(
        stats.chi2.sf(statistic * 599 / 600, 6)
    )
    kruskal = stats.kruskal(*(numbers[groups == each] for each in range(4))).pvalue
    assert p_between_groups(stats.rankdata(numbers)[:, None], groups) == pytest.approx(kruskal)


def test_few_samples_get_fishers_p_value_where_the_approximation_would_alarm():
    classes = np.repeat([0, 1], 4)
    assert stats.chi2.sf(7, 1) < 0.01
    assert p_between_groups(indicators(classes), classes) == pytest.approx(2 / 70, abs=0.007)


def test_survival_is_near_the_log_rank_test():
    rng = np.random.default_rng(1)
    groups = rng.integers(0, 2, 800)
    time, event = rng.exponential(1 + 0.2 * groups), rng.random(800) < 0.7
    sides = (
        stats.CensoredData.right_censored(time[groups == each], ~event[groups == each]) for each in (0, 1)
    )
    found = p_between_groups(log_rank_scores(time, event)[:, None], groups)
    assert stats.norm.isf(found / 2) == pytest.approx(abs(stats.logrank(*sides).statistic), rel=0.03)


def test_an_outcome_that_does_not_vary_goes_with_nothing():
    assert p_between_groups(np.ones((6, 1)), np.repeat([0, 1], 3)) == 1
