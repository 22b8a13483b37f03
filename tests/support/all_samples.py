"""The test on all samples as docs/all-samples.md defines it, feature by feature, and a way to run ours."""

import numpy as np
from scipy import optimize, special, stats

from steadyrank.analysis.all_samples.testing import on_all_samples
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from tests.support import data

RATIOS = np.exp(np.arange(-8, 9) / 2)


def on_all(matrix, ranker="limma", seed=0, **question):
    cohort = data.cohort(matrix, **question)
    measurements = Measurements.for_cohort(matrix, cohort)
    return on_all_samples(measurements, cohort, RANKERS[ranker].test, seed, 0, Workers(1))


def literal(values, design):
    """Effects, standard errors and degrees of freedom. The design's last column is 0 or 1."""
    effects, v1, v0, d1, d0, a1, a0 = _fits(values, design)
    variances, freedom = _moderated((d1 * v1 + d0 * v0) / (d1 + d0), np.round(d1 + d0))
    observed = np.exp((np.floor(10 * np.log(v1 / v0)) + 0.5) / 10)[:, None]
    d1, d0, a1, a0 = (each[:, None] for each in (d1, d0, a1, a0))
    likelihood, prior = stats.f.pdf(observed / RATIOS, d1, d0) / RATIOS, np.ones(len(RATIOS))
    for _ in range(41):
        posterior = prior * likelihood / (prior * likelihood).sum(axis=1, keepdims=True)
        prior = posterior.mean(axis=0)
    f = np.log((RATIOS * a1 + a0) / (a1 + a0) * (d1 * observed / RATIOS + d0) / (d1 * observed + d0))
    mean = np.average(f, axis=1, weights=posterior)
    spread = np.average((f - mean[:, None]) ** 2, axis=1, weights=posterior)
    return effects, np.sqrt(variances * (a1 + a0)[:, 0] * np.exp(mean)), 1 / (1 / freedom + spread / 2)


def _fits(values, design):
    rows = []
    for row in values:
        x, y = design[~np.isnan(row)], row[~np.isnan(row)]
        solver = np.linalg.solve(x.T @ x, x.T)
        errors, free = y - x @ solver @ y, 1 - np.diag(x @ solver)
        sides = [x[:, -1] == 1, x[:, -1] == 0]
        rows.append(
            [
                solver[-1] @ y,
                *(np.sum(errors[side] ** 2) / free[side].sum() for side in sides),
                *(free[side].sum() for side in sides),
                *(np.sum(solver[-1, side] ** 2) for side in sides),
            ]
        )
    return np.transpose(rows)


def _moderated(variances, freedom):
    """Smyth (2004), section 6.2."""
    e = np.log(variances) - special.digamma(freedom / 2) + np.log(freedom / 2)
    excess = e.var(ddof=1) - special.polygamma(1, freedom / 2).mean()
    d0 = optimize.brentq(lambda d: special.polygamma(1, d / 2) - excess, 0.01, 1e6, xtol=1e-13)
    prior = np.exp(e.mean() + special.digamma(d0 / 2) - np.log(d0 / 2))
    return (d0 * prior + freedom * variances) / (d0 + freedom), d0 + freedom
