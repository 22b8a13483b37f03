"""An experiment's lists as the measures take them, and the choice of k."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.grouping import groups_of
from steadyrank.errors import StoreError, counted, quoted
from steadyrank.measures import modules
from steadyrank.measures.lists import Lists
from steadyrank.notes import note
from steadyrank.store.snapshot import Snapshot

DEFAULT_K = 50

# One query may derive several things from a snapshot; they share one reading of its lists.
_last_read: WeakKeyDictionary[Snapshot, tuple[int | None, Lists]] = WeakKeyDictionary()


def lists_of(snapshot: Snapshot, top: int | None = None, module_set_id: int | None = None) -> Lists:
    """The lists of the runs that count, cut at `top`, with positions dealt inside any modules."""
    depths = snapshot.depths if top is None else np.minimum(snapshot.depths, top)
    if snapshot in _last_read:
        dealt_by, lists = _last_read.pop(snapshot)
        if dealt_by == module_set_id and np.all(lists.depths >= depths):
            _last_read[snapshot] = dealt_by, lists
            return replace(lists, depths=depths)
        del lists
    lists = read_lists(snapshot, snapshot.run_ids, depths, module_set_id)
    _last_read[snapshot] = module_set_id, lists
    return lists


def read_lists(
    snapshot: Snapshot,
    run_ids: NDArray[np.int64],
    depths: NDArray[np.int64],
    module_set_id: int | None = None,
) -> Lists:
    """The lists of any of the experiment's runs, each to the depth given."""

    def checked(codes: NDArray[np.int32], depth: int) -> NDArray[np.int32]:
        # The kernels index by these codes without looking.
        if len(codes) < depth or (depth and codes.view("<u4").max() >= snapshot.dictionary_size):
            raise StoreError(
                f"A run of {quoted([snapshot.name])} is damaged. `steadyrank db check` names it."
            )
        return codes[:depth]

    heads = snapshot.codes(run_ids, max(1, int(depths.max(initial=0))))
    lists = Lists.gather(map(checked, heads, depths.tolist()), depths, snapshot.dictionary_size)
    return lists if module_set_id is None else modules.deal(lists, groups_of(snapshot, module_set_id))


def single_k(snapshot: Snapshot, k: int | None) -> int:
    """The k of a table that has only one, with a note of it and of the runs that do not reach it."""
    if k is None:
        k = int(snapshot.depths[snapshot.depths > 0].min(initial=DEFAULT_K))
    short = [name for name, depth in zip(snapshot.run_names, snapshot.depths, strict=True) if depth < k]
    left_out = f" Left out, as shorter than that: {counted(len(short), 'run')} ({quoted(short)})."
    note(f"k = {k:,}.{left_out if short else ''}")
    return k
