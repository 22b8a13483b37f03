"""`select` after one more run, and `feature` across 200 experiments, all of 12,625 features."""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import steadyrank
from benchmarks.common import Report, benchmark, fill, forget, genes, seconds, statistics

FEATURES, SHUFFLES, EXPERIMENTS = 12_625, 19, 200


def from_outside(store: Path, report: Report) -> None:
    def tables(runs: range, seed: int) -> dict[str, pd.DataFrame]:
        made = zip(runs, statistics(runs, FEATURES, seed), strict=True)
        return {f"run-{run}": pd.DataFrame({"t": t}, genes(FEATURES)) for run, t in made}

    with steadyrank.open(store) as project:
        trial, later = project.experiment("trial", create=True), count(50)
        for permutation in range(SHUFFLES + 1):
            trial.add_runs(tables(range(50), permutation), permutation=permutation or None)
        anew = seconds(trial.select, before=lambda: forget(store))
        more = seconds(
            trial.select, before=lambda: trial.add_runs(tables(range(run := next(later), run + 1), 0))
        )
    report.at_most(f"select on 50 outside runs, {more:.3f} s against {anew:.3f} s", more / anew, 0.1)


def resampled(store: Path, report: Report, runs: int) -> None:
    samples = [f"s{number}" for number in range(80)]
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(FEATURES, 80)), genes(FEATURES), samples)
    values.iloc[:100, ::2] += 1
    with steadyrank.open(store) as project:
        project.add_dataset("data", values, pd.DataFrame({"sample": samples, "class": ["a", "b"] * 40}))
        trial, later = project.experiment("trial", create=True), count(runs + 1)
        trial.resample("data", "limma", 50, scheme="pairs")
        trial.shuffle(SHUFFLES)
        trial.resample("data", "limma", runs, scheme="pairs")
        anew = seconds(trial.select, before=lambda: forget(store))
        more = seconds(
            trial.select, before=lambda: trial.resample("data", "limma", next(later), scheme="pairs")
        )
    report.at_most(f"select on {runs:,} runs of limma, {more:.3f} s against {anew:.3f} s", more / anew, 0.1)


def across_experiments(store: Path, report: Report) -> None:
    labels = pd.DataFrame({"feature": genes(FEATURES), "label": [f"GENE{n}" for n in range(FEATURES)]})
    wanted = ["GENE11", "gene4242", genes(FEATURES)[-1]]
    with steadyrank.open(store) as project:
        for number in range(EXPERIMENTS):
            fill(project, f"trial-{number}", range(10), FEATURES, seed=number).configure(labels=labels)
        anew = seconds(lambda: project.feature("GENE7"), rounds=1)
        assert len(project.feature(wanted)) == EXPERIMENTS * len(wanted)
        cached = seconds(lambda: project.feature(wanted))
    report.at_most(f"feature, for three genes, after {anew:.0f} s for the first", cached, 2, " s")


with benchmark() as (folder, report):
    from_outside(folder / "outside.db", report)
    for runs in (50, 2000):
        resampled(folder / f"resampled-{runs}.db", report, runs)
    across_experiments(folder / "many.db", report)
