"""Lost answers, restarts and slow work."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

import steadyrank
from steadyrank.api.all_operations import every_operation
from steadyrank.measures.compiled import on_all_cores
from steadyrank.operations.catalogue import OPERATIONS
from steadyrank.output import table_files
from steadyrank.web.queues import THREADS_A_QUEUE
from steadyrank.web.server import listening
from tests.support import service

LONG = 1000


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setenv("STEADYRANK_RETRY_SECONDS", "60")


@contextmanager
def proxy(served, *plan):
    """Passes requests on. Each step of the plan changes one answer: None loses it, a number is its status."""
    steps, seen = list(plan), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.path)
            body = self.rfile.read(int(self.headers["Content-Length"]))
            with served.http() as http:
                answer = http.post(self.path.removeprefix("/lab"), content=body)
            step = steps.pop(0) if steps else "pass"
            if step == "pass":
                self.reply(answer.status_code, answer.headers["Content-Type"], answer.content)
            elif step is not None:
                self.reply(step, "text/html", b"<h1>The proxy's own page</h1>")

        def reply(self, status, kind, content):
            self.send_response_only(status)
            self.send_header("Content-Type", kind)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            project = steadyrank.open(f"http://127.0.0.1:{server.server_port}/lab/", token=served.token)
            yield steadyrank.Experiment(project.client, "trial"), seen
        finally:
            server.shutdown()


def test_an_add_whose_answer_is_lost_is_sent_again_and_stored_once(served, patient):
    with proxy(served, None, 502) as (trial, seen):
        trial.add_run("a", ["x", "y"])
        assert seen == ["/lab/api/operations/store_runs"] * 3
        assert trial.runs()["run"].tolist() == ["a"]


@pytest.mark.parametrize(
    "change", [lambda trial: trial.delete(), lambda trial: trial.configure(rename="new")]
)
@pytest.mark.parametrize("loss", [None, 504])
def test_a_delete_or_a_rename_is_never_sent_twice(served, patient, change, loss):
    served.open().experiment("trial", create=True)
    with proxy(served, loss) as (trial, seen), pytest.raises(steadyrank.StoreError, match="may or may not"):
        change(trial)
    assert len(seen) == 1


def test_every_write_is_known_to_be_harmless_to_repeat_or_is_never_repeated():
    """A new write must stand being sent twice and join this list, or declare that it is not `repeatable`."""
    writes = (each for each in every_operation().values() if each.writes and each.is_served)
    assert {each.name for each in writes if each.repeatable} <= {
        *("add", "annotate", "configure", "create", "exclude", "restore", "mark", "db_rebuild"),
        *("dataset_add", "dataset_append", "modules_add", "modules_correlate"),
        *("resample_plan", "recipe_add", "shuffle_add", "shuffle_runs", "check_runs", "enrich_plan"),
        *("store_runs", "store_annotations", "store_settings", "store_dataset", "store_samples"),
        *("store_modules", "store_shuffled_runs", "store_test", "assess", "assess_runs"),
        *("signature", "signature_runs", "store_signature", "sets_plan"),
    }


def test_an_answer_is_sent_without_waiting_for_an_acknowledgement():
    with (
        listening("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize(
    ("status", "words"), [(307, "redirect"), (200, "not as a steadyrank"), (413, "proxy")]
)
def test_a_foreign_answer_is_neither_followed_nor_retried(served, patient, status, words):
    with proxy(served, status) as (trial, seen), pytest.raises(steadyrank.StoreError, match=words):
        trial.runs()
    assert len(seen) == 1


def test_a_plain_request_ignores_the_proxy_of_the_environment(served, monkeypatch):
    with proxy(served) as (trial, seen):
        monkeypatch.setenv("http_proxy", trial.client.label)
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        served.open().experiments()
    assert not seen


def test_the_client_gives_up_on_a_service_that_stays_away(monkeypatch, caplog):
    monkeypatch.setenv("STEADYRANK_RETRY_SECONDS", "1")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(steadyrank.StoreError, match="Cannot reach"):
            steadyrank.open(f"http://127.0.0.1:{reserved.getsockname()[1]}", token="x").experiments()
    assert caplog.text.count("Trying again") == 1


def test_https_to_a_plain_service_fails_at_once(lab, patient):
    with pytest.raises(steadyrank.StoreError, match="speaks https"):
        steadyrank.open(lab.url.replace("http", "https"), token=lab.token).experiments()


def test_an_add_outlasts_a_restart_of_postgres(postgres_server, patient):
    with service.serving(postgres_server.new_target()) as served, served.http() as http:
        trial = served.open().experiment("trial", create=True)
        with ThreadPoolExecutor() as pool:
            postgres_server.stop()
            try:
                adding = pool.submit(trial.add_run, "a", ["x", "y"])
                away = http.get("/api/experiments")
                assert (away.status_code, http.get("/health").status_code) == (503, 200)
                assert "postgresql" not in away.text
            finally:
                postgres_server.start()
            assert adding.result()["status"].tolist() == ["added"]


def test_slow_work_holds_up_only_its_own_kind(served, http, monkeypatch):
    trial = served.open().experiment("trial", create=True)
    trial.add_run("a", ["x", "y"])
    path, real = "/api/experiments/trial/ranks", OPERATIONS["ranks"].function
    running, release = threading.Semaphore(0), threading.Event()

    def slow(snapshot, run):
        running.release()
        release.wait(60)
        return real(snapshot, run)

    monkeypatch.setattr(OPERATIONS["ranks"], "function", slow)
    with ThreadPoolExecutor(50) as pool:  # More than Starlette's own pool has threads.
        waiting = [pool.submit(http.get, path, params={"run": "a"}) for _ in range(50)]
        try:
            assert all(running.acquire(timeout=30) for _ in range(THREADS_A_QUEUE))
            assert http.get("/health").is_success
            trial.add_run("b", ["y", "x"])
            assert len(trial.runs()) == 2
            assert not running.acquire(blocking=False)
            assert not any(each.done() for each in waiting)
        finally:
            release.set()
    assert {each.result().status_code for each in waiting} == {200}


@pytest.mark.parametrize("where", ["compiled loop", "answer"])
def test_work_stops_when_its_client_has_gone(served, http, monkeypatch, where):
    served.open().experiment("trial", create=True).add_run("a", ["x", "y"])
    real, steps, running = OPERATIONS["ranks"].function, [], threading.Semaphore(0)

    def step(number):
        if number == 0:
            running.release()
        steps.append(time.sleep(0.02))
        return ""

    def in_a_loop(snapshot, run):
        if run:
            on_all_cores(step, range(LONG), "Waiting")
        return real(snapshot, run)

    if where == "answer":
        monkeypatch.setattr(table_files, "text_chunks", lambda *_: map(step, range(LONG)))
    else:
        monkeypatch.setattr(OPERATIONS["ranks"], "function", in_a_loop)
    path = "/api/experiments/trial/ranks"
    request = f"GET {path}?run=a HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {served.token}\r\n\r\n"
    with ExitStack() as clients:
        for _ in range(2 * THREADS_A_QUEUE):
            address = "127.0.0.1", httpx.URL(served.url).port
            clients.enter_context(socket.create_connection(address)).sendall(request.encode())
        assert all(running.acquire(timeout=30) for _ in range(THREADS_A_QUEUE))
    assert http.get(path, params={"format": "columns"}).is_success
    assert len(steps) < LONG


def test_a_slow_answer_says_what_the_client_waits_for(served, monkeypatch, caplog):
    monkeypatch.setattr("steadyrank.notes.QUIET_SECONDS", 0)
    served.open().experiments()
    assert f"Waiting for {served.url}" in caplog.text


def test_a_store_that_will_not_recover_is_not_waited_for(served, patient, monkeypatch):
    tries = []

    def full(store, *options):
        tries.append(store)
        raise steadyrank.StoreError("The disk is full.")

    monkeypatch.setattr(OPERATIONS["experiments"], "function", full)
    with pytest.raises(steadyrank.StoreError, match="disk is full"):
        served.open().experiments()
    assert len(tries) == 1


def test_a_fault_is_logged_and_its_details_stay_there(served, http, monkeypatch, caplog):
    monkeypatch.setattr(OPERATIONS["experiments"], "function", lambda *given: {}["inner detail"])
    answer = http.get("/api/experiments")
    assert answer.status_code == httpx.codes.INTERNAL_SERVER_ERROR
    assert "inner detail" in caplog.text
    assert "inner detail" not in answer.text
