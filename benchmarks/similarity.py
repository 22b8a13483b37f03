"""`agreement --similarity` on 100 signatures from 20,000 features, and rank correlations against SciPy."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import steadyrank
from benchmarks.common import benchmark, fill, forget, genes, orders, peak_gigabytes, seconds

FEATURES, RUNS, SAMPLES, WHOLE_RUNS = 20_000, 100, 200, 30
NAMES = genes(FEATURES)
rng = np.random.default_rng(0)

# 100 modules of 20 near copies, and one of 4,000.
values = rng.normal(size=(FEATURES, SAMPLES))
values[:6000] += 4 * np.repeat(rng.normal(size=(101, SAMPLES)), [20] * 100 + [4000], axis=0)
matrix = pd.DataFrame(values, NAMES).add_prefix("s")
odds = 1 / np.arange(20, FEATURES + 20)
signatures = {
    f"run-{run}": rng.choice(NAMES, rng.integers(10, 200), False, odds / odds.sum()).tolist()
    for run in range(RUNS)
}

with benchmark() as (folder, report), steadyrank.open(store := folder / "store.db") as project:
    project.add_dataset("data", matrix, {name: "ab"[at % 2] for at, name in enumerate(matrix)})
    lasso = project.experiment("lasso", create=True)
    lasso.add_runs(signatures)
    lasso.configure(universe=FEATURES)
    lasso.agreement(k=2, similarity="data", measure="yu")  # compiles
    took, memory = peak_gigabytes("--db", store, "agreement", "lasso", "--similarity", "data")
    report.at_most(f"`agreement --similarity` on {RUNS} signatures of 10 to 200 features", took, 30, " s")
    report.at_most("its memory", memory, 1, " GB")

    whole = fill(project, "whole", range(WHOLE_RUNS), FEATURES)
    pairs = list(itertools.combinations(map(np.argsort, orders(range(WHOLE_RUNS), FEATURES)), 2))
    for name, peer in (("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
        right: list[float] = []
        theirs = seconds(lambda: right.extend(peer(*pair).statistic for pair in pairs), 1)  # noqa: B023
        ask = partial(whole.agreement, k="all", measure=name)
        assert abs(ask()["value"][0] - np.mean(right)) < 1e-9
        ours = seconds(ask, 3, partial(forget, store))
        report.at_most(f"{name} of {WHOLE_RUNS} whole lists, {ours:.2f} s, against SciPy", ours / theirs, 1)
