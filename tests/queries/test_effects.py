"""The stored test on all samples, and the effects that every selection shows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sqlalchemy import delete, update

import steadyrank
from steadyrank import ConflictError, InputError, StoreError
from steadyrank.store import tables
from tests.support import data
from tests.support.all_samples import on_all
from tests.support.selection import small_cohort, store_cohort, studied, t_tables

EFFECTS = ["effect", "ci_low", "ci_high", "p_value"]


def by_feature(table):
    return table.set_index("feature").sort_index()


def studied_matrix(project, matrix, name="data", **options):
    data.store(project, matrix, name, replace=True)
    return project.study(name, **{"runs": 12, "permutations": 2, "jobs": 1} | options)


def test_a_study_selects_by_the_test_and_repeats_ten_runs_on_each_shuffle(project, said):
    matrix = data.matrix()
    matrix.values[1] *= -1
    table, test = studied_matrix(project, matrix), on_all(matrix)
    experiment = project.experiment("data")
    everything = by_feature(experiment.select(all=True))
    assert_allclose(everything["q_value"], test.q_values)
    assert_allclose(everything[EFFECTS].T, [getattr(test.effects, name) for name in EFFECTS])
    assert by_feature(table)["higher_in"].tolist()[:3] == ["b", "a", "b"]
    assert table["q_value"].is_monotonic_increasing
    assert "The effect is the difference in means, b less a, in the data's own units." in said
    assert experiment.shuffles()["runs"].tolist() == [10, 10]
    assert len(experiment.baseline(5)) == 1


def test_a_selection_by_rank_repeats_all_runs_on_enough_shuffles(memory, said):
    table = studied_matrix(memory, data.matrix(), by="rank", permutations=None, fdr=0.04)
    assert memory.experiment("data").shuffles()["runs"].tolist() == [12] * 49
    assert table["effect"].gt(1).tolist() == [True] * 3


def test_the_range_of_the_lists_length_is_given_where_few_shuffles_decide_it(memory, said):
    matrix = data.matrix(200, 30, effect=0)
    matrix.values[:40, 1::2] += np.linspace(0.5, 2, 40)[:, None]
    length = len(studied_matrix(memory, matrix, by="statistic", permutations=9))
    (verdict,) = [each for each in said if "Other shuffles would select from" in each]
    low, high = map(int, verdict.rstrip(".").rpartition("from ")[2].split(" to "))
    assert low < high
    assert low <= length <= high


def test_marks_a_revert_and_an_export_without_data_keep_the_test(local, tmp_path):
    first = studied_matrix(local, data.matrix())
    experiment = local.experiment("data")
    experiment.mark("first")
    local.export("data", tmp_path / "plain.steadyrank")
    with steadyrank.open(":memory:") as other:
        other.import_experiments(tmp_path / "plain.steadyrank")
        assert_frame_equal(other.experiment("data").select(), first)
    data.store(local, data.matrix(seed=1), replace=True)
    with pytest.raises(ConflictError, match="was replaced"):
        experiment.select()
    second = local.study("data", replace=True, runs=4, permutations=1, jobs=1)
    assert not np.allclose(second["effect"][:3], first["effect"][:3])
    assert_frame_equal(experiment.select(as_of="first"), first)
    experiment.revert("first", with_data=True)
    assert_frame_equal(experiment.select(), first)


def test_an_experiment_without_a_test_keeps_its_answer_until_it_is_shuffled_again(memory, said):
    before = studied_matrix(memory, data.matrix(), by="statistic", permutations=9)
    with memory.client.store.write() as connection:
        connection.execute(delete(tables.all_samples_tests))
    experiment = memory.experiment("data")
    assert_frame_equal(experiment.select(), before)
    assert any("stored without the test on all samples" in each for each in said)
    experiment.shuffle(9, jobs=1)
    assert experiment.select()["q_value"].min() < 0.01 < before["q_value"].min()
    assert_frame_equal(experiment.select(by="statistic"), before)


def test_a_damaged_test_gives_no_number_and_is_made_again(memory):
    before, experiment = studied_matrix(memory, data.matrix()), memory.experiment("data")
    with memory.client.store.write() as connection:
        connection.execute(update(tables.all_samples_tests).values(numbers=np.zeros(8 * 40).tobytes()))
    with pytest.raises(StoreError, match=r"test on all samples .* is damaged"):
        experiment.select()
    experiment.shuffle(2, jobs=1)
    assert_frame_equal(experiment.select(), before)


def test_a_level_past_the_tests_shuffles_says_how_to_make_more(memory):
    studied_matrix(memory, data.matrix(effect=5))
    experiment = memory.experiment("data")
    with pytest.raises(InputError, match=r"takes at least 1,999 shuffles(.|\n)*shuffle\(fdr=0.0005\)"):
        experiment.select(fdr=0.0005)
    experiment.shuffle(2, fdr=0.0005, jobs=1)
    assert len(experiment.select(fdr=0.0005)) == 3


def test_any_ranker_gets_the_effects_of_all_samples(memory):
    values, labels = small_cohort(0, -2)
    differences = values[:, 1::2].mean(axis=1) - values[:, ::2].mean(axis=1)
    lasso = studied(memory, "lasso", values, labels, "lasso")
    outside, rng = memory.experiment("outside", create=True), np.random.default_rng(0)
    outside.add_runs(t_tables(rng, -values, labels))
    for number in range(1, 10):
        outside.add_runs(t_tables(rng, values, rng.permutation(labels)), permutation=number)
    assert "effect" not in outside.select()
    outside.configure(dataset="lasso")
    for experiment in (lasso, outside):
        table = by_feature(experiment.select(all=True))
        assert_allclose(table["effect"], differences)
        assert table["higher_in"].tolist() == np.where(differences > 0, "case", "control").tolist()
    store_cohort(memory, "lasso", 2 * values, labels, replace=True)
    assert_allclose(by_feature(outside.select(all=True))["effect"], 2 * differences)


def test_replicate_adjusts_the_second_cohorts_p_values(memory):
    first, second = (
        studied(memory, name, *small_cohort(seed, effect), shuffles=1)
        for name, seed, effect in [("a", 0, 3), ("b", 1, 1)]
    )
    table = memory.replicate("a", "b")
    assert table["feature"].tolist() == first.select()["feature"].tolist()
    p_values = second.select(all=True).set_index("feature")["p_value"][table["feature"]]
    assert_allclose(table["q_value"], stats.false_discovery_control(p_values))


def test_a_ranker_that_adjusts_for_a_batch_is_not_turned_round(memory, said):
    """The batch lowers the features by more than the class raises them, and most cases are in it."""
    is_case = np.arange(40) % 2
    batch = np.where(np.arange(40) < 8, 1 - is_case, is_case)
    matrix = data.matrix(30, 40, effect=0, batch=batch)
    data.store(memory, replace(matrix, values=0.3 * matrix.values + is_case - 4 * batch))

    def adjusted(X, y, sheet):
        design = np.column_stack([np.ones(len(y)), sheet["batch"].astype(float), y == "b"])
        return pd.Series(np.linalg.lstsq(design, X, rcond=None)[0][-1], X.columns)

    experiment = data.resampled(memory, ranker=adjusted, runs=3, covariates="batch", best="abs")
    assert (experiment.ranks()["direction"] == 1).all()
    assert not any("turned" in each for each in said)
    assert set(experiment.consensus(5)["higher_in"]) == {"b"}
