"""The user's own rankers: a function, or a scikit-learn estimator."""

import inspect
import random
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis.classifiers import seeded_copy
from steadyrank.analysis.ranked import Ranked
from steadyrank.analysis.training import Training
from steadyrank.errors import InputError, quoted
from steadyrank.inputs import Reading, runs_from_value
from steadyrank.inputs.tables.known_columns import Role, has_role
from steadyrank.model.names import check_distinct
from steadyrank.model.outcome import Classes, Survival
from steadyrank.notes import note

Best = Literal["high", "low", "abs", "ratio"]

_OPTIONS_OF_ADD = re.compile(r"\b(by|id|where|duplicates|layout|sheet)[=`]")

# The global generators belong to the whole process, and a Dask worker may run several threads.
_generators = threading.RLock()


def takes_sheet(function: Callable[..., Any]) -> bool:
    """Whether it has a parameter `sheet`, or a third one that must be given."""
    return _sheet_parameter(function) is not None


def by_function(
    training: Training, *, function: Callable[..., Any], best: Best | None, standardise: bool
) -> Ranked:
    """``function(X, y)`` gives a score for each feature, or feature names, best first."""
    values = training.standardised if standardise and not training.is_counts else training.given
    given: list[Any] = [_frame(training, values), _outcome(training)]
    named: dict[str, Any] = {"seed": training.seed} if "seed" in _parameters(function) else {}
    if (sheet := _sheet_parameter(function)) and sheet.kind is sheet.POSITIONAL_ONLY:
        given.append(training.sheet.copy())
    elif sheet:
        named[sheet.name] = training.sheet.copy()
    with _seeded(training.seed):
        result = function(*given, **named)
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
        return training.ordered([places], "list order", effects=training.effects)
    return _by_scores(training, result, best)


def by_estimator(training: Training, *, estimator: Any, standardise: bool) -> Ranked:
    """Fit a copy of the estimator, and rank by what it learnt."""
    from sklearn.pipeline import Pipeline

    values = training.standardised if standardise else training.values
    with _seeded(training.seed):
        model = seeded_copy(estimator, training.seed).fit(
            _frame(training, values), _target(training, estimator)
        )
    names = training.features
    while hasattr(model, "best_estimator_") or isinstance(model, Pipeline):
        if isinstance(model, Pipeline):
            names = model[:-1].get_feature_names_out(names) if len(model) > 1 else names
            model = model[-1]
        else:
            model = model.best_estimator_
    return _by_fitted(training, _rows(training, list(names)), model)


def oriented(training: Training, *, rank: Callable[[Training], Ranked]) -> Ranked:
    """A ranker's signs, turned round if it took the contrast the other way: the results put them in words."""
    ranked = rank(training)
    run = ranked.ranking() if ranked.read is None else ranked.read
    if run.directions is None or not runs_against(training, ranked.rows, run.directions):
        return ranked
    note(f"The ranker's signs were reversed, so that a positive one means {training.outcome.direction(1)}.")
    signed = (
        run.scores is not None
        and np.any(run.scores < 0)
        and np.array_equal(np.sign(run.scores), run.directions)
    )
    turned = {
        "directions": run.directions,
        "statistics": run.statistics,
        "scores": run.scores if signed else None,
    }
    parts: dict[str, Any] = {part: -each for part, each in turned.items() if each is not None}
    return replace(ranked, read=replace(run, **parts))


def runs_against(training: Training, rows: NDArray[np.integer], signs: NDArray[Any]) -> bool:
    """Whether nearly all of a list's best features have the opposite sign to their effect in the data.

    The ranker may or may not adjust for the covariates, so its signs must run against both kinds of effect.
    """
    if training.effects is None:
        return False
    both = np.sign([training.effects[rows[:20]], training.adjusted_effects(rows[:20])])
    agreement = np.nan_to_num(np.sign(signs[:20]) * both)
    return bool(agreement.any() and np.all(agreement.mean(axis=1) <= -0.8))


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's global generators, and afterwards leave them as the user had them."""
    with _generators:
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _sheet_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    later = [each for each in list(_parameters(function).values())[2:] if each.name != "seed"]
    required = (
        each for each in later if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    )
    return next((each for each in later if each.name == "sheet"), None) or next(required, None)


def _frame(training: Training, values: NDArray[np.float64]) -> pd.DataFrame:
    return pd.DataFrame(values.T, index=training.samples, columns=training.features, copy=True)


