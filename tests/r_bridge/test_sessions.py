"""Whole R sessions: how they end, what interrupts them, and what they lack."""

import signal
import socket
import sqlite3
import ssl
import sys
import threading
import time
from contextlib import closing, suppress

import psutil
import pytest
import trustme

from steadyrank.manage.tokens import token_create
from steadyrank.store.database import Store
from steadyrank.web import server

# The call waits for a lock that the test holds, so it is under way for as long as the test needs.
WAITING = """
con <- sr_connect("locked.db")
sr_create(con, "before")
writeLines(format(steadyrank:::session$worker$process$get_pid()))
while (!file.exists("locked")) Sys.sleep(0.05)
"""


@pytest.fixture
def during_a_call(start_r, tmp_path):
    """Starts a script whose first call cannot end. Gives R, its worker, and the holder of the lock."""
    with closing(sqlite3.connect(tmp_path / "locked.db", isolation_level=None)) as lock:

        def start(code):
            r = start_r(WAITING + code)
            worker = psutil.Process(int(r.stdout.readline()))
            lock.execute("BEGIN IMMEDIATE")
            (tmp_path / "locked").touch()
            wait_until(lambda: list(tmp_path.glob("temporary/*/steadyrank-call-*/request.json")))
            time.sleep(1)
            return r, worker, lock

        yield start


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It did not happen within a minute.")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_an_interrupt_leaves_a_usable_connection(during_a_call):
    r, worker, lock = during_a_call("""
        writeLines(tryCatch(sr_create(con, "during"), interrupt = function(signal) "interrupted"))
        sr_create(con, "after")
        writeLines(toString(sr_experiments(con)$experiment))
    """)
    r.send_signal(signal.SIGINT)
    assert r.stdout.readline() == "interrupted\n"
    assert has_ended(worker)
    lock.rollback()
    assert r.stdout.read() == "after, before\n"


