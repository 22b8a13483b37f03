"""From a fit to Student's t: limma's moderated one, with or without unequal variances, and Welch's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel
from steadyrank.measures.models.one_column import Fit
from steadyrank.measures.models.unequal_variances import Corrections
from steadyrank.measures.models.variance_prior import moderated_variances, plain_prior

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each feature's effect, with the variance and the degrees of freedom of that."""

    effects: Numbers
    variances: Numbers
    freedom: Numbers
    lean: float = 0.0
    """The correction of `skewness`, which the p-values and the intervals allow for."""

    def scores(self) -> NDArray[np.float32]:
        """The size of the normal deviate z that has about the same p-value (Wallace 1959).

        z = (8ν + 1)/(8ν + 3)·√(ν·ln(1 + t²/ν)). It is NaN for a feature that has no estimate.
        """
        ratios, factors = _wallace_terms(self.effects, self.variances, self.freedom)
        return np.sqrt(np.log(ratios, out=ratios) * factors, out=ratios)

    def p_values(self) -> Numbers:
        from scipy.special import stdtr

        with np.errstate(divide="ignore", invalid="ignore"):
            sizes = np.abs(self.effects) / np.sqrt(self.variances)
            sizes = np.where(self.lean * self.effects < 0, 1 / (1 / sizes + abs(self.lean)), sizes)
        return 2 * stdtr(self.freedom, -sizes)

    def interval(self) -> tuple[Numbers, Numbers]:
        """The ends of each 95% interval. Under a great lean, one end is infinite."""
        from scipy.special import stdtrit

        distinct, which = np.unique(self.freedom, return_inverse=True)
        quantiles, errors = stdtrit(distinct, 0.975)[which], np.sqrt(self.variances)
        with np.errstate(divide="ignore", invalid="ignore"):
            below, above = (
                errors / np.maximum(1 / quantiles - max(side * self.lean, 0), 0) for side in (-1, 1)
            )
        return self.effects - below, self.effects + above


def moderated(fit: Fit, means: Numbers | None = None) -> tuple[Numbers, Numbers]:
    """limma's posterior variances of the values, and their degrees of freedom. `means` give it a trend."""
    freedom = fit.by_feature(fit.shapes[0])
    if (
        len(freedom) == 1
        and freedom[0] > 0
        and means is None
        and (prior := plain_prior(fit.squares, freedom[0]))
    ):
        variance, weight = prior
        variances = (fit.squares + weight * variance) * (1 / (weight + freedom[0]))
    else:
        variances, weight = moderated_variances(fit.squares, freedom + np.zeros(len(fit.squares)), means)
    return variances, np.minimum(freedom + weight, freedom.mean() * len(variances))


def pooled(
    fit: Fit, variances: Numbers, freedom: Numbers, found: Corrections, shift: float = 0.0
) -> Estimates:
    """The moderated t with its corrections. `shift` is taken from every effect."""
    spread = fit.by_feature(fit.shapes[2])
    errors, corrected = _corrected(variances, spread, 1 / freedom, found.rows, found.factors, found.doubts)
    return Estimates(fit.effects - shift if shift else fit.effects, errors, corrected)


def welch(fit: Fit) -> Estimates:
    """Welch's t with Satterthwaite's degrees of freedom, from a fit with no covariate but the intercept."""
    freedom, d1, spread, a1 = map(fit.by_feature, fit.shapes)
    with np.errstate(divide="ignore", invalid="ignore"):
        d1, d0 = (np.where(each > 0.5, each, np.nan) for each in (d1, freedom - d1))
        one, other = fit.case_squares * (a1 / d1), (fit.squares - fit.case_squares) * ((spread - a1) / d0)
        both = one + other
        return Estimates(
            fit.effects, both, np.where(both > 0, both**2 / (one**2 / d1 + other**2 / d0), d1 + d0)
        )


@kernel
def _corrected(
    variances: Numbers,
    spread: Numbers,
    doubt: Numbers,
    rows: NDArray[np.int32],
    factors: Numbers,
    more: Numbers,
) -> tuple[Numbers, Numbers]:
    errors, freedom = np.empty(len(rows)), np.empty(len(rows))
    for at in range(len(rows)):
        own, row = at if len(spread) > 1 else 0, np.uint32(rows[at])
        errors[at], freedom[at] = variances[at] * spread[own] * factors[row], doubt[own] + more[row]
    for at in range(len(rows)):
        freedom[at] = 1 / freedom[at]
    return errors, freedom


@kernel
def _wallace_terms(
    effects: Numbers, variances: Numbers, freedom: Numbers
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """1 + t²/ν, and what its logarithm is multiplied by. Past 1,000 degrees of freedom, t is as good as z."""
    ratios, factors = np.empty(len(effects), np.float32), np.empty(len(effects), np.float32)
    for at in range(len(effects)):
        nu = np.float32(1000.0 if freedom[at] > 1000 else freedom[at])
        ratios[at] = 1 + effects[at] * effects[at] / (variances[at] * nu)
        share = (np.float32(8) * nu + np.float32(1)) / (np.float32(8) * nu + np.float32(3))
        factors[at] = share * share * nu
    return ratios, factors
