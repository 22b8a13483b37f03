"""Small data sets, and runs on them with no store."""

import numpy as np
import pandas as pd

from steadyrank.model.dataset import LabelledMatrix
from steadyrank.resampling.designs import Cohort, Design
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.training import Training
from steadyrank.resampling.validation import Study


def matrix(features=40, samples=30, classes=2, effect=2.0, seed=0):
    """Noise, but for the first three features, which rise with the class."""
    labels = np.arange(samples) % classes
    values = np.random.default_rng(seed).normal(size=(features, samples))
    values[:3] += effect * labels
    return LabelledMatrix(
        [f"g{number:03d}" for number in range(features)],
        [f"s{number:02d}" for number in range(samples)],
        values,
        ["abcd"[label] for label in labels],
    )


def training(data):
    names, labels = np.unique(np.array(data.classes, dtype=object), return_inverse=True)
    features, samples = np.array(data.features, dtype=object), np.array(data.samples, dtype=object)
    return Training("run", features, samples, data.values, labels, names, seed=1)


def study(data, ranker, design=None, **options):
    cohort = Cohort.of(design or Design(), data.samples, data.classes, data.sheet)
    return Study.of(data, cohort, Method.of(ranker, **options))


def runs(data, ranker, number=1, design=None, **options):
    made = study(data, ranker, design, **options)
    return [made.validate(split) for split in made.cohort.splits(number)]


def content(ranking):
    scores = None if ranking.scores is None else ranking.scores.tolist()
    return ranking.name, list(ranking.features), ranking.depth, scores, ranking.annotation


def store(project, data, name="data", **options):
    frame = pd.DataFrame(data.values, index=data.features, columns=data.samples)
    sheet = pd.DataFrame({"sample": data.samples, "class": data.classes, **data.sheet})
    return project.add_dataset(name, frame, sheet, class_column="class", **options)


def resampled(project, name="e", ranker="t", runs=5, **options):
    experiment = project.experiment(name, create=True)
    experiment.resample("data", ranker, runs, **{"jobs": 1} | options)
    return experiment
