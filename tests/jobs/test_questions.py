"""Many questions of one stored data set: outcomes, subsets and contrasts."""

import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import steadyrank
from steadyrank import ConflictError, InputError, SteadyrankError, UsageError

QUICK = {"runs": 4, "permutations": 1, "jobs": 1}


def cohort(seed=0, prefix="s"):
    """g0, g1 and g2 are high in the subtypes A, B and C; g3 rises with age; g4 is high in responders."""
    rng = np.random.default_rng(seed)
    sheet = pd.DataFrame(
        {
            "subtype": ["A", "B", "C"] * 15 + ["rare", "rare", None],
            "lineage": ["B", "B", "B", "T, early"] * 12,
            "age": np.append(rng.permutation(np.arange(10.0, 57)), np.nan),
            "response": rng.permutation(["yes", "no"] * 24),
            "status": [2, 2, 2, 1, 1, 2] * 8,
        },
        pd.Index([f"{prefix}{at:02d}" for at in range(48)], name="sample"),
    )
    days = rng.integers(1, 900, 48)
    sheet["died"], sheet["seen"] = (np.where(sheet["status"] == each, days, np.nan) for each in (2, 1))
    values = rng.normal(size=(40, 48))
    values[:3] += 4 * np.array([sheet["subtype"] == each for each in "ABC"])
    values[3] += sheet["age"].fillna(30) / 8
    values[4] += 3 * (sheet["response"] == "yes")
    return pd.DataFrame(values, [f"g{at}" for at in range(40)], sheet.index), sheet


VALUES, SHEET = cohort()


def settings(experiment):
    return {name: json.loads(value) for name, value in experiment.recipe().to_numpy()}


def used(project, name="q", **question):
    experiment = project.experiment(name, create=True)
    experiment.resample("data", runs=2, jobs=1, **question)
    return settings(experiment)["samples"]


@pytest.fixture
def lab(memory):
    memory.add_dataset("data", VALUES, SHEET)
    return memory


@pytest.mark.parametrize(
    ("question", "rows", "own"),
    [
        ({"class_column": "response"}, "index == index", {"class_column": "response"}),
        ({"outcome": "age", "where": "lineage=B"}, "lineage == 'B' and age > 0", {"outcome": "age"}),
        (
            {"class_column": "subtype", "case": "A", "reference": "C", "where": "age>=18"},
            "subtype in ['A', 'C'] and age >= 18",
            {"class_column": "subtype", "reference": "C"},
        ),
        ({"time": "died,seen", "event": "status=2"}, "index == index", {"time": "days", "event": "status=2"}),
    ],
)
def test_a_question_answers_as_a_data_set_of_just_that_would(project, question, rows, own):
    project.add_dataset("data", VALUES, SHEET)
    sheet = SHEET.assign(days=SHEET["died"].fillna(SHEET["seen"])).query(rows)
    project.study("asked", dataset="data", **question, **QUICK)
    project.study("alone", VALUES[sheet.index], sheet, **own, **QUICK)
    for table, options in [("select", {"all": True}), ("accuracy", {}), ("ranks", {})]:
        assert_frame_equal(
            *(getattr(project.experiment(name), table)(**options) for name in ("asked", "alone"))
        )


def test_a_data_set_needs_no_outcome_and_keeps_samples_that_lack_one(project, said):
    assert project.add_dataset("none", VALUES, SHEET).summary()["outcome"][0] == "no outcome of its own"
    assert any("give each experiment" in each for each in said)
    with pytest.raises(UsageError, match=r'no outcome of its own.\nName one of "subtype"'):
        project.study("none")
    with pytest.raises(InputError, match="no outcome of its own"):
        project.dataset("none").extreme()
    own = project.add_dataset("none", VALUES, SHEET, class_column="subtype")
    assert own.matrix().sample_table()["subtype"].isna().tolist() == [False] * 47 + [True]
    assert own.summary()["outcome"][0].endswith("1 sample has none")
    assert own.extreme()["feature"][:3].isin(["g0", "g1", "g2"]).all()
    table = project.study("response", dataset="none", class_column="response", covariates="subtype", **QUICK)
    assert table["feature"][0] == "g4"
    assert len(settings(project.experiment("response"))["samples"]) == 47


def test_a_data_set_that_was_stored_without_those_samples_is_still_the_same(memory, said):
    memory.add_dataset("data", VALUES.iloc[:, :47], SHEET[:47], class_column="subtype")
    assert memory.add_dataset("data", VALUES, SHEET, class_column="subtype").summary()["samples"][0] == 47
    assert any("stored without the samples that lack its outcome" in each for each in said)


