"""Ending work that nobody waits for any more.

A thread cannot be killed, so long work calls `check` between its steps. `notes.progress`, the tasks of
compiled loops and the start of every transaction do that already.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_signal: ContextVar[threading.Event | None] = ContextVar("signal", default=None)


class Stopped(BaseException):
    """Like an interrupt, it passes code that handles errors."""


@contextmanager
def on(signal: threading.Event) -> Iterator[None]:
    """Once the signal is set, the block's next `check` raises `Stopped`."""
    token = _signal.set(signal)
    try:
        yield
    finally:
        _signal.reset(token)


def check() -> None:
    signal = _signal.get()
    if signal is not None and signal.is_set():
        raise Stopped


def wait_for_the_end_of(pid: int) -> None:
    """Watching `os.getppid` would not do: on Windows it stays as it was when the parent ends."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
