"""One cohort's effects in standard deviations, on which scale they can be set beside another's."""

from typing import NamedTuple

import numpy as np

from steadyrank.measures.average_error import Z
from steadyrank.measures.pooling import deviates
from steadyrank.model.effects import Effects, Numbers


class Standard(NamedTuple):
    """All are NaN for a feature that was not tested."""

    effect: Numbers
    variance: Numbers
    p_value: Numbers


def standardised(effects: Effects, by_interval: bool = False) -> Standard:
    """The variance is the one that gives the effect y its own p-value: (y/z)².

    The plain variance would make a small cohort too sure of itself. The effect's interval gives the variance
    where the p-value is of something else: of detection, or of a test that disagrees with the effect. With
    `by_interval` it does so throughout.
    """
    from scipy.special import ndtr

    with np.errstate(divide="ignore", invalid="ignore"):
        effect = effects.effect / effects.sd
        half = np.minimum(effects.ci_high - effects.effect, effects.effect - effects.ci_low)
        plain, own = (half / Z / effects.sd) ** 2, (effect / deviates(effects.p_value)) ** 2
        is_own = np.isfinite(own) & (own > plain / 4) & np.isnan(effects.detection) & (not by_interval)
        variance = np.where(is_own, own, plain)
        p_value = np.where(is_own, effects.p_value, 2 * ndtr(-np.abs(effect) / np.sqrt(variance)))
    is_tested = np.isfinite(effect) & np.isfinite(variance) & (variance > 0) & ~np.isnan(effects.p_value)
    return Standard(*np.where(is_tested, [effect, variance, p_value], np.nan))
