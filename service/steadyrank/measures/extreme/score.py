"""Luke's extreme score: how many samples of one class lie at one end of a feature's sorted values.

Tied values form a block, which counts only if all of it is that class. Missing values are left out of
their feature. Source: Brian T. Luke, "Analysis Method: extreme", 2007.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import blocks, kernel, on_all_cores
from steadyrank.measures.extreme import chance

LOW, HIGH = 0, 1
_CELLS_A_TASK = 1 << 18


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each feature. Arrays with two columns hold its LOW end and its HIGH end."""

    counts: NDArray[np.int32]
    classes: NDArray[np.int32]
    """The class that was counted at each end, or -1 where the count is 0."""
    shares: NDArray[np.float64]
    """Each count as a share of its class."""
    log_chances: NDArray[np.float64]
    """That shuffled labels put so many of that class at that end."""
    log_p_class: NDArray[np.float64]
    log_p_value: NDArray[np.float64]

    @property
    def score(self) -> NDArray[np.int32]:
        return self.counts.max(axis=1)

    @property
    def key(self) -> NDArray[np.float64]:
        """Orders features by p_class, lowest first. It cannot underflow, and equal p-values tie."""
        return self.log_p_class.round(8)

    @property
    def end(self) -> NDArray[np.int64]:
        """The end with the larger count; of two equal counts, the less likely; and then HIGH."""
        low, high = self.counts.T
        return np.where(low == high, self.rarer_end, np.where(low > high, LOW, HIGH))

    @property
    def rarer_end(self) -> NDArray[np.int64]:
        """The end that gives p_class; of two equally likely ends, the larger count."""
        low, high = self.log_chances.round(8).T
        larger = np.where(self.counts[:, LOW] > self.counts[:, HIGH], LOW, HIGH)
        return np.where(low == high, larger, np.where(low < high, LOW, HIGH))


@dataclass(frozen=True, eq=False)
class Totals:
    """For each feature, what its scores in some runs add up to. All are whole numbers."""

    runs: int
    total: NDArray[np.int64]
    least: NDArray[np.int64]
    most: NDArray[np.int64]
    significant: NDArray[np.int64]
    """The runs in which the feature is significant."""

    def __add__(self, other: Self) -> Self:
        if not (self.runs and other.runs):
            return self if self.runs else other
        return type(self)(
            self.runs + other.runs,
            self.total + other.total,
            np.minimum(self.least, other.least),
            np.maximum(self.most, other.most),
            self.significant + other.significant,
        )


def score(values: NDArray[np.float64], classes: NDArray[np.integer]) -> Scores:
    """Score each row of `values`, whose columns are samples of the `classes`, numbered from 0.

    >>> found = score(np.array([[1.0, 2, 3, 3, 4]]), np.array([0, 0, 0, 1, 1]))
    >>> found.counts.tolist(), np.exp(found.log_p_value).round(3).tolist()
    ([[2, 1]], [0.4])
    """
    classes = _checked(values, classes)
    everyone = np.ones((len(classes), 1), np.bool_)
    log_factorials = chance.log_factorials(len(classes))

    def some(rows: NDArray[np.float64], order: NDArray[np.intp]) -> tuple[NDArray[Any], ...]:
        walked: tuple[NDArray[Any], ...] = _walk(rows, order, classes, everyone, log_factorials)
        counts, leaders, sizes, chances, p_class = (each[..., 0] for each in walked)
        shares = counts / np.maximum(np.take_along_axis(sizes, leaders, axis=1), 1)
        spans = _spans(rows, order, sizes.sum(axis=1), counts.max(axis=1))
        p_value = chance.log_p_value(sizes, spans[:, LOW], spans[:, HIGH], log_factorials)
        return counts, np.where(counts > 0, leaders, -1), shares, chances, p_class, p_value

    return Scores(*_by_sorted_rows(some, values, len(classes)))


def score_runs(
    values: NDArray[np.float64], classes: NDArray[np.integer], trained: NDArray[np.bool_], alpha: float
) -> Totals:
    """Score each run on the samples that its row of `trained` marks. Each feature is sorted once."""
    classes = _checked(values, classes)
    if trained.shape[1:] != classes.shape:
        raise ValueError(f"Each run needs a mark for each of the {len(classes)} samples.")
    if not len(trained):
        return Totals(0, *np.zeros((4, len(values)), np.int64))
    members = np.ascontiguousarray(trained.T, np.bool_)
    log_factorials = chance.log_factorials(len(classes))

    def some(rows: NDArray[np.float64], order: NDArray[np.intp]) -> tuple[NDArray[Any], ...]:
        counts, _, _, _, p_class = _walk(rows, order, classes, members, log_factorials)
        scores = np.maximum(counts[:, LOW], counts[:, HIGH])
        passed = is_significant(p_class, len(values), alpha)
        return scores.sum(axis=1), scores.min(axis=1), scores.max(axis=1), passed.sum(axis=1)

    width = max(len(classes), len(trained) * (int(classes.max()) + 1))
    return Totals(len(trained), *(each.astype(np.int64) for each in _by_sorted_rows(some, values, width)))


