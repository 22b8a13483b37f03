"""What is deleted leaves the store's bytes, and `db compact` gives the space back."""

from pathlib import Path

import pandas as pd
import pytest

import steadyrank
from steadyrank import synthetic
from steadyrank.store.connections import compacting
from steadyrank.store.experiment import experiments
from tests.support.stores import lists_in, shuffled


@pytest.mark.slow
def test_what_is_deleted_is_in_neither_the_file_nor_a_backup(cli, said):
    project = steadyrank.open()
    kept, doomed = (project.experiment(name, create=True) for name in ("kept", "SECRET-trial"))
    for batch in range(10):  # In turn, so that their rows share pages, which are split as they fill.
        for experiment, word in ((kept, "plain"), (doomed, "SECRET")):
            runs = {f"{word}-{number}-{batch}": shuffled(number) for number in range(40)}
            experiment.add_runs(runs, meta={"note": word * 20}, samples={run: [f"{word}-s"] for run in runs})
    matrix, classes = synthetic.make(3, 60, samples=16)
    project.add_dataset("cohort", matrix.add_prefix("SECRET-"), pd.Series(classes).add_prefix("SECRET-"))
    project.add_modules("sets", {"SECRET": ["a", "b"]}, costs={"SECRET": 0.5})
    cli("delete", "SECRET-trial", "--yes")
    cli("dataset", "delete", "cohort", "--yes")
    cli("modules", "delete", "sets", "--yes")
    cli("db", "backup", "backup.db")
    for file in ("steadyrank.db", "backup.db"):
        content = Path(file).read_bytes()
        assert content.count(b"SECRET") == 0
        assert matrix.iloc[:, 0].to_numpy().tobytes() not in content


def test_a_delete_rewrites_the_file_and_succeeds_even_where_that_cannot_be_done(monkeypatch, said):
    project = steadyrank.open()
    for name in "ab":
        project.experiment(name, create=True).add_run("run", shuffled(0, 50_000))
    size = Path("steadyrank.db").stat().st_size
    project.experiment("a").delete()
    assert Path("steadyrank.db").stat().st_size < size - 200_000

    def full(*_):
        raise steadyrank.StoreError("The disk is full.")

    monkeypatch.setattr(compacting, "vacuum", full)
    project.experiment("b").delete()
    assert project.experiments().empty
    assert "traces may be in the file" in said[-1]


@pytest.mark.slow
def test_compact_gives_space_back_and_forgets_only_when_told(local, target, cli, said):
    trial, lists = local.experiment("trial", create=True), [shuffled(seed, 30_000) for seed in range(6)]
    trial.add_run("a", lists[0])
    trial.mark("submitted")
    for each in lists[1:]:
        trial.add_run("a", each, replace=True)
    gone = local.experiment("gone", create=True)
    gone.add_runs(dict(zip("abcdef", lists, strict=True)))
    with local.client.store.write() as connection:
        experiments.remove(connection, "gone")

    def compact(*options):
        return cli("--db", target, "db", "compact", *options, "--format", "csv").table.iloc[0]

    first = compact()
    assert (first["before"] - first["after"] > 400_000, first["forgotten"]) == (True, 0)
    assert trial.ranks(as_of=3)["feature"].tolist() == lists[1]
    assert compact("--forget")["after"] < first["after"] - 250_000
    with pytest.raises(steadyrank.NotFoundError, match="forgotten"):
        trial.ranks(as_of=3)
    assert trial.ranks(as_of="submitted")["feature"].tolist() == lists[0]
    assert lists_in(local, "trial") == {"a": lists[-1]}
    assert local.db_check()["ok"].all()
