"""How often a selection is false, and how much it finds, beside limma with Benjamini and Hochberg.

Each case is simulated many times from the ALL data, with and without true features, and goes through
`Selector`, which selects what `study` does. Give a word, such as counts or lasso, for only those rows.
"""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

from benchmarks import simulated_studies as studies
from benchmarks.common import Report, benchmark
from benchmarks.simulated_studies import LEVEL, Case, Simulated, drawn, rates
from steadyrank.finding_r import program
from steadyrank.measures.models.normalising import log_cpm

SETS = 100
_COUNTS = partial(studies.counts, each=5, rising=0.1, features=200)
_FEW_RUNS = {"runs": 6, "permutations": 19}
# The case, the number of data sets, and the selector's settings. The slow rankers get smaller studies.
OTHER_RANKERS: dict[str, tuple[Case, int, dict[str, Any]]] = {
    "t": (studies.CASES["10 against 30, equal variances"], SETS, {}),
    **{name: (_COUNTS, sets, {}) for name, sets in [("voom", 20), ("edger", 12), ("deseq2", 4)]},
    **dict.fromkeys(("lasso", "extreme", "svm-1rfe", "trsvm-1rfe"), (studies.few_true, 40, _FEW_RUNS)),
    **dict.fromkeys(("svm-rfe", "svm-erfe"), (studies.few_true, 20, _FEW_RUNS)),
    "forest": (studies.few_true, 5, {"runs": 2, "permutations": 9}),
}


def by_steadyrank(study: Simulated, settings: dict[str, Any]) -> tuple[float, float]:
    with warnings.catch_warnings(action="ignore"):
        return rates(study.selected(**settings), study.true)


def _design(study: Simulated) -> tuple[int, NDArray[np.float64]]:
    """The number of tested columns, and the design matrix that ends in them."""
    is_number = study.outcome.dtype.kind == "f"
    tested = (
        study.outcome[:, None] if is_number else pd.get_dummies(study.outcome, drop_first=True).to_numpy()
    )
    others = [pd.get_dummies(study.covariates, drop_first=True)] if len(study.covariates) else []
    if study.later is not None:
        others = [
            study.later,
            tested if study.groups is None else pd.get_dummies(study.groups, drop_first=True),
        ]
        tested = tested * study.later[:, None]
    return tested.shape[1], np.column_stack([np.ones(len(tested)), *others, tested])


def _ready(study: Simulated) -> NDArray[np.float64]:
    """The values as they are commonly given to limma, with features in rows."""
    values = study.values.T
    if study.kind == "relative":
        return np.log2(values + values[values > 0].min() / 2)
    if study.kind == "intensities":
        return values - np.nanmedian(values, axis=0)
    return log_cpm(values) if study.kind == "counts" else values


def by_limma(folder: Path, every: list[Simulated]) -> Iterator[tuple[float, float]]:
    """R's limma, with the covariates, an F test of several classes, and a trend for counts."""
    if every[0].outcome.dtype.names:
        return iter([(np.nan, np.nan)] * len(every))
    with (folder / "studies").open("wb") as file:
        for study in every:
            tested, design = _design(study)
            head = np.array([*study.values.T.shape, design.shape[1], tested, study.kind == "counts"])
            values = _ready(study)
            file.writelines(each.astype(np.float64).tobytes("F") for each in (head, values, design))
    subprocess.run([program("Rscript"), Path(__file__).with_suffix(".R")], cwd=folder, check=True)
    adjusted = np.fromfile(folder / "adjusted").reshape(len(every), -1)
    return (rates(row <= LEVEL, study.true) for row, study in zip(adjusted, every, strict=True))


def row(
    folder: Path, report: Report, real: NDArray[np.float64], name: str, case: Case, sets: int, **settings: Any
) -> str:
    every = [drawn(case, real, seed, is_noise) for is_noise in (True, False) for seed in range(sets)]
    ours = np.array(Parallel(-1)(delayed(by_steadyrank)(study, settings) for study in every))
    theirs = np.array(list(by_limma(folder, every)))
    # Twice the Monte Carlo error. A share of data sets has that of the level, and a mean rate its own.
    noisy = LEVEL + 2 * np.sqrt(LEVEL * (1 - LEVEL) / sets)
    highest = [LEVEL + 2 * each[sets:, 0].std(ddof=1) / np.sqrt(sets) for each in (ours, theirs)]
    (noise, fdr, power), limma = (
        [each[:sets, 0].mean(), *each[sets:].mean(axis=0)] for each in (ours, theirs)
    )
    report.at_most(f"{name}: any on noise", noise, round(noisy, 3), "")
    report.at_most(f"{name}: FDR", fdr, round(highest[0], 3), "")
    if not settings and limma[0] <= noisy and limma[1] <= highest[1]:
        report.at_least(f"{name}: power, in percent of limma's", 100 * power / limma[2], 90, "")
    cells = (
        "" if np.isnan(each[0]) else "{:.2f}; {:.2f}, {:.2f}".format(*each)
        for each in (limma, (noise, fdr, power))
    )
    return f"| {name} | {sets} | {' | '.join(cells)} |"


if __name__ == "__main__":
    with benchmark() as (folder, report):
        export = [program("Rscript"), Path(__file__).with_name("peers.R"), "export"]
        subprocess.run(export, cwd=folder, check=True, capture_output=True)
        run = partial(row, folder, report, pd.read_csv(folder / "values.csv", index_col=0).to_numpy())
        rows = {name: partial(run, name, case, SETS) for name, case in studies.CASES.items()}
        for name, (case, sets, settings) in OTHER_RANKERS.items():
            rows[f"`{name}`"] = partial(run, f"`{name}`", case, sets, ranker=name, **settings)
        table = [made() for name, made in rows.items() if any(word in name for word in sys.argv[1:] or [""])]
        print("| case | data sets | limma + BH | steadyrank |", "|---|--:|--:|--:|", *table, sep="\n")
