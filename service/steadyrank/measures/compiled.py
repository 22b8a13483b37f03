"""Compiling kernels, and running them on all cores.

Kernels release the GIL and run on plain threads. Numba's own thread pools would be unsafe here: one
aborts when two requests use it at once, and another hangs in a forked process.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from steadyrank import notes, stopping

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_WORKSPACE_BYTES = 1500 << 20
_defining = threading.Lock()


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile the function on its first call, and keep the machine code on disk.

    Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning. A kernel
    cannot call another kernel; it can call a function defined inside it.
    """

    @cache
    def dispatcher() -> Callable[P, R]:
        import numba

        _announce_compilation()
        compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
        with suppress(RuntimeError, OSError):  # Numba found no folder that it may write its cache in.
            compiled._cache = _forgiving_cache(function)  # Where `cache=True` puts Numba's own.
        return compiled

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        stopping.check()
        with _defining:
            compiled = dispatcher()
        return compiled(*args, **kwargs)

    return call


def cores() -> int:
    """The cores that this process may use; STEADYRANK_THREADS lowers it."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("STEADYRANK_THREADS", "")
    return max(1, min(allowed, int(wanted))) if wanted.isdecimal() else allowed


def on_all_cores(task: Callable[[T], R], items: Iterable[T], what: str, workspace: int = 0) -> list[R]:
    """``[task(item) for item in items]`` on threads, with progress. It can be stopped between tasks.

    `workspace` is the memory that one task takes, in bytes. Fewer threads run where that is large.
    """
    work = list(items)
    if len(work) < 2:
        return list(map(task, work))

    def unless_stopped(item: T) -> R:
        stopping.check()
        return task(item)

    pool = ThreadPoolExecutor(max(1, min(cores(), _WORKSPACE_BYTES // max(workspace, 1))))
    try:
        futures = [pool.submit(copy_context().run, unless_stopped, item) for item in work]
        if wait(futures[:1], notes.QUIET_SECONDS).not_done:
            notes.status(f"{what}: 0 of {len(work):,}")
        return [future.result() for future in notes.progress(futures, what, len(work))]
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover ``range(length)``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, max(size, 1))]


def _forgiving_cache(function: Callable[..., Any]) -> Any:
    """Numba's cache, in which a damaged file or a full disk costs only the time to compile."""
    from numba.core.caching import FunctionCache

    class Forgiving(FunctionCache):
        def load_overload(self, *arguments: Any) -> Any:
            try:
                return super().load_overload(*arguments)
            except Exception:  # Unpickling a damaged file can raise anything.
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, *arguments: Any) -> None:
            with suppress(Exception):  # It reads the index first, which may still be damaged.
                super().save_overload(*arguments)

    return Forgiving(function)


@cache
def _announce_compilation() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, started: Any) -> None:
            module = started.data["dispatcher"].py_func.__module__ or ""  # It hears of the user's code too.
            if not self.said and module.startswith("steadyrank"):
                self.said = True
                notes.status("Compiling numerical code for this machine. It takes a few seconds, once.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
