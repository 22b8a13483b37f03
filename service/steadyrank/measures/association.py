"""Whether a grouping of the samples, such as a batch, goes with the outcome.

The outcome comes as scores, a row for each sample: a 0/1 column for each class, ranks, or log-rank scores.
The statistic is n − 1 times the share of their variance that lies between the groups. For classes that is
Pearson's χ² times (n − 1)/n, and for ranks the Kruskal–Wallis H.
"""

import numpy as np
from numpy.typing import NDArray

_PERMUTATIONS = 4999
_MOST_TO_PERMUTE = 500
_WORTH_PERMUTING = 0.1


def p_between_groups(scores: NDArray[np.float64], groups: NDArray[np.intp]) -> float:
    """From the χ² distribution or, where that is small and the samples are few, from seeded permutations."""
    from scipy import linalg, stats

    basis = linalg.orth(scores - scores.mean(axis=0), rcond=1e-9)
    members = np.equal.outer(np.unique(groups), groups)
    freedom = basis.shape[1] * (len(members) - 1)
    if not freedom:
        return 1.0
    weights = members / np.sqrt(members.sum(axis=1, keepdims=True))
    observed = np.sum((weights @ basis) ** 2)
    p = float(stats.chi2.sf((len(groups) - 1) * observed, freedom))
    if p > _WORTH_PERMUTING or len(groups) > _MOST_TO_PERMUTE:
        return p
    orders = np.random.default_rng(0).random((_PERMUTATIONS, len(groups))).argsort(axis=1)
    permuted = sum(np.sum((column[orders] @ weights.T) ** 2, axis=1) for column in basis.T)
    return (1 + np.count_nonzero(permuted >= observed * (1 - 1e-9))) / (1 + _PERMUTATIONS)


def log_rank_scores(time: NDArray[np.float64], event: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each sample's events, less those expected by its time under the Nelson–Aalen hazard.

    >>> log_rank_scores(np.array([1.0, 2.0]), np.array([True, False])).tolist()
    [0.5, -0.5]
    """
    at = np.unique(time, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(at)[::-1])[::-1]
    return event - np.cumsum(np.bincount(at, event) / at_risk)[at]
