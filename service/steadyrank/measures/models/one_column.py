"""Least squares for one tested column beside fixed covariates, under many labellings of the same samples.

With x̃ the part of the column that the covariates leave, the effect is b = Σ a_i·y_i for a = x̃ / ‖x̃‖². The
covariates are taken out of the values once, and each labelling then costs a few matrix products. A column
of 0 and 1 parts the samples into a reference and a case side, whose sums are kept apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from steadyrank.measures.compiled import blocks, kernel

Numbers = NDArray[np.float64]

_VALUES_AT_ONCE = 1 << 17
_DEPENDENT = 1e-14
"""A column is given by the covariates if they leave less than this share of its sum of squares."""


@dataclass(frozen=True, eq=False)
class Fit:
    """One labelling's fit of every feature, in the order of `Adjusted.order`."""

    effects: Numbers
    squares: Numbers
    """The sum of the squared residuals."""
    case_squares: Numbers
    """The part of that sum which the case side has."""
    shapes: Numbers
    """Four rows: Σ(1 − leverage) over all samples and over the cases, and Σa² over the same two.

    The first column serves all the features that have no gap. Each of the others has a column of its own.
    """

    def by_feature(self, by_shape: Numbers) -> Numbers:
        """Spread out values that go with the columns of `shapes`. One value stays one, and broadcasts."""
        if len(by_shape) == 1:
            return by_shape
        return np.append(np.full(len(self.effects) - len(by_shape) + 1, by_shape[0]), by_shape[1:])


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

    def fits(self, columns: Numbers) -> Iterator[Fit]:
        """A fit for each row of `columns`. Where the covariates determine one, its effects are NaN."""
        left = columns - columns @ self._basis @ self._basis.T
        lengths = np.einsum("ij,ij->i", left, left)
        lengths[lengths <= _DEPENDENT * np.einsum("ij,ij->i", columns, columns)] = np.nan
        cases, weights = (columns == 1).astype(np.float64), left / lengths[:, None]
        free = 1 - np.sum(self._basis**2, axis=1) - left * weights
        shapes = np.stack(
            [free.sum(1).round(), (free * cases).sum(1), 1 / lengths, (weights**2 * cases).sum(1)]
        )
        sums = self._sums(np.vstack([weights, cases * left]), cases)
        own = np.empty((len(columns), 7, 0))
        if len(self._gapped):
            own = _fit_gapped(self._gapped, np.ascontiguousarray(self._basis.T), columns, _DEPENDENT)
        for at, case_length in enumerate((left**2 * cases).sum(axis=1)):
            effects, crossed, squares = sums[at :: len(columns)]
            found = _finished(effects, crossed, squares, self._totals, self._scale, lengths[at], case_length)
            if len(self._gapped):
                found = np.hstack([found, own[at, :3]])
            yield Fit(found[0], found[1], found[2], np.column_stack([shapes[:, at], own[at, 3:]]))

    def _sums(self, linear: Numbers, quadratic: Numbers) -> NDArray[np.floating]:
        """Rows of weighted sums of the residuals, and then rows of weighted sums of their squares."""
        dtype = self._residuals[0].dtype if self._residuals else np.float64
        sums = np.empty((len(linear) + len(quadratic), len(self._totals)), dtype)
        first, second = linear.astype(dtype), quadratic.astype(dtype)
        for some, block in zip(self._blocks, self._residuals, strict=True):
            np.matmul(first, block, out=sums[: len(first), some])
            np.matmul(second, block * block, out=sums[len(first) :, some])
        return sums


@kernel
def _finished(
    effects: Numbers,
    crossed: Numbers,
    case_totals: Numbers,
    totals: Numbers,
    scale: float,
    length: float,
    case_length: float,
) -> Numbers:
    """Rows of effects, residual squares and the cases' residual squares, in the values' own unit."""
    found = np.empty((3, len(totals)))
    for at in range(len(totals)):
        effect = scale * effects[at]
        squares = max(totals[at] - effect * effect * length, 0.0)
        of_cases = (
            scale * (scale * case_totals[at] - 2 * effect * crossed[at]) + effect * effect * case_length
        )
        found[0, at] = effect if totals[at] > 0 else np.nan
        found[1, at], found[2, at] = squares, min(max(of_cases, 0.0), squares)
    return found


@kernel
def _fit_gapped(values: Numbers, covariates: Numbers, columns: Numbers, dependent: float) -> Numbers:
    """Fit each feature (a row) on the samples that it has. Its seven results are those of a `Fit`."""
    found, samples = np.zeros((len(columns), 7, len(values))), values.shape[1]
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
            whole, into = take_out(left, 0), found[number, :, feature]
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
