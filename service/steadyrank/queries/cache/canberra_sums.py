"""The per-run sums of Canberra distances: the state behind stability, its intervals and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.canberra.pairs import distances_from
from steadyrank.measures.canberra.sums import run_sums
from steadyrank.measures.coverage import NEVER, Entries, coverage, entries, unanimous
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.cache.module_groups import grouped_alike, grouping_stamp
from steadyrank.queries.lists import lists_of, read_lists
from steadyrank.store import cached_arrays
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot

# Algorithm A costs one pass over the lists for each changed run, and algorithm C about this many in all.
_CHANGES_WORTH_UPDATING = 32


@dataclass(frozen=True)
class Sums(Cache):
    """`sums`, a row for each of `run_ids` and a column for each of `ks`; and for each k, the `union`,
    the `intersection` and the number of `tied` places. `entries` are those of the runs that reach the last
    k, with a first row of the features that have any. `grouping` tells how modules fell on the features."""

    version = 2

    ks: list[int] | None
    """None is the default k, of which the last moves with the runs' depths."""
    module_set_id: int | None

    @property
    def is_kept(self) -> bool:
        return self.ks is None

    def build(self, snapshot: Snapshot) -> Arrays:
        ks, lists = self._inputs(snapshot)
        return _completed(
            snapshot, self.module_set_id, ks, lists, run_sums(lists, ks), entries(lists, ks.max(initial=0))
        )

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        if not grouped_alike(snapshot, self.module_set_id, earlier["grouping"]):
            return self.build(snapshot)
        _, kept, rows = np.intersect1d(snapshot.run_ids, earlier["run_ids"], return_indices=True)
        added = np.delete(np.arange(len(snapshot)), kept)
        removed = np.delete(earlier["run_ids"], rows)
        changes = len(added) + len(removed)
        if not changes:
            return earlier | {"grouping": grouping_stamp(snapshot, self.module_set_id)}
        if changes > min(_CHANGES_WORTH_UPDATING, len(kept) + 1):
            return self.build(snapshot)

        ks, lists = self._inputs(snapshot)
        steps, carried, columns = np.intersect1d(ks, earlier["ks"], return_indices=True)
        moved = np.zeros((len(snapshot), len(steps)))
        moved[kept] = earlier["sums"][np.ix_(rows, columns)]
        gone = read_lists(snapshot, removed, snapshot.depths_of(removed), self.module_set_id)
        for run in range(len(gone)):
            moved[kept] -= _distances(gone, run, lists.select(kept), steps)
        for run in added.tolist():
            distances = _distances(lists, run, lists, steps)
            moved[kept] += distances[kept]
            moved[run] = distances.sum(axis=0)

        sums = np.empty((len(snapshot), len(ks)))
        sums[:, carried] = np.where(unanimous(lists.parts()[-1], steps), 0.0, np.maximum(moved, 0.0))
        new = np.delete(np.arange(len(ks)), carried)
        sums[:, new] = run_sums(lists, ks[new])

        top = ks.max(initial=0)
        if len(removed) or top != earlier["ks"].max(initial=0):  # A best rank cannot be taken back.
            return _completed(snapshot, self.module_set_id, ks, lists, sums, entries(lists, top))
        deepest = np.full((2, lists.features), NEVER, np.int32)
        deepest[1] *= np.any(snapshot.depths[kept] >= top)
        deepest[:, earlier["entries"][0]] = earlier["entries"][1:]
        return _completed(
            snapshot,
            self.module_set_id,
            ks,
            lists,
            sums,
            Entries(*deepest).joined(entries(lists.select(added), top)),
        )

    def comparable(self, arrays: Arrays) -> Arrays:
        return arrays | {"sums": arrays["sums"] / (len(arrays["sums"]) * arrays["ks"])}

    def _inputs(self, snapshot: Snapshot) -> tuple[NDArray[np.int64], Lists]:
        ks = default_ks(snapshot.depths) if self.ks is None else np.array(self.ks, np.int64)
        return ks, lists_of(snapshot, int(ks.max(initial=0)), self.module_set_id)


def sums_at(snapshot: Snapshot, ks: Sequence[int] | None, module_set_id: int | None = None) -> Arrays:
    """The arrays of `Sums`, taken from the stored sums where they have all of the ascending ks."""
    whole = Sums(None, module_set_id)
    if ks is None:
        return whole.of(snapshot)
    are_default = np.isin(ks, default_ks(snapshot.depths)).all()
    if not (are_default and (saved := cached_arrays.load(snapshot.store, whole.key(snapshot)))):
        return Sums([int(k) for k in ks], module_set_id).of(snapshot)
    arrays = whole.from_saved(snapshot, saved)
    columns = np.searchsorted(arrays["ks"], ks)
    return {
        name: array if name in ("run_ids", "entries", "grouping") else array[..., columns]
        for name, array in arrays.items()
    }


def tied_places(snapshot: Snapshot, ks: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each ascending k, the places in the top-k lists that the draw among ties decided."""
    counts = np.zeros(len(ks), np.int64)
    drawn = snapshot.tied > 0
    for places, depth in zip(snapshot.ties(snapshot.run_ids[drawn]), snapshot.depths[drawn], strict=True):
        counts += np.searchsorted(places, ks) * (ks <= depth)
    return counts


def _distances(lists: Lists, run: int, others: Lists, ks: NDArray[np.int64]) -> NDArray[np.float64]:
    pairs = zip(lists.parts(), others.parts(), strict=True)
    return np.sum([distances_from(own[run], theirs, ks) for own, theirs in pairs], axis=0)


def _completed(
    snapshot: Snapshot,
    module_set_id: int | None,
    ks: NDArray[np.int64],
    lists: Lists,
    sums: NDArray[np.float64],
    deepest: Entries,
) -> Arrays:
    union, intersection = coverage(lists, ks, deepest)
    entering = np.flatnonzero(deepest.any < NEVER)
    return {
        "run_ids": snapshot.run_ids,
        "grouping": grouping_stamp(snapshot, module_set_id),
        "ks": ks,
        "sums": sums,
        "union": union,
        "intersection": intersection,
        "tied": tied_places(snapshot, ks),
        "entries": np.array([entering, deepest.any[entering], deepest.every[entering]], np.int32),
    }
