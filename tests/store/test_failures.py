"""Each way in which a store fails is one clear line, with no password in it, and loses nothing."""

import os
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from sqlalchemy import Engine, event, text

import steadyrank
from steadyrank.store.connections.failures import Unavailable
from steadyrank.store.experiment import experiments
from tests.support import PROGRAM
from tests.support.processes import Command, limit_files
from tests.support.stores import files_here, lists_in, shuffled, write_run

PASSWORD = "s3cr3t"
RUNS = {"a": shuffled(1), "b": shuffled(2)}
# Root ignores permissions only by these capabilities.
BOUND_BY_PERMISSIONS = [
    "setpriv",
    *(f"--{kind}=-dac_override,-dac_read_search" for kind in ("bounding-set", "inh-caps")),
] * (os.geteuid() == 0)


def one_line(said):
    assert said.count("\n") == 1, said
    assert PASSWORD not in said
    return said


def filled(target):
    with steadyrank.open(target) as project:
        project.experiment("trial", create=True).add_runs(RUNS)
    return target


def unharmed(target):
    with steadyrank.open(target) as project:
        return lists_in(project, "trial") == RUNS and project.db_check()["ok"].all()


def without_privilege(*words):
    return subprocess.run([*BOUND_BY_PERMISSIONS, *PROGRAM, *words], capture_output=True, text=True)


