"""The stored sums follow the runs, by the algorithm that suits each change."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

import steadyrank
from steadyrank import StoreError
from steadyrank.queries import stability
from steadyrank.queries.cache import canberra_sums
from steadyrank.queries.lists import RECENT
from steadyrank.store import cached_arrays, tables
from steadyrank.store.snapshot import Snapshot
from tests.support import literal, numbered

FEATURES = list("abcdefg")
_names = itertools.count()
_run = st.sampled_from([f"r{number}" for number in range(7)])
_list = st.one_of(
    st.permutations(FEATURES), st.lists(st.sampled_from(FEATURES), unique=True), st.just(FEATURES)
)
_query = st.tuples(st.just("query"), st.sampled_from([None, None, None, "all", [2], [3, 7]]))
_step = st.one_of(
    st.tuples(st.just("add"), st.dictionaries(_run, _list, min_size=1, max_size=2)),
    st.tuples(st.sampled_from(["exclude", "restore"]), _run),
    _query,
)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.dictionaries(_run, _list, min_size=3), st.lists(st.tuples(_step, _query), min_size=2, max_size=8))
def test_any_history_gives_the_definition_on_the_runs_that_remain(local, said, stored, steps):
    trial = local.experiment(f"trial-{next(_names)}", create=True)
    trial.configure(universe=9)
    trial.add_runs(stored)
    stored, excluded = dict(stored), set()
    for action, subject in itertools.chain([("query", None)], *steps):
        if action == "add":
            trial.add_runs(subject, replace=True)
            stored |= subject
        elif action == "query":
            lists = [list(order) for run, order in stored.items() if run not in excluded]
            table = trial.stability(k=subject)
            depths = sorted(map(len, lists)) or [0]
            top = depths[-1] if subject == "all" else depths[len(depths) // 2]
            assert table["k"].tolist() == (subject if isinstance(subject, list) else list(range(1, top + 1)))
            for row in table.to_dict("records"):
                right = literal.stability(lists, row["k"], 9)
                if row["k"] > depths[len(depths) // 2] and subject == "all":
                    right |= {"ci_low": np.nan, "ci_high": np.nan}
                assert {name: row[name] for name in right} == pytest.approx(right, abs=1e-9, nan_ok=True)
        elif subject in stored:
            getattr(trial, action)(subject)
            (excluded.add if action == "exclude" else excluded.discard)(subject)
    assert local.db_check()["ok"].all()
    trial.delete()


@pytest.fixture
def used(monkeypatch):
    """Counts the calls of each algorithm, and the lists that are read."""
    calls = Counter()

    def watch(owner, name, label, amount):
        real = getattr(owner, name)

        def counted(*arguments):
            calls[label] += amount(*arguments)
            return real(*arguments)

        monkeypatch.setattr(owner, name, counted)

    watch(canberra_sums, "distances_from", "A", lambda *_: 1)
    watch(stability, "mean_distances", "B", lambda *_: 1)
    watch(canberra_sums, "run_sums", "C", lambda lists, ks: min(len(ks), 1))
    watch(Snapshot, "codes", "read", lambda snapshot, ids, top=None: len(ids))

    def during(work, new_process=True):
        calls.clear()
        if new_process:
            RECENT.clear()
        work()
        return dict(+calls)

    return during


@pytest.fixture
def lists():
    return literal.as_names(literal.noisy_lists(np.random.default_rng(0), 90, 60))


@pytest.fixture
def trial(local, said, lists):
    trial = local.experiment("trial", create=True)
    trial.add_runs(numbered(lists[:40]))
    return trial


def test_each_change_takes_its_algorithm(trial, lists, used):
    assert used(trial.stability) == {"C": 1, "read": 40}
    trial.add_run("new", lists[40])
    assert used(trial.stability) == {"A": 1, "read": 41}
    trial.add_run("new", lists[41], replace=True)
    assert used(trial.stability) == {"A": 2, "read": 42}
    trial.exclude("run-3")
    assert used(trial.stability) == {"A": 1, "read": 41}
    trial.restore("run-3")
    assert used(trial.stability) == {"A": 1, "read": 41}
    assert used(lambda: trial.stability(k="all")) == {"B": 1, "read": 41}
    trial.add_runs({f"bulk-{number}": order for number, order in enumerate(lists[42:])})
    assert used(trial.stability) == {"C": 1, "read": 89}
    assert used(lambda: trial.stability(k=[10, 50])) == {}
    assert used(lambda: trial.stability(k=37)) == {"C": 1, "read": 89}


@pytest.mark.slow
def test_a_process_that_has_read_the_runs_reads_only_new_ones(local, trial, lists, used):
    trial.stability()
    for run in range(40, 60):
        trial.add_run(f"run-{run + 1}", lists[run])
        assert used(trial.stability, new_process=False)["read"] == (51 if run == 50 else 1)
    assert trial.stability(k=7)["canberra"][0] == pytest.approx(literal.mean_distance(lists[:60], 7))
    RECENT.clear()
    assert local.db_check()["ok"].all()


@pytest.mark.slow
def test_lists_held_in_memory_are_bounded_and_never_stale(said, lists, monkeypatch):
    monkeypatch.setattr(RECENT, "_most_bytes", 2000)
    for first in (0, 3, 6):  # The same experiment and run ids each time, as after a restore from backup.
        project = steadyrank.open(":memory:")
        for name in "abc":
            trial = project.experiment(name, create=True)
            trial.add_runs(numbered(lists[first : first + 3]))
            assert trial.stability(k=60)["canberra"][0] == pytest.approx(
                literal.mean_distance(lists[first : first + 3], 60)
            )
    assert 0 < sum(buffer.flat.nbytes for buffer in RECENT._buffers.values()) <= 2000


def test_lists_too_large_to_keep_are_read_once_a_query(trial, used, monkeypatch):
    monkeypatch.setattr(RECENT, "_most_bytes", 0)
    assert used(lambda: trial.stability(k="all")) == {"B": 1, "C": 1, "read": 40}


def test_repeated_stability_reads_no_run_and_other_answers_are_not_stored(local, trial, used):
    assert used(trial.stability)["read"] == 40
    assert used(trial.stability) == {}
    for query in (trial.consensus, trial.distances, trial.convergence, trial.stability):
        query(k=37)
    store = local.client.store
    assert [key.kind for key in cached_arrays.keys(store, Snapshot(store, trial.name).id)] == ["Sums/2"]


@pytest.mark.slow
def test_results_do_not_depend_on_the_order_or_the_batches(local, trial, lists):
    piecemeal = local.experiment("piecemeal", create=True)
    for run, order in reversed(numbered(lists[:40]).items()):
        piecemeal.add_run(run, order)
        piecemeal.stability()
    for result in ("stability", "consensus", "distances", "outliers", "convergence", "ranks"):
        pd.testing.assert_frame_equal(
            getattr(piecemeal, result)(), getattr(trial, result)(), rtol=1e-9, atol=1e-9
        )


def test_lists_left_identical_by_an_exclusion_give_exactly_zero(local, said, lists):
    trial = local.experiment("trial", create=True)
    trial.add_runs(numbered([lists[0]] * 12 + [lists[1]]))
    trial.stability()
    trial.exclude("run-13")
    table = trial.stability()
    assert (table[["canberra", "canberra_norm", "ci_low"]] == 0).all(axis=None)
    assert (table["ci_high"] == 0.5).all()


def test_a_slow_reader_answers_for_its_own_runs_and_leaves_later_state_alone(local, trial, lists):
    store, state = local.client.store, canberra_sums.Sums(None, None)
    slow = Snapshot(store, "trial")
    trial.add_run("late", ["unseen", *lists[40]])
    trial.stability()
    assert state.of(slow)["sums"].sum(axis=0)[4] / (40 * 39) == pytest.approx(
        literal.mean_distance(lists[:40], 5)
    )
    assert len(cached_arrays.load(store, state.key(slow)).arrays["run_ids"]) == 41


def test_check_finds_wrong_sums_and_rebuild_mends_them(local, trial, target, cli):
    right = trial.stability()
    snapshot, state = Snapshot(local.client.store, "trial"), canberra_sums.Sums(None, None)
    arrays = state.of(snapshot)
    arrays["sums"][7, 20] *= 1 + 1e-6
    cached_arrays.save(snapshot.store, state.key(snapshot), snapshot.version, arrays)

    assert "db rebuild" in cli("--db", target, "db", "check", code=1).out
    cli("--db", target, "db", "rebuild")
    cli("--db", target, "db", "check")
    pd.testing.assert_frame_equal(trial.stability(), right)


def test_damaged_state_is_made_again_and_a_damaged_run_is_named(local, trial):
    right = trial.stability()
    with local.client.store.write() as connection:
        connection.execute(update(tables.derived), {"arrays": b"PK\3\4 no archive"})
    assert not local.db_check()["ok"].all()
    pd.testing.assert_frame_equal(trial.stability(), right)

    with local.client.store.write() as connection:
        seventh = connection.scalar(select(tables.runs.c.id).filter_by(name="run-7"))
        connection.execute(update(tables.run_lists).filter_by(run_id=seventh), {"codes": b"\xff" * 240})
    assert 'Damaged: run "run-7"' in local.db_check()["problem"][0]
    RECENT.clear()
    with pytest.raises(StoreError, match="damaged"):
        trial.stability(k=37)
