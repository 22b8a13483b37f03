import itertools
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import steadyrank
from steadyrank.errors import ConflictError, InputError, NotFoundError, StoreError
from steadyrank.jobs.recipes import whole_run
from tests.support import data


def settings(experiment):
    return {row.setting: json.loads(row.value) for row in experiment.recipe().itertuples()}


def test_runs_are_stored_whole_with_their_recipe(project):
    data.store(project, data.matrix())
    experiment = data.resampled(project, ranker="svm-1rfe", runs=3, C=2)
    for run in data.runs(data.matrix(), "svm-1rfe", 3, C=2):
        assert data.content(project.client.call(whole_run, "e", run.name)) == data.content(run)
    recorded = {
        "ranker": "svm-1rfe",
        "C": 2,
        "classifier": "logistic",
        "fraction": 0.8,
        "seed": 0,
        "dataset": "data",
    }
    assert recorded.items() <= settings(experiment).items()
    assert experiment.summary().loc[0, ["runs", "universe", "dataset"]].tolist() == [3, 40, "data"]


def test_more_runs_add_the_rest_and_leave_exclusions_alone(project):
    data.store(project, data.matrix())
    stepwise = data.resampled(project, runs=3)
    stepwise.exclude("run-002")
    status = stepwise.resample("data", "t", 5, jobs=1)
    assert status["status"].tolist() == ["skipped"] * 3 + ["added"] * 2
    assert stepwise.restore("run-002")["status"].tolist() == ["restored"]
    assert_frame_equal(stepwise.ranks(), data.resampled(project, "at-once").ranks())


def test_a_stopped_job_keeps_its_runs_and_resumes(memory):
    data.store(memory, data.matrix())
    calls = itertools.count(1)

    def ranker(X, y):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return X[y == "b"].max() + 9

    with pytest.raises(KeyboardInterrupt):
        data.resampled(memory, ranker=ranker)
    assert len(memory.experiment("e").runs()) == 3
    resumed = data.resampled(memory, ranker=ranker)
    assert next(calls) == 10  # Three runs were tried again, and two made.
    assert_frame_equal(resumed.ranks(), data.resampled(memory, "whole", ranker).ranks())


def test_two_rankers_get_the_splits_that_the_table_gives(project):
    data.store(project, data.matrix())
    one, other = (data.resampled(project, each, each, 3, scheme="bootstrap") for each in ("t", "lasso"))
    table = one.splits(runs=4)
    assert_frame_equal(table, other.splits(runs=4))
    assert table.groupby("run")["stored"].all().tolist() == [True, True, True, False]
    sides = table[table["run"] == "run-002"].groupby("role")["sample"].agg(tuple)
    annotation = project.client.call(whole_run, "lasso", "run-002").annotation
    assert (annotation.samples, annotation.tested) == (sides["train"], sides["test"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ranker": "lasso"}, 'ranker is "t", not "lasso"'),
        ({"seed": 1}, "seed is 0, not 1"),
        ({"fraction": 0.5}, "fraction is 0.8, not 0.5"),
        ({"C": 1}, 'classifier is "logistic", not "svm"'),
        ({"drop_samples": "s01"}, "drop_samples is none"),
    ],
)
def test_another_recipe_is_refused(memory, change, message):
    data.store(memory, data.matrix())
    experiment = data.resampled(memory, runs=2)
    with pytest.raises(ConflictError, match=message):
        data.resampled(memory, **change)
    assert len(experiment.runs()) == 2


def test_runs_from_elsewhere_are_not_mixed_in(memory):
    data.store(memory, data.matrix())
    memory.experiment("e", create=True).add_run("mine", ["g001"])
    with pytest.raises(ConflictError, match="made elsewhere"):
        data.resampled(memory)


def test_a_plain_add_cannot_join_the_runs_of_a_recipe(project):
    data.store(project, data.matrix())
    own = data.resampled(project, runs=2)
    project.add_modules("sets", {"first": data.matrix().features[:6], "last": data.matrix().features[-6:]})
    own.enrich("sets", "enriched", jobs=1)
    for name, run, options in [
        ("e", "run-003", {"samples": ["s00", "s01"]}),
        ("e", "run-001", {"replace": True}),
        ("enriched", "run-003", {}),
    ]:
        with pytest.raises(ConflictError, match="Add it to another experiment"):
            project.experiment(name).add_run(run, ["g001"], **options)
    assert project.experiments()["runs"].tolist() == [2, 2]


def test_a_recipe_keeps_its_universe_and_data_set(memory):
    for name in ("data", "other"):
        data.store(memory, data.matrix(), name)
    experiment = data.resampled(memory, runs=2)
    for change in ({"universe": 41}, {"universe": ""}, {"dataset": "other"}, {"dataset": ""}):
        with pytest.raises(ConflictError, match="was made by resample"):
            experiment.configure(**change)
    row = experiment.configure(universe=data.matrix().features, dataset="data", description="Ours")
    assert row.loc[0, ["universe", "dataset", "description"]].tolist() == [40, "data", "Ours"]


def test_a_recipe_that_made_no_run_gives_way_and_its_job_can_store_nothing(project):
    data.store(project, data.matrix())

    def overtaken(X, y):
        data.resampled(project, runs=1)
        return X.max() + 9

    with pytest.raises(ConflictError, match="another recipe meanwhile"):
        data.resampled(project, ranker=overtaken)
    assert project.experiment("e").runs()["ranked_by"].tolist() == ["Welch's t, largest size first"]


