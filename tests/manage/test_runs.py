"""Adding, retrying, replacing, excluding and deleting, on every kind of store."""

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import func, select

from steadyrank import ConflictError, InputError, LimitError, NotFoundError, example, limits
from steadyrank.operations.columns import TEXT
from steadyrank.store import tables
from steadyrank.store.experiment import batch

GENES = [f"g{number}" for number in range(60)]


def limma(t):
    return pd.DataFrame({"t": t, "P.Value": 1 / (1 + np.abs(t))}, index=["NA", "007", "ünï/cöde"])


@pytest.fixture
def trial(project):
    return project.experiment('a trial\'s "name"', create=True)


def test_a_run_comes_back_as_it_went_in(trial):
    trial.add_run("r/1", limma([1.0, -np.inf, np.nan]), meta={"seed": 7})
    trial.add_run("r/2", ["007"])
    right = pd.DataFrame(
        {
            "run": ["r/1", "r/1", "r/1", "r/2"],
            "feature": ["007", "NA", "ünï/cöde", "007"],
            "rank": pd.array([1, 2, None, 1], "Int64"),
            "score": [0, 0.5, np.nan, np.nan],
            "direction": pd.array([-1, 1, None, None], "Int64"),
        }
    ).astype({"run": TEXT, "feature": TEXT})
    pd.testing.assert_frame_equal(trial.ranks(), right)
    pd.testing.assert_frame_equal(trial.ranks(run="r/1"), right.head(3))
    runs = trial.runs()
    assert runs["seed"].fillna("none").tolist() == ["7", "none"]
    assert abs(runs["added"][0] - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=10)


def test_a_retry_is_skipped_and_other_content_needs_replace(trial):
    trial.add_run("r", limma([1.0, 2, 3]), meta={"job": 1})
    assert trial.add_run("r", limma([1.0, 2, 3])[::-1], meta={"job": 2})["status"].tolist() == ["skipped"]
    for other in ([1.0, 2, 4], [-1.0, -2, -3]):
        with pytest.raises(ConflictError, match=r"other content\. Nothing was stored\.\nGive replace=True"):
            trial.add_runs({"new": GENES, "r": limma(other)})
    assert trial.runs()[["run", "job"]].to_numpy().tolist() == [["r", "1"]]
    assert trial.summary()["features"][0] == 3

    assert trial.add_run("r", ["x"], replace=True)["status"].tolist() == ["replaced"]
    assert trial.ranks()["feature"].tolist() == ["x"]
    assert trial.summary()["features"][0] == 1


def test_an_exclusion_outlasts_a_retry_and_a_replacement(trial, said):
    trial.add_runs({"r2": ["a"], "r10": ["b"]})
    assert trial.exclude("r2", reason="mislabelled")["status"].tolist() == ["excluded"]
    assert trial.exclude("r2")["status"].tolist() == ["unchanged"]
    trial.add_run("r2", ["c"], replace=True)
    assert 'Still excluded: "r2"' in said[-1]
    assert trial.runs().fillna("")[["run", "excluded", "reason"]].to_numpy().tolist() == [
        ["r2", True, "mislabelled"],
        ["r10", False, ""],
    ]
    assert trial.consensus()["feature"].tolist() == trial.ranks()["feature"].tolist() == ["b"]

    with pytest.raises(NotFoundError, match=r'no run "r100"\. Closest: "r10"'):
        trial.restore(["r2", "r100"])
    assert trial.summary()[["runs", "excluded"]].iloc[0].tolist() == [1, 1]
    trial.restore("r2")
    assert trial.runs()["reason"].isna().all()


def test_samples_and_errors_attach_once_and_change_only_on_request(trial):
    trial.add_run("r", ["a"], samples=["S2", "S1"])
    assert trial.add_run("r", ["a"], samples=["S1", "S2"])["status"].tolist() == ["skipped"]
    assert trial.annotate(errors={"r": {10: 0.25}})["status"].tolist() == ["annotated"]
    assert trial.annotate(samples={"r": ["S1", "S2"]}, errors={"r": {10: 0.25}})["status"].tolist() == [
        "unchanged"
    ]
    with pytest.raises(ConflictError, match="other training samples"):
        trial.annotate(samples={"r": ["S3"]})
    assert trial.annotate(samples={"r": ["S3"]}, replace=True)["status"].tolist() == ["annotated"]
    with pytest.raises(InputError, match='for the runs "r", not for "s"'):
        trial.add_run("s", ["a"], samples={"r": ["S1"]})
    assert len(trial.runs()) == 1


