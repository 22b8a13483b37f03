"""Intervals for test errors: of runs that share samples (Nadeau and Bengio 2003), and of one test set."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.jackknife import half_width

Z = 1.959963984540054


def average_error(
    errors: NDArray[np.float64], trained: float, tested: float, most: float = 1.0, is_share: bool = False
) -> tuple[float, float, float]:
    """The mean of the runs' errors, and the ends of its 95% interval. No error can be above `most`.

    The variance is s²·(1/B + tested/trained), for B runs with so many samples on each side. No error in
    any run shows no variance, yet by the rule of three the true rate may be up to 3 / the samples. Runs also
    agree where all answer the largest class. So the interval of a share of samples becomes the binomial one,
    if it is under half as wide as that.

    >>> np.round(average_error(np.array([0.2, 0.3, 0.3, 0.4]), 40, 10), 3).tolist()
    [0.3, 0.116, 0.484]
    """
    mean, runs = float(errors.mean()), len(errors)
    if runs < 2 or not (trained > 0 and tested > 0):
        return mean, np.nan, np.nan
    half = float(half_width(_variance(errors, trained, tested), runs))
    if is_share and half < (binomial := Z * np.sqrt(mean * (1 - mean) / (trained + tested))) / 2:
        half = binomial
    return mean, max(mean - half, 0.0), min(mean + half if mean else 3 / (trained + tested), most)


def average_auc(aucs: NDArray[np.float64], trained: float, tested: float) -> tuple[float, float, float]:
    """The mean of the runs' AUCs, with Wilson's interval for as many trials as give the same variance.

    There are no more trials than samples.
    """
    mean = float(aucs.mean()) if len(aucs) else np.nan
    if len(aucs) < 2 or not (trained > 0 and tested > 0):
        return mean, np.nan, np.nan
    variance = float(half_width(_variance(aucs, trained, tested), len(aucs)) / Z) ** 2
    return mean, *wilson(mean, min(trained + tested, mean * (1 - mean) / variance if variance else np.inf))


def _variance(measured: NDArray[np.float64], trained: float, tested: float) -> float:
    return float(measured.var(ddof=1) * (1 / len(measured) + tested / trained))


def one_error(
    lost: NDArray[np.float64], possible: NDArray[np.float64], together: int, most: float
) -> tuple[float, float, float]:
    """The error Σlost / Σpossible over independent samples, and the ends of its 95% interval.

    Its variance is that of a ratio, to first order; `together` samples share in each of its terms. An error
    that is a share gets Wilson's interval, for as many trials as give that variance. Any other gets an
    interval on the log scale.

    >>> np.round(one_error(np.repeat([1.0, 0.0], [5, 15]), np.ones(20), 1, 1), 3).tolist()
    [0.25, 0.112, 0.469]
    """
    if not possible.sum():
        return np.nan, np.nan, np.nan
    error = float(lost.sum() / possible.sum())
    variance = together**2 * float(np.sum((lost - error * possible) ** 2) / possible.sum() ** 2)
    if most > 1:
        factor = np.exp(half_width(variance, len(lost)) / error) if error else 1.0
        return error, float(error / factor), float(error * factor)
    return error, *wilson(error, error * (1 - error) / variance if variance > 1e-20 else len(lost))


def wilson(share: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    pull = Z**2 / trials
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low, high = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1).tolist()
    return min(low, share), max(high, share)
