"""What a ranker is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from steadyrank.inputs.rankings.ordering import rank_by
from steadyrank.model.ranking import Ranking


@dataclass(frozen=True, eq=False)
class Training:
    """One run's training samples. No held-out sample is in it, so no ranker can learn from one."""

    run: str
    features: NDArray[np.object_]
    samples: NDArray[np.object_]
    """A bootstrap repeats some."""
    values: NDArray[np.float64]
    """Features in rows, as measured; NaN where a value is missing."""
    labels: NDArray[np.intp]
    classes: NDArray[np.object_]
    """The name of each label, sorted."""
    seed: int

    @cached_property
    def varying(self) -> NDArray[np.bool_]:
        """The features that take two values or more. The others say nothing, and are left unranked."""
        return np.fmax.reduce(self.values, axis=1) > np.fmin.reduce(self.values, axis=1)

    @cached_property
    def standardised(self) -> NDArray[np.float64]:
        return self.standardise(self.values)

    def standardise(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Any samples, on the scale of the training samples. A missing value becomes their mean, 0."""
        centre, scale = self._moments
        scaled = (values - centre) / scale
        scaled[np.isnan(scaled)] = 0
        return scaled

    @cached_property
    def effects(self) -> NDArray[np.float64] | None:
        """With two classes, the second one's mean less the first one's."""
        if len(self.classes) != 2:
            return None
        return self.standardised @ ((2 * self.labels - 1) / np.bincount(self.labels)[self.labels])

    def by_coefficients(self, rows: NDArray[np.intp], w: NDArray[np.float64], what: str) -> Ranking:
        """Rank some rows by a linear model's coefficients, a column for each model. 0 is unranked."""
        if w.shape[1] > 1:
            used = w.any(axis=1)
            return self.by_importance(rows[used], np.sum(w[used] ** 2, axis=1), f"sum of squared {what}s")
        signed = self.spread(rows, np.where(w[:, 0] == 0, np.nan, w[:, 0]))
        rule = f"{what}, largest size first"
        return rank_by(self.run, self.features, [-np.abs(signed)], rule, scores=signed, effects=signed)

    def by_importance(self, rows: NDArray[np.intp], values: NDArray[np.float64], what: str) -> Ranking:
        """Rank some rows, highest first. Zeros that share the last place are unranked."""
        unused = (values == 0) & (np.sum(values == 0) > 1) & ~np.any(values < 0)
        scores = self.spread(rows, np.where(unused, np.nan, values))
        rule = f"{what}, highest first"
        return rank_by(self.run, self.features, [-scores], rule, scores=scores, effects=self.effects)

    def spread(self, rows: NDArray[np.intp], values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The values of some rows, with NaN for the other features."""
        every = np.full(len(self.features), np.nan)
        every[rows] = values
        return every

    @cached_property
    def _moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        centre, scale = np.full((2, len(self.values), 1), np.nan)
        values = self.values[self.varying]
        centre[self.varying, 0], scale[self.varying, 0] = np.nanmean(values, 1), np.nanstd(values, 1)
        return centre, scale


Rank = Callable[[Training], Ranking]
