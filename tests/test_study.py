from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import steadyrank
from steadyrank.errors import ConflictError, InputError, UsageError
from steadyrank.jobs.recipes import from_table
from tests.support import data

TRUE = {"g000", "g001", "g002"}


def inputs(matrix):
    return data.frame(matrix), matrix.sample_table().reset_index()


@pytest.mark.slow
def test_a_study_is_its_steps_and_resumes(project):
    values, sheet = inputs(data.matrix(sex=list("FFMM") * 7 + ["F", "M"]))
    options = {"class_column": "class", "reference": "b", "covariates": ["sex"], "runs": 6}
    options["labels"] = {name: name.upper() for name in values.index}
    found = project.study("trial", values, sheet, **options)
    assert set(found["feature"]) >= TRUE
    assert found["higher_in"][0] == "b"
    assert list(found.columns[:3]) == ["rank", "feature", "label"]

    steps = project.experiment("steps", create=True)
    steps.resample("trial", "limma", 6, scheme="pairs", covariates="sex")
    steps.shuffle(19)
    assert_frame_equal(found, steps.select())

    changes = len(project.experiment("trial").history())
    assert_frame_equal(project.study("trial", values, sheet, **options), found)
    assert len(project.experiment("trial").history()) == changes


@pytest.mark.slow
def test_the_command_prints_the_list_and_writes_the_report(cli):
    values, sheet = inputs(data.of_kind("survival", samples=60))
    values.to_csv("values.csv")
    sheet.to_csv("sheet.csv", index=False)
    words = ["study", "trial", "values.csv", "--samples", "sheet.csv", "--time", "days", "--event", "died"]
    assert "ends in .html" in cli(*words, "-o", "list.csv", code=2).err
    assert not Path("steadyrank.db").exists()
    table = cli(*words, "-o", "trial.html", "--format", "csv").table
    assert set(table["feature"]) >= TRUE
    assert "g000" in Path("trial.html").read_text()
    with steadyrank.open() as project:
        trial = project.experiment("trial")
        recipe = from_table(trial.recipe())
        assert (recipe.ranker.name, recipe.splitting.scheme) == ("cox", "pairs")
        assert trial.shuffles()["runs"].tolist() == [10] * 19


def test_a_stricter_level_gets_the_shuffles_that_it_takes(memory):
    data.store(memory, data.matrix(effect=3), "trial")
    assert set(memory.study("trial", runs=2, fdr=0.04, by="statistic")["feature"]) >= TRUE
    assert len(memory.experiment("trial").shuffles()) == 49


def test_three_against_three_is_subsampled(memory, said):
    data.store(memory, data.matrix(samples=6, effect=30), "trial")
    assert set(memory.study("trial")["feature"]) >= TRUE
    assert memory.experiment("trial").shuffles()["runs"].tolist() == [9] * 9
    with pytest.raises(InputError, match='scheme="subsample"'):
        memory.study("trial", scheme="pairs", replace=True)


def test_corrected_data_need_replace_which_renews_everything(memory):
    right = data.matrix()
    memory.study("trial", *inputs(data.relabelled(right, sorted(right.classes))), runs=4)
    with pytest.raises(ConflictError, match="replace=True"):
        memory.study("trial", *inputs(right), runs=4)
    assert_frame_equal(
        memory.study("trial", *inputs(right), runs=4, replace=True),
        memory.study("new", *inputs(right), runs=4),
    )


def test_a_function_serves_for_the_runs_and_the_shuffles(memory):
    def ranker(X, y):
        return X[y == "b"].mean()

    found = memory.study("trial", *inputs(data.matrix()), ranker=ranker, best="abs", runs=4, jobs=1)
    assert set(found["feature"]) >= TRUE
    with pytest.raises(UsageError, match="go with a matrix"):
        memory.study("trial", samples=pd.DataFrame())
