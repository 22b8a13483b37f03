"""Normalising one sample at a time, to a reference that is pooled from the training samples.

A study normalises counts to one of its samples, and other amounts to the features' medians. Both are single
patients' values, so a model that leaves the lab has means in their place. Values have samples in rows, and
NaN where a sample's file does not list a feature.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.models.centring import medians
from steadyrank.measures.models.normalising import PRIOR_COUNT, tmm_factor

Array = NDArray[np.float64]
FEWEST_SEEN = 3
"""A mean of fewer samples would give their values away."""


@dataclass(frozen=True, eq=False)
class PooledCounts:
    """Log2 counts per million, with a TMM factor against the mean proportions times the mean depth."""

    features: NDArray[np.intp]
    """The columns that the reference has."""
    profile: Array
    depth: float

    @classmethod
    def of(cls, counts: Array) -> Self:
        features, totals = np.flatnonzero(np.count_nonzero(counts, axis=0) >= FEWEST_SEEN), counts.sum(axis=1)
        depth = float(totals.mean())
        return cls(features, ((1 / totals) @ counts)[features] * (depth / len(counts)), depth)

    def ready(self, counts: Array, columns: NDArray[np.integer]) -> Array:
        logs, sizes, total = np.log2(self.profile), np.full(len(counts), np.nan), self.profile.sum()
        variances = 1 / self.profile - 1 / total
        for at, sample in enumerate(counts):
            if len(seen := np.flatnonzero((own := sample[self.features]) > 0)):
                own, theirs = own[seen], logs[seen]
                ours = np.log2(own * (total / (depth := own.sum())))
                sizes[at] = depth * tmm_factor(
                    ours - theirs, ours + theirs, 1 / own - 1 / depth + variances[seen]
                )
        prior = PRIOR_COUNT / self.depth
        return np.log2((counts[:, columns] / sizes[:, None] + prior) * (1e6 / (1 + 2 * prior)))


@dataclass(frozen=True, eq=False)
class PooledAmounts:
    """Logarithms, less the sample's median difference from the features' mean logarithms."""

    features: NDArray[np.intp]
    profile: Array
    floor: float
    """For relative values, the c of log2(x + c), to two digits. It is 0 for intensities."""
    is_logged: bool

    @classmethod
    def of(cls, values: Array, is_relative: bool, is_logged: bool) -> Self:
        logs = _logs(values, is_logged)
        features = np.flatnonzero(np.count_nonzero(~np.isnan(logs), axis=0) >= FEWEST_SEEN)
        profile = np.nanmean(logs := logs[:, features], axis=0)
        if not (is_relative and len(features)):
            return cls(features, profile, 0.0, is_logged)
        least = np.fmax.reduce(np.fmin.reduce(logs, axis=1) - medians(logs - profile))
        return cls(features, profile, float(f"{2**least:.2g}"), is_logged)

    def ready(self, values: Array, columns: NDArray[np.integer]) -> Array:
        shifts = medians(_logs(values[:, self.features], self.is_logged) - self.profile)[:, None]
        if self.floor:
            return np.log2(values[:, columns] / np.exp2(shifts) + self.floor)
        return _logs(values[:, columns], self.is_logged) - shifts


def _logs(values: Array, is_logged: bool) -> Array:
    return (
        np.where(values != 0, values, np.nan) if is_logged else np.log2(np.where(values > 0, values, np.nan))
    )
