"""Support vector machines on a precomputed kernel.

This is the one file that calls scikit-learn's private binding of libsvm. Feature elimination fits
thousands of tiny problems, on which `SVC` spends most of its time checking its input. The tests hold
the results against `SVC`.
"""

from dataclasses import dataclass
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
        earlier, later = np.triu_indices(self.classes, 1)
        winners = np.where(kernel @ self.duals + self.intercepts >= 0, later, earlier)
        return np.eye(self.classes)[winners].sum(axis=1).argmax(axis=1)


def fit(kernel: NDArray[np.float64], labels: NDArray[np.intp], cost: float) -> Machines:
    """What ``SVC(kernel="precomputed", C=cost)`` fits. The labels run from 0, with none skipped."""
    from sklearn.svm import _libsvm

    _libsvm.set_verbosity_wrap(0)
    support, _, sizes, coefficients, intercepts, *_ = _libsvm.fit(
        np.ascontiguousarray(kernel), labels.astype(np.float64), kernel="precomputed", C=cost, tol=TOLERANCE
    )
    duals = np.zeros((len(labels), len(intercepts)))
    if len(sizes) == 2:
        duals[support, 0] = -coefficients[0]
    else:
        # A support vector has a coefficient against each class but its own.
        for machine, (earlier, later) in enumerate(combinations(range(len(sizes)), 2)):
            for own, row in ((earlier, later - 1), (later, earlier)):
                members = labels[support] == own
                duals[support[members], machine] = -coefficients[row, members]
    return Machines(duals, -intercepts, len(sizes))
