import sys
from functools import cache
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

from steadyrank.analysis.rankers import ramps, svm, svm_rfe


def problem(features, samples=30, classes=2, effect=2.0):
    labels = np.arange(samples) % classes
    values = np.random.default_rng(0).normal(size=(features, samples))
    values[:3] += effect * labels
    return stats.zscore(values, axis=1), labels


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("change", ["missing", "other arguments", "other signs"])
def test_the_public_class_serves_where_the_private_solver_has_changed(classes, change, monkeypatch):
    values, labels = problem(features=20, classes=classes)
    expected, private = svm.fit(values.T @ values, labels, 1.0), sys.modules["sklearn.svm._libsvm"]
    assert svm._solver() is svm._by_binding

    def turned(*arguments, **options):
        return [-part if at == 3 else part for at, part in enumerate(private.fit(*arguments, **options))]

    fit = turned if change == "other signs" else lambda: None
    changed = SimpleNamespace(fit=fit, set_verbosity_wrap=private.set_verbosity_wrap)
    monkeypatch.setitem(sys.modules, "sklearn.svm._libsvm", None if change == "missing" else changed)
    monkeypatch.setattr(svm, "_solver", cache(svm._solver.__wrapped__))
    found = svm.fit(values.T @ values, labels, 1.0)
    assert svm._solver() is svm._by_class
    assert found.duals.tolist() == expected.duals.tolist()
    assert found.intercepts.tolist() == expected.intercepts.tolist()


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_the_private_solver_fits_and_predicts_as_svc_does(classes):
    values, labels = problem(features=5, samples=80, classes=classes, effect=0.7)
    train, test = values.T[:50], values.T[50:]
    machines = svm.fit(train @ train.T, labels[:50], 0.5)
    public = SVC(kernel="precomputed", C=0.5, decision_function_shape="ovo").fit(train @ train.T, labels[:50])
    decisions = public.decision_function(test @ train.T).reshape(30, -1) * (1 if classes == 2 else -1)
    assert test @ train.T @ machines.duals + machines.intercepts == pytest.approx(decisions)
    assert machines.predict(test @ train.T).tolist() == public.predict(test @ train.T).tolist()


@pytest.mark.parametrize("classes", [2, 3])
def test_rfe_gives_the_ranking_of_scikit_learn(classes):
    values, labels = problem(features=120, classes=classes)
    peer = RFE(SVC(kernel="linear", C=100), step=1, n_features_to_select=1).fit(values.T, labels)
    order = svm_rfe.eliminate(values, labels, 100, svm_rfe.lightest)
    assert order.tolist() == np.argsort(peer.ranking_).tolist()


def test_entropy_rfe_is_a_refit_from_scratch_after_each_batch():
    values, labels = problem(features=600)
    left, dropped = np.arange(600), []
    while len(left) > 1:
        batch = svm_rfe.by_entropy(SVC(kernel="linear", C=100).fit(values[left].T, labels).coef_[0] ** 2)
        dropped.append(left[batch])
        left = np.delete(left, batch)
    assert [len(batch) for batch in dropped[-99:]] == [1] * 99
    assert len(dropped) < 130
    order = svm_rfe.eliminate(values, labels, 100, svm_rfe.by_entropy)
    assert order.tolist() == np.concatenate([*dropped, left])[::-1].tolist()


@pytest.mark.parametrize(
    ("weights", "number"),
    [
        (np.arange(1.0, 401), 20),  # Even: the lowest of 20 bins.
        (np.r_[np.full(150, 1e-6), np.full(249, 1e-3), 1], 150),  # Crowded: those under the mean logarithm.
        (np.r_[np.linspace(1e-6, 2e-6, 390), np.ones(10)], 200),  # But at most half.
        (np.arange(1.0, 104), 3),  # Never past the last hundred.
        (np.arange(1.0, 101), 1),
    ],
)
def test_the_entropy_rule(weights, number):
    assert svm_rfe.by_entropy(weights).tolist() == list(range(number))


@pytest.mark.parametrize("classes", [2, 3])
def test_ramps_follow_their_definition(classes):
    values, labels = problem(features=6, samples=18, classes=classes)
    x, y = values.T, labels[:12]
    pairs = [(x[i], x[j]) for i, j in combinations(range(12), 2) if y[i] != y[j]]
    w = np.array([2 * (a - b) / np.sum((a - b) ** 2) for a, b in pairs])
    f = np.column_stack(
        [np.clip((x - (a + b) / 2) @ slope, -1, 1) for (a, b), slope in zip(pairs, w, strict=True)]
    )
    assert ramps.kernel(x @ x[:12].T, y) == pytest.approx(f @ f[:12].T)
    h = f[:12].T @ svm.fit(f[:12] @ f[:12].T, y, 100).duals
    assert ramps.weights(values[:, :12], y, 100) == pytest.approx(
        np.abs(w).T @ np.abs(h).sum(axis=1), rel=1e-3
    )


def test_two_classes_at_one_point_give_no_ramp():
    x = np.array([[1.0], [1.0], [-1.0]])
    assert ramps.kernel(x @ x.T, np.array([0, 1, 1])) == pytest.approx(x @ x.T)
