"""The average test error of runs that share samples (Nadeau and Bengio 2003)."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.jackknife import half_width


def average_error(errors: NDArray[np.float64], trained: float, tested: float) -> tuple[float, float, float]:
    """The mean of the runs' errors, and the ends of its 95% interval.

    The variance is s²·(1/B + tested/trained), for B runs with so many samples on each side. No error in
    any run shows no variance, yet by the rule of three the true rate may be up to 3 / the samples.

    >>> np.round(average_error(np.array([0.2, 0.3, 0.3, 0.4]), 40, 10), 3).tolist()
    [0.3, 0.116, 0.484]
    """
    mean, runs = float(errors.mean()), len(errors)
    if runs < 2 or not (trained > 0 and tested > 0):
        return mean, np.nan, np.nan
    half = float(half_width(errors.var(ddof=1) * (1 / runs + tested / trained), runs))
    return mean, max(mean - half, 0.0), min(mean + half if mean else 3 / (trained + tested), 1.0)