def test_samples_are_appended_with_or_without_the_outcome(memory):
    for name, own in [("none", {}), ("own", {"class_column": "subtype"})]:
        dataset = memory.add_dataset(name, VALUES.iloc[:, :40], SHEET[:40], **own)
        dataset.append(VALUES.iloc[:, 40:], SHEET[40:])
        whole = memory.add_dataset(f"{name}2", VALUES, SHEET, **own)
        assert_frame_equal(dataset.matrix().sample_table(), whole.matrix().sample_table())


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("lineage=B,age>=18", "lineage == 'B' and age >= 18"),
        (["lineage = B", "age<50.0"], "lineage == 'B' and age < 50"),
        ("subtype=A,subtype=B", "subtype in ['A', 'B']"),
        ("subtype!=A,subtype!=rare", "subtype in ['B', 'C']"),
        ("lineage=T, early,age>0", "lineage != 'B' and age > 0"),
        ("Status==2.0", "status == 2"),
    ],
)
def test_where(lab, where, rows):
    assert used(lab, class_column="response", where=where) == SHEET.query(rows).index.tolist()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (
            {"where": "lineage=b"},
            r'No sample has "b" in the column "lineage".\nIts levels are "B" and "T, early"',
        ),
        ({"where": "subtype=A,B"}, 'give where="subtype=A,subtype=B"'),
        ({"where": "age>90"}, r'No sample has age > 90.\nThe column "age" runs from 10 to 56'),
        ({"where": "subtype>1"}, '"subtype" must hold numbers'),
        ({"where": "age>=__import__('os')"}, "takes a number"),
        ({"where": "linage=B"}, 'Closest: "lineage"'),
        ({"where": "age>1," * 1001}, "which is the limit"),
        ({"where": "B"}, "is no condition"),
        ({"where": "subtype=rare"}, "with subtype = rare"),
        ({"case": "maybe"}, 'Its levels are "no" and "yes"'),
        ({"case": "yes", "reference": "yes"}, "cannot be both"),
        ({"covariates": "response"}, "is the outcome"),
        ({"class_column": "age"}, 'give outcome="age"'),
        ({"class_column": None, "outcome": "lineage"}, "an outcome is a number"),
        ({"class_column": None, "outcome": "age", "case": "20"}, "needs classes"),
        ({"class_column": None, "time": "died", "event": "status"}, "which of .* mark an event"),
        ({"class_column": None, "time": "died", "event": "status=2"}, r'16 censored(.|\n)*time="died,seen"'),
        ({"class_column": "subtype", "case": "rare"}, r'"rare" has 2 samples(.|\n)*"the rest \(45\)"'),
    ],
)
def test_a_bad_question_is_refused_before_any_work(lab, question, message):
    with pytest.raises(SteadyrankError, match=message):
        lab.study("q", dataset="data", **{"class_column": "response"} | question)
    assert lab.experiments().empty


def test_a_refused_study_does_not_store_its_matrix(memory):
    with pytest.raises(InputError, match="Nothing was stored"):
        memory.study("q", VALUES, SHEET, class_column="response", where="lineage=C")
    assert len(memory.study("q", VALUES, SHEET, class_column="subtype", **QUICK)) >= 3


@pytest.mark.slow
def test_more_classes_name_their_own_and_small_ones_are_left_out(lab, said):
    table = lab.study("q", dataset="data", class_column="subtype", output="q.html", **QUICK).set_index(
        "feature"
    )
    assert table.loc[["g0", "g1", "g2"], ["contrast", "higher_in"]].to_numpy().tolist() == [
        [each] * 2 for each in "ABC"
    ]
    assert any('tested: "rare (2)"' in each for each in said)
    assert "too small to test were left out: rare" in lab.experiment("q").report().content.decode()
    alone = lab.study("A", dataset="data", class_column="subtype", case="A", **QUICK).set_index("feature")
    known = SHEET["subtype"].dropna()
    means = VALUES.loc["g0", known.index].groupby(known == "A").mean()
    assert alone.loc["g0", "effect"] == pytest.approx(means[True] - means[False])
    assert alone.loc["g1", "higher_in"] == "the rest"


def test_the_recipe_keeps_the_question_and_refuses_another(lab):
    first = used(lab, class_column="subtype", case="A", where="lineage=B")
    experiment = lab.experiment("q")
    experiment.resample(runs=4, jobs=1)
    assert settings(experiment)["samples"] == first
    assert "outcome subtype; A against the rest; where lineage = B" in " ".join(
        experiment.history()["detail"].dropna()
    )
    for other in ({"case": "B"}, {"where": ""}, {"class_column": "response"}):
        with pytest.raises(ConflictError, match="another recipe"):
            experiment.resample(**other)
    experiment.resample(runs=2, class_column="response", where="", replace=True, jobs=1)
    assert len(settings(experiment)["samples"]) == 48


def test_naming_the_data_sets_own_outcome_again_is_no_other_recipe(memory):
    memory.study("q", VALUES, SHEET, class_column="response", reference="yes", **QUICK)
    before = memory.experiment("q").history()
    memory.study("q", class_column="response", reference="yes", **QUICK)
    memory.study("q", VALUES, SHEET, class_column="response", reference="yes", **QUICK)
    assert_frame_equal(memory.experiment("q").history(), before)


