import io
import os
import subprocess
import sys
import threading

from steadyrank import notes
from steadyrank.measures.compiled import on_all_cores


def test_progress_shows_only_once_work_has_been_slow(monkeypatch, caplog):
    assert list(notes.progress(range(3), "Counting", 3)) == [0, 1, 2]
    assert caplog.messages == []
    monkeypatch.setattr(notes, "QUIET_SECONDS", 0)
    assert list(notes.progress(range(3), "Counting", 3)) == [0, 1, 2]
    assert caplog.messages == ["Counting: 1 of 3"]


def test_a_long_first_task_is_announced_before_it_ends(monkeypatch):
    announced = threading.Event()
    monkeypatch.setattr(notes, "QUIET_SECONDS", 0)
    monkeypatch.setattr(notes, "status", lambda text: text == "Waiting: 0 of 2" and announced.set())
    assert on_all_cores(announced.wait, [30, 30], "Waiting") == [True, True]


def test_a_terminal_gets_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(notes, "QUIET_SECONDS", 0)
    nested = [(a, b) for a in notes.progress("xy", "Outer [b]", 2) for b in notes.progress("12", "Inner", 2)]
    assert nested == [("x", "1"), ("x", "2"), ("y", "1"), ("y", "2")]
    assert "Outer [b]" in terminal.getvalue()


def test_only_the_first_compilation_says_what_it_is_doing(tmp_path):
    command = [
        sys.executable,
        "-c",
        "from steadyrank.measures.canberra.separable import phi_up_to; phi_up_to(3)",
    ]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True) for _ in "12"
    )
    assert "Compiling" in first.stderr
    assert second.stderr == ""
