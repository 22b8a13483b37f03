"""The default values of k. They sum to about five times the last, which keeps the sums on them cheap."""

import numpy as np
from numpy.typing import NDArray

_DECADE = np.array([125, 150, 200, 250, 300, 400, 500, 600, 750, 1000])
_STEPS = np.concatenate([np.arange(1, 26), [30, 40, 50, 60, 75, 100], *(_DECADE * 10**n for n in range(5))])


def default_ks(depths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The steps up to, and with, the greatest depth that half of the runs reach.

    >>> default_ks(np.array([3, 45, 45, 900]))[-4:].tolist()
    [25, 30, 40, 45]
    """
    top = np.sort(depths)[len(depths) // 2] if len(depths) else 0
    return np.append(_STEPS[top > _STEPS], top).astype(np.int64) if top else np.zeros(0, np.int64)
