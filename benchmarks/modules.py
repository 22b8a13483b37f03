"""What modules cost: stability on 400 runs × 20,000 features, and the memory of `modules correlate`."""

from functools import partial

import numpy as np
import pandas as pd

import steadyrank
from benchmarks.common import benchmark, fill, forget, genes, peak_gigabytes, seconds

FEATURES, RUNS, SETS, SAMPLES = 20_000, 400, 5_000, 600
NAMES = genes(FEATURES)
rng = np.random.default_rng(0)


def overlapping() -> dict[str, list[str]]:
    """As in GO: sets of 5 to 2,000 genes, and small families whose members share all their sets."""
    families = np.split(NAMES, np.flatnonzero(rng.random(FEATURES) < 0.7)[1:])
    sizes = rng.lognormal(3.5, 1.3, SETS).clip(4, 1400).astype(int)
    return {
        f"GO:{number:07}": [name for at in rng.choice(len(families), size, False) for name in families[at]]
        for number, size in enumerate(sizes)
    }


def disjoint() -> dict[str, list[str]]:
    """As from WGCNA: 40 modules of 100 to 4,000 genes."""
    ends = np.cumsum(4000 // np.arange(1, 41))
    return {f"M{number}": each.tolist() for number, each in enumerate(np.split(NAMES, ends)[:-1], start=1)}


def with_gaps() -> pd.DataFrame:
    """80 modules of 50 genes among noise. A tenth of the genes have missing values."""
    values = rng.normal(size=(FEATURES, SAMPLES))
    values[:4000] += 3 * np.repeat(rng.normal(size=(80, SAMPLES)), 50, axis=0)
    values[::10][rng.random((FEATURES // 10, SAMPLES)) < 0.05] = np.nan
    return pd.DataFrame(values, NAMES, [f"s{number}" for number in range(SAMPLES)])


with benchmark() as (folder, report), steadyrank.open(store := folder / "store.db") as project:
    trial = fill(project, "trial", range(RUNS), FEATURES)
    plain = seconds(trial.stability, before=partial(forget, store))
    for name, sets in (("overlapping", overlapping()), ("disjoint", disjoint())):
        project.add_modules(name, sets)
        first = seconds(partial(trial.stability, modules=name), before=partial(forget, store))
        report.at_most(f"{len(sets):,} {name} sets, {first:.2f} s, against the plain query", first / plain, 5)
    project.add_modules("costly", sets, costs=dict(zip(sets, rng.random(len(sets)), strict=True)))
    first = seconds(partial(trial.stability, modules="costly"), before=partial(forget, store))
    report.at_most(f"the same with a cost each, {first:.2f} s, against the plain query", first / plain, 5)

    matrix = with_gaps()
    project.add_dataset("data", matrix, pd.Series("a", matrix.columns))
    took, memory = peak_gigabytes("--db", store, "modules", "correlate", "found", "--dataset", "data")
    report.at_most(
        f"memory of `modules correlate` on {FEATURES:,} × {SAMPLES}, {took:.0f} s", memory, 1, " GB"
    )
