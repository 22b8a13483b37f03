"""Whether a column of numbers follows a table's p-values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
_LEVELS_LOOKED_AT = 120


class Concordance(NamedTuple):
    """Of the pairs of rows whose p-values differ, how many have the larger size at the smaller p-value."""

    levels: int
    """The distinct p-values compared. With one, nothing is known."""
    agreeing: float = 0.0
    against: float = 0.0
    """Both are shares. The other pairs have equal sizes."""
    worst: float = 0.0
    """The greatest share against, among the pairs of any one row."""

    @property
    def close(self) -> bool:
        """As a test's own statistic follows, whose degrees of freedom may vary a little from row to row."""
        return bool(self.against <= 0.1 and self.worst <= 0.6)


def concordance(p_values: Numbers, sizes: Numbers) -> Concordance:
    """From evenly spaced p-values, each with the least, middle and greatest size of its rows.

    The extremes give away a statistic that is strong at both ends, as Mann and Whitney's U is.

    >>> p = np.array([0.01, 0.01, 0.2, 0.9])
    >>> concordance(p, np.array([9.0, 8, 2, 0])).close, concordance(p, np.array([25.0, 0, 20, 12])).close
    (True, False)
    """
    given = ~(np.isnan(p_values) | np.isnan(sizes))
    p_values, sizes = p_values[given], sizes[given]
    levels = np.unique(p_values)
    if len(levels) < 2:
        return Concordance(len(levels))
    levels = levels[np.linspace(0, len(levels) - 1, min(len(levels), _LEVELS_LOOKED_AT)).astype(int)]
    rows = np.flatnonzero(np.isin(p_values, levels))
    rows = rows[np.lexsort([sizes[rows], p_values[rows]])]
    first, stop = (np.searchsorted(p_values[rows], levels, side) for side in ("left", "right"))
    size = sizes[rows[np.concatenate([first, (first + stop) // 2, stop - 1])]]
    level = np.tile(np.arange(len(levels)), 3)
    stronger = level[:, None] < level
    against = stronger & (size[:, None] < size)
    pairs = stronger.sum()
    return Concordance(
        len(levels),
        agreeing=(stronger & (size[:, None] > size)).sum() / pairs,
        against=against.sum() / pairs,
        worst=(against.sum(axis=0) + against.sum(axis=1)).max() / (len(level) - 3),
    )


def same_order(p_values: Numbers, sizes: Numbers) -> bool:
    """Whether no row at all has a smaller p-value than another, and a smaller size."""
    given = ~np.isnan(p_values)
    ordered = sizes[given][np.lexsort([-sizes[given], p_values[given]])]
    return bool(np.array_equal(given, ~np.isnan(sizes)) and (ordered[:-1] >= ordered[1:]).all())
