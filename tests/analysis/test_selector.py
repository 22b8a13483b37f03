"""`Selector` is a scikit-learn feature selector, and selects what `study` does."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from steadyrank import Selector, UsageError
from tests.support import data

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")

QUICK = {"runs": 6, "jobs": 1}
SHEET = {"age": np.linspace(20.5, 70, 40), "batch": np.arange(40) // 10, "patient": np.arange(40) // 2}


def target(outcome):
    columns = list(outcome.columns().values())
    return columns[0] if len(columns) == 1 else np.rec.fromarrays([columns[1] == 1, columns[0]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "ranker", "question"),
    [
        ("classes", "limma", {}),
        ("classes", "lasso", {}),
        ("classes", "limma", {"covariates": ["age", "batch"], "group": "patient"}),
        ("counts", None, {}),
        ("number", None, {}),
        ("survival", None, {"covariates": ["age"]}),
    ],
)
def test_it_gives_the_q_values_of_a_study(memory, kind, ranker, question):
    used = {
        name: SHEET[name]
        for name in [*question.get("covariates", ()), *filter(None, [question.get("group")])]
    }
    matrix = data.of_kind("classes" if kind == "counts" else kind, **used)
    X = data.frame(matrix).T
    if kind == "counts":
        X = (np.exp(X / 2) * 200).round()
        memory.add_dataset("data", X.T, pd.Series(matrix.classes, X.index))
    else:
        data.store(memory, matrix)
    selected = memory.study("data", ranker=ranker, **question, **QUICK)
    everything = memory.experiment("data").select(all=True).set_index("feature")

    covariates = pd.DataFrame({name: SHEET[name] for name in question.get("covariates", ())})
    selector = Selector(ranker, **QUICK).fit(
        X, target(matrix.outcome), SHEET.get(question.get("group")), covariates if len(covariates) else None
    )
    assert selector.q_values_.tolist() == everything["q_value"][X.columns].tolist()
    assert set(selector.get_feature_names_out()) == set(selected["feature"]) >= {"g000"}


@pytest.mark.slow
def test_it_works_in_a_pipeline_and_in_cross_validation():
    matrix = data.matrix(80, 60)
    X, y, patients = data.frame(matrix).T, matrix.classes, np.arange(60) // 2
    model = make_pipeline(Selector(ranker="limma", fdr=0.1, **QUICK), LogisticRegression())
    assert cross_val_score(model, X, y, cv=3).mean() > 0.85
    assert GridSearchCV(model, {"selector__fdr": [0.1, 0.2]}, cv=2).fit(X.to_numpy(), y).best_score_ > 0.85
    with config_context(enable_metadata_routing=True):
        model[0].set_fit_request(groups=True)
        assert cross_val_score(model, X, y, cv=GroupKFold(3), params={"groups": patients}).mean() > 0.85


def test_it_seldom_selects_from_noise():
    noise = (data.matrix(50, 20, effect=0, seed=seed) for seed in range(20))
    selector = Selector(runs=4, permutations=9, jobs=1)
    assert sum(selector.fit(each.values.T, each.classes).get_support().any() for each in noise) <= 4


@pytest.mark.slow
def test_it_passes_scikit_learns_checks():
    results = check_estimator(Selector(fdr=0.3, runs=2, permutations=4, jobs=1), on_fail=None, on_skip=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert len(results) > 40


@pytest.mark.parametrize(
    "wrong", [{"fdr": 5}, {"ranker": "lasso", "by": "statistic"}, {"ranker": "external"}]
)
def test_a_plan_that_cannot_work_is_refused(wrong):
    matrix = data.matrix()
    with pytest.raises(UsageError):
        Selector(**wrong).fit(matrix.values.T, matrix.classes)


@pytest.mark.slow
def test_it_loads_no_database_code():
    code = "import sys; from steadyrank import Selector; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
