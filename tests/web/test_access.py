"""Tokens: who gets in, to do what, and where a token never shows."""

import logging
import re
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

import steadyrank
from steadyrank.api.all_operations import every_operation
from steadyrank.manage.tokens import token_create
from steadyrank.operations.catalogue import OPERATIONS
from steadyrank.store.database import Store
from steadyrank.web.openapi import description
from tests.support import PROGRAM
from tests.support.service import serving

_GENERAL = {"call": "add", "operation": "store_runs"}
ROUTES = [
    (method, re.sub("{.*}", "lab", path.format_map(_GENERAL) if path.endswith("}") else path))
    for path, methods in description()["paths"].items()
    for method in methods
    if path != "/health"
]


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer sr_" + "0" * 64, "Basic {token}", "{token}"])
def test_only_health_answers_without_a_good_token(lab, header):
    headers = {"Authorization": header.format(token=lab.token)} if header else {}
    with httpx.Client(base_url=lab.url, headers=headers, trust_env=False) as http:
        assert http.get("/health").json()["status"] == "ok"
        answers = [http.request(*route) for route in [*ROUTES, ("get", "/openapi.json")]]
    assert {(each.status_code, each.headers["WWW-Authenticate"]) for each in answers} == {(401, "Bearer")}


def test_a_read_token_can_change_nothing(lab):
    writes = [
        name for name, each in OPERATIONS.items() if each.writes and each.is_served and not each.on_client
    ]
    paths = [path for method, path in ROUTES if method == "post" and path != "/api/predict"] + [
        f"/api/operations/{name}" for name in writes
    ]
    with lab.http(lab.read_token) as http:
        assert {http.post(path).status_code for path in paths} == {403}
        assert http.get("/api/whoami").json()["role"] == "read"
    experiment = steadyrank.open(lab.url, token=lab.read_token).experiment("lab")
    with pytest.raises(steadyrank.AccessError, match='"reader" may only read'):
        experiment.exclude("run-1")


def test_an_add_token_adds_runs_and_changes_nothing_else(served):
    token = token_create(Store(served.target), "job", "add")
    trial = steadyrank.open(served.url, token=token).experiment("trial", create=True)
    trial.add_run("a", ["x", "y"])
    with pytest.raises(steadyrank.AccessError, match='"job" may only read and add runs'):
        trial.add_run("a", ["y", "x"], replace=True)
    with served.http(token) as http:
        path, file = "/api/experiments/trial/add", {"file": ("b.txt", b"y\nx\n")}
        assert http.post(path, files=file).is_success
        for option in ("replace", "only"):
            assert http.post(path, files=file, data={option: "true", "run": "a"}).status_code == 403
        allowed = {
            name
            for name, each in every_operation().items()
            if each.writes and each.is_served
            if http.post(f"/api/{'calls' if each.route else 'operations'}/{name}").status_code != 403
        }
    assert allowed == {"add", "create", "store_runs"}
    assert trial.ranks()["feature"].tolist() == ["x", "y", "y", "x"]


def test_the_log_names_what_a_request_was_about(served, http, caplog):
    with caplog.at_level(logging.INFO, "steadyrank.web"):
        served.open().experiment("my trial", create=True).delete()
        http.post("/api/calls/delete", json={"experiment": "other"})
        http.get("/health")
    assert re.search(r"writer POST /api/operations/delete 200 \S+ experiment=my%20trial\n", caplog.text)
    assert re.search(r"writer POST /api/calls/delete 404 \S+ experiment=other\n", caplog.text)


