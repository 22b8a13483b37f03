"""Cox's proportional hazards model, with Breslow's handling of tied times.

With risks r = exp(η), an event at time t adds 1/S(t) to the hazard, where S(t) sums r over all who reach t.
A sample expects r·H events, where H sums the hazard up to its own time. For columns x and z,

    score  U_x  = Σ x·(event − r·H)
    information  I_xz = Σ x·z·r·H − Σ_events x̄(t)·z̄(t)

where x̄(t) is the mean of x, weighted by r, over all who reach t.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import blocks, kernel

_MOST_STEPS = 50
_NO_INFORMATION = 1e-10
_VALUES_AT_ONCE = 1 << 20

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Times:
    """Samples from the longest time to the shortest, so that all who reach a time come before its end."""

    order: NDArray[np.intp]
    event: Array
    first: NDArray[np.intp]
    last: NDArray[np.intp]
    """For each place, the first and the last that has the same time."""

    @classmethod
    def of(cls, time: Array, event: NDArray[np.bool_]) -> Self:
        order = np.argsort(-time, kind="stable")
        keys = -time[order]
        first, after = np.searchsorted(keys, keys, "left"), np.searchsorted(keys, keys, "right")
        return cls(order, event[order].astype(np.float64), first, after - 1)

    def reaching(self, values: Array) -> Array:
        """Sums, along the last axis, over all whose time is at least as long."""
        return values.cumsum(axis=-1)[..., self.last]

    def until(self, values: Array) -> Array:
        """Sums, along the last axis, over all whose time is no longer."""
        return values[..., ::-1].cumsum(axis=-1)[..., ::-1][..., self.first]


@dataclass(frozen=True, eq=False)
class Models:
    """Several models at once, one a row. Each has its own samples: the others have no risk and no event."""

    times: Times
    risk: Array
    event: Array
    reached: Array
    expected: Array

    @classmethod
    def at(cls, times: Times, predictor: Array, present: NDArray[np.bool_] | bool = True) -> Self:
        risk = np.exp(np.maximum(predictor - predictor.max(axis=-1, keepdims=True), -200)) * present
        event, reached = times.event * present, np.maximum(times.reaching(risk), 1e-100)
        return cls(times, risk, event, reached, risk * times.until(event / reached))

    def likelihood(self) -> Array:
        return np.sum(self.event * np.log(np.maximum(self.risk, 1e-100) / self.reached), axis=-1)

    def means(self, columns: Array) -> Array:
        """x̄ at each event, and 0 elsewhere. The axes are models, columns and samples."""
        return self.times.reaching(columns * self.risk[:, None]) * (self.event / self.reached)[:, None]

    def derivatives(self, columns: Array) -> tuple[Array, Array]:
        """The score and the information."""
        means = self.means(columns)
        information = (columns * self.expected[:, None]) @ columns.mT - means @ means.mT
        return np.sum(columns * (self.event - self.expected)[:, None], axis=-1), information


def score_tests(values: Array, samples: NDArray[np.intp], times: Times, covariates: Array) -> Array:
    """For each feature (a column of `values`), U/√V in a model that holds the covariates.

    Its square is the score test's χ², and it is positive where higher values go with a higher hazard. A
    feature with missing values is tested on the samples that it has, with the covariates fitted to those.
    """
    rows, columns = samples[times.order], np.ascontiguousarray(covariates[times.order].T)[None]
    model = _fitted(times, columns, np.ones((1, len(rows)), np.bool_))[0]
    weights = [model.event - model.expected]
    if columns.size:
        by_time = times.until(model.means(columns) / model.reached[:, None])
        crossed = columns * model.expected[:, None] - model.risk[:, None] * by_time
        weights.append((_inverse_root(model.derivatives(columns)[1]).mT @ crossed)[0])
    at_ends: Any = np.bincount(times.last, (model.event / model.reached**2)[0], len(rows))
    linear = np.ascontiguousarray(np.concatenate(weights).T)
    score, variance, whole = _sums(values, rows, linear, model.risk[0], model.expected[0], at_ends)
    gaps = np.flatnonzero(np.isnan(whole))
    for some in blocks(len(gaps), _VALUES_AT_ONCE // (len(rows) * (columns.shape[1] + 1))):
        at = gaps[some]
        score[at], variance[at], whole[at] = _with_gaps(values[np.ix_(rows, at)].T, times, columns)
    return score / np.sqrt(np.where(variance > _NO_INFORMATION * whole, variance, np.nan))


def coefficients(values: Array, times: Times, covariates: Array) -> tuple[Array, Array]:
    """For each feature (a column), its log hazard ratio per standard deviation, and the variance of that.

    Each comes from a model of the feature and the covariates, on the samples that have a value.
    """
    found, shared = np.full((2, values.shape[1]), np.nan), covariates[times.order].T
    for some in blocks(values.shape[1], _VALUES_AT_ONCE // 8 // (len(values) * (len(shared) + 1))):
        own = np.ma.masked_invalid(values[times.order, some].T)
        varies = (own.max(axis=1) > own.min(axis=1)).filled(False)
        own = own[varies]
        if not len(own):
            continue
        scaled = (own - own.mean(axis=1, keepdims=True)) / own.std(axis=1, ddof=1, keepdims=True)
        columns = np.concatenate([scaled.filled(0)[:, None], np.repeat(shared[None], len(own), 0)], axis=1)
        model, fitted = _fitted(times, columns, ~np.ma.getmaskarray(own))
        variances = np.sum(_inverse_root(model.derivatives(columns)[1])[:, 0] ** 2, axis=1)
        found[:, some][:, varies] = fitted[:, 0], np.where(variances > 0, variances, np.inf)
    return found[0], found[1]


def _fitted(times: Times, columns: Array, present: NDArray[np.bool_]) -> tuple[Models, Array]:
    """A model for each row of `present` and its coefficients, by Newton's method. They may share columns."""
    model = Models.at(times, np.zeros(present.shape), present)
    fitted, height = np.zeros((len(present), columns.shape[1])), model.likelihood()
    if not columns.size:
        return model, fitted
    for _ in range(_MOST_STEPS):
        score, information = model.derivatives(columns)
        root = _inverse_root(information)
        whitened = score[:, None] @ root
        change = (whitened @ root.mT)[:, 0]
        for _ in range(_MOST_STEPS):
            tried = fitted + change
            predictor = tried @ columns[0] if len(columns) == 1 else (tried[:, None] @ columns)[:, 0]
            model = Models.at(times, predictor, present)
            if not (fell := (reached := model.likelihood()) < height - 1e-9).any():
                break
            change[fell] /= 2
        fitted, height = fitted + change, reached
        if np.sum(whitened**2, axis=(1, 2)).max() < 1e-10:
            break
    return model, fitted


