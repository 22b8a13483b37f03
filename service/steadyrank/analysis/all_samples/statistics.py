"""The statistics that can be tested on all samples. Each scores every feature under any labelling.

A score is the size of the normal deviate that has the feature's p-value. With more than two classes there is
one for each class against the rest, and the greatest counts.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial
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
    def shuffled(self, orders: Orders) -> Scores:
        """A row for each labelling, with the scores of the tested features, in any order."""


class Modelled(NamedTuple):
    """Linear models, with a row for each tested column."""

    estimates: student.Estimates
    variances: Numbers
    """The moderated variances of the values."""
    shifts: Numbers
    """The mode of each row's effects, where that is known."""


class Limma(Statistic):
    """limma's moderated t, allowing for unequal variances and, in counts, for a lopsided change."""

    def __init__(self, units: Units, is_tiny: bool, *, filtered: bool = True, shifted: bool = True) -> None:
        super().__init__(units, is_tiny)
        self.features = self.features[units.has_enough_reads] if filtered else self.features
        self.is_unequal = isinstance(units.outcome, Classes) and not is_tiny
        is_relative = units.is_counts and units.library_sizes is None
        self.has_mode = is_relative and int(units.has_enough_reads.sum()) >= _FEWEST_FOR_A_MODE
        self.is_shifted = self.has_mode and shifted

    def models(self) -> tuple[NDArray[np.intp], Modelled]:
        """The features in the order of the arrays' columns, and each contrast's model of the real outcome."""
        exact = self._adjusted(np.float64)
        return exact.order, self._models(exact, self.units.contrasts, is_real=True)

    def real(self) -> Real:
        order, models = self.models()
        return spread_out(models.estimates, order, self.units)

    def prepare(self) -> None:
        self._quick = self._adjusted(np.float32)

    def shuffled(self, orders: Orders) -> Scores:
        return _greatest(self._models(self._quick, _columns(self.units, orders)).estimates.scores(), orders)

    def _adjusted(self, dtype: DTypeLike) -> Adjusted:
        covariates = design_matrix.with_intercept(self.units.covariates)
        return Adjusted(self.units.values, covariates, self.features, dtype)

    def _models(self, adjusted: Adjusted, columns: Numbers, is_real: bool = False) -> Modelled:
        units, fit = self.units, adjusted.fit(columns)
        means = units.means[adjusted.order] if units.is_counts else None
        variances, freedom = student.moderated(fit, means, rough=not is_real)
        found = unequal_variances.corrections(fit) if self.is_unequal else unequal_variances.none(fit)
        estimates, shifts = student.pooled(fit, variances, freedom, found), np.zeros(len(columns))
        if self.is_shifted or (self.has_mode and is_real):
            shifts = np.array(list(map(mode_of, fit.effects[:, units.has_enough_reads[adjusted.order]])))
            estimates = replace(estimates, effects=fit.effects - shifts[:, None] * self.is_shifted)
        if self.is_unequal and is_real:
            designs = (design_matrix.with_intercept(units.covariates, each[:, None]) for each in columns)
            leans = list(
                map(partial(skewness.lean, units.values, self.features), designs, found.typical_ratios)
            )
            estimates = replace(estimates, lean=np.array(leans)[:, None])
        return Modelled(estimates, variances, shifts)


class Welch(Statistic):
    """Welch's t, which knows of no covariate."""

    adjusts = False

    def real(self) -> Real:
        exact = Adjusted(self.units.values, np.ones((len(self.units), 1)), self.features)
        return spread_out(student.welch(exact.fit(self.units.contrasts)), exact.order, self.units)

    def prepare(self) -> None:
        self._quick = Adjusted(self.units.values, np.ones((len(self.units), 1)), self.features, np.float32)

    def shuffled(self, orders: Orders) -> Scores:
        return _greatest(student.welch(self._quick.fit(_columns(self.units, orders))).scores(), orders)


class CoxScore(Statistic):
    """The score test of a Cox model."""

    def real(self) -> Real:
        from scipy.special import ndtr

        scores = self.shuffled(np.arange(len(self.units))[None]).astype(np.float64)
        return Real(scores, 2 * ndtr(-scores))

    def shuffled(self, orders: Orders) -> Scores:
        outcome, everyone = self.units.outcome, np.arange(len(self.units))
        assert isinstance(outcome, Survival)
        every = (cox.Times.of(outcome.time[order], outcome.event[order]) for order in orders)
        return np.abs(
            [cox.score_tests(self.units.values, everyone, each, self.units.covariates) for each in every]
        )


class FromBioconductor(Statistic):
    """The p-values of limma-voom, edgeR or DESeq2, which R works out."""

    shuffles = 199
    at_once = 1
    method = ""

    def real(self) -> Real:
        p_values = np.array([self._p_values(column) for column in self.units.contrasts])
        return Real(_deviates(p_values), p_values)

    def shuffled(self, orders: Orders) -> Scores:
        return _greatest(_deviates(np.array(list(map(self._p_values, _columns(self.units, orders))))), orders)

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


def _greatest(scores: Scores, orders: Orders) -> Scores:
    """For each labelling and feature, the greatest score of its contrasts."""
    by_contrast = scores.reshape(len(orders), -1, scores.shape[1])
    return scores if len(scores) == len(orders) else np.fmax.reduce(by_contrast, axis=1)


def spread_out(estimates: student.Estimates, order: NDArray[np.intp], units: Units) -> Real:
    found = np.full((2, len(units.contrasts), units.given.shape[1]), np.nan)
    found[:, :, order] = estimates.scores(), estimates.p_values()
    return Real(found[0], found[1])


def _deviates(p_values: Numbers) -> Numbers:
    from scipy.special import ndtri

    return -ndtri(np.maximum(p_values, 1e-300) / 2)
