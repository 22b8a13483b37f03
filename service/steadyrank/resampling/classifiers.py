"""Classifying the held-out samples with a run's top k features, for each k."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank.resampling.rankers import ramps, svm

Classify = Callable[[NDArray[np.float64], NDArray[np.intp], Sequence[int], int], Iterator[NDArray[np.intp]]]
"""Takes the values, the training labels, the values of k and a seed. Yields the predictions at each k.

The values have the features in rows, best first, and the training samples before the held-out ones.
"""


def by_svm(
    values: NDArray[np.float64],
    labels: NDArray[np.intp],
    ks: Sequence[int],
    seed: int,
    *,
    C: float,
    ramped: bool,
) -> Iterator[NDArray[np.intp]]:
    """A linear or a terminated-ramp SVM. The inner products at each k extend those at the one before."""
    trained = len(labels)
    products = np.zeros((values.shape[1], trained))
    for start, stop in zip([0, *ks], ks, strict=False):
        products += values[start:stop].T @ values[start:stop, :trained]
        kernel = ramps.kernel(products, labels) if ramped else products
        yield svm.fit(kernel[:trained], labels, C).predict(kernel[trained:])


def by_estimator(
    values: NDArray[np.float64], labels: NDArray[np.intp], ks: Sequence[int], seed: int, *, estimator: Any
) -> Iterator[NDArray[np.intp]]:
    """Any scikit-learn classifier."""
    for k in ks:
        train, test = np.split(values[:k].T, [len(labels)])
        yield seeded_copy(estimator, seed).fit(train, labels).predict(test)


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the seed in every `random_state` that the user left open."""
    from sklearn.base import clone

    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
