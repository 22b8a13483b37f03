"""From a fit to Student's t: limma's moderated one, with or without unequal variances, and Welch's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel
from steadyrank.measures.models.one_column import Fit
from steadyrank.measures.models.unequal_variances import Corrections
from steadyrank.measures.models.variance_prior import moderated_variances, rough_priors

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Estimates:
    """Effects with their variances and degrees of freedom: a row for each labelling."""

    effects: Numbers
    variances: Numbers
    freedom: Numbers
    lean: Numbers | float = 0.0
    """The correction of `skewness`, which the p-values and the intervals allow for."""

    def scores(self) -> NDArray[np.float32]:
        """The size of the normal deviate z that has about the same p-value (Wallace 1959).

        z = (8ν + 1)/(8ν + 3)·√(ν·ln(1 + t²/ν)). It is NaN for a feature that has no estimate.
        """
        ratios, factors = _wallace_terms(self.effects.ravel(), self.variances.ravel(), self.freedom.ravel())
        factors *= np.log(ratios, out=ratios)
        return np.sqrt(factors, out=factors).reshape(self.effects.shape)

    def p_values(self) -> Numbers:
        from scipy.special import stdtr

        with np.errstate(divide="ignore", invalid="ignore"):
            sizes = np.abs(self.effects) / np.sqrt(self.variances)
            sizes = np.where(self.lean * self.effects < 0, 1 / (1 / sizes + np.abs(self.lean)), sizes)
        return 2 * stdtr(self.freedom, -sizes)

    def interval(self) -> tuple[Numbers, Numbers]:
        """The ends of each 95% interval. Under a great lean, one end is infinite."""
        from scipy.special import stdtrit

        distinct, which = np.unique(self.freedom, return_inverse=True)
        quantiles, errors = stdtrit(distinct, 0.975)[which.ravel()], np.sqrt(self.variances)
        quantiles = quantiles.reshape(errors.shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            below, above = (
                errors / np.maximum(1 / quantiles - np.maximum(side * self.lean, 0), 0) for side in (-1, 1)
            )
        return self.effects - below, self.effects + above


def moderated(fit: Fit, means: Numbers | None = None, rough: bool = False) -> tuple[Numbers, Numbers]:
    """limma's posterior variances of the values, and their degrees of freedom. `means` give it a trend.

    With `rough`, the prior may be found in single precision.
    """
    freedom, features = fit.by_feature(fit.shapes[0]), fit.squares.shape[1]
    is_plain = rough and means is None and freedom.shape[1] == 1 and freedom.min() > 0
    found = rough_priors(fit.squares, freedom.max()) if is_plain else None
    if found is None:
        own = zip(fit.squares, np.broadcast_to(freedom, fit.squares.shape), strict=True)
        each, sizes = zip(*(moderated_variances(*row, means) for row in own), strict=True)
        variances, weights = np.array(each), np.array(sizes)[:, None]
    else:
        priors, weights = np.array(found)[:, :, None]
        variances = fit.squares + weights * priors
        variances *= 1 / (weights + freedom)
    return variances, np.minimum(freedom + weights, freedom.mean(axis=1, keepdims=True) * features)


def pooled(fit: Fit, variances: Numbers, freedom: Numbers, found: Corrections) -> Estimates:
    """The moderated t with its corrections."""
    spread = fit.by_feature(fit.shapes[2])
    return Estimates(
        fit.effects, *_corrected(variances, spread, freedom, found.kinds, found.factors, found.doubts)
    )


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
    freedom: Numbers,
    kinds: NDArray[np.int32],
    factors: Numbers,
    doubts: Numbers,
) -> tuple[Numbers, Numbers]:
    errors, corrected = np.empty(kinds.shape), np.empty(kinds.shape)
    for row in range(len(kinds)):
        if spread.shape[1] == 1:  # Features of one kind then share all but their variance.
            scales, shared = spread[row, 0] * factors[row], 1 / (1 / freedom[row, 0] + doubts[row])
            for at in range(kinds.shape[1]):
                kind = np.uint32(kinds[row, at])
                errors[row, at], corrected[row, at] = variances[row, at] * scales[kind], shared[kind]
        else:
            errors[row] = variances[row] * spread[row] * factors[row][kinds[row]]
            corrected[row] = 1 / (1 / freedom[row] + doubts[row][kinds[row]])
    return errors, corrected


@kernel
def _wallace_terms(
    effects: Numbers, variances: Numbers, freedom: Numbers
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """1 + t²/ν, and what its logarithm is multiplied by. Past 1,000 degrees of freedom, t is as good as z."""
    ratios, factors = np.empty(len(effects), np.float32), np.empty(len(effects), np.float32)
    for at in range(len(effects)):
        nu = np.float32(1000.0 if freedom[at] > 1000 else freedom[at])
        ratios[at] = 1 + effects[at] * effects[at] / (variances[at] * np.float64(nu))
        share = (np.float32(8) * nu + np.float32(1)) / (np.float32(8) * nu + np.float32(3))
        factors[at] = share * share * nu
    return ratios, factors
