"""Ranked lists of any lengths, as the kernels take them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

TILE = 32
"""A walk across all runs fetches this many places of each at once: runs lie far apart in memory."""


@dataclass(frozen=True, eq=False)
class Lists:
    """Run b's features, best first, are ``flat[starts[b] : starts[b] + depths[b]]``."""

    flat: NDArray[np.int32]
    starts: NDArray[np.int64]
    depths: NDArray[np.int64]
    features: int
    """Every feature is a number below this. It is not the universe: some numbers may be unused."""
    weights: NDArray[np.float64] | None = None
    """What each feature's term of a Canberra distance is multiplied by. None is 1."""
    plain: NDArray[np.int32] | None = None
    """For modules with costs: `flat` before they were reordered, whose terms take the rest of each weight."""

    @classmethod
    def gather(cls, orders: Iterable[ArrayLike], depths: ArrayLike, features: int) -> Self:
        """Lists of known depths, copied in one at a time."""
        lengths = np.asarray(depths, dtype=np.int64)
        lists = cls(np.empty(lengths.sum(), np.int32), np.cumsum(lengths) - lengths, lengths, features)
        for run, order in enumerate(orders):
            lists[run][:] = order
        return lists

    @classmethod
    def of(cls, orders: Sequence[Sequence[int]] | NDArray[np.integer], features: int) -> Self:
        """Lists from rows of feature numbers."""
        return cls.gather(orders, [len(order) for order in orders], features)

    def __len__(self) -> int:
        return len(self.depths)

    def __getitem__(self, run: int) -> NDArray[np.int32]:
        return self.flat[self.starts[run] : self.starts[run] + self.depths[run]]

    def select(self, runs: ArrayLike | slice) -> Self:
        """Some of the runs, by index, mask or slice. No list is copied."""
        chosen = np.arange(len(self))[runs]  # type: ignore[index]
        return replace(self, starts=self.starts[chosen], depths=self.depths[chosen])

    def top(self, k: int) -> Self:
        """Each list cut at k. No list is copied."""
        return replace(self, depths=np.minimum(self.depths, k))

    def parts(self) -> list[Self]:
        """Lists with no `plain`, whose distances add up to those of these."""
        if self.plain is None or self.weights is None:
            return [self]
        return [
            replace(self, plain=None),
            replace(self, flat=self.plain, plain=None, weights=1 - self.weights),
        ]

    def slot_weights(self) -> NDArray[np.float64] | None:
        """`weights`, by the row numbers of `slots`."""
        return None if self.weights is None else self.weights[self._used()]

    def slots(self) -> tuple[NDArray[np.uint32], int]:
        """A row number for each feature, and the rows needed: short lists need no row for most features."""
        used = self._used()
        slots = np.zeros(self.features, np.uint32)
        slots[used] = np.arange(len(used))
        return slots, len(used)

    def _used(self) -> NDArray[np.int32]:
        if self.depths.sum() >= self.features:
            return np.arange(self.features, dtype=np.int32)
        return np.unique(np.concatenate([self.flat[:0], *(self[run] for run in range(len(self)))]))
