"""The terminated-ramp SVM of Merler and Jurman.

Each pair t of training samples a, b from different classes gives a ramp that is 1 at a and −1 at b:

    f_t(x) = clip(w_t·(x − (a + b)/2), −1, 1),   w_t = 2(a − b) / ‖a − b‖²

and the kernel is Σ_t f_t(x)·f_t(z). Inner products of samples are enough to compute it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.rankers import svm

_SAME_POINT = 1e-12


def kernel(products: NDArray[np.float64], labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """The kernel of all samples (rows) with the training samples, from their inner products.

    The training samples are the first rows of `products`, and its columns.
    """
    total = np.zeros_like(products)
    for _, _, _, ramps in _pairs(products, labels):
        total += ramps @ ramps[: len(labels)].T
    return total


def weights(values: NDArray[np.float64], labels: NDArray[np.intp], cost: float) -> NDArray[np.float64]:
    """Σ_t |h_t·w_tj| for each feature j (a row), where h_t is ramp t's coefficient in the decision."""
    products = values.T @ values
    duals = svm.fit(kernel(products, labels), labels, cost).duals
    total = np.zeros(len(values))
    for first, others, slopes, ramps in _pairs(products, labels):
        heights = np.abs(ramps.T @ duals).sum(axis=1)
        total += np.abs(values[:, others] - values[:, [first]]) @ (heights * slopes)
    return total


def _pairs(
    products: NDArray[np.float64], labels: NDArray[np.intp]
) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]]:
    """For each sample a: its partners b, 2/‖a − b‖², and the ramps (columns) at every sample."""
    norms = products.diagonal()
    for first in np.flatnonzero(labels > 0).tolist():
        distances = norms[first] + norms - 2 * products[first]
        others = np.flatnonzero((labels < labels[first]) & (distances > _SAME_POINT * (norms[first] + norms)))
        slopes = 2 / distances[others]
        offsets = products[:, [first]] - products[:, others] - (norms[first] - norms[others]) / 2
        yield first, others, slopes, np.clip(offsets * slopes, -1, 1)
