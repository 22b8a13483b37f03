"""What an export, or a store after `dataset delete`, still tells of single samples: nothing."""

import gzip
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import select

import steadyrank
from steadyrank import ConflictError, InputError, synthetic
from steadyrank.store import tables
from tests.support import data, saved

pytestmark = pytest.mark.slow


def cohort(prefix="patient", seed=0, samples=24):
    made = data.matrix(60, samples, seed=seed)
    return replace(made, samples=[f"{prefix}-{name}" for name in made.samples])


def studied(project, name="e", dataset="data", **options):
    experiment = data.resampled(project, name, "t", 6, dataset, **{"scheme": "pairs"} | options)
    experiment.shuffle(9, jobs=1)
    return experiment


def from_elsewhere(project, name="outside", dataset="data"):
    """The runs of "e" as another program would have stored them, with test errors from `assess`."""
    made, outside = project.experiment("e"), project.experiment(name, create=True)
    splits = made.splits().query("role == 'train'")
    outside.add_runs(made.ranks()[["run", "feature", "rank"]], samples=splits[["run", "sample"]])
    outside.configure(dataset=dataset)
    outside.assess()
    return outside


def opened(file, name="export.db"):
    Path(name).write_bytes(file.content)
    return steadyrank.open(name)


def every_cell(project):
    with project.client.store.read() as connection:
        return repr([connection.execute(select(each)).all() for each in tables.metadata.sorted_tables])


def answers(experiment):
    return [
        experiment.accuracy().drop(columns="chance"),
        experiment.stability(),
        experiment.select(method="stabsel", k=5, assumption="r-concave").loc[:, :"share_up"],
    ]


def test_an_export_keeps_the_intervals_and_the_selection_but_no_sample(local):
    data.store(local, cohort())
    experiment, outside = studied(local, drop_samples="patient-s03"), from_elsewhere(local)
    file = local.export(["e", "outside"])
    assert b"patient" not in file.content
    with opened(file) as exported:
        for original in (experiment, outside):
            for before, after in zip(
                answers(original), answers(exported.experiment(original.name)), strict=True
            ):
                pd.testing.assert_frame_equal(before, after)
        assert exported.experiment("outside").accuracy()["ci_low"].notna().all()
        pd.testing.assert_frame_equal(exported.experiment("e").select(), experiment.select())
        pd.testing.assert_frame_equal(exported.compare(["e", "outside"]), local.compare(["e", "outside"]))
        assert exported.experiment("e").samples().empty
        assert "in 23 samples, after 1 sample had been left out" in exported.report("e").content.decode()
    with closing(sqlite3.connect("export.db")) as raw:
        assert set(raw.execute("SELECT samples, tested, missed FROM annotations")) == {(None, None, None)}
        outlines = [json.loads(each) for (each,) in raw.execute("SELECT outline FROM annotations")]
    assert {tuple(each) for each in outlines} == {("key", "drawn", "trained", "tested", "apart_from")}
    assert not any(each["key"].encode() in local.export("e").content for each in outlines)


def test_a_recipe_loses_its_splits_and_the_names_in_its_ranker(memory):
    def ranker(X, y):
        return X.drop("patient-s01", errors="ignore").std() + 1

    data.store(memory, cohort())
    data.resampled(memory, "own", ranker, 2)
    data.resampled(memory, "planned", "external", 4)
    file = memory.export(["own", "planned"])
    assert b"patient-" not in file.content
    with closing(sqlite3.connect(":memory:")) as raw:
        raw.deserialize(file.content)
        recipes = [json.loads(each) for (each,) in raw.execute("SELECT recipe FROM experiments")]
    assert [(each["samples"], each["training"]) for each in recipes] == [([], [])] * 2
    assert 'X.drop("…", errors="ignore")' in recipes[0]["source"]


