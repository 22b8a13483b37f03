"""The mode of all effects, which a lopsided change in relative data moves off 0 (Zhou et al. 2022)."""

import numpy as np
from numpy.typing import NDArray

_STEPS_A_WIDTH = 8
_REACH = 4


def mode_of(values: NDArray[np.float64]) -> float:
    """The peak of a Gaussian kernel density, of width 0.9·min(SD, IQR/1.34)·p^(−1/5). NaN is left out.

    >>> round(mode_of(np.append(np.linspace(-0.1, 0.1, 70) ** 3 - 1, np.linspace(1, 3, 30))), 2)
    -1.0
    """
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return 0.0
    low, middle, high = np.interp(
        np.array([0.25, 0.5, 0.75]) * (len(values) - 1), np.arange(len(values)), values
    )
    width = 0.9 * min(values.std(), (high - low) / 1.34) * len(values) ** -0.2
    if not width > 1e-12 * abs(middle):
        return float(middle)
    # Each value is shared between its two neighbours on a grid, which is then smoothed.
    step, near = width / _STEPS_A_WIDTH, values[np.abs(values - middle) < 500 * width]
    places = (near - near[0]) / step
    below = places.astype(np.intp)
    size, past = below[-1] + 2, places - below
    counts = np.bincount(below, 1 - past, size) + np.bincount(below + 1, past, size)
    offsets = np.arange(-_REACH * _STEPS_A_WIDTH, _REACH * _STEPS_A_WIDTH + 1)
    density = np.convolve(counts, np.exp(-((offsets / _STEPS_A_WIDTH) ** 2) / 2))
    before, peak, after = density[(top := int(density.argmax())) - 1 : top + 2]
    return float(near[0] + step * (top + offsets[0] + (after - before) / (2 * (2 * peak - before - after))))
