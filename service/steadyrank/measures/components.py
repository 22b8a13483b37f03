"""The samples' first principal components, of the features that vary most."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FEATURES = 500
"""As many as DESeq2's plotPCA and limma's plotMDS take."""
_ROWS_AT_ONCE = 20_000


class Components(NamedTuple):
    scores: NDArray[np.float64]
    """Two rows, with a column for each sample. The greatest score of each is positive."""
    shares: NDArray[np.float64]
    """Of the variance of the features that were taken."""
    features: int


def centred(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row less its mean. A value that is missing or infinite counts as that mean."""
    seen = np.isfinite(values)
    means = values.sum(axis=1, where=seen, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    return np.where(seen, values - means, 0)


def first_two(values: NDArray[np.float64]) -> Components:
    """Of a matrix with features in rows."""
    starts = range(0, len(values), _ROWS_AT_ONCE)
    spread = np.concatenate([np.sum(centred(values[at : at + _ROWS_AT_ONCE]) ** 2, axis=1) for at in starts])
    taken = np.argsort(-spread, kind="stable")[: min(FEATURES, np.count_nonzero(spread))]
    rows = centred(values[taken])
    variances, loadings = np.linalg.eigh(rows @ rows.T)
    scores, shares = np.zeros((2, values.shape[1])), np.zeros(2)
    for at in range(min(2, len(rows))):
        own = loadings[:, -1 - at] @ rows
        scores[at] = own * np.sign(own[np.abs(own).argmax()])
        shares[at] = max(variances[-1 - at], 0) / variances.sum()
    return Components(scores, shares, len(rows))
