"""Adding 400 limma tables of 20,000 rows to a new store, against pandas.read_csv on the same files.

The tables take about 1 GB of temporary space.
"""

import pandas as pd

import steadyrank
from benchmarks.common import benchmark, seconds, write_limma_tables

RUNS, FEATURES = 400, 20_000

with benchmark() as (folder, report), steadyrank.open(store := folder / "store.db") as project:
    files = write_limma_tables(folder, range(RUNS), FEATURES)
    theirs = seconds(lambda: [len(pd.read_csv(file)) for file in files], rounds=3)
    ours = seconds(
        lambda: project.experiment("limma", create=True).add(files), 3, lambda: store.unlink(missing_ok=True)
    )
    limma = project.experiment("limma")
    assert len(limma.runs()) == RUNS
    assert limma.ranks(run=files[-1].stem)["feature"].tolist() == pd.read_csv(files[-1]).iloc[:, 0].tolist()
    report.at_most(f"`add` of {RUNS} tables, {ours:.1f} s, against pandas.read_csv", ours / theirs, 3)
