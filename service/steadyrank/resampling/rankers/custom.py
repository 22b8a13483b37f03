"""The user's own rankers: a function, or a scikit-learn estimator."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.inputs import Reading, runs_from_value
from steadyrank.inputs.rankings.ordering import rank_by
from steadyrank.inputs.tables.known_columns import Role, has_role
from steadyrank.model.names import check_distinct
from steadyrank.model.ranking import Ranking
from steadyrank.resampling.classifiers import seeded_copy
from steadyrank.resampling.training import Training

Best = Literal["high", "low", "abs"]


def by_function(
    training: Training, *, function: Callable[..., Any], best: Best | None, standardise: bool
) -> Ranking:
    """``function(X, y)`` gives a score for each feature, or feature names, best first."""
    classes = pd.Series(training.classes[training.labels], index=training.samples, name="class")
    seed = {"seed": training.seed} if "seed" in inspect.signature(function).parameters else {}
    result = function(_frame(training, standardise), classes, **seed)
    if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[0]) == 1:
        # (scores, p-values), as scikit-learn's and SciPy's tests give. A signed one counts by its size.
        result = result[0]
        best = best or ("abs" if np.any(np.less(result, 0)) else "high")
    if isinstance(result, pd.DataFrame) or (
        isinstance(result, pd.Series) and has_role(str(result.name), Role.P_VALUE, Role.ADJUSTED, Role.RANK)
    ):
        return _by_table(training, result, best)
    if isinstance(result, Mapping):
        result = pd.Series(result)
    if np.ndim(result) != 1:
        raise InputError(
            f"The ranker gave a {type(result).__name__} for {training.run}. It must give one score for each "
            "feature (an array, or a Series by name), or a list of feature names, best first."
        )
    if all(isinstance(each, str) for each in result):
        rows = _rows(training, list(result))
        places = training.spread(rows, np.arange(len(rows), dtype=float))
        return rank_by(training.run, training.features, [places], "list order", effects=training.effects)
    return _by_scores(training, result, best)


def by_estimator(training: Training, *, estimator: Any, standardise: bool) -> Ranking:
    """Fit a copy of the estimator, and rank by what it learnt."""
    from sklearn.base import is_classifier, is_regressor
    from sklearn.pipeline import Pipeline

    if is_regressor(estimator) and len(training.classes) > 2:
        raise InputError(f"{type(estimator).__name__} is a regressor, which suits two classes only.")
    target = training.classes[training.labels] if is_classifier(estimator) else training.labels
    model = seeded_copy(estimator, training.seed).fit(_frame(training, standardise), target)
    names = training.features
    while hasattr(model, "best_estimator_") or isinstance(model, Pipeline):
        if isinstance(model, Pipeline):
            names = model[:-1].get_feature_names_out(names) if len(model) > 1 else names
            model = model[-1]
        else:
            model = model.best_estimator_
    return _by_fitted(training, _rows(training, list(names)), model)


def _frame(training: Training, standardise: bool) -> pd.DataFrame:
    values = training.standardised if standardise else training.values
    return pd.DataFrame(values.T, index=training.samples, columns=training.features, copy=True)


def _rows(training: Training, names: list[str]) -> NDArray[np.intp]:
    check_distinct("feature", names, len(training.features))
    rows = pd.Index(training.features).get_indexer(pd.Index(names, dtype=object))
    if foreign := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise InputError(f"In {training.run} the ranker named {quoted(foreign)}, which the data set lacks.")
    return rows


def _by_table(training: Training, table: pd.DataFrame | pd.Series, best: Best | None) -> Ranking:
    """Read a table of results as `add` would."""
    ranking, *more = runs_from_value({training.run: table}, Reading(best=best))
    if more:
        raise InputError(f"The ranker gave a table of several rankings for {training.run}. It must give one.")
    ranked = list(ranking.features[: ranking.depth])
    return replace(ranking, features=ranked + sorted(np.delete(training.features, _rows(training, ranked))))


def _by_scores(training: Training, result: Any, best: Best | None) -> Ranking:
    named = isinstance(result, pd.Series) and not result.index.equals(pd.RangeIndex(len(result)))
    rows = _rows(training, list(result.index)) if named else np.arange(len(training.features))
    values = np.asarray(result, dtype=float)
    if len(values) != len(rows):
        raise InputError(
            f"The ranker gave {len(values):,} scores for {len(rows):,} features in {training.run}."
        )
    if best is None and _are_places(values):
        raise InputError(
            'The ranker gave the numbers 1, 2, 3 and so on. If they are ranks, pass best="low" (or "high"). '
            "If they are positions, as from argsort, give the names: X.columns[order]."
        )
    if best is None and (np.any(values < 0) or not np.any(values > 1)):
        raise InputError(
            f"The ranker's scores {'have signs' if np.any(values < 0) else 'could be p-values'}, so which "
            'are best cannot be told.\nPass best="high", best="low" or best="abs".'
        )
    if best in (None, "high"):
        return training.by_importance(rows, values, "score")
    if best == "abs":
        return training.by_coefficients(rows, values[:, None], "score")
    scores = training.spread(rows, values)
    rule = "score, lowest first"
    return rank_by(training.run, training.features, [scores], rule, scores=scores, effects=training.effects)


def _are_places(values: NDArray[np.float64]) -> bool:
    distinct = np.unique(values)
    return len(distinct) > max(2, len(values) // 4) and distinct[0] in (0, 1) and all(np.diff(distinct) == 1)


def _by_fitted(training: Training, rows: NDArray[np.intp], model: Any) -> Ranking:
    if hasattr(model, "ranking_"):
        # RFE gives rank 1 to all that it kept. Its last model tells those apart.
        kept = (
            _by_fitted(training, rows[model.support_], model.estimator_)
            if hasattr(model, "estimator_")
            else None
        )
        inner = _rows(training, list(kept.features[: kept.depth]) if kept else [])
        keys = [
            training.spread(rows, model.ranking_),
            training.spread(inner, np.arange(len(inner), dtype=float)),
        ]
        return rank_by(
            training.run, training.features, keys, "ranking_, lowest first", effects=training.effects
        )
    if hasattr(model, "coef_"):
        return training.by_coefficients(rows, np.atleast_2d(model.coef_).T, "coefficient")
    for attribute in ("feature_importances_", "scores_"):
        if np.shape(getattr(model, attribute, ())) == rows.shape:
            return training.by_importance(rows, getattr(model, attribute), attribute)
    if hasattr(model, "get_support") and hasattr(model, "estimator_"):
        return _by_fitted(training, rows, model.estimator_)
    raise InputError(
        f"A fitted {type(model).__name__} has no ranking_, coef_, feature_importances_ or scores_. "
        "Pass a function that fits it and gives a score for each feature."
    )
