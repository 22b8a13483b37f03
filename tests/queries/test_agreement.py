import pandas as pd
import pytest

from tests.support import VALUES, numbered

CASE = VALUES["signatures"]


def filled(project, lists=CASE["lists"], universe=CASE["universe"]):
    experiment = project.experiment("lasso", create=True)
    experiment.add_runs(numbered(lists))
    if universe:
        experiment.configure(universe=universe)
    return experiment


def values(table):
    return dict(zip(table["measure"], table["value"], strict=True))


def test_signatures_are_taken_whole_and_match_stabm(project, said):
    table = filled(project).agreement()
    assert list(table) == ["measure", "k", "value", "ci_low", "ci_high", "pairs"]
    assert {name: values(table)[name] for name in CASE["agreement"]} == pytest.approx(CASE["agreement"])
    assert len(table) == 16
    assert table["k"].isna().all()
    assert ((table["ci_low"] < table["value"]) & (table["value"] < table["ci_high"])).all()
    assert "Each list is taken whole: 4 to 10 features." in said


def test_a_k_covers_the_runs_that_reach_it(memory, said):
    table = filled(memory).agreement(k=[8, 3, 11], measure="jaccard")
    assert table[["k", "pairs"]].to_numpy().tolist() == [[3, 15], [8, 1], [11, 0]]
    assert table["value"][1] == pytest.approx(3 / 13)
    assert pd.isna(table["value"][2])
    assert any(each.startswith("k = 8. Left out") and "4 runs" in each for each in said)


def test_full_lists_are_cut_at_50_by_default_and_whole_give_the_canberra_indicator(golub):
    experiment = golub.experiment("golub")
    assert set(experiment.agreement()["k"]) == {50}
    whole = experiment.agreement(k="all", measure=["canberra_complete"]).iloc[0]
    row = experiment.stability(k=3051).iloc[0]
    assert whole[["value", "ci_low", "ci_high"]].tolist() == pytest.approx(
        row[["canberra_norm", "ci_low", "ci_high"]].tolist(), abs=1e-9
    )


def test_it_follows_the_universe_and_the_runs_that_count(memory, said):
    experiment = filled(memory, [*CASE["lists"], []], universe=None)
    first = experiment.agreement().set_index("measure")
    assert pd.isna(first["value"]["nogueira"])
    assert first["pairs"][["jaccard", "ochiai", "kappa"]].tolist() == [21, 15, 0]
    assert any("universe=N" in each for each in said)
    assert any("1 run selected nothing" in each for each in said)
    experiment.configure(universe=30)
    experiment.exclude("run-7")
    assert values(experiment.agreement())["nogueira"] == pytest.approx(CASE["agreement"]["nogueira"])


@pytest.mark.parametrize("k", [None, "all", 3])
def test_an_empty_experiment_has_every_measure_missing(memory, said, k):
    table = memory.experiment("empty", create=True).agreement(k=k)
    assert table["value"].isna().tolist() == [True] * 16
    assert any("at least two" in each for each in said)


def test_the_command_takes_measures_and_names_the_known_ones(cli, golub_file):
    words = ["--db", golub_file, "agreement", "golub", "--format", "csv", "--measure"]
    assert cli(*words, "rbo,dice").table["measure"].tolist() == ["dice", "rbo"]
    assert "jaccard" in cli(*words, "jacard", code=2).err
