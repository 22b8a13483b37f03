"""The statistics that can be tested on all samples. Each scores every feature under any labelling.

A score is the size of the normal deviate that has the feature's p-value. With more than two classes there is
one for each class against the rest, and the greatest counts.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from steadyrank.analysis import design_matrix
from steadyrank.analysis.all_samples.units import Numbers, Orders, Units
from steadyrank.analysis.rankers import bioconductor
from steadyrank.measures.models import cox, skewness, student, unequal_variances
from steadyrank.measures.models.linear_models import independent
from steadyrank.measures.models.mode import mode_of
from steadyrank.measures.models.one_column import Adjusted
from steadyrank.model.outcome import Classes, Survival

Scores = NDArray[np.floating]

_FEWEST_FOR_A_MODE = 200


class Real(NamedTuple):
    """A row for each contrast and a column for each feature. A feature that is not tested has NaN."""

    scores: Numbers
    p_values: Numbers


class Statistic(ABC):
    shuffles = 999
    """The number of shuffles that it is set against by default."""
    at_once = 32
    """The most shuffles that one task should take."""
    adjusts = True
    """Whether its model holds the covariates."""

    def __init__(self, units: Units, is_tiny: bool) -> None:
        """`is_tiny` says that the study has too few shuffles to be set against."""
        self.units, self.features = units, np.arange(units.given.shape[1])

    @abstractmethod
    def real(self) -> Real:
        """The test under the real outcome."""

    def prepare(self) -> None:
        """Work out what all shuffles share, before the workers get it."""
        self.units.values  # noqa: B018

    @abstractmethod
    def shuffled(self, orders: Orders) -> Iterator[Scores]:
        """For each labelling, the scores of the tested features, in any order."""


class Modelled(NamedTuple):
    """One contrast's linear model under one labelling."""

    estimates: student.Estimates
    variances: Numbers
    """The moderated variances of the values."""
    shift: float
    variance_ratio: float


class Limma(Statistic):
    """limma's moderated t, allowing for unequal variances and, in counts, for a lopsided change."""

    def __init__(self, units: Units, is_tiny: bool, *, filtered: bool = True, shifted: bool = True) -> None:
        super().__init__(units, is_tiny)
        self.features = self.features[units.has_enough_reads] if filtered else self.features
        self.is_unequal = isinstance(units.outcome, Classes) and not is_tiny
        is_relative = units.is_counts and units.library_sizes is None
        self.has_mode = is_relative and int(units.has_enough_reads.sum()) >= _FEWEST_FOR_A_MODE
        self.is_shifted = self.has_mode and shifted

    def models(self) -> tuple[NDArray[np.intp], list[Modelled]]:
        """The features in the order of the arrays, and each contrast's model under the real outcome."""
        exact = self._adjusted(np.float64)
        models = self._models(exact, self.units.contrasts, is_real=True)
        return exact.order, list(map(self._with_lean, models, self.units.contrasts))

    def _with_lean(self, model: Modelled, column: Numbers) -> Modelled:
        if not self.is_unequal:
            return model
        design = design_matrix.with_intercept(self.units.covariates, column[:, None])
        lean = skewness.lean(self.units.values, self.features, design, model.variance_ratio)
        return model._replace(estimates=replace(model.estimates, lean=lean))

    def real(self) -> Real:
        order, models = self.models()
        return _spread([each.estimates for each in models], order, self.units.given.shape[1])

    def prepare(self) -> None:
        self._quick = self._adjusted(np.float32)

    def shuffled(self, orders: Orders) -> Iterator[Scores]:
        models = self._models(self._quick, _columns(self.units, orders))
        return _greatest((each.estimates.scores() for each in models), len(self.units.contrasts))

    def _adjusted(self, dtype: DTypeLike) -> Adjusted:
        covariates = design_matrix.with_intercept(self.units.covariates)
        return Adjusted(self.units.values, covariates, self.features, dtype)

    def _models(self, adjusted: Adjusted, columns: Numbers, is_real: bool = False) -> Iterator[Modelled]:
        means = self.units.means[adjusted.order] if self.units.is_counts else None
        among = self.units.has_enough_reads[adjusted.order] if self.has_mode else None
        for fit in adjusted.fits(columns):
            variances, freedom = student.moderated(fit, means)
            found = unequal_variances.corrections(fit) if self.is_unequal else unequal_variances.none(fit)
            shift = mode_of(fit.effects[among]) if self.is_shifted or (self.has_mode and is_real) else 0.0
            estimates = student.pooled(fit, variances, freedom, found, shift * self.is_shifted)
            yield Modelled(estimates, variances, shift, found.typical_ratio)


