import re

import numpy as np
import pandas as pd
import pytest

from steadyrank.figures.findings import comparison_findings, findings
from steadyrank.figures.results import Results, common_k
from steadyrank.figures.wording import cell, estimate, percent
from steadyrank.store.moment import Moment
from tests.support import VALUES, numbered


def answers(project, name, k=None, **tables):
    (results,) = Results.of(Moment(project.client.store), [name], k)
    vars(results).update(tables)
    return {each.question: each.answer for each in findings(results)}


def planted(project, lists):
    project.experiment("planted", create=True).add_runs(numbered([[f"g{j}" for j in each] for each in lists]))
    return answers(project, "planted")


def test_golub(golub):
    found = answers(golub, "golub")
    ranks = golub.experiment("golub").ranks()
    counts = ranks[ranks["rank"] <= 50]["feature"].value_counts()
    assert (
        f"share {(counts * (counts - 1)).sum() / (20 * 19):.1f} of their top 50" in found["How stable is it?"]
    )
    recurring = found["Which features recur?"]
    assert recurring.startswith(
        f"{(counts >= 16).sum()} features are in the top 50 of at least 80% of the runs"
    )
    assert recurring.endswith(f"The first {(counts == 20).sum()} are in every run.")
    needed = golub.experiment("golub").convergence()["runs_needed"].iloc[-1]
    assert f"about {needed} runs" in found["Enough runs?"]
    assert found["Is a run odd?"] == "No run stands apart from the rest."
    assert found["Steadier than noise?"].startswith("Not tested.")


def test_a_planted_signature_and_a_planted_random_run_are_found(memory):
    rng = np.random.default_rng(0)
    lists = [np.argsort(np.r_[np.arange(20), np.full(980, 100)] + rng.normal(0, 4, 1000)) for _ in range(20)]
    assert re.search("most stable at k = 2[0-5] ", planted(memory, lists)["Where to cut the list?"])
    assert planted(memory, [*lists, rng.permutation(1000)])["Is a run odd?"].startswith("run-21 stands apart")


def test_random_lists_get_no_features_and_no_cut(memory):
    rng = np.random.default_rng(0)
    found = planted(memory, [rng.permutation(1000) for _ in range(20)])
    assert found["Which features recur?"].startswith("No feature is")
    assert "no list length is clearly more stable" in found["Where to cut the list?"]


def test_shuffle_is_not_advised_for_lists_of_gene_sets(memory):
    planted(memory, [range(200), range(199, -1, -1)])
    memory.add_modules("sets", {f"set{i}": [f"g{j}" for j in range(i, 200, 20)] for i in range(4)})
    memory.experiment("planted").enrich("sets", "enriched", jobs=1, permutations=100)
    assert answers(memory, "enriched")["Steadier than noise?"].endswith("compare with such an experiment.")


def test_identical_runs_are_called_so(memory):
    found = planted(memory, [range(200)] * 8)
    assert "identical, so check" in found["How stable is it?"]
    assert "Enough runs?" not in found


def test_a_short_run_that_lowers_k_is_named(memory):
    rng = np.random.default_rng(0)
    found = planted(memory, [rng.permutation(600)[:depth] for depth in (600, 3, 600, 600)])
    assert "of their top 3" in found["How stable is it?"]
    assert found["Is a run odd?"].endswith(
        "2 ranks far fewer features than the rest: down to 3, where 600 is typical."
    )


def test_random_lists_of_fifty_gene_sets_have_none_that_recur(memory):
    rng = np.random.default_rng(1)
    found = planted(memory, [rng.permutation(50) for _ in range(60)])
    assert found["Which features recur?"].startswith("No feature is in the top 25 of 80%")


def test_signatures_are_compared_whole_and_leave_the_k_of_rankings(memory):
    planted(memory, [range(200), range(199, -1, -1)])
    for name in ("lasso", "net"):
        memory.experiment(name, create=True).add_runs(numbered(VALUES["signatures"]["lists"]))
        memory.experiment(name).configure(universe=30)
    results = Results.of(Moment(memory.client.store), names := ["lasso", "net", "planted"])
    assert [each.k for each in results] == [4, 4, 50]
    net, ranked = comparison_findings(results, memory.compare(names, common_k(results)))
    assert net.answer.startswith("Over their whole lists, Nogueira's stability is 0.32")
    assert "only the first places" in ranked.answer
    assert "At k = 4" in ranked.answer


def test_signatures_are_described_whole_unless_a_k_is_given(memory):
    lasso = memory.experiment("lasso", create=True)
    lasso.add_runs(numbered(VALUES["signatures"]["lists"]))
    assert "--universe" in answers(memory, "lasso")["How stable is it?"]
    lasso.configure(universe=30)
    found = answers(memory, "lasso")
    assert "from 4 to 10 features" in found["How stable is it?"]
    assert "Nogueira's stability is 0.32" in found["How stable is it?"]
    assert found["Which features recur?"].startswith("3 features are selected in at least 80%")
    assert "Over 4 runs" in answers(memory, "lasso", k=6)["How stable is it?"]


@pytest.mark.parametrize(
    ("low", "p", "verdict"),
    [(0.6, 0.05, "Yes."), (0.6, 0.25, "It is steadier than every"), (0.4, 0.1, "Not clearly.")],
)
def test_the_baseline_is_judged_at_the_nearest_k(golub, low, p, verdict):
    table = pd.DataFrame(
        {
            "k": [1, 40],
            "canberra_norm": 0.45,
            "null_median": 0.7,
            "null_low": low,
            "null_high": 0.8,
            "p_value": [1, p],
        }
    )
    answer = answers(golub, "golub", baseline=table)["Steadier than noise?"]
    assert answer.startswith(verdict)
    assert "0.70 at k = 40" in answer


def test_the_lowest_test_error_is_called_optimistic(golub):
    table = pd.DataFrame(
        {"k": [10, 50, 90], "runs": [20, 20, 2], "error": [0.02, 0.051, 0], "ci_low": 0.0, "ci_high": 0.1}
    )
    answer = answers(golub, "golub", accuracy=table)["Does it predict?"]
    assert (
        "top 50 features, the average error on held-out samples is 5.1% (95% interval 0.0% to 10.0%)"
        in answer
    )
    assert "2.0% at k = 10, which is optimistic" in answer


@pytest.mark.parametrize(
    ("difference", "half", "verdict"),
    [
        (0.2, 0.1, "first is more stable"),
        (-0.2, 0.1, "second is more stable"),
        (0.05, 0.1, "neither is clearly"),
        (0.2, np.nan, "too few runs"),
        (np.nan, np.nan, "cannot be compared"),
    ],
)
def test_a_comparison_names_a_winner_only_when_the_interval_does(golub, difference, half, verdict):
    shifts = np.array([0, difference])
    table = pd.DataFrame({"experiment": ["first", "second"], "k": 50, "between": 0.8, "difference": shifts})
    table = table.assign(
        canberra_norm=0.5 + shifts, difference_low=shifts - half, difference_high=shifts + half
    )
    (finding,) = comparison_findings(Results.of(Moment(golub.client.store), ["golub"]) * 2, table)
    assert verdict in finding.answer


def test_rounding_never_changes_the_meaning():
    assert [percent(each) for each in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert estimate(-0.004, -0.007, -0.001) == "−0.004 (95% interval −0.007 to −0.001)"
    assert [cell(each) for each in (3e-9, 0.0, 1234, True, pd.NA, "007")] == [
        "3.0e-09",
        "0.000",
        "1,234",
        "yes",
        "–",
        "007",
    ]
