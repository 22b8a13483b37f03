"""Predicting the held-out samples' outcome from a run's top k features, for each k."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.rankers import ramps, svm
from steadyrank.errors import UsageError
from steadyrank.measures.models import cox
from steadyrank.model.outcome import Classes, Number, Outcome, Survival

_ROWS_AT_ONCE = 1 << 16
_PRODUCTS_AT_ONCE = 1 << 18


class Rows:
    """A matrix that gives slices of its rows. Past the first, they are made only when they are asked for."""

    def __init__(
        self, make: Callable[[NDArray[np.integer]], NDArray[np.float64]], rows: NDArray[np.integer]
    ) -> None:
        self._make, self._rows, self._first = make, rows, make(rows[:_ROWS_AT_ONCE])
        self.shape = len(rows), self._first.shape[1]

    def __getitem__(self, some: slice) -> NDArray[np.float64]:
        is_made = some.indices(len(self._rows))[1] <= len(self._first)
        return self._first[some] if is_made else self._make(self._rows[some])


Values = NDArray[np.float64] | Rows
Predict = Callable[[Values, Any, Sequence[int], int], Iterator[NDArray[Any]]]
"""Takes the values, the training samples' outcome, the values of k and a seed. Yields each k's predictions.

The values have the features in rows, best first, and the training samples before the held-out ones.
Predictions are what `Outcome.error` takes: the codes of classes, numbers, or risks.
"""

_PENALTY = 1.0
"""The ridge penalty for each standardised feature. It expects as much signal as noise, at every k."""


def predictor(
    outcome: Outcome, C: float = 100.0, ramped: bool = False, estimator: Any = None
) -> tuple[Predict, dict[str, Any]]:
    """The model for an outcome's test errors, and what a recipe records of it."""
    if estimator is not None:
        if isinstance(outcome, Survival):
            raise UsageError(
                "The test errors of survival are those of a ridge Cox model. Give no classifier."
            )
        return partial(by_estimator, estimator=estimator), {}
    if isinstance(outcome, Classes):
        settings = {"classifier": "trsvm" if ramped else "svm", "classifier_C": C, "svm_tol": svm.TOLERANCE}
        return partial(by_svm, C=C, ramped=ramped), settings
    if isinstance(outcome, Number):
        return by_ridge, {"classifier": "ridge", "classifier_penalty": _PENALTY}
    return by_ridge_cox, {"classifier": "ridge-cox", "classifier_penalty": _PENALTY}


def by_svm(
    values: Values, outcome: Classes, ks: Sequence[int], seed: int, *, C: float, ramped: bool
) -> Iterator[NDArray[np.intp]]:
    """Predict classes with a linear or a terminated-ramp SVM."""
    labels, trained = outcome.codes, len(outcome)
    every = _products(values, trained, ks)
    kernels = (ramps.kernel(products, labels) if ramped else products.copy() for products in every)
    # Threads hand over the interpreter less often if each kind of work is done for many k in a row.
    while some := list(islice(kernels, max(_PRODUCTS_AT_ONCE // (values.shape[1] * trained), 1))):
        fits = [svm.fit(kernel[:trained], labels, C) for kernel in some]
        yield from [fit.predict(kernel[trained:]) for fit, kernel in zip(fits, some, strict=True)]


def by_ridge(values: Values, outcome: Number, ks: Sequence[int], seed: int) -> Iterator[NDArray[np.float64]]:
    mean, trained = outcome.values.mean(), len(outcome)
    for k, products in zip(ks, _products(values, trained, ks), strict=True):
        alpha = np.linalg.solve(products[:trained] + _PENALTY * k * np.eye(trained), outcome.values - mean)
        yield mean + products[trained:] @ alpha


def by_ridge_cox(
    values: Values, outcome: Survival, ks: Sequence[int], seed: int
) -> Iterator[NDArray[np.float64]]:
    """Predict risks with a ridge Cox model. The fit at each k starts from the one before."""
    times, trained = cox.Times.of(outcome.time, outcome.event), len(outcome)
    alpha = np.zeros(trained)
    for k, products in zip(ks, _products(values, trained, ks), strict=True):
        ordered = products[:, times.order] / (_PENALTY * k)
        alpha = cox.ridge(np.ascontiguousarray(ordered[times.order]), times, alpha)
        # Equal samples must tie, which BLAS does not promise.
        yield np.einsum("ij,j->i", ordered[trained:], alpha)


def by_estimator(
    values: Values, outcome: Classes | Number, ks: Sequence[int], seed: int, *, estimator: Any
) -> Iterator[NDArray[Any]]:
    """Predict with any scikit-learn classifier or, for a number, any regressor."""
    target = outcome.codes if isinstance(outcome, Classes) else outcome.values
    for k in ks:
        train, test = np.split(values[:k].T, [len(target)])
        yield seeded_copy(estimator, seed).fit(train, target).predict(test)


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the seed in every `random_state` that the user left open."""
    from sklearn.base import clone

    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _products(values: Values, trained: int, ks: Sequence[int]) -> Iterator[NDArray[np.float64]]:
    """The inner products of all samples with the training samples. Those at each k extend the ones before."""
    products = np.zeros((values.shape[1], trained))
    for start, stop in zip([0, *ks], ks, strict=False):
        more = values[start:stop]
        products += more.T @ more[:, :trained]
        yield products
