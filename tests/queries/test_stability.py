"""Stability and distances: reference values, ties, partial lists and the universe."""

import numpy as np
import pandas as pd
import pytest

from steadyrank import ConflictError
from tests.support import VALUES, literal, numbered

COMPLETE, SIGNATURES = VALUES["complete_lists"], VALUES["signatures"]
GENES = [f"g{number}" for number in range(60)]


def filled(project, lists, universe=None):
    trial = project.experiment("trial", create=True)
    trial.add_runs(numbered(lists))
    trial.configure(universe=universe)
    return trial


@pytest.mark.parametrize(("case", "universe"), [(COMPLETE, 12), (SIGNATURES, 30)])
@pytest.mark.slow
def test_reference_values(project, case, universe):
    right = pd.DataFrame(case["stability"])
    trial = filled(project, case["lists"], universe)
    table = trial.stability(k=right["k"])
    pd.testing.assert_frame_equal(table[right.columns], right, rtol=1e-10)
    assert table["union_norm"].tolist() == (right["union"] / universe).tolist()


def test_values_in_mlpys_documentation(memory):
    case = VALUES["mlpy_documentation"]
    trial = filled(memory, case["lists"], 5)
    assert trial.stability(k=3)["canberra_norm"][0] == pytest.approx(case["canberra_norm_all_four"])
    trial.exclude("run-4")
    assert trial.stability(k=3)["canberra_norm"][0] == pytest.approx(case["canberra_norm_first_three"])


def test_distances_are_the_reference_matrix(project):
    table = filled(project, COMPLETE["lists"]).distances(k=5)
    first, second = np.triu_indices(6, 1)
    assert table["run_a"].tolist() == [f"run-{run + 1}" for run in first]
    assert table["run_b"].tolist() == [f"run-{run + 1}" for run in second]
    assert table["distance"].tolist() == pytest.approx(np.array(COMPLETE["distances_k5"])[first, second])


def test_a_single_k_is_the_shortest_depth_and_shorter_runs_are_named(memory, said):
    trial = filled(memory, [*SIGNATURES["lists"], []])
    assert len(trial.distances()) == 15
    assert 'k = 4. Left out, as shorter than that: 1 run ("run-7").' in said
    assert len(trial.distances(k=8)) == 1


def test_rows_with_fewer_than_two_runs_have_no_pairwise_values(memory, said):
    table = filled(memory, SIGNATURES["lists"], 30).stability(k=[10, 11, 31])
    assert table["runs"].tolist() == [1, 0, 0]
    assert table[["canberra", "canberra_norm", "ci_low", "ci_high"]].isna().all(axis=None)
    assert table["canberra_expected"].isna().tolist() == [False, False, True]
    assert any(".agreement()" in each for each in said)


def test_ties_are_drawn_so_that_they_do_not_pass_for_stability(memory, said):
    trial = memory.experiment("trial", create=True)
    tied = pd.DataFrame({"gene": list("ABCDE"), "pvalue": 1.0})
    trial.add_runs({f"run-{number}": tied for number in range(200)})
    trial.configure(universe=5)
    table = trial.stability()
    assert table["canberra_norm"].tolist() == pytest.approx([1] * 5, abs=0.03)
    assert table["tied_share"].tolist() == [1] * 5
    assert any("decided 100%" in each for each in said)


def test_tied_share_counts_the_places_in_the_top_k_of_the_runs_that_reach_it(project):
    trial = project.experiment("trial", create=True)
    pvalues = {"long": [0.1, 0.2, 0.2, 0.3], "short": [0.1, 0.1, 0.2], "clean": [0.1, 0.2, 0.3, 0.4]}
    trial.add_runs({run: pd.Series(each, GENES[: len(each)], name="pvalue") for run, each in pvalues.items()})
    for k in (None, "all"):
        assert trial.stability(k=k)["tied_share"].tolist() == [1 / 3, 3 / 6, 4 / 9, 2 / 8]


def test_the_universe_is_inferred_only_from_fifty_features_that_all_runs_name(project, said):
    trial = filled(project, [GENES, GENES[::-1]])
    assert trial.stability(k=5)["canberra_expected"][0] == pytest.approx(literal.expected_distance(60, 5))
    assert any("taken as the 60 features" in each for each in said)

    trial.add_run("partial", GENES[:55])
    assert "is now unknown" in said[-1]
    row = trial.stability(k=5).iloc[0]
    assert row[["union_norm", "canberra_expected", "canberra_norm", "ci_low", "ci_high"]].isna().all()
    assert row["canberra"] > 0
    assert any('experiment("trial").configure(universe=N)' in each for each in said[-2:])

    trial.exclude("partial")
    assert trial.summary()["universe"][0] == 60


def test_few_shared_features_may_be_a_stable_top_list(memory):
    assert filled(memory, [GENES[:49], GENES[48::-1]]).stability()["canberra_norm"].isna().all()


def test_unranked_features_count_in_the_universe(memory):
    trial = memory.experiment("trial", create=True)
    trial.add_runs(
        {f"r{n}": pd.Series(np.arange(n) / 100, GENES[:n], name="pvalue").reindex(GENES) for n in (1, 3, 9)}
    )
    assert trial.runs()["depth"].tolist() == [1, 3, 9]
    assert trial.summary()["universe"][0] == 60


@pytest.mark.parametrize("universe", [4, ["a", "b", "c", "d"]])
@pytest.mark.slow
def test_runs_never_outgrow_a_declared_universe(project, universe):
    trial = filled(project, [["a", "b"], ["c", "b"]], universe)
    with pytest.raises(ConflictError, match="universe"):
        trial.add_run("wide", ["x", "y"])
    with pytest.raises(ConflictError, match="universe"):
        trial.configure(universe=2 if universe == 4 else ["a", "b"])
    assert trial.summary()[["runs", "features", "universe"]].iloc[0].tolist() == [2, 3, 4]

    trial.configure(universe="")
    trial.add_run("wide", ["x", "y"])
    trial.exclude("wide")
    trial.configure(universe=universe)
    with pytest.raises(ConflictError, match="universe"):
        trial.restore("wide")


def test_an_experiment_with_no_runs_gives_empty_tables_with_their_types(project, golub):
    empty = project.experiment("empty", create=True)
    for result in ("stability", "consensus", "distances", "outliers", "convergence", "ranks", "runs"):
        table = getattr(empty, result)()
        assert table.empty
        full = getattr(golub.experiment("golub"), result)()
        unlinked = full.dtypes.drop(["label", "higher_in"], errors="ignore")
        pd.testing.assert_series_equal(table.dtypes, unlinked)
    assert empty.stability(k="all").empty
