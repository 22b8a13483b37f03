import re
from dataclasses import replace

import gseapy
import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import ConflictError, InputError
from steadyrank.analysis.all_samples.gene_sets import GeneSets, of_gene_sets
from steadyrank.analysis.workers import Workers
from steadyrank.figures.findings import findings
from steadyrank.figures.methods import methods
from steadyrank.figures.results import Results
from steadyrank.measures import enrichment
from steadyrank.model.recipe import Enrichment
from steadyrank.store.snapshot import Snapshot
from tests.support import data

SETS = {f"set{at}": [f"g{gene:03}" for gene in range(10 * at, 10 * at + 10)] for at in range(12)}


def moved(by, effect=1.2, **options):
    """The first set rises with `by`, and the second falls."""
    matrix = data.matrix(120, len(by), effect=0, **options)
    matrix.values[:20] += effect * np.outer(np.repeat([1, -1], 10), by)
    return matrix


def enriched(project, matrix, **options):
    data.store(project, matrix)
    project.add_modules("sets", SETS)
    data.resampled(project, **{"ranker": "limma", "runs": 2} | options).enrich("sets", "pathways", jobs=1)
    return project.experiment("pathways")


@pytest.mark.parametrize("weight", [0, 1, 1.5])
def test_scores_and_leading_edges_are_gseapys(weight):
    rng = np.random.default_rng(0)
    z, names = rng.normal(size=400), np.array([f"G{at}" for at in range(400)])
    members = [rng.choice(400, size, replace=False) for size in rng.integers(5, 80, 30)]
    sets = {str(at): names[each].tolist() for at, each in enumerate(members)}
    theirs = gseapy.prerank(
        pd.Series(z, names), sets, weight=weight, min_size=1, permutation_num=10, threads=1
    ).results
    (ours,) = enrichment.Sets.of(members, 400).scores(z[None], weight)
    assert ours == pytest.approx([theirs[name]["es"] for name in sets], abs=1e-9)
    for name, own, score in zip(sets, members, ours, strict=True):
        edge = enrichment.leading_edge(own, enrichment.places_of(z), np.abs(z) ** weight, score > 0)
        assert set(names[edge]) == set(theirs[name]["lead_genes"].split(";"))


def test_a_score_is_normalised_by_those_of_its_own_sign():
    scores = np.array([[0.6], [0.2], [-0.5], [-0.1], [0.0]])
    assert enrichment.normalised(scores).ravel() == pytest.approx([1.5, 0.5, -5 / 3, -1 / 3, 0])


@pytest.mark.slow
def test_select_gives_the_sets_with_their_direction_and_leading_edge(project):
    matrix = moved(np.arange(30) % 2)
    pathways = enriched(project, replace(matrix, labels={name: name.upper() for name in matrix.features}))
    table = pathways.select().set_index("feature").sort_index()
    assert table["higher_in"].to_dict() == {"set0": "b", "set1": "a"}
    assert np.sign(table["nes"]).tolist() == [1, -1] and "effect" not in table
    assert set(table["leading_edge"].iloc[0].lower().split(";")) <= set(SETS["set0"])
    assert pathways.shuffle().empty and len(pathways.shuffle(fdr=0.001)) == 1999
    project.export("pathways", "sets.db")
    with steadyrank.open("sets.db") as exported:
        assert exported.experiment("pathways").select().equals(pathways.select())
    assert project.db_check()["ok"].all()


@pytest.mark.slow
def test_noise_with_correlated_sets_seldom_selects():
    recipe, selects = Enrichment("", "", "", kept=tuple(SETS)), []
    for seed in range(60):
        matrix = data.matrix(120, 20, effect=0, seed=seed)
        matrix.values[:] += np.repeat(np.random.default_rng([seed, 1]).normal(size=(12, 20)), 10, axis=0)
        study = data.study(matrix, "limma")
        test = of_gene_sets(study.measurements, study.cohort, None, GeneSets(recipe, SETS, {}), 0, Workers(1))
        selects.append(test.q_values.min() <= 0.1)
    assert np.mean(selects) <= 0.17


@pytest.mark.parametrize(("covariates", "selected"), [(None, 2), ("batch", 0)])
def test_the_sources_covariates_take_a_batchs_sets_away(memory, covariates, selected):
    batch = (np.arange(60) % 2) ^ (np.arange(60) % 10 > 7)
    pathways = enriched(memory, moved(batch, 3, batch=batch), covariates=covariates)
    assert pathways.select()["feature"].isin(["set0", "set1"]).sum() == selected


def test_each_of_three_classes_is_set_against_the_rest(memory):
    table = enriched(memory, moved(np.arange(45) % 3 == 1, classes=3)).select().set_index("feature")
    assert table.loc[["set0", "set1"], ["contrast", "higher_in"]].to_numpy().tolist() == [
        ["b", "b"],
        ["b", "the rest"],
    ]


def test_a_ranker_with_no_test_gets_the_effects_z_and_says_so(memory, said):
    pathways = enriched(memory, moved(np.arange(30) % 2), ranker="svm-1rfe")
    assert set(pathways.select()["feature"]) == {"set0", "set1"}
    assert any("from limma's model, since the ranker has no test" in each for each in said)
    results = Results(Snapshot(memory.client.store, "pathways"))
    assert "set0, higher in b" in findings(results)[0].answer
    assert re.match(r"\d+ gene sets? (is|are) selected", findings(results)[0].answer)
    assert "Subramanian" in methods([results], [], False, "")[1][-1]


def test_survival_has_sets_too(memory):
    matrix = data.of_kind("survival", samples=60, effect=0)
    matrix.values[:10] -= np.log(matrix.outcome.time + 1) / 2
    assert enriched(memory, matrix, ranker="cox").select().iloc[0][["feature", "higher_in"]].tolist() == [
        "set0",
        "shorter survival",
    ]


def test_outside_runs_need_their_data_and_go_out_of_date_with_them(memory, said):
    matrix = moved(np.arange(30) % 2)
    memory.add_modules("sets", SETS)
    genes = memory.experiment("genes", create=True)
    genes.add_run("r", matrix.features)
    genes.enrich("sets", "pathways", jobs=1)
    pathways = memory.experiment("pathways")
    assert any("get no error rate without the data" in each for each in said)
    with pytest.raises(InputError, match=r"have no test[\s\S]*shuffle\(\)"):
        pathways.select()
    data.store(memory, matrix)
    genes.configure(dataset="data")
    pathways.shuffle(jobs=1)
    assert len(pathways.select()) == 2
    data.store(memory, data.matrix(120, effect=0), replace=True)
    memory.export(["genes", "pathways"], "stale.db")
    with steadyrank.open("stale.db") as exported:
        for each in (pathways, exported.experiment("pathways")):
            with pytest.raises(ConflictError, match="out of date"):
                each.select()
    genes.enrich("sets", "pathways", jobs=1)
    assert pathways.select().empty
