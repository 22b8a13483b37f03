"""The ways in which labels can be shuffled among a test's samples, many at a time."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.distinct import new_ones
from steadyrank.measures.random_keys import random_keys

Codes = NDArray[np.intp]
Orders = NDArray[np.intp]
"""A row for each labelling, which says whose label each sample gets."""

_DRAWS_AT_ONCE = 250


@dataclass(frozen=True, eq=False)
class Shuffler:
    """The samples that share a group and a label form a holder, and keep sharing whichever label they get."""

    holders: Codes
    """For each sample of the test, its holder."""
    labels: Codes
    """For each holder, its label."""
    exchangeable: Codes
    """A number for each holder. Only those with the same number trade their labels."""
    are_classes: bool
    """Whether labels that only swap their names ask the same."""

    @classmethod
    def of(
        cls,
        groups: Sequence[str],
        labels: Sequence[str],
        blocks: Sequence[Hashable],
        kept: Codes,
        are_classes: bool,
    ) -> Self:
        """The first three have an entry for each sample of the cohort, and the test has those at `kept`."""
        holders = numbered(list(zip(groups, labels, strict=True)))
        first = np.unique(holders, return_index=True)[1]
        lies_in: list[set[Hashable]] = [set() for _ in first]
        for holder, block in zip(holders.tolist(), blocks, strict=True):
            lies_in[holder].add(block)
        own = numbered([groups[at] for at in first])
        # A group with several labels keeps them, and one with a single label trades it with its like.
        within = np.where(np.bincount(own)[own] > 1, own, -1).tolist()
        exchangeable = numbered(list(zip(within, map(frozenset, lies_in), strict=True)))
        return cls(holders[kept], numbered([labels[at] for at in first]), exchangeable, are_classes)

    def shuffles(self, seed: int, number: int) -> Orders:
        """The first `number` distinct shuffles, or all if there are fewer. None asks the real question."""
        size, places = len(self.labels), np.argsort(self.exchangeable, kind="stable")

        def drawn() -> Iterator[tuple[Orders, bytes]]:
            for batch in count():
                keys = random_keys(_DRAWS_AT_ONCE * size, seed, "test", batch).reshape(-1, size)
                orders = np.empty(keys.shape, np.intp)
                orders[:, places] = np.argsort(self.exchangeable + keys / 2, axis=1, kind="stable")
                yield from zip(orders, self._patterns(orders), strict=True)

        distinct = new_ones(drawn(), lambda each: [each[1]], self._patterns(np.arange(size)[None]))
        orders = np.array([order for order, _ in islice(distinct, number)], np.intp).reshape(-1, size)
        return np.unique(self.holders, return_index=True)[1][orders][:, self.holders]

    def _patterns(self, orders: Orders) -> list[bytes]:
        shuffled = self.labels[orders]
        if self.are_classes:
            firsts = np.stack([(shuffled == each).argmax(axis=1) for each in range(self.labels.max() + 1)], 1)
            shuffled = np.take_along_axis(firsts, shuffled, axis=1)
        return [row.tobytes() for row in shuffled]


def numbered(keys: Sequence[Hashable]) -> Codes:
    """Number the keys in the order in which they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)
