"""Simulated studies with known true features, for `error_rates` and for the quick test of it.

Most take 600 features and some samples of a real matrix at random, so they keep its correlations, and its
outcome plays no part. The first 30 features are then shifted, unless the study is to be noise.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import steadyrank
from steadyrank import Selector, notes
from steadyrank.model.dataset import Values

LEVEL, FEATURES, TRUE = 0.1, 600, 30
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Simulated:
    values: Numbers
    """Samples are in rows."""
    outcome: NDArray[Any]
    true: int
    """The first so many features go with the outcome."""
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: NDArray[np.intp] | None = None
    kind: Values = "measured"
    later: NDArray[np.intp] | None = None
    """For an interaction, 1 for the samples of the second level."""

    def selected(self, **settings: Any) -> NDArray[np.bool_]:
        if self.later is not None:
            return self._by_a_study()
        selector = Selector(fdr=LEVEL, values=self.kind, jobs=1, **settings)
        covariates = self.covariates if len(self.covariates) else None
        return selector.fit(self.values, self.outcome, self.groups, covariates).get_support()

    def _by_a_study(self) -> NDArray[np.bool_]:
        """A selector takes no interaction."""
        values = pd.DataFrame(self.values).add_prefix("f").add_prefix("s", axis=0)
        groups = np.arange(len(values)) if self.groups is None else self.groups
        sheet = pd.DataFrame({"class": self.outcome, "later": self.later, "patient": groups}, values.index)
        with steadyrank.open(":memory:") as project, notes.collected():
            found = project.study(
                "study",
                values.T,
                sheet,
                interaction="later=1",
                group="patient",
                runs=2,
                permutations=1,
                fdr=LEVEL,
                jobs=1,
            )
        return values.columns.isin(found["feature"])


@dataclass(frozen=True)
class Draw:
    """The source of one study."""

    real: Numbers
    """A real matrix, with features in rows."""
    random: np.random.Generator
    true: int

    def noise(self, samples: int, features: int = FEATURES) -> Numbers:
        """Real values, less each feature's mean in the whole matrix."""
        rows = self.real[self.random.choice(len(self.real), features, replace=False)]
        rows = rows - rows.mean(axis=1, keepdims=True)
        return rows[:, self.random.choice(rows.shape[1], samples, replace=False)].T

    def shifted(self, values: Numbers, by: Numbers, size: float, spread: Numbers | None = None) -> Numbers:
        """The true features move by `size` standard deviations for each unit of `by`, half of them down."""
        spread = values.std(axis=0) if spread is None else spread
        steps = size * spread * np.resize([1, -1], len(spread)) * (np.arange(len(spread)) < self.true)
        return values + np.outer(by, steps)


