"""Intensities and relative values, the test of detection, and near copies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steadyrank import InputError
from steadyrank.inputs.datasets.value_kinds import kind_of
from steadyrank.measures.models.centring import Amounts
from tests.analysis.peers import read_counts
from tests.support import data
from tests.support.all_samples import on_all

QUICK = {"runs": 4, "permutations": 1, "jobs": 1}


def proteins(seed=0, features=300, samples=20, loading=0.0):
    """Log2 intensities, of which the low ones tend to be missing. The second class has `loading` less."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(23, 2, (features, 1)) + rng.normal(0, 0.5, (features, samples))
    logs += rng.normal(0, 0.3, samples) - loading * (np.arange(samples) % 2)
    return np.where(logs + rng.normal(0, 0.7, logs.shape) > 21, logs, np.nan)


def test_intensities_and_relative_values_are_made_ready_by_their_definition():
    logs = pd.DataFrame(proteins().T)
    centred = logs.sub((logs - logs[:12].median()).median(axis=1), axis=0)
    raw, everyone = np.exp2(logs).fillna(0).to_numpy(), np.arange(20)
    for given in (raw, logs.fillna(0).to_numpy(), logs.to_numpy()):
        assert_allclose(Amounts(given, False).ready(everyone, 12), centred)
    amounts = np.exp2(centred)
    assert_allclose(
        Amounts(raw, True).ready(everyone, 12), np.log2(amounts.fillna(0) + amounts[:12].min(axis=1).max())
    )


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_held_out_sample_moves_no_training_sample(is_relative):
    raw = np.nan_to_num(np.exp2(proteins().T))
    changed = np.vstack([raw[:12], raw[12:, ::-1] / 100])
    assert_allclose(*(Amounts(each, is_relative).ready(np.arange(20), 12)[:12] for each in (raw, changed)))


def test_the_kind_of_values_is_told_or_asked():
    logs = proteins()
    raw = np.nan_to_num(np.exp2(logs)).round()
    tpm = np.exp(np.random.default_rng(0).normal(2, 2, (300, 1))) * np.random.default_rng(1).gamma(
        9, 1, (300, 20)
    )
    for values in (np.nan_to_num(logs), raw, np.where(raw == 0, np.nan, raw), raw + 2e6, tpm):
        with pytest.raises(InputError, match='values="intensities"'):
            kind_of("x", values)
    assert kind_of("x", raw, "intensities") == "intensities"
    assert [kind_of("x", total * tpm / tpm.sum(axis=0)) for total in (1, 1e6)] == ["relative"] * 2
    assert kind_of("x", read_counts(300, 20)) == "counts"
    betas = np.random.default_rng(0).beta(0.3, 2, (300, 20))
    assert {kind_of("x", each) for each in (logs, np.log2(read_counts(300, 20) + 1), betas)} == {"measured"}


@pytest.mark.parametrize("samples", [12, 24])
@pytest.mark.parametrize("others_missing", [True, False])
def test_a_protein_that_is_absent_from_one_class_is_found(memory, samples, others_missing):
    logs = proteins(samples=samples)
    logs = (
        logs
        if others_missing
        else np.where(np.isnan(logs), np.random.default_rng(0).normal(20, 0.5, logs.shape), logs)
    )
    logs[:5] = np.random.default_rng(1).normal(24, 0.5, (5, samples))
    logs[:5, ::2] = np.nan
    matrix = data.matrix(300, samples)
    values, classes = (
        data.frame(replace(matrix, values=np.nan_to_num(np.exp2(logs)))),
        dict(zip(matrix.samples, matrix.classes, strict=True)),
    )
    table = (
        memory.study("p", values, classes, values="intensities", **QUICK).set_index("feature").sort_index()
    )
    assert table.index[:5].tolist() == matrix.features[:5]
    assert len(table) <= 7
    assert table["higher_in"][:5].tolist() == ["b"] * 5
    assert table["effect"][:5].isna().all()
    assert_allclose(table["detection"][:5], 1)


def test_it_is_found_among_values_that_are_ready_to_compare_too():
    logs = proteins(samples=16)
    logs[:5] = np.where(np.arange(16) % 2, np.nan, np.random.default_rng(1).normal(24, 0.5, (5, 16)))
    found = on_all(replace(data.matrix(300, 16), values=logs))
    assert np.all(found.q_values[:5] <= 0.1)
    assert found.effects.higher_in()[:5].tolist() == ["a"] * 5


def test_a_class_of_which_less_was_loaded_is_no_finding():
    found = [
        on_all(replace(data.matrix(300, 20), values=proteins(seed, loading=0.5), kind="intensities"))
        for seed in range(6)
    ]
    assert sum((each.q_values <= 0.1).any() for each in found) <= 1


def replicated(kind):
    """Eight libraries, or samples, that were each measured three times."""
    rng, source = np.random.default_rng(0), np.arange(24) // 3
    if kind == "counts":
        values = rng.poisson(read_counts(400, 8, level=4)[:, source] * rng.uniform(0.3, 1, 24)).astype(float)
    else:
        values = rng.normal(size=(400, 8))[:, source] + rng.normal(0, 0.1, (400, 24))
    sheet = pd.DataFrame(
        {"class": np.where(source < 4, "a", "b"), "vial": source % 4}, [f"s{at:02d}" for at in range(24)]
    )
    return pd.DataFrame(values, [f"g{at}" for at in range(400)], sheet.index), sheet.assign(source=source)


@pytest.mark.parametrize("kind", ["counts", "measured"])
def test_technical_replicates_are_asked_about(memory, kind):
    values, sheet = replicated(kind)
    with pytest.raises(InputError, match=r'so alike(.|\n)*combine=\["class", "vial"\]'):
        memory.study("x", values, sheet[["class", "vial"]])
    assert memory.study("x", values, sheet, combine="class,vial", **QUICK).empty
    assert memory.study("grouped", values, sheet, group="source", **QUICK).empty
    assert len(memory.study("overridden", values, sheet, group="none", **QUICK)) > 20
    with pytest.raises(InputError, match="so alike"):
        memory.experiment("outside", create=True).resample("grouped", "external")


def test_one_sample_in_both_classes_is_named_and_real_samples_are_not(memory, golub):
    matrix = golub.dataset("golub").matrix()
    data.store(memory, matrix)
    data.resampled(memory, runs=1)
    values = matrix.values.copy()
    values[:, 30] = values[:, 2] + np.random.default_rng(0).normal(0, 0.05, len(values))
    data.store(memory, replace(matrix, values=values), "twice")
    with pytest.raises(InputError, match=r'1 pair .* "S03" and "S31". The first two differ in their outcome'):
        data.resampled(memory, "twice", dataset="twice")
