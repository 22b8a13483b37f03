"""Whether a ranker may extend or shuffle an experiment is found out by running it."""

import random

import numpy as np
import pandas as pd
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

from steadyrank.errors import ConflictError, InputError
from steadyrank.jobs.recipes import from_table
from tests.support import data


@pytest.fixture
def stored(memory):
    data.store(memory, data.matrix(effect=1))
    return memory


def difference(X, y):
    return X[y == "b"].mean() - X[y == "a"].mean()


def test_a_swapped_class_is_refused_and_an_unused_new_column_is_not(stored):
    settings = {"model": RidgeClassifier, "table": pd.DataFrame({"weight": np.ones(40)})}

    def ranker(X, y):
        return settings["model"]().fit(X, y).coef_.ravel() * settings["table"]["weight"].to_numpy()

    experiment = data.resampled(stored, ranker=ranker, runs=2, best="abs")
    settings["table"]["remark"] = "new"
    data.resampled(stored, ranker=ranker, runs=3, best="abs")
    settings["model"] = LogisticRegression
    for attempt in (
        lambda: data.resampled(stored, ranker=ranker, runs=3, best="abs"),
        lambda: data.resampled(stored, ranker=ranker, runs=5, best="abs"),
        lambda: experiment.shuffle(1, ranker=ranker, jobs=1),
    ):
        with pytest.raises(ConflictError, match="gives another list for run-001"):
            attempt()
    assert (len(experiment.runs()), len(experiment.shuffles())) == (3, 0)

    data.resampled(stored, ranker=ranker, runs=2, best="abs", replace=True)
    assert_frame_equal(experiment.ranks(), data.resampled(stored, "new", ranker, 2, best="abs").ranks())


def test_another_model_for_the_test_errors_is_refused(stored):
    data.resampled(stored, runs=2, classifier=KNeighborsClassifier(1))
    data.resampled(stored, runs=3, classifier=KNeighborsClassifier(1, n_jobs=1))
    with pytest.raises(ConflictError, match="other test errors"):
        data.resampled(stored, runs=4, classifier=RidgeClassifier())


def test_the_global_generators_are_seeded_for_each_run_and_left_as_they_were(stored):
    def ranker(X, y):
        return difference(X, y) + np.random.normal(size=40) * random.random()  # noqa: NPY002

    states = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    data.resampled(stored, ranker=ranker, runs=2, best="abs")
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states  # noqa: NPY002
    stepwise, at_once = (data.resampled(stored, name, ranker, 4, best="abs") for name in ("e", "other"))
    assert_frame_equal(stepwise.ranks(), at_once.ranks())


def test_a_ranker_that_differs_from_itself_is_told_at_once_and_goes_no_further(stored, said):
    generator = np.random.default_rng(0)

    def ranker(X, y):
        return generator.normal(size=40)

    experiment = data.resampled(stored, ranker=ranker, runs=2, best="abs")
    assert any(line.startswith("Warning: The ranker gives two lists") for line in said)
    with pytest.raises(ConflictError, match="two lists for the same samples and seed"):
        experiment.shuffle(1, ranker=ranker, jobs=1)


@pytest.mark.parametrize("as_table", [False, True])
def test_a_ranker_that_takes_the_outcome_from_outside_is_not_shuffled(stored, as_table):
    outside = pd.Series(data.matrix().classes, data.matrix().samples)

    def ranker(X, y):
        scores = difference(X, outside[X.index])
        return scores.to_frame("t") if as_table else scores

    experiment = data.resampled(stored, ranker=ranker, best="abs")
    with pytest.raises(InputError, match="same list for run-001 when the outcome is shuffled"):
        experiment.shuffle(ranker=ranker, jobs=1)
    assert experiment.shuffles().empty


def test_the_recipe_keeps_the_text_and_the_packages(stored):
    def ranker(X, y):
        return difference(X, y) * RidgeClassifier().alpha

    procedure = from_table(data.resampled(stored, ranker=ranker, best="abs").recipe()).ranker
    assert (procedure.name, procedure.software["scikit-learn"]) == ("ranker", sklearn.__version__)
    assert procedure.source.startswith("def ranker(X, y):\n    return difference(X, y)")
    assert "def difference(X, y):" in procedure.source
    assert "class RidgeClassifier" not in procedure.source
