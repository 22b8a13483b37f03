"""The log, marks, moments, diff, revert, tags and forgetting."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import func, select

import steadyrank
from steadyrank import ConflictError, NotFoundError, UsageError
from steadyrank.queries.lists import RECENT
from steadyrank.store import tables
from steadyrank.store.experiment import experiments
from steadyrank.store.past.forgetting import forget_history
from tests.support import saved
from tests.support.stores import every_row, lists_in, shuffled

RUNS = {name: shuffled(seed, 60) for seed, name in enumerate("abcd")}
MATRIX = pd.DataFrame({f"S{n}": [float(n), -n % 3] for n in range(4)}, ["gene0", "gene1"])
CLASSES = dict(zip(MATRIX.columns, "xxyy", strict=True))


def filled(project):
    """Version 2 has the runs."""
    trial = project.experiment("trial", create=True)
    trial.add_runs(RUNS)
    return trial


@pytest.fixture
def trial(memory, said):
    return filled(memory)


def test_each_change_is_logged_once_with_its_author(project, said):
    trial = filled(project)
    trial.mark("submitted")
    trial.add_runs(RUNS)
    trial.add_run("a", shuffled(9, 60), replace=True)
    trial.exclude(["b", "c"], reason="swapped")
    trial.exclude("b")
    with pytest.raises(ConflictError):
        trial.configure(universe=3)
    trial.configure(description="Second try", tag="liver")
    trial.configure(description="Second try")
    trial.annotate(errors={"d": {5: 0.1}})
    log = trial.history().fillna({"detail": "", "marks": ""})
    assert log[["version", "change", "detail", "marks"]].to_numpy().tolist() == [
        [1, "create", "", ""],
        [2, "add", '4 runs added: "a", "b", "c" and "d"', "submitted"],
        [3, "replace", '1 run replaced: "a"', ""],
        [4, "exclude", '2 runs excluded: "b" and "c"; reason: swapped', ""],
        [5, "configure", 'description "Second try"; tags "liver"', ""],
        [6, "annotate", '1 run annotated: "d"', ""],
    ]
    assert set(log["by"]) == set(trial.runs()["added_by"])
    assert log["time"].is_monotonic_increasing
    assert trial.ranks(run="a", as_of="submitted")["feature"].tolist() == RUNS["a"]


def test_writers_at_once_leave_no_gap_and_each_version_is_whole(local, said):
    local.add_modules("sets", {"m": ["gene0", "gene1"]})
    trial = filled(local)

    def change(number):
        if number % 4:
            trial.add_run(f"r{number}", shuffled(10 + number, 60))
        else:
            local.add_modules("sets", {"m": ["gene0", f"gene{number + 2}"]}, replace=True)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(change, range(12)))
    log = trial.history()
    assert log["version"].tolist() == list(range(1, 15))
    added = 3 + (log["change"] == "add").cumsum()
    assert [len(trial.runs(as_of=version)) for version in range(2, 15)] == added[1:].tolist()


def test_a_date_or_time_stands_for_its_end(memory, said, monkeypatch):
    start = datetime(2024, 3, 1, 14, 30, 10, 500_000, UTC)
    for name, later in zip("abcd", (0, 1, 60, 86_400), strict=True):
        monkeypatch.setattr(experiments, "now", lambda later=later: start + timedelta(seconds=later))
        trial = memory.experiment("trial", create=True)
        trial.add_run(name, RUNS[name])
    counts = {
        "2024-03-01 14:30:10": 1,
        "2024-03-01 14:30 UTC": 2,
        "2024-03-01T16:30+02:00": 2,
        "2024-03-01": 3,
        "2024-03-02": 4,
        start: 1,
    }
    assert {when: len(trial.runs(as_of=when)) for when in counts} == counts
    with pytest.raises(NotFoundError, match="begins with version 1, on 2024-03-01 at 14:30:10 UTC"):
        trial.runs(as_of="2024-02-29")
    assert memory.experiments(since="2024-03-02")["experiment"].tolist() == ["trial"]
    assert memory.experiments(since="2024-03-03").empty


@pytest.mark.parametrize(
    ("when", "error", "message"),
    [
        (3, NotFoundError, "no version 3: its latest is 2"),
        ("9" * 30, NotFoundError, "its latest is 2"),
        (0, NotFoundError, "begins with version 1"),
        ("-1", NotFoundError, "begins with version 1"),
        ("submited", NotFoundError, 'no mark "submited". Closest: "submitted"'),
        ("2024-13-01", UsageError, "no date or time"),
    ],
)
def test_a_moment_outside_the_history_is_refused(trial, when, error, message):
    trial.mark("submitted")
    with pytest.raises(error, match=message):
        trial.stability(as_of=when)


def test_an_upgraded_store_begins_its_history_at_the_upgrade(said):
    Path("old.db").write_bytes(gzip.decompress((saved.STORES / "0001.db.gz").read_bytes()))
    with steadyrank.open("old.db") as project:
        project.db_upgrade()
        typed = project.experiment("données")
        (first,) = typed.history().itertuples()
        before = typed.ranks()
        typed.add_run("a", ["NA"], replace=True)
        pd.testing.assert_frame_equal(typed.ranks(as_of=first.version), before)
        for earlier in (first.version - 1, "2020-01-01"):
            with pytest.raises(NotFoundError, match="when the store was upgraded"):
                typed.ranks(as_of=earlier)


def test_a_mark_stays_where_it_is_and_guards_against_delete(memory, trial):
    assert trial.mark("submitted")["version"][0] == trial.mark("submitted")["version"][0] == 2
    trial.exclude("a")
    with pytest.raises(ConflictError, match="names version 2"):
        trial.mark("submitted")
    for name in ("12", "2024-03-01", "a,b"):
        with pytest.raises(UsageError, match="no number or date"):
            trial.mark(name)
    trial.mark("submitted", replace=True)
    trial.mark("first", at=2)
    assert trial.history()["marks"].fillna("").tolist() == ["", "first", "submitted"]
    trial.mark("first", remove=True)
    with pytest.raises(ConflictError, match=r'(?s)mark "submitted".*force=True'):
        trial.delete()
    trial.delete(force=True)
    assert memory.experiments().empty


def test_several_experiments_each_take_their_own_version(memory, trial):
    other = memory.experiment("other", create=True)
    other.add_runs({name: order[::-1] for name, order in RUNS.items()})
    other.exclude("a")
    then = memory.compare(["trial", "other"], k=10)
    trial.exclude("b")
    other.restore("a")
    pd.testing.assert_frame_equal(memory.compare(["trial", "other"], k=10, as_of="2,3"), then)


def test_asking_about_the_past_writes_nothing_and_pushes_nothing_out(local, said):
    trial = filled(local)
    trial.add_run("a", shuffled(9, 60), replace=True)
    trial.stability()
    rows, held = (
        every_row(local.client.store),
        {key: dict(each.places) for key, each in RECENT._buffers.items()},
    )
    for query in (trial.stability, trial.consensus, trial.distances):
        query(as_of=2)
    assert every_row(local.client.store) == rows
    assert {key: each.places for key, each in RECENT._buffers.items()} == held


def test_a_deleted_module_set_is_not_confused_with_a_later_one_of_its_name(memory, trial):
    memory.add_modules("sets", {"m": RUNS["a"][:20]})
    trial.mark("then")
    memory.modules_delete("sets")
    memory.add_modules("sets", {"m": RUNS["b"][:20]})
    with pytest.raises(
        NotFoundError, match='"sets", as it was at version 2 of "trial", is not in this store'
    ):
        trial.stability(modules="sets", as_of="then")
    assert len(trial.stability(modules="sets"))


def test_a_data_set_alone_is_found_by_a_time_or_a_mark(memory, trial):
    cohort = memory.add_dataset("cohort", MATRIX, CLASSES)
    trial.configure(dataset="cohort")
    trial.mark("then")
    then, time = cohort.extreme(), datetime.now(UTC)
    cohort.append(pd.DataFrame({"S9": [9.0, 9]}, MATRIX.index), {"S9": "x"})
    memory.add_dataset("cohort", -MATRIX, CLASSES, replace=True)
    assert not cohort.extreme().equals(then)
    for when in ("then", time):
        pd.testing.assert_frame_equal(cohort.extreme(as_of=when), then)


def test_diff_says_what_entered_and_left_and_how_stability_moved(memory, said):
    trial = memory.experiment("trial", create=True)
    trial.configure(universe=10)
    trial.add_runs({"1": list("abcd"), "2": list("abdc"), "3": list("acbd")})
    trial.mark("then")
    before = trial.stability(k=2)["canberra_norm"][0]
    trial.add_runs({"2": list("daxb"), "4": list("adbx")}, replace=True)
    table = trial.diff(since="then", k=2).fillna(0)
    assert table.to_numpy().tolist() == [
        ["d", 0, 2, 0, 0.5, "entered"],
        ["b", 2, 3, pytest.approx(2 / 3), 0.25, "left"],
        ["a", 1, 1, 1, 1, "stayed"],
    ]
    text = "\n".join(said)
    assert "1 run came in, 1 run changed" in text
    assert f"from {before:.4f}" in text
    assert f"to {trial.stability(k=2)['canberra_norm'][0]:.4f}" in text
    assert set(trial.diff(since=1)["change"]) == {"entered"}


def test_revert_undoes_a_wrong_replace_and_can_itself_be_undone(project, said):
    trial = filled(project)
    runs = trial.runs()
    trial.add_runs({"a": ["wrong"], "e": ["more"]}, replace=True)
    trial.exclude("b")
    trial.configure(universe=500, tag="odd")
    later = trial.runs()
    assert trial.revert(to=2)["version"][0] == 6
    assert lists_in(project, "trial") == RUNS
    pd.testing.assert_frame_equal(trial.runs(), runs)
    assert trial.summary()[["features", "universe"]].iloc[0].tolist() == [60, 60]
    assert trial.revert(to=2)["detail"].isna()[0]
    trial.revert(to=5)
    pd.testing.assert_frame_equal(trial.runs(), later)
    assert trial.history()["change"].tolist()[-3:] == ["configure", "revert", "revert"]


def test_revert_leaves_a_shared_data_set_unless_it_is_asked(memory, trial, said):
    cohort = memory.add_dataset("cohort", MATRIX, CLASSES)
    trial.configure(dataset="cohort")
    then = cohort.extreme()
    memory.add_dataset("cohort", -MATRIX, CLASSES, replace=True)
    trial.revert(to=3)
    assert "with_data=True" in said[-1]
    assert not cohort.extreme().equals(then)
    trial.revert(to=3, with_data=True)
    pd.testing.assert_frame_equal(cohort.extreme(), then)
    assert trial.revert(to=3, with_data=True)["detail"].isna()[0]


def test_only_leaves_no_stale_run_and_respects_an_exclusion_by_hand(memory, trial):
    trial.exclude("a", reason="by hand")
    trial.add_runs({name: RUNS[name] for name in "abc"}, only=True)
    assert list(lists_in(memory, "trial")) == ["b", "c"]
    trial.add_runs(RUNS, only=True)
    assert list(lists_in(memory, "trial")) == ["b", "c", "d"]
    with pytest.raises(ConflictError):
        trial.add_runs({"b": ["other"]}, only=True)
    assert len(trial.history()) == 5


def test_experiments_are_found_by_tag_and_by_words(memory, trial):
    trial.configure(tag=["Liver", "paper 2"], description="Zürich cohort, 100%")
    memory.experiment("other", create=True).configure(tag="liver")

    def found(**options):
        return memory.experiments(**options)["experiment"].tolist()

    assert found(tag="liver") == ["other", "trial"]
    assert found(tag=["liver", "paper 2"]) == found(search="ZÜRICH tri") == found(search="%") == ["trial"]
    assert found(tag="paper") == found(search="_") == []
    assert trial.configure(untag="liver", tag="new")["tags"][0] == "new, paper 2"


def test_forgetting_keeps_the_marks_and_the_present_alone(local, said):
    trial = filled(local)
    trial.mark("kept")
    for seed in (7, 8, 9):
        local.add_dataset("cohort", MATRIX * seed, CLASSES, replace=True)
        trial.add_run("a", [*shuffled(seed, 60), f"extra{seed}"], replace=True)
    with local.client.store.write() as connection:
        assert forget_history(connection) == 5
        left = [
            connection.scalar(select(func.count()).select_from(t))
            for t in (tables.run_lists, tables.datasets)
        ]
    assert left == [5, 2]
    assert trial.ranks(run="a", as_of="kept")["feature"].tolist() == RUNS["a"]
    assert trial.summary()["features"][0] == 61
    assert len(trial.history()) == 7
    with pytest.raises(NotFoundError, match=r'Version 3 of "trial" was forgotten.*"kept"'):
        trial.ranks(as_of=3)
    trial.revert(to="kept")
    assert lists_in(local, "trial") == RUNS
