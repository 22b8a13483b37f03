"""Allowing for two classes that differ in variance. The rule is steadyrank's own; see docs/all-samples.md.

Side g of a fit has the variance v_g on d_g degrees of freedom, and adds A_g·σ_g² to the effect's variance.
The true ratio ρ = σ₁²/σ₀² gets a prior on a grid, fitted by EM to all features' v₁/v₀, which is ρ·F(d₁, d₀).
Given ρ, the logarithm of the effect's true variance over the pooled one is

    f(ρ) = log[(ρ·A₁ + A₀)/(A₁ + A₀) · (d₁·v₁/ρ + d₀·v₀)/(d₁·v₁ + d₀·v₀)].

The pooled variance is multiplied by exp(E f) over the feature's posterior, and Var f / 2 is added to the
reciprocal of its degrees of freedom.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel
from steadyrank.measures.models.one_column import Fit

Numbers = NDArray[np.float64]

_LOG_RATIOS = np.linspace(-4, 4, 17)
_BINS = 200
_CENTRES = np.arange(_BINS) * 0.1 - 9.95
"""An observed log ratio counts as the centre of its bin, so that features without gaps share the work."""
_EDGES = np.exp(_CENTRES[1:] - 0.05)
_STEPS = 40
_MOST_GAPPED_FOR_THE_PRIOR = 500
_NO_FREEDOM = 1e-6


@dataclass(frozen=True, eq=False)
class Corrections:
    """Arrays with a row for each labelling. `kinds` says which column of the others each feature has."""

    kinds: NDArray[np.int32]
    factors: Numbers
    """exp(E f)."""
    doubts: Numbers
    """Var f / 2."""
    typical_ratios: Numbers
    """The geometric mean of ρ under each labelling's prior."""


def none(fit: Fit) -> Corrections:
    """The corrections of a model with one variance, which change nothing."""
    ones = np.ones((len(fit.effects), 1))
    return Corrections(np.zeros(fit.effects.shape, np.int32), ones, 0 * ones, ones[:, 0])


