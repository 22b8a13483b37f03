"""Each feature's mean and spread in some samples, and the statistics that follow from them.

Values have samples in rows. The kernels read the chosen rows in place, and add them up in their order, so a
result depends on no other row, and equal features get equal results.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel


@dataclass(frozen=True, eq=False)
class Moments:
    """For each feature, over the values that are not missing."""

    size: NDArray[np.float64]
    mean: NDArray[np.float64]
    squares: NDArray[np.float64]
    """The sum of the squared distances from the mean."""
    level: NDArray[np.float64]
    """Its only value; infinity if it takes several, and NaN if none."""

    @classmethod
    def of(cls, values: NDArray[np.float64], samples: NDArray[np.intp]) -> Self:
        return cls(*_moments(values, samples))

    @property
    def varying(self) -> NDArray[np.bool_]:
        return np.isinf(self.level)

    def standardised(
        self, values: NDArray[np.float64], samples: NDArray[np.intp], features: NDArray[np.integer]
    ) -> NDArray[np.float64]:
        """Any samples on this scale. A missing value, and every value of a constant feature, is 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse = np.where(self.varying, np.sqrt(self.size / self.squares), 0)
        return _scaled(values, samples, features.astype(np.uintp), self.mean[features], inverse[features])


def t_or_f(classes: Sequence[Moments]) -> NDArray[np.float64]:
    """Welch's t of the second class against the first, or the one-way F. NaN for a constant feature."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(classes) == 2:
            first, second = (each.squares / (each.size * (each.size - 1)) for each in classes)
            statistic = (classes[1].mean - classes[0].mean) / np.sqrt(first + second)
        else:
            sizes, means = (
                np.array([each.size for each in classes]),
                np.array([each.mean for each in classes]),
            )
            present = np.count_nonzero(sizes, axis=0)  # A class with no value is left out of that feature.
            overall = np.nansum(sizes * means, axis=0) / sizes.sum(0)
            between = np.where(present > 1, np.nansum(sizes * (means - overall) ** 2, axis=0), np.nan)
            within = sum(each.squares for each in classes)
            statistic = between / (present - 1) / (within / (sizes.sum(0) - present))
    levels = np.array([each.level for each in classes])
    varying = np.isinf(levels).any(axis=0) | (np.fmax.reduce(levels) > np.fmin.reduce(levels))
    return np.where(varying, statistic, np.nan)


@kernel
def _moments(values: NDArray[np.float64], samples: NDArray[np.intp]) -> NDArray[np.float64]:
    found, terms = np.zeros((4, values.shape[1])), np.empty(512)
    for start in range(0, values.shape[1], 512):
        stop = min(start + 512, values.shape[1])
        size, mean, squares = found[0, start:stop], found[1, start:stop], found[2, start:stop]
        for sample in samples:
            row = values[sample, start:stop]
            for at in range(len(row)):
                mean[at] += row[at]
        size[:] = len(samples)
        if np.isnan(mean.sum()):
            size[:], mean[:] = 0.0, 0.0
            for sample in samples:
                row = values[sample, start:stop]
                for at in range(len(row)):
                    value = row[at]
                    size[at] += 1.0 if value == value else 0.0
                    mean[at] += value if value == value else 0.0
        for at in range(len(mean)):
            mean[at] /= size[at]
        for sample in samples:
            row = values[sample, start:stop]
            # Two loops keep the product and the sum from being fused, which would round otherwise than
            # in stored runs, and reorder the near ties of whole-number data.
            for at in range(len(row)):
                distance = row[at] - mean[at]
                terms[at] = distance * distance if distance == distance else 0.0
            for at in range(len(row)):
                squares[at] += terms[at]
        for at in range(len(mean)):
            level = np.inf
            if not squares[at] > 1e-20 * size[at] * mean[at] ** 2:  # No more than rounding may give.
                level = np.nan
                for sample in samples:
                    value = values[sample, start + at]
                    if value == value:
                        level = value if level != level or level == value else np.inf
            found[3, start + at] = level
    return found


@kernel
def _scaled(
    values: NDArray[np.float64],
    samples: NDArray[np.intp],
    features: NDArray[np.uintp],
    centre: NDArray[np.float64],
    inverse: NDArray[np.float64],
) -> NDArray[np.float64]:
    scaled = np.empty((len(samples), len(features)))
    for place in range(len(samples)):
        row, into = values[samples[place]], scaled[place]
        for at in range(len(features)):
            into[at] = row[features[at]]
        for at in range(len(features)):  # Apart from the scattered reads, this vectorises.
            value = (into[at] - centre[at]) * inverse[at]
            into[at] = value if value == value else 0.0
    return scaled
