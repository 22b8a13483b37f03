"""A cohort as the test sees it: independent samples, and the ways in which their outcome can be shuffled."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis import design_matrix
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.distinct import new_ones
from steadyrank.analysis.training import Measurements
from steadyrank.measures.compiled import blocks
from steadyrank.measures.models.normalising import Libraries, has_enough_reads
from steadyrank.measures.random_keys import random_keys
from steadyrank.model.outcome import Classes, Number, Outcome, Survival

Numbers = NDArray[np.float64]
Orders = NDArray[np.intp]
"""A row for each labelling, which says whose outcome each sample gets."""

_DRAWS_AT_ONCE = 250


@dataclass(frozen=True, eq=False)
class Units:
    """Samples that share a group and an outcome are not independent, so they are made one.

    Counts are added, and other values and the covariates are averaged.
    """

    given: Numbers
    """The values with samples in rows. Counts stay counts."""
    is_counts: bool
    library_sizes: Numbers | None
    covariates: Numbers
    outcome: Outcome
    exchangeable: NDArray[np.intp]
    """A number for each sample. Only samples with the same number trade their outcomes."""

    @classmethod
    def of(cls, measurements: Measurements, cohort: Cohort) -> Self:
        cells = _numbered(list(zip(cohort.groups, cohort.outcome_texts, strict=True)))
        first = np.unique(cells, return_index=True)[1]
        given, sizes, covariates = (
            measurements.by_sample,
            measurements.library_sizes,
            measurements.covariate_columns,
        )
        if len(first) < len(cells):
            members = (cells == np.arange(len(first))[:, None]).astype(np.float64)
            given = members @ given if measurements.counts else _means(members, given)
            sizes, covariates = None if sizes is None else members @ sizes, _means(members, covariates)
        lies_in: list[set[Hashable]] = [set() for _ in first]
        for cell, block in zip(cells.tolist(), cohort.blocks, strict=True):
            lies_in[cell].add(block)
        groups = _numbered([cohort.groups[at] for at in first])
        # A group with several outcomes keeps them, and one with a single outcome trades it with its like.
        within = np.where(np.bincount(groups)[groups] > 1, groups, -1).tolist()
        exchangeable = _numbered(list(zip(within, map(frozenset, lies_in), strict=True)))
        outcome = cohort.outcome.take(first)
        return cls(given, measurements.counts, sizes, design_matrix.usable(covariates), outcome, exchangeable)

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def values(self) -> Numbers:
        """The values ready to compare: counts become log-CPM."""
        if not self.is_counts:
            return self.given
        libraries, everyone = Libraries(self.given, self.library_sizes), np.arange(len(self))
        return libraries.log_cpm(everyone, libraries.scale(everyone))

    @cached_property
    def means(self) -> Numbers:
        return self.values.mean(axis=0)

    @cached_property
    def has_enough_reads(self) -> NDArray[np.bool_]:
        """For each feature, whether it is worth testing. No shuffle of the outcome changes that."""
        if not self.is_counts:
            return np.ones(self.given.shape[1], np.bool_)
        if isinstance(self.outcome, Classes):
            fewest = float(np.bincount(self.outcome.codes).min())
        else:
            column = design_matrix.outcome_columns(self.outcome)[:, 0]
            fewest = 1 / (1 / len(self) + (column**2).max() / (column**2).sum())
        own = self.library_sizes
        return has_enough_reads(
            self.given, self.given.sum(1) if own is None else np.exp(np.log(own).mean(1)), fewest
        )

    @cached_property
    def contrasts(self) -> Numbers:
        """The tested columns, as rows: the number, the second of two classes, or each of more classes."""
        if isinstance(self.outcome, Number):
            return self.outcome.values[None]
        codes, levels = self.outcome.classes("This test").codes, len(self.outcome.classes("This test").levels)
        return (codes == np.arange(levels == 2, levels)[:, None]).astype(np.float64)

    @property
    def questions(self) -> int:
        """The number of tests that each feature gets."""
        return 1 if isinstance(self.outcome, Survival) else len(self.contrasts)

    def shuffles(self, seed: int, number: int) -> Orders:
        """The first `number` distinct shuffles, or all if there are fewer. None asks the real question."""
        codes, places = _numbered(self.outcome.texts()), np.argsort(self.exchangeable, kind="stable")

        def patterns(orders: Orders) -> list[bytes]:
            shuffled = codes[orders]
            if isinstance(self.outcome, Classes):  # Classes that only swap their names ask the same.
                firsts = np.stack([(shuffled == each).argmax(axis=1) for each in range(codes.max() + 1)], 1)
                shuffled = np.take_along_axis(firsts, shuffled, axis=1)
            return [row.tobytes() for row in shuffled]

        def drawn() -> Iterator[tuple[Orders, bytes]]:
            for batch in count():
                keys = random_keys(_DRAWS_AT_ONCE * len(self), seed, "test", batch).reshape(-1, len(self))
                orders = np.empty(keys.shape, np.intp)
                orders[:, places] = np.argsort(self.exchangeable + keys / 2, axis=1, kind="stable")
                yield from zip(orders, patterns(orders), strict=True)

        distinct = new_ones(drawn(), lambda each: [each[1]], patterns(np.arange(len(self))[None]))
        return np.array([order for order, _ in islice(distinct, number)], np.intp).reshape(-1, len(self))


def _numbered(keys: Sequence[Hashable]) -> NDArray[np.intp]:
    """Number the keys in the order in which they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _means(members: Numbers, values: Numbers) -> Numbers:
    means = np.empty((len(members), values.shape[1]))
    for some in blocks(values.shape[1], 4096):
        seen = ~np.isnan(block := values[:, some])
        origin = np.fmax.reduce(block, axis=0)  # A constant feature must stay exactly constant.
        with np.errstate(invalid="ignore"):
            means[:, some] = origin + members @ np.where(seen, block - origin, 0) / (members @ seen)
    return means
