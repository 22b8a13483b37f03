import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, f_classif
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from steadyrank.errors import InputError
from steadyrank.resampling.rankers.identity import described
from tests.resampling import data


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
        (KNeighborsClassifier(), "has no ranking_"),
    ],
)
def test_a_result_with_no_safe_reading_is_refused(ranker, message):
    with pytest.raises(InputError, match=message):
        data.runs(data.matrix(), ranker)


def test_different_rankers_are_described_differently():
    def top(k):
        return lambda X, y: X.columns[:k]

    rankers = [
        *(top(k) for k in (1, 2)),
        *(partial(welch, y=y) for y in (1, 2)),
        *(RFE(SVC(C=cost)) for cost in (1, 2)),
        *(eval("lambda X, y: X.columns[:K]", {"K": k}) for k in (1, 2)),
        *(type("Own", (SVC,), {"fit": fit})() for fit in (lambda: 1, lambda: 2)),
        lambda X, y: X.mean(),
        lambda X, y: X.std(),
    ]
    assert len({described(ranker) for ranker in rankers}) == len(rankers)
    assert described(ExtraTreesClassifier(n_jobs=2)) == described(ExtraTreesClassifier())


@pytest.mark.parametrize(
    "source",
    [
        "def rank(X, y): return X @ PRIOR",
        "def rank(X, y): return [PRIOR[name] for name in X]",
        "def rank(X, y, prior=PRIOR): return X @ prior",
        "def helper(X): return helper(X) @ PRIOR\ndef rank(X, y): return helper(X)",
        "import functools\nhelper = functools.cache(lambda: PRIOR)\ndef rank(X, y): return X @ helper()",
        "class Rank:\n def __call__(self, X, y): return X @ PRIOR\nrank = Rank()",
    ],
)
@pytest.mark.parametrize(
    "holder",
    [
        np.array,
        list,
        set,
        pd.Series,
        pd.DataFrame,
        lambda values: pd.Series(1, index=values.astype(str)),
        lambda values: dict(enumerate(values)),
        lambda values: sparse.csr_matrix(values[None]),
        lambda values: SimpleNamespace(weights=values),
        lambda values: values.sum(),
        lambda values: Path(str(values.sum())),
    ],
)
def test_a_change_deep_in_the_data_that_a_function_reads_makes_another_ranker(source, holder):
    def description(middle):
        values = np.arange(2000)
        values[1000] = middle
        scope = {"PRIOR": holder(values), "__name__": "script"}
        exec(source, scope)
        return described(scope["rank"])

    assert description(-1) == description(-1) != description(-2)


def test_a_description_is_the_same_in_another_process():
    ranker = 'lambda X, y: [each for each in X if each in {"a", "b", "c", "d"}]'
    script = f"from steadyrank.validation.identity import described; print(described({ranker}))"
    there = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert there.stdout.strip() == described(eval(ranker))
