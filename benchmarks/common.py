"""What the benchmarks share: simulated runs, clocks, and a report of ratios against their goals."""

import compileall
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special
from sqlalchemy import delete

import steadyrank
from steadyrank import notes
from steadyrank.manage import adding
from steadyrank.measures.compiled import cores
from steadyrank.model.ranking import Ranking
from steadyrank.queries import lists
from steadyrank.store import tables
from steadyrank.store.database import Store

PROGRAM = Path(sys.executable).with_name("steadyrank")


class Report:
    """Prints each figure with its goal, and remembers whether one was missed."""

    def __init__(self) -> None:
        self.missed = False

    def at_least(self, what: str, found: float, goal: float, unit: str = "×") -> None:
        self._line(what, f"{found:,.1f}{unit} (goal: at least {goal:g}{unit})", found >= goal)

    def at_most(self, what: str, found: float, goal: float, unit: str = "×") -> None:
        self._line(what, f"{found:,.2f}{unit} (goal: at most {goal:g}{unit})", found <= goal)

    def _line(self, what: str, figure: str, met: bool) -> None:
        print(f"{'met   ' if met else 'MISSED'}  {what}: {figure}", flush=True)
        self.missed |= not met


@contextmanager
def benchmark() -> Iterator[tuple[Path, Report]]:
    """A scratch folder and a report. The program exits with 1 if a goal was missed."""
    # An installed package has its bytecode. A checkout may not, and each command would then start slower.
    compileall.compile_dir(Path(steadyrank.__file__).parent, quiet=1)
    load = os.getloadavg()[0]
    print(f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}, load {load:.1f}")
    report = Report()
    with tempfile.TemporaryDirectory(prefix="steadyrank-") as folder, notes.collected():
        yield Path(folder), report
    sys.exit(report.missed)


def seconds(
    work: Callable[[], object], rounds: int = 5, before: Callable[[], object] = lambda: None
) -> float:
    """The median wall time of the rounds. `before` prepares each one, off the clock."""
    times = []
    for _ in range(rounds):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def genes(features: int) -> NDArray[np.object_]:
    return np.array([f"ENSG{number:011}" for number in range(features)], object)


SHAPES = ("heavy-tailed", "exponential")
"""Lists about as steady as those of the Golub subsamples, and lists that are mostly noise."""


def statistics(
    runs: range, features: int, seed: int = 0, shape: str = SHAPES[0]
) -> Iterator[NDArray[np.float64]]:
    """Each run's statistics: t with 4 degrees of freedom plus noise of SD 0.5, or exponential plus SD 1."""
    fixed = np.random.default_rng(0)
    truth, sd = (
        (fixed.standard_t(4, features), 0.5) if shape == SHAPES[0] else (fixed.exponential(size=features), 1)
    )
    return (truth + np.random.default_rng([seed, run + 1]).normal(0, sd, features) for run in runs)


def orders(runs: range, features: int, seed: int = 0, shape: str = SHAPES[0]) -> Iterator[NDArray[np.intp]]:
    size = np.abs if shape == SHAPES[0] else np.positive
    return (np.argsort(-size(t)) for t in statistics(runs, features, seed, shape))


def fill(
    project: steadyrank.Project, name: str, runs: range, features: int, seed: int = 0, shape: str = SHAPES[0]
) -> steadyrank.Experiment:
    """Add those lists to an experiment."""
    names, untied = genes(features), np.zeros(features, np.bool_)
    rankings = (
        Ranking(f"run-{run}", names[order].tolist(), features, untied, "list order")
        for run, order in zip(runs, orders(runs, features, seed, shape), strict=True)
    )
    project.client.call(adding.store_runs, name, rankings)
    return project.experiment(name)


def write_limma_tables(folder: Path, runs: range, features: int) -> list[Path]:
    """The same runs as ``write.csv(topTable(...))`` writes them."""
    from pyarrow import Table, csv

    rng, names = np.random.default_rng(0), genes(features)
    paths = [folder / f"run-{run}.csv" for run in runs]
    for path, t in zip(paths, statistics(runs, features), strict=True):
        p = 2 * special.ndtr(-np.abs(t))
        table = pd.DataFrame(
            {
                "": names,
                "logFC": t * rng.uniform(0.1, 0.4, features),
                "AveExpr": rng.normal(6, 2, features),
                "t": t,
                "P.Value": p,
                "adj.P.Val": np.sqrt(p),
                "B": t**2 / 2 - 5,
            }
        )
        csv.write_csv(Table.from_pandas(table.sort_values("P.Value"), preserve_index=False), path)
    return paths


def forget(target: Path) -> None:
    """Drop all that is derived or held in memory, so that the next query starts from the stored runs."""
    lists.RECENT.clear()
    with Store(target).write() as connection:
        connection.execute(delete(tables.derived))


def peak_gigabytes(*arguments: object, cap: float = 20) -> tuple[float, float]:
    """Run a command, and give its seconds and its peak resident memory. Past `cap`, it is killed."""
    start, peak = time.perf_counter(), 0.0
    command = [str(each) for each in (PROGRAM, *arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # The kernel's own high-water mark, so that no spike falls between two looks.
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = int(found[1]) * 1024 / 1e9
            if peak > cap:
                process.kill()
            time.sleep(0.01)
    if process.returncode and peak <= cap:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak
