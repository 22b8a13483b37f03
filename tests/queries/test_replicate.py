"""`replicate` and `feature`: questions across experiments."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from steadyrank import InputError, NotFoundError
from steadyrank.measures.selection.false_discoveries import pooled_p_values
from steadyrank.queries.evidence import evidence
from steadyrank.store.snapshot import Snapshot
from tests.support import data, numbered, selection
from tests.support.selection import small_cohort, studied

TRUE = [f"g{number:03d}" for number in range(8)]


@pytest.fixture
def first(memory):
    return studied(memory, "first", *small_cohort(0, 2.5))


@pytest.mark.slow
def test_only_effects_in_the_same_direction_replicate(project, said):
    studied(project, "first", *small_cohort(0, 2.5))
    values, labels = small_cohort(1, 2.5)
    values[0] *= -1
    values[1] -= 2.5 * labels
    second = studied(project, "second", values, labels)
    table = project.replicate("first", "second", k=8).set_index("feature").loc[TRUE]
    assert table["replicated"].tolist() == [False, False] + [True] * 6
    assert table["q_value"]["g000"] < 0.1
    assert not table["same_direction"]["g000"]
    theirs = second.consensus(k=8).set_index("feature").loc[TRUE[2:]]
    assert (
        table[["other_rank", "other_frequency"]][2:].to_numpy().tolist()
        == theirs[["rank", "frequency"]].to_numpy().tolist()
    )
    assert any("8 could be matched" in each for each in said)
    assert any('"case" with "case", and "control" with "control"' in each for each in said)


def test_without_a_test_q_values_are_their_definition(memory, first):
    studied(memory, "second", *small_cohort(1, 1.0), ranker="extreme")
    table = memory.replicate("first", "second")
    assert table["feature"].tolist() == first.select()["feature"].tolist()
    found = evidence(Snapshot(memory.client.store, "second"))
    scores = dict(zip(found.snapshot.dictionary, found.scores, strict=True))
    p = np.array([(1 + (found.shuffled <= scores[name]).sum()) / (1 + 9 * 60) for name in table["feature"]])
    right = [min(1, *(other * len(p) / (p <= other).sum() for other in p[p >= own])) for own in p]
    assert table["q_value"].tolist() == pytest.approx(right)


def test_levels_are_matched_by_name_whichever_is_the_reference(memory, first, said):
    values, labels = small_cohort(1, 2.5)
    studied(memory, "swapped", values, labels, reference="case")
    assert memory.replicate("first", "swapped", k=8)["replicated"].all()
    studied(memory, "renamed", values, labels, levels=("normal", "tumour"))
    assert memory.replicate("first", "renamed", k=8)["replicated"].all()
    assert any('by position: "case" with "tumour"' in each for each in said)


def test_platforms_are_matched_by_label(memory, first, said):
    probes = [f"p{number}" for number in range(60)]
    second = studied(memory, "second", *small_cohort(1, 2.5), features=probes)
    with pytest.raises(InputError, match="has a match by name or label"):
        memory.replicate("first", "second", k=8)
    genes = dict(zip(probes[:7], TRUE, strict=False)) | {"p50": "g000", "p51": "other /// g000"}
    second.configure(labels=pd.DataFrame({"feature": genes.keys(), "label": genes.values()}))
    table = memory.replicate("first", "second", k=8).set_index("feature").loc[TRUE]
    assert table["other_feature"][:7].tolist() == probes[:7]
    assert table.loc["g007", "other_rank":"other_feature"].isna().all()
    p_values = second.select(all=True).set_index("feature")["p_value"][probes[:7]] * [3, 1, 1, 1, 1, 1, 1]
    assert table["q_value"][:7].tolist() == pytest.approx(
        stats.false_discovery_control(p_values).tolist(), abs=0
    )
    assert any("7 could be matched" in each and "by label" in each for each in said)


def test_without_shuffles_there_is_no_verdict(memory, first, said):
    studied(memory, "second", *small_cohort(1, 2.5), shuffles=0)
    table = memory.replicate("first", "second", k=8)
    assert table["same_direction"].all()
    assert table[["q_value", "replicated"]].isna().all(axis=None)
    assert any(each.startswith("There is no verdict") and "shuffle()" in each for each in said)


def test_shared_samples_are_refused_but_shared_names_are_not(memory, first):
    (values, labels), names = small_cohort(0, 2.5), [f"first-{number:02d}" for number in range(24)]
    other = small_cohort(1, 2.5)[0]
    studied(memory, "renamed", np.hstack([values[:, :2], other[:, 2:]]), labels, shuffles=0)
    studied(memory, "rescaled", values * 2 + other / 2, labels, samples=names, shuffles=0)
    studied(memory, "namesakes", other, labels, samples=names, shuffles=0)
    for name, shared in (("renamed", 2), ("rescaled", 24)):
        with pytest.raises(InputError, match=f"share {shared} samples"):
            memory.replicate("first", name)
    assert len(memory.replicate("first", "namesakes", k=8)) == 8


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, -1.4])
def test_noise_or_reversed_effects_seldom_replicate(shift):
    """Twenty genes are higher in the first cohort's cases. The rule is applied to 200 second cohorts."""
    rng, anything = np.random.default_rng(0), []
    for _ in range(200):
        values, labels, taken = selection.golub_cohort(rng, 20, shift)
        is_up = (selection.welch_on_halves(rng, values, labels)[:, taken] > 0).mean(axis=0) > 0.5
        scores = selection.labellings(rng, values, labels, shuffles=9).values()
        q_values = [
            stats.false_discovery_control(pooled_p_values(each[0, taken], each[1:])) for each in scores
        ]
        anything.append([((each <= 0.1) & is_up).any() for each in q_values])
    assert np.mean(anything, axis=0).max() <= 0.14


