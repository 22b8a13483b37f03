"""The lasso: the w that makes Σ|w| + C·Σ loss least, with a free intercept.

The loss is logistic, Cox's, or half the squared error. This is glmnet's problem at λ = 1/(C·n). Few features
ever matter, so the problem is solved on a small set of them, which grows until no other feature would enter.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel
from steadyrank.measures.models import cox

_ADDED_AT_LEAST = 50
_MOST_ROUNDS = 200
_MOST_SWEEPS = 5000

Array = NDArray[np.float64]


def coefficients(values: Array, target: Array, C: float, tol: float, logistic: bool) -> Array:
    """`values` has samples in rows, and centred features. A logistic target is 0 or 1.

    The result meets the conditions for the optimum to `tol`, as a share of the penalty.

    >>> x = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
    >>> coefficients(x, np.array([2.1, 1.9, -1.9, -2.1]), 1.0, 1e-9, False).round(6).tolist()
    [1.75, 0.0]
    """
    mean = float(target.mean())
    intercept = np.log(mean / (1 - mean)) if logistic else mean

    def solve(columns: Array, w: Array, goal: float) -> Array:
        nonlocal intercept
        intercept, residuals = _descend(columns, target, w, intercept, 1 / C, goal, logistic, _MOST_SWEEPS)
        return residuals

    return _on_growing_sets(values, target - mean, solve, 1 / C, tol)


def cox_coefficients(values: Array, times: cox.Times, C: float, tol: float) -> Array:
    """As `coefficients`, where the loss is the negative log of Cox's partial likelihood."""
    back = np.argsort(times.order)

    def solve(columns: Array, w: Array, goal: float) -> Array:
        ordered = columns[:, times.order]
        model = cox.Models.at(times, (w @ ordered)[None])
        for _ in range(50):
            (score,), (information,) = model.derivatives(ordered[None])
            worst = np.where(w, np.abs(score - np.sign(w) / C), np.abs(score) - 1 / C).max()
            if worst <= goal:
                break
            before = np.abs(w).sum() / C - model.likelihood()[0]
            change = _newton_step(information, score, w, 1 / C, max(goal / 2, worst / 20), _MOST_SWEEPS)
            for _ in range(30):
                model = cox.Models.at(times, ((w + change) @ ordered)[None])
                if np.abs(w + change).sum() / C - model.likelihood()[0] <= before * (1 + 1e-12):
                    break
                change /= 2
            w += change
        return (model.event - model.expected)[0, back]

    start = cox.Models.at(times, np.zeros((1, len(values))))
    return _on_growing_sets(values, (start.event - start.expected)[0, back], solve, 1 / C, tol)


def _on_growing_sets(
    values: Array, residuals: Array, solve: Callable[[Array, Array, float], Array], penalty: float, tol: float
) -> Array:
    """`solve` changes the coefficients of some features until they meet a goal, and gives the residuals."""
    w = np.zeros(values.shape[1])
    for _ in range(_MOST_ROUNDS):
        active, slopes = np.flatnonzero(w), residuals @ values
        excess = np.abs(slopes) - penalty
        excess[active] = np.abs(slopes[active] - penalty * np.sign(w[active]))
        worst = max(excess.max(), abs(residuals.sum()))
        if worst <= tol * penalty:
            break
        excess[active] = np.inf
        size = min(len(w), 2 * len(active) + _ADDED_AT_LEAST)
        chosen = np.flatnonzero(excess >= np.partition(excess, -size)[-size])
        own, goal = w[chosen], max(worst / 100, tol * penalty / 2)
        residuals = solve(np.ascontiguousarray(values[:, chosen].T), own, goal)
        w[chosen] = own
    w[np.abs(w) < 1e-12 * np.abs(w).max()] = 0  # What rounding gives the twin of a chosen feature.
    return w


