"""Predicting the held-out samples' outcome from a run's top k features, for each k."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.rankers import ramps, svm
from steadyrank.errors import UsageError
from steadyrank.measures.models import cox, losses, ridge
from steadyrank.measures.models.ridge import Values
from steadyrank.model.outcome import Classes, Kind, Number, Outcome, Survival
from steadyrank.spelling import option

_ROWS_AT_ONCE = 1 << 16
_PRODUCTS_AT_ONCE = 1 << 18
_FOR_TESTING = 1e-4
"""How close to exact a score must be, where it only serves a test error."""


class Rows:
    """A matrix that gives slices of its rows. Past the first, they are made only when they are asked for."""

    def __init__(
        self, make: Callable[[NDArray[np.integer]], NDArray[np.float64]], rows: NDArray[np.integer]
    ) -> None:
        self._make, self._rows, self._first = make, rows, make(rows[:_ROWS_AT_ONCE])
        self.shape = len(rows), self._first.shape[1]

    def __getitem__(self, some: slice) -> NDArray[np.float64]:
        is_made = some.indices(len(self._rows))[1] <= len(self._first)
        return self._first[some] if is_made else self._make(self._rows[some])


class Predictions(NamedTuple):
    """Both have a row for each k, and end in the held-out samples."""

    answers: NDArray[Any]
    """What `Outcome.error` takes: the codes of classes, numbers, or risks."""
    scores: NDArray[np.float64]
    """For over two classes there is a column for each, and otherwise one."""


Predict = Callable[[Values, Any, Sequence[int], int], Predictions]
"""Takes the values, the training samples' outcome, the values of k and a seed."""

CLASSIFIERS = ("logistic", "svm")
"""Those that users can ask for by name."""
MODELS = {
    "logistic": "a ridge logistic regression",
    "svm": "a linear support vector machine",
    "trsvm": "a terminated-ramp support vector machine",
    "ridge": "a ridge regression",
    "ridge-cox": "a ridge Cox model",
}
"""The built-in models, by the names that a recipe has for them."""
RIDGES: dict[Kind, str] = {"classes": "logistic", "number": "ridge", "survival": "ridge-cox"}
SVMS = ("svm", "trsvm")


def predictor(outcome: Outcome, model: Any = None, C: float = 100.0) -> Predict:
    """The model for an outcome's test errors: a name in `MODELS`, an estimator, or by default the ridge."""
    if model is not None and not isinstance(model, str):
        if isinstance(outcome, Survival):
            raise UsageError(
                "The test errors of survival are those of a ridge Cox model. Give no classifier."
            )
        return partial(by_estimator, estimator=model)
    if model in ("logistic", *SVMS):
        outcome.classes(option("classifier", "logistic" if model == "logistic" else "svm"))
    return partial(by_svm, C=C, ramped=model == "trsvm") if model in SVMS else by_ridge


def ridge_fits(
    values: Values,
    outcome: Outcome,
    ks: Sequence[int],
    clinical: NDArray[np.float64] | None = None,
    tolerance: float = _FOR_TESTING,
) -> ridge.Fits:
    """The ridge model that suits the outcome, on the top k features and any clinical columns."""
    loss: losses.Loss
    match outcome:
        case Classes(codes=codes, levels=levels) if len(levels) > 2:
            loss = losses.Multinomial(1.0 * (codes == np.arange(len(levels))[:, None]))
        case Classes(codes=codes):
            loss = losses.Logistic(codes.astype(np.float64))
        case Survival(time=time, event=event):
            loss = losses.Partial(cox.Times.of(time, event))
        case Number(values=numbers):
            mean, sd = numbers.mean(), numbers.std() or 1.0
            fits = ridge.fit(
                values, len(outcome), ks, losses.Squared((numbers - mean) / sd), clinical, tolerance
            )
            return ridge.Fits(sd * fits.alpha, mean + sd * fits.intercepts, mean + sd * fits.held_out)
    return ridge.fit(values, len(outcome), ks, loss, clinical, tolerance)


def by_ridge(values: Values, outcome: Outcome, ks: Sequence[int], seed: int) -> Predictions:
    scores = ridge_fits(values, outcome, ks).held_out
    if not isinstance(outcome, Classes):
        return Predictions(scores[:, 0], scores)
    if scores.shape[1] == 1:
        return Predictions((scores[:, 0] > 0).astype(np.intp), scores)
    return Predictions(scores.argmax(axis=1), losses.log_softmax(scores))


def by_svm(
    values: Values, outcome: Classes, ks: Sequence[int], seed: int, *, C: float, ramped: bool
) -> Predictions:
    """Predict classes with a linear or a terminated-ramp SVM."""
    labels, trained, answers, scores = outcome.codes, len(outcome), [], []
    every = _products(values, trained, ks)
    kernels = (ramps.kernel(products, labels) if ramped else products.copy() for products in every)
    # Threads hand over the interpreter less often if each kind of work is done for many k in a row.
    while some := list(islice(kernels, max(_PRODUCTS_AT_ONCE // (values.shape[1] * trained), 1))):
        fits = [(svm.fit(kernel[:trained], labels, C), kernel[trained:]) for kernel in some]
        answers += [fit.predict(kernel) for fit, kernel in fits]
        scores += [fit.scores(kernel) for fit, kernel in fits]
    return Predictions(np.array(answers), np.array(scores))


def by_estimator(
    values: Values, outcome: Classes | Number, ks: Sequence[int], seed: int, *, estimator: Any
) -> Predictions:
    """Predict with any scikit-learn classifier or, for a number, any regressor."""
    target, answers, scores = outcome.codes if isinstance(outcome, Classes) else outcome.values, [], []
    for k in ks:
        train, test = np.split(values[:k].T, [len(target)])
        model = seeded_copy(estimator, seed).fit(train, target)
        answers.append(model.predict(test))
        scores.append(_scores(model, test, outcome, answers[-1]))
    return Predictions(np.array(answers), np.array(scores, np.float64))


def _scores(model: Any, test: NDArray[np.float64], outcome: Outcome, answers: NDArray[Any]) -> NDArray[Any]:
    """An estimator's scores, of which one that gives none has only its answers."""
    if not isinstance(outcome, Classes):
        return answers[None]
    classes = len(outcome.levels)
    columns = 1 if classes == 2 else classes
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method) and len(given := np.atleast_2d(getattr(model, method)(test).T)) <= classes:
            return given[-columns:]
    return (answers == np.arange(classes)[:, None])[-columns:]


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the seed in every `random_state` that the user left open."""
    from sklearn.base import clone

    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _products(values: Values, trained: int, ks: Sequence[int]) -> Iterator[NDArray[np.float64]]:
    """The inner products of all samples with the training samples. Those at each k extend the ones before."""
    products = np.zeros((values.shape[1], trained))
    for start, stop in zip([0, *ks], ks, strict=False):
        more = values[start:stop]
        products += more.T @ more[:, :trained]
        yield products
