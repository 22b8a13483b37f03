"""Summing up the runs on one shuffle, where they were made."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.inputs.rankings.carried_statistic import carried_statistic
from steadyrank.measures.canberra.few_runs import mean_distances_at
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from steadyrank.measures.selection.totals import Totals, fixed_sizes
from steadyrank.model.ranking import Ranking
from steadyrank.model.shuffle import Shuffle


def summed_up(
    orders: Sequence[NDArray[np.integer]] | NDArray[np.integer],
    features: int,
    depths: ArrayLike,
    statistics: Sequence[NDArray[np.float64]] | NDArray[np.float64] | None = None,
    whole: bool = False,
) -> Shuffle:
    """What `select` and `baseline` need of one shuffle's runs.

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
        return Shuffle(features, lists.depths, canberra, totals.rank_sums(len(lists), features), sizes=sizes)
    if statistics is None:
        return Shuffle(features, lists.depths, canberra, orders=lists.flat)
    sizes = np.concatenate([fixed_sizes(each[lists[run]]) for run, each in enumerate(statistics)])
    return Shuffle(features, lists.depths, canberra, orders=lists.flat, sizes=sizes)


def from_rankings(rankings: Iterable[Ranking], features: int, depths: ArrayLike) -> Shuffle:
    """As `summed_up`, from runs that were read from tables."""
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
