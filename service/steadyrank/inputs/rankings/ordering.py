"""From scores to a ranked list: the one place where ties are drawn."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from steadyrank.model.names import checked_name
from steadyrank.model.ranking import Ranking


def rank_by(
    run: str,
    features: Sequence[str] | NDArray[np.object_],
    keys: Sequence[NDArray[np.float64]],
    ranked_by: str,
    *,
    scores: NDArray[np.float64] | None = None,
    effects: NDArray[np.float64] | None = None,
    statistics: NDArray[np.float64] | None = None,
    source: str = "",
) -> Ranking:
    """Order features by the keys, lowest first. NaN in the first key leaves a feature unranked.

    Each later key settles the ties of those before it. What is left is drawn by a hash of the run's and
    the feature's names: row order or the alphabet would give every run the same order, and so report
    stability that is not there. `scores`, `effects` and `statistics` are kept, and play no part in the order.
    """
    run = checked_name("run", run)
    names = np.asarray(features, dtype=object)
    order, tied = order_by(run, names, keys)
    return Ranking(
        name=run,
        features=names[order].tolist() + sorted(names[np.isnan(keys[0])]),
        depth=len(order),
        tied=tied,
        ranked_by=ranked_by,
        scores=None if scores is None else scores[order],
        directions=None if effects is None else np.nan_to_num(np.sign(effects[order])).astype(np.int8),
        statistics=None if statistics is None else statistics[order],
        source=source,
    )


def order_by(
    run: str, names: NDArray[np.object_], keys: Sequence[NDArray[np.float64]]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The positions of the ranked features, best first, and for each place whether a draw decided it."""
    order = np.flatnonzero(~np.isnan(keys[0]))
    order = order[np.argsort(keys[0][order])]
    places = np.flatnonzero(_tied([keys[0][order]]))
    tied = np.zeros(len(order), np.bool_)
    if not len(places):
        return order, tied
    contested = order[places]
    levels = [np.nan_to_num(key[contested], nan=np.inf, posinf=np.inf, neginf=-np.inf) for key in keys]
    settled = np.lexsort(levels[::-1])
    contested, levels = contested[settled], [level[settled] for level in levels]
    drawn = _tied(levels)
    draws = np.zeros(len(contested), np.uint64)
    draws[drawn] = _random_keys(run, names[contested[drawn]])
    order[places] = contested[np.lexsort([draws, *levels[::-1]])]
    tied[places] = drawn
    return order, tied


def _tied(levels: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
    """Which of the sorted rows equal a neighbour in every level."""
    as_before = np.zeros(len(levels[0]) + 1, np.bool_)
    as_before[1:-1] = np.all([level[1:] == level[:-1] for level in levels], axis=0)
    return as_before[:-1] | as_before[1:]


def _random_keys(run: str, features: NDArray[np.object_]) -> NDArray[np.uint64]:
    """Stored runs were drawn with this hash, so a change would make their retries differ from them."""
    digests = (hashlib.blake2b(f"{run}\0{each}".encode(errors="replace"), digest_size=8) for each in features)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), dtype="<u8")
