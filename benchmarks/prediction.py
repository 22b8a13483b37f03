"""A signature beside cv.glmnet on the same outer splits of real data, and how prediction grows with samples.

Each side gets the training samples of 4 rounds of 5 folds, chooses its own size on those, and scores the
rest. Both have one core. The time of cv.glmnet buys one model. That of a signature buys a model and its
validation in 50 runs, for which cv.glmnet would have to be repeated 50 times.
"""

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import steadyrank
from benchmarks.common import Report, benchmark, seconds
from benchmarks.study import simulated
from steadyrank import example
from steadyrank.store.experiment import stored_signature
from steadyrank.store.snapshot import Snapshot
from steadyrank_r.embedded import program

OUTER = 20
_numbers = count()


def in_r(folder: Path, script: str, *arguments: str) -> float:
    command = [program("Rscript"), Path(__file__).with_name(script), *arguments]
    return float(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)


def cohorts(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    golub = pd.read_csv(example.SAMPLES, index_col=0).iloc[:, 0]
    yield "Golub, ALL against AML", pd.read_csv(example.EXPRESSION, index_col=0), golub
    in_r(folder, "peers.R", "export")
    values, sheet = (pd.read_csv(folder / name, index_col=0) for name in ("values.csv", "sheet.csv"))
    yield "ALL, BCR/ABL against NEG", values, sheet["fusion"]
    known = sheet["relapse"].dropna().map({True: "relapse", False: "none"})
    yield "ALL, relapse", values[known.index], known


def ours(values: pd.DataFrame, classes: pd.Series, run: pd.DataFrame) -> pd.DataFrame:
    train, test = (run[run["role"] == role] for role in ("train", "test"))
    with steadyrank.open(":memory:") as project, threadpool_limits(1):
        project.add_dataset("train", values[train["sample"]], classes[train["sample"]].rename("class"))
        experiment = project.experiment("e", create=True)
        experiment.resample("train", runs=1, jobs=1)
        start = time.perf_counter()
        panel = experiment.signature(jobs=1)
        took = time.perf_counter() - start
        if panel.empty:  # cv.glmnet gives a model whatever it predicts.
            panel = experiment.signature(stored_signature.validation(Snapshot(project.client.store, "e")).k)
        scores = experiment.predict(values[test["sample"]])["score"].to_numpy()
    return test.assign(score=scores, size=len(panel), took=took)


def summed_up(scores: pd.DataFrame) -> tuple[float, float]:
    runs = [run for _, run in scores.dropna(subset="score").groupby("run")]
    aucs = [roc_auc_score(run["class"], run["score"]) for run in runs]
    return float(np.mean(aucs)), float(np.median([run["size"].iloc[0] for run in runs]))


def beside_glmnet(folder: Path, report: Report, name: str, values: pd.DataFrame, classes: pd.Series) -> None:
    with steadyrank.open(":memory:") as project:
        project.add_dataset("all", values, classes.rename("class"))
        outer = project.experiment("outer", create=True)
        outer.resample("all", "external", OUTER, folds=5)
        splits = outer.splits()
    values.to_csv(folder / "x.csv")
    splits.to_csv(folder / "splits.csv")
    theirs = in_r(folder, "prediction.R") / OUTER
    scores = pd.concat(ours(values, classes, run) for _, run in splits.groupby("run"))
    (auc, size), (peer, its_size) = summed_up(scores), summed_up(pd.read_csv(folder / "scores.csv"))
    took = scores["took"].median()
    print(
        f"{name}: AUC {auc:.3f} with {size:g} features in {took:.2f} s; cv.glmnet {peer:.3f}, {its_size:g}, "
        f"{theirs:.2f} s"
    )
    report.at_most("  its AUC over ours", peer - auc, 0.02, "")
    print(f"        a signature against one cv.glmnet: {theirs / took:.1f}×")
    report.at_least("  against cv.glmnet in 50 runs and on all samples", 51 * theirs / took, 10)


def growth(folder: Path, report: Report, features: int, samples: int) -> None:
    def work(project: steadyrank.Project) -> None:
        project.experiment(f"e{next(_numbers)}", create=True).resample("data", runs=20)

    took = []
    for size in (samples, 10 * samples):
        with steadyrank.open(folder / f"store-{next(_numbers)}.db") as project:
            project.add_dataset("data", *simulated(features, size))
            took.append(seconds(partial(work, project), 3))
    what = f"20 runs of {features:,} features, {10 * samples:,} samples ({took[1]:.1f} s) against {samples}"
    report.at_most(what, took[1] / took[0], 13)


if __name__ == "__main__":
    with benchmark() as (folder, report):
        for shape in ((151, 80), (151, 500), (12_000, 80), (12_000, 500)):
            growth(folder, report, *shape)
        for each in cohorts(folder):
            beside_glmnet(folder, report, *each)