def test_an_interrupt_ends_a_call_to_a_service(start_r, served):
    with closing(sqlite3.connect(served.target, isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        r = start_r(
            """
            con <- sr_connect(Sys.getenv("URL"))
            writeLines("connected")
            writeLines(tryCatch(sr_create(con, "during"), interrupt = function(signal) "interrupted"))
            writeLines(format(nrow(sr_dataset_list(con))))
            """,
            URL=served.url,
            STEADYRANK_TOKEN=served.token,
        )
        assert r.stdout.readline() == "connected\n"
        time.sleep(1)
        r.send_signal(signal.SIGINT)
        assert r.communicate(timeout=60)[0] == "interrupted\n0\n"


def test_a_worker_that_dies_in_a_call_gives_an_error_and_is_replaced(during_a_call):
    r, worker, _ = during_a_call("""
        writeLines(tryCatch(sr_create(con, "during"), steadyrank_error = conditionMessage))
        writeLines(sr_experiments(con)$experiment)
    """)
    worker.kill()
    failure, listed = r.stdout.read().splitlines()
    assert "The worker stopped" in failure
    assert listed == "before"


def test_a_busy_worker_ends_when_r_is_killed(during_a_call, tmp_path):
    r, worker, _ = during_a_call('sr_create(con, "during")')
    r.kill()
    wait_until(lambda: has_ended(worker))
    assert list(tmp_path.glob("temporary/*/steadyrank-worker-*")) == []


def test_nothing_outlives_r_after_forks_and_parallel_jobs(run_r, tmp_path):
    said = run_r("""
        invisible(parallel::mclapply(1:2, identity, mc.cores = 2))
        con <- sr_connect()
        values <- matrix(sin(1:80), 10, dimnames = list(letters[1:10], LETTERS[1:8]))
        sr_dataset_add(con, "small", values, rep(c("x", "y"), 4))
        sr_resample(con, "t", "small", "t", runs = 2, jobs = 2)
        added <- parallel::mclapply(1:2, function(i) sr_add_run(con, "forks", letters, i), mc.cores = 2)
        stopifnot(nrow(sr_runs(con, "forks")) == 2, !exists(".Random.seed"))
    """)
    assert "Error" not in said
    assert list((tmp_path / "temporary").iterdir()) == []

    def own(process):
        with suppress(psutil.Error):
            return process.environ().get("TMPDIR", "").startswith(str(tmp_path))

    wait_until(lambda: not any(map(own, psutil.process_iter())))


def test_two_thousand_calls_neither_crash_nor_grow(run_r):
    run_r("""
        con <- sr_connect()
        sr_add_runs(con, "trial", list(letters, rev(letters)))
        worker <- steadyrank:::session$worker$process$as_ps_handle()
        use_after <- function(calls) {
          for (i in seq_len(calls)) stopifnot(nrow(sr_runs(con, "trial")) == 2)
          c(
            r = sum(gc()[, 2]), worker = ps::ps_memory_info(worker)[["rss"]] / 2^20,
            files = ps::ps_num_fds(ps::ps_handle()) + ps::ps_num_fds(worker) +
              length(dir(tempdir(), recursive = TRUE, include.dirs = TRUE))
          )
        }
        before <- use_after(500)
        growth <- print(use_after(1500) - before)
        stopifnot(growth <= c(1, 5, 0))
    """)


def test_a_service_needs_no_python(run_r, served):
    run_r(
        """
        con <- sr_connect(Sys.getenv("URL"))
        values <- matrix(sin(1:80), 10, dimnames = list(letters[1:10], LETTERS[1:8]))
        sr_dataset_add(con, "small", values, rep(c("x", "y"), 4))
        spread <- function(x, y) apply(x[, y == "y"], 1, var)
        sr_resample(con, "own", "small", spread, runs = 3, best = "high")
        sr_shuffle(con, "own", 2, spread)
        stopifnot(nrow(sr_baseline(con, "own")) > 0, nrow(sr_accuracy(con, "own")) > 0)

        refused <- function(call, kind, text) {
          testthat::expect_error(call, text, class = sprintf("steadyrank_%s_error", kind))
        }
        refused(sr_resample(con, "t", "small", "t"), "setup", "pip install")
        refused(sr_connect("local.db"), "setup", "pip install")
        refused(sr_connect(Sys.getenv("URL"), token = "sr_wrong"), "access", "token")
        refused(sr_delete(sr_connect(Sys.getenv("URL"), Sys.getenv("READER")), "own"), "access", "read")
        """,
        URL=served.url,
        READER=served.read_token,
        STEADYRANK_TOKEN=served.token,
        STEADYRANK_PYTHON="no-such-python",
    )


def test_a_store_is_copied_to_postgres_and_used_there(run_r, postgres_server, golub_file):
    run_r(
        """
        file <- sr_connect(Sys.getenv("FILE"))
        sr_db_copy(file, Sys.getenv("URL"))
        server <- sr_connect(Sys.getenv("URL"))
        stopifnot(identical(sr_runs(server, "golub"), sr_runs(file, "golub")))
        stopifnot(sr_add_run(server, "trial", letters, "one")$status == "added")
        """,
        FILE=golub_file,
        URL=postgres_server.new_target(),
    )


def test_names_keep_their_letters_in_the_c_locale(run_r, served):
    run_r(
        """
        writeLines("IL-1β", "γ.txt")
        for (target in c("é.db", Sys.getenv("URL"))) {
          con <- sr_connect(target)
          sr_add_run(con, "trial", "IL-1β", run = "α")
          sr_add(con, "trial", "γ.txt")
          ranks <- sr_ranks(con, "trial")
          stopifnot(identical(ranks$run, c("\\u03b1", "\\u03b3")), ranks$feature == "IL-1\\u03b2")
          stopifnot(sr_join(data.frame(x = 0, row.names = "IL-1β"), ranks[1, ])$sr_rank == 1)
        }
        stopifnot(file.exists("é.db"))
        """,
        LC_ALL="C",
        URL=served.url,
        STEADYRANK_TOKEN=served.token,
    )


def test_a_service_that_is_down_is_waited_for_and_then_named(run_r):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        said = run_r(
            'writeLines(tryCatch(sr_connect(Sys.getenv("URL")), steadyrank_store_error = conditionMessage))',
            URL=url,
            STEADYRANK_RETRY_SECONDS=1,
        )
    assert said.startswith(f"No steadyrank service answers at {url}")
    assert "Trying again" in said


def test_a_python_that_lacks_a_package_is_answered_with_the_install_command(run_r, tmp_path):
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden" / "rpy2.py").write_text("raise ImportError('absent')")
    said = run_r(
        """
        try_to_connect <- function() tryCatch(sr_connect(), steadyrank_setup_error = conditionMessage)
        writeLines(try_to_connect())
        Sys.setenv(STEADYRANK_PYTHON = "false")
        writeLines(try_to_connect())
        """,
        PYTHONPATH=tmp_path / "hidden",
    )
    assert f"{sys.executable} -m pip install 'rpy2" in said
    assert "false cannot run steadyrank" in said


def test_a_labs_own_certificate_authority_is_taken_from_ssl_cert_file(run_r, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    store, listener = Store(tmp_path / "served.db"), server.listening("127.0.0.1", 0)
    token, running = token_create(store, "lab"), server.server_for(store, 10**6)
    running.config.load()
    running.config.ssl = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(running.config.ssl)
    threading.Thread(target=running.run, args=([listener],)).start()
    try:
        said = run_r(
            """
            writeLines(tryCatch(sr_connect(Sys.getenv("URL")), steadyrank_store_error = conditionMessage))
            Sys.setenv(SSL_CERT_FILE = "authority.pem")
            writeLines(paste("experiments:", nrow(sr_experiments(sr_connect(Sys.getenv("URL"))))))
            """,
            URL=f"https://127.0.0.1:{listener.getsockname()[1]}",
            STEADYRANK_TOKEN=token,
        )
    finally:
        running.should_exit = True
    assert "set SSL_CERT_FILE" in said
    assert "experiments: 0" in said
