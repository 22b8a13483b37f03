"""A linear model for each feature, with variances that borrow from one another (Smyth 2004).

The statistics are those of limma's ``eBayes(lmFit(x, design))``. A design has an intercept first and the
tested columns last. Values have samples in rows, and only the chosen ones are read.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel
from steadyrank.measures.models.variance_prior import moderated_variances, plain_prior

_DEPENDENT = 1e-7
"""A column is given by the earlier ones if they leave less than this share of its length."""


def independent(design: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The columns that those before them do not determine.

    >>> independent(np.array([[1.0, 0, 1, 5], [1, 0, 1, 7], [1, 1, 0, 2]])).tolist()
    [True, True, False, True]
    """
    return _decomposed(np.ascontiguousarray(design), _DEPENDENT)[1].diagonal() > 0


def moderated(
    values: NDArray[np.float64],
    samples: NDArray[np.intp],
    design: NDArray[np.float64],
    tested: int,
    trend: bool,
) -> NDArray[np.float64]:
    """The moderated t of one tested column, or the moderated F of several. The design has full rank.

    With `trend`, the prior variance follows the feature's mean. A feature that is constant, or whose
    missing values leave a tested column undetermined, gets NaN.
    """
    basis, triangle = _decomposed(np.ascontiguousarray(design), _DEPENDENT)
    effects, residual, total, mean = _project(values, samples, basis, tested)
    complete = len(samples) - design.shape[1]
    # A study makes thousands of these, and most need nothing of what follows.
    if tested == 1 and not trend and (prior := plain_prior(residual, complete)):
        return _plain_t(effects[0], residual, complete, *prior)

    freedom = np.full(len(total), float(complete))
    if len(gaps := np.flatnonzero(np.isnan(total))):
        columns = np.ascontiguousarray(design.T)
        own, corners, rest = _fit_singly(values, samples, gaps, columns, tested, _DEPENDENT)
        if tested > 1:
            own = _as_if_complete(own, corners, triangle[-tested:, -tested:])
        effects[:, gaps] = own.T
        residual[gaps], total[gaps], mean[gaps], freedom[gaps] = rest
    variances = moderated_variances(residual, freedom, mean if trend else None)[0]
    if tested == 1:
        statistic = effects[0] / np.sqrt(variances)
    else:
        statistic = np.sum(effects**2, axis=0) / tested / variances
    statistic[~(total > 0)] = np.nan
    return statistic


def _as_if_complete(
    effects: NDArray[np.float64], corners: NDArray[np.float64], complete: NDArray[np.float64]
) -> NDArray[np.float64]:
    """limma's F joins a feature's own t statistics by the correlations that they have with no gaps.

    `corners` and `complete` are the tested columns' part of the triangle of a QR decomposition.
    """
    inverses = np.linalg.inv(corners)
    ratios = np.einsum("fij,fj->fi", inverses, effects) / np.linalg.norm(inverses, axis=2)
    return (ratios * np.linalg.norm(np.linalg.inv(complete), axis=1)) @ complete.T


@kernel
def _plain_t(
    effects: NDArray[np.float64], squares: NDArray[np.float64], freedom: int, prior: float, weight: float
) -> NDArray[np.float64]:
    return effects / np.sqrt((weight * prior + squares) / (weight + freedom))


