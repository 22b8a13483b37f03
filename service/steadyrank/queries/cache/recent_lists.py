"""The lists that this process read last, so that one more run does not mean reading all of them again."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_ROOM_TO_GROW = 1.25


@dataclass(eq=False)
class _Shelf:
    """Lists end to end. What is on it is never overwritten, since a query may still be using it."""

    flat: NDArray[np.int32]
    used: int = 0
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For a list's digest, its start and how much of it is there."""


class RecentLists:
    """A list is known by the digest of its content, so nothing here can be stale.

    A thread takes a shelf away while it fills it. One that finds none makes its own, so no lock is needed.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._shelves: dict[Hashable, _Shelf] = {}

    def get(
        self,
        experiment: Hashable,
        digests: Sequence[str],
        depths: NDArray[np.int64],
        read: Callable[[NDArray[np.intp]], Iterable[NDArray[np.int32]]],
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """An array that holds each list to its depth, and their starts. `read` gives the lacking ones."""
        shelf = self._shelves.pop(experiment, None) or _Shelf(np.empty(0, np.int32))
        starts, held = (
            np.array([shelf.places.get(each, (0, 0)) for each in digests], np.int64).reshape(-1, 2).T.copy()
        )
        lacking = np.flatnonzero(held < depths)
        if shelf.used + depths[lacking].sum() > len(shelf.flat):
            shelf = _Shelf(np.empty(int(depths.sum() * _ROOM_TO_GROW), np.int32))
            lacking = np.arange(len(depths))
        for run, codes in zip(lacking.tolist(), read(lacking), strict=True):
            starts[run] = shelf.used
            shelf.flat[shelf.used : shelf.used + len(codes)] = codes
            shelf.places[digests[run]] = shelf.used, len(codes)
            shelf.used += len(codes)
        self._keep(experiment, shelf)
        return shelf.flat, starts

    def clear(self) -> None:
        self._shelves.clear()

    def _keep(self, experiment: Hashable, shelf: _Shelf) -> None:
        if shelf.flat.nbytes <= self._most_bytes:
            self._shelves[experiment] = shelf
        total = 0
        for each, kept in reversed(self._shelves.copy().items()):
            total += kept.flat.nbytes
            if total > self._most_bytes:
                self._shelves.pop(each, None)
