from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from steadyrank.errors import InputError
from steadyrank.jobs.assessing import assess
from steadyrank.measures.average_error import one_error
from steadyrank.model.outcome import Classes, Survival
from tests.support import data


def cohort(matrix, **changes):
    """Other samples, on another scale."""
    return replace(
        matrix, samples=[f"t{name}" for name in matrix.samples], values=7 + 3 * matrix.values, **changes
    )


def assessed(project, second, first=None, ranker="t", **options):
    data.store(project, first or data.matrix(effect=1))
    data.store(project, second, "other")
    data.resampled(project, ranker=ranker)
    return project.client.call(assess, "e", on="other", **options)


@pytest.mark.parametrize("classifier", [None, "svm"])
def test_it_is_a_model_of_the_consensus_top_k_with_wilsons_interval(project, classifier):
    first, second = data.matrix(effect=1), cohort(data.matrix(samples=41, effect=1, seed=1))
    table = assessed(project, second, k=[2, 10], classifier=classifier)
    for row in table.itertuples():
        top = project.experiment("e").consensus(k=row.k)["feature"][: row.k]
        train, test = (stats.zscore(data.frame(each).loc[top].T.to_numpy()) for each in (first, second))
        peer = SVC(kernel="linear", C=100) if classifier else LogisticRegression(C=1 / row.k, tol=1e-9)
        wrong = np.sum(peer.fit(train, first.classes).predict(test) != second.classes)
        interval = stats.binomtest(int(wrong), 41).proportion_ci(method="wilson")
        assert row[2:6] == pytest.approx((wrong / 41, *interval, 20 / 41))
        assert (
            row.auc_low
            < row.auc
            == pytest.approx(roc_auc_score(second.classes, peer.decision_function(test)))
        )


@pytest.mark.parametrize(("kind", "ranker"), [("number", "limma"), ("survival", "cox")])
@pytest.mark.parametrize("effect", [2, 0])
def test_other_outcomes_beat_chance_only_where_the_signal_holds(memory, kind, ranker, effect):
    second = cohort(data.of_kind(kind, samples=80, effect=effect, seed=1))
    row = assessed(memory, second, data.of_kind(kind), ranker, k=3).loc[0]
    assert row["ci_low"] < row["error"] < row["ci_high"]
    assert (row["ci_high"] < row["chance"]) == bool(effect)


def test_the_interval_of_a_concordance_covers_the_truth():
    random, every, covered = np.random.default_rng(0), np.arange(50), 0
    for _ in range(300):
        outcome = Survival("t", random.exponential(size=50), random.random(50) < 0.7)
        _, low, high = one_error(*outcome.losses(random.normal(size=50), every, every), 2, 1)
        covered += low <= 0.5 <= high
    assert 0.91 <= covered / 300 <= 0.98


def test_features_are_matched_by_label_and_classes_by_name(memory, said):
    first = replace(data.matrix(effect=5), labels={f"g00{number}": f"GENE{number}" for number in range(3)})
    other = data.matrix(effect=5, seed=1)
    probes = [f"p{number}" for number in range(40)]
    labels = {"p0": "GENE0", "p1": "GENE0", "p2": "GENE2"}
    outcome = Classes("group", [level.upper() for level in other.classes], ["B", "A"])
    table = assessed(memory, cohort(other, features=probes, labels=labels, outcome=outcome), first, k=3)
    assert table["error"][0] == 0
    assert any("It has 2 of 3" in line for line in said)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (data.matrix(seed=1), "share 30 samples"),
        (replace(data.matrix(effect=1), samples=[f"t{number}" for number in range(30)]), "share 30 samples"),
        (cohort(data.of_kind("number")), "is a number, and the experiment's is classes"),
        (cohort(data.matrix(seed=1), features=[f"p{number}" for number in range(40)]), "by name or label"),
    ],
)
def test_a_cohort_that_cannot_serve_is_refused(memory, second, message):
    with pytest.raises(InputError, match=message):
        assessed(memory, second)
