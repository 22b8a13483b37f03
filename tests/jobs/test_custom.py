from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, f_classif
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from steadyrank.errors import InputError, UsageError
from steadyrank.model.outcome import Classes
from tests.support import data


def welch(X, y):
    return stats.ttest_ind(X[y == "b"], X[y == "a"], equal_var=False)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda X, y: np.abs(welch(X, y).statistic), {}),
        (lambda X, y: welch(X, y).statistic, {"best": "abs"}),
        (lambda X, y: stats.rankdata(-np.abs(welch(X, y).statistic)), {"best": "low"}),
        (lambda X, y: X.columns[np.argsort(-np.abs(welch(X, y).statistic))], {}),
        (lambda X, y: X.corrwith(y == "b").abs().sort_values(), {"standardise": False, "best": "high"}),
        (welch, {}),
        (lambda X, y: np.exp(welch(X, y).statistic), {"best": "ratio"}),
        (lambda X, y: pd.DataFrame({"t": welch(X, y).statistic, "AveExpr": 1.0}, index=X.columns), {}),
        (lambda X, y: pd.Series(f_classif(X, y)[1], index=X.columns, name="pvalue"), {}),
        (f_classif, {}),
        (SelectKBest(), {}),
    ],
)
def test_every_way_to_say_t_gives_the_run_of_t(function, options):
    (own,), (built_in,) = data.runs(data.matrix(), function, **options), data.runs(data.matrix(), "t")
    assert (own.features, own.annotation) == (built_in.features, built_in.annotation)


@pytest.mark.parametrize("kept", [1, 5])
def test_rfe_as_an_estimator_has_no_ties_among_what_it_kept(kept):
    (own,) = data.runs(data.matrix(), RFE(SVC(kernel="linear", C=100), n_features_to_select=kept))
    (built_in,) = data.runs(data.matrix(), "svm-rfe")
    assert own.features[kept:] == built_in.features[kept:]
    assert not own.tied.any()


@pytest.mark.parametrize(
    ("estimator", "depths"),
    [
        (LogisticRegression(), [40]),
        (Lasso(alpha=0.1), range(1, 10)),
        (ExtraTreesClassifier(20), range(10, 41)),
        (SelectFromModel(LogisticRegression()), [40]),
        (make_pipeline(SelectKBest(k=6), SVC(kernel="linear")), [6]),
        (GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2), [40]),
    ],
)
def test_estimators_rank_by_what_they_learnt_and_repeat(estimator, depths):
    matrix = data.matrix(effect=4)
    matrix.values[:] = matrix.values[::-1].copy()
    (run,), (again,) = data.runs(matrix, estimator), data.runs(matrix, estimator)
    assert run.features[0] in {"g037", "g038", "g039"}
    assert run.depth in depths
    assert data.content(run) == data.content(again)


def test_a_function_gets_the_stored_values_and_a_seed_on_request():
    matrix, seen = data.matrix(), []
    runs = data.runs(matrix, lambda X, y, seed: seen.append((X, y, seed)) or ["g001"], 2, standardise=False)
    X, y, _ = seen[0]
    assert tuple(X.index) == tuple(y.index) == runs[0].annotation.samples
    assert X.loc[X.index[0]].tolist() == matrix.values[:, matrix.samples.index(X.index[0])].tolist()
    assert seen[0][2] != seen[1][2]
    assert (runs[0].depth, len(runs[0].features)) == (1, 40)


def test_any_classifier_can_measure_the_errors():
    (run,) = data.runs(data.matrix(), "t", classifier=DummyClassifier())
    assert set(run.annotation.errors.values()) == {0.5}


@pytest.mark.parametrize(
    ("ranker", "message"),
    [
        (lambda X, y: None, "gave a NoneType"),
        (lambda X, y: [0.5, 0.1], "2 scores for 40 features"),
        (lambda X, y: ["g001", "TP53"], '"TP53", which the data set lacks'),
        (lambda X, y: ["g001", "g001"], "more than once"),
        (lambda X, y: np.argsort(X.iloc[0].to_numpy()), "argsort"),
        (lambda X, y: RFE(SVC(kernel="linear")).fit(X, y).ranking_, 'best="low"'),
        (lambda X, y: welch(X, y).pvalue, "could be p-values"),
        (lambda X, y: welch(X, y).statistic, "have signs"),
        (lambda X, y: pd.DataFrame({"x": 1.5, "y": X.max()}), "Let the function give one column"),
        (KNeighborsClassifier(), "has no ranking_"),
    ],
)
def test_a_result_with_no_safe_reading_is_refused(ranker, message):
    with pytest.raises(InputError, match=message):
        data.runs(data.matrix(), ranker)


@pytest.mark.parametrize(
    ("ranker", "options"),
    [
        (LogisticRegression(), {}),
        (lambda X, y: welch(X, y).statistic, {"best": "abs"}),
        (lambda X, y: pd.DataFrame({"t": welch(X, y).statistic}, index=X.columns), {}),
    ],
)
@pytest.mark.parametrize(("levels", "sign"), [("ab", 1), ("ba", -1)])
def test_a_positive_sign_is_higher_than_the_reference_however_the_ranker_took_it(
    ranker, options, levels, sign
):
    matrix = data.matrix(effect=4)
    (run,) = data.runs(
        replace(matrix, outcome=Classes("class", matrix.classes, list(levels))), ranker, **options
    )
    assert run.directions[:3].tolist() == np.sign(run.scores[:3]).tolist() == [sign] * 3


def test_a_function_and_an_estimator_get_a_number_or_survival():
    seen = []
    for kind in ("number", "survival"):
        data.runs(data.of_kind(kind), lambda X, y: seen.append(y) or ["g001"])
    assert (seen[0].dtype, list(seen[1].columns)) == (float, ["time", "event"])
    (run,) = data.runs(data.of_kind("number"), Lasso(alpha=2))
    assert run.features[0] in {"g000", "g001", "g002"}
    with pytest.raises(InputError, match="needs classes"):
        data.runs(data.of_kind("number"), LogisticRegression())


@pytest.mark.parametrize(
    ("ranker", "options", "message"),
    [
        ("svm-rfe", {"C": 0}, "above 0"),
        ("t", {"best": "high"}, "is for a function"),
        (SVC, {}, "an instance"),
        ("t", {"classifier": SVC}, "an instance"),
        ("external", {"C": 1}, "takes no `C`"),
    ],
)
def test_options_that_do_not_suit_the_ranker_are_refused(memory, ranker, options, message):
    data.store(memory, data.matrix())
    with pytest.raises(UsageError, match=message):
        data.resampled(memory, ranker=ranker, **options)


def test_an_infinite_value_is_named():
    matrix = data.matrix()
    matrix.values[5, 2] = -np.inf
    with pytest.raises(InputError, match='"g005" is -inf in sample "s02"'):
        data.runs(matrix, "t")
