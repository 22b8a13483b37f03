"""Where every feature of an experiment stands, however low."""

import numpy as np
import pandas as pd

from steadyrank.measures.coverage import rank_ranges
from steadyrank.measures.selection.totals import Totals
from steadyrank.queries.lists import lists_of
from steadyrank.queries.universe import normalised
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot


def standing_of(snapshot: Snapshot, k: int) -> Arrays:
    """Arrays by feature code. `rank` is the consensus of the top k, and goes on past it by mean rank.

    It is 0 for a feature that no run ranks. `named` marks those that a run that counts names at all.
    """
    return snapshot.once(("standing", k), lambda: _standing(snapshot, k))


def _standing(snapshot: Snapshot, k: int) -> Arrays:
    lists, size = lists_of(snapshot), snapshot.dictionary_size
    whole, top = Totals.none(size), Totals.none(size)
    signed, up = np.zeros((2, size), np.int32)
    for run, directions in enumerate(snapshot.by_place("directions", snapshot.run_ids)):
        whole.add(lists[run])
        top.add(lists[run][:k])
        if directions is not None:
            signed[lists[run]] += 1
            up[lists[run]] += directions > 0
    names = pd.Index(snapshot.dictionary, dtype=object)
    places = np.where(top.counts > 0, top.ranks, whole.rank_sums(len(snapshot), snapshot.universe or size))
    by_name = np.argsort(names.to_numpy())
    rank = np.zeros(size, np.int32)
    order = by_name[np.lexsort([places[by_name], -top.counts[by_name]])]
    order = order[whole.counts[order] > 0]
    rank[order] = np.arange(1, len(order) + 1)
    best, worst, counts = rank_ranges(lists)
    return {
        "named": names.isin(snapshot.features),
        "rank": rank,
        "extraction": top.counts.astype(np.int32),
        "counts": counts,
        "ranks": whole.ranks,
        "best": best,
        "worst": worst,
        "share_up": normalised(up, signed),
    }
