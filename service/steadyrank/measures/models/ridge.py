"""Ridge models on the first k features, for many k at once: the w that makes loss + k·Σw²/2 least.

The intercept is free, and any shared columns have the penalty 1 in the place of k. The best w is Xα/k for
some α with an entry for each training sample, so the scores are Kα, where K = XᵀX/k. Conjugate gradients
then need nothing of X but products with K, and their cost grows in step with the samples.

>>> from steadyrank.measures.models.losses import Squared
>>> values = np.array([[-1.0, 1, 3]])  # Two samples to train on, and one to predict.
>>> fit(values, 2, [1], Squared(np.array([0.0, 6])), None, 1e-7).held_out.round(6).tolist()
[[[9.0]]]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import blocks
from steadyrank.measures.models.losses import Loss, inner

Array = NDArray[np.float64]
_MOST_STEPS = 2000
_FEW_SAMPLES = 100
_FEATURES_AT_ONCE = 256


class Values(Protocol):
    """Standardised features in rows, best first. The training samples come before the held-out ones."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Fits:
    """The axes are the values of k, the loss's columns and the samples."""

    alpha: Array
    intercepts: Array
    held_out: Array
    """The scores of the held-out samples."""


def fit(
    values: Values, trained: int, ks: Sequence[int], loss: Loss, shared: Array | None, tolerance: float
) -> Fits:
    """`ks` ascend. One that is past the last feature takes all that there are, which may be none.

    A fit ends when the length of its gradient, over √k, is below `tolerance`. A score is about that exact.
    """
    lengths = np.minimum(ks, values.shape[0])
    products = _Products(values, trained, lengths, shared)
    alpha, intercepts = _descend(products, loss, tolerance**2 * np.maximum(lengths, 1), trained)
    scores = products.times(alpha, slice(trained, None)) + intercepts
    return Fits(alpha, intercepts, scores.round(10))  # Equal samples must tie, which BLAS does not promise.


class _Products:
    """Products with each k's K. It is written out only where that is cheaper than going through X."""

    def __init__(self, values: Values, trained: int, ks: NDArray[np.integer], shared: Array | None) -> None:
        self._trained, self._shared, self._samples = slice(trained), shared, values.shape[1]
        self._direct = 0 if trained <= _FEW_SAMPLES else int(np.count_nonzero(ks <= trained**2 / 8))
        direct, written = np.split(ks, [self._direct])
        self._blocks = []
        for rows in blocks(int(direct.max(initial=0)), _FEATURES_AT_ONCE):
            first = int(np.searchsorted(direct, rows.start, "right"))
            lengths = direct[first:, None, None]
            shares = (np.arange(rows.start, rows.stop) < lengths) / lengths
            self._blocks.append((first, values[rows], shares))
        self._written = np.empty((len(written), trained, self._samples))
        sums = np.zeros(self._written.shape[1:])
        for at, (start, stop) in enumerate(zip([0, *written], written, strict=False)):
            more = values[start:stop]
            sums += more[:, :trained].T @ more
            np.divide(sums, max(stop, 1), out=self._written[at])

    def times(self, alpha: Array, samples: slice | None = None) -> Array:
        """Kα for some samples, by default those of the training. `alpha` may lack the last fits."""
        samples, direct = samples or self._trained, min(self._direct, len(alpha))
        found = np.zeros((*alpha.shape[:2], len(range(self._samples)[samples])))
        for first, block, shares in self._blocks:
            if first < direct:
                weights = _by(alpha[first:direct], block[:, self._trained].T) * shares[: direct - first]
                found[first:direct] += _by(weights, block[:, samples])
        np.matmul(alpha[direct:], self._written[: len(alpha) - direct, :, samples], out=found[direct:])
        if self._shared is not None:
            found += _by(_by(alpha, self._shared[:, self._trained].T), self._shared[:, samples])
        return found


def _by(stack: Array, matrix: Array) -> Array:
    """``stack @ matrix`` as one product, which reads the matrix once."""
    fits, columns, inside = stack.shape
    return (stack.reshape(fits * columns, inside) @ matrix).reshape(fits, columns, matrix.shape[1])


def _descend(products: _Products, loss: Loss, enough: Array, samples: int) -> tuple[Array, Array]:
    """Polak and Ribière's conjugate gradients, with one step of Newton's method along each direction.

    A direction is held three times: as a change of α, of Kα, and of the intercepts.
    """
    intercepts = np.tile(loss.intercepts()[:, None], (len(enough), 1, 1))
    alpha, fitted, way, moved, earlier = np.zeros((5, len(enough), intercepts.shape[1], samples))
    shift, earlier_sums = np.zeros((2, *intercepts.shape))
    found, paid = (alpha, intercepts), loss.at(fitted + intercepts)
    height, earlier_size, going = paid.loss, np.full(len(enough), np.inf), np.ones(len(enough), np.bool_)
    for _ in range(_MOST_STEPS):
        gradient, sums = paid.slope + alpha, paid.slope.sum(axis=2, keepdims=True)
        pull, push = products.times(gradient), sums * (4 / samples)
        size = inner(gradient, pull) + inner(sums, push)
        going &= size > enough[: len(going)]
        kept = np.maximum((size - inner(earlier, pull) - inner(earlier_sums, push)) / earlier_size, 0)
        kept = (kept * going)[:, None, None]
        way, moved, shift = kept * way - gradient, kept * moved - pull, kept * shift - push
        curvature = paid.curvature(moved + shift) + inner(way, moved)
        if not (going := going & (curvature > 0)).any():
            break
        fall = -inner(gradient, moved) - inner(sums, shift)
        step = np.divide(fall, curvature, out=np.zeros(len(going)), where=going)[:, None, None]
        # The longest lists cost most, and are done first.
        left = slice(np.flatnonzero(going)[-1] + 1)
        alpha, fitted, intercepts, step, going = (
            alpha[left],
            fitted[left],
            intercepts[left],
            step[left],
            going[left],
        )
        way, moved, shift, highest = way[left], moved[left], shift[left], height[left] * (1 + 1e-9) + 1e-9
        for _ in range(30):
            tried = alpha + step * way, fitted + step * moved, intercepts + step * shift
            paid = loss.at(tried[1] + tried[2])
            height = paid.loss + inner(tried[0], tried[1]) / 2
            if not (rose := height > highest).any():
                break
            step[rose] /= 2
        alpha[:], fitted[:], intercepts[:] = tried
        earlier, earlier_sums, earlier_size = gradient[left], sums[left], np.where(going, size[left], np.inf)
    return found
