"""The statistics that can be tested on all samples. Each scores every feature under any labelling.

A score is the size of the normal deviate that has the feature's p-value. With more than two classes there is
one for each class against the rest, and the greatest counts.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from steadyrank.analysis import design_matrix
from steadyrank.analysis.all_samples.shuffler import Orders
from steadyrank.analysis.all_samples.units import Numbers, Units
from steadyrank.analysis.rankers import bioconductor
from steadyrank.measures.models import cox, skewness, student, unequal_variances
from steadyrank.measures.models.linear_models import independent
from steadyrank.measures.models.mode import mode_of
from steadyrank.measures.models.one_column import Adjusted
from steadyrank.measures.pooling import deviates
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
        self.order = self.features
        """The features that `shuffled` scores, in its order, once the statistic is prepared."""

    @abstractmethod
    def real(self) -> Real:
        """The test under the real outcome."""

    def prepare(self) -> None:
        """Work out what all shuffles share, before the workers get it."""
        self.units.values  # noqa: B018

    @abstractmethod
    def shuffled(self, orders: Orders) -> Scores:
        """A row for each labelling, with the scores of the features in `order`."""

    @abstractmethod
    def signed(self, orders: Orders) -> Scores:
        """The same with the signs of the effects, and a row for each contrast of each labelling."""


class Linear(Statistic):
    """A statistic from the least squares of one tested column."""

    def prepare(self) -> None:
        self._quick = self._adjusted(self.units.covariates, np.float32)
        self.order = self._quick.order

    def shuffled(self, orders: Orders) -> Scores:
        first, *others = map(self._scores, self._under(orders))
        return _greatest(np.vstack([first, *others]) if others else first, orders)

    def signed(self, orders: Orders) -> Scores:
        return np.vstack([np.copysign(self._scores(each), each.effects) for each in self._under(orders)])

    @abstractmethod
    def _estimates(self, adjusted: Adjusted, columns: Numbers) -> student.Estimates:
        """A row for each tested column."""

    def _scores(self, found: student.Estimates) -> Scores:
        return found.scores()

    def _under(self, orders: Orders) -> Iterator[student.Estimates]:
        """All labellings at once or, where a covariate moves with them, each by itself."""
        units = self.units
        if units.main_effect(orders[0]) is None:
            yield self._estimates(self._quick, units.tested_columns(orders))
            return
        for order in orders:
            if (main := units.main_effect(order)) is not None:
                yield self._estimates(self._quick.beside(main), units.tested_columns(order[None]))

    def _exact(self) -> tuple[Adjusted, Numbers]:
        """The values less the covariates, and the tested columns, under the real outcome."""
        real = self.units.real_order
        return self._adjusted(self.units.covariates_under(real[0]), np.float64), self.units.tested_columns(
            real
        )

    def _adjusted(self, covariates: Numbers, dtype: DTypeLike) -> Adjusted:
        design = design_matrix.with_intercept(covariates if self.adjusts else covariates[:, :0])
        return Adjusted(self.units.values, design, self.features, dtype)


class Modelled(NamedTuple):
    """Linear models, with a row for each tested column."""

    estimates: student.Estimates
    variances: Numbers
    """The moderated variances of the values."""
    shifts: Numbers
    """The mode of each row's effects, where that is known."""


class Limma(Linear):
    """limma's moderated t, allowing for unequal variances and, in relative data, for a lopsided change."""

    def __init__(self, units: Units, is_tiny: bool, *, filtered: bool = True, shifted: bool = True) -> None:
        super().__init__(units, is_tiny)
        self.features = self.features[units.are_testable] if filtered else self.features
        self.is_unequal = isinstance(units.outcome, Classes) and not is_tiny
        is_relative = units.kind != "measured" and units.library_sizes is None
        self.has_mode = is_relative and int(units.are_testable.sum()) >= _FEWEST_FOR_A_MODE
        self.is_shifted = self.has_mode and shifted

    def models(self) -> tuple[NDArray[np.intp], Modelled]:
        """The features in the order of the arrays' columns, and each contrast's model of the real outcome."""
        exact, columns = self._exact()
        return exact.order, self._models(exact, columns, is_real=True)

    def real(self) -> Real:
        order, models = self.models()
        return spread_out(models.estimates, order, self.units)

    def _estimates(self, adjusted: Adjusted, columns: Numbers) -> student.Estimates:
        return self._models(adjusted, columns).estimates

    def _models(self, adjusted: Adjusted, columns: Numbers, is_real: bool = False) -> Modelled:
        units, fit = self.units, adjusted.fit(columns)
        means = units.means[adjusted.order] if units.is_counts else None
        variances, freedom = student.moderated(fit, means, rough=not is_real)
        found = unequal_variances.corrections(fit) if self.is_unequal else unequal_variances.none(fit)
        estimates, shifts = student.pooled(fit, variances, freedom, found), np.zeros(len(columns))
        if self.is_shifted or (self.has_mode and is_real):
            shifts = np.array(list(map(mode_of, fit.effects[:, units.are_testable[adjusted.order]])))
            estimates = replace(estimates, effects=fit.effects - shifts[:, None] * self.is_shifted)
        if self.is_unequal and is_real:
            covariates = units.covariates_under(units.real_order[0])
            designs = (design_matrix.with_intercept(covariates, each[:, None]) for each in columns)
            leans = list(
                map(partial(skewness.lean, units.values, self.features), designs, found.typical_ratios)
            )
            estimates = replace(estimates, lean=np.array(leans)[:, None])
        return Modelled(estimates, variances, shifts)


