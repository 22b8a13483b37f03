"""From read counts to log2 counts per million, with TMM factors (Robinson and Oshlack 2010).

The values are those of edgeR's ``cpm(calcNormFactors(x), log = TRUE)``. Three things are learnt from the
samples as a group: the reference sample, the mean factor and the mean depth. A `Scale` holds them, so that
held-out samples can be put on the scale of a training set without moving it.

Where the counts bring their own effective library sizes, those take the place of the totals and the TMM
factors, as in ``cpm(x, offset = log(sizes), log = TRUE)``.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel

PRIOR_COUNT = 2.0
_TRIMMED_RATIOS = 0.3
_TRIMMED_ABUNDANCES = 0.05


def log_cpm(counts: NDArray[np.float64], sizes: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
    """Of a whole matrix, with features in rows. No count may be missing, and no sample all zeros.

    >>> log_cpm(np.array([[10.0, 20], [0, 0], [990, 1980]])).round(2).tolist()
    [[13.46, 13.46], [10.38, 10.38], [19.92, 19.92]]
    """
    libraries = Libraries(np.ascontiguousarray(counts.T, np.float64), None if sizes is None else sizes.T)
    everyone = np.arange(counts.shape[1])
    return np.ascontiguousarray(libraries.log_cpm(everyone, libraries.scale(everyone)).T)


@dataclass(frozen=True)
class Scale:
    reference: int
    """The sample that the others are compared with."""
    mean_factor: float
    """The geometric mean of their factors against it."""
    mean_depth: float | NDArray[np.float64]
    """Their mean effective library size, which own sizes may give for each feature."""


class Libraries:
    """Counts with samples in rows. What concerns one sample, or one pair, is worked out once."""

    def __init__(self, counts: NDArray[np.float64], own_sizes: NDArray[np.float64] | None = None) -> None:
        self.counts, self.own_sizes = counts, own_sizes
        self.totals = counts.sum(axis=1)
        self._factors: dict[tuple[int, int], float] = {}

    def scale(self, samples: NDArray[np.intp]) -> Scale:
        """The scale of these samples, in which no other plays a part."""
        if self.own_sizes is not None:
            return Scale(int(samples[0]), 1.0, self.own_sizes[samples].mean(axis=0))
        reference = self._reference(samples)
        factors = self._against(reference, samples)
        mean_factor = math.exp(np.log(factors).mean())
        return Scale(reference, mean_factor, float(np.mean(self.totals[samples] * factors / mean_factor)))

    def factors(self, samples: NDArray[np.intp], scale: Scale) -> NDArray[np.float64]:
        return self._against(scale.reference, samples) / scale.mean_factor

    def log_cpm(self, samples: NDArray[np.intp], scale: Scale) -> NDArray[np.float64]:
        """Samples in rows. The prior count grows with the depth, so 0 has one value in every sample."""
        prior = PRIOR_COUNT / scale.mean_depth
        per_million = 1e6 / (1 + 2 * prior)
        values = self.counts[samples]
        if self.own_sizes is None:
            values *= (per_million / (self.totals[samples] * self.factors(samples, scale)))[:, None]
        else:
            values *= per_million / self.own_sizes[samples]
        values += prior * per_million
        return np.log2(values, out=values)

    def _reference(self, samples: NDArray[np.intp]) -> int:
        """The sample whose upper quartile, over the features that any of them has, is most typical."""
        features, seen = self.counts.shape[1], np.count_nonzero(self._seen[samples].any(axis=0))
        place = features - seen + 0.75 * (seen - 1)
        below, above = self._sorted[samples, math.floor(place)], self._sorted[samples, math.ceil(place)]
        quartiles = (below + (above - below) * (place % 1)) / self.totals[samples]
        if np.median(quartiles) == 0:
            return int(samples[np.sqrt(self.counts[samples]).sum(axis=1).argmax()])
        return int(samples[np.abs(quartiles - quartiles.mean()).argmin()])

    def _against(self, reference: int, samples: NDArray[np.intp]) -> NDArray[np.float64]:
        pairs = [(sample, reference) for sample in samples.tolist()]
        for pair in pairs:
            if pair not in self._factors:
                self._factors[pair] = self._trimmed_mean(*pair)
        return np.array([self._factors[pair] for pair in pairs])

    def _trimmed_mean(self, sample: int, reference: int) -> float:
        """The typical ratio of a feature's share in one sample to that in the other."""
        both = self._seen[sample] & self._seen[reference]
        counts, totals = self.counts[[sample, reference]][:, both], self.totals[[sample, reference], None]
        own, other = counts / totals
        ratios = _log2(own / other)
        return tmm_factor(ratios, _log2(own) + _log2(other), np.sum(1 / counts - 1 / totals, axis=0))

    @cached_property
    def _seen(self) -> NDArray[np.bool_]:
        return self.counts > 0

    @cached_property
    def _sorted(self) -> NDArray[np.float64]:
        return np.sort(self.counts, axis=1)


def tmm_factor(
    ratios: NDArray[np.float64], abundances: NDArray[np.float64], variances: NDArray[np.float64]
) -> float:
    """Two to the power of the weighted mean of the log ratios, less those that are extreme in either way."""
    if not np.any(np.abs(ratios) >= 1e-6):
        return 1.0
    kept = np.flatnonzero(_middle(ratios, _TRIMMED_RATIOS) & _middle(abundances, _TRIMMED_ABUNDANCES))
    return float(2 ** np.average(ratios[kept], weights=1 / variances[kept])) if len(kept) else 1.0


def _middle(values: NDArray[np.float64], share: float) -> NDArray[np.bool_]:
    """All but that share at each end. Equal values stay or go together, by their mean rank."""
    ordered, cut = np.sort(values), math.floor(len(values) * share)
    low, high = ordered[cut], ordered[-1 - cut]
    kept = (values > low) & (values < high)
    for edge in (low, high):
        rank = (np.searchsorted(ordered, edge, "left") + np.searchsorted(ordered, edge, "right") + 1) / 2
        if cut + 1 <= rank <= len(values) - cut:
            kept |= values == edge
    return kept


@kernel
def _log2(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The C library's, as in R. NumPy's own differs in the last bit, which decides what ties at a cut."""
    logs = np.empty(len(values))
    for at in range(len(values)):
        logs[at] = math.log2(values[at])
    return logs


def has_enough_reads(
    counts: NDArray[np.float64], sizes: NDArray[np.float64], fewest: float
) -> NDArray[np.bool_]:
    """The features that edgeR's ``filterByExpr`` keeps. Samples are in rows, and `sizes` are their depths.

    A feature needs 15 reads in all, and 10 at the median depth in as many samples as the smallest class has.
    Of that class's samples past the tenth, 70% are enough.
    """
    needed = min(fewest, 10 + (fewest - 10) * 0.7)
    reaching = np.count_nonzero(counts >= (10 * sizes / np.median(sizes) * (1 - 1e-14))[:, None], axis=0)
    return (reaching >= needed - 1e-14) & (counts.sum(axis=0) >= 15 - 1e-14)
