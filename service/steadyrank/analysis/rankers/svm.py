"""Support vector machines on a precomputed kernel.

This is the one file that calls scikit-learn's private binding of libsvm. Feature elimination fits
thousands of tiny problems, on which `SVC` spends most of its time checking its input. Where the binding is
missing, or does not give what `SVC` gives on a small problem, `SVC` serves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Machines:
    """One machine for each pair of classes, in the order of `itertools.combinations`."""

    duals: NDArray[np.float64]
    """α·y, training samples by machines; positive for the later class of the pair."""
    intercepts: NDArray[np.float64]
    classes: int

    def predict(self, kernel: NDArray[np.float64]) -> NDArray[np.intp]:
        """The class with most votes, from the kernel of new samples (rows) with the training samples."""
        if self.classes == 2:
            return (kernel @ self.duals[:, 0] + self.intercepts >= 0).astype(np.intp)
        earlier, later = np.triu_indices(self.classes, 1)
        winners = np.where(kernel @ self.duals + self.intercepts >= 0, later, earlier)
        return np.eye(self.classes)[winners].sum(axis=1).argmax(axis=1)

    def scores(self, kernel: NDArray[np.float64]) -> NDArray[np.float64]:
        """The decision, as one row. Of more classes, each has a row: the sum of those in its favour."""
        decisions = (kernel @ self.duals + self.intercepts).T.round(10)
        earlier, later = (np.eye(self.classes)[:, each] for each in np.triu_indices(self.classes, 1))
        return decisions if self.classes == 2 else (later - earlier) @ decisions


Solver = Callable[[NDArray[np.float64], NDArray[np.intp], float], Machines]


def fit(kernel: NDArray[np.float64], labels: NDArray[np.intp], cost: float) -> Machines:
    """What ``SVC(kernel="precomputed", C=cost)`` fits. The labels run from 0, with none skipped."""
    return _solver()(kernel, labels, cost)


@cache
def _solver() -> Solver:
    points = np.sin(np.arange(24.0) ** 2).reshape(12, 2)
    for classes in (2, 3):
        problem = points @ points.T, np.arange(12) % classes, 2.0
        public = _by_class(*problem)
        try:
            private = _by_binding(*problem)
            if not (
                np.allclose(private.duals, public.duals)
                and np.allclose(private.intercepts, public.intercepts)
            ):
                return _by_class
        except Exception:  # A private function may change in any way.
            return _by_class
    return _by_binding


def _by_binding(kernel: NDArray[np.float64], labels: NDArray[np.intp], cost: float) -> Machines:
    from sklearn.svm._libsvm import fit, set_verbosity_wrap

    set_verbosity_wrap(0)
    support, _, _, coefficients, intercepts, *_ = fit(
        np.ascontiguousarray(kernel), labels.astype(np.float64), kernel="precomputed", C=cost, tol=TOLERANCE
    )
    return _machines(labels, support, -coefficients, -intercepts)


def _by_class(kernel: NDArray[np.float64], labels: NDArray[np.intp], cost: float) -> Machines:
    from sklearn.svm import SVC

    model = SVC(kernel="precomputed", C=cost, tol=TOLERANCE).fit(kernel, labels)
    sign = 1 if len(model.classes_) == 2 else -1  # SVC turns libsvm's signs round for two classes only.
    return _machines(labels, model.support_, sign * model.dual_coef_, sign * model.intercept_)


def _machines(
    labels: NDArray[np.intp],
    support: NDArray[np.int32],
    coefficients: NDArray[np.float64],
    intercepts: NDArray[np.float64],
) -> Machines:
    duals, classes = np.zeros((len(labels), len(intercepts))), len(coefficients) + 1
    if classes == 2:
        duals[support, 0] = coefficients[0]
    else:
        # A support vector has a coefficient against each class but its own.
        for machine, (earlier, later) in enumerate(combinations(range(classes), 2)):
            for own, row in ((earlier, later - 1), (later, earlier)):
                members = labels[support] == own
                duals[support[members], machine] = coefficients[row, members]
    return Machines(duals, intercepts, classes)
