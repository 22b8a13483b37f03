"""Allowing for skewed values whose classes differ in spread. The rule is steadyrank's own.

In a small class of right-skewed values, a low mean goes with a low variance, so t has a long tail on the
left. Shuffles show that much, but not how it grows when that class also has the greater spread. The
effect b = Σ a_i·y_i has the skewness

    κ(ρ) = γ·Σ a_i³σ_i³ / (Σ a_i²σ_i²)^(3/2),

for values of skewness γ whose variances are ρ on the case side and 1 on the other. Where |γ| is over 1.5 and
κ(ρ) lies beyond κ(1), a t of the other sign than κ becomes t / (1 + |λ·t|), with the lean
λ = 0.6·(κ(ρ) − κ(1)). The 0.6 was chosen on simulated log-normal values.
"""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_SKEWED = 1.5
_STRENGTH = 0.6
_MOST_FEATURES = 2000
_FEWEST_SAMPLES = 8


def lean(values: Numbers, features: NDArray[np.intp], design: Numbers, variance_ratio: float) -> float:
    """λ for these features, or 0. Samples are in rows, and the design's last column is 0 or 1."""
    is_case = design[:, -1] == 1
    larger = is_case if 2 * is_case.sum() > len(is_case) else ~is_case
    if larger.sum() < _FEWEST_SAMPLES:
        return 0.0
    inverse, some = np.linalg.pinv(design), values[:, features[:: -(-len(features) // _MOST_FEATURES)]]
    # A gap gets the feature's mean, which lessens its skewness a little.
    seen = ~np.isnan(some)
    some = np.where(seen, some - some.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1), 0)
    residuals = (some - design @ (inverse @ some))[larger]
    squares, size = np.mean(residuals**2, axis=0), len(residuals)
    if not (varies := squares > 1e-20 * np.mean(some**2, axis=0)).any():
        return 0.0
    skewness = np.mean(np.mean(residuals**2 * residuals, axis=0)[varies] / squares[varies] ** 1.5)
    skewness *= np.sqrt(size * (size - 1)) / (size - 2)

    def of_effect(ratio: float) -> float:
        terms = inverse[-1] * np.where(is_case, np.sqrt(ratio), 1)
        return float(skewness * np.sum(terms**3) / np.sum(terms**2) ** 1.5)

    unequal, equal = of_effect(variance_ratio), of_effect(1)
    is_beyond = abs(skewness) > _SKEWED and unequal * (unequal - equal) > 0 and abs(unequal) > abs(equal)
    return _STRENGTH * (unequal - equal) if is_beyond else 0.0
