"""Damaged bytes never give a number: they give an error that names the run, and a good copy mends them."""

import gzip
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import delete, select, update

import steadyrank
from steadyrank import StoreError
from steadyrank.queries.lists import RECENT
from steadyrank.store import cached_arrays, tables
from steadyrank.store.integrity import checksums, damage
from steadyrank.store.snapshot import Snapshot
from tests.support import saved

GENES = [f"g{number}" for number in range(700)]


def table(seed):
    t = np.random.default_rng(seed).normal(size=len(GENES)).round(2)
    return pd.DataFrame({"t": t, "P.Value": 1 / (1 + np.abs(t))}, GENES)


RUNS = {f"r{seed}": table(seed) for seed in range(3)}
SAMPLES = {run: ["S1", "S2"] for run in RUNS}


@pytest.fixture
def trial(local, said):
    trial = local.experiment("trial", create=True)
    trial.add_runs(RUNS, samples=SAMPLES)
    return trial


def flipped(blob, place):
    changed = bytearray(blob)
    changed[place] ^= 1
    return bytes(changed)


def spoil(project, column, change, run="r1"):
    """Change one value of a run's row, or of a table's only row, behind steadyrank's back."""
    with project.client.store.write() as connection:
        run_id = connection.scalar(select(tables.runs.c.id).filter_by(name=run))
        own = {"id": run_id} if column.table is tables.runs else {"run_id": run_id}
        key = own if own.keys() <= set(column.table.c.keys()) else {}
        value = change(connection.scalar(select(column).filter_by(**key)))
        connection.execute(update(column.table).filter_by(**key), {column.name: value})
        connection.execute(delete(tables.derived))
    RECENT.clear()


def found_in(project):
    with project.client.store.read() as connection:
        return damage.damaged(connection)


@pytest.mark.parametrize("length", [0, 1, 255, 256, 257, 512, 513, 3000, 4096])
def test_every_head_has_its_checksum(length):
    blob = np.random.default_rng(length).bytes(length)
    sums = checksums.of_heads(blob)
    assert sums[-4:] == zlib.crc32(blob).to_bytes(4, "little")
    for wanted in (1, 256, 257, 1024, 1025, 9000):
        fetched = checksums.head_length(wanted)
        head = blob[:fetched]
        assert wanted <= fetched <= max(256, 2 * wanted)
        assert checksums.heads_agree(head, sums, fetched)
        for wrong in [flipped(head, 0), flipped(head, -1), head[:-1], None] if length else []:
            assert not checksums.heads_agree(wrong, sums, fetched)


DAMAGE = {
    "head of the list": (tables.run_lists.c.codes, lambda blob: flipped(blob, 8), "stability", {"k": 5}),
    "end of the list": (tables.run_lists.c.codes, lambda blob: flipped(blob, -4), "stability", {}),
    "cut list": (tables.run_lists.c.codes, lambda blob: blob[:256], "stability", {"k": 100}),
    "ties": (tables.run_lists.c.tied, lambda blob: flipped(blob, 3), "stability", {"k": 50}),
    "lost ties": (tables.run_lists.c.tied, lambda blob: None, "stability", {"k": 50}),
    "directions": (tables.run_scores.c.directions, lambda blob: flipped(blob, 0), "consensus", {"k": 5}),
    "scores": (tables.run_scores.c.scores, lambda blob: flipped(blob, 900), "ranks", {}),
    "depth": (tables.runs.c.depth, lambda depth: depth - 4, "stability", {}),
    "samples": (tables.annotations.c.samples, lambda names: ["S1", "S3"], "accuracy", {}),
}


@pytest.mark.parametrize("part", DAMAGE)
@pytest.mark.slow
def test_damage_names_the_run_and_a_good_copy_mends_the_past_too(local, trial, part):
    column, change, query, options = DAMAGE[part]
    ask = getattr(trial, query)
    right = ask(**options)
    trial.configure(description="later")
    spoil(local, column, change)
    with pytest.raises(StoreError, match=r'(?s)Run "r1" of "trial" is damaged.*replace=True'):
        ask(**options)
    assert found_in(local) == ['run "r1" of "trial"']

    again = local.experiment("trial").add_runs(RUNS, samples=SAMPLES, replace=True)
    assert again["status"].tolist() == ["skipped", "repaired", "skipped"]
    assert found_in(local) == []
    pd.testing.assert_frame_equal(ask(**options), right)
    pd.testing.assert_frame_equal(ask(**options, as_of=2), right)


