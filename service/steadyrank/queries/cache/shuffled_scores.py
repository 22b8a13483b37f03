"""What each shuffle gives each feature: its mean rank, or minus the mean size of its statistic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, quoted
from steadyrank.measures.selection.totals import Totals, mean_sizes, median_depth
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.shuffles import for_selection
from steadyrank.queries.universe import how_to_declare
from steadyrank.store.cached_arrays import Arrays, Saved
from steadyrank.store.experiment import shuffles
from steadyrank.store.experiment.shuffles import Stored
from steadyrank.store.snapshot import Snapshot

Numbers = NDArray[np.float64]
Listed = tuple[NDArray[np.int32], NDArray[np.int64] | None]
"""A list, and the sizes of its statistic."""


def cut_depth(snapshot: Snapshot) -> int:
    """The depth past which no list counts, real or shuffled."""
    counting = for_selection(snapshot)
    if not counting or any(each.is_whole for each in counting):
        return snapshot.universe or snapshot.dictionary_size
    return median_depth(np.concatenate([snapshot.depths, *(each.depths for each in counting)]))


def scores_from(totals: Totals, runs: int, universe: int, by: str) -> Numbers:
    """Low is good."""
    return totals.rank_sums(runs, universe) / runs if by == "rank" else -mean_sizes(totals.sizes, runs)


def unranked_score(universe: int, by: str) -> float:
    """That of a feature that is in no list."""
    return universe + 1.0 if by == "rank" else 0.0


def shuffled_scores(snapshot: Snapshot, by: str) -> Numbers:
    """A row for each shuffle that counts, ascending, over the whole universe."""

    def make() -> Numbers:
        counting, universe = for_selection(snapshot), snapshot.universe or 0
        if all(each.is_whole for each in counting):
            return _rows(snapshot, counting, by, universe)
        rows = ShuffledScores(by).of(snapshot)["scores"]
        return np.pad(
            rows, [(0, 0), (0, universe - rows.shape[1])], constant_values=unranked_score(universe, by)
        )

    return snapshot.once(("shuffled scores", by), make)


def lists_in(snapshot: Snapshot, shuffle: Stored) -> tuple[int, Iterator[Listed]]:
    """The number of features of a shuffle whose lists are kept, and those lists."""
    if not shuffle.outside:
        arrays, ends = next(shuffles.arrays_of(snapshot, shuffle.parts)), np.cumsum(shuffle.depths)[:-1]
        orders = np.split(arrays["orders"].astype(np.int32), ends)
        sizes = (
            np.split(arrays["sizes"].astype(np.int64), ends) if "sizes" in arrays else [None] * len(orders)
        )
        return shuffle.parts[0].result["features"], zip(orders, sizes, strict=True)
    codes: dict[str, int] = {}
    recoded = {
        key: np.array(
            [codes.setdefault(name, len(codes)) for name in shuffles.names_of(snapshot, part)], np.int32
        )
        for key, part in {part.features: part for part in shuffle.parts}.items()
    }
    return len(codes), (
        (
            recoded[part.features][arrays["orders"]],
            arrays["sizes"].astype(np.int64) if "sizes" in arrays else None,
        )
        for part, arrays in zip(shuffle.parts, shuffles.arrays_of(snapshot, shuffle.parts), strict=True)
    )


@dataclass(frozen=True)
class ShuffledScores(Cache):
    """The rows of shuffles that are kept as lists, with `keys` that say what each was made from."""

    by: str

    @property
    def lasting(self) -> bool:
        return True

    def build(self, snapshot: Snapshot) -> Arrays:
        return self.update(snapshot, {"keys": np.array([], "S"), "scores": np.zeros((0, 0))})

    def from_saved(self, snapshot: Snapshot, saved: Saved | None) -> Arrays:
        """Most changes leave the shuffles as they were, and then nothing need be saved again."""
        if saved and saved.arrays and np.array_equal(saved.arrays["keys"], _keys(snapshot)):
            return saved.arrays
        return super().from_saved(snapshot, saved)

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        counting, keys, universe = for_selection(snapshot), _keys(snapshot), snapshot.universe or 0
        known = {key: row for row, key in enumerate(earlier["keys"].tolist())}
        new = np.array([key not in known for key in keys.tolist()], bool)
        scores = np.full((len(keys), universe), unranked_score(universe, self.by))
        scores[new] = _rows(snapshot, [counting[at] for at in np.flatnonzero(new)], self.by, universe)
        for at in np.flatnonzero(~new):
            scores[at, : earlier["scores"].shape[1]] = earlier["scores"][known[keys[at]]][:universe]
        used = np.count_nonzero((scores != unranked_score(universe, self.by)).any(axis=0))
        return {"keys": keys, "scores": scores[:, :used]}


def _keys(snapshot: Snapshot) -> NDArray[np.bytes_]:
    settings = f"{cut_depth(snapshot)} {snapshot.universe}"
    return np.array(
        [f"{each.content} {settings}" for each in for_selection(snapshot) if snapshot.universe], "S"
    )


def _rows(snapshot: Snapshot, some: list[Stored], by: str, universe: int) -> Numbers:
    rows, depth = np.full((len(some), universe), unranked_score(universe, by)), cut_depth(snapshot)
    sums = shuffles.arrays_of(snapshot, [each.parts[0] for each in some if each.is_whole])
    for row, shuffle in zip(notes.progress(rows, "Reading shuffles", len(rows)), some, strict=True):
        if shuffle.is_whole:
            scores = _from_sums(next(sums), shuffle.runs, by)
        else:
            scores = _added_up(snapshot, shuffle, by, depth)
        if len(scores) > universe:
            raise InputError(
                f"Shuffle {shuffle.permutation} of {quoted([snapshot.name])} ranks {len(scores):,} features, "
                f"more than the universe of {universe:,}.\nCheck that it was made as the real runs were, or "
                f"declare the universe: {how_to_declare(snapshot.name)}"
            )
        row[: len(scores)] = np.sort(scores)
    return rows


def _from_sums(sums: Arrays, runs: int, by: str) -> Numbers:
    return sums["rank_sums"] / runs if by == "rank" else -mean_sizes(sums.get("sizes", np.zeros(0)), runs)


def _added_up(snapshot: Snapshot, shuffle: Stored, by: str, depth: int) -> Numbers:
    features, lists = lists_in(snapshot, shuffle)
    totals = Totals.none(features)
    for order, sizes in lists:
        totals.add(order[:depth], None if sizes is None or by == "rank" else sizes[:depth])
    return scores_from(totals, shuffle.runs, snapshot.universe or 0, by)[totals.counts > 0]
