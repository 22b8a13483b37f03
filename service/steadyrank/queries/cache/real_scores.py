"""The real runs' totals for each feature, caught up run by run, and what `selected_from` makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.selection import scores_from, selected_from
from steadyrank.inputs.rankings.carried_statistic import carried_statistic
from steadyrank.measures.selection.totals import Totals, fixed_sizes
from steadyrank.model.recipe import Resampling
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.cache.shuffled_scores import cut_depth, shuffled_scores
from steadyrank.queries.shuffles import for_selection
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot

_BY_FEATURE = ("counts", "ranks", "sizes", "signed", "up")


def has_own_statistic(snapshot: Snapshot) -> bool:
    """Whether the runs are those of a built-in ranker whose scores are a test statistic."""
    return isinstance(snapshot.recipe, Resampling) and snapshot.recipe.ranker.statistic


@dataclass(frozen=True)
class RealScores(Cache):
    """By feature code: the `Totals`, the runs that give a sign (`signed`) and a positive one (`up`), and,
    where there are shuffles, `q_values` and `expected_false`. The runs in `lacking` carry no statistic.
    """

    by: str

    def build(self, snapshot: Snapshot) -> Arrays:
        nothing = dict.fromkeys([*_BY_FEATURE, "run_ids", "lacking"], np.zeros(0, np.int64))
        return self._caught_up(snapshot, nothing)

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        changes = len(np.setxor1d(earlier["run_ids"], snapshot.run_ids))
        is_alike = earlier["depth"] == cut_depth(snapshot) and earlier["own"] == has_own_statistic(snapshot)
        return (
            self._caught_up(snapshot, earlier)
            if is_alike and changes < len(snapshot)
            else self.build(snapshot)
        )

    def scores(self, snapshot: Snapshot, arrays: Arrays, by: str | None = None) -> NDArray[np.float64]:
        """Each feature's score, by its code. A low score is good."""
        totals = Totals(arrays["counts"], arrays["ranks"], arrays["sizes"])
        return scores_from(totals, len(snapshot), snapshot.universe or 0, by or self.by)

    def _caught_up(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        depth, size = cut_depth(snapshot), snapshot.dictionary_size
        arrays = {name: np.pad(earlier[name], (0, size - len(earlier[name]))) for name in _BY_FEATURE}
        totals, lacking = (
            Totals(arrays["counts"], arrays["ranks"], arrays["sizes"]),
            earlier["lacking"].tolist(),
        )
        gone, new = (
            np.setdiff1d(*ids)
            for ids in ((earlier["run_ids"], snapshot.run_ids), (snapshot.run_ids, earlier["run_ids"]))
        )
        for sign, ids in ((-1, gone), (1, new)):
            if not (depth and len(ids)):
                continue
            for run, reach, codes, directions, statistic in zip(
                ids.tolist(),
                np.minimum(snapshot.depths_of(ids), depth),
                snapshot.codes(ids, depth),
                snapshot.by_place("directions", ids, depth),
                self._statistics(snapshot, ids),
                strict=True,
            ):
                order = codes[:reach].astype(np.intp)
                totals.add(order, None if statistic is None else fixed_sizes(statistic[:reach]), sign)
                if directions is not None:
                    arrays["signed"][order] += sign
                    arrays["up"][order] += sign * (directions[:reach] > 0)
                if statistic is None and reach and self.by == "statistic":
                    lacking.append(run)
        return {
            **arrays,
            **self._tested(snapshot, arrays),
            "run_ids": np.sort(snapshot.run_ids),
            "lacking": np.intersect1d(np.array(lacking, np.int64), snapshot.run_ids),
            "depth": np.array(depth),
            "own": np.array(has_own_statistic(snapshot)),
        }

    def _statistics(self, snapshot: Snapshot, ids: NDArray[np.int64]) -> Iterator[NDArray[np.float64] | None]:
        if self.by != "statistic":
            return repeat(None, len(ids))
        scores = snapshot.by_place("scores", ids)
        if has_own_statistic(snapshot):
            return scores
        return map(carried_statistic, snapshot.rules_of(ids), scores, snapshot.by_place("statistics", ids))

    def _tested(self, snapshot: Snapshot, arrays: Arrays) -> Arrays:
        if self.by == "test" or not (len(snapshot) and snapshot.universe and for_selection(snapshot)):
            return {}
        totals = Totals(arrays["counts"], arrays["ranks"], arrays["sizes"])
        found = selected_from(totals, len(snapshot), shuffled_scores(snapshot, self.by), self.by)
        return {
            "q_values": found.q_values,
            "expected_false": found.expected_false,
            "p_global": np.array(found.p_global),
        }
