"""`db backup` and `db copy`."""

import os
import shutil
import threading
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import delete, select, update

import steadyrank
from steadyrank import notes
from steadyrank.operations.catalogue import OPERATIONS
from steadyrank.store import tables
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, shuffle_rows
from steadyrank.store.handover import copying
from tests.support import saved
from tests.support.processes import Command, die_at_step, limit_files
from tests.support.stores import every_row, files_here, lists_in, shuffled


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "original.db"
    with steadyrank.open(path) as project, notes.collected():
        saved.fill(project)
    return path


@pytest.fixture
def full(original, tmp_path):
    with steadyrank.open(shutil.copy(original, tmp_path / "full.db")) as project:
        yield project


def contents(target):
    with steadyrank.open(target) as project, project.client.store.read() as connection:
        last_ids = {
            name: copying.last_id(connection, table) for name, table in tables.metadata.tables.items()
        }
        return every_row(project.client.store), last_ids


def test_to_postgres_and_back_keeps_every_row_and_result(full, postgres_server, cli, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Kolkata")
    url, before = postgres_server.new_target(), contents("full.db")
    assert [name for name, rows in before[0].items() if not rows] == []
    cli("--db", "full.db", "db", "copy", url)
    cli("--db", url, "db", "copy", "back.db")
    cli("--db", url, "db", "backup", "backup.db")
    assert before == contents("full.db") == contents(url) == contents("back.db") == contents("backup.db")
    for copy in (url, "back.db"):
        with steadyrank.open(copy) as project:
            assert project.db_check()["ok"].all()
            for query in saved.QUERIES:
                pd.testing.assert_frame_equal(
                    saved.answer(project, *query), saved.answer(full, *query), check_exact=True
                )


def test_the_ids_of_deleted_rows_are_not_handed_out_again(full, target, local):
    full.db_copy(target)
    new_ids = []
    for project in (full, local):
        project.experiment("new", create=True).add_run("run", ["a", "b"], errors={1: 0.5})
        rows = every_row(project.client.store)
        new_ids.append(
            {name: [row[0] for row in rows[name][-2:]] for name in ("experiments", "runs", "annotations")}
        )
    assert new_ids[0] == new_ids[1]
    assert all(new == last + 2 for last, new in new_ids[1].values())


def test_a_copy_fills_an_empty_store_and_overwrites_none(full, target, cli):
    cli("--db", target, "db", "upgrade")
    cli("--db", "full.db", "db", "copy", target)
    before = contents(target)
    for source in ("full.db", target):
        assert "a copy replaces nothing" in cli("--db", source, "db", "copy", target, code=1).err
    assert contents(target) == before == contents("full.db")


@pytest.mark.slow
def test_a_killed_copy_leaves_no_store_and_can_be_repeated(full, target, cli):
    code, _ = Command("--db", "full.db", "db", "copy", target, before=partial(die_at_step, 105)).wait()
    assert code < 0
    assert "no store" in cli("--db", target, "experiments", code=1).err
    cli("--db", "full.db", "db", "copy", target)
    assert contents(target) == contents("full.db")


@pytest.mark.parametrize("command", ["copy", "backup"])
def test_a_full_disk_is_blamed_on_the_new_file(command, full, target):
    full.db_copy(target)
    before = partial(limit_files, 200_000)
    code, said = Command("--db", target, "db", command, "new.db", before=before).wait()
    assert (code, said.count("\n")) == (1, 1)
    assert "Cannot write" in said
    assert "new.db" in said
    assert not Path("new.db").exists() or (command == "copy" and Path("new.db").stat().st_size == 0)


@pytest.mark.parametrize("command", ["copy", "backup"])
def test_what_cannot_be_a_source_or_a_target(command, full, cli):
    Path("notes.txt").write_text("Not to be lost.")
    assert "no store" in cli("--db", "absent.db", "db", command, "new.db", code=1).err
    for bad in ("notes.txt", "full.db", ".", "nowhere/new.db"):
        assert cli("--db", "full.db", "db", command, bad, code=1).err.count("\n") == 1
    cli("--db", "full.db", "db", command, ":memory:", code=2)
    assert files_here() == ["full.db", "notes.txt"]
    assert Path("notes.txt").read_text() == "Not to be lost."


def test_a_backup_or_a_copy_is_no_more_readable_than_its_store(full):
    for mode in (0o600, 0o640):
        Path("full.db").chmod(mode)
        assert full.db_backup(f"{mode}.db").stat().st_mode & 0o777 == mode
        assert Path(full.db_copy(f"copy-{mode}.db")).stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("command", ["copy", "backup"])
@pytest.mark.parametrize("harm", ["bit", "row"])
def test_a_damaged_store_is_neither_backed_up_nor_copied(command, harm, local, target, cli):
    local.experiment("trial", create=True).add_runs({"a": shuffled(1), "b": shuffled(2)})
    with local.client.store.write() as connection:
        row = connection.execute(select(tables.run_lists).order_by("run_id")).first()
        flipped = update(tables.run_lists).values(codes=bytes([row.codes[0] ^ 1]) + row.codes[1:])
        connection.execute(
            (flipped if harm == "bit" else delete(tables.run_lists)).filter_by(run_id=row.run_id)
        )
    said = cli("--db", target, "db", command, "new.db", code=1).err
    assert f"no {command} was made" in said
    assert ('run "a" of "trial"' if harm == "bit" else '"trial"') in said
    assert not Path("new.db").exists()
    assert 'Damaged: run "a"' in cli("--db", target, "db", "check", code=1).out


def test_a_file_that_lost_its_end_is_not_backed_up(cli):
    steadyrank.open().experiment("trial", create=True).add_runs({"a": shuffled(1, 50_000)})
    os.truncate("steadyrank.db", Path("steadyrank.db").stat().st_size - 30_000)
    assert "steadyrank.db is damaged" in cli("db", "backup", "new.db", code=1).err
    assert files_here() == ["steadyrank.db"]


def test_a_service_does_neither(served):
    with served.open() as project:
        for method in (project.db_backup, project.db_copy):
            with pytest.raises(steadyrank.SteadyrankError, match="not work through a service"):
                method("new.db")
    assert not any(OPERATIONS[name].is_served for name in ("db_backup", "db_copy", "db_take_over"))


def test_a_backup_is_one_moment_while_others_write(local, said):
    trial, stop, pairs = local.experiment("trial", create=True), threading.Event(), []

    def write():
        while not stop.wait(0.005):
            trial.add_runs({f"{len(pairs)}{half}": [*shuffled(0), f"own{len(pairs)}"] for half in "ab"})
            pairs.append(len(pairs))

    writer = threading.Thread(target=write)
    writer.start()
    sizes = set()
    try:
        while len(sizes) < 4 and writer.is_alive():
            acknowledged, file = len(pairs), Path("backup.db")
            with steadyrank.open(local.db_backup(file)) as backup:
                lists = lists_in(backup, "trial")
                assert backup.db_check()["ok"].all()
            file.unlink()
            assert len(lists) >= 2 * acknowledged
            assert lists == {
                f"{pair}{half}": [*shuffled(0), f"own{pair}"]
                for pair in range(len(lists) // 2)
                for half in "ab"
            }
            sizes.add(len(lists))
    finally:
        stop.set()
        writer.join()
    assert len(sizes) == 4


@pytest.mark.slow
def test_a_copy_holds_a_few_rows_at_a_time(new_target):
    source, copy = Store(new_target()), Store(new_target())
    blob = np.random.default_rng(0).bytes(1 << 20)
    with source.write(create=True) as connection:
        experiment = experiments.lock(connection, "trial", create=True)
        for number in range(40):
            shuffle_rows.put_blob(connection, experiment, blob + bytes([number]))
    tracemalloc.start()
    copying.copy(source, copy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(blob)
    assert every_row(copy) == every_row(source)
    source.close()
    copy.close()
