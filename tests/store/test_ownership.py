"""The rule for network file systems. The mount table and the hosts' names are made up; the rest is real."""

import os
import shutil
import signal
import socket
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import steadyrank
from steadyrank import StoreError
from steadyrank.store.connections import ownership
from tests.support.processes import FORKS, Command, limit_files
from tests.support.stores import files_here, lists_in, shuffled, write_run


def mounts(*rows):
    return lambda all: [SimpleNamespace(mountpoint=folder, fstype=kind, opts="rw") for folder, kind in rows]


@pytest.fixture
def on(monkeypatch):
    """Moves this process to a host, where everything is on the given kind of file system."""

    def move(host, kind="nfs4"):
        monkeypatch.setattr(socket, "gethostname", lambda: host)
        monkeypatch.setattr(psutil, "disk_partitions", mounts(("/", kind)))

    return move


@pytest.fixture
def owned(on, cli):
    on("login")
    cli("add", "trial", write_run("a.txt", shuffled(1)), write_run("b.txt", shuffled(2)))
    write_run("c.txt", shuffled(3, 20_000))
    on("node7")
    return Path("steadyrank.db")


def _on_nfs(host, then):
    socket.gethostname, psutil.disk_partitions = (lambda: host), mounts(("/", "nfs"))
    then()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/tmp/a.db", False),
        ("/home/ann/a.db", True),
        ("/homework/a.db", False),
        ("/scratch/a.db", True),
        ("/scratch/local/a.db", False),
        ("/mnt/lab share/a.db", True),
    ],
)
def test_the_innermost_and_latest_mount_decides(path, expected, monkeypatch):
    table = [("/", "ext4"), ("/home", "autofs"), ("/home", "nfs"), ("/scratch/local", "xfs")]
    table += [("/scratch", "lustre"), ("/mnt/lab share", "fuse.sshfs")]
    monkeypatch.setattr(psutil, "disk_partitions", mounts(*table))
    assert ownership.is_on_network(Path(path)) is expected


def test_a_store_on_a_local_disk_has_no_owner(on, cli):
    for host in ("laptop", "laptop-renamed"):
        on(host, "ext4")
        cli("add", "trial", write_run(f"{host}.txt", shuffled(1)))
    assert files_here() == ["laptop-renamed.txt", "laptop.txt", "steadyrank.db"]


def test_another_host_reads_and_does_not_write(owned, on, cli):
    before = owned.read_bytes()
    for words in (["add", "trial", "c.txt"], ["exclude", "trial", "a"], ["db", "rebuild"], ["db", "upgrade"]):
        said = cli(*words, code=1).err
        assert all(way in said for way in ('"login"', "serve", "Postgres", "watch", "db take-over"))
    answer = cli("stability", "trial").out
    cli("db", "backup", "backup.db")
    assert owned.read_bytes() == before
    on("login")
    assert answer == cli("stability", "trial").out


def test_neither_a_link_nor_the_file_servers_own_view_gets_around_it(owned, on, cli):
    Path("link.db").symlink_to(owned)
    assert '"login"' in cli("--db", "link.db", "add", "trial", "c.txt", code=1).err
    on("file-server", "xfs")
    assert '"login"' in cli("add", "trial", "c.txt", code=1).err


def test_a_take_over_also_stops_a_process_that_has_the_store_open(owned, on, cli):
    with steadyrank.open() as project:
        on("login")
        project.experiment("trial").exclude("a")
        on("node7")
        assert '"login"' in cli("db", "take-over").out
        cli("add", "trial", "c.txt")
        on("login")
        with pytest.raises(StoreError, match="node7"):
            project.experiment("trial").restore("a")


def test_a_copy_or_a_backup_is_free(owned, cli):
    shutil.copy(owned, "copy.db")
    cli("db", "backup", "backup.db")
    for file in ("copy.db", "backup.db"):
        cli("--db", file, "add", "trial", "c.txt")


@pytest.mark.slow
def test_of_hosts_that_make_a_store_together_only_one_writes():
    hosts = ["node1", "node2", "node3"] * 3
    together = FORKS.Barrier(len(hosts))
    adds = [
        Command(
            "add", "trial", write_run(f"{n}.txt", shuffled(n)), before=partial(_on_nfs, host, together.wait)
        )
        for n, host in enumerate(hosts)
    ]
    codes = [each.wait()[0] for each in adds]
    owner = Path("steadyrank.db.owner/host").read_text().strip()
    assert codes == [int(host != owner) for host in hosts]
    with steadyrank.open() as project:
        assert lists_in(project, "trial") == {
            str(n): shuffled(n) for n, host in enumerate(hosts) if host == owner
        }
    assert not [name for name in files_here() if name.startswith(".")]


def test_another_host_never_undoes_the_owners_unfinished_write(owned, on, cli):
    # Where locks do not cross hosts, a live write looks just like this dead one.
    dying = partial(_on_nfs, "login", partial(limit_files, owned.stat().st_size, fatal=True))
    assert Command("add", "trial", "c.txt", before=dying).wait()[0] == -signal.SIGXFSZ
    before = owned.read_bytes()
    assert "unfinished write" in cli("runs", "trial", code=1).err
    assert owned.read_bytes() == before
    assert Path("steadyrank.db-journal").exists()
    on("login")
    assert cli("runs", "trial", "--format", "csv").table["run"].tolist() == ["a", "b"]


def test_what_was_read_across_an_unlocked_write_is_refused(owned):
    os.utime(owned, (0, 0))
    with (
        steadyrank.open() as project,
        pytest.raises(StoreError, match="while it was being read"),
        project.client.store.read(),
        closing(sqlite3.connect(f"file:{owned}?nolock=1", uri=True, isolation_level=None)) as owner,
    ):
        owner.execute("DELETE FROM runs")


def test_only_a_file_can_be_taken_over(cli):
    assert "no store" in cli("db", "take-over", code=1).err
    assert "Only a SQLite file" in cli("--db", ":memory:", "db", "take-over", code=2).err
    assert files_here() == []
