"""Testing every feature on all samples. A feature must pass both its p-value and the shuffles."""

from contextlib import closing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.all_samples.detection import Detection
from steadyrank.analysis.all_samples.effects import FEWEST_SHUFFLES, tested
from steadyrank.analysis.all_samples.shuffler import Orders
from steadyrank.analysis.all_samples.statistics import Statistic
from steadyrank.analysis.all_samples.units import Units
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from steadyrank.measures.compiled import blocks
from steadyrank.measures.selection import counted_scores
from steadyrank.measures.selection.false_discoveries import benjamini_hochberg
from steadyrank.model.effects import AllSamplesTest, Shuffling
from steadyrank.notes import progress

_SCORES_AT_ONCE = 1 << 21
_PLACES = 60


def on_all_samples(
    measurements: Measurements,
    cohort: Cohort,
    kind: type[Statistic],
    seed: int,
    at_least: int,
    workers: Workers,
    data: str = "",
) -> AllSamplesTest:
    """It takes the statistic's usual number of shuffles, or `at_least` if that is more."""
    units, asked = Units.of(measurements, cohort), max(kind.shuffles, at_least)
    orders = units.shuffler.shuffles(seed, asked)
    is_tiny = len(orders) < FEWEST_SHUFFLES
    statistic = kind(units, is_tiny)
    detection = Detection.beside(statistic, is_tiny)
    effects, scores = tested(measurements, cohort, statistic, detection, is_tiny)
    q_values, shuffling = benjamini_hochberg(effects.p_value), Shuffling(0, asked)
    if not is_tiny and len(statistic.features):
        shuffled = _shuffled(statistic, detection, orders, workers)
        own, p_global = counted_scores.q_values(scores[statistic.features], shuffled)
        q_values[statistic.features] = np.maximum(q_values[statistic.features], own)
        places = band_places(len(statistic.features))
        band = np.quantile(counted_scores.scores_at(shuffled, places), [0, 0.5, 1], axis=0).round(3)
        shuffling = Shuffling(
            len(orders), asked, p_global, tuple(places.tolist()), tuple(map(tuple, band.tolist()))
        )
    return AllSamplesTest(effects, scores, q_values, shuffling, data)


def band_places(length: int) -> NDArray[np.intp]:
    """The places of a list, from 1, at which the shuffles' scores are kept for a plot."""
    return np.unique(np.geomspace(1, length, _PLACES).round().astype(np.intp))


def at_once(statistic: Statistic) -> int:
    """The shuffles that one task takes."""
    return min(
        statistic.at_once, max(_SCORES_AT_ONCE // len(statistic.features) // statistic.units.questions, 1)
    )


def _shuffled(
    statistic: Statistic, detection: Detection | None, orders: Orders, workers: Workers
) -> NDArray[np.int32]:
    """For each shuffle, how many of its scores reach each point of the grid."""
    for each in filter(None, [statistic, detection]):
        each.prepare()
    tasks = workers.each(
        partial(_counted, statistic, detection),
        (orders[some] for some in blocks(len(orders), at_once(statistic))),
        threads=True,
    )
    with closing(tasks):
        rows = progress((row for each in tasks for row in each), "Shuffles of all samples", len(orders))
        return np.array(list(rows))


def _counted(statistic: Statistic, detection: Detection | None, orders: Orders) -> NDArray[np.int32]:
    scores = statistic.shuffled(orders)
    return counted_scores.reaching(
        scores if detection is None else detection.raised(scores, statistic.order, orders)
    )
