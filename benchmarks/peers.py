"""A whole study beside a loop of limma in R, and the lasso beside glmnet, on the same training sets.

The data are the 79 B-cell leukaemias of Bioconductor's ALL package, BCR/ABL against NEG, with 12,625 probes.
A study goes from a frame into a SQLite file: 50 runs on halves with their test errors, the test on all
samples with 999 shuffles, 10 runs on each of 19 shuffles, a signature and `select`. R makes 1,050 fits to all
samples, on one core. Neither side is timed while it starts or loads code.
"""

import subprocess
import time
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import steadyrank
from benchmarks.common import Report, benchmark, seconds
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.analysis.training import Measurements
from steadyrank.model.outcome import Classes
from steadyrank_r.embedded import program

RUNS, ROUNDS = 50, 5
_numbers = count()


def in_r(folder: Path, job: str, splits: list[pd.DataFrame]) -> tuple[float, list[list[str]]]:
    """The seconds that a job of peers.R took on the training sets of these tables, and its lists."""
    keyed = [each.assign(key=f"{number} " + each["run"]) for number, each in enumerate(splits)]
    if keyed:
        pd.concat(keyed).query("role == 'train'").to_csv(folder / "splits.csv")
    command = [program("Rscript"), Path(__file__).with_suffix(".R"), job]
    took = float(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    return took, [line.split() for line in (folder / "lists.txt").read_text().splitlines()] if keyed else []


def study(
    project: steadyrank.Project, values: pd.DataFrame, sheet: pd.DataFrame, **options: Any
) -> tuple[float, str]:
    """The median seconds of some default studies, from a frame into the store, and the name of the last."""
    names = []

    def work() -> None:
        names.append(f"study-{next(_numbers)}")
        project.study(names[-1], values, sheet, **options)

    work()
    return seconds(work, ROUNDS), names[-1]


def beside_limma(
    folder: Path, report: Report, project: steadyrank.Project, values: pd.DataFrame, sheet: pd.DataFrame
) -> None:
    fusion = partial(study, project, values, sheet, class_column="fusion", reference="NEG")
    (ours, name), theirs = fusion(), in_r(folder, "on_all_samples", [])[0]
    print(f"R's loop: {theirs:.1f} s for 1,050 fits to all samples")
    report.at_least(f"a study with limma, {ours:.2f} s, against that loop", theirs / ours, 40)
    experiment = project.experiment(name)
    lists = in_r(folder, "by_limma", [experiment.splits()])[1]
    own = experiment.ranks().query("rank <= 100").groupby("run")["feature"].agg(list)
    report.at_least("runs with the same top 100 as R's", sum(map(list.__eq__, own, lists)), RUNS, "")
    # Times are drawn, so that survival is timed on the same 79 samples.
    rng = np.random.default_rng(0)
    drawn = sheet[["sample"]].assign(days=rng.exponential(500, len(sheet)), died=rng.random(len(sheet)) < 0.7)
    for what, took in {
        "one job": fusion(jobs=1)[0],
        "t": fusion(ranker="t")[0],
        "cox": study(project, values, drawn, time="days", event="died")[0],
    }.items():
        print(f"a study with {what}: {took:.2f} s, {theirs / took:.1f}×")
    lengths = [len(project.study(name, seed=seed, replace=True)) for seed in range(5)]
    report.at_most(
        f"the lists of five seeds, {lengths}: longest over shortest", max(lengths) / min(lengths), 1.15
    )


def beside_glmnet(folder: Path, report: Report, project: steadyrank.Project, values: pd.DataFrame) -> None:
    experiment = project.experiment("splits", create=True)
    experiment.resample("fusion", "external", RUNS)
    splits = experiment.splits()
    theirs, lists = in_r(folder, "by_glmnet", [splits])
    outcome = Classes("fusion", list(splits.groupby("sample")["class"].first()[values.columns]))
    measurements, lasso = Measurements.of(values.index, values.columns, values.to_numpy()), RANKERS["lasso"]
    sets = [
        values.columns.get_indexer(rows)
        for _, rows in splits.query("role == 'train'").groupby("run")["sample"]
    ]
    with threadpool_limits(1):
        for _ in range(2):
            start = time.perf_counter()
            trainings = (measurements.training("run", rows, outcome, seed) for seed, rows in enumerate(sets))
            runs = [lasso.rank(training, **lasso.settings) for training in trainings]
            ours = time.perf_counter() - start
    same = [set(run.features[run.rows]) == set(chosen) for run, chosen in zip(runs * 2, lists, strict=True)]
    print(f"glmnet: {1000 * theirs / RUNS:.1f} ms a run; with its defaults {sum(same[:RUNS])} lists agree")
    report.at_least("runs with the features of glmnet, once that has converged", sum(same[RUNS:]), RUNS, "")
    report.at_least(f"lasso on one core, {1000 * ours / RUNS:.1f} ms a run, against glmnet", theirs / ours, 2)


with benchmark() as (folder, report), steadyrank.open(folder / "all.db") as project:
    in_r(folder, "export", [])
    values, sheet = pd.read_csv(folder / "values.csv", index_col=0), pd.read_csv(folder / "sheet.csv")
    project.add_dataset("fusion", values, sheet, class_column="fusion", reference="NEG")
    beside_glmnet(folder, report, project, values)
    beside_limma(folder, report, project, values, sheet)
