"""A whole study beside a loop of limma in R, and the lasso beside glmnet, on the same training sets.

The data are the 79 B-cell leukaemias of Bioconductor's ALL package, BCR/ABL against NEG, with 12,625 probes.
A study is 50 runs on halves with their test errors, 19 shuffles and `select`, into a SQLite file. R only
ranks, on one core. Neither side is timed while it starts or loads code.
"""

import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import steadyrank
from benchmarks.common import Report, benchmark, seconds
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.analysis.training import Measurements
from steadyrank.model.outcome import Classes
from steadyrank_r.embedded import program

RUNS, SHUFFLES, ROUNDS = 50, 19, 5


def in_r(folder: Path, job: str, splits: list[pd.DataFrame]) -> tuple[float, list[list[str]]]:
    """The seconds that a job of peers.R took on the training sets of these tables, and its lists."""
    keyed = [each.assign(key=f"{number} " + each["run"]) for number, each in enumerate(splits)]
    if keyed:
        pd.concat(keyed).query("role == 'train'").to_csv(folder / "splits.csv")
    command = [program("Rscript"), Path(__file__).with_suffix(".R"), job]
    took = float(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    return took, [line.split() for line in (folder / "lists.txt").read_text().splitlines()] if keyed else []


def study(
    project: steadyrank.Project, dataset: str, ranker: str, jobs: int | None = None
) -> tuple[float, str]:
    """The median seconds of some studies from nothing, and the name of the last."""
    names = []

    def work() -> None:
        names.append(f"{ranker}-{jobs}-{len(names)}")
        experiment = project.experiment(names[-1], create=True)
        experiment.resample(dataset, ranker, RUNS, scheme="pairs", jobs=jobs)
        experiment.shuffle(SHUFFLES, jobs=jobs)
        experiment.select()

    work()
    return seconds(work, ROUNDS), names[-1]


def beside_limma(folder: Path, report: Report, project: steadyrank.Project) -> None:
    ours, name = study(project, "fusion", "limma")
    experiment = project.experiment(name)
    splits = [experiment.splits(permutation=number or None) for number in range(SHUFFLES + 1)]
    theirs, lists = in_r(folder, "by_limma", splits)
    own = experiment.ranks().query("rank <= 100").groupby("run")["feature"].agg(list)
    print(f"R's loop: {theirs:.1f} s for {len(lists):,} training sets")
    report.at_least("runs with the same top 100 as R's", sum(map(list.__eq__, own, lists)), RUNS, "")
    report.at_least(f"a study with limma, {ours:.2f} s, against that loop", theirs / ours, 20)
    alone = study(project, "fusion", "limma", jobs=1)[0]
    print(f"with one job: {alone:.2f} s, {theirs / alone:.1f}×")
    for dataset, ranker in (("fusion", "t"), ("survival", "cox")):
        took = study(project, dataset, ranker)[0]
        print(f"a study with {ranker}: {took:.2f} s, {theirs / took:.1f}×")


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
    # Times are drawn, so that survival is timed on the same 79 samples.
    rng = np.random.default_rng(0)
    drawn = sheet[["sample"]].assign(days=rng.exponential(500, len(sheet)), died=rng.random(len(sheet)) < 0.7)
    project.add_dataset("survival", values, drawn, time="days", event="died")
    beside_glmnet(folder, report, project, values)
    beside_limma(folder, report, project)
