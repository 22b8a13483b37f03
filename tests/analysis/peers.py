"""Training sets made by hand, and the same questions put to R."""

import subprocess

import numpy as np
import pandas as pd

from steadyrank.analysis.rankers.built_in import built_in
from steadyrank.analysis.training import Measurements


def training(values, outcome, positions=None, *, counts=False, sheet=None, run="run", seed=1, names=None):
    """All columns of `sheet` are covariates. `counts` may name another kind of values."""
    features = [f"g{row:04d}" for row in range(len(values))] if names is None else names
    samples = [f"s{column:03d}" for column in range(len(outcome))]
    cohort = Measurements.of(
        features,
        samples,
        values,
        "counts" if counts is True else counts or "measured",
        sheet,
        [] if sheet is None else list(sheet),
    )
    return cohort.training(run, np.arange(len(outcome)) if positions is None else positions, outcome, seed)


def ranked(name, training, **settings):
    ranker = built_in(name)
    return ranker.rank(training, **{**ranker.settings, **settings})


def read_counts(features, samples, seed=0, level=3.0):
    """Negative binomial, at depths up to four times apart, with many small counts and zeros."""
    rng = np.random.default_rng(seed)
    means = np.exp(rng.normal(level, 2, (features, 1))) * rng.uniform(0.5, 2, samples)
    return rng.poisson(means * rng.gamma(5, 0.2, (features, samples))).astype(float)


def in_r(rscript, folder, code, **tables):
    """Run code that sees each array as a matrix and each frame as a data frame. It fills the list `out`."""
    lines = ["out <- list()"]
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(folder / f"{name}.csv", index=False)
        read = f'read.csv("{name}.csv")'
        lines.append(f"{name} <- {read if isinstance(table, pd.DataFrame) else f'as.matrix({read})'}")
    lines += [code, 'for (name in names(out)) writeBin(as.double(out[[name]]), paste0(name, ".out"))']
    (folder / "peer.R").write_text("\n".join(lines))
    ran = subprocess.run([rscript, "peer.R"], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return {path.stem: np.fromfile(path) for path in folder.glob("*.out")}