def test_the_token_is_checked_before_the_body_is_read(lab):
    with socket.create_connection(("127.0.0.1", httpx.URL(lab.url).port), timeout=30) as connection:
        connection.sendall(b"POST /api/calls/add HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_token_is_made_used_and_revoked(target, cli, monkeypatch):
    with serving(target) as served:
        token = cli("--db", target, "token", "create", "Zoë's jobs", "--role", "write").out
        assert re.fullmatch(r"\w+\n", token)
        assert "already" in cli("--db", target, "token", "create", "Zoë's jobs", code=1).err
        monkeypatch.setenv("STEADYRANK_TOKEN", token)
        Path("a.txt").write_text("A\nB\n")
        cli("--db", served.url, "add", "trial", "a.txt")
        assert (
            cli("--db", served.url, "runs", "trial", "--format", "csv").table["added_by"][0] == "Zoë's jobs"
        )

        cli("--db", target, "token", "revoke", "Zoë's jobs")
        assert "revoked" in cli("--db", served.url, "runs", "trial", code=1).err
        cli("--db", target, "token", "create", "Zoë's jobs")
        listed = cli("--db", target, "token", "list", "--format", "csv").table
        assert listed["role"].tolist() == ["write", "read", "read", "write", "read"]
        assert listed["revoked"].notna().tolist() == [False, False, False, True, False]
        assert token.strip() not in cli("--db", target, "token", "revoke", token.strip(), code=1).err


def test_a_token_is_neither_stored_nor_logged_nor_echoed(served, http, caplog):
    with caplog.at_level(logging.INFO, "steadyrank.web"):
        echoed = http.get(f"/api/experiments/{served.token}/runs").text
        echoed += http.get("/api/experiments", params={"token": served.token}).text
        http.get("/health")  # The lines of earlier requests are written by now.
    assert "writer GET /api/experiments 400" in caplog.text
    assert served.token[3:] not in caplog.text + echoed + repr(served.open())
    assert served.token[3:].encode() not in Path(served.target).read_bytes()


@pytest.mark.parametrize(
    ("address", "token"),
    [
        ("http://me:{t}@{host}", ""),
        ("http://{host}?token={t}", ""),
        ("http://{host}", "{t}\nx"),
        ("http://{host}", ""),
    ],
)
def test_a_misplaced_token_is_refused_and_not_repeated(lab, address, token):
    parts = {"t": lab.token, "host": lab.url.removeprefix("http://")}
    with pytest.raises(steadyrank.SteadyrankError, match="STEADYRANK_TOKEN") as error:
        steadyrank.open(address.format(**parts), token=token.format(**parts)).experiments()
    assert lab.token not in str(error.value)


def test_no_request_reaches_tokens_or_the_database_as_a_whole(lab, cli, monkeypatch):
    monkeypatch.setenv("STEADYRANK_TOKEN", lab.token)
    for command in (
        "token create x",
        "token list",
        "token revoke writer",
        "db upgrade",
        "db backup b.db",
        "db copy c.db",
        "serve",
    ):
        assert "on the service's machine" in cli("--db", lab.url, *command.split(), code=1).err
    with lab.http() as http:
        for name in ("token_create", "token_list", "token_revoke", "db_upgrade", "db_backup", "db_copy"):
            for path in (f"/api/{name}", f"/api/calls/{name}", f"/api/operations/{name}"):
                assert http.post(path).json()["message"].startswith("There is no "), path


@contextmanager
def started(*options):
    """`steadyrank serve` itself: its address, and the process."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PROGRAM, "serve", "--port", "0", *options], **pipes) as process:
        try:
            yield next(line.split()[-1] for line in process.stderr if line.startswith("Serving")), process
        finally:
            process.kill()


@pytest.mark.slow
def test_only_the_first_start_prints_a_token():
    with started("--no-first-token") as (address, process):
        process.terminate()
        assert process.communicate()[0] == ""
    with started() as (address, process):
        assert address.startswith("http://127.0.0.1:")
        token = process.stdout.readline()
        steadyrank.open(address, token=token).experiment("trial", create=True)
        process.send_signal(signal.SIGINT)
        log = process.communicate()[1]
        assert "first POST /api/operations/create 200" in log
        assert "Traceback" not in log
    with started() as (address, process):
        assert len(steadyrank.open(address, token=token).experiments()) == 1
        process.terminate()
        assert process.communicate()[0] == ""


def test_a_port_in_use_is_said_before_a_token_is_spent(lab, cli):
    ran = cli("serve", "--port", httpx.URL(lab.url).port, code=1)
    assert "Address already in use" in ran.err
    assert not ran.out
    assert not Path("steadyrank.db").exists()
