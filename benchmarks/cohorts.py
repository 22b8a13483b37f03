"""`meta` and the test of gene sets: their time, and how often each selects anything from noise."""

import time
from collections.abc import Iterator

import gseapy
import numpy as np
import pandas as pd

import steadyrank
from benchmarks.common import Report, benchmark, genes, seconds
from benchmarks.study import simulated
from steadyrank.measures.compiled import cores

FEATURES, SETS, NOISE = 20_000, 5000, 100
PEER_SHUFFLES = 20


def pooling(project: steadyrank.Project, report: Report) -> None:
    """The cohorts all call their samples s0 to s39, so that their values must show them to be apart."""
    values, sheet = simulated(FEATURES, 40)
    names = [f"cohort-{number}" for number in range(20)]
    for seed, name in enumerate(names):
        own = pd.DataFrame(
            np.random.default_rng(seed).normal(8, 1, values.shape), values.index, values.columns
        )
        project.study(name, own, sheet, runs=2, permutations=1)
    report.at_most("`meta` of 20 cohorts × 20,000 features", seconds(lambda: project.meta(names)), 2, " s")


def testing_sets(project: steadyrank.Project, report: Report) -> None:
    (values, sheet), rng = simulated(FEATURES, 40), np.random.default_rng(0)
    sizes = np.exp(rng.uniform(np.log(15), np.log(500), SETS)).astype(int)
    sets = {
        f"set{at}": values.index[rng.choice(FEATURES, size, False)].tolist() for at, size in enumerate(sizes)
    }
    project.add_dataset("genes", values, sheet)
    project.add_modules("sets", sets)
    source = project.experiment("genes", create=True)
    source.resample("genes", runs=2)
    took = seconds(lambda: source.enrich("sets", "pathways"), 1)
    test = seconds(lambda: project.experiment("pathways").shuffle(1000), 1)
    print(f"`enrich` of 2 runs, with the test: {took:.1f} s")
    report.at_most("the test of 5,000 sets × 20,000 genes × 1,000 shuffles", test, 30, " s")
    start = time.perf_counter()
    gseapy.gsea(
        values, sets, sheet["class"].tolist(), permutation_num=PEER_SHUFFLES, threads=cores(), no_plot=True
    )
    theirs = time.perf_counter() - start
    print(
        f"gseapy with {PEER_SHUFFLES} shuffles of the outcome: {theirs:.0f} s, {theirs / test:.1f}× ours "
        "with 1,000"
    )


def noise(correlation: float, shifted: int) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """2,000 genes in 50 sets of 40, in 20 against 20 samples. The first sets rise by half an SD."""
    for seed in range(NOISE):
        rng, second = np.random.default_rng(seed), np.arange(40) % 2
        shared = np.repeat(rng.normal(size=(50, 40)), 40, axis=0)
        values = np.sqrt(1 - correlation) * rng.normal(size=shared.shape) + np.sqrt(correlation) * shared
        values[: 40 * shifted] += second / 2
        samples = [f"s{each}" for each in range(40)]
        yield (
            pd.DataFrame(values, genes(2000), samples),
            pd.Series(np.array(["a", "b"])[second], samples, name="class"),
        )


def error_rates(project: steadyrank.Project, report: Report) -> None:
    sets = {f"set{at:02}": each.tolist() for at, each in enumerate(genes(2000).reshape(50, 40))}
    project.add_modules("blocks", sets)
    for correlation, shifted in ((0.2, 0), (0.0, 5), (0.2, 5)):
        ours, theirs = [], []
        for values, classes in noise(correlation, shifted):
            project.add_dataset("noise", values, classes, values="measured", replace=True)
            source = project.experiment("noise", create=True)
            source.resample("noise", runs=1, replace=True)
            source.enrich("blocks", "noise-sets", permutations=100, jobs=1)
            ours.append(project.experiment("noise-sets").select()["feature"].tolist())
            if not shifted:
                cases, others = (values.loc[:, classes == each] for each in "ba")
                found = gseapy.prerank(
                    cases.mean(axis=1) - others.mean(axis=1), sets, threads=cores(), no_plot=True
                )
                theirs.append(found.res2d["FDR q-val"].min() <= 0.1)
        if shifted:
            true = np.array([sum(name < f"set{shifted:02}" for name in each) for each in ours])
            false = np.mean((np.array(list(map(len, ours))) - true) / [max(len(each), 1) for each in ours])
            print(f"correlation {correlation}: FDR {false:.2f}, power {true.mean() / shifted:.2f}")
        else:
            print(f"correlated noise, shuffling genes with gseapy: {np.mean(theirs):.0%} select something")
            # Of 100 data sets, a true 10% gives up to 15 in 96 of 100 tries.
            report.at_most("  shuffling the outcome", 100 * np.mean(list(map(bool, ours))), 15, "%")


if __name__ == "__main__":
    with benchmark() as (folder, report), steadyrank.open(folder / "cohorts.db") as project:
        for part in (pooling, testing_sets, error_rates):
            part(project, report)
