# ruff: noqa: F811

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import steadyrank
from steadyrank import InputError, UsageError
from steadyrank.analysis.all_samples.effects import effects_of
from steadyrank.analysis.standard_effects import standardised
from steadyrank.measures.pooling import pooled
from steadyrank.model.outcome import Classes
from steadyrank.queries.effects import effects_of as stored_effects
from steadyrank.store.snapshot import Snapshot
from tests.analysis.peers import in_r
from tests.support import data
from tests.support.r import rscript_path  # noqa: F401


def cohort(project, name, seed, matrix=None, **changes):
    matrix = data.matrix(samples=16, effect=1.5, seed=seed) if matrix is None else matrix
    data.store(
        project, replace(matrix, samples=[f"{name}-{each}" for each in matrix.samples], **changes), name
    )
    project.study(name, runs=2, permutations=1, jobs=1)
    return name


def three(project):
    return [cohort(project, name, seed) for seed, name in enumerate("abc")]


def test_it_is_metafors_fixed_effect_model(memory, rscript_path, tmp_path):
    lacking = data.matrix(samples=12, effect=0.5, seed=9)
    lacking = replace(lacking, features=[*lacking.features[:-2], "own", "other"])
    names = [*three(memory), cohort(memory, "d", 9, lacking)]
    table = memory.meta(names, all=True).set_index("feature")
    every = [stored_effects(Snapshot(memory.client.store, name)) for name in names]
    rows = pd.concat(
        pd.DataFrame({"feature": each.features, "cohort": at, "y": each.effect / each.sd, "p": each.p_value})
        for at, each in enumerate(every)
    )
    code = """
        rows$v <- (rows$y / qnorm(rows$p / 2))^2
        fits <- function(rows) sapply(split(rows, factor(rows$feature, features$name)), function(own) {
          if (!nrow(own)) return(rep(NA, 6))
          with(metafor::rma(own$y, own$v, method = "FE"), c(k, b, ci.lb, ci.ub, pval, I2))
        })
        out$all <- fits(rows)
        out$q <- p.adjust(out$all[5, ], "BH")
        without <- sapply(0:3, function(left) p.adjust(fits(rows[rows$cohort != left, ])[5, ], "BH"))
        out$without <- apply(replace(without, is.na(without), 1), 1, max)
    """
    theirs = in_r(rscript_path, tmp_path, code, rows=rows, features=pd.DataFrame({"name": table.index}))
    columns = ["cohorts", "effect", "ci_low", "ci_high", "p_value", "i2", "q_value", "q_without_one"]
    expected = np.column_stack([theirs["all"].reshape(-1, 6), theirs["q"], theirs["without"]])
    np.testing.assert_allclose(table[columns].astype(float), expected, rtol=1e-6, atol=1e-9)
    assert table.loc[["g000", "g039", "own"], "cohorts"].tolist() == [4, 3, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("small", "large", "sd"), [(3, 3, 1), (6, 6, 1), (6, 18, 2)])
def test_noise_seldom_selects_in_small_cohorts_or_with_unequal_variances(small, large, sd):
    def one(seed):
        matrix = data.relabelled(
            data.matrix(300, small + large, effect=0, seed=seed), "a" * large + "b" * small
        )
        matrix.values[:, large:] *= sd
        study = data.study(matrix, "limma")
        return standardised(effects_of(study.measurements, study.cohort))[:2]

    found = [pooled(*np.stack([one(3 * seed + each) for each in range(3)], axis=1)) for seed in range(60)]
    assert np.mean([each.q_value.min() <= 0.1 for each in found]) <= 0.17
    assert np.mean([(each.ci_low < 0) & (each.ci_high > 0) for each in found]) == pytest.approx(
        0.95, abs=0.015
    )


def test_exports_without_data_and_the_past_give_the_same(memory, said):
    names = three(memory)
    table = memory.meta(names)
    assert set(table["feature"][:3]) == {"g000", "g001", "g002"} and set(table["higher_in"][:3]) == {"b"}
    for name in names:
        memory.experiment(name).mark("then")
    memory.export(names, "three.db")
    with steadyrank.open("three.db") as exported:
        pd.testing.assert_frame_equal(exported.meta(names), table)
    assert any("overlap" in each and "unknown" in each for each in said)
    data.store(memory, data.matrix(seed=7), "c", replace=True)
    with pytest.raises(steadyrank.ConflictError, match="out of date"):
        memory.meta(names)
    pd.testing.assert_frame_equal(memory.meta(names, as_of="then"), table)


def test_neither_the_order_nor_the_reference_changes_what_is_found(memory):
    names, matrix = three(memory), data.matrix(samples=16, effect=1.5, seed=2)
    cohort(
        memory, "turned", 2, outcome=Classes("class", [each.upper() for each in matrix.classes], ["B", "A"])
    )
    table = memory.meta(names, all=True)
    pd.testing.assert_frame_equal(memory.meta(["a", "turned", "b"], all=True), table)
    other = memory.meta(["turned", "b", "a"], all=True)
    assert other["effect"].tolist() == pytest.approx(-table["effect"])
    assert other["higher_in"].str.lower().tolist() == table["higher_in"].tolist()


