"""Work on every experiment of a store goes on when one of them is deleted meanwhile."""

import pytest

import steadyrank
from steadyrank.store.snapshot import Snapshot


@pytest.mark.parametrize("when", ["before it is read", "while it is read"])
@pytest.mark.parametrize("ask", ["feature", "db_check", "db_rebuild"])
def test_an_experiment_that_is_deleted_meanwhile_is_passed_over(local, target, monkeypatch, when, ask):
    for name in "abc":
        local.experiment(name, create=True).add_runs({"1": ["CST3", "ZYX"], "2": ["ZYX", "CST3"]})
    take, due = Snapshot.__init__, ["a" if "before" in when else "b"]

    def taken_and_deleted(snapshot, store, name, *more, **options):
        take(snapshot, store, name, *more, **options)
        if name in due:
            due.clear()
            with steadyrank.open(target) as other:
                other.experiment("b").delete()

    monkeypatch.setattr(Snapshot, "__init__", taken_and_deleted)
    found = local.feature("CST3") if ask == "feature" else getattr(local, ask)()
    assert found["experiment"].unique().tolist() == ["a", "c"]