@pytest.mark.parametrize("second", [{}, {"seed": 5}, {"drop_samples": "patient-s00"}])
def test_two_exports_of_one_cohort_do_not_replicate_each_other(memory, second):
    data.store(memory, cohort())
    studied(memory, "a"), studied(memory, "b", **second)
    with steadyrank.open(":memory:") as reader:
        for name in "ab":
            memory.export(name, f"{name}.db")
            reader.import_experiments(f"{name}.db")
        with pytest.raises(InputError, match="share samples, as the digests of their cohorts show"):
            reader.replicate("a", "b")
    memory.import_experiments("b.db", prefix="back-")
    with pytest.raises(InputError, match="share samples"):
        memory.replicate("a", "back-b")


def test_the_overlap_of_other_cohorts_is_unknown_without_their_data(memory, said):
    data.store(memory, cohort()), data.store(memory, cohort(seed=1), "namesakes")
    studied(memory, "a"), studied(memory, "b", "namesakes")
    with opened(memory.export(["a", "b"])) as exported:
        assert exported.replicate("a", "b")["replicated"].sum() == 3
    assert any('The overlap of "a" and "b" is unknown' in each for each in said)


def test_an_export_of_format_0002_opens_whole_and_is_known_by_its_digest(memory):
    Path("old.db").write_bytes(gzip.decompress((saved.STORES / "0002-export.db.gz").read_bytes()))
    memory.import_experiments("old.db", prefix="old-")
    memory.add_dataset("cohort", *synthetic.make(3, 60, samples=16))
    again = data.resampled(memory, "welch", "t", 4, "cohort", scheme="pairs")
    again.shuffle(9, jobs=1)
    old, new = memory.experiment("old-welch").select(all=True), again.select(all=True, by="statistic")
    pd.testing.assert_frame_equal(old.loc[:, :"share_up"], new.loc[:, :"share_up"])
    with pytest.raises(InputError, match="share samples"):
        memory.replicate("welch", "old-welch")


@pytest.mark.parametrize("parting", ["export", "delete"])
def test_what_was_out_of_date_stays_so_without_its_data(memory, said, parting):
    data.store(memory, cohort())
    studied(memory), from_elsewhere(memory)
    data.store(memory, cohort(seed=1), replace=True)
    if parting == "delete":
        memory.dataset("data").delete(force=True)
    with opened(memory.export(["e", "outside"])) as exported:
        for project in (memory, exported):
            with pytest.raises(ConflictError, match='"e" is out of date'):
                project.experiment("e").select()
            said.clear()
            assert project.experiment("outside").accuracy().empty
            assert "test errors of 6 runs are out of date" in said[0]


@pytest.mark.parametrize("with_data", [False, True])
def test_runs_of_gene_sets_stay_out_of_date_without_their_source(memory, said, with_data):
    data.store(memory, cohort())
    source = data.resampled(memory, runs=3)
    memory.add_modules("sets", {f"set{at}": [f"g{each:03d}" for each in range(at, at + 9)] for at in (0, 20)})
    source.enrich("sets", "pathways", permutations=100, jobs=1)
    memory.experiment("pathways").mark("fresh")
    source.exclude("run-002")
    memory.experiment("pathways").configure(description="later")
    with opened(memory.export("pathways", with_data=with_data)) as exported:
        said.clear()
        exported.experiment("pathways").stability(as_of="fresh")
        assert not any("out of date" in each for each in said)
        exported.experiment("pathways").stability()
        assert any('"pathways" is out of date' in each for each in said)


@pytest.mark.parametrize("mistake", ["linked", "resampled", "same name"])
def test_a_cohort_that_was_there_by_mistake_stays_behind(local, mistake):
    wrong = "data" if mistake == "same name" else "wrong"
    data.store(local, cohort("stranger", seed=1), wrong)
    if mistake == "resampled":
        data.resampled(local, dataset=wrong)
    else:
        local.experiment("e", create=True).configure(dataset=wrong)
    data.store(local, cohort(), replace=True)
    experiment = studied(local, replace=True)
    file = local.export("e", with_data=True)
    assert b"stranger" not in file.content
    with opened(file) as exported:
        assert exported.dataset_list()["dataset"].tolist() == ["data"]
        assert exported.db_check()["ok"].all()
        pd.testing.assert_frame_equal(exported.experiment("e").samples(), experiment.samples())