def _outcome(training: Training) -> pd.Series | pd.DataFrame:
    """A Series of classes or of numbers, or a table of time and event."""
    table = pd.DataFrame(training.outcome.result_columns(), index=training.samples, copy=True)
    return table if table.shape[1] > 1 else table.iloc[:, 0]


def _target(training: Training, estimator: Any) -> NDArray[Any]:
    from sklearn.base import is_classifier, is_regressor

    outcome, name = training.outcome, type(estimator).__name__
    if is_classifier(estimator):
        return np.array(outcome.classes(f"The classifier {name}").values, dtype=object)
    if isinstance(outcome, Survival):  # The form that scikit-survival takes.
        return np.array(
            list(zip(outcome.event, outcome.time, strict=True)), [("event", bool), ("time", float)]
        )
    if isinstance(outcome, Classes):
        if is_regressor(estimator) and len(outcome.levels) > 2:
            raise InputError(f"{name} is a regressor, which suits two classes only.")
        return outcome.codes
    return _outcome(training).to_numpy()


def _rows(training: Training, names: list[str]) -> NDArray[np.intp]:
    check_distinct("feature", names, len(training.features))
    rows = pd.Index(training.features).get_indexer(pd.Index(names, dtype=object))
    if foreign := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise InputError(f"In {training.run} the ranker named {quoted(foreign)}, which the data set lacks.")
    return rows


def _by_table(training: Training, table: pd.DataFrame | pd.Series, best: Best | None) -> Ranked:
    """Read a table of results as `add` would."""
    try:
        ranking, *more = runs_from_value({training.run: table}, Reading(best=best))
    except InputError as error:
        cause, _, fix = str(error).partition("\n")
        if not _OPTIONS_OF_ADD.search(fix):
            raise
        raise InputError(
            f"{cause}\nLet the function give one column of scores, named by feature, and give `best`."
        ) from None
    if more:
        raise InputError(f"The ranker gave a table of several rankings for {training.run}. It must give one.")
    _rows(training, list(ranking.features[: ranking.depth]))
    return Ranked.of(ranking, training.features)


def _by_scores(training: Training, result: Any, best: Best | None) -> Ranked:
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
    if best == "ratio":
        if np.any(values <= 0):
            raise InputError(
                f"A ratio is above 0, but the ranker gave {np.nanmin(values):g} in {training.run}."
            )
        return training.by_coefficients(rows, np.log(values)[:, None], "log ratio")
    if best == "abs":
        return training.by_coefficients(rows, values[:, None], "score")
    scores = training.spread(rows, values)
    rule = "score, lowest first"
    return training.ordered([scores], rule, scores=scores, effects=training.effects)


def _are_places(values: NDArray[np.float64]) -> bool:
    distinct = np.unique(values)
    return len(distinct) > max(2, len(values) // 4) and distinct[0] in (0, 1) and all(np.diff(distinct) == 1)


def _by_fitted(training: Training, rows: NDArray[np.intp], model: Any) -> Ranked:
    if hasattr(model, "ranking_"):
        # RFE gives rank 1 to all that it kept. Its last model tells those apart.
        kept = (
            _by_fitted(training, rows[model.support_], model.estimator_)
            if hasattr(model, "estimator_")
            else None
        )
        inner = kept.rows.astype(np.intp) if kept else rows[:0]
        keys = [
            training.spread(rows, model.ranking_),
            training.spread(inner, np.arange(len(inner), dtype=float)),
        ]
        return training.ordered(keys, "ranking_, lowest first", effects=training.effects)
    if hasattr(model, "coef_"):
        # scikit-learn sorts the classes, whichever is the reference.
        classes = list(getattr(model, "classes_", ()))
        sign = -1 if len(classes) == 2 and classes[1] == training.classes[0] else 1
        return training.by_coefficients(rows, sign * np.atleast_2d(model.coef_).T, "coefficient")
    for attribute in ("feature_importances_", "scores_"):
        if np.shape(getattr(model, attribute, ())) == rows.shape:
            return training.by_importance(rows, getattr(model, attribute), attribute)
    if hasattr(model, "get_support") and hasattr(model, "estimator_"):
        return _by_fitted(training, rows, model.estimator_)
    raise InputError(
        f"A fitted {type(model).__name__} has no ranking_, coef_, feature_importances_ or scores_. "
        "Pass a function that fits it and gives a score for each feature."
    )
