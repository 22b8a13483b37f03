"""The lists that this process read last, so that one more run does not mean reading all of them again."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_ROOM_TO_GROW = 1.25


@dataclass(eq=False)
class _Buffer:
    """Lists end to end. What is in it is never overwritten, since a query may still be using it."""

    flat: NDArray[np.int32]
    used: int = 0
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For a list's digest, its start and how much of it is there."""

    def find(self, digests: Sequence[str]) -> NDArray[np.int64]:
        """A row of the lists' starts, and one of the lengths that are held."""
        return np.array([self.places.get(each, (0, 0)) for each in digests], np.int64).reshape(-1, 2).T.copy()


class RecentLists:
    """A list is known by the digest of its content, so nothing here can be stale.

    A thread takes a buffer away while it fills it. One that finds none makes its own, so no lock is needed.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._buffers: dict[Hashable, _Buffer] = {}

    def get(
        self,
        experiment: Hashable,
        digests: Sequence[str],
        depths: NDArray[np.int64],
        read: Callable[[NDArray[np.intp]], Iterable[NDArray[np.int32]]],
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """An array that holds each list to its depth, and their starts. `read` gives the lacking ones."""
        buffer = self._buffers.pop(experiment, None) or _Buffer(np.empty(0, np.int32))
        starts, held = buffer.find(digests)
        lacking = np.flatnonzero(held < depths)
        if buffer.used + depths[lacking].sum() > len(buffer.flat):
            buffer = _Buffer(np.empty(int(depths.sum() * _ROOM_TO_GROW), np.int32))
            lacking = np.arange(len(depths))
        for run, codes in zip(lacking.tolist(), read(lacking), strict=True):
            starts[run] = buffer.used
            buffer.flat[buffer.used : buffer.used + len(codes)] = codes
            buffer.places[digests[run]] = buffer.used, len(codes)
            buffer.used += len(codes)
        self._keep(experiment, buffer)
        return buffer.flat, starts

    def copy(
        self,
        experiment: Hashable,
        digests: Sequence[str],
        depths: NDArray[np.int64],
        read: Callable[[NDArray[np.intp]], Iterable[NDArray[np.int32]]],
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """As `get`, but it keeps nothing and pushes nothing out."""
        buffer = self._buffers.get(experiment) or _Buffer(np.empty(0, np.int32))
        starts, held = buffer.find(digests)
        if not len(lacking := np.flatnonzero(held < depths)):
            return buffer.flat, starts
        flat, ends = np.empty(depths.sum(), np.int32), np.cumsum(depths)
        for run in np.flatnonzero(held >= depths).tolist():
            flat[ends[run] - depths[run] : ends[run]] = buffer.flat[starts[run] : starts[run] + depths[run]]
        for run, codes in zip(lacking.tolist(), read(lacking), strict=True):
            flat[ends[run] - depths[run] : ends[run]] = codes
        return flat, ends - depths

    def clear(self) -> None:
        self._buffers.clear()

    def _keep(self, experiment: Hashable, buffer: _Buffer) -> None:
        if buffer.flat.nbytes <= self._most_bytes:
            self._buffers[experiment] = buffer
        total = 0
        for each, kept in reversed(self._buffers.copy().items()):
            total += kept.flat.nbytes
            if total > self._most_bytes:
                self._buffers.pop(each, None)
