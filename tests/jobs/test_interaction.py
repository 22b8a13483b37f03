"""Interactions, between patients and in repeated measures."""

# ruff: noqa: F811

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import steadyrank
from steadyrank import SteadyrankError
from steadyrank.analysis.all_samples.statistics import Limma
from steadyrank.analysis.all_samples.units import Units
from steadyrank.analysis.asking import Asked, cohort_asked
from steadyrank.analysis.contrast import Contrast
from steadyrank.analysis.training import Measurements
from steadyrank.inputs import read_dataset
from tests.analysis.peers import in_r
from tests.support.r import rscript_path  # noqa: F401

QUICK = {"runs": 4, "permutations": 1, "jobs": 1}
REPEATED = {"class_column": "arm", "interaction": "time=post", "group": "patient"}


def trial(seed=0, true=10, prefix="p"):
    """Twenty patients, of whom three lack a visit. Many features change with time or with the arm."""
    rng, patients = np.random.default_rng(seed), np.repeat(np.arange(20), 2)
    treated, later = patients % 2, np.tile([0, 1], 20)
    sheet = pd.DataFrame(
        {
            "patient": [f"{prefix}{each}" for each in patients],
            "arm": np.array(["placebo", "treated"])[treated],
            "time": np.array(["pre", "post"])[later],
            "dose": rng.uniform(0, 9, 20).round(1)[patients],
        },
        pd.Index([f"{prefix}s{at:02d}" for at in range(40)], name="sample"),
    )
    values = (
        rng.normal(size=(150, 40)) * rng.uniform(0.6, 1.4, (150, 1)) + rng.normal(size=(150, 20))[:, patients]
    )
    values[20:80] += 3 * later
    values[50:110] += 3 * treated
    values[:true] += 5 * treated * later
    kept = np.delete(np.arange(40), [1, 6, 11])
    return pd.DataFrame(values[:, kept], [f"g{at:03d}" for at in range(150)], sheet.index[kept]), sheet.iloc[
        kept
    ]


def effects(project, name):
    return project.experiment(name).select(all=True).set_index("feature").sort_index()["effect"]


def test_effects_are_limmas(memory, rscript_path, tmp_path):
    values, sheet = trial()
    code = """
        post <- sheet$time == "post"
        effect <- function(design) limma::lmFit(values, design)$coefficients[, ncol(design)]
        both <- post * (sheet$arm == "treated")
        out$repeated <- out$turned <- effect(cbind(model.matrix(~ patient + post, sheet), both))
        out$between <- effect(model.matrix(~ arm * post + dose, sheet)[, c(1:4, 5)])
        out$number <- effect(model.matrix(~ dose * post, sheet))
    """
    theirs = in_r(rscript_path, tmp_path, code, values=values.to_numpy(), sheet=sheet)
    memory.add_dataset("trial", values, sheet)
    questions = {
        "repeated": REPEATED,
        "turned": {
            "class_column": "time",
            "reference": "pre",
            "interaction": "arm=treated",
            "group": "patient",
        },
        "between": REPEATED | {"group": "none", "covariates": "dose"},
        "number": {"outcome": "dose", "interaction": "time=post", "group": "none"},
    }
    for name, question in questions.items():
        memory.study(name, dataset="trial", **question, **QUICK)
        assert_allclose(effects(memory, name), theirs[name], atol=1e-9)


@pytest.mark.slow
def test_main_effects_are_not_selected_and_the_words_say_what_is(memory, said):
    table = memory.study("t", *trial(), **REPEATED, **QUICK)
    assert {f"g{at:03d}" for at in range(10)} <= set(table["feature"])
    assert len(table) <= 13
    assert table["higher_in"][0] == "treated at time = post"
    assert any(
        "treated less placebo, in the data's own units, at time = post, less that at pre" in each
        for each in said
    )
    experiment = memory.experiment("t")
    assert experiment.consensus(5)["higher_in"][0] == "treated at time = post"
    assert experiment.accuracy().empty
    page = experiment.report().content.decode().replace("\xa0", " ")
    assert "higher in treated at time = post, relative to pre" in page
    assert "interaction with “time”: its effect at post, less that at pre" in page
    assert "treated, post" in experiment.plot("values", format="svg").content.decode()
    assert memory.study("noise", *trial(1, true=0), **REPEATED, **QUICK).empty


