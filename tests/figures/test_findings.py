"""Each finding's facts against the tables, and its sentences against its facts, on awkward experiments."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from steadyrank.figures.findings import Replicated, comparison_findings
from steadyrank.figures.findings.finding import Basis, Estimate
from steadyrank.figures.wording import cell
from steadyrank.spelling import spoken_to
from steadyrank.wording import estimate, percent
from tests.figures.studies import (
    FEATURES,
    TRUE,
    alike,
    cohort,
    filled,
    found,
    in_the_shell,
    results_of,
    signatures,
    studied,
)
from tests.support import numbered


@pytest.mark.slow
def test_the_selection_comes_first_and_is_the_table_of_select(lab):
    (kind, selected), *_ = found(lab, "first").items()
    table = lab.experiment("first").select()
    assert (kind, selected.number, selected.runs, selected.runs_each) == (
        "Selected",
        len(table),
        6,
        (6,) * 19,
    )
    assert selected.expected_false == table["expected_false"].iloc[-1]
    assert set(TRUE) <= set(table["feature"])
    assert selected.answer.startswith(f"{len(table)} features are selected at a false discovery rate of 10%")
    assert f"{table['feature'][4]}" in selected.answer
    assert "all higher in case" in selected.answer
    assert "ABL1 (g0)" in replace(selected, leaders=(("ABL1 (g0)", None),)).answer
    strict = found(lab, "first", fdr=0.05)["Selected"]
    assert strict.number == len(lab.experiment("first").select(fdr=0.05))


def test_noise_gets_no_for_every_answer_and_no_feature_is_named(lab):
    every = found(lab, "noise")
    assert every["Selected"].answer.startswith("None. No feature is selected")
    assert every["AgainstNoise"].answer.startswith("No. ")
    assert every["Prediction"].answer.startswith("No")
    assert "the AUC on held-out samples is 0.5" in every["Prediction"].answer
    assert not set(FEATURES) & {word.strip(".,()") for each in every.values() for word in each.answer.split()}


def test_without_shuffles_the_lists_are_called_untested_first_and_no_feature_is_named(golub):
    every = found(golub, "golub")
    assert next(iter(every.values())).answer.startswith("These lists are untested. Noise also gives features")
    assert "_at" not in " ".join(each.answer for each in every.values())
    experiment = golub.experiment("golub")
    ranks = experiment.ranks()
    counts = ranks[ranks["rank"] <= 50]["feature"].value_counts()
    assert every["TopLists"].shared == pytest.approx((counts * (counts - 1)).sum() / (20 * 19))
    assert "0.45 (95% interval 0.42 to 0.48)" in every["TopLists"].answer
    assert f"about {experiment.convergence()['runs_needed'].iloc[-1]} runs" in every["EnoughRuns"].answer
    assert every["OddRuns"].answer == "Among 20 runs at k = 50, no list stands apart."


def test_too_few_shuffles_are_not_taken_for_no_features(lab):
    answer = found(lab, "second", fdr=0.05, by="statistic")["Untested"].answer
    assert "takes at least 19 shuffles" in answer
    assert found(lab, "second")["AgainstNoise"].answer.startswith("The shuffles are too few to tell.")


@pytest.mark.parametrize(
    ("distance", "p", "verdict"), [(0.4, 0.05, "Yes."), (0.7, 0.1, "No."), (0.9, 0.7, "No.")]
)
def test_the_verdict_on_noise_and_the_shuffles_that_it_names(lab, distance, p, verdict):
    finding = found(lab, "first")["AgainstNoise"]
    row = lab.experiment("first").baseline(k=50).iloc[0]
    assert (finding.p_value, finding.shuffled[1]) == (row["p_value"], row["null_median"])
    answer = replace(
        finding, distance=distance, p_value=p, shuffled=(0.6, 0.7, 0.8), runs_each=(3,) * 9
    ).answer
    assert answer.startswith(verdict)
    assert "over 6 runs. With 9 shuffles of the outcome, of 3 runs each" in answer


@pytest.mark.parametrize(
    ("error", "chance", "verdict"),
    [
        ((0.05, 0.0, 0.12), 0.13, "Yes."),
        ((0.171, 0.1, 0.25), 0.13, "Not known: the error does not show it"),
        ((0.1, np.nan, np.nan), 0.13, "That cannot be said without an interval"),
        ((0.1, 0.0, 0.12), np.nan, "That cannot be said without a linked data set"),
    ],
)
def test_without_an_auc_the_error_is_judged_against_chance(lab, error, chance, verdict):
    assert replace(
        found(lab, "first")["Prediction"], error=Estimate(*error), auc=Estimate(*[np.nan] * 3), chance=chance
    ).answer.startswith(verdict)


def test_always_answering_the_largest_class_is_no_prediction_however_the_held_out_samples_fall(memory):
    matrix, sheet = cohort(shift=0, cases=7, controls=53)
    memory.add_dataset("data", matrix, sheet, class_column="class")
    experiment, runs = memory.experiment("blind", create=True), numbered([FEATURES] * 4)
    held_out = {run: [at, *range(7 + 11 * at, 18 + 11 * at)] for at, run in enumerate(runs)}
    trained = {run: list(matrix.columns.delete(places)) for run, places in held_out.items()}
    experiment.add_runs(runs, samples=trained, errors={run: {50: 1 / 12} for run in runs})
    experiment.configure(dataset="data")
    answer = found(memory, "blind")["Prediction"].answer
    assert answer.startswith("Not known")
    assert "always answering the largest class gives 8.3%." in answer


def test_the_error_is_of_a_k_that_most_runs_reach(memory):
    experiment = memory.experiment("sparse", create=True)
    lists = numbered(FEATURES[run : run + depth] for run, depth in enumerate([7] * 6 + [12] * 11 + [18] * 3))
    errors = {7: 0.043, 12: 0.036, 18: 0.0}
    experiment.add_runs(
        lists, errors={run: {k: errors[k] for k in errors if k <= len(lists[run])} for run in lists}
    )
    finding = found(memory, "sparse")["Prediction"]
    assert finding.basis == Basis(7, 20, 20)
    at_18 = found(memory, "sparse", k=18)
    assert at_18["Prediction"].basis.k == 12
    assert at_18["TooFewRuns"].answer.startswith("Only 3 of the 20 runs rank 18 features")
    assert not {"OddRuns", "EnoughRuns", "TopLists"} & set(at_18)


@pytest.mark.parametrize(
    ("outcome", "ranker", "direction", "yardstick"),
    [
        ({"outcome": "age"}, "limma", "higher with higher age", "the mean itself gives 1.00"),
        ({"time": "days", "event": "died"}, "cox", "higher with shorter survival", "guessing gives 0.50"),
    ],
)
def test_a_number_and_survival_have_words_of_their_own(memory, outcome, ranker, direction, yardstick):
    matrix, sheet = cohort(cases=16, controls=16)
    level = matrix.iloc[:12].mean()
    sheet = sheet.assign(age=40 + 5 * level, days=np.exp(5 - level), died=1).rename(
        columns={"class": "centre"}
    )
    studied(memory, "study", (matrix, sheet), ranker, added=outcome)
    every = found(memory, "study", k=10)
    assert direction in every["Selected"].answer
    assert every["Prediction"].answer.startswith("Yes.")
    assert yardstick in every["Prediction"].answer
    assert list(every["Confounders"].p_values) == ["centre"]


def test_a_column_that_goes_with_the_outcome_is_named_unless_it_is_a_covariate(memory):
    matrix, sheet = cohort(cases=30, controls=30)
    sheet = sheet.assign(batch=np.repeat([1, 2, 1, 2], [23, 7, 7, 23]), copy=sheet["class"].str.upper())
    studied(memory, "plain", (matrix, sheet), runs=2, shuffles=0)
    with spoken_to("shell"):
        finding = found(memory, "plain")["Confounders"]
    assert (set(finding.p_values), finding.inseparable) == ({"batch", "copy"}, ("copy",))
    assert "--covariates batch" in in_the_shell(finding)
    studied(memory, "adjusted", (matrix, sheet.drop(columns="copy")), "limma", 2, 0, covariates=["batch"])
    assert "Confounders" not in found(memory, "adjusted")


def test_outside_runs_that_repeat_one_another_are_said_first(memory):
    lists = numbered([FEATURES[each] for each in order] for order in alike(30, 120))
    trained = {
        run: [f"s{each}" for each in range(4) if each != number % 4] for number, run in enumerate(lists)
    }
    memory.experiment("paired", create=True).add_runs(lists, samples=trained)
    first, *_ = found(memory, "paired").values()
    assert first.answer.startswith("Yes: the 30 runs hold only 4 distinct training sets.")
    filled(memory, "copies", alike(3) * 2)
    first, *_ = found(memory, "copies").values()
    assert first.answer.startswith("Yes: the 6 runs hold only 3 distinct lists.")
    filled(memory, "short", ["abc"] * 5)
    assert "Repeats" not in found(memory, "short")


def test_nothing_is_concluded_from_runs_of_replaced_data(memory):
    studied(memory, "old", shuffles=0)
    studied(memory, "other", cohort(1), shuffles=0)
    matrix, sheet = cohort()
    memory.add_dataset(
        "old", matrix + matrix.iloc[::-1].to_numpy(), sheet, class_column="class", replace=True
    )
    (only,) = found(memory, "old").values()
    assert "out of date" in only.answer
    assert "replace=True" in only.answer
    (left_out,) = comparison_findings(results_of(memory, "other", "old"))
    assert left_out.answer.startswith('It is left out. "old" is out of date')


def test_errors_that_were_measured_on_replaced_data_are_withheld(memory):
    matrix, sheet = cohort()
    memory.add_dataset("data", matrix, sheet, class_column="class")
    experiment, lists = memory.experiment("outside", create=True), numbered([FEATURES, FEATURES[::-1]])
    experiment.add_runs(lists, samples={"run-1": list(matrix)[2:-2], "run-2": list(matrix)[3:-3]})
    experiment.configure(dataset="data")
    experiment.assess()
    assert "Prediction" in found(memory, "outside")
    memory.add_dataset("data", matrix, sheet.set_axis(sheet.index[::-1]), class_column="class", replace=True)
    assert "assess" in found(memory, "outside")["NoPrediction"].answer


@pytest.mark.parametrize(("depth", "odd"), [(100, 99), (300, 3)])
@pytest.mark.slow
def test_one_odd_run_changes_neither_k_nor_which_findings_there_are(memory, depth, odd):
    lists = [each[:depth] for each in alike(20)]
    filled(memory, "even", lists, 300)
    filled(memory, "uneven", [*lists[:19], lists[19][:odd]], 300)
    even, uneven = found(memory, "even"), found(memory, "uneven")
    assert list(even) == list(uneven)
    assert uneven["TopLists"].basis == Basis(50, 19 + (odd > 50), 20)
    assert uneven["OddRuns"].short == ({} if odd > 50 else {"run-20": 3})


def test_a_random_run_and_a_reversed_one_are_named(memory):
    rng = np.random.default_rng(0)
    effects = {f"run-{run}": np.linspace(9, 0, 120) + rng.normal(0, 0.2, 120) for run in range(1, 13)}
    effects["run-3"], effects["run-7"] = -effects["run-3"], rng.permutation(effects["run-7"])
    experiment = memory.experiment("odd", create=True)
    experiment.add_runs({run: pd.Series(each, FEATURES, name="t") for run, each in effects.items()})
    finding = found(memory, "odd")["OddRuns"]
    assert (finding.reversed, list(finding.far)) == (("run-3",), ["run-7"])
    assert (
        f"run-7 stands apart, at a mean distance of {experiment.outliers()['mean_distance'][6]:.2f}"
        in finding.answer
    )


def test_signatures_are_described_whole_unless_a_k_is_given(memory):
    lasso = signatures(memory)
    assert "keep 4 to 10 features each" in found(memory, "lasso")["Signatures"].answer
    assert "Nogueira's stability is 0.32" in found(memory, "lasso")["Signatures"].answer
    assert found(memory, "lasso", k=6)["TopLists"].answer.startswith("Over 4 of the")
    lasso.configure(universe="")
    assert "steadyrank configure lasso --universe" in in_the_shell(found(memory, "lasso")["Signatures"])


def test_every_pair_gets_a_verdict_at_its_own_k(memory):
    filled(memory, "steady", alike(8, noise=5))
    filled(memory, "shaky", alike(8, noise=60))
    filled(
        memory,
        "short",
        [each[:depth] for each, depth in zip(alike(4, noise=2), (5, 7, 9, 12), strict=True)],
        300,
    )
    filled(memory, "single", alike(1))
    filled(memory, "empty", [])
    *pairs, single, empty = comparison_findings(
        results_of(memory, "empty", "shaky", "single", "short", "steady")
    )
    assert [(each.question, each.first.basis.k) for each in pairs] == [
        ("short or shaky?", 5),
        ("steady or shaky?", 50),
        ("steady or short?", 5),
    ]
    row = memory.compare(["shaky", "steady"], k=50).iloc[1]
    assert (pairs[1].difference.value, pairs[1].shared) == (row["difference"], row["shared"])
    assert pairs[1].answer.startswith("At k = 50, steady is more stable.")
    assert {single.answer, empty.answer} == {
        f"It is left out: it has {runs}, and stability takes two." for runs in ("one run", "no runs")
    }
    assert "neither is clearly" in replace(pairs[1], difference=Estimate(0.05, -0.05, 0.15)).answer
    assert "shaky is more stable" in replace(pairs[1], difference=Estimate(0.2, 0.1, 0.3)).answer
    unfair = replace(
        pairs[1], first=replace(pairs[1].first, trained_on=19), second=replace(pairs[1].second, trained_on=31)
    )
    assert "not fair" in unfair.answer
    (too_long,) = comparison_findings(results_of(memory, "steady", "short", k=12))
    assert too_long.answer == "They cannot be compared at k = 12: 1 of the 4 runs of short ranks 12 features."


def test_no_difference_is_given_across_universes(memory):
    for name, universe in (("small", 300), ("large", 3000)):
        filled(memory, name, alike(6), universe)
    (finding,) = comparison_findings(results_of(memory, "small", "large"))
    assert finding.answer.startswith("Neither can be called more stable")
    assert "(3,000 and 300)" in finding.answer
    assert "difference" not in finding.answer


def test_replication_is_the_table_of_replicate(lab):
    first, second, noise = results_of(lab, "first", "second", "noise")
    finding = Replicated.of("first", "second", 0.1, first.replication_in(second, None))
    table = lab.replicate("first", "second")
    assert (
        f"Of the {len(table)} features that first selects, {table['replicated'].sum()} replicate"
        in finding.answer
    )
    assert "ABL1 (g0)" in finding.replicated
    assert (
        "selects no feature" in Replicated.of("noise", "first", 0.1, noise.replication_in(first, None)).answer
    )


def test_rounding_never_changes_the_meaning():
    assert [percent(each) for each in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert estimate(-0.004, -0.007, -0.001) == "−0.004 (95% interval −0.007 to −0.001)"
    assert estimate(0.12, 0.004, 0.24) == "0.120 (95% interval 0.004 to 0.240)"
    assert [cell(each) for each in (3e-9, 0.0, 1234, True, pd.NA, "007")] == [
        "3.0e-09",
        "0.000",
        "1,234",
        "yes",
        "–",
        "007",
    ]
