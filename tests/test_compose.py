"""docker-compose.yml, as far as it goes without a Docker engine: Compose reads it, and its commands run."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import steadyrank
from tests.support import PROGRAM
from tests.support.stores import lists_in, shuffled

ROOT = Path(__file__).parents[1]
PASSWORD = "a p@ss:w/rd#'%"


def configured(**settings):
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed.")
    words = [
        compose,
        "-f",
        ROOT / "docker-compose.yml",
        "--env-file",
        os.devnull,
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(words, env={"HOME": str(Path.cwd()), **settings}, capture_output=True, text=True)


@pytest.fixture
def services():
    done = configured(POSTGRES_PASSWORD=PASSWORD)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("settings", [{}, {"POSTGRES_PASSWORD": ""}])
def test_there_is_no_default_password(settings):
    done = configured(**settings)
    assert done.returncode != 0
    assert "Put a password in .env" in done.stderr


def test_only_the_service_is_published_and_only_on_loopback(services):
    ports = [
        (name, port["host_ip"], port["target"])
        for name in services
        for port in services[name].get("ports", [])
    ]
    assert ports == [("service", "127.0.0.1", 8000)]


def test_the_steps_wait_for_one_another_and_the_data_outlives_them(services):
    assert services["migrate"]["depends_on"]["db"]["condition"] == "service_healthy"
    assert services["service"]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
    assert [volume["type"] for volume in services["db"]["volumes"]] == ["volume"]
    users = [
        line.split()[1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line[:5] == "USER "
    ]
    assert int(users[-1]) != 0


def set_up_as_the_image_does(server, settings):
    """Make its database, and have the server ask for its password there."""
    import psycopg
    from psycopg.sql import SQL, Identifier

    database, user = settings["POSTGRES_DB"], settings["POSTGRES_USER"]
    rules = server.folder / "data" / "pg_hba.conf"
    rules.write_text(f"local {database} {user} scram-sha-256\n{rules.read_text()}")
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(
            SQL("ALTER ROLE {} PASSWORD {}").format(Identifier(user), settings["POSTGRES_PASSWORD"])
        )
        connection.execute(SQL("CREATE DATABASE {}").format(Identifier(database)))
        connection.execute("SELECT pg_reload_conf()")


def test_its_commands_bring_up_a_working_service(services, postgres_server):
    set_up_as_the_image_does(postgres_server, services["db"]["environment"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])

    def here(words):
        """With this machine's addresses for the containers'."""
        return [word.replace("0.0.0.0", "127.0.0.1").replace("8000", port) for word in words]

    def environment(name, **changes):
        given = services[name]["environment"]
        url = given["STEADYRANK_DB"].replace("@db/", "@/") + f"?host={postgres_server.folder}"
        return {**os.environ, **given, "STEADYRANK_DB": url, **changes}

    def run(name, words, **changes):
        return subprocess.run(
            [*PROGRAM, *words], env=environment(name, **changes), capture_output=True, text=True
        )

    _, program, *options = services["db"]["healthcheck"]["test"]
    options = [str(postgres_server.folder) if each == "127.0.0.1" else each for each in options]
    subprocess.run([postgres_server.programs / program, *options], check=True)

    refused = run("migrate", services["migrate"]["command"], PGPASSWORD="guess")
    assert "password authentication failed" in refused.stderr
    assert run("migrate", services["migrate"]["command"]).returncode == 0

    words = [*PROGRAM, *here(services["service"]["command"])]
    _, program, *options = here(services["service"]["healthcheck"]["test"])
    is_healthy = [{"python": sys.executable}[program], *options]
    assert subprocess.run(is_healthy, capture_output=True).returncode != 0
    log = Path("log")
    with (
        log.open("w") as file,
        subprocess.Popen(words, env=environment("service"), stdout=file, stderr=file) as service,
    ):
        try:
            deadline = time.monotonic() + 120
            while subprocess.run(is_healthy, capture_output=True).returncode:
                assert service.poll() is None, log.read_text()
                assert time.monotonic() < deadline
                time.sleep(1)
            token = run("service", ["token", "create", "lab", "--role", "write"]).stdout.strip()
            with steadyrank.open(f"http://127.0.0.1:{port}", token=token) as project:
                project.experiment("trial", create=True).add_run("a", shuffled(1))
                assert lists_in(project, "trial") == {"a": shuffled(1)}
        finally:
            service.terminate()
    tokens = json.loads(run("service", ["token", "list", "--format", "json"]).stdout)
    assert len(tokens) == 1  # So none was made at the start, and printed to the log.
    assert token not in log.read_text()
    assert PASSWORD not in log.read_text()
