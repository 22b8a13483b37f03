"""Least squares for one tested column beside fixed covariates, under many labellings of the same samples.

With x̃ the part of the column that the covariates leave, the effect is b = Σ a_i·y_i for a = x̃ / ‖x̃‖². The
covariates are taken out of the values once, and each labelling then costs a few matrix products. A column
of 0 and 1 parts the samples into a reference and a case side, whose sums are kept apart.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from steadyrank.measures.compiled import blocks, kernel

Numbers = NDArray[np.float64]

_VALUES_AT_ONCE = 1 << 20
_MOST_SQUARES_KEPT = 1 << 24
_DEPENDENT = 1e-14
"""A column is given by the covariates if they leave less than this share of its sum of squares."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays with a row for each labelling and a column for each feature, as `Adjusted.order` has them."""

    effects: Numbers
    squares: Numbers
    """The sum of the squared residuals."""
    case_squares: Numbers
    """The part of that sum which the case side has."""
    shapes: Numbers
    """Four such arrays: Σ(1 − leverage) over all samples and over the cases, and Σa² over the same two.

    Their first column serves all the features that have no gap. Each of the others has a column of its own.
    """

    def by_feature(self, by_shape: Numbers) -> Numbers:
        """Spread out values that go with the columns of `shapes`. One column stays one, and broadcasts."""
        if (gapped := by_shape.shape[1] - 1) == 0:
            return by_shape
        return np.hstack([by_shape[:, :1].repeat(self.effects.shape[1] - gapped, axis=1), by_shape[:, 1:]])


