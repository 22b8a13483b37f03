"""Testing whether a feature is seen at all, as a protein that is absent from one class is not."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis import design_matrix
from steadyrank.analysis.all_samples.shuffler import Orders
from steadyrank.analysis.all_samples.statistics import Linear, Real, Scores, Statistic
from steadyrank.analysis.all_samples.units import Numbers, Units
from steadyrank.measures.models import student
from steadyrank.measures.models.linear_models import independent
from steadyrank.measures.models.one_column import Adjusted

_FEWEST = 3
_SHARE_OF_INTENSITIES, _SHARE = 0.5, 0.1
"""Other values are often missing by accident, and an equal share would then cost a fifth of the power."""


class Detection(Linear):
    """The moderated t of 1 for seen and 0 for missing. Its own units hold only the features at `places`."""

    def __init__(self, units: Units, is_tiny: bool, places: NDArray[np.intp], share: float) -> None:
        """`share` is its part of each feature's chance of a false finding, and the values have the rest."""
        super().__init__(units, is_tiny)
        self.places, self.share, self._is_tiny = places, share, is_tiny

    @classmethod
    def beside(cls, statistic: Statistic, is_tiny: bool) -> Self | None:
        """The test of any of its features that are missing in three samples and seen in three."""
        units, features = statistic.units, statistic.features
        gapped = np.flatnonzero(np.isnan(units.given.sum(axis=0)))
        seen = ~np.isnan(units.given[:, gapped])
        chosen = (np.minimum(seen.sum(axis=0), (~seen).sum(axis=0)) >= _FEWEST) & np.isin(gapped, features)
        if not chosen.any():
            return None
        # A sample of which less was loaded misses more of everything, so the number seen is a covariate.
        plain = replace(units, given=seen[:, chosen].astype(np.float64), kind="measured", are_common=None)
        loaded = replace(
            plain, covariates=design_matrix.usable(np.column_stack([units.covariates, seen.sum(axis=1)]))
        )
        share = _SHARE_OF_INTENSITIES if units.kind == "intensities" else _SHARE
        return cls(loaded if _can_be_tested(loaded) else plain, is_tiny, gapped[chosen], share)

    def real(self) -> Real:
        found = self._estimates(*self._exact())
        return Real(self._scores(found).astype(np.float64), found.p_values())

    def joined(self, own: Real) -> tuple[Real, Numbers]:
        """The greater score and the smaller p-value over its share, and its own effects where it decides."""
        found, at = self._estimates(*self._exact()), self.places
        scores, p_values, effects = own.scores.copy(), own.p_values.copy(), np.full(own.scores.shape, np.nan)
        both = np.array([own.p_values[:, at] / (1 - self.share), found.p_values() / self.share])
        scores[:, at] = np.fmax(scores[:, at], self._scores(found))
        p_values[:, at] = np.minimum(np.fmin.reduce(both), 1)
        effects[:, at] = np.where(both[0] <= both[1], np.nan, found.effects)
        return Real(scores, p_values), effects

    def raised(self, scores: Scores, order: NDArray[np.intp], orders: Orders) -> Scores:
        """Another statistic's shuffled scores of the features in `order`, or this one's where greater."""
        sorter = np.argsort(order)
        at = sorter[np.searchsorted(order, self.places, sorter=sorter)]
        scores[:, at] = np.fmax(scores[:, at], self.shuffled(orders))
        return scores

    def _scores(self, found: student.Estimates) -> Scores:
        """The scores that the values would need, to do as well with their own share."""
        return np.sqrt(
            np.maximum(found.scores() ** 2 - np.float32(2 * np.log((1 - self.share) / self.share)), 0)
        )

    def _estimates(self, adjusted: Adjusted, columns: Numbers) -> student.Estimates:
        fit = adjusted.fit(columns)
        freedom, spread = fit.shapes[0], fit.shapes[2]
        if self._is_tiny:  # No shuffles will check it, so it takes the variance that no effect would leave.
            variances = (fit.squares + fit.effects**2 / spread) / (freedom + 1)
            return student.Estimates(fit.effects, variances * spread, np.full(variances.shape, np.inf))
        # A pattern with no exception has no variance. It counts as having half of one exception.
        fit = replace(fit, squares=np.maximum(fit.squares, 0.5))
        variances, freedom = student.moderated(fit)
        return student.Estimates(fit.effects, variances * spread, freedom * np.ones(variances.shape))


def _can_be_tested(units: Units) -> bool:
    """Not if the covariates determine the outcome, as the number seen does where nothing else is missing."""
    covariates = units.covariates_under(units.real_order[0])
    designs = (
        design_matrix.with_intercept(covariates, each[:, None])
        for each in units.tested_columns(units.real_order)
    )
    return all(len(each) > each.shape[1] and independent(each).all() for each in designs)