def test_the_data_of_a_mark_goes_along_even_if_its_name_has_moved_on(memory):
    data.store(memory, cohort("first"), "pilot")
    studied(memory, dataset="pilot").mark("submitted")
    data.store(memory, cohort("stranger", seed=2), "pilot", replace=True)
    data.store(memory, cohort(seed=1))
    experiment = studied(memory, replace=True)
    file = memory.export("e", "export.db", with_data=True)
    assert b"stranger" not in file.content
    with steadyrank.open(":memory:") as reader:
        reader.import_experiments("export.db")
        then = reader.experiment("e").samples(as_of="submitted")
    pd.testing.assert_frame_equal(then, experiment.samples(as_of="submitted"))


def test_deleting_a_data_set_takes_its_samples_out_of_every_version(local):
    data.store(local, cohort()), data.store(local, cohort("other", seed=1), "second")
    experiment, outside = studied(local), from_elsewhere(local)
    outside.configure(dataset="")
    data.resampled(local, "moved"), data.resampled(local, "planned", "external")
    moved = data.resampled(local, "moved", dataset="second", replace=True)
    before, kept = answers(experiment), moved.samples()
    with pytest.raises(ConflictError, match=r'(?s)the experiment "outside".*lose their samples'):
        local.dataset("data").delete()
    local.dataset("data").delete(force=True)
    assert "patient" not in every_cell(local)
    if path := local.client.store.target.path:
        assert b"patient" not in path.read_bytes()
    for one, other in zip(before, answers(experiment), strict=True):
        pd.testing.assert_frame_equal(one, other)
    pd.testing.assert_frame_equal(moved.samples(), kept)
    assert local.db_check()["ok"].all()


def test_an_unlinked_experiment_keeps_names_that_another_data_set_has(memory):
    data.store(memory, cohort()), data.store(memory, cohort(), "twin")
    typed = memory.experiment("typed", create=True)
    typed.add_run("r", ["g000", "g001"], samples=["patient-s00", "patient-s01", "patient-s02"])
    memory.dataset("data").delete()
    assert memory.dataset("twin").extreme("typed")["runs"][0] == 1
    with pytest.raises(ConflictError, match='the experiment "typed"'):
        memory.dataset("twin").delete()


def test_only_the_same_data_can_be_linked_again(memory):
    data.store(memory, cohort())
    experiment = studied(memory)
    splits = experiment.splits()
    memory.dataset("data").delete(force=True)
    data.store(memory, cohort(seed=1))
    with pytest.raises(ConflictError, match="not what its runs were made from"):
        experiment.configure(dataset="data")
    data.store(memory, cohort(), replace=True)
    experiment.configure(dataset="data")
    pd.testing.assert_frame_equal(experiment.splits(), splits)
    assert data.resampled(memory, runs=8, scheme="pairs").summary()["runs"][0] == 8


def test_revert_with_data_sets_labels_back_too(local):
    data.store(local, cohort())
    experiment = data.resampled(local)
    experiment.mark("unlabelled")
    data.store(local, replace(cohort(), labels={"g000": "CST3"}))
    assert 'data set "data" set back' in experiment.revert("unlabelled", with_data=True)["detail"][0]
    assert local.dataset("data").matrix().labels == {}


@pytest.mark.parametrize("with_runs", [False, True])
def test_revert_never_links_another_cohort_that_has_the_name(local, said, with_runs):
    data.store(local, cohort())
    experiment = local.experiment("e", create=True)
    if with_runs:
        experiment.add_run("r", ["g000", "g001"])
    experiment.configure(dataset="data")
    experiment.mark("linked")
    experiment.configure(dataset="", description="later")
    local.dataset("data").delete(force=True)
    data.store(local, cohort("stranger", seed=1))
    assert "data set" not in experiment.revert("linked", with_data=True)["detail"][0]
    assert experiment.summary()["dataset"].isna().all()
    assert any("has been deleted, and cannot come back" in each for each in said)