def test_an_experiment_keeps_its_samples_when_the_data_set_grows(memory, said):
    matrix = data.matrix()
    dataset = data.store(memory, matrix)
    whole, _ = data.resampled(memory, "whole"), data.resampled(memory, runs=2)
    new = pd.DataFrame(matrix.values[:, :2] + 1, index=matrix.features, columns=["a1", "a2"])
    dataset.append(new, {"a1": "a", "a2": "b"})
    assert_frame_equal(data.resampled(memory).ranks(), whole.ranks())
    assert any("has gained 2 samples" in line for line in said)


def test_groups_and_dropped_samples(memory):
    data.store(memory, data.matrix(patient=[f"p{each // 2}" for each in range(30)]))
    table = data.resampled(memory, group="patient", drop_samples="s00, s01").splits()
    assert table["sample"].min() == "s02"
    patients = table["sample"].str[1:].astype(int) // 2
    assert table.groupby(["run", patients])["role"].nunique().max() == 1
    with pytest.raises(NotFoundError, match='no sample "S3"'):
        data.resampled(memory, "other", drop_samples=["s02", "S3"])


@pytest.mark.parametrize(
    ("ranking", "samples", "message"),
    [
        (["g001"], None, "No training samples"),
        (["TP53"], ["s00", "s01"], '"TP53", which the data set lacks'),
        (["g001"], ["s00", "s01"], 'class "a" with fewer than two'),
        (["g001"], ["s00", "s01", "x"], '"x", which the data set lacks'),
        (["g001"], data.matrix().samples, "leave some samples"),
    ],
)
def test_runs_that_cannot_be_assessed_are_named(memory, ranking, samples, message):
    data.store(memory, data.matrix())
    experiment = memory.experiment("e", create=True)
    experiment.configure(dataset="data")
    experiment.add_run("r", ranking, samples=samples)
    with pytest.raises(InputError, match=message):
        experiment.assess()


def test_the_commands(cli):
    with steadyrank.open() as project:
        data.store(project, data.matrix())
        project.add_modules(
            "sets", {"first": data.matrix().features[:6], "last": data.matrix().features[-6:]}
        )
    resample = ["resample", "e", "--dataset", "data", "--ranker", "svm-rfe", "--C", "10", "--jobs", "1"]
    assert cli(*resample, "--runs", "3").out == "e: 3 runs added\n"
    assert cli(*resample, "--runs", "5").out == "e: 2 runs added, 3 stored already\n"
    assert "another recipe" in cli(*resample, "--scheme", "cv", code=1).err
    assert "--folds goes with" in cli(*resample, "--scheme", "pairs", "--folds", "3", code=2).err
    assert cli("shuffle", "e", "--permutations", "2", "--jobs", "1").out == "e: 2 shuffles added\n"
    assert cli("enrich", "e", "--sets", "sets", "--into", "s", "--jobs", "1").out == "s: 5 runs added\n"
    for command in ("accuracy", "baseline"):
        assert np.isfinite(cli(command, "e", "--k", "3", "--format", "csv").table).all(axis=None)
    assert len(cli("samples", "e", "--format", "csv").table) == 30


def test_a_refused_design_leaves_no_experiment(cli):
    with steadyrank.open() as project:
        data.store(project, data.matrix())
        cli("resample", "e", "--dataset", "data", "--ranker", "t", "--group", "patient", code=1)
        cli("resample", "e", "--dataset", "data", "--ranker", "t", "--fraction", "0.01", code=1)
        assert project.experiments().empty


def test_a_small_study_is_told_how_many_runs_and_shuffles_it_has(memory, said):
    data.store(memory, data.matrix(samples=8, patient=[each // 2 for each in range(8)]))
    experiment = data.resampled(memory, runs=30, group="patient")
    assert (len(experiment.runs()), len(experiment.shuffle(jobs=1))) == (4, 7)
    assert any("only 4 distinct training sets" in line for line in said)
    assert any("only 7 other ways" in line for line in said)
    assert set(experiment.shuffle(jobs=1)["status"]) == {"skipped"}
    with pytest.raises(InputError, match="no shuffle 8"):
        experiment.splits(permutation=8)


def test_threads_give_the_same_as_one(memory):
    data.store(memory, data.matrix())
    one, two = (data.resampled(memory, str(jobs), "limma", 40, jobs=jobs) for jobs in (1, 2))
    for experiment, jobs in ((one, 1), (two, 2)):
        experiment.shuffle(3, jobs=jobs)
    for table in ("ranks", "accuracy", "baseline"):
        assert_frame_equal(getattr(one, table)(), getattr(two, table)(), check_exact=True)


def test_replace_mends_a_damaged_run_and_leaves_the_others(tmp_path):
    with steadyrank.open(tmp_path / "store.db") as project:
        data.store(project, data.matrix())
        ranks = data.resampled(project, runs=3).ranks()
    with closing(sqlite3.connect(tmp_path / "store.db")) as file, file:
        file.execute("UPDATE run_lists SET codes = zeroblob(length(codes)) WHERE run_id = 1")
    with steadyrank.open(tmp_path / "store.db") as project:
        with pytest.raises(StoreError, match="damaged"):
            project.experiment("e").ranks()
        status = project.experiment("e").resample("data", "t", 3, replace=True)["status"]
        assert status.tolist() == ["added", "skipped", "skipped"]
        assert_frame_equal(project.experiment("e").ranks(), ranks)


def test_test_errors_are_the_same_when_the_rows_are_made_in_pieces(memory, monkeypatch):
    data.store(memory, data.matrix())
    whole, pieces = (memory.experiment(name, create=True) for name in ("whole", "pieces"))
    whole.resample("data", "t", 3, jobs=1)
    monkeypatch.setattr("steadyrank.analysis.classifiers._ROWS_AT_ONCE", 7)
    pieces.resample("data", "t", 3, jobs=1)
    pd.testing.assert_frame_equal(pieces.accuracy(), whole.accuracy(), check_exact=True)