def classes(
    draw: Draw,
    sizes: tuple[int, ...],
    ratio: float = 1,
    share: float = 1,
    size: float = 1.3,
    features: int = FEATURES,
) -> Simulated:
    """The last class is shifted, and has `ratio` times the SD in that `share` of the features."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    values, is_last = draw.noise(len(codes), features), codes == len(sizes) - 1
    spread = values.std(axis=0)
    values[is_last] *= np.where(draw.random.random(features) < share, ratio, 1)
    return Simulated(draw.shifted(values, is_last, size, spread), codes, draw.true)


def three_classes(draw: Draw, ratio: float = 1, size: float = 1.3) -> Simulated:
    """Each class has a third of the true features, and the smallest has `ratio` times the SD."""
    codes, values = np.repeat([0, 1, 2], [24, 12, 6]), draw.noise(42)
    spread = values.std(axis=0)
    values[codes == 2] *= ratio
    for each in range(3):
        values = draw.shifted(values, codes == each, size, spread * (np.arange(FEATURES) % 3 == each))
    return Simulated(values, codes, draw.true)


def few_true(draw: Draw) -> Simulated:
    """Five true features among 150, which even a sparse model can keep all of."""
    return classes(replace(draw, true=min(draw.true, 5)), (30, 10), size=2.2, features=150)


def confounded(draw: Draw) -> Simulated:
    study = classes(draw, (30, 10), ratio=2, size=2.5)
    batch, age = np.repeat([0, 1, 0, 1], [21, 9, 3, 7]), draw.random.normal(50 + 6 * study.outcome, 8)
    loadings = draw.random.normal(size=(2, FEATURES)) * study.values.std(axis=0) / 2
    values = study.values + np.column_stack([batch, (age - 50) / 10]) @ loadings
    return replace(study, values=values, covariates=pd.DataFrame({"batch": batch, "age": age}))


def pairs(draw: Draw, number: int, size: float) -> Simulated:
    patients, treated = np.repeat(np.arange(number), 2), np.tile([0, 1], number)
    values = draw.shifted(draw.noise(2 * number), treated, size)
    values += draw.random.normal(size=(number, FEATURES))[patients] * values.std(axis=0)
    return Simulated(
        values, treated, draw.true, pd.DataFrame({"patient": pd.Categorical(patients)}), patients
    )


def replicates(draw: Draw) -> Simulated:
    """Ten patients against ten, each measured three times."""
    study, patients = classes(draw, (10, 10), size=1.8), np.repeat(np.arange(20), 3)
    values = study.values[patients] + draw.random.normal(size=(60, FEATURES)) * study.values.std(axis=0) / 4
    return Simulated(values, study.outcome[patients], draw.true, groups=patients)


def counts(draw: Draw, each: int = 10, rising: float = 0.3, features: int = FEATURES) -> Simulated:
    """Negative binomial counts, of which that share is up 2.7-fold in the second class."""
    codes, true = np.repeat([0, 1], each), int(rising * features) * bool(draw.true)
    means = np.exp(draw.random.normal(5, 1.2, features) + np.outer(codes, np.arange(features) < true))
    means *= draw.random.uniform(1e5, 3e5, (2 * each, 1)) / means.sum(axis=1, keepdims=True)
    values = draw.random.negative_binomial(6, 6 / (6 + means)).astype(np.float64)
    return Simulated(values, codes, true, kind="counts")


def interaction(draw: Draw, is_repeated: bool) -> Simulated:
    """Every feature has both main effects. With repeated measures, each patient has a level too."""
    patients, spread = np.repeat(np.arange(20), 2), np.sqrt(1 / draw.random.chisquare(8, FEATURES))
    treated, later = patients // 10, np.tile([0, 1], 20)
    values = draw.random.normal(size=(40, FEATURES)) + np.column_stack([treated, later]) @ draw.random.normal(
        size=(2, FEATURES)
    )
    values += draw.random.normal(size=(20, FEATURES))[patients] * is_repeated
    values = draw.shifted(values * spread, treated * later, 2.2, spread)
    return Simulated(values, treated, draw.true, groups=patients if is_repeated else None, later=later)


def intensities(draw: Draw) -> Simulated:
    """Ten against ten on the log scale, where low values tend to be missing."""
    codes, spread = np.repeat([0, 1], 10), np.sqrt(2 / draw.random.chisquare(8, FEATURES))
    logs = draw.shifted(draw.random.normal(size=(20, FEATURES)) * spread, codes, 2, spread)
    logs += draw.random.normal(23, 2, FEATURES) + (draw.random.normal(0, 0.3, 20) - 0.5 * codes)[:, None]
    seen = logs + draw.random.normal(0, 0.7, logs.shape) > 21
    return Simulated(np.where(seen, logs, np.nan), codes, draw.true, kind="intensities")


def proportions(draw: Draw) -> Simulated:
    """Fifteen against fifteen, from so few reads that about a third of the values are 0."""
    codes = np.repeat([0, 1], 15)
    logs = draw.shifted(draw.random.normal(0, 0.6, (30, FEATURES)), codes, 2) + draw.random.normal(
        0.6, 1.8, FEATURES
    )
    reads = draw.random.poisson(np.exp(logs) * draw.random.uniform(0.5, 2, (30, 1)))
    return Simulated(reads / reads.sum(axis=1, keepdims=True), codes, draw.true, kind="relative")


def log_normal(draw: Draw, ratio: float, sigma: float = 1.0) -> Simulated:
    codes = np.repeat([0, 1], [30, 10])
    values = draw.random.lognormal(0, sigma, (40, FEATURES)) - np.exp(sigma**2 / 2)
    values *= np.exp(draw.random.normal(0, 0.3, FEATURES)) * np.where(codes, ratio, 1)[:, None]
    spread = values[:30].std(axis=0)
    return Simulated(draw.shifted(values, codes, 1.8 * ratio, spread), codes, draw.true)


def skewed_number(draw: Draw) -> Simulated:
    number = draw.random.lognormal(0, 1, 40)
    return Simulated(draw.shifted(draw.noise(40), number / number.std(), 0.6), number, draw.true)


def survival(draw: Draw) -> Simulated:
    risk = draw.random.normal(size=60)
    times, ends = draw.random.exponential(np.exp(-1.5 * risk)), draw.random.exponential(3, 60)
    outcome = np.rec.fromarrays([times <= ends, np.minimum(times, ends)])
    return Simulated(draw.shifted(draw.noise(60), risk, 0.9), outcome, draw.true)


def with_gaps(draw: Draw, ratio: float) -> Simulated:
    """In half of the features, a fifth of the values are missing at random."""
    study = classes(draw, (30, 10), ratio, size=1.2 * ratio + 0.2)
    gaps = (draw.random.random(study.values.shape) < 0.2) & (draw.random.random(FEATURES) < 0.5)
    return replace(study, values=np.where(gaps, np.nan, study.values))


Case = Callable[[Draw], Simulated]

CASES: dict[str, Case] = {
    "10 against 30, equal variances": partial(classes, sizes=(30, 10)),
    "the small class has twice the SD": partial(classes, sizes=(30, 10), ratio=2, size=2.2),
    "the same in a fifth of the features": partial(classes, sizes=(30, 10), ratio=2, share=0.2),
    "the small class has half the SD": partial(classes, sizes=(30, 10), ratio=0.5),
    "twice the SD, with a confounded batch and age": confounded,
    "24, 12 and 6, equal variances": partial(three_classes, size=1.5),
    "24, 12 and 6, and the smallest has twice the SD": partial(three_classes, ratio=2, size=2),
    "24, 12 and 6, equal variances, and only the smallest changes": partial(
        classes, sizes=(24, 12, 6), size=1.8
    ),
    "12 pairs": partial(pairs, number=12, size=1.3),
    "10 against 10 patients, each measured three times": replicates,
    "counts, 10 against 10, 30% of features up 2.7-fold": counts,
    "treatment × time in 20 patients, with main effects": partial(interaction, is_repeated=True),
    "an interaction in 40 patients, with main effects": partial(interaction, is_repeated=False),
    "intensities with missing values, and one class loaded 0.5 log2 lower": intensities,
    "sparse relative values": proportions,
    "log-normal values, equal variances": partial(log_normal, ratio=1),
    "log-normal values, and twice the SD in the small class": partial(log_normal, ratio=2),
    "a skewed number as the outcome": skewed_number,
    "survival": survival,
    "missing values, equal variances": partial(with_gaps, ratio=1),
    "missing values, and twice the SD": partial(with_gaps, ratio=2),
    "3 against 3": partial(classes, sizes=(3, 3), size=3.5),
    "4 against 4": partial(classes, sizes=(4, 4), size=3),
    "5 against 5": partial(classes, sizes=(5, 5), size=2.5),
    "4 pairs": partial(pairs, number=4, size=3),
}


def drawn(case: Case, real: Numbers, seed: int, is_noise: bool) -> Simulated:
    return case(Draw(real, np.random.default_rng([seed, is_noise]), 0 if is_noise else TRUE))


def rates(selected: NDArray[np.bool_], true: int) -> tuple[float, float]:
    """The share of the selected features that are false, and of the true ones that are selected."""
    return selected[true:].sum() / max(selected.sum(), 1), selected[:true].mean() if true else np.nan
