"""How well lists of any lengths agree, by measures that each have a jackknife interval."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.agreement import adjusted, correlations, counts, ranks, sets
from steadyrank.measures.agreement.pair_scores import CORRECTED
from steadyrank.measures.agreement.place_sums import Jackknife
from steadyrank.measures.agreement.similarity import Similarity
from steadyrank.measures.jackknife import half_width
from steadyrank.measures.lists import Lists

# Leave-one-out values that differ by less than this differ by rounding alone.
_NO_SPREAD = 1e-11


@dataclass(frozen=True)
class Measure:
    """The values that a measure can take, and whether it depends on the number of features p."""

    lowest: float
    highest: float
    needs_universe: bool


MEASURES = {
    "jaccard": Measure(0, 1, needs_universe=False),
    "dice": Measure(0, 1, needs_universe=False),
    "ochiai": Measure(0, 1, needs_universe=False),
    "hamming": Measure(0, 1, needs_universe=True),
    "phi": Measure(-1, 1, needs_universe=True),
    "kappa": Measure(-1, 1, needs_universe=True),
    "wald": Measure(-np.inf, 1, needs_universe=True),
    "unadjusted": Measure(-1, 1, needs_universe=True),
    "lustgarten": Measure(-1, 1, needs_universe=True),
    "nogueira": Measure(-1, 1, needs_universe=True),
    "davis": Measure(0, 1, needs_universe=False),
    "novovicova": Measure(0, 1, needs_universe=False),
    "somol": Measure(0, 1, needs_universe=True),
    "rbo": Measure(0, 1, needs_universe=False),
    "canberra_complete": Measure(0, np.inf, needs_universe=True),
    "canberra_core": Measure(0, np.inf, needs_universe=True),
}
"""Those that are given unless others are asked for."""

CORRELATIONS = dict.fromkeys(("spearman", "kendall"), Measure(-1, 1, needs_universe=True))
ADJUSTED = {
    "zucknick": Measure(0, 1, needs_universe=False),
    "sechidis": Measure(-np.inf, np.inf, needs_universe=True),
    **dict.fromkeys(CORRECTED, Measure(-np.inf, 1, needs_universe=True)),
}
"""Those that allow for similar features."""

EVERY_MEASURE = MEASURES | CORRELATIONS | ADJUSTED


@dataclass(frozen=True)
class Estimate:
    """A measure's value, its 95% interval, and the pairs of runs that it rests on. NaN is "undefined"."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    pairs: int = 0


def agreement(lists: Lists, p: int | None, measures: Collection[str] = MEASURES) -> dict[str, Estimate]:
    """The measures for these lists, each taken whole, in a universe of p features (None if unknown).

    The time is linear in the number of runs, except for "jaccard" and "kendall", which visit every pair.

    >>> found = agreement(Lists.of([[0, 1, 2], [0, 1], [1, 3]], 4), p=10)
    >>> round(found["dice"].value, 4), found["dice"].pairs
    (0.5667, 3)
    """
    estimates = dict.fromkeys(measures, Estimate())
    if len(lists) > 1:
        wanted = {name for name in measures if p is not None or not EVERY_MEASURE[name].needs_universe}
        for name, jackknife in _jackknives(lists, p or 0, wanted):
            estimates[name] = _estimate(jackknife, EVERY_MEASURE[name])
    return estimates


def adjusted_agreement(
    lists: Lists, similarity: Similarity, measures: Collection[str]
) -> dict[str, Estimate]:
    """Some of the `ADJUSTED` measures. The universe is the features of `similarity`."""
    if len(lists) < 2:
        return dict.fromkeys(measures, Estimate())
    found = adjusted.adjusted_measures(lists, similarity, measures)
    return {name: _estimate(jackknife, ADJUSTED[name]) for name, jackknife in found.items()}


def _jackknives(lists: Lists, p: int, wanted: set[str]) -> Iterator[tuple[str, Jackknife]]:
    alone: dict[str, Callable[[Lists], Jackknife]] = {
        "jaccard": sets.jaccard,
        "rbo": ranks.rank_biased_overlap,
        "spearman": partial(correlations.spearman, p=p),
        "kendall": partial(correlations.kendall, p=p),
    }
    for name in wanted & alone.keys():
        yield name, alone[name](lists)
    if names := wanted & sets.FORMULAS.keys():
        yield from sets.linear_measures(lists, p, names).items()
    if names := wanted & counts.FORMULAS.keys():
        yield from counts.count_measures(lists, p, names).items()
    if names := wanted & {"canberra_complete", "canberra_core"}:
        distances = ranks.partial_canberra(lists, p)
        yield from ((name, distances[name]) for name in names)


def _estimate(jackknife: Jackknife, measure: Measure) -> Estimate:
    if not np.isfinite(jackknife.value):
        return Estimate()
    margin = _margin(jackknife.without)
    ends = jackknife.value + np.array([0, -margin, margin])
    value, low, high = np.clip(ends, measure.lowest, measure.highest).tolist()
    return Estimate(value, low, high, jackknife.pairs)


def _margin(without: NDArray[np.float64]) -> float:
    """Half the interval's width. Runs that show no spread give none: a width of 0 would claim certainty."""
    runs = len(without)
    if runs < 3 or not np.isfinite(without).all() or np.ptp(without) < _NO_SPREAD:
        return np.nan
    return float(half_width((runs - 1) * np.var(without), runs))