def _inverse_root(information: Array) -> Array:
    """R with R·Rᵀ the inverse, leaving out the directions of which the samples tell nothing."""
    sizes, directions = np.linalg.eigh(information)
    return directions / np.sqrt(np.where(sizes > _NO_INFORMATION, sizes, np.inf))[:, None]


def _with_gaps(values: Array, times: Times, columns: Array) -> tuple[Array, Array, Array]:
    """As `_sums`, for features (rows) that each need a model of their own."""
    present = ~np.isnan(values)
    shifted = np.where(present, values - np.fmax.reduce(values, axis=1, keepdims=True), 0)
    model = _fitted(times, columns, present)[0]
    every = np.concatenate([shifted[:, None], np.repeat(columns, len(values), axis=0)], axis=1)
    score, information = model.derivatives(every)
    explained = np.sum((information[:, :1, 1:] @ _inverse_root(information[:, 1:, 1:])) ** 2, axis=(1, 2))
    return score[:, 0], information[:, 0, 0] - explained, np.sum(shifted**2 * model.expected, axis=1)


@kernel
def _sums(
    values: Array, rows: NDArray[np.intp], linear: Array, risk: Array, expected: Array, at_ends: Array
) -> Array:
    """Each feature's score, its variance, and the sum Σ x²·r·H from which that was taken, in one pass.

    The first column of `linear` gives the score, and the others what the covariates take from its variance.
    """
    features, columns = values.shape[1], linear.shape[1]
    found = np.zeros((3, features))
    sums, shifted, running = np.empty((columns, 512)), np.empty(512), np.empty(512)
    for start in range(0, features, 512):
        stop = min(start + 512, features)
        width, first = stop - start, values[rows[0], start:stop]
        variance, whole = found[1, start:stop], found[2, start:stop]
        sums[:], running[:] = 0.0, 0.0
        for place in range(len(rows)):
            row, own, expects, end = (
                values[rows[place], start:stop],
                risk[place],
                expected[place],
                at_ends[place],
            )
            for at in range(width):
                shifted[at] = row[at] - first[at]
            for at in range(width):
                whole[at] += expects * shifted[at] * shifted[at]
                running[at] += own * shifted[at]
                variance[at] -= end * running[at] * running[at]
            for column in range(columns):
                weight, into = linear[place, column], sums[column]
                for at in range(width):
                    into[at] += weight * shifted[at]
        for at in range(width):
            found[0, start + at] = sums[0, at]
            variance[at] += whole[at]
            for column in range(1, columns):
                variance[at] -= sums[column, at] * sums[column, at]
    return found
