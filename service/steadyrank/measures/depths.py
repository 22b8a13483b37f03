"""What the depths of an experiment's runs say about it, by rules that one odd run cannot sway."""

import numpy as np
from numpy.typing import NDArray

_LONGEST_SIGNATURE = 500
_ALIKE = 0.05


def are_signature_depths(depths: NDArray[np.int64]) -> bool:
    """Whether the lists are short, and more than a few are over 5% longer or shorter than the median.

    >>> are_signature_depths(np.array([4, 7, 10])), are_signature_depths(np.array([100] * 19 + [3]))
    (True, False)
    """
    if len(depths) < 2:
        return False
    median = np.median(depths)
    unlike = np.count_nonzero(np.abs(depths - median) > _ALIKE * median)
    return bool(median <= _LONGEST_SIGNATURE and unlike > _few(len(depths)))


def far_shorter(depths: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which runs rank under half as many features as the median run."""
    return depths < (np.median(depths) / 2 if len(depths) else 0)


def common_depth(depths: NDArray[np.int64], most: int) -> int:
    """The greatest k up to `most` that the runs reach, but for a few short ones.

    Signatures differ in length by nature, so only those that are `far_shorter` are passed over.

    >>> common_depth(np.array([600, 3, 600, 600]), 50), common_depth(np.array([1, 6, 9, 12, 14]), 50)
    (50, 6)
    """
    ranked = np.sort(depths[depths > 0])
    if not len(ranked):
        return most
    shortest = np.count_nonzero(far_shorter(ranked)) if are_signature_depths(depths) else _few(len(ranked))
    return min(most, int(ranked[shortest]))


def _few(runs: int) -> int:
    """A tenth of the runs, or one. Of two runs, neither is the odd one."""
    return max(1, runs // 10) if runs > 2 else 0
