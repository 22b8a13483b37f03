"""The scores of an experiment's shuffles, remembered where they must be added up from lists."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.analysis import selection
from steadyrank.analysis.selection import unranked_score
from steadyrank.errors import InputError, quoted
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.shuffles import for_selection
from steadyrank.queries.universe import how_to_declare
from steadyrank.store.cached_arrays import Arrays, Saved
from steadyrank.store.experiment import shuffle_rows
from steadyrank.store.experiment.shuffle_rows import Stored
from steadyrank.store.snapshot import Snapshot

Numbers = NDArray[np.float64]


def cut_depth(snapshot: Snapshot) -> int:
    """The depth past which no list of the experiment counts, real or shuffled."""
    depth = selection.cut_depth(snapshot.depths, for_selection(snapshot))
    return snapshot.universe or snapshot.dictionary_size if depth is None else depth


def shuffled_scores(snapshot: Snapshot, by: str) -> Numbers:
    """A row of ascending scores over the whole universe, for each shuffle that counts."""

    def make() -> Numbers:
        counting, universe = for_selection(snapshot), snapshot.universe or 0
        if all(each.is_whole for each in counting):
            return _rows(snapshot, counting, by, universe)
        rows = ShuffledScores(by).of(snapshot)["scores"]
        return np.pad(
            rows, [(0, 0), (0, universe - rows.shape[1])], constant_values=unranked_score(universe, by)
        )

    return snapshot.once(("shuffled scores", by), make)


@dataclass(frozen=True)
class ShuffledScores(Cache):
    """The rows of shuffles that are kept as lists, with `keys` that say what each was made from."""

    by: str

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
    rows, depth = np.empty((len(some), universe)), cut_depth(snapshot)
    loaded = shuffle_rows.load(snapshot, some)
    for row, stored in zip(notes.progress(rows, "Reading shuffles", len(rows)), some, strict=True):
        scores = selection.null_scores(next(loaded), depth, universe, by)
        if len(scores) > universe:
            raise InputError(
                f"Shuffle {stored.permutation} of {quoted([snapshot.name])} ranks {len(scores):,} features, "
                f"more than the universe of {universe:,}.\nCheck that it was made as the real runs were, or "
                f"declare the universe: {how_to_declare(snapshot.name)}"
            )
        row[:] = scores
    return rows
