"""From the runs on the real outcome and on its shuffles to q-values.

Both kinds of run are summed up in one form, `Totals`. A feature's score is its mean rank or, by statistic,
minus the mean size of its test statistic, so a low score is good. `measures.selection.false_discoveries` sets
the real scores against the shuffled ones.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.inputs.rankings.carried_statistic import carried_statistic
from steadyrank.measures.canberra.few_runs import mean_distances_at
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from steadyrank.measures.selection.false_discoveries import discoveries
from steadyrank.measures.selection.totals import Totals, fixed_sizes, mean_sizes
from steadyrank.model.ranking import Ranking
from steadyrank.model.shuffle import Shuffle, Tally

Numbers = NDArray[np.float64]

BY = ("test", "rank", "statistic")
"""What a selection can go by. The first is the test on all samples, and the others are this file's."""


class HasLists(Protocol):
    """A shuffle, or what the store knows of one without reading its arrays."""

    @property
    def is_whole(self) -> bool: ...

    @property
    def depths(self) -> list[int]: ...


@dataclass(frozen=True, eq=False)
class Selection:
    """The arrays have an entry for each feature of the real totals."""

    scores: Numbers
    q_values: Numbers
    expected_false: Numbers
    p_global: float
    """The p-value of "no feature goes with the outcome"."""


def cut_depth(depths: NDArray[np.int64], shuffles: Sequence[HasLists]) -> int | None:
    """The depth past which no list counts, real or shuffled, so that none gains by being longer.

    It is the median length of all the lists. It is None where the lists are whole.
    """
    if not shuffles or any(each.is_whole for each in shuffles):
        return None
    return int(np.median(np.concatenate([depths, *(each.depths for each in shuffles)])))


def scores_from(totals: Totals, runs: int, universe: int, by: str) -> Numbers:
    return totals.rank_sums(runs, universe) / runs if by == "rank" else -mean_sizes(totals.sizes, runs)


def unranked_score(universe: int, by: str) -> float:
    """The score of a feature that is in no list."""
    return universe + 1.0 if by == "rank" else 0.0


def null_scores(shuffle: Shuffle, depth: int, universe: int, by: str) -> Numbers:
    """One shuffle's scores, ascending. Features that are in no list fill it up to the universe's size."""
    totals = shuffle.totals(depth)
    scores = np.sort(scores_from(totals, shuffle.runs, universe, by)[totals.counts > 0])
    return np.pad(scores, (0, max(universe - len(scores), 0)), constant_values=unranked_score(universe, by))


def selected_from(totals: Totals, runs: int, null: Numbers, by: str) -> Selection:
    """Set the real runs' totals against `null`, which has a row of `null_scores` for each shuffle."""
    universe, ranked = null.shape[1], np.flatnonzero(totals.counts)
    scores = scores_from(totals, runs, universe, by)
    # The features that are in no list come last, and all have the values of the very last.
    real = np.pad(scores[ranked], (0, universe - len(ranked)), constant_values=unranked_score(universe, by))
    places = np.full(len(scores), universe - 1)
    places[ranked] = np.arange(len(ranked))
    found = discoveries(real, null)
    return Selection(scores, found.q_values[places], found.expected_false[places], found.p_global)


def summed_up(
    orders: Sequence[NDArray[np.integer]] | NDArray[np.integer],
    features: int,
    depths: ArrayLike,
    statistics: Sequence[NDArray[np.float64]] | NDArray[np.float64] | None = None,
    whole: bool = False,
) -> Shuffle:
    """Reduce the runs on one shuffle to what `select` and `baseline` need.

    `orders` holds each run's ranked rows, best first, and `statistics` its test statistic for every row.
    `depths` are those of the real runs. `whole` says that every list ranks all the features that vary.
    """
    lists = Lists.gather(orders, [len(order) for order in orders], features)
    canberra = null_curve(lists, depths)
    totals = Totals.none(features)
    for run in range(len(lists)):
        totals.add(lists[run])
    in_every_list = np.count_nonzero(totals.counts == len(lists))
    if whole or (in_every_list == lists.depths.max() and 2 * in_every_list > features):
        sizes = None if statistics is None else reduce(np.add, map(fixed_sizes, statistics))
        sums = Tally.of_sums(len(lists), totals.rank_sums(len(lists), features), sizes)
        return Shuffle(features, [sums], True, canberra)
    tallies = [
        Tally.of_list(lists[run], None if statistics is None else fixed_sizes(statistics[run][lists[run]]))
        for run in range(len(lists))
    ]
    return Shuffle(features, tallies, False, canberra)


def from_rankings(rankings: Iterable[Ranking], features: int, depths: ArrayLike) -> Shuffle:
    """Do what `summed_up` does, for runs that were read from tables."""
    codes: dict[str, int] = {}
    orders, carried = [], []
    for run in rankings:
        orders.append(
            np.array([codes.setdefault(name, len(codes)) for name in run.features[: run.depth]], np.int32)
        )
        carried.append(carried_statistic(run.ranked_by, run.scores, run.statistics))
        if len(np.unique(orders[-1])) < run.depth:
            raise InputError(f"Run {quoted([run.name])} names a feature twice.")
    if not orders:
        raise InputError("There are no runs to add.")
    features, statistics = max(features, len(codes)), None
    if all(each is not None for each in carried):
        statistics = np.zeros((len(orders), features))
        for row, order, each in zip(statistics, orders, carried, strict=True):
            row[order] = each
    return summed_up(orders, features, depths, statistics)


def null_curve(lists: Lists, depths: ArrayLike) -> dict[int, float]:
    """The mean distance of some lists, at their default k and those of real runs of these `depths`."""
    deepest = lists.depths.max(initial=0)
    ks = np.union1d(default_ks(np.array([deepest])), default_ks(np.asarray(depths))).astype(np.int64)
    ks = ks[ks <= deepest]
    means = zip(ks.tolist(), mean_distances_at(lists, ks).tolist(), strict=True)
    return {k: max(round(mean, 11), 0.0) for k, mean in means if not np.isnan(mean)}
