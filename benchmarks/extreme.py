"""The extreme score on 20,000 features × 600 samples, against numpy.argsort on the same matrix.

One feature in twenty is informative. In the second case these part the classes completely, so that every
run walks through all of their samples. Everything runs on one thread, as argsort does.
"""

import os

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import steadyrank
from benchmarks.common import Report, benchmark, forget, genes, seconds
from steadyrank.measures.extreme.score import score, score_runs

FEATURES, SAMPLES, RUNS = 20_000, 600, 400
CLASSES = np.arange(SAMPLES) % 2


def in_memory(values: NDArray[np.float64], trained: NDArray[np.bool_], report: Report, case: str) -> None:
    sort = seconds(lambda: np.argsort(values, axis=1))
    once = seconds(lambda: score(values, CLASSES))
    runs = seconds(lambda: score_runs(values, CLASSES, trained, 0.05))
    report.at_most(f"{case}: one scoring, {once:.2f} s, against argsort", once / sort, 2)
    report.at_most(f"{case}: {RUNS} runs, {runs:.2f} s, against one scoring", runs / once, 10)


os.environ["STEADYRANK_THREADS"] = "1"
with benchmark() as (folder, report), steadyrank.open(store := folder / "store.db") as project:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(FEATURES, SAMPLES))
    trained = rng.permuted(np.tile(np.arange(SAMPLES) < 0.8 * SAMPLES, (RUNS, 1)), axis=1)
    for shift in (2, 20):
        values = noise.copy()
        values[::20] += shift * CLASSES
        in_memory(values, trained, report, f"shifted by {shift} standard deviations")

    samples = np.array([f"s{number}" for number in range(SAMPLES)])
    training = {f"run-{number}": samples[marks].tolist() for number, marks in enumerate(trained)}
    classes = pd.Series(np.array(["a", "b"])[CLASSES], samples)
    dataset = project.add_dataset("data", pd.DataFrame(values, genes(FEATURES), samples), classes)
    project.experiment("trial", create=True).add_runs({run: ["g0"] for run in training}, samples=training)
    plain = seconds(dataset.extreme)
    by_run = seconds(lambda: dataset.extreme("trial"), before=lambda: forget(store))
    print(f"Whole queries on SQLite: {plain:.2f} s, and {by_run:.2f} s with the {RUNS} runs.")