def test_only_what_the_question_rests_on_makes_it_out_of_date(cli):
    with steadyrank.open() as project:
        project.add_dataset("data", VALUES, SHEET)
        question = {"time": "died,seen", "event": "status=2", "where": "lineage=B,age>=12"}
        project.study("q", dataset="data", **question, **QUICK)
        before = project.experiment("q").select(all=True)
        project.add_dataset("data", VALUES, SHEET.assign(response="no"), replace=True, class_column="subtype")
        assert_frame_equal(project.experiment("q").select(all=True), before)
        project.add_dataset("data", VALUES, SHEET.assign(age=SHEET["age"] - 5), replace=True)
        again = cli("select", "q", code=1).err.rpartition("steadyrank ")[2]
        cli(*shlex.split(again), "--jobs", "1")
        assert len(settings(project.experiment("q"))["samples"]) == len(
            SHEET.query("lineage == 'B' and age >= 17")
        )
        cli("db", "check")


@pytest.mark.slow
def test_an_export_keeps_the_question_and_names_no_patient(memory, tmp_path):
    memory.add_dataset("data", VALUES, SHEET.assign(patient=[f"pt-{at}" for at in range(48)]))
    question = {"class_column": "subtype", "case": "A", "reference": "B"}
    table = memory.study("q", dataset="data", where="lineage=B,patient!=pt-7", **question, **QUICK)
    memory.study("r", dataset="data", class_column="subtype", where="lineage=B", **QUICK)
    memory.export(["q", "r"], tmp_path / "out.db")
    assert b"pt-7" not in (tmp_path / "out.db").read_bytes()
    with steadyrank.open(":memory:") as other:
        other.import_experiments(tmp_path / "out.db")
        assert_frame_equal(other.experiment("q").select(), table)
        assert "A against B; where lineage = B" in other.experiment("q").report().content.decode()
        other.add_dataset("data", VALUES, SHEET)
        other.experiment("r").configure(dataset="data")
        assert settings(other.experiment("r"))["samples"] == settings(memory.experiment("r"))["samples"]


@pytest.mark.slow
def test_the_report_speaks_of_the_questions_samples(lab):
    lab.study("q", dataset="data", class_column="response", where="lineage=B", **QUICK)
    page, sizes = (
        lab.experiment("q").report().content.decode(),
        SHEET.query("lineage == 'B'")["response"].value_counts(),
    )
    assert f"response: yes ({sizes['yes']}) against no ({sizes['no']}); where lineage = B" in page
    assert "in 36 samples with lineage = B" in page.replace("\xa0", " ")
    assert lab.dataset("data").extreme("q")["feature"][0] == "g4"


def test_replicate_and_another_cohort_know_the_question(lab):
    values, sheet = cohort(1, "t")
    lab.add_dataset("other", values.iloc[[1, 0, *range(2, 40)]].set_axis(values.index), sheet)
    for name in ("data", "other"):
        lab.study(name, class_column="subtype", **QUICK)
        lab.study(f"{name}-C", dataset=name, class_column="subtype", case="C", where="lineage=B", **QUICK)
    found = lab.replicate("data", "other").set_index("feature")["replicated"]
    assert found[["g0", "g1", "g2"]].tolist() == [False, False, True]
    assert lab.replicate("data-C", "other-C").set_index("feature")["replicated"]["g2"]
    tested = lab.experiment("data-C").assess(on="other", k=1)
    assert tested["error"][0] < 0.15
    assert_allclose(tested["chance"], (sheet.query("lineage == 'B'")["subtype"].dropna() == "C").mean())


@pytest.mark.slow
def test_each_level_gets_a_study_and_all_one_table_and_one_report(lab, said, tmp_path):
    table = lab.study(
        "by", dataset="data", class_column="response", each="subtype", output="by.html", **QUICK
    )
    assert lab.experiments()["experiment"].tolist() == ["by-A", "by-B", "by-C"]
    assert any(each.startswith('Warning: subtype "rare" is left out') for each in said)
    alone = lab.study("B", dataset="data", class_column="response", where="subtype=B", **QUICK)
    own = table.query("subtype == 'B' and experiment == 'by-B'").reset_index(drop=True)
    assert_frame_equal(own.drop(columns=["experiment", "subtype"]), alone)
    assert all(f"where subtype = {each}" in (tmp_path / "by.html").read_text() for each in "ABC")


@pytest.mark.slow
def test_advice_about_a_confounder_is_a_command_that_works_and_no_copy_of_the_outcome(cli):
    is_yes, place = (SHEET["response"] == "yes").to_numpy(), SHEET.groupby("response").cumcount().to_numpy()
    sheet = SHEET.assign(
        relapse=np.where(is_yes ^ (place < 1), "n", "y"), hospital=np.where(is_yes ^ (place < 6), 1, 2)
    )
    with steadyrank.open() as project:
        project.add_dataset("data", VALUES, sheet)
        project.study("q", dataset="data", class_column="response", covariates="age", where="age>10", **QUICK)
        page = html.unescape(project.experiment("q").report().content.decode())
        assert "“relapse” is nearly the outcome itself" in page
        (advice,) = re.findall(r"adjust for it: <code>steadyrank (.*?)</code>", page)
        cli(*shlex.split(advice), "--permutations", "1", "--jobs", "1")
        made = settings(project.experiment("q-hospital"))
        assert (made["covariates"], made["where"]) == (["age", "hospital"], [["age", ">", "10"]])
