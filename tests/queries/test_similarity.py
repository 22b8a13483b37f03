"""`agreement` with a data set that tells which features are similar."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from steadyrank import InputError, LimitError, UsageError
from steadyrank.measures.agreement import adjusted
from steadyrank.measures.agreement.estimates import ADJUSTED, MEASURES
from steadyrank.queries import agreement as query
from tests.support import numbered

NAMES = np.array([f"g{number}" for number in range(200)])


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(adjusted, "_MOST_DRAWS", 500)


def add_data(project, seed=0, **options):
    """Each four features in a row are near copies."""
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.normal(size=(50, 30)), 4, axis=0) + rng.normal(0, 0.1 + seed, (200, 30))
    matrix = pd.DataFrame(values, NAMES.tolist()).add_prefix("s")
    project.add_dataset("data", matrix, {name: "ab"[at % 2] for at, name in enumerate(matrix)}, **options)


def experiment_of(project, lists, name="e", universe=None):
    experiment = project.experiment(name, create=True)
    experiment.add_runs(numbered([NAMES[each].tolist() for each in lists]))
    if universe:
        experiment.configure(universe=universe)
    return experiment


def stand_ins(runs=8):
    """Each run takes one of the four copies, of each of the same ten features."""
    return 4 * np.arange(10) + np.random.default_rng(0).integers(4, size=(runs, 10))


def values(table):
    return table.set_index("measure")["value"]


@pytest.mark.slow
def test_copies_stand_in_for_each_other_until_the_data_change(local):
    add_data(local)
    experiment = experiment_of(local, stand_ins(), universe=200)
    found = values(experiment.agreement(similarity="data"))
    assert found.index.tolist() == [*MEASURES, *ADJUSTED]
    assert found["nogueira"] < 0.3 and found[["yu", "intersection_count", "intersection_mbm"]].eq(1).all()
    assert found[["sechidis", "intersection_mean"]].between(0.95, 1).all()
    assert local.db_check()["ok"].all()
    add_data(local, seed=5, replace=True)
    found = values(experiment.agreement(similarity="data"))
    assert found["intersection_count"] == pytest.approx(found["unadjusted"])


def test_noise_scores_about_zero(memory):
    add_data(memory)
    rng = np.random.default_rng(1)
    experiment = experiment_of(memory, [rng.permutation(200)[: rng.integers(5, 30)] for _ in range(60)])
    found = values(experiment.agreement(similarity="data", measure=list(ADJUSTED)))
    assert found.drop("zucknick").abs().max() < 0.03


def test_the_order_of_adding_changes_nothing(memory):
    add_data(memory)
    lists = [each[: 5 + at] for at, each in enumerate(stand_ins(5))]
    one, other = experiment_of(memory, lists), experiment_of(memory, lists[::-1], "other")
    assert_frame_equal(one.agreement(similarity="data"), other.agreement(similarity="data"))


def test_a_universe_that_is_not_the_data_set_is_needed_by_name(memory, said):
    add_data(memory)
    experiment = experiment_of(memory, stand_ins(), universe=100)
    found = values(experiment.agreement(similarity="data", measure=["zucknick", "yu"]))
    assert found.isna().tolist() == [False, True] and any("by name" in each for each in said)
    experiment.configure(universe=[*NAMES[:99].tolist(), "unmeasured"])
    assert experiment.agreement(similarity="data", measure="yu")["value"][0] == 1
    assert any('"unmeasured"' in each for each in said)


def test_refusals(memory, monkeypatch):
    add_data(memory)
    experiment = experiment_of(memory, stand_ins())
    for options in ({"measure": "yu"}, {"threshold": 0.5}):
        with pytest.raises(UsageError, match="similarity=DATASET"):
            experiment.agreement(**options)
    other = memory.experiment("probes", create=True)
    other.add_runs(numbered([["a_at"], ["b_at"]]))
    with pytest.raises(InputError, match=r'"a_at".*"g0"'):
        other.agreement(similarity="data")
    monkeypatch.setattr(query, "LONGEST_LIST", 9)
    with pytest.raises(LimitError, match="at most 9 features"):
        experiment.agreement(similarity="data")


def test_correlations_come_only_when_asked_for(memory):
    experiment = experiment_of(memory, [np.arange(200), np.arange(200)[::-1]])
    found = experiment.agreement(k="all", measure=["spearman", "kendall"])
    assert values(found).to_dict() == {"spearman": pytest.approx(-1), "kendall": pytest.approx(-1)}
    assert "kendall" not in values(experiment.agreement())