def corrections(fit: Fit) -> Corrections:
    freedom, case_freedom = fit.shapes[:2]
    is_told = np.minimum(case_freedom, freedom - case_freedom) > _NO_FREEDOM
    with np.errstate(divide="ignore", invalid="ignore"):
        # Where one side has no residual, the ratio plays no part in the likelihood or in f.
        odds = fit.by_feature(np.where(is_told, (freedom - case_freedom) / case_freedom, 1.0))
    gapped = freedom.shape[1] - 1
    kinds, weights = _binned(fit.case_squares, fit.squares, odds, _EDGES, fit.effects.shape[1] - gapped)
    tables = np.array([_shared_tables(*shape) for shape in fit.shapes[:, :, 0].T.round(12).tolist()])
    if gapped:
        own = _tables(_CENTRES[kinds[:, -gapped:]], *fit.shapes[:, :, 1:, None])
        tables, kinds[:, -gapped:] = np.concatenate([tables, np.stack(own, 1)], 2), _BINS + np.arange(gapped)
        step = -(-gapped // _MOST_GAPPED_FOR_THE_PRIOR)
        counts = is_told[:, 1:] & (fit.squares[:, -gapped:] > 0) & (np.arange(gapped) % step == 0)
        weights = np.hstack([weights, step * counts])
    mean, variance, priors = _posteriors(tables, weights, _STEPS)
    return Corrections(kinds, np.exp(mean), variance / 2, np.exp(priors @ _LOG_RATIOS))


@lru_cache(maxsize=8)
def _shared_tables(*shape: float) -> tuple[Numbers, Numbers]:
    """Without covariates, every labelling has the same shape."""
    return _tables(_CENTRES, *map(np.array, shape))


def _tables(
    observed: Numbers, freedom: Numbers, d1: Numbers, spread: Numbers, a1: Numbers
) -> tuple[Numbers, Numbers]:
    """The likelihood and f, with a row for each observed log ratio and a column for each true one."""
    d1, d0 = np.maximum(d1, _NO_FREEDOM**2), np.maximum(freedom - d1, _NO_FREEDOM**2)
    ratio, true = np.exp(observed)[..., None], np.exp(_LOG_RATIOS)
    pooled = np.log(d1 * ratio / true + d0)
    logs = d1 / 2 * (observed[..., None] - _LOG_RATIOS) - (d1 + d0) / 2 * pooled
    with np.errstate(divide="ignore", invalid="ignore"):
        f = np.log(1 + (true - 1) * (a1 / spread)) + pooled - np.log(d1 * ratio + d0)
    return np.exp(logs - logs.max(axis=-1, keepdims=True)), f


@kernel
def _binned(
    case_squares: Numbers, squares: Numbers, odds: Numbers, edges: Numbers, counted: int
) -> tuple[NDArray[np.int32], Numbers]:
    """Each feature's bin of v₁/v₀, and each bin's number of the first `counted` features that vary."""
    features, last, is_shared = squares.shape[1], len(edges), odds.shape[1] == 1
    ratios, kinds = np.empty(features), np.empty(squares.shape, np.int32)
    seen, bounds = np.zeros((len(squares), last + 1), np.int32), np.append(edges, np.nan)
    # A number's bits are nearly its logarithm, and up to 0.06 too low. That finds the bin or the one below.
    bits, unit, one = ratios.view(np.int32)[1::2], np.float32(10 * np.log(2.0) / 2**20), np.int32(1023 << 20)
    for row in range(len(squares)):
        cases, every, own, counts = case_squares[row], squares[row], kinds[row], seen[row]
        for at in range(features):
            ratio = cases[at] / (every[at] - cases[at]) * (odds[row, 0] if is_shared else odds[row, at])
            ratios[at] = ratio if ratio > 0 else (0.0 if ratio == 0 else 1.0)
        for at in range(features):
            place = np.float32(np.int32(bits[at] - one)) * unit + np.float32(99.9)
            own[at] = np.int32(min(max(place, np.float32(0)), np.float32(last)))
        for at in range(features):
            kind = np.uint32(own[at]) + np.uint32(ratios[at] >= bounds[np.uint32(own[at])])
            own[at] = kind
            counts[kind] += (every[at] > 0) & (at < counted)
    return kinds, seen.astype(np.float64)


@kernel
def _posteriors(tables: Numbers, weights: Numbers, steps: int) -> tuple[Numbers, Numbers, Numbers]:
    """Fit each labelling's prior to its weighted kinds. It gives f's means and variances, and the priors."""
    labellings, _, kinds, points = tables.shape
    mean, variance = np.empty((labellings, kinds)), np.empty((labellings, kinds))
    priors = np.full((labellings, points), 1 / points)
    for row in range(labellings):
        likelihood, f, prior, used = tables[row, 0], tables[row, 1], priors[row], np.flatnonzero(weights[row])
        by_point, shares = likelihood[used].T.copy(), weights[row][used] / weights[row].sum()
        pulls = np.empty(len(used))
        for _ in range(steps if len(used) else 0):
            pulls[:] = 1e-300
            for point in range(points):
                for at in range(len(used)):
                    pulls[at] += by_point[point, at] * prior[point]
            for at in range(len(used)):
                pulls[at] = shares[at] / pulls[at]
            for point in range(points):
                total = 0.0
                for at in range(len(used)):
                    total += by_point[point, at] * pulls[at]
                prior[point] = max(prior[point] * total, 1e-100)
        for kind in range(kinds):
            chance = first = second = 0.0
            for point in range(points):
                each, value = likelihood[kind, point] * prior[point], f[kind, point]
                chance, first, second = chance + each, first + each * value, second + each * value * value
            mean[row, kind], variance[row, kind] = (
                first / chance,
                max(second / chance - (first / chance) ** 2, 0.0),
            )
    return mean, variance, priors
