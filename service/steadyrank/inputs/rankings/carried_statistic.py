"""Whether a run that was read from a table carries a test statistic, as opposed to an effect or a weight."""

import math

import numpy as np
from numpy.typing import NDArray

from steadyrank.inputs.tables.known_columns import Role, has_role, key

Numbers = NDArray[np.float64]

_PLACES_TRIED = 200
_LEAST_AGREEMENT = 0.9


def carried_statistic(ranked_by: str, scores: Numbers | None, statistics: Numbers | None) -> Numbers | None:
    """The statistic at each place: what the run was ranked by, or what its p-values came from."""
    column, _, first = ranked_by.rpartition(", ")
    if scores is None:
        return None
    if has_role(column, Role.P_VALUE, Role.ADJUSTED):
        fits = first.startswith("lowest") and statistics is not None and _explains(np.abs(statistics), scores)
        return statistics if fits else None
    # scikit-learn's `scores_` can be anything, and limma's B is a log-odds, whose size means nothing.
    if not has_role(column, Role.STATISTIC, Role.UNSIGNED) or key(column) in ("b", "scores", "power"):
        return None
    return (
        scores
        if first.startswith("largest") or (first.startswith("highest") and not (scores < 0).any())
        else None
    )


def _explains(sizes: Numbers, p_values: Numbers) -> bool:
    """Where a table has no statistic, its fold changes are stored in that place.

    A statistic falls with the order, and is no smaller than the normal deviate of its p-value.
    """
    places = np.flatnonzero(~np.isnan(sizes))
    if 2 * len(places) < len(sizes):
        return False
    places = places[:: len(places) // _PLACES_TRIED + 1]
    large = [math.erfc(1.1 * sizes[at] / math.sqrt(2)) <= p_values[at] + 1e-3 for at in places]
    if len(places) < 2:
        return all(large)
    falling = np.corrcoef(np.argsort(-sizes[places], kind="stable"), np.arange(len(places)))[0, 1]
    return bool(min(falling, np.mean(large)) >= _LEAST_AGREEMENT)
