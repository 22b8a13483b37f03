"""How a study grows with its features, samples, runs and shuffles, and what the largest takes.

The data are normal noise, in which 100 features are shifted by one standard deviation in one of two classes.
"""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import Table, csv

import steadyrank
from benchmarks.common import Report, benchmark, genes, peak_gigabytes, seconds

BASE = {"features": 12_000, "samples": 80, "runs": 50, "shuffles": 19}
_numbers = count()


def simulated(features: int, samples: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    values, second = (
        np.random.default_rng(0).normal(8, 1, (features, samples)).round(4),
        np.arange(samples) % 2,
    )
    values[:100] += second
    sheet = pd.DataFrame(
        {"sample": [f"s{each}" for each in range(samples)], "class": np.array(["a", "b"])[second]}
    )
    return pd.DataFrame(values, genes(features), sheet["sample"].tolist(), copy=False), sheet


def run(project: steadyrank.Project, runs: int, shuffles: int) -> steadyrank.Experiment:
    experiment = project.experiment(f"study-{next(_numbers)}", create=True)
    experiment.resample("data", "limma", runs, scheme="pairs")
    experiment.shuffle(shuffles, fdr=2 / (1 + 999 * shuffles // BASE["shuffles"]))  # The test's grow alike.
    experiment.select()
    return experiment


def timed(folder: Path, features: int, samples: int, runs: int, shuffles: int, rounds: int) -> float:
    with steadyrank.open(folder / f"store-{next(_numbers)}.db") as project:
        project.add_dataset("data", *simulated(features, samples))
        return seconds(lambda: run(project, runs, shuffles), rounds)


def growth(folder: Path, report: Report) -> None:
    timed(folder, **BASE, rounds=1)
    base = timed(folder, **BASE, rounds=3)
    print(", ".join(f"{size:,} {what}" for what, size in BASE.items()) + f": {base:.2f} s")
    for what, size in BASE.items():
        took = timed(folder, **BASE | {what: 10 * size}, rounds=1)
        report.at_most(f"ten times the {what}, {took:.1f} s", took / base, 13)


def stored(folder: Path, report: Report) -> None:
    def megabytes() -> float:
        return sum(file.stat().st_size for file in folder.glob("size.db*")) / 1e6

    with steadyrank.open(folder / "size.db") as project:
        project.add_dataset("data", *simulated(20_000, 100))
    before = megabytes()
    with steadyrank.open(folder / "size.db") as project:
        experiment = run(project, 50, 19)
        experiment.report(folder / "report.html")
    report.at_most("a study of 20,000 features adds to the store", megabytes() - before, 40, " MB")


def largest(folder: Path, report: Report) -> None:
    values, sheet = simulated(850_000, 100)
    csv.write_csv(
        Table.from_pandas(values.reset_index(names="probe"), preserve_index=False), folder / "probes.csv"
    )
    sheet.to_csv(folder / "sheet.csv", index=False)
    del values
    files = [folder / "probes.csv", "--samples", folder / "sheet.csv", "-o", folder / "probes.html"]
    took, peak = peak_gigabytes("--db", folder / "probes.db", "study", "probes", *files, cap=8)
    report.at_most(f"`study` of 850,000 probes in 100 samples, {took:.0f} s", peak, 4, " GB")


if __name__ == "__main__":
    with benchmark() as (folder, report):
        for part in (growth, stored, largest):
            part(folder, report)
