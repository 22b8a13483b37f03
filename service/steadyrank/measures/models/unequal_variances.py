"""Allowing for two classes that differ in variance. The rule is steadyrank's own; see docs/selection.md.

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
_STEPS = 40
_MOST_GAPPED_FOR_THE_PRIOR = 500
_NO_FREEDOM = 1e-6


@dataclass(frozen=True, eq=False)
class Corrections:
    """`rows` says which entry of `factors` and `doubts` each feature has."""

    rows: NDArray[np.int32]
    factors: Numbers
    """exp(E f)."""
    doubts: Numbers
    """Var f / 2."""
    typical_ratio: float = 1.0
    """The geometric mean of ρ under the prior."""


def none(fit: Fit) -> Corrections:
    """Those of a model with one variance."""
    return Corrections(np.zeros(len(fit.effects), np.int32), np.ones(1), np.zeros(1))


def corrections(fit: Fit) -> Corrections:
    freedom, case_freedom = fit.shapes[:2]
    is_told = np.minimum(case_freedom, freedom - case_freedom) > _NO_FREEDOM
    with np.errstate(divide="ignore", invalid="ignore"):
        # Where one side has no residual, the ratio plays no part in the likelihood or in f.
        odds = np.where(is_told, (freedom - case_freedom) / case_freedom, 1.0)
    rows, seen = _binned(fit.case_squares, fit.squares, fit.by_feature(odds), np.exp(_CENTRES[1:] - 0.05))
    likelihood, f = _shared_tables(*fit.shapes[:, 0].round(12).tolist())
    weights = np.ones(0)
    if gapped := len(freedom) - 1:
        seen -= np.bincount(rows[-gapped:][fit.squares[-gapped:] > 0], minlength=_BINS)
        own = _tables(_CENTRES[rows[-gapped:]], *fit.shapes[:, 1:, None])
        likelihood, f = np.vstack([likelihood, own[0]]), np.vstack([f, own[1]])
        rows[-gapped:] = _BINS + np.arange(gapped)
        step, weights = -(-gapped // _MOST_GAPPED_FOR_THE_PRIOR), np.zeros(gapped)
        weights[::step] = step * (is_told[1:] & (fit.squares[-gapped:] > 0))[::step]
    mean, variance, prior = _posterior(likelihood, f, np.append(seen, weights), _STEPS)
    return Corrections(rows, np.exp(mean), variance / 2, float(np.exp(prior @ _LOG_RATIOS)))


@lru_cache(maxsize=8)
def _shared_tables(*shape: float) -> tuple[Numbers, Numbers]:
    """Without covariates, every labelling has the same shape."""
    return _tables(_CENTRES, *map(np.array, shape))


def _tables(
    observed: Numbers, freedom: Numbers, d1: Numbers, spread: Numbers, a1: Numbers
) -> tuple[Numbers, Numbers]:
    """The likelihood and f, with a row for each observed log ratio and a column for each true one."""
    d1, d0 = np.maximum(d1, _NO_FREEDOM**2), np.maximum(freedom - d1, _NO_FREEDOM**2)
    ratio, true = np.exp(observed)[:, None], np.exp(_LOG_RATIOS)
    pooled = np.log(d1 * ratio / true + d0)
    logs = d1 / 2 * (observed[:, None] - _LOG_RATIOS) - (d1 + d0) / 2 * pooled
    with np.errstate(divide="ignore", invalid="ignore"):
        f = np.log(1 + (true - 1) * (a1 / spread)) + pooled - np.log(d1 * ratio + d0)
    return np.exp(logs - logs.max(axis=1, keepdims=True)), f


@kernel
def _binned(
    case_squares: Numbers, squares: Numbers, odds: Numbers, edges: Numbers
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Each feature's bin of v₁/v₀, and how many that vary each bin has. `edges` lie between the bins."""
    ratios, rows = np.empty(len(squares)), np.empty(len(squares), np.int32)
    seen, last = np.zeros(len(edges) + 1, np.int64), len(edges)
    for at in range(len(squares)):
        ratio = case_squares[at] / (squares[at] - case_squares[at]) * odds[at if len(odds) > 1 else 0]
        ratios[at] = ratio if ratio == ratio else 1.0
    # A number's bits are nearly its logarithm, and up to 0.06 too low. That finds the bin or the one below.
    bits, unit, one = ratios.view(np.int64), np.log(2.0) / 2.0**52, 1023 << 52
    for at in range(len(squares)):
        row = int(min(max(((bits[at] - one) * unit + 10) * 10, 0.0), last))
        row += row < last and ratios[at] >= edges[min(row, last - 1)]
        rows[at] = row
        seen[row] += squares[at] > 0
    return rows, seen


@kernel
def _posterior(
    likelihood: Numbers, f: Numbers, weights: Numbers, steps: int
) -> tuple[Numbers, Numbers, Numbers]:
    """Fit the prior to the weighted rows, and give each row's mean and variance of f, and the prior."""
    points, used = likelihood.shape[1], np.flatnonzero(weights)
    prior, pull, total = np.full(points, 1 / points), np.empty(points), weights.sum()
    for _ in range(steps if len(used) else 0):
        pull[:] = 0.0
        for row in used:
            chance = 1e-300
            for at in range(points):
                chance += likelihood[row, at] * prior[at]
            share = weights[row] / total / chance
            for at in range(points):
                pull[at] += share * likelihood[row, at]
        prior *= pull
    mean, variance = np.empty(len(f)), np.empty(len(f))
    for one in range(len(f)):
        chance = first = second = 0.0
        for at in range(points):
            each = likelihood[one, at] * (prior[at] + 1e-300)
            chance, first, second = chance + each, first + each * f[one, at], second + each * f[one, at] ** 2
        mean[one] = first / chance
        variance[one] = max(second / chance - mean[one] ** 2, 0.0)
    return mean, variance, prior
