"""The extreme score on 20,000 features × 600 samples, against numpy.argsort on the same matrix.

One feature in twenty is informative. In the second case these part the classes completely, so that every
run walks through all of their samples. Each time is the best of five, on one thread.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import steadyrank
from steadyrank import notes
from steadyrank.measures.extreme import score, score_runs

FEATURES, SAMPLES, RUNS = 20_000, 600, 400
CLASSES = np.arange(SAMPLES) % 2


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def in_memory(values: NDArray[np.float64], trained: NDArray[np.bool_]) -> None:
    sort = seconds(lambda: np.argsort(values, axis=1))
    once = seconds(lambda: score(values, CLASSES))
    runs = seconds(lambda: score_runs(values, CLASSES, trained, 0.05))
    print(f"  argsort {sort:.3f} s; one scoring {once:.3f} s: {once / sort:.2f}× (wanted: at most 2×)")
    print(f"  {RUNS} runs {runs:.3f} s: {runs / once:.1f}× one scoring (wanted: at most 10×)")


def in_a_store(values: NDArray[np.float64], trained: NDArray[np.bool_], path: Path) -> None:
    samples = np.array([f"s{number}" for number in range(SAMPLES)])
    matrix = pd.DataFrame(values, [f"g{number}" for number in range(FEATURES)], samples)
    training = {f"run-{number}": samples[marks].tolist() for number, marks in enumerate(trained)}
    with steadyrank.open(path) as project, notes.collected():
        dataset = project.add_dataset("data", matrix, pd.Series(np.array(["a", "b"])[CLASSES], samples))
        experiment = project.experiment("runs", create=True)
        experiment.add_runs({run: ["g0"] for run in training}, samples=training)
        plain = seconds(dataset.extreme)
        first = seconds(lambda: dataset.extreme("runs"), repeats=1)
        experiment.add_run("one more", ["g0"], samples=samples[1:].tolist())
        update = seconds(lambda: dataset.extreme("runs"), repeats=1)
        again = seconds(lambda: dataset.extreme("runs"))
    print(f"Whole queries on SQLite: the plain table {plain:.2f} s; with {RUNS} runs {first:.2f} s ", end="")
    print(f"({first / plain:.1f}×), after one more run {update:.2f} s, repeated {again:.2f} s")


def main() -> None:
    os.environ["STEADYRANK_THREADS"] = "1"
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(FEATURES, SAMPLES))
    trained = rng.permuted(np.tile(np.arange(SAMPLES) < 0.8 * SAMPLES, (RUNS, 1)), axis=1)
    for shift in (2, 20):
        values = noise.copy()
        values[::20] += shift * CLASSES
        print(f"Informative features shifted by {shift} standard deviations")
        in_memory(values, trained)
    with tempfile.TemporaryDirectory() as folder:
        in_a_store(values, trained, Path(folder) / "extreme.db")


if __name__ == "__main__":
    main()