def execute(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture
def run():
    return write_run("c.txt", shuffled(3, 20_000))


@pytest.fixture
def file():
    Path("lab").mkdir()
    return filled(Path("lab/store.db"))


@pytest.fixture
def url(postgres_server):
    return filled(postgres_server.new_target().replace("steadyrank@", f"steadyrank:{PASSWORD}@"))


def leave_no_room():
    event.listen(Engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 1"))


@pytest.mark.parametrize("fill", ["database", "quota"])
def test_a_full_disk(fill, file, run, cli):
    before = leave_no_room if fill == "database" else partial(limit_files, file.stat().st_size)
    code, said = Command("--db", file, "add", "trial", run, before=before).wait()
    assert code == 1
    assert "Cannot write to lab/store.db: the disk is full" in one_line(said)
    assert unharmed(file)
    assert "1 run added" in cli("--db", file, "add", "trial", run).out


def test_a_full_disk_under_postgres(url, run, cli):
    execute(
        url,
        "CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql;"
        "CREATE TRIGGER no_room BEFORE INSERT ON run_scores EXECUTE FUNCTION no_room()",
    )
    assert "the disk is full" in one_line(cli("--db", url, "add", "trial", run, code=1).err)
    assert unharmed(url)


@pytest.mark.parametrize(("locked", "cause"), [("lab/store.db", "it is"), ("lab", "its folder is")])
def test_a_read_only_store_refuses_runs_and_answers_queries(locked, cause, file, run, cli):
    before = file.read_bytes()
    Path(locked).chmod(0o555)
    refused = without_privilege("--db", file, "add", "trial", run)
    answered = without_privilege("--db", file, "stability", "trial", "--format", "csv")
    Path(locked).chmod(0o755)
    assert refused.returncode == 1
    assert f"Cannot write to lab/store.db: {cause} read-only for you" in one_line(refused.stderr)
    assert file.read_bytes() == before
    assert answered.stdout == cli("--db", file, "stability", "trial", "--format", "csv").out


@pytest.mark.parametrize("how", ["role", "server"])
def test_read_only_postgres_refuses_runs_and_answers_queries(how, url, run, cli):
    if how == "role":
        execute(url, "CREATE ROLE guest LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO guest")
        limited, cause = url.replace("//steadyrank:", "//guest:"), "lacks a right"
    else:
        limited, cause = f"{url}&options=-cdefault_transaction_read_only%3Don", "read-only for you"
    assert cause in one_line(cli("--db", limited, "add", "trial", run, code=1).err)
    assert cli("--db", limited, "stability", "trial").out == cli("--db", url, "stability", "trial").out


@pytest.mark.parametrize(
    "words", [["add", "trial", "c.txt"], ["experiments"], ["db", "upgrade"], ["db", "backup", "b"]]
)
@pytest.mark.parametrize("kind", ["table", "one byte", "other database"])
def test_a_file_that_is_no_store_is_left_alone(kind, words, run, cli):
    other = Path("other")
    if kind == "other database":
        with closing(sqlite3.connect(other)) as connection:
            connection.execute("CREATE TABLE patients (name)")
    else:
        other.write_text("gene,score\nCST3,1\n" if kind == "table" else "x")
    before = other.read_bytes()
    assert "other is not a steadyrank store" in one_line(cli("--db", other, *words, code=1).err)
    assert other.read_bytes() == before
    assert files_here() == ["c.txt", "other"]


def test_postgres_tables_of_another_program_are_left_alone(postgres_server, run, cli):
    url = postgres_server.new_target()
    execute(url, "CREATE TABLE runs (distance integer)")
    assert "not a steadyrank store" in one_line(cli("--db", url, "add", "trial", run, code=1).err)


def test_a_store_that_was_cut_short(file, cli):
    os.truncate(file, file.stat().st_size // 2)
    assert "lab/store.db is damaged" in one_line(cli("--db", file, "experiments", code=1).err)


@pytest.mark.parametrize(
    "path", [".", "nowhere/store.db", "c.txt/store.db", "x" * 300, "~nobody-at-all/s.db"]
)
def test_a_path_that_cannot_be_a_store(path, run, cli):
    assert "Cannot open" in one_line(cli("--db", path, "add", "trial", run, code=1).err)


@pytest.mark.parametrize("name", ["a b?mode=ro#1%20.db", "données 数据.db", "09:30.db"])
def test_a_store_has_the_name_that_it_was_given(name):
    assert unharmed(filled(name))
    assert files_here() == [name]


def test_a_query_makes_no_store(cli):
    assert "no store at steadyrank.db yet" in one_line(cli("experiments", code=1).err)
    assert files_here() == []


@pytest.mark.parametrize("form", ["lab:{}@127.0.0.1:{}/ranks", "lab@127.0.0.1:{1}/ranks?password={0}"])
def test_an_unreachable_postgres(form, run, cli):
    pytest.importorskip("psycopg")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        url = "postgresql://" + form.format(PASSWORD, port)
        said = one_line(cli("--db", url, "add", "trial", run, code=1).err)
        with pytest.raises(Unavailable), steadyrank.open(url) as project:
            project.experiments()
    assert said.startswith(f"Cannot connect to postgresql://127.0.0.1:{port}/ranks: ")
    assert "refused" in said


def test_a_postgres_database_that_is_not_there(url, cli):
    said = one_line(cli("--db", url.replace("/test_", "/absent_"), "experiments", code=1).err)
    assert "does not exist" in said


@pytest.mark.parametrize(
    "mistyped",
    [
        "postgresql://lab:x@{}@127.0.0.1/ranks",
        "postgresql://lab:{}/ranks",
        "postgresql://lab:{}@127.0.0.1:port/ranks",
        "postgresql://lab:{}@/ranks?host=127.0.0.1&port=x",
        "postgresql:/lab:{}@127.0.0.1/ranks",
        "postgresql//lab:{}@127.0.0.1/ranks",
        "lab:{}@127.0.0.1/ranks",
        "host=127.0.0.1 password = {}",
        "mysql://lab:{}@127.0.0.1/ranks",
    ],
)
def test_a_mistyped_url_does_not_show_its_password(mistyped, run, cli):
    said = one_line(cli("--db", mistyped.format(PASSWORD), "add", "trial", run, code=1).err)
    assert "postgres" in said.lower()
    assert files_here() == [run]


def test_a_lost_connection_stores_nothing_and_the_next_call_works(url):
    with steadyrank.open(url) as project:
        with (
            pytest.raises(Unavailable, match="Lost the connection"),
            project.client.store.write() as connection,
        ):
            experiments.remove(connection, "trial")
            connection.execute(text("SELECT pg_terminate_backend(pg_backend_pid())"))
        assert lists_in(project, "trial") == RUNS


def test_a_lock_that_is_held_too_long(target):
    with steadyrank.open(filled(target)) as project, project.client.store.write() as first:
        experiments.lock(first, "trial")
        with (
            pytest.raises(Unavailable, match="stayed locked"),
            project.client.store.write(seconds=0.05) as second,
        ):
            experiments.lock(second, "trial")


def test_a_reader_who_cannot_undo_a_dead_writers_work_gets_no_half_answer(file, run):
    dying = partial(limit_files, file.stat().st_size, fatal=True)
    assert Command("--db", file, "add", "trial", run, before=dying).wait()[0] == -signal.SIGXFSZ
    file.chmod(0o444)
    assert "has an unfinished write" in one_line(without_privilege("--db", file, "runs", "trial").stderr)
    file.chmod(0o644)
    assert unharmed(file)
