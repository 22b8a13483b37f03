"""A plan is filled in from the stored recipe, and is checked whole before any work."""

import json
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import update

from steadyrank import ConflictError, InputError, UsageError
from steadyrank.manage import datasets
from steadyrank.store import tables
from tests.support import data

AGES = np.random.default_rng(0).integers(20, 80, 30)


def settings(experiment):
    return {name: json.loads(value) for name, value in experiment.recipe().to_numpy()}


def with_recipe(project, name, **changes):
    """As an earlier release would have recorded it."""
    changed = settings(project.experiment(name)) | changes | {"software": {"steadyrank": "0.1.0"}}
    with project.client.store.write() as connection:
        connection.execute(update(tables.experiments).filter_by(name=name).values(recipe=changed))


@pytest.mark.parametrize(
    ("name", "options", "is_category"),
    [
        ("age", {}, False),
        ("age_of_patient", {}, False),
        ("days_since_run", {}, False),
        ("batch", {}, True),
        ("Plate ID", {}, True),
        ("age", {"factors": "age"}, True),
        ("pen", {"group": "pen"}, True),
    ],
)
def test_only_a_whole_name_or_an_option_makes_whole_numbers_categories(memory, name, options, is_category):
    data.store(memory, data.matrix(samples=48, **{name: np.arange(48) // 6}))
    recipe = settings(data.resampled(memory, ranker="limma", runs=1, covariates=name, **options))
    assert recipe["strata"] == [name] * is_category


def test_a_stored_recipe_keeps_its_types_until_it_is_made_anew(memory):
    data.store(memory, data.matrix(samples=48, scan_batch=np.arange(48) // 6))
    data.resampled(memory, ranker="limma", runs=2, covariates="scan_batch", factors="scan_batch")
    assert settings(data.resampled(memory, ranker="limma", runs=3, covariates="scan_batch"))["strata"]
    anew = data.resampled(memory, ranker="limma", runs=3, covariates="scan_batch", replace=True)
    assert settings(anew)["strata"] == []
    with pytest.raises(ConflictError, match="another recipe: strata"):
        data.resampled(memory, ranker="limma", factors="scan_batch")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([">89", *AGES[1:]], 'holds ">89", which is no number'),
        ([">89", *(AGES[1:] // 6)], 'holds ">89", which is no number'),
        (
            [f"2020-03-{day:02d}" for day in range(1, 31)],
            "holds dates, so each of its 30 values is a category",
        ),
        ([f"{day}/3/2020" for day in range(1, 31)], "holds dates"),
        ([f"tube {day}" for day in range(30)], "holds text or codes"),
        (["x", "y"] * 15, 'The outcome "class" follows from "column"'),
    ],
)
def test_a_useless_covariate_is_refused_with_its_real_cause(memory, cells, cause):
    data.store(memory, data.matrix(column=cells))
    with pytest.raises(InputError, match=cause):
        data.resampled(memory, ranker="limma", covariates="column")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ranker": "lasso", "by": "statistic"}, "has no test statistic"),
        ({"ranker": "lasso", "permutations": 5}, "takes at least 9 shuffles"),
        ({"ranker": "lasso", "runs": 1}, "at least 2"),
    ],
)
def test_a_study_that_cannot_end_in_a_selection_does_not_begin(project, options, cause):
    data.store(project, data.matrix())
    with pytest.raises(UsageError, match=cause):
        project.study("data", output="report.html", **options)
    assert project.experiments().empty
    assert not Path("report.html").exists()


def test_resample_and_study_extend_each_other(project):
    data.store(project, data.matrix(age=AGES))
    project.study("data", runs=4, covariates="age", seed=3, drop_samples="s00", permutations=9, jobs=1)
    experiment = project.experiment("data")
    before = settings(experiment)
    assert experiment.resample(runs=6, jobs=1)["status"].tolist() == ["skipped"] * 4 + ["added"] * 2
    assert settings(experiment) == before
    assert before["scheme"] == "pairs"

    experiment.resample(ranker="svm-1rfe", runs=4, C=3, fraction=0.6, covariates=[], replace=True, jobs=1)
    project.study("data", runs=5, permutations=9, jobs=1)
    now = settings(experiment)
    assert [now[key] for key in ("ranker", "C", "scheme", "fraction", "seed")] == [
        "svm-1rfe",
        3,
        "subsample",
        0.6,
        3,
    ]
    assert settings(data.resampled(project, "new"))["scheme"] == "subsample"


def test_a_function_is_asked_for_again_but_not_its_settings(memory):
    def difference(X, y):
        return X[y == "b"].mean() - X[y == "a"].mean()

    data.store(memory, data.matrix())
    experiment = data.resampled(memory, ranker=difference, runs=2, best="abs", standardise=False)
    with pytest.raises(UsageError, match="Pass it again"):
        experiment.resample(runs=3)
    assert experiment.resample(ranker=difference, runs=3, jobs=1)["status"].tolist()[-1] == "added"
    with pytest.raises(UsageError, match="is required"):
        memory.experiment("new", create=True).resample()


def test_a_study_fetches_its_matrix_once(memory, monkeypatch):
    data.store(memory, data.matrix())
    asked, run = [], memory.client.run
    monkeypatch.setattr(
        memory.client, "run", lambda operation, given: asked.append(operation) or run(operation, given)
    )
    memory.study("data", runs=4, jobs=1)
    assert asked.count(datasets.stored_matrix) == 1


@pytest.mark.parametrize("earlier", ["solver", "splits"])
def test_what_cannot_be_made_again_still_answers_but_is_not_extended(memory, earlier):
    data.store(memory, data.matrix())
    experiment = data.resampled(memory, ranker="lasso", runs=3)
    answer = experiment.consensus(), experiment.splits()[["run", "sample", "role"]]
    with_recipe(memory, "e", **{"intercept_scaling": 10.0} if earlier == "solver" else {"seed": 1})
    assert experiment.consensus().equals(answer[0])
    assert experiment.splits()[["run", "sample", "role"]].equals(answer[1])
    for extend in (lambda: experiment.resample(runs=4), experiment.shuffle):
        with pytest.raises(ConflictError, match=r"(?s)cannot be made again.*Start anew: .*replace=True"):
            extend()
    assert set(experiment.resample(runs=3, replace=True, jobs=1)["status"]) == {"added"}


def test_frequency_does_not_depend_on_the_rows_that_are_shown(memory):
    data.store(memory, data.matrix(120)), data.store(memory, data.matrix(120, effect=0, seed=1), "noise")
    for name in ("data", "noise"):
        k = len(memory.study(name, runs=10, jobs=1)) or 50
        assert (k == 50) == (name == "noise")
        experiment = memory.experiment(name)
        ranks = experiment.ranks()
        share = (ranks["rank"] <= k).groupby(ranks["feature"]).mean()
        for shown in (experiment.select(k=1), experiment.select(k=20), experiment.select(all=True)):
            assert shown["frequency"].tolist() == share[shown["feature"]].tolist()
