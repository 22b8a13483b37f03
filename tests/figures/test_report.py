"""The report and its methods paragraph."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import notes
from steadyrank.figures.methods import methods
from steadyrank.figures.report import report_page
from steadyrank.spelling import spoken_to
from tests.figures.studies import alike, cohort, embedded, filled, results_of, signatures, studied, text_of

ODD_NAME = "<script>alert(1)<"


def paragraph(project, name):
    return " ".join(methods(results_of(project, name), [], False, "the command")[0])


@pytest.mark.slow
def test_the_report_opens_with_what_goes_in_a_paper(lab):
    report = lab.report("first", k=10, modules="pathway")
    assert report.name == "first-report-k10.html"
    assert re.findall("<h2>(.*)</h2>", report.content.decode()) == [
        *("Findings", "The samples and the effects", "Which features to report", "How stable the list is"),
        *("Methods", "Diagnostics", "Notes"),
    ]
    paper = report.content.decode().partition("<h2>Diagnostics")[0]
    assert re.findall(r'<figure class="(\w+)', paper) == ["pca", "volcano", "heatmap", "stability"]
    assert paper.count("<table") == 1
    drawn = embedded(report, "image/svg+xml")
    assert len(drawn) == 13
    assert all(re.search(r"class: case \(12\) against well \(12\)", each) for each in drawn)
    assert "swaps within modules" in drawn[3]
    assert re.findall("<li>(Selection|Consensus|Test errors): ", report.content.decode())
    saved = pd.read_csv(io.StringIO(embedded(report, "text/csv")[0]))
    pd.testing.assert_frame_equal(saved, lab.experiment("first").select(), check_dtype=False)
    text = text_of(report)
    assert "high in case" in text
    for fact in (steadyrank.__version__, "k = 10", "“pathway”", "btm550"):
        assert fact in text.partition("Methods")[2].partition("Diagnostics")[0]


def test_the_methods_are_prose_and_true_of_what_was_computed(memory):
    matrix, sheet = cohort()
    sheet["age"] = [None, *range(23)]
    experiment = studied(
        memory, "study", (matrix, sheet), "limma", 4, scheme="pairs", covariates=["sex", "age"]
    )
    experiment.resample("study", "limma", 6, scheme="pairs", covariates=["sex", "age"], jobs=1)
    experiment.mark("submitted")
    text = paragraph(memory, "study")
    for fact in (
        "120 features in 23 samples. A further 1 sample lacked a covariate",
        "case (n = 11) set against well (n = 12)",
        "limma's moderated statistic",
        "adjusted for age and sex, on each of 6 halves",
        "shuffled 9 times among samples of the same sex, and the ranking was repeated in 4 runs on each",
        f"{len(experiment.select())} features were selected at 10%",
        f"(version {experiment.history()['version'].max()}, marked “submitted”)",
    ):
        assert fact in text
    assert not re.search(r"\w_\w|#|None|(?<![kn]) = ", text)


def test_the_methods_name_a_users_function_and_the_k_of_signatures(memory):
    def by_difference(x, y):
        return pd.Series(np.abs(np.asarray(x).sum(axis=0)), x.columns)

    studied(memory, "own", ranker=by_difference, runs=2, shuffles=0, best="high")
    assert re.search(r"ranked by the Python routine \S*by_difference", paragraph(memory, "own"))
    signatures(memory)
    assert "kept 4 to 10 features each" in paragraph(memory, "lasso")
    assert "use k = 4" in paragraph(memory, "lasso")


@pytest.mark.slow
def test_the_command_in_a_report_makes_it_again_after_changes(cli):
    with steadyrank.open("steadyrank.db") as project:
        experiment = filled(project, "my study", ["abc", "abd", "acd"])
        experiment.mark("submitted")
        before = text_of(experiment.report(k=2))
        experiment.add_run("late", list("xyz"))
    assert "marked “submitted”" in before
    cli(
        *shlex.split(
            before.partition("This command repeats it: steadyrank ")[2].partition("html")[0] + "html"
        )
    )
    assert (
        text_of(Path("report.html").read_text("utf-8")).partition("Findings")[2]
        == before.partition("Findings")[2]
    )


@pytest.mark.slow
def test_a_report_shows_one_moment(memory):
    experiment = filled(memory, "top", ["a", "b"])
    begun = results_of(memory, "top")
    experiment.add_run("late", ["latecomer"])
    text = text_of(report_page(begun))
    assert "2 runs" in text
    assert not re.search(r"\blate(comer)?\b", text)


@pytest.mark.slow
def test_the_report_needs_no_other_file_keeps_names_as_text_and_warns_first(memory, said):
    filled(memory, ODD_NAME, [[ODD_NAME, "=1+1"], [ODD_NAME, "b"]], 10).configure(description=ODD_NAME)
    signatures(memory)
    report = memory.report([ODD_NAME, "lasso"])
    page, text = report.content.decode(), text_of(report)
    assert "<script" not in page
    assert f"lasso or {ODD_NAME}?" in text
    assert all(each.startswith("data:") for each in re.findall(r'(?:src|srcset|href)="([^"]*)"', page))
    assert any(",'=1+1," in each for each in embedded(report, "text/csv"))
    assert text.index("The universes differ") < text.index("Findings")
    assert any("The universes differ" in each for each in said)


@pytest.mark.slow
def test_a_report_of_replaced_data_says_so_everywhere_and_speaks_as_the_shell_does(memory):
    studied(memory, "old", runs=3, shuffles=0)
    memory.add_dataset("old", *cohort(shift=1), class_column="class", replace=True)
    with notes.collected() as said:
        report = memory.report("old")
    text = text_of(report)
    assert "Is it current? No" in text
    assert "steadyrank resample old" in text
    assert "Test errors" not in text.partition("Methods")[0]
    assert all("Out of date" in each for each in embedded(report, "image/svg+xml"))
    assert any("out of date" in each for each in said)
    assert not any("--" in each or "steadyrank " in each for each in said)


@pytest.mark.slow
def test_a_report_of_two_cohorts_has_the_replication(lab, monkeypatch):
    monkeypatch.setattr("steadyrank.figures.report._picture", lambda plot: None)
    text = text_of(lab.report(["first", "second"]))
    assert "Does first hold in second?" in text
    assert "Benjamini Y" in text
    assert "first: The universe" not in text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("lists", "universe"),
    [
        ([], None),
        ([], 5),
        (["abc"], None),
        (["", ""], None),
        (["", ""], 5),
        (["", "", "ab"], 5),
        (["a", "b"], None),
        (["abcde"] * 3, None),
        (["ab", "", "abc", "c"], 5),
        (alike(2, 2), None),
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_least_that_an_experiment_can_hold_still_gives_a_report(memory, lists, universe):
    text = text_of(filled(memory, "little", lists, universe).report())
    assert "How stable is it?" in text
    assert not re.search(r"\bnan\b|<NA>|\bNone\b(?! of)|\binf\b", text)


@pytest.mark.slow
def test_every_section_has_the_questions_samples(memory):
    studied(memory, "study", drop_samples=["s0-0", "s0-23"])
    report = memory.report("study")
    assert "Extreme features" in text_of(report)
    for picture in [
        *embedded(report, "image/svg+xml"),
        memory.plot("study", "extreme", format="svg").content.decode(),
    ]:
        assert "case (11) against well (11)" in picture


@pytest.mark.slow
def test_an_adjusted_study_shows_no_batch_gene_as_a_finding(memory):
    matrix, sheet = cohort(shift=0, cases=20, controls=20)
    sheet["batch"] = ["a"] * 17 + ["b"] * 3 + ["a"] * 3 + ["b"] * 17
    matrix.iloc[:8] += 6 * (sheet["batch"] == "a")
    studied(memory, "study", (matrix, sheet), "limma", covariates="batch")
    assert memory.dataset("study").extreme()["significant"].any()
    page = memory.report("study").content.decode()
    assert "No feature is selected" in page
    assert not re.search(
        'significant|[Ee]xtreme|heatmap-plot |heatmap-plot"><|values-plot', page.partition("<body")[2]
    )


@pytest.mark.slow
def test_two_halves_of_one_data_set_replicate_and_two_rankers_of_it_do_not(memory, monkeypatch):
    monkeypatch.setattr("steadyrank.figures.report._picture", lambda plot: None)
    memory.add_dataset("all", *cohort(), class_column="class")
    for name, sex, ranker in (("women", "f", "limma"), ("men", "m", "limma"), ("welch", "f", "t")):
        memory.study(name, dataset="all", where=f"sex={sex}", ranker=ranker, runs=4, permutations=9, jobs=1)
    assert "Does women hold in men? Of the" in text_of(memory.report(["women", "men"]))
    assert "hold in" not in text_of(memory.report(["women", "welch"]))


def test_the_workbook_has_the_tables_whole_and_says_what_each_column_means(lab, tmp_path):
    lab.report("first", tmp_path / "tables.xlsx")
    sheets, experiment = pd.read_excel(tmp_path / "tables.xlsx", None), lab.experiment("first")
    for name, expected in (
        ("S1 selection", experiment.select()),
        ("S2 all features", experiment.select(all=True)),
    ):
        assert sheets[name]["feature"].tolist() == expected["feature"].tolist()
        np.testing.assert_allclose(sheets[name][["effect", "q_value"]], expected[["effect", "q_value"]])
    about, explained = sheets.pop("About"), sheets.pop("Columns").groupby("sheet")["column"].agg(set)
    assert {name: set(table) for name, table in sheets.items()} == explained.to_dict()
    assert {*sheets, "Which features to report?", "Methods"} <= set(about["item"])
    assert not any({"source", "added_by"} & set(table) for table in sheets.values())


def test_the_consensus_of_whole_lists_cuts_none(memory):
    filled(memory, "panels", [range(10), range(2, 14), range(30)[::-1]], 100)
    found = results_of(memory, "panels")[0].consensus.set_index("feature")["frequency"]
    assert (len(found), found["g2"], found["g0"]) == (30, 1, pytest.approx(2 / 3))


@pytest.mark.parametrize("ranker", ["limma", "lasso"])
def test_what_one_run_is_told_to_do_works(cli, ranker):
    with steadyrank.open("steadyrank.db") as project:
        studied(project, "one", ranker=ranker, runs=1, shuffles=0)
        with spoken_to("shell"):
            advice = results_of(project, "one")[0].obstacle.message
    commands = re.findall("`steadyrank (.*?)`", advice)
    assert [each.split()[0] for each in commands] == ["resample", "shuffle"]
    cli(*commands[0].replace("50", "2").split(), "--jobs", "1")
    cli(*commands[1].split(), "--jobs", "1")
    assert "g1" in cli("select", "one", "--all").out