def is_significant(log_p_class: NDArray[np.float64], features: int, alpha: float) -> NDArray[np.bool_]:
    """Whether p_class × features ≤ alpha, where rounding does not spoil an equality."""
    return log_p_class <= np.log(alpha) - np.log(features) + 1e-9


def _checked(values: NDArray[np.float64], classes: NDArray[np.integer]) -> NDArray[np.int32]:
    if not values.size or values.shape[1:] != classes.shape or classes.min() < 0:
        raise ValueError("The score needs features, samples, and a class number from 0 up for each sample.")
    return classes.astype(np.int32)


def _by_sorted_rows(
    task: Callable[[NDArray[np.float64], NDArray[np.intp]], tuple[NDArray[Any], ...]],
    values: NDArray[np.float64],
    width: int,
) -> list[NDArray[Any]]:
    """Join the results of ``task(rows, order)`` over blocks of rows. Missing values sort last."""

    def run(some: slice) -> tuple[NDArray[Any], ...]:
        rows = np.require(values[some], np.float64, ["C", "W"])
        return task(rows, np.argsort(rows, axis=1))

    parts = on_all_cores(run, blocks(len(values), max(1, _CELLS_A_TASK // width)), "Extreme scores")
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


@kernel
def _walk(
    values: NDArray[np.float64],
    order: NDArray[np.intp],
    classes: NDArray[np.int32],
    members: NDArray[np.bool_],
    log_factorials: NDArray[np.float64],
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]:
    """Walk in from both ends of each feature, until every run has met a second class.

    All runs take each step together, so that the inner loops vectorise. Runs are the last axis of the
    results: each end's count and class, the class sizes, each end's log chance, and log p_class.
    """
    features, (samples, runs), kinds = len(values), members.shape, classes.max() + 1
    counts = np.zeros((features, 2, runs), np.int32)
    leaders = np.full((features, 2, runs), -1, np.int32)
    sizes = np.empty((features, kinds, runs), np.int32)
    chances = np.zeros((features, 2, runs))
    p_class = np.zeros((features, runs))
    complete = np.zeros((kinds, runs), np.int32)
    for sample in range(samples):
        for run in range(runs):
            complete[classes[sample], run] += members[sample, run]
    bound = np.log(2.0 * np.maximum(np.arange(kinds + 1), 1))
    seen, going = np.empty(runs, np.int32), np.empty(runs, np.int32)

    for feature in range(features):
        row, places, size = values[feature], order[feature], sizes[feature]
        for kind in range(kinds):
            for run in range(runs):
                size[kind, run] = complete[kind, run]
        known = samples
        while known and np.isnan(row[places[known - 1]]):
            known -= 1
            lacking, member = size[classes[places[known]]], members[places[known]]
            for run in range(runs):
                lacking[run] -= member[run]

        for end in range(2):
            count, leader = counts[feature, end], leaders[feature, end]
            seen[:], going[:] = 0, 1
            place, inward = (0, 1) if end == LOW else (known - 1, -1)
            for step in range(known):
                sample = places[place]
                kind, member, left = classes[sample], members[sample], 0
                for run in range(runs):
                    leader[run] = kind if member[run] & (leader[run] < 0) else leader[run]
                    going[run] &= (not member[run]) | (leader[run] == kind)
                    seen[run] += member[run]
                    left |= going[run]
                if not left:
                    break
                place += inward
                if step == known - 1 or row[places[place]] != row[sample]:
                    for run in range(runs):
                        count[run] = max(count[run], seen[run] * going[run])

        for run in range(runs):
            n = present = 0
            for kind in range(kinds):
                n += size[kind, run]
                present += size[kind, run] > 0
            for end in range(2):
                m = counts[feature, end, run]
                if m:
                    own = size[leaders[feature, end, run], run]
                    ways = log_factorials[own] - log_factorials[own - m]
                    chances[feature, end, run] = ways - (log_factorials[n] - log_factorials[n - m])
            rarer = min(chances[feature, LOW, run], chances[feature, HIGH, run])
            p_class[feature, run] = min(0.0, bound[present] + rarer)
    return counts, leaders, sizes, chances, p_class


@kernel
def _spans(
    values: NDArray[np.float64], order: NDArray[np.intp], known: NDArray[np.int64], scores: NDArray[np.int32]
) -> NDArray[np.int64]:
    """From each end of each feature, the smallest total of whole tie blocks that reaches its score."""
    spans = np.zeros((len(values), 2), np.int64)
    for feature in range(len(values)):
        row, places, n = values[feature], order[feature], known[feature]
        low = high = scores[feature]
        while 0 < low < n and row[places[low]] == row[places[low - 1]]:
            low += 1
        while 0 < high < n and row[places[n - high - 1]] == row[places[n - high]]:
            high += 1
        spans[feature, LOW], spans[feature, HIGH] = low, high
    return spans