class Adjusted:
    """A matrix with samples in rows, less what the covariates explain. These include the intercept."""

    def __init__(
        self, values: Numbers, covariates: Numbers, features: NDArray[np.intp], dtype: DTypeLike = np.float64
    ) -> None:
        """Only the given `features` are read. Single precision halves the time and the memory."""
        has_gap = np.isnan(values.sum(axis=0))[features]
        complete = features[~has_gap]
        self.order = np.concatenate([complete, features[has_gap]])
        """The columns of the matrix, those without a gap first."""
        self._basis = np.linalg.qr(covariates)[0]
        self._gapped = np.ascontiguousarray(values[:, features[has_gap]].T)
        self._blocks = blocks(len(complete), _VALUES_AT_ONCE // len(values))
        self._residuals, self._totals = [], np.empty(len(complete))
        self._scale = 0.0
        for some in self._blocks:
            block = values[:, complete[some]]
            block -= block[0].copy()  # A constant becomes exactly 0, and a large mean costs no digits.
            block -= self._basis @ (self._basis.T @ block)
            self._totals[some] = np.einsum("ij,ij->j", block, block)
            # One power of two for all, so that no unit of measurement can overflow single precision.
            self._scale = self._scale or 2.0 ** np.round(np.log2(self._totals[some].max() or 1) / 2)
            self._residuals.append((block / self._scale).astype(dtype))
        self._dtype, is_small = dtype, len(complete) * len(values) <= _MOST_SQUARES_KEPT
        self._squares = [each * each for each in self._residuals] if is_small else []

    def beside(self, column: Numbers) -> Self:
        """The same with one more covariate, for much less than it would cost to begin again."""
        new = column - self._basis @ (self._basis.T @ column)
        if new @ new <= _DEPENDENT * (column @ column):
            return self
        new /= np.sqrt(new @ new)
        along, made = self._times(new[None], self._residuals)[0], copy(self)
        made._basis, made._squares = np.column_stack([self._basis, new]), []
        made._totals = np.maximum(self._totals - (self._scale * along.astype(np.float64)) ** 2, 0)
        pairs = zip(self._blocks, self._residuals, strict=True)
        made._residuals = [block - np.outer(new.astype(self._dtype), along[some]) for some, block in pairs]
        return made

    def fit(self, columns: Numbers) -> Fit:
        """Fit each row of `columns`. Where the covariates determine one, its effects are NaN."""
        left = columns - columns @ self._basis @ self._basis.T
        lengths = np.einsum("ij,ij->i", left, left)
        lengths[lengths <= _DEPENDENT * np.einsum("ij,ij->i", columns, columns)] = np.nan
        cases, weights = (columns == 1).astype(np.float64), left / lengths[:, None]
        free = 1 - np.sum(self._basis**2, axis=1) - left * weights
        sizes = [free.sum(1).round(), (free * cases).sum(1), 1 / lengths, (weights**2 * cases).sum(1)]
        effects, shapes = self._times(weights, self._residuals), np.array(sizes)[:, :, None]
        if self._basis.shape[1] == 1:  # Beside the intercept alone, the cases' sum follows from the effect.
            crossed, factors = effects, lengths * left.max(axis=1)
        else:
            crossed, factors = self._times(cases * left, self._residuals), np.ones(len(columns))
        squares = self._times(cases, self._squares or (each * each for each in self._residuals))
        terms = np.array([lengths, (left**2 * cases).sum(axis=1), factors])
        found = _finished(effects, crossed, squares, self._totals, self._scale, terms)
        if len(self._gapped):
            own = _fit_gapped(self._gapped, np.ascontiguousarray(self._basis.T), columns, _DEPENDENT)
            found, shapes = (
                np.concatenate([found, own[:3]], axis=2),
                np.concatenate([shapes, own[3:]], axis=2),
            )
        return Fit(found[0], found[1], found[2], shapes)

    def _times(self, weights: Numbers, parts: Iterable[Numbers]) -> Numbers:
        """The product of the weights and a matrix that is held in blocks."""
        product, weights = (
            np.empty((len(weights), len(self._totals)), self._dtype),
            weights.astype(self._dtype),
        )
        for some, block in zip(self._blocks, parts, strict=True):
            np.matmul(weights, block, out=product[:, some])
        return product


@kernel
def _finished(
    effects: Numbers, crossed: Numbers, case_totals: Numbers, totals: Numbers, scale: float, terms: Numbers
) -> Numbers:
    """The effects, the residual squares and the cases' residual squares, in the values' own unit."""
    found = np.empty((3, len(effects), len(totals)))
    for row in range(len(effects)):
        length, case_length, factor = terms[:, row]
        for at in range(len(totals)):
            effect = scale * effects[row, at]
            squares = max(totals[at] - effect * effect * length, 0.0)
            of_cases = scale * (scale * case_totals[row, at] - 2 * factor * effect * crossed[row, at])
            of_cases += effect * effect * case_length
            found[0, row, at] = effect if totals[at] > 0 else np.nan
            found[1, row, at], found[2, row, at] = squares, min(max(of_cases, 0.0), squares)
    return found


@kernel
def _fit_gapped(values: Numbers, covariates: Numbers, columns: Numbers, dependent: float) -> Numbers:
    """Fit each feature (a row) on the samples that it has. Its seven results are those of a `Fit`."""
    found, samples = np.zeros((7, len(columns), len(values))), values.shape[1]
    basis, left, free = np.empty((len(covariates) + 1, samples)), np.empty(samples), np.empty(samples)

    def take_out(row: Numbers, used: int) -> float:
        # It takes the first `used` rows of the basis out of a row, and gives what is left of its squares.
        for other in range(used):
            product = 0.0
            for at in range(samples):
                product += row[at] * basis[other, at]
            for at in range(samples):
                row[at] -= product * basis[other, at]
        square = 0.0
        for at in range(samples):
            square += row[at] * row[at]
        return square

    for feature in range(len(values)):
        seen = (values[feature] == values[feature]).astype(np.float64)
        used, free[:] = 0, seen
        for covariate in covariates:
            basis[used] = covariate * seen
            whole = take_out(basis[used], 0)
            square = whole
            for _ in range(2):  # It is done twice, against rounding.
                square = take_out(basis[used], used)
            if square > dependent * whole:
                basis[used] /= np.sqrt(square)
                free -= basis[used] ** 2
                used += 1
        residual = np.where(seen > 0, values[feature] - values[feature, seen.argmax()], 0.0)
        total = take_out(residual, used)
        for number in range(len(columns)):
            for at in range(samples):
                left[at] = columns[number, at] * seen[at]
            whole, into = take_out(left, 0), found[:, number, feature]
            length = take_out(left, used)
            is_new = length > dependent * whole
            inverse, effect = 1 / length if is_new else 0.0, 0.0
            for at in range(samples):
                effect += left[at] * residual[at] * inverse
            squares = case_squares = case_free = case_spread = 0.0
            for at in range(samples):
                is_case, error = 1.0 if columns[number, at] == 1 else 0.0, residual[at] - effect * left[at]
                squares += error * error
                case_squares += is_case * error * error
                case_free += is_case * (free[at] - left[at] * left[at] * inverse)
                case_spread += is_case * (left[at] * inverse) ** 2
            into[0], into[1], into[2] = effect if is_new and total > 0 else np.nan, squares, case_squares
            into[3], into[4], into[5], into[6] = seen.sum() - used - is_new, case_free, inverse, case_spread
    return found
