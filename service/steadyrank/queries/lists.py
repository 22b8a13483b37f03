"""An experiment's lists as the measures take them, and the choice of k."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import StoreError, counted, quoted
from steadyrank.measures import modules
from steadyrank.measures.depths import common_depth
from steadyrank.measures.lists import Lists
from steadyrank.notes import note
from steadyrank.queries.cache.module_groups import groups_of
from steadyrank.queries.cache.recent_lists import RecentLists
from steadyrank.store.snapshot import Snapshot

DEFAULT_K = 50
RECENT = RecentLists(most_bytes=256 << 20)


def lists_of(snapshot: Snapshot, top: int | None = None, module_set_id: int | None = None) -> Lists:
    """The lists of the runs that count, cut at `top`, with features reordered inside any modules."""
    depths = snapshot.depths if top is None else np.minimum(snapshot.depths, top)
    read = partial(
        RECENT.copy if snapshot.is_past else RECENT.get,
        (snapshot.store.target, snapshot.id),
        snapshot.orderings,
        depths,
        lambda runs: _heads(snapshot, snapshot.run_ids[runs], depths[runs]),
    )
    # Lists too large for `RECENT` are still read only once a query.
    flat, starts = snapshot.once(("lists", depths.max(initial=0)), read)
    shared = Lists(flat, starts, depths, snapshot.dictionary_size)
    if module_set_id is None:
        return shared
    # Reordering overwrites the lists, which other queries use too.
    own = Lists.gather((shared[run] for run in range(len(shared))), depths, shared.features)
    return modules.reorder(own, groups_of(snapshot, module_set_id))


def read_lists(
    snapshot: Snapshot,
    run_ids: NDArray[np.int64],
    depths: NDArray[np.int64],
    module_set_id: int | None = None,
) -> Lists:
    """The lists of any of the experiment's runs, replaced and excluded ones too, to the depths given."""
    lists = Lists.gather(_heads(snapshot, run_ids, depths), depths, snapshot.dictionary_size)
    return lists if module_set_id is None else modules.reorder(lists, groups_of(snapshot, module_set_id))


def single_k(snapshot: Snapshot, k: int | None) -> int:
    """The k of a table that has only one, with a note of it and of the runs that do not reach it."""
    if k is None:
        k = common_depth(snapshot.depths, DEFAULT_K)
    short = [name for name, depth in zip(snapshot.run_names, snapshot.depths, strict=True) if depth < k]
    left_out = f" Left out, as shorter than that: {counted(len(short), 'run')} ({quoted(short)})."
    note(f"k = {k:,}.{left_out if short else ''}")
    return k


def _heads(
    snapshot: Snapshot, run_ids: NDArray[np.int64], depths: NDArray[np.int64]
) -> Iterator[NDArray[np.int32]]:
    heads = snapshot.codes(run_ids, int(depths.max(initial=1)))
    for codes, depth in zip(heads, depths.tolist(), strict=True):
        if len(codes) < depth:  # Only a store that steadyrank did not write could say so.
            raise StoreError(f"A run of {quoted([snapshot.name])} has fewer features than its depth.")
        yield codes[:depth]