class Welch(Linear):
    """Welch's t, which knows of no covariate."""

    adjusts = False

    def real(self) -> Real:
        exact, columns = self._exact()
        return spread_out(student.welch(exact.fit(columns)), exact.order, self.units)

    def _estimates(self, adjusted: Adjusted, columns: Numbers) -> student.Estimates:
        return student.welch(adjusted.fit(columns))


class CoxScore(Statistic):
    """The score test of a Cox model."""

    def real(self) -> Real:
        from scipy.special import ndtr

        scores = self.shuffled(self.units.real_order).astype(np.float64)
        return Real(scores, 2 * ndtr(-scores))

    def shuffled(self, orders: Orders) -> Scores:
        return np.abs(self.signed(orders))

    def signed(self, orders: Orders) -> Scores:
        outcome, everyone = self.units.outcome, np.arange(len(self.units))
        assert isinstance(outcome, Survival)
        every = (cox.Times.of(outcome.time[order], outcome.event[order]) for order in orders)
        return np.array(
            [cox.score_tests(self.units.values, everyone, each, self.units.covariates) for each in every]
        )


class FromBioconductor(Statistic):
    """The p-values of limma-voom, edgeR or DESeq2, which R works out."""

    shuffles = 199
    at_once = 1
    method = ""

    def real(self) -> Real:
        p_values = self._tests(self.units.real_order)[1]
        return Real(deviates(p_values), p_values)

    def shuffled(self, orders: Orders) -> Scores:
        return _greatest(np.abs(self.signed(orders)), orders)

    def signed(self, orders: Orders) -> Scores:
        statistics, p_values = self._tests(orders)
        return np.copysign(deviates(p_values), statistics)

    def _tests(self, orders: Orders) -> Numbers:
        """The statistics and the p-values, each with a row for each tested column."""
        columns = ((order, each) for order in orders for each in self.units.tested_columns(order[None]))
        return np.stack(list(starmap(self._in_r, columns)), axis=1)

    def _in_r(self, order: NDArray[np.intp], column: Numbers) -> Numbers:
        units, counts = self.units, self.units.given.T
        tested = (
            column[:, None] if isinstance(units.outcome, Classes) else design_matrix.usable(column[:, None])
        )
        design = design_matrix.with_intercept(units.covariates_under(order), tested)
        if not independent(design).all() or len(design) == design.shape[1]:
            return np.full((2, len(counts)), np.nan)
        sizes = None if units.library_sizes is None else units.library_sizes.T
        found = bioconductor.test(self.method, "all samples", counts, design, 1, sizes)
        return np.where(counts.any(axis=1), found, np.nan)


class Voom(FromBioconductor):
    method = "voom"


class EdgeR(FromBioconductor):
    method = "edger"


class DESeq2(FromBioconductor):
    method = "deseq2"


def _greatest(scores: Scores, orders: Orders) -> Scores:
    """For each labelling and feature, the greatest score of its contrasts."""
    by_contrast = scores.reshape(len(orders), -1, scores.shape[1])
    return scores if len(scores) == len(orders) else np.fmax.reduce(by_contrast, axis=1)


def spread_out(estimates: student.Estimates, order: NDArray[np.intp], units: Units) -> Real:
    found = np.full((2, units.questions, units.given.shape[1]), np.nan)
    found[:, :, order] = estimates.scores(), estimates.p_values()
    return Real(found[0], found[1])