def test_errors_that_were_measured_go_with_the_training_samples(project):
    golub = example.load(project)
    golub.exclude([f"run-{number:02}" for number in range(3, 21)])
    golub.assess()
    golub.annotate(samples={"run-01": [f"S{number:02}" for number in range(5, 35)]}, replace=True)
    assert golub.accuracy(k=10)["runs"].tolist() == [1]
    assert golub.assess()["run"].tolist() == ["run-01"]


def test_add_warns_of_copies_other_rules_and_strange_names(trial, said):
    scores = pd.Series(np.arange(60) / 60, GENES, name="pvalue")
    trial.add_runs({"a": scores, "b": 1 - scores})
    assert not any("Warning" in each for each in said)
    trial.add_runs(
        {"copy": scores / 2, "listed": GENES[5:], "probes": scores.rename(lambda gene: f"{gene}_at")}
    )
    warnings = "\n".join(said)
    assert '"copy" is a copy of "a"' in warnings
    assert '"listed": ranked by another rule' in warnings
    assert '"probes": few feature names' in warnings


def test_rename_describe_and_link(project, trial):
    project.experiment("other", create=True)
    with pytest.raises(ConflictError, match="already an experiment"):
        trial.configure(rename="other")
    with pytest.raises(NotFoundError, match="no data set"):
        trial.configure(dataset="absent", description="lost")
    project.add_dataset("data", pd.DataFrame({"S1": [1.0], "S2": [2.0]}, ["g"]), {"S1": "a", "S2": "b"})
    trial.configure(rename="новый", dataset="data", description="two\nlines")
    listed = project.experiments().fillna({"dataset": "", "description": ""})
    assert listed[["experiment", "dataset", "description"]].to_numpy().tolist() == [
        ["other", "", ""],
        ["новый", "data", "two\nlines"],
    ]
    assert trial.configure(dataset="", description="")[["dataset", "description"]].isna().all(axis=None)
    with pytest.raises(NotFoundError, match='Closest: "other"'):
        project.experiment("Othr")


def test_delete_leaves_nothing_behind(local):
    trial = local.experiment("trial", create=True)
    trial.add_runs({"a": GENES, "b": GENES[::-1]}, samples={"a": ["S1"], "b": ["S2"]})
    trial.configure(universe=GENES)
    trial.stability()
    trial.delete()
    with local.client.store.read() as connection:
        kept = {
            name
            for name, table in tables.metadata.tables.items()
            if connection.scalar(select(func.count()).select_from(table))
        }
    assert not kept


def test_the_limits(local, monkeypatch):
    trial = local.experiment("trial", create=True)
    trial.add_run("🧬" * 500, ["🧬" * 500])
    for name, features in (("x" * 501, ["a"]), ("r", ["x" * 501])):
        with pytest.raises(LimitError, match="500"):
            trial.add_run(name, features)
    with pytest.raises(LimitError, match="500"):
        local.experiment("x" * 501, create=True)

    monkeypatch.setattr(limits, "RUNS", 3)
    monkeypatch.setattr(limits, "FEATURES", 4)
    trial.add_runs({"b": ["a", "b"], "c": ["c"]})
    with pytest.raises(LimitError, match="4 runs; the limit is 3"):
        trial.add_run("d", ["a"])
    with pytest.raises(LimitError, match="5 features; the limit is 4"):
        trial.add_run("c", ["d"], replace=True)
    assert trial.add_run("c", ["a"], replace=True)["status"].tolist() == ["replaced"]


def test_a_batch_too_large_for_memory_goes_through_a_file(local, monkeypatch):
    monkeypatch.setattr(batch, "_HELD_IN_MEMORY", 1000)
    runs = {f"r{shift}": GENES[shift:] + GENES[:shift] for shift in range(20)}
    trial = local.experiment("trial", create=True)
    trial.add_runs(runs)
    assert trial.ranks().groupby("run")["feature"].agg(list).to_dict() == runs
