"""The selection's literal definition, and simulated cohorts with the correlations of real genes."""

from fractions import Fraction
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from steadyrank.measures.selection.totals import fixed_sizes, mean_sizes


def q_values(scores):
    """Row 0 is the real labelling."""

    def ungated(real):
        own, others = scores[real], [t for row, each in enumerate(scores) if row != real for t in each]

        def rate(t):
            return Fraction(1 + sum(x <= t for x in others), (len(scores) - 1) * sum(x <= t for x in own))

        rates = {t: rate(t) for t in set(own)}
        return [min(1, *(rates[t] for t in rates if t >= mine)) for mine in own]

    least = [min(ungated(real)) for real in range(len(scores))]
    overall = Fraction(sum(each <= least[0] for each in least), len(scores))
    return [max(each, overall) for each in ungated(0)]


def mean_ranks(labellings, features, universe):
    """From each labelling's lists of names. The features past those named are in no list."""
    depth = int(np.median([len(order) for lists in labellings for order in lists]))

    def mean(lists, feature):
        ranks = [order.index(feature) + 1 if feature in order[:depth] else universe + 1 for order in lists]
        return Fraction(sum(ranks), len(lists))

    padded = [*features, *[None] * (universe - len(features))]
    return [[mean(lists, feature) for feature in padded] for lists in labellings]


@cache
def golub_genes():
    """Every sixth gene, the first 500, each with a standard deviation of 1."""
    values = pd.read_csv(files("steadyrank.example") / "expression.csv.gz", index_col=0).to_numpy()[::6][:500]
    return (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, ddof=1, keepdims=True)


def golub_cohort(rng, true, shift=1.4, shifted=None):
    """Labels drawn at random, and `true` genes shifted in one class."""
    values = golub_genes().copy()
    labels = (rng.permutation(values.shape[1]) < 11).astype(int)  # as many as have AML
    shifted = rng.choice(len(values), true, replace=False) if shifted is None else shifted
    values[shifted] += shift * labels
    return values, labels, shifted


def welch_on_halves(rng, values, labels, pairs=10):
    """Welch's t, with a row for each of a number of complementary pairs of stratified halves."""
    moments = []
    for label in (0, 1):
        members = values[:, labels == label].T
        places = rng.random((pairs, len(members))).argsort(axis=1)
        half = len(members) // 2
        first = places < half + label * (len(members) % 2)
        weights = np.vstack([first, ~first]).astype(float)
        size = weights.sum(axis=1, keepdims=True)
        mean = weights @ members / size
        moments.append((mean, (weights @ members**2 / size - mean**2) / (size - 1)))
    return (moments[1][0] - moments[0][0]) / np.sqrt(moments[0][1] + moments[1][1])


def labellings(rng, values, labels, shuffles=19):
    """The scores of the real labelling and the shuffles, by rank and by statistic."""
    every = [labels, *(rng.permutation(labels) for _ in range(shuffles))]
    t = np.array([welch_on_halves(rng, values, each) for each in every])
    ranks = np.empty(t.shape)
    np.put_along_axis(ranks, (-np.abs(t)).argsort(), np.arange(1.0, t.shape[2] + 1), axis=2)
    return {"rank": ranks.mean(axis=1), "statistic": -mean_sizes(fixed_sizes(t).sum(axis=1), t.shape[1])}


def t_tables(rng, values, labels, pairs=2, names=None):
    """Runs as an outside pipeline writes them."""
    names = names or [f"g{number:03d}" for number in range(len(values))]
    halves = welch_on_halves(rng, values, labels, pairs)
    return {f"run-{run + 1}": pd.DataFrame({"t": t}, index=names) for run, t in enumerate(halves)}


def small_cohort(seed, effect, features=60, samples=24):
    """The first 8 features differ between the classes."""
    labels = np.arange(samples) % 2
    values = np.random.default_rng(seed).normal(size=(features, samples))
    values[:8] += effect * labels
    return values, labels


def store_cohort(
    project, name, values, labels, levels=("control", "case"), features=None, samples=None, **options
):
    features = features or [f"g{number:03d}" for number in range(len(values))]
    samples = samples or [f"{name}-{number:02d}" for number in range(len(labels))]
    sheet = pd.DataFrame({"sample": samples, "class": np.array(levels)[labels]})
    frame = pd.DataFrame(values, index=features, columns=samples)
    project.add_dataset(name, frame, sheet, class_column="class", **{"reference": levels[0]} | options)


def studied(project, name, values, labels, ranker="t", runs=6, shuffles=9, **options):
    """A data set, and an experiment of the same name on pairs of halves."""
    store_cohort(project, name, values, labels, **options)
    experiment = project.experiment(name, create=True)
    experiment.resample(name, ranker, runs, scheme="pairs", jobs=1)
    if shuffles:
        experiment.shuffle(shuffles, jobs=1)
    return experiment
