"""Ordering numbers of which no two are equal, in a third of the time of an argsort.

NumPy sorts integers much faster than it sorts positions by their values. So each number becomes an integer
of the same order, whose last bits are given up for its position.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel


def untied_order(keys: NDArray[np.float64]) -> NDArray[np.int32] | None:
    """The positions of all but NaN, lowest key first. None if any two keys are equal.

    >>> untied_order(np.array([0.5, np.nan, -2, 0.5000000000000001, -np.inf])).tolist()
    [4, 2, 0, 3]
    >>> untied_order(np.array([0.0, 1, -0.0])) is None
    True
    """
    keys, mask = np.ascontiguousarray(keys, np.float64), (1 << len(keys).bit_length()) - 1
    packed = _packed(keys, mask)
    packed.sort()
    order = np.empty(len(packed), np.int32)
    return order if _unpack(packed, keys, mask, order) else None


@kernel
def _packed(keys: NDArray[np.float64], mask: int) -> NDArray[np.int64]:
    packed, bits, size = np.empty(len(keys), np.int64), keys.view(np.int64), 0
    for at in range(len(keys)):
        magnitude = bits[at] & 0x7FFF_FFFF_FFFF_FFFF
        packed[size] = (-magnitude if bits[at] < 0 else magnitude) & ~mask | at
        size += keys[at] == keys[at]
    return packed[:size]


@kernel
def _unpack(
    packed: NDArray[np.int64], keys: NDArray[np.float64], mask: int, order: NDArray[np.int32]
) -> bool:
    """Neighbours that differ only in the bits given up are put right. It gives up at a tie, or a crowd."""
    for place in range(len(packed)):
        position, into = packed[place] & mask, place
        if place and packed[place] | mask == packed[place - 1] | mask:
            while into and keys[order[into - 1]] >= keys[position]:
                if keys[order[into - 1]] == keys[position] or place - into > 32:
                    return False
                order[into] = order[into - 1]
                into -= 1
        order[into] = position
    return True
