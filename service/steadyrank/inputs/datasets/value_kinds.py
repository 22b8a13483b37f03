"""Telling whether a matrix holds counts, intensities, relative values, or values ready to compare."""

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.models.centring import LOGARITHMS
from steadyrank.model.dataset import Values
from steadyrank.spelling import option

_FEWEST_FEATURES = 20  # With fewer, a sample's total says nothing of its depth.
_PAST_SCALES = 20  # It is above genotypes, copy numbers, ratings and most logarithms.
_GENOTYPES = 2
_FAR_APART = 1.5
_BLANKS = 0.01
"""The least share of the cells at which gaps are a way to write 0, and not a few lost values."""
_TOTALS = (1, 100, 1e6)
_MEANINGS: dict[Values, str] = {
    "counts": "read counts, estimated ones too (salmon, kallisto, RSEM)",
    "intensities": "intensities, logged or not, in which 0 means not seen",
    "relative": "TPM, FPKM or proportions",
    "measured": "values that are ready to compare",
}
_DONE: dict[Values, str] = {
    "counts": "read counts, and is normalised to log-CPM with TMM factors wherever counts are not wanted",
    "intensities": "intensities: 0 is missing, and their logarithms are centred in each sample",
    "relative": (
        "relative values, since every sample has the same total: their logarithms are centred in each sample"
    ),
}


def kind_of(source: str, values: NDArray[np.float64], layout: Values | None = None) -> Values:
    """Values that may be of several kinds are asked about. `layout` is what the file's form suggests."""
    highest = np.fmax.reduce(values, axis=None)
    if (
        (len(values) < _FEWEST_FEATURES and not layout)
        or not np.fmin.reduce(values, axis=None) >= 0
        or not highest > 0
    ):
        return "measured"
    some = values[:: values.size // 200_000 + 1]
    positive = some[(some > 0) & (some < np.inf)]
    least, middle, high = np.quantile(positive, [0, 0.5, 0.99]) if len(positive) else (0, 1, 1)
    has_zeros, is_logged = bool((some == 0).any()), highest < LOGARITHMS
    whole = all(np.array_equal(sample, np.rint(sample), equal_nan=True) for sample in values.T)
    # Nothing lies between 0 and the least value, as where 0 stands for what the instrument did not see.
    has_a_gap = has_zeros and least >= (3 if is_logged and not whole else 50)
    if layout == "intensities" and (has_a_gap or not is_logged):
        return _taken(source, "intensities")
    if whole and layout == "counts":
        return _taken(source, "counts")
    if len(values) < _FEWEST_FEATURES and layout != "counts":
        return "measured"
    if has_a_gap:
        raise _question(
            source,
            f"has zeros, and no other value below {least:,.3g}, as if 0 stood for a missing value",
            "intensities",
        )
    if whole and least >= 1000 and middle >= 1e5:
        raise _question(
            source, "holds whole numbers that are all large, as intensities are", "intensities", "counts"
        )
    if whole and _PAST_SCALES <= highest < np.inf:
        if gaps := int(np.isnan(values).sum()):
            cause = (
                f"holds whole numbers, as counts are, but {counted(gaps, 'cell is', 'cells are')} empty or NA"
            )
            raise _question(source, cause, "counts", "intensities")
        return _taken(source, "counts")
    is_skewed = high >= 10 * middle
    if (is_skewed or not is_logged) and any(
        np.allclose(np.nansum(values, axis=0), total, rtol=0.01) for total in _TOTALS
    ):
        return _taken(source, "relative")
    kinds: list[Values] = ["counts", "relative", "intensities"]
    if highest > (_GENOTYPES if whole else _PAST_SCALES) and (ratio := _depth_ratio(values)) >= _FAR_APART:
        cause = (
            f"does not look normalised: nothing in it is negative, and one sample's total is {ratio:,.1f} "
            "times another's"
        )
        raise _question(source, cause, *kinds)
    if (is_skewed and (not is_logged or np.nansum(values, axis=0).max() <= 1)) or 1e4 < highest < np.inf:
        raise _question(
            source,
            f"does not look logged: nothing in it is negative, and its values reach {highest:,.3g}",
            *kinds,
        )
    return "measured"


def whole_counts(source: str, features: list[str], counts: NDArray[np.float64]) -> NDArray[np.intp]:
    """Counts have no gaps. It fills in those that stand for 0, and gives the rows that have any others."""
    gaps = np.isnan(counts)
    if not gaps.any():
        return np.zeros(0, np.intp)
    if gaps.mean() >= _BLANKS and not (counts == 0).any():
        notes.note(f"{source}: no count is 0, so its {counted(int(gaps.sum()), 'empty cell')} are read as 0.")
        counts[gaps] = 0
        return np.zeros(0, np.intp)
    counts[:, gaps.all(axis=0)] = 0  # Such a sample is refused by name.
    rows = np.flatnonzero(np.isnan(counts).any(axis=1))
    named = f"{counted(len(rows), 'feature')} with a missing count: {quoted(features[row] for row in rows)}"
    if 2 * len(rows) > len(counts):
        raise InputError(
            f"{source} has {named}.\nIt has zeros too, so a gap is not one. If it is, write 0 there."
        )
    if len(rows):
        notes.warn(f"{source}: left out {named}.")
    return rows


def _taken(source: str, kind: Values) -> Values:
    notes.note(
        f"{source} is taken as {_DONE[kind]}. If its values are ready to compare, give "
        f"{option('values', 'measured')}."
    )
    return kind


def _question(source: str, cause: str, *kinds: Values) -> InputError:
    answers = " ".join(
        f"For {_MEANINGS[kind]}, give {option('values', kind)}."
        for kind in _MEANINGS
        if kind in (*kinds, "measured")
    )
    return InputError(
        f"{source} {cause}. Compared as they are, the samples may differ for that reason alone.\n{answers}"
    )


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
