"""`feature` across 200 experiments of 12,625 features, once their states are cached."""

import numpy as np
import pandas as pd

import steadyrank
from benchmarks.common import benchmark, fill, genes, seconds

EXPERIMENTS, RUNS, FEATURES = 200, 10, 12_625

with benchmark() as (folder, report), steadyrank.open(folder / "store.db") as project:
    labels = pd.DataFrame(
        {"feature": genes(FEATURES), "label": np.char.add("GENE", np.arange(FEATURES).astype(str))}
    )
    for number in range(EXPERIMENTS):
        fill(project, f"trial-{number}", range(RUNS), FEATURES, seed=number).configure(labels=labels)
    print(f"from nothing: {seconds(lambda: project.feature('GENE7'), rounds=1):.1f} s")
    wanted = ["GENE11", "gene4242", genes(FEATURES)[-1]]
    assert len(project.feature(wanted)) == EXPERIMENTS * len(wanted)
    report.at_most("three other genes", seconds(lambda: project.feature(wanted)), 2, " s")
