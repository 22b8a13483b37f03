"""Many processes share a Postgres server's few connections, and name it by any URL that libpq takes."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import steadyrank
from steadyrank.store.connections import postgres
from steadyrank.store.connections.failures import Unavailable
from steadyrank.store.database import Store

psycopg = pytest.importorskip("psycopg")


@pytest.fixture
def crowded(postgres_server):
    """The URL of a database for a role that may have two connections."""
    url = postgres_server.new_target()
    with psycopg.connect(url, autocommit=True) as connection:
        role = f"user_of_{connection.info.dbname}"
        connection.execute(
            f"CREATE ROLE {role} LOGIN CONNECTION LIMIT 2; GRANT ALL ON SCHEMA public TO {role}"
        )
    return url.replace("//steadyrank@", f"//{role}@")


def test_writers_wait_their_turn_though_no_project_is_closed(crowded, monkeypatch):
    monkeypatch.setattr(postgres, "IDLE_SECONDS", 0.05)
    projects = [steadyrank.open(crowded) for _ in range(8)]

    def add(number):
        projects[number].experiment("trial", create=True).add_run(f"run-{number}", ["x", f"y{number}"])

    with ThreadPoolExecutor(len(projects)) as pool:
        list(pool.map(add, range(len(projects))))
    assert len(projects[0].experiment("trial").runs()) == len(projects)


def test_an_idle_project_holds_no_connection_and_still_works(postgres_server):
    url = postgres_server.new_target()
    trial = steadyrank.open(url).experiment("trial", create=True)
    held = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database() AND usename > ''"
    with psycopg.connect(url, autocommit=True) as connection:
        deadline = time.monotonic() + 30
        while connection.execute(held).fetchone()[0]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert trial.runs().empty


def test_the_wait_for_a_connection_has_an_end(crowded):
    with (
        psycopg.connect(crowded),
        psycopg.connect(crowded),
        pytest.raises(Unavailable, match="no free connection"),
        Store(crowded).write(create=True, seconds=0.1),
    ):
        pass


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://steadyrank@{socket}/{database}",
        "postgres://steadyrank@{socket}:5432/{database}",
        "postgresql+psycopg://steadyrank@{socket}/{database}",
        "postgresql://steadyrank@{socket}%2Fabsent:5433,{socket}:5432/{database}?target_session_attrs=any",
        "postgresql:///?host={socket}&user=steadyrank&dbname={database}",
        "postgresql://steadyrank:s3cr3t%40%2F?#@{socket}/{database}?application_name=me@lab",
    ],
)
def test_every_url_of_libpq_serves(postgres_server, form):
    plain = postgres_server.new_target()
    steadyrank.open(plain).experiment("trial", create=True)
    database = psycopg.conninfo.conninfo_to_dict(plain)["dbname"]
    url = form.format(socket=quote(str(postgres_server.folder), safe=""), database=database)
    with steadyrank.open(url) as project:
        assert project.experiments()["experiment"].tolist() == ["trial"]
    assert "s3cr3t" not in repr(Store(url).target)
