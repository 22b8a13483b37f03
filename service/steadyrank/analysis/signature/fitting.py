"""Fitting a signature's models on some samples. All that they learn, they learn from those alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.classifiers import ridge_fits
from steadyrank.analysis.signature.clinical import Clinical
from steadyrank.analysis.splits import Split
from steadyrank.analysis.training import Measurements
from steadyrank.measures.models.centring import LOGARITHMS
from steadyrank.measures.models.moments import Moments
from steadyrank.measures.models.pooled import PooledAmounts, PooledCounts
from steadyrank.model.locked import Reference, Term
from steadyrank.model.outcome import Outcome
from steadyrank.model.signature import Model

Array = NDArray[np.float64]
Pooled = PooledCounts | PooledAmounts


class Run(NamedTuple):
    split: Split
    rows: NDArray[np.integer]
    """The head of its list, as rows of the matrix."""


class Fitted(NamedTuple):
    intercept: tuple[float, ...]
    terms: list[Term]
    reference: Reference | None


@dataclass(frozen=True, eq=False)
class Fitter:
    measurements: Measurements
    outcome: Outcome
    clinical: Clinical
    known: Array
    """The clinical terms, with samples in rows."""
    sizes: Sequence[int]

    def held_out(self, run: Run) -> dict[Model, Array]:
        """Each model's scores of the samples that a run left out, as sizes by columns by samples."""
        train, test = run.split.train, run.split.test
        outcome, samples = self.outcome.take(train), np.concatenate([train, test])
        top = _standardised(self._ready(self._pooled(train), samples, run.rows), len(train))[0]
        found: dict[Model, Array] = {"features": ridge_fits(top, outcome, self.sizes).held_out}
        if self.clinical.columns:
            known = _standardised(self.known[samples], len(train))[0]
            found["clinical"] = ridge_fits(top[:0], outcome, [1], known).held_out
            found["both"] = ridge_fits(top, outcome, self.sizes, known).held_out
        return found

    def on_all(self, samples: NDArray[np.intp], rows: NDArray[np.integer], with_clinical: bool) -> Fitted:
        """The model of these features, with each term once for each of its scores."""
        pooled, names = self._pooled(samples), self.measurements.features
        clinical = self.clinical.terms * with_clinical
        raw = np.hstack([self._ready(pooled, samples, rows), self.known[samples, : len(clinical)]])
        values, centres, scales = _standardised(raw, len(samples))
        top, known = np.split(values, [len(rows)])
        fits = ridge_fits(top, self.outcome.take(samples), [len(rows)], known if clinical else None, 1e-7)
        weights = fits.alpha[0] @ np.vstack([top / len(rows), known]).T
        named: list[tuple[str, str | None, str | None]] = [(str(name), None, None) for name in names[rows]]
        named += [(name if level is None else f"{name}={level}", name, level) for name, level in clinical]
        terms = [
            Term(feature, weight, centre, scale, column=column, level=level)
            for each in weights.tolist()
            for (feature, column, level), weight, centre, scale in zip(
                named, each, centres.tolist(), scales.tolist(), strict=True
            )
        ]
        return Fitted(
            tuple(fits.intercepts[0, :, 0].tolist()), terms, _written(pooled, names) if pooled else None
        )

    def _pooled(self, train: NDArray[np.intp]) -> Pooled | None:
        if (kind := self.measurements.kind) == "measured":
            return None
        values = self.measurements.by_sample[train]
        return (
            PooledCounts.of(values)
            if kind == "counts"
            else PooledAmounts.of(values, kind == "relative", self._is_logged)
        )

    def _ready(self, pooled: Pooled | None, samples: NDArray[np.intp], rows: NDArray[np.integer]) -> Array:
        values = np.asarray(self.measurements.by_sample)
        return (values[:, rows] if pooled is None else pooled.ready(values, rows))[samples]

    @cached_property
    def _is_logged(self) -> bool:
        highest = np.fmax.reduce(self.measurements.by_sample, axis=None)
        return self.measurements.kind == "intensities" and bool(highest < LOGARITHMS)


def _standardised(values: Array, trained: int) -> tuple[Array, Array, Array]:
    """Columns become rows, on the scale of the first samples. It also gives their centres and scales."""
    values, (samples, columns) = np.ascontiguousarray(values), map(np.arange, values.shape)
    values.flags.writeable = False  # The kernels are compiled for the matrix, which is read-only.
    moments = Moments.of(values, samples[:trained])
    scales = np.sqrt(
        np.where(moments.varying, moments.squares, 1) / np.where(moments.varying, moments.size, 1)
    )
    return moments.standardised(values, samples, columns).T, np.nan_to_num(moments.mean), scales


def _written(pooled: Pooled, names: NDArray[np.object_]) -> Reference:
    features, profile = tuple(names[pooled.features].tolist()), tuple(pooled.profile.tolist())
    if isinstance(pooled, PooledCounts):
        return Reference(features, profile, depth=pooled.depth)
    return Reference(features, profile, floor=pooled.floor, is_logged=pooled.is_logged)