@pytest.mark.slow
def test_feature_tells_low_from_unranked_from_unknown(project, said):
    first = studied(project, "first", *small_cohort(0, 2.5))
    short = project.experiment("short", create=True)
    short.add_runs(numbered([["g001", "x"], ["x", "g001"]]))
    short.configure(universe=["g001", "x", "g059"])
    project.experiment("empty", create=True)

    table = project.feature(["g001", "g059", "X", "g0599"], k=5).set_index(["feature", "experiment"])
    assert table.index.tolist() == [
        ("g001", "first"),
        ("g001", "short"),
        ("g059", "first"),
        ("g059", "short"),
        ("x", "short"),
    ]
    columns = ["rank", "frequency", "best", "worst", "share_up", "higher_in"]
    assert (
        table.loc[("g001", "first"), columns].tolist()
        == first.consensus(k=5).set_index("feature").loc["g001", columns].tolist()
    )
    every = first.select(all=True).set_index("feature")
    assert table["q_value"].xs("first", level=1).tolist() == every["q_value"][["g001", "g059"]].tolist()
    assert table["rank"]["g059", "first"] > 8
    assert table.loc[("g059", "short"), ["rank", "best", "q_value"]].isna().all()
    assert '"X" is unknown to 1 experiment: "first".' in said
    assert any('label "g0599". Closest: ' in each and '"g059"' in each for each in said)
    with pytest.raises(NotFoundError, match="No experiment has"):
        project.feature("TP53")


def test_feature_finds_every_probe_of_a_label_and_no_longer_one(memory, first):
    first.configure(labels=pd.DataFrame({"feature": TRUE[:3], "label": ["CD4", "CD40", "LAG3 /// CD4"]}))
    table = memory.feature("cd4")
    assert dict(zip(table["feature"], table["label"], strict=True)) == {"g000": "CD4", "g002": "LAG3 /// CD4"}


@pytest.mark.parametrize("contrast", [1, -1])
def test_outside_runs_get_their_direction_in_words_whichever_way_their_contrast_was_set(memory, contrast):
    values, labels = small_cohort(0, 2.5)
    values[0] *= -1
    tables = selection.t_tables(np.random.default_rng(0), values, labels)
    trial = memory.experiment("trial", create=True)
    trial.add_runs({run: contrast * table for run, table in tables.items()})
    assert "higher_in" not in trial.consensus()
    selection.store_cohort(memory, "data", values, labels)
    trial.configure(dataset="data")
    table = trial.consensus(k=10).set_index("feature")
    assert table["higher_in"][TRUE].tolist() == ["control"] + ["case"] * 7
    assert table.columns.get_loc("higher_in") == table.columns.get_loc("share_up") + 1


@pytest.mark.parametrize(("kind", "words"), [("number", "high age"), ("survival", "shorter survival")])
def test_directions_are_put_in_the_words_of_any_outcome(memory, kind, words):
    data.store(memory, data.of_kind(kind))
    own = data.resampled(memory, ranker="limma" if kind == "number" else "cox")
    reversed_runs = {
        run: (-rows.set_index("feature")["score"]).to_frame("t") for run, rows in own.ranks().groupby("run")
    }
    outside = memory.experiment("outside", create=True)
    outside.add_runs(reversed_runs)
    outside.configure(dataset="data")
    for each in (own, outside):
        assert each.consensus(k=3)["higher_in"][:3].tolist() == [words] * 3


def test_a_first_cohort_of_noise_has_nothing_to_replicate(memory, first, said):
    studied(memory, "noise", *small_cohort(1, 0))
    assert memory.replicate("noise", "first").empty
    assert any("there is none to replicate" in each for each in said)
