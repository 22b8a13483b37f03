import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from steadyrank.errors import ConflictError, InputError, UsageError
from steadyrank.jobs.storing_shuffles import store_shuffled_runs
from tests.support import data


def relabelled(experiment, matrix, permutation):
    classes = experiment.splits(permutation=permutation).groupby("sample")["class"].first()
    return data.relabelled(matrix, classes[matrix.samples])


@pytest.mark.slow
def test_a_shuffle_is_the_whole_experiment_on_relabelled_samples(project):
    matrix = data.matrix(effect=0.5)
    data.store(project, matrix)
    experiment = data.resampled(project)
    experiment.shuffle(3, jobs=1)
    nulls = []
    for permutation in (1, 2, 3):
        data.store(project, relabelled(experiment, matrix, permutation), f"null{permutation}")
        null = project.experiment(f"null{permutation}", create=True)
        null.resample(f"null{permutation}", "t", 5, jobs=1)
        nulls.append(null.stability()["canberra_norm"])
    observed, table = experiment.stability()["canberra_norm"].to_numpy(), experiment.baseline()
    assert table["canberra_norm"].tolist() == observed.tolist()
    assert table[["null_low", "null_median", "null_high"]].T.to_numpy() == pytest.approx(
        np.sort(nulls, axis=0)
    )
    assert table["p_value"].tolist() == ((1 + np.sum(nulls <= observed + 1e-9, axis=0)) / 4).tolist()


@pytest.mark.slow
def test_shuffled_runs_from_another_tool_give_the_same_baseline(project):
    matrix = data.matrix()
    data.store(project, matrix)
    own, other = data.resampled(project), data.resampled(project, "other")
    own.shuffle(1, jobs=1)
    recipe = json.loads(other.recipe().set_index("setting")["value"]["id"])
    project.client.call(
        store_shuffled_runs, "other", recipe, 1, data.runs(relabelled(other, matrix, 1), "t", 5)
    )
    assert_frame_equal(own.baseline(), other.baseline())


@pytest.mark.slow
def test_signal_beats_every_shuffle_and_noise_does_not(memory):
    p_values = []
    for seed, effect in enumerate([3, 0, 0, 0, 0, 0, 0]):
        data.store(memory, data.matrix(effect=effect, seed=seed), replace=True)
        experiment = data.resampled(memory, f"e{seed}", runs=10, fraction=0.5)
        experiment.shuffle(jobs=1)
        p_values.append(experiment.baseline(k=3)["p_value"][0])
    assert p_values[0] == 0.05
    assert np.mean(p_values[1:]) == pytest.approx(0.525, abs=0.25)


def test_shuffles_resume_and_catch_up_with_new_runs(memory, said):
    data.store(memory, data.matrix())
    experiment = data.resampled(memory, runs=3)
    experiment.shuffle(2, jobs=1)
    assert experiment.shuffle(3, jobs=1)["status"].tolist() == ["skipped", "skipped", "added"]
    data.resampled(memory, runs=6).baseline()
    assert any("against the first 3 real ones" in line for line in said)
    experiment.shuffle(2, jobs=1)
    assert experiment.shuffles()["runs"].tolist() == [6, 6, 6]


@pytest.mark.parametrize("cost", [1e-4, 0.1])
def test_shuffles_whose_lists_are_empty_give_no_p_value(memory, cost):
    data.store(memory, data.matrix(effect=5))
    experiment = data.resampled(memory, ranker="lasso", C=cost)
    experiment.shuffle(2, jobs=1)
    table = experiment.baseline()
    assert table.empty == (cost < 0.1)
    assert table["p_value"].isna().all()


def test_own_code_must_be_passed_again(memory):
    def ranker(X, y):
        return X[y == "b"].mean()

    data.store(memory, data.matrix())
    experiment = data.resampled(memory, ranker=ranker, best="abs")
    with pytest.raises(UsageError, match="Pass it again"):
        experiment.shuffle(1)
    with pytest.raises(ConflictError, match="gives another list"):
        experiment.shuffle(1, ranker=lambda X, y: X.std())
    assert len(experiment.shuffle(1, ranker=ranker, jobs=1)) == 1


def test_outside_runs_cannot_be_shuffled_here(golub):
    with pytest.raises(InputError, match="was not made by"):
        golub.experiment("golub").shuffle()
