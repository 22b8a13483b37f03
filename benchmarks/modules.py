"""What modules cost: stability on 400 runs × 20,000 features, and the memory of `modules correlate`.

Queries are timed in CPU seconds, each on a fresh copy of one SQLite store with nothing derived in it.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import steadyrank
from steadyrank import notes

FEATURES, RUNS, SETS, SAMPLES = 20_000, 400, 5_000, 600
NAMES = np.array([f"ENSG{number:011}" for number in range(FEATURES)], object)


def overlapping(rng: np.random.Generator) -> dict[str, list[str]]:
    """As in GO: sets of 5 to 2,000 genes, and small families whose members share all their sets."""
    families = np.split(NAMES, np.flatnonzero(rng.random(FEATURES) < 0.7)[1:])
    sizes = rng.lognormal(3.5, 1.3, SETS).clip(4, 1400).astype(int)
    return {
        f"GO:{number:07}": [name for at in rng.choice(len(families), size, False) for name in families[at]]
        for number, size in enumerate(sizes)
    }


def disjoint() -> dict[str, list[str]]:
    """As from WGCNA: 40 modules of 100 to 4,000 genes."""
    ends = np.cumsum(4000 // np.arange(1, 41))
    return {f"M{number}": each.tolist() for number, each in enumerate(np.split(NAMES, ends)[:-1], start=1)}


def query(store: Path, modules: str | None) -> tuple[float, float, str]:
    """The seconds of the first query and of one after a new run, and the first note."""
    times = []
    with steadyrank.open(shutil.copy(store, store.with_name("copy.db"))) as project:
        experiment = project.experiment("runs")
        for _ in range(2):
            with notes.collected() as said:
                start = time.process_time()
                experiment.stability(modules=modules)
                times.append(time.process_time() - start)
                experiment.add_run("one more", NAMES.tolist())
    return times[0], times[1], said[0]


def stability(store: Path, rng: np.random.Generator) -> None:
    signal = rng.normal(size=FEATURES)
    with steadyrank.open(store) as project, notes.collected():
        project.experiment("runs", create=True).add_runs(
            {f"run-{run}": NAMES[np.argsort(rng.normal(signal))].tolist() for run in range(RUNS)}
        )
        sets = overlapping(rng)
        project.add_modules("overlapping", sets)
        project.add_modules("disjoint", disjoint())
    print(f"{SETS:,} overlapping sets, with {sum(map(len, sets.values())):,} memberships")
    query(store, "overlapping")  # Loads the compiled code.
    plain, update, _ = min(query(store, None) for _ in range(2))
    print(f"Plain: first query {plain:.2f} s, after one more run {update:.2f} s")
    for modules in ("overlapping", "disjoint"):
        first, update, said = min(query(store, modules) for _ in range(2))
        print(said)
        print(f"  first query {first:.2f} s: {first / plain:.1f}× the plain one (wanted: at most 5×)")
        print(f"  after one more run {update:.2f} s")


def correlate(store: Path, rng: np.random.Generator) -> None:
    values = rng.normal(size=(FEATURES, SAMPLES))
    values[:4000] += 3 * np.repeat(rng.normal(size=(80, SAMPLES)), 50, axis=0)
    values[::10][rng.random((FEATURES // 10, SAMPLES)) < 0.05] = np.nan
    samples = [f"s{number}" for number in range(SAMPLES)]
    with steadyrank.open(store) as project, notes.collected():
        project.add_dataset("data", pd.DataFrame(values, NAMES, samples), pd.Series("a", samples))
    # A child's peak starts from its parent's, so a small process in between starts the command and asks.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = ["-m", "steadyrank", "--db", str(store), "modules", "correlate", "found", "--dataset", "data"]
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", between, sys.executable, *command])
    peak = int(printed) * (1 if sys.platform == "darwin" else 1024)
    print(f"modules correlate, {FEATURES:,} features × {SAMPLES} samples, a tenth of them with gaps:")
    print(f"  {time.perf_counter() - start:.0f} s, peak {peak / 1e6:.0f} MB (wanted: under 1,000 MB)")


def main() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        stability(Path(folder) / "runs.db", rng)
        correlate(Path(folder) / "data.db", rng)


if __name__ == "__main__":
    main()
