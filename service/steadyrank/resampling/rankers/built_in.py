"""The built-in rankers. A new one is a function here and a line in `RANKERS`."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from steadyrank.inputs.rankings.ordering import rank_by
from steadyrank.measures.extreme import score
from steadyrank.measures.random_keys import random_keys
from steadyrank.model.ranking import Ranking
from steadyrank.resampling.rankers import ramps, svm_rfe
from steadyrank.resampling.training import Training

SVM_COST = 100.0

# liblinear has one random generator for the whole process, and a Dask worker runs several threads.
_liblinear = threading.Lock()


def by_t(training: Training) -> Ranking:
    statistic = _t_or_f(training)
    return rank_by(
        training.run,
        training.features,
        [-np.abs(statistic)],
        "Welch's t, largest size first" if len(training.classes) == 2 else "F, highest first",
        scores=statistic,
        effects=statistic if len(training.classes) == 2 else None,
    )


def by_extreme(training: Training) -> Ranking:
    once = np.unique(training.samples, return_index=True)[1]
    found = score.score(training.values[:, once], training.labels[once])
    statistic = _t_or_f(training)
    return rank_by(
        training.run,
        training.features,
        [np.where(training.varying, found.key, np.nan), -np.abs(statistic)],
        "the extreme score's p_class, lowest first",
        scores=np.exp(found.log_p_class),
        effects=training.effects,
    )


def by_svm(training: Training, *, C: float) -> Ranking:
    rows = _shuffled_rows(training)
    w = svm_rfe.coefficients(training.standardised[rows], training.labels, C)
    return training.by_coefficients(rows, w, "SVM coefficient")


def by_rfe(training: Training, *, C: float) -> Ranking:
    return _by_elimination(training, C, svm_rfe.lightest, "SVM-RFE, last dropped first")


def by_erfe(training: Training, *, C: float) -> Ranking:
    return _by_elimination(training, C, svm_rfe.by_entropy, "entropy-based SVM-RFE, last dropped first")


def by_ramps(training: Training, *, C: float) -> Ranking:
    rows = _shuffled_rows(training)
    weights = ramps.weights(training.standardised[rows], training.labels, C)
    return training.by_importance(rows, weights, "terminated-ramp weight")


def by_lasso(training: Training, *, C: float, tol: float, intercept_scaling: float, max_iter: int) -> Ranking:
    from sklearn.linear_model import LogisticRegression

    rows = _shuffled_rows(training)
    samples = training.standardised[rows].T
    model = LogisticRegression(
        C=C,
        l1_ratio=1,
        solver="liblinear",
        tol=tol,
        intercept_scaling=intercept_scaling,
        max_iter=max_iter,
        random_state=training.seed,
    )
    against_rest = [1] if len(training.classes) == 2 else range(len(training.classes))
    with _liblinear:
        w = np.column_stack([model.fit(samples, training.labels == each).coef_[0] for each in against_rest])
    return training.by_coefficients(rows, w, "lasso coefficient")


def by_forest(training: Training, *, trees: int) -> Ranking:
    from sklearn.ensemble import RandomForestClassifier

    rows = _shuffled_rows(training)
    forest = RandomForestClassifier(trees, random_state=training.seed)
    forest.fit(training.standardised[rows].T, training.labels)
    return training.by_importance(rows, forest.feature_importances_, "Gini importance")


@dataclass(frozen=True)
class BuiltIn:
    rank: Callable[..., Ranking]
    settings: Mapping[str, float] = field(default_factory=dict)
    """Its keyword arguments, all of which the recipe records. The user may set `C`."""
    classifier: str = "svm"
    """What the test errors are measured with."""


RANKERS = {
    "t": BuiltIn(by_t),
    "extreme": BuiltIn(by_extreme),
    "svm-1rfe": BuiltIn(by_svm, {"C": SVM_COST}),
    "svm-rfe": BuiltIn(by_rfe, {"C": SVM_COST}),
    "svm-erfe": BuiltIn(by_erfe, {"C": SVM_COST}),
    "trsvm-1rfe": BuiltIn(by_ramps, {"C": SVM_COST}, classifier="trsvm"),
    # liblinear penalises the intercept like a feature; on a larger scale it pays next to nothing.
    "lasso": BuiltIn(by_lasso, {"C": 1.0, "tol": 1e-5, "intercept_scaling": 10.0, "max_iter": 1000}),
    "forest": BuiltIn(by_forest, {"trees": 500}),
}


def _t_or_f(training: Training) -> NDArray[np.float64]:
    """Welch's t of the second class against the first, or the one-way F. Missing values are left out."""
    parts = [training.values[:, training.labels == label] for label in range(len(training.classes))]
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.array([np.sum(~np.isnan(part), axis=1) for part in parts])
        means = np.array([np.nansum(part, axis=1) for part in parts]) / sizes
        squares = np.array(
            [np.nansum((part.T - mean) ** 2, 0) for part, mean in zip(parts, means, strict=True)]
        )
        if len(parts) == 2:
            statistic = (means[1] - means[0]) / np.sqrt(np.sum(squares / (sizes * (sizes - 1)), axis=0))
        else:
            present = np.count_nonzero(sizes, axis=0)  # A class with no value is left out of that feature.
            overall = np.nansum(sizes * means, axis=0) / sizes.sum(0)
            between = np.where(present > 1, np.nansum(sizes * (means - overall) ** 2, axis=0), np.nan)
            statistic = between / (present - 1) / (squares.sum(0) / (sizes.sum(0) - present))
    return np.where(training.varying, statistic, np.nan)


def _shuffled_rows(training: Training) -> NDArray[np.intp]:
    """The varying features, in an order drawn for this run.

    Of two equal features a solver favours the first. In the file's order, or the alphabet's, that would
    be the same one in every run, and pass for stability.
    """
    by_name = np.argsort(training.features, kind="stable")
    rows = by_name[np.argsort(random_keys(len(by_name), training.seed, "features"))]
    return rows[training.varying[rows]]


def _by_elimination(training: Training, cost: float, step: svm_rfe.Step, rule: str) -> Ranking:
    rows = _shuffled_rows(training)
    order = svm_rfe.eliminate(training.standardised[rows], training.labels, cost, step)
    places = training.spread(rows[order], np.arange(len(order), dtype=float))
    return rank_by(training.run, training.features, [places], rule, effects=training.effects)
