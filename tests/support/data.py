"""Small data sets, and runs on them with no store."""

from dataclasses import replace

import numpy as np
import pandas as pd

from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.ranker import Ranker, described
from steadyrank.analysis.study import Study
from steadyrank.jobs import commands
from steadyrank.manage.datasets import store_dataset
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.model.question import Question
from steadyrank.model.recipe import Splitting
from steadyrank.model.sheet import Sheet


def matrix(features=40, samples=30, classes=2, effect=2.0, seed=0, **sheet):
    """Noise, but for the first three features, which rise with the class."""
    labels = np.arange(samples) % classes
    values = np.random.default_rng(seed).normal(size=(features, samples))
    values[:3] += effect * labels
    return LabelledMatrix(
        [f"g{number:03d}" for number in range(features)],
        [f"s{number:02d}" for number in range(samples)],
        values,
        Classes("class", ["abcd"[label] for label in labels]),
        Sheet.of(sheet),
    )


def of_kind(kind, samples=40, effect=2.0, seed=0, **sheet):
    """The first three features rise with the second class, the number or the hazard."""
    if kind == "classes":
        return matrix(samples=samples, effect=effect, seed=seed, **sheet)
    noise, random = matrix(samples=samples, effect=0, seed=seed, **sheet), np.random.default_rng(seed + 999)
    hidden = random.normal(size=samples)
    noise.values[:3] += effect * hidden
    if kind == "number":
        return replace(noise, outcome=Number("age", np.round(50 + 10 * hidden, 1)))
    time = np.round(100 * random.exponential(np.exp(-2 * hidden)), 3)
    return replace(noise, outcome=Survival("days", time, random.random(samples) < 0.7, "died"))


def relabelled(data, classes):
    return replace(data, outcome=Classes("class", list(classes)))


def cohort(data, among=None, **question):
    return Cohort.of(Question(**question), data.without_values(), among)


def study(data, ranker, splitting=None, **options):
    everyone = cohort(data)
    spec = described(ranker, everyone.outcome, **options)
    ready = Ranker.of(spec, everyone.outcome, ranker, options.get("classifier"))
    return Study.of(data, everyone, splitting or Splitting(), ready, data.digest())


def runs(data, ranker, number=1, splitting=None, **options):
    made = study(data, ranker, splitting, **options)
    return [made.run(split) for split in made.splits(number)]


def content(ranking):
    scores = None if ranking.scores is None else ranking.scores.tolist()
    return ranking.name, list(ranking.features), ranking.depth, scores, ranking.annotation


def frame(data):
    return pd.DataFrame(data.values, index=data.features, columns=data.samples)


def store(project, data, name="data", replace=False):
    project.client.call(store_dataset, name, data, replace)
    return project.dataset(name)


def resampled(project, name="e", ranker="t", runs=5, dataset="data", **options):
    project.client.call(commands.resample, name, dataset, ranker, runs, **{"jobs": 1} | options)
    return project.experiment(name)
