"""Bioconductor's tests of read counts, run by R processes that are kept from one training set to the next.

R is sent numbers only, so no name of a feature, a sample, a class or a column ever reaches it. It runs in
processes of its own because it has one thread, and a Dask worker or a service has many.
"""

import atexit
import os
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, SetupError, SteadyrankError, quoted
from steadyrank.finding_r import program

_SCRIPT = Path(__file__).with_suffix(".R")
_METHODS = {"voom": ("limma", "edgeR"), "edger": ("edgeR", "limma"), "deseq2": ("DESeq2",)}
"""The methods in the script's order, with the packages that they need."""
_ATTACHED = "--default-packages=methods,utils,stats"
"""DESeq2 needs stats attached, and the R package's worker has an environment that attaches less."""
_MARK = b"steadyrank: "
_IDLE_SECONDS = 30.0


class _Process:
    def __init__(self, *arguments: str) -> None:
        # A threaded BLAS rounds by its number of threads. No --vanilla: a profile may name a library.
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self.child = subprocess.Popen(
            [program("Rscript"), _ATTACHED, _SCRIPT, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | one_thread,
        )

    def ask(self, *arrays: NDArray[np.float64]) -> tuple[str, str]:
        """Send a request, and give its answer's kind and rest. If R has ended, the kind is "ended"."""
        assert self.child.stdin and self.child.stdout
        with suppress(BrokenPipeError):
            self.child.stdin.writelines(each.astype(np.float64).tobytes("F") for each in arrays)
            self.child.stdin.flush()
        said = b""
        for line in self.child.stdout:
            if line.startswith(_MARK):
                kind, _, rest = line.removeprefix(_MARK).decode(errors="replace").partition(" ")
                return kind, rest.strip()
            said = said[-500:] + line
        return "ended", said.decode(errors="replace").strip()

    def end(self) -> None:
        """R ends with its input, and clears up. One that is still at work is stopped."""
        with suppress(subprocess.TimeoutExpired):
            self.child.communicate(timeout=1)
        self.child.kill()
        self.child.wait()


class _Idle:
    """The processes that wait for work. Each holds hundreds of megabytes, so none waits long."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.lock = threading.Lock()
        self.timers: dict[_Process, threading.Timer] = {}

    def take(self) -> _Process:
        with self.lock:
            while self.timers:
                process, timer = self.timers.popitem()
                timer.cancel()
                if process.child.poll() is None:
                    return process
        return _Process()

    def put(self, process: _Process) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self.end, [[process]])
        timer.daemon = True
        with self.lock:
            self.timers[process] = timer
        timer.start()

    def end(self, processes: Sequence[_Process] | None = None) -> None:
        with self.lock:
            waiting = [each for each in processes or list(self.timers) if self.timers.pop(each, None)]
        for process in waiting:
            process.end()


_idle = _Idle()
atexit.register(_idle.end)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.forget)


def test(
    method: str,
    run: str,
    counts: NDArray[np.float64],
    design: NDArray[np.float64],
    tested: int,
    library_sizes: NDArray[np.float64] | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each feature's statistic and p-value for the last `tested` columns of the design. NaN is none."""
    versions(_METHODS[method])
    sizes = np.empty((0, counts.shape[1])) if library_sizes is None else library_sizes
    head = np.array([list(_METHODS).index(method) + 1, *counts.shape, design.shape[1], tested, len(sizes)])
    process = _idle.take()
    try:
        kind, rest = process.ask(head, counts, design, sizes)
    except BaseException:
        process.end()
        raise
    if kind == "ended":
        process.end()
        raise SteadyrankError(f"R ended while it ranked {run}; it may need more memory.\n{rest}".strip())
    _idle.put(process)
    if kind == "error":
        raise InputError(f"The ranker {quoted([method])} failed on {run}. R says: {rest}")
    statistic, p = np.array(rest.split(), np.float64).reshape(2, len(counts))
    return statistic, p


@cache
def versions(packages: tuple[str, ...]) -> dict[str, str]:
    """The versions of R and of these packages. A missing package is refused."""
    process = _Process(*packages)
    try:
        kind, rest = process.ask()
    finally:
        process.end()
    if kind != "done":
        raise SetupError(f"R did not start.\n{rest}".strip())
    found = dict(zip(("R", *packages), rest.split(), strict=True))
    if missing := [package for package in packages if found[package] == "missing"]:
        names = ", ".join(f'"{package}"' for package in missing)
        raise SetupError(
            f"This ranker needs {quoted(missing)} in the R at {program('Rscript')}. Install it in R with:\n"
            f'  install.packages("BiocManager"); BiocManager::install(c({names}))'
        )
    return found