@pytest.mark.parametrize(
    ("column", "change", "named"),
    [
        (tables.dictionary_blocks.c.features, lambda blob: flipped(blob, 40), "feature names"),
        (tables.run_states.c.excluded, lambda _: True, "record of the runs"),
        (tables.experiments.c.universe, lambda _: 7000, "record of the runs"),
    ],
    ids=["names", "exclusion", "universe"],
)
def test_what_no_run_can_mend_points_to_a_backup(local, trial, column, change, named):
    spoil(local, column, change)
    with pytest.raises(StoreError, match=f'{named}.*"trial".* damaged. Go back to a backup'):
        trial.consensus()
    assert named in found_in(local)[0]


def test_a_damaged_run_can_be_replaced_by_another_list(local, trial):
    trial.stability()
    with local.client.store.write() as connection:
        connection.execute(update(tables.run_lists).filter_by(run_id=2), {"codes": b"\0" * 2800})
    trial.add_run("r1", table(9), replace=True)
    fresh = local.experiment("fresh", create=True)
    fresh.add_runs(RUNS | {"r1": table(9)})
    pd.testing.assert_frame_equal(trial.stability(), fresh.stability())
    assert found_in(local) == ['run "r1" of "trial" (in an earlier version)']


def test_a_file_that_lost_its_end_gives_no_other_number(cli):
    with steadyrank.open() as project:
        project.experiment("trial", create=True).add_runs({f"r{seed}": table(seed) for seed in range(12)})
    whole = Path("steadyrank.db").read_bytes()
    for lost in (3000, 30_000):
        Path("steadyrank.db").write_bytes(whole[:-lost])
        RECENT.clear()
        assert "damaged" in cli("ranks", "trial", code=1).err


def test_any_flipped_bit_of_saved_arrays_is_noticed(memory, said):
    memory.experiment("trial", create=True).add_runs(RUNS)
    store = memory.client.store
    key = cached_arrays.Key(Snapshot(store, "trial").id, "Any/1", {})
    cached_arrays.save(store, key, 1, {"file": np.arange(3), "allow_pickle": np.array(False)})
    assert cached_arrays.load(store, key).arrays.keys() == {"file", "allow_pickle"}
    with store.read() as connection:
        blob = connection.scalar(select(tables.derived.c.arrays))
    for place in range(0, len(blob), 7):
        with store.write() as connection:
            connection.execute(update(tables.derived), {"arrays": flipped(blob, place)})
        assert cached_arrays.load(store, key).arrays is None


def first_format(*statements):
    Path("steadyrank.db").write_bytes(gzip.decompress((saved.STORES / "0001.db.gz").read_bytes()))
    with closing(sqlite3.connect("steadyrank.db")) as connection, connection:
        connection.create_function("flipped", 2, flipped)
        for statement in statements:
            connection.execute(*statement)
    return steadyrank.open()


def test_an_upgrade_does_not_bless_damage(said):
    of_a = "run_id = (SELECT id FROM runs WHERE name = 'a')"
    with first_format([f"UPDATE run_lists SET codes = flipped(codes, 0) WHERE {of_a}"]) as project:
        project.db_upgrade()
        typed = project.experiment("données")
        with pytest.raises(StoreError, match='Run "a" of "données" is damaged'):
            typed.ranks()
        assert found_in(project) == ['run "a" of "données"']
        assert typed.add_run("a", ["α", "007", "NA"], replace=True)["status"].tolist() == ["repaired"]
        assert typed.ranks(run="a")["feature"].tolist() == ["α", "007", "NA"]


def test_arrays_that_an_old_numpy_saved_with_a_stray_member_are_made_again(said):
    with zipfile.ZipFile("stray.npz", "w") as archive, archive.open("allow_pickle.npy", "w") as member:
        np.save(member, False)
    stray = Path("stray.npz").read_bytes()
    with first_format(["UPDATE derived SET arrays = ?", [stray]]) as project:
        project.db_upgrade()
        assert len(project.experiment("welch").stability())
        assert project.db_check()["ok"].all()
