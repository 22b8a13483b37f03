"""Telling read counts from values that are ready to compare."""

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.spelling import option

_FEWEST_FEATURES = 20  # with fewer, a sample's total says nothing of its depth
_PAST_SCALES = 20  # above genotypes, copy numbers, ratings and most logarithms
_GENOTYPES = 2
_FAR_APART = 1.5


def are_counts(source: str, values: NDArray[np.float64], from_counter: bool = False) -> bool:
    """Whether the values are read counts. Those that may be either are refused, with the question."""
    highest = np.fmax.reduce(values, axis=None)
    if (len(values) < _FEWEST_FEATURES and not from_counter) or not np.fmin.reduce(values, axis=None) >= 0:
        return False
    whole = all(np.array_equal(sample, np.rint(sample)) for sample in values.T)
    if whole and (from_counter or _PAST_SCALES <= highest < np.inf):
        notes.note(
            f"{source} is taken as read counts, and is normalised to log-CPM with TMM factors wherever "
            "counts "
            f"are not wanted. If its values are ready to compare, give {option('values', 'measured')}."
        )
        return True
    if highest > (_GENOTYPES if whole else _PAST_SCALES) and (ratio := _depth_ratio(values)) >= _FAR_APART:
        raise InputError(
            f"{source} does not look normalised: nothing in it is negative, and one sample's total is "
            f"{ratio:,.1f} times another's. Compared as they are, the samples would differ by their depth.\n"
            "For read counts, estimated ones too (salmon, kallisto, RSEM), give "
            f"{option('values', 'counts')}. "
            f"For values that are ready to compare, give {option('values', 'measured')}."
        )
    return False


def _depth_ratio(values: NDArray[np.float64]) -> float:
    """The largest mean of a sample over the smallest, if odd and even features agree on which are large."""

    def means(rows: NDArray[np.float64]) -> NDArray[np.float64]:
        filled = np.isfinite(rows)
        return rows.sum(axis=0, where=filled) / np.maximum(filled.sum(axis=0), 1)

    odd, even = means(values[::2]), means(values[1::2])
    both = (odd + even)[odd + even > 0]
    if not (np.ptp(odd) and np.ptp(even)) or np.corrcoef(odd, even)[0, 1] < 0.5:
        return 1.0
    return float(both.max() / both.min())