@pytest.mark.parametrize(
    ("outcome", "interaction", "group"),
    [("arm", "time=post", "patient"), ("time", "arm=treated", "patient"), ("arm", "time=post", "none")],
)
def test_a_shuffle_keeps_the_design_and_scores_as_the_real_outcome_would(outcome, interaction, group):
    matrix = read_dataset(*trial())
    cohort = cohort_asked(
        Asked(group=group, contrast=Contrast(outcome, interaction=interaction)), matrix.without_values(), None
    )
    units, sheet = Units.of(Measurements.for_cohort(matrix, cohort), cohort), trial()[1]
    statistic, orders = Limma(units, False), units.shuffler.shuffles(0, 3)
    statistic.prepare()
    for order, scores in zip(orders, statistic.shuffled(orders), strict=True):
        moved = sheet.assign(arm=sheet["arm"].to_numpy()[order])
        assert moved.groupby(["time", "arm"]).size().equals(sheet.groupby(["time", "arm"]).size())
        assert (moved.groupby("patient")["arm"].nunique().max() == 1) == (group == "patient")
        change = (
            {"modifier": units.modifier[order]}
            if outcome == "time"
            else {"outcome": units.outcome.take(order)}
        )
        assert_allclose(scores, Limma(replace(units, **change), False).real().scores[0], atol=0.01)


@pytest.mark.parametrize("outcome", ["arm", "exposed"])
def test_a_confounded_outcome_is_pointed_to_the_interaction(cli, outcome):
    values, sheet = trial()
    values.to_csv("values.csv")
    sheet.assign(exposed=(sheet["arm"] == "treated") & (sheet["time"] == "post")).to_csv("sheet.csv")
    study = ["study", "t", "values.csv", "--samples", "sheet.csv", "--class", outcome, "--group", "patient"]
    study += [
        "--covariates",
        "patient,time",
        "--runs",
        "4",
        "--permutations",
        "1",
        "--jobs",
        "1",
        "--format",
        "csv",
    ]
    refusal = cli(*study, code=1).err
    assert "fewer" not in refusal
    advice = re.search(r"give (.*--interaction time=post)", refusal)[1].replace(" with ", " ")
    assert 10 <= len(cli(*study, *shlex.split(advice)).table) <= 13


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"interaction": "time"}, 'Give interaction="time=pre" or interaction="time=post"'),
        ({"interaction": "time=later"}, 'Its levels are "post" and "pre"'),
        ({"interaction": "patient=p1"}, "a column with two levels"),
        ({"interaction": "arm=treated"}, "is the outcome"),
        ({"where": "time=post"}, 'these samples have "post"'),
        ({"ranker": "t"}, r'no model that could hold an interaction.*\nUse ranker="limma"'),
        ({"ranker": lambda X, y: X.var()}, "must fit the interaction"),
        ({"group": None}, '"patient" repeats'),
    ],
)
def test_what_cannot_be_asked_is_refused(memory, changes, message):
    with pytest.raises(SteadyrankError, match=message):
        memory.study("t", *trial(), **REPEATED | changes)


def test_replicate_matches_the_levels_and_refuses_a_main_effect(memory):
    memory.study("a", *trial(), **REPEATED, **QUICK)
    memory.study("b", *trial(2, prefix="q"), **REPEATED | {"interaction": "time=pre"}, **QUICK)
    assert memory.replicate("a", "b")["replicated"].sum() == 10
    memory.study("main", dataset="b", group="patient", **QUICK)
    with pytest.raises(steadyrank.InputError, match=r"Only one of .* asks about an interaction"):
        memory.replicate("a", "main")