class Welch(Statistic):
    """Welch's t, which knows of no covariate."""

    adjusts = False

    def __init__(self, units: Units, is_tiny: bool) -> None:
        super().__init__(units, is_tiny)
        self._adjusted = Adjusted(units.values, np.ones((len(units), 1)), self.features)

    def real(self) -> Real:
        every = list(map(student.welch, self._adjusted.fits(self.units.contrasts)))
        return _spread(every, self._adjusted.order, len(self.features))

    def shuffled(self, orders: Orders) -> Iterator[Scores]:
        fits = self._adjusted.fits(_columns(self.units, orders))
        return _greatest((student.welch(each).scores() for each in fits), len(self.units.contrasts))


class CoxScore(Statistic):
    """The score test of a Cox model."""

    def real(self) -> Real:
        from scipy.special import ndtr

        (scores,) = self.shuffled(np.arange(len(self.units))[None])
        return Real(scores[None].astype(np.float64), 2 * ndtr(-scores[None]))

    def shuffled(self, orders: Orders) -> Iterator[Scores]:
        outcome, everyone = self.units.outcome, np.arange(len(self.units))
        assert isinstance(outcome, Survival)
        for order in orders:
            times = cox.Times.of(outcome.time[order], outcome.event[order])
            yield np.abs(cox.score_tests(self.units.values, everyone, times, self.units.covariates))


class FromBioconductor(Statistic):
    """The p-values of limma-voom, edgeR or DESeq2, which R works out."""

    shuffles = 199
    at_once = 1
    method = ""

    def real(self) -> Real:
        p_values = np.array([self._p_values(column) for column in self.units.contrasts])
        return Real(_deviates(p_values), p_values)

    def shuffled(self, orders: Orders) -> Iterator[Scores]:
        every = (_deviates(self._p_values(column)) for column in _columns(self.units, orders))
        return _greatest(every, len(self.units.contrasts))

    def _p_values(self, column: Numbers) -> Numbers:
        units, counts = self.units, self.units.given.T
        tested = (
            column[:, None] if isinstance(units.outcome, Classes) else design_matrix.usable(column[:, None])
        )
        design = design_matrix.with_intercept(units.covariates, tested)
        if not independent(design).all() or len(design) == design.shape[1]:
            return np.full(len(counts), np.nan)
        sizes = None if units.library_sizes is None else units.library_sizes.T
        p_values = bioconductor.test(self.method, "all samples", counts, design, 1, sizes)[1]
        return np.where(counts.any(axis=1), p_values, np.nan)


class Voom(FromBioconductor):
    method = "voom"


class EdgeR(FromBioconductor):
    method = "edger"


class DESeq2(FromBioconductor):
    method = "deseq2"


def _columns(units: Units, orders: Orders) -> Numbers:
    """The tested columns of each labelling in turn, as rows."""
    return np.ascontiguousarray(units.contrasts[:, orders].transpose(1, 0, 2)).reshape(-1, len(units))


def _greatest(scores: Iterator[Scores], contrasts: int) -> Iterator[Scores]:
    return (reduce(np.fmax, each) for each in zip(*[scores] * contrasts, strict=True))


def _spread(estimates: list[student.Estimates], order: NDArray[np.intp], features: int) -> Real:
    found = np.full((2, len(estimates), features), np.nan)
    found[:, :, order] = [[each.scores() for each in estimates], [each.p_values() for each in estimates]]
    return Real(found[0], found[1])


def _deviates(p_values: Numbers) -> Numbers:
    from scipy.special import ndtri

    return -ndtri(np.maximum(p_values, 1e-300) / 2)