@kernel
def _decomposed(
    design: NDArray[np.float64], dependent: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Qᵀ and R by Gram–Schmidt, done twice against rounding. A dependent column has 0 on R's diagonal."""
    samples, columns = design.shape
    basis, triangle = design.T.copy(), np.zeros((columns, columns))
    for column in range(columns):
        own, length, left = basis[column], 0.0, 0.0
        for at in range(samples):
            length += own[at] * own[at]
        for turn in range(2 * column):
            other, product = basis[turn % column], 0.0
            for at in range(samples):
                product += own[at] * other[at]
            for at in range(samples):
                own[at] -= product * other[at]
            triangle[turn % column, column] += product
        for at in range(samples):
            left += own[at] * own[at]
        triangle[column, column] = np.sqrt(left) if left > dependent**2 * length else 0.0
        for at in range(samples):
            own[at] = own[at] / triangle[column, column] if triangle[column, column] else 0.0
    return basis, triangle


@kernel
def _project(
    values: NDArray[np.float64], samples: NDArray[np.intp], basis: NDArray[np.float64], tested: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Effects, residual and total squares, and means, in one pass. A missing value makes them NaN.

    The effects have a row for each tested column. Their squares add up to what those columns explain.
    Values are taken from the first sample's, so that large means cost no digits and a constant gives 0.
    """
    features, columns = values.shape[1], len(basis)
    effects, residual = np.empty((tested, features)), np.empty(features)
    total, mean, squares = np.empty(features), np.empty(features), np.empty(256)
    sums, shifted, last = np.empty((columns, 256)), np.zeros((4, 256)), len(samples) - 1
    for start in range(0, features, 256):
        stop = min(start + 256, features)
        width, first = stop - start, values[samples[0], start:stop]
        sums[:], squares[:] = 0.0, 0.0
        # Four samples at a time, for fewer reads and writes of the sums. The first, which adds 0, fills up.
        for one in range(1, last + 1, 4):
            two, three = one + 1 if one < last else 0, one + 2 if one + 1 < last else 0
            four = one + 3 if one + 2 < last else 0
            a, b = values[samples[one], start:stop], values[samples[two], start:stop]
            c, d = values[samples[three], start:stop], values[samples[four], start:stop]
            for at in range(width):
                shifted[0, at], shifted[1, at] = a[at] - first[at], b[at] - first[at]
            for at in range(width):
                shifted[2, at], shifted[3, at] = c[at] - first[at], d[at] - first[at]
            a, b, c, d = shifted[0], shifted[1], shifted[2], shifted[3]
            for at in range(256):  # With no remainder, which might be summed in another order.
                squares[at] += a[at] * a[at] + b[at] * b[at] + c[at] * c[at] + d[at] * d[at]
            for column in range(columns):
                weights, into = basis[column], sums[column]
                wa, wb, wc, wd = weights[one], weights[two], weights[three], weights[four]
                for at in range(256):
                    into[at] += wa * a[at] + wb * b[at] + wc * c[at] + wd * d[at]
        left = residual[start:stop]
        for at in range(width):
            left[at] = total[start + at] = squares[at]
        for column in range(columns):
            for at in range(width):
                left[at] -= sums[column, at] * sums[column, at]
        for at in range(width):
            left[at] = max(left[at], 0.0)
            mean[start + at] = first[at] + sums[0, at] * basis[0, 0]
        for column in range(tested):
            into, own = effects[column, start:stop], sums[columns - tested + column]
            for at in range(width):
                into[at] = own[at]
    return effects, residual, total, mean


@kernel
def _fit_singly(
    values: NDArray[np.float64],
    samples: NDArray[np.intp],
    features: NDArray[np.intp],
    design: NDArray[np.float64],
    tested: int,
    dependent: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Gram–Schmidt on the samples that each feature has, with its values as one more column.

    It gives effects, corners, and rows of residual squares, total squares, means and degrees of freedom.
    """
    columns, untested = len(design), len(design) - tested
    effects, corners = np.full((len(features), tested), np.nan), np.zeros((len(features), tested, tested))
    rest = np.zeros((4, len(features)))
    work, lengths = np.empty((columns + 1, len(samples))), np.empty(columns + 1)
    for number in range(len(features)):
        size, first = 0, np.nan
        lengths[:] = 0.0
        for place in range(len(samples)):
            value = values[samples[place], features[number]]
            if value == value:
                first = first if size else value
                for column in range(columns + 1):
                    entry = design[column, place] if column < columns else value - first
                    work[column, size] = entry
                    lengths[column] += entry * entry
                size += 1
        rest[1, number], rest[2, number] = lengths[columns], first + work[columns, :size].sum() / size
        freedom = size
        for column in range(columns + 1):
            own, square = work[column], 0.0
            for at in range(size):
                square += own[at] * own[at]
            if column == columns:
                rest[0, number], rest[3, number] = square, freedom
                break
            is_new, corner = square > dependent**2 * lengths[column], column - untested
            if corner >= 0:
                corners[number, corner, corner] = np.sqrt(square) if is_new else 1.0
            if not is_new:
                continue
            freedom -= 1
            for later in range(column + 1, columns + 1):
                other, product = work[later], 0.0
                for at in range(size):
                    product += own[at] * other[at]
                share = product / square
                for at in range(size):
                    other[at] -= share * own[at]
                if corner >= 0 and later < columns:
                    corners[number, corner, later - untested] = product / np.sqrt(square)
                elif corner >= 0:
                    effects[number, corner] = product / np.sqrt(square)
    return effects, corners, rest
