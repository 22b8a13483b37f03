"""Rankers that fit one model to all features together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.ranked import Ranked
from steadyrank.analysis.rankers import ramps, svm_rfe
from steadyrank.analysis.training import Training
from steadyrank.measures.models import cox, lasso
from steadyrank.model.outcome import Classes, Survival


def by_svm(training: Training, *, C: float) -> Ranked:
    rows = training.shuffled_rows()
    w = svm_rfe.coefficients(training.standardised[rows], training.labels, C)
    return training.by_coefficients(rows, w, "SVM coefficient")


def by_rfe(training: Training, *, C: float) -> Ranked:
    return _by_elimination(training, C, svm_rfe.lightest, "SVM-RFE, last dropped first")


def by_erfe(training: Training, *, C: float) -> Ranked:
    return _by_elimination(training, C, svm_rfe.by_entropy, "entropy-based SVM-RFE, last dropped first")


def by_ramps(training: Training, *, C: float) -> Ranked:
    rows = training.shuffled_rows()
    weights = ramps.weights(training.standardised[rows], training.labels, C)
    return training.by_importance(rows, weights, "terminated-ramp weight")


def by_lasso(training: Training, *, C: float, tol: float) -> Ranked:
    rows, logistic = training.shuffled_rows(), isinstance(training.outcome, Classes)
    samples, targets = training.with_held_out(rows, []).T, training.target.T
    if isinstance(outcome := training.outcome, Survival):
        hazards = lasso.cox_coefficients(samples, cox.Times.of(outcome.time, outcome.event), C, tol)
        return training.by_coefficients(rows, hazards[:, None], "lasso coefficient")
    if len(targets) > 1:
        targets = np.vstack([1 - targets.sum(axis=0), targets])
    w = [lasso.coefficients(samples, np.ascontiguousarray(each), C, tol, logistic) for each in targets]
    return training.by_coefficients(rows, np.column_stack(w), "lasso coefficient")


def by_forest(training: Training, *, trees: int) -> Ranked:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    target: NDArray[Any]
    if isinstance(training.outcome, Classes):
        kind, target, importance = RandomForestClassifier, training.labels, "Gini importance"
    else:
        kind, target, importance = RandomForestRegressor, training.target[:, 0], "fall in squared error"
    rows = training.shuffled_rows()
    forest = kind(trees, max_features="sqrt", random_state=training.seed)
    forest.fit(training.standardised[rows].T, target)
    return training.by_importance(rows, forest.feature_importances_, importance)


def _by_elimination(training: Training, cost: float, step: svm_rfe.Step, rule: str) -> Ranked:
    rows = training.shuffled_rows()
    order = svm_rfe.eliminate(training.standardised[rows], training.labels, cost, step)
    places = training.spread(rows[order], np.arange(len(order), dtype=float))
    return training.ordered([places], rule, effects=training.effects)