def test_platforms_are_pooled_by_label_and_a_second_probe_costs_a_factor_of_two(memory, said):
    probes = [f"p{number}" for number in range(40)]
    labels = dict(
        zip(probes, ["g000", "g001 /// g002", "g000", *(f"g{at:03}" for at in range(3, 40))], strict=True)
    )
    names = [cohort(memory, "a", 0), cohort(memory, "chip", 1, features=probes, labels=labels)]
    table = memory.meta(names, all=True).set_index("feature")
    assert (table["cohorts"] == 2).all() and any("matched by label" in each for each in said)
    pd.testing.assert_frame_equal(memory.meta(names[::-1], all=True).set_index("feature"), table)
    first, chip = (stored_effects(Snapshot(memory.client.store, name)) for name in names)
    best = min(0, 2, key=chip.p_value.__getitem__)
    p = np.array([first.p_value[0], chip.p_value[best]])
    roots = stats.norm.isf(p / 2) / [first.effect[0] / first.sd[0], chip.effect[best] / chip.sd[best]]
    z = roots @ stats.norm.isf(p * [1, 2] / 2) / np.linalg.norm(roots)
    assert table.loc["g000", "p_value"] == pytest.approx(2 * stats.norm.sf(z))
    drawn = memory.plot(names, "forest", feature="p2", format="svg").content.decode()
    assert (
        "g000 in each cohort" in drawn
        and "{:.2f} ({:.2f} to".format(*table.loc["g000", ["effect", "ci_low"]]) in drawn
    )


def test_cohorts_that_cannot_be_pooled_are_refused(memory):
    three(memory)
    cohort(memory, "copy", 1)
    cohort(memory, "number", 5, data.of_kind("number", seed=5))
    cohort(memory, "subtypes", 6, data.matrix(classes=3, seed=6))
    cohort(memory, "foreign", 7, features=[f"x{number}" for number in range(40)])
    memory.experiment("lists", create=True).add_runs({"r": ["g000"]})
    for other, words in {
        "copy": '"b" and "copy" share 16 samples',
        "number": "are classes and a number",
        "subtypes": "one class, as with case=",
        "foreign": 'No feature of "foreign"',
        "lists": "no effects to pool",
    }.items():
        with pytest.raises(InputError, match=words):
            memory.meta(["a", "b", other])
    for names in (["a"], ["a", "b", "a"]):
        with pytest.raises(UsageError, match="at least two different"):
            memory.meta(names)
    with pytest.raises(UsageError, match="Name it with"):
        memory.plot(["a", "b"], "forest")


def test_survival_is_pooled_by_its_hazard_ratios(memory, said):
    names = [cohort(memory, name, 0, data.of_kind("survival", seed=seed)) for seed, name in enumerate("ab")]
    row = memory.meta(names).set_index("feature").loc["g000"]
    own = [memory.experiment(name).select().set_index("feature").loc["g000", "effect"] for name in names]
    assert min(own) < row["effect"] < max(own) and row["higher_in"] == "shorter survival"


@pytest.mark.slow
def test_the_feature_page_pools_the_cohorts_that_go_together(served):
    project = served.open()
    three(project)
    cohort(project, "copy", 1)
    cohort(project, "number", 5, data.of_kind("number", seed=5))
    with served.http() as http:
        drawn = http.get("/feature", params={"name": "g001", "part": "forest-plot", "format": "svg"}).text
    assert drawn == project.plot(["a", "b", "c"], "forest", feature="g001", format="svg").content.decode()


def test_replicate_does_not_count_what_it_could_not_test(memory, said):
    cohort(memory, "a", 0, data.matrix(effect=3))
    other = data.matrix(effect=3, seed=1)
    cohort(memory, "b", 1, other, features=["g000", "x", "y", *other.features[3:]])
    table = memory.replicate("a", "b", k=3).set_index("feature").sort_index()
    own = memory.experiment("b").select().set_index("feature")["p_value"]
    assert table["q_value"].tolist() == pytest.approx([own["g000"], np.nan, np.nan], nan_ok=True)
    assert table[["higher_in", "other_higher_in"]].iloc[0].tolist() == ["b", "b"]
    assert any(each.startswith("Of the 1 that could be tested there, 1 replicates") for each in said)
    assert any("cannot test the other 2" in each and "have not failed" in each for each in said)


@pytest.mark.parametrize(("samples", "is_said"), [(6, True), (120, False)])
def test_replicate_says_when_the_second_cohort_is_too_small(memory, said, samples, is_said):
    cohort(memory, "a", 0, data.matrix(samples=120, effect=0.9))
    cohort(memory, "b", 1, data.matrix(samples=samples, effect=0, seed=1))
    assert not memory.replicate("a", "b", k=3)["replicated"].all()
    assert any("could hardly have confirmed anything" in each for each in said) == is_said
