"""Kernels answer whatever the state of their cache, and their loops can be stopped."""

import errno
import threading
from pathlib import Path

import pytest

from steadyrank import notes, stopping
from steadyrank.measures.compiled import kernel, on_all_cores


def double(number):
    return 2 * number


@pytest.fixture
def cached(monkeypatch, tmp_path):
    """The files that one kernel leaves in an empty cache."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert kernel(double)(2) == 4
    return {each.suffix: each for each in Path().rglob("*.nb?")}


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_file_is_made_again(cached, suffix, kept):
    cached[suffix].write_bytes(cached[suffix].read_bytes()[:kept])
    assert kernel(double)(3) == 6
    assert cached[suffix].stat().st_size > kept
    written = cached[".nbc"].stat().st_mtime_ns
    assert kernel(double)(4) == 8
    assert cached[".nbc"].stat().st_mtime_ns == written


def test_a_full_disk_costs_only_time(cached, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cached[".nbi"].write_bytes(b"")
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full)
    assert kernel(double)(3) == 6


def test_no_task_starts_once_the_work_is_stopped(monkeypatch):
    monkeypatch.setenv("STEADYRANK_THREADS", "1")
    signal, done = threading.Event(), []

    def task(number):
        done.append(number)
        if number == 2:
            signal.set()

    with pytest.raises(stopping.Stopped), stopping.on(signal), notes.collected():
        on_all_cores(task, range(100), "Counting")
    assert done == [0, 1, 2]