@kernel
def _newton_step(
    information: Array, score: Array, w: Array, penalty: float, enough: float, sweeps: int
) -> Array:
    """The change of `w` that is best for the penalty and a quadratic loss, by coordinate descent."""
    aim, left = w.copy(), score.copy()
    for _ in range(sweeps):
        moved = 0.0
        for j in range(len(w)):
            if information[j, j] > 1e-12:
                pull = left[j] + information[j, j] * aim[j]
                change = np.sign(pull) * max(abs(pull) - penalty, 0.0) / information[j, j] - aim[j]
                if change:
                    aim[j] += change
                    moved = max(moved, abs(change) * information[j, j])
                    for i in range(len(w)):
                        left[i] -= change * information[j, i]
        if moved <= enough:
            break
    return aim - w


@kernel
def _descend(
    columns: Array,
    target: Array,
    w: Array,
    intercept: float,
    penalty: float,
    goal: float,
    logistic: bool,
    sweeps: int,
) -> tuple[float, Array]:
    """Newton steps, each found by coordinate descent. It changes `w`; it gives intercept and residuals."""
    features, samples = columns.shape
    residuals, weights, left = np.empty(samples), np.ones(samples), np.empty(samples)
    centred, weighted = np.empty((features, samples)), np.empty((features, samples))
    centres, curvatures, aim = np.empty(features), np.empty(features), np.empty(features)

    def settle(intercept: float) -> float:
        """Set the residuals and weights at `w`, and give the objective."""
        objective = 0.0
        left[:] = intercept
        for j in range(features):
            objective += penalty * abs(w[j])
            for i in range(samples):
                left[i] += w[j] * columns[j, i]
        for i in range(samples):
            if logistic:
                chance = 1 / (1 + np.exp(-left[i]))
                residuals[i], weights[i] = target[i] - chance, max(chance * (1 - chance), 1e-12)
                objective += np.log1p(np.exp(-abs(left[i]))) + max(left[i], 0.0) - target[i] * left[i]
            else:
                residuals[i] = target[i] - left[i]
                objective += residuals[i] * residuals[i] / 2
        return objective

    objective = settle(intercept)
    for _ in range(50):
        # Columns are centred by the weights, which takes the intercept out of the descent.
        total, shift = weights.sum(), residuals.sum() / weights.sum()
        worst = abs(shift * total)
        for j in range(features):
            centre, slope, curvature = 0.0, 0.0, 0.0
            for i in range(samples):
                centre += weights[i] * columns[j, i]
                slope += residuals[i] * columns[j, i]
            centres[j] = centre / total
            for i in range(samples):
                centred[j, i] = columns[j, i] - centres[j]
                weighted[j, i] = weights[i] * centred[j, i]
                curvature += weighted[j, i] * centred[j, i]
            curvatures[j], aim[j] = curvature, w[j]
            worst = max(worst, abs(slope - penalty * np.sign(w[j])) if w[j] else abs(slope) - penalty)
        if worst <= goal:
            break
        for i in range(samples):
            left[i] = residuals[i] - shift * weights[i]
        enough, everyone = max(goal / 2, worst / 20 if logistic else 0.0), True
        for _ in range(sweeps):
            moved = 0.0
            for j in range(features):
                if everyone or aim[j]:
                    pull = 0.0
                    for i in range(samples):
                        pull += centred[j, i] * left[i]
                    pull += curvatures[j] * aim[j]
                    change = np.sign(pull) * max(abs(pull) - penalty, 0.0) / curvatures[j] - aim[j]
                    if change:
                        aim[j] += change
                        moved = max(moved, abs(change) * curvatures[j])
                        for i in range(samples):
                            left[i] -= change * weighted[j, i]
            if everyone and moved <= enough:
                break
            everyone = moved <= enough
        for j in range(features):
            aim[j] -= w[j]
            w[j] += aim[j]
            shift -= centres[j] * aim[j]
        intercept += shift
        before, objective = objective, settle(intercept)
        for _ in range(30):
            if objective <= before * (1 + 1e-12):
                break
            shift /= 2
            intercept -= shift
            for j in range(features):
                aim[j] /= 2
                w[j] -= aim[j]
            objective = settle(intercept)
    return intercept, residuals
