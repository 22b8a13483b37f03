"""On Postgres, `db compact` erases what was deleted, or says that it could not."""

from dataclasses import replace

import pytest

import steadyrank
from steadyrank import StoreError
from steadyrank.model.outcome import Classes
from steadyrank.store import tables
from steadyrank.store.connections import compacting
from steadyrank.store.database import Store
from tests.support import data

psycopg = pytest.importorskip("psycopg", reason="The postgres extra is not installed.")


@pytest.fixture
def url(postgres_server):
    return postgres_server.new_target()


def filled(project):
    made = data.matrix(30, 12)
    classes = Classes("class", [f"secret-{each}" for each in made.classes])
    data.store(project, replace(made, samples=[f"secret-{name}" for name in made.samples], outcome=classes))
    return project.dataset("data")


def traces(server, url):
    """The database's files that hold the secret, the write-ahead log apart."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        (number,) = connection.execute(
            "SELECT oid FROM pg_database WHERE datname = current_database()"
        ).fetchone()
    return [
        file
        for file in (server.folder / "data" / "base" / str(number)).iterdir()
        if b"secret" in file.read_bytes()
    ]


def statistics(url):
    with psycopg.connect(url) as connection:
        return repr(
            connection.execute("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'").fetchall()
        )


def test_no_name_or_class_stays_in_the_statistics_or_the_files(postgres_server, url):
    with steadyrank.open(url) as project:
        dataset = filled(project)
        data.resampled(project)
        project.db_compact()
        assert "dataset_samples" in statistics(url)
        assert "secret" not in statistics(url)
        assert traces(postgres_server, url)
        project.experiment("e").delete()
        dataset.delete()
        project.db_compact()
    assert traces(postgres_server, url) == []


def test_an_upgrade_drops_the_statistics_of_every_text_and_blob(postgres_server, url):
    store = Store(url)
    store.create("0002")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "INSERT INTO tokens (name, role, digest, created) "
            "SELECT 'secret', 'read', n, now() FROM generate_series(1, 9) AS n"
        )
        connection.execute("ANALYZE tokens")
        connection.execute("DELETE FROM tokens")
        assert "secret" in statistics(url)
        store.upgrade()
        assert "secret" not in statistics(url)
        sampled = connection.execute(
            "SELECT attrelid::regclass::text, attname FROM pg_attribute "
            "WHERE attrelid::regclass::text = ANY(%s) "
            "AND atttypid::regtype::text IN ('text', 'bytea', 'json') AND attstattarget IS DISTINCT FROM 0",
            [list(tables.metadata.tables)],
        )
        assert sampled.fetchall() == []
    store.compact()
    store.close()
    assert traces(postgres_server, url) == []


def test_a_role_that_does_not_own_the_tables_is_told_so(url):
    with steadyrank.open(url) as project:
        filled(project).delete()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE guest_who_compacts LOGIN")
        connection.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO guest_who_compacts")
    refused = pytest.raises(StoreError, match="still in its files: your role does not own")
    with steadyrank.open(url.replace("steadyrank@", "guest_who_compacts@")) as guest, refused:
        guest.db_compact()


@pytest.mark.parametrize("where", ["a reader here", "a writer elsewhere"])
def test_an_older_snapshot_is_named(postgres_server, url, monkeypatch, where):
    monkeypatch.setattr(compacting, "PATIENCE_SECONDS", 0.2)
    with steadyrank.open(url) as project:
        dataset = filled(project)
        with psycopg.connect(url if "here" in where.split() else postgres_server.url("postgres")) as other:
            other.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            other.execute("SELECT 1" if "reader" in where else "SELECT txid_current()")
            dataset.delete()
            with pytest.raises(
                StoreError, match=f"older snapshot, that of the server process {other.info.backend_pid}"
            ):
                project.db_compact()
        project.db_compact()
    assert traces(postgres_server, url) == []
