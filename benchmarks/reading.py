"""Adding 400 limma tables of 20,000 rows to a new store, against pandas.read_csv on the same files.

The tables are simulated, and written as write.csv(topTable(...)) writes them. They take about 1 GB of
temporary space. Each side is timed three times, in turn, and its best time counts.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy import special

import steadyrank
from steadyrank import notes

RUNS = 400
FEATURES = 20_000
ROUNDS = 3
WANTED = 3


def write_tables(folder: Path, runs: int) -> list[Path]:
    rng = np.random.default_rng(0)
    genes = np.array([f"ENSG{number:011}" for number in range(FEATURES)])
    truth = rng.standard_t(4, FEATURES)
    for run in range(runs):
        t = truth + rng.normal(0, 0.5, FEATURES)
        p = 2 * special.ndtr(-np.abs(t))
        columns = {
            "logFC": t * rng.uniform(0.1, 0.4, FEATURES),
            "AveExpr": rng.normal(6, 2, FEATURES),
            "t": t,
            "P.Value": p,
            "adj.P.Val": np.sqrt(p),
            "B": t**2 / 2 - 6,
        }
        table = pa.table({"": genes} | columns).take(np.argsort(-np.abs(t)))
        csv.write_csv(table, folder / f"run-{run:03}.csv")
    return sorted(folder.glob("*.csv"))


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder, notes.collected():
        files = write_tables(Path(folder), runs)
        ours, theirs = [], []
        for attempt in range(ROUNDS):
            store = Path(folder) / f"{attempt}.db"
            experiment = steadyrank.open(store).experiment("limma", create=True)
            theirs.append(timed(lambda: [len(pd.read_csv(file)) for file in files]))
            ours.append(timed(lambda experiment=experiment: experiment.add(files)))
        stored = experiment.ranks(run=files[-1].stem)["feature"].tolist()
        assert stored == pd.read_csv(files[-1]).iloc[:, 0].tolist(), "the stored order is not the table's"
        assert len(experiment.runs()) == runs
    (wall, cpu), (peer_wall, peer_cpu) = np.min(ours, axis=0), np.min(theirs, axis=0)
    print(f"{runs} tables of {FEATURES:,} rows: add {wall:.2f} s, pandas.read_csv {peer_wall:.2f} s")
    print(f"{wall / peer_wall:.1f}× the time (wanted: at most {WANTED}×); {cpu / peer_cpu:.1f}× the CPU time")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else RUNS)
