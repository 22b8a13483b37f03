"""A small project on which every result can be asked for."""

import numpy as np
import pandas as pd

FEATURES = [f"g{number}" for number in range(60)]
SAMPLES = [f"s{number}" for number in range(16)]


def stock(project, name="lab"):
    """An experiment, a data set and a module set, all of that name."""
    random = np.random.default_rng(1)
    values = random.normal(size=(len(FEATURES), len(SAMPLES)))
    values[:6, :8] += 3
    classes = dict(zip(SAMPLES, ["a"] * 8 + ["b"] * 8, strict=True))
    project.add_dataset(name, pd.DataFrame(values, FEATURES, SAMPLES), classes)
    project.add_modules(name, {"first": FEATURES[:3], "second": FEATURES[3:6]})
    experiment = project.experiment(name, create=True)
    runs = [f"run-{number}" for number in range(1, 7)]
    experiment.add_runs(
        {run: pd.Series(values[:, 0] + random.normal(size=60), FEATURES, name="t") for run in runs},
        samples={run: SAMPLES[:place] + SAMPLES[place + 1 :] for place, run in enumerate(runs)},
        errors={run: {5: 0.25, 10: place / 10} for place, run in enumerate(runs)},
    )
    experiment.configure(dataset=name)
    return experiment
