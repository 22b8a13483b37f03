import numpy as np
import pytest
from scipy import stats

from steadyrank.errors import InputError
from tests.support import data

ERRORS = [0.2, 0.3, 0.3, 0.4, 0.25, 0.35]


def outside(project, errors=ERRORS):
    """Six runs from elsewhere, each on 24 of the data set's 30 samples."""
    matrix, random = data.matrix(), np.random.default_rng(0)
    data.store(project, matrix)
    experiment = project.experiment("e", create=True)
    for number, error in enumerate(errors):
        ranking = random.permutation(matrix.features).tolist()
        trained = matrix.samples[number : number + 24]
        experiment.add_run(f"r{number}", ranking, errors={7: error, 33: 0}, samples=trained)
    experiment.configure(universe=40)
    return experiment


@pytest.mark.slow
def test_the_interval_is_that_of_nadeau_and_bengio(project):
    experiment = outside(project)
    experiment.configure(dataset="data")
    table = experiment.accuracy()
    half = stats.t.ppf(0.975, 5) * np.sqrt(np.var(ERRORS, ddof=1) * (1 / 6 + 6 / 24))
    stability = experiment.stability(k=[7, 33])["canberra_norm"]
    assert table.loc[0].tolist() == pytest.approx([7, 6, 0.3, 0.3 - half, 0.3 + half, stability[0], 0.5])
    assert table.loc[1].tolist() == pytest.approx([33, 6, 0, 0, 3 / 30, stability[1], 0.5])


def test_without_the_sizes_there_is_no_interval(memory, said):
    experiment = outside(memory)
    experiment.exclude("r3")
    row = experiment.accuracy(k=7).loc[0]
    assert (row["runs"], row["error"]) == pytest.approx((5, 0.28))
    assert row[["ci_low", "ci_high"]].isna().all()
    assert any("The interval needs" in line for line in said)


def test_a_k_with_no_errors_is_refused_with_the_closest(memory):
    with pytest.raises(InputError, match=r"k = 10\. Closest: 7 and 33"):
        outside(memory).accuracy(k=10)


def test_with_no_errors_the_tables_are_empty_and_say_why(golub, said):
    experiment = golub.experiment("golub")
    assert experiment.accuracy().shape == (0, 7)
    assert experiment.samples().shape == (0, 5)
    assert sum('("golub").assess()' in line for line in said) == 2


@pytest.mark.slow
def test_the_interval_seldom_calls_noise_informative(memory):
    below_chance = 0
    for seed in range(15):
        data.store(memory, data.matrix(features=100, effect=0, seed=seed), replace=True)
        below_chance += data.resampled(memory, f"e{seed}", runs=15).accuracy(k=10)["ci_high"][0] < 0.5
    assert below_chance <= 2


@pytest.mark.slow
def test_a_mislabelled_sample_is_found_and_can_be_dropped(memory, said):
    matrix = data.matrix(effect=4)
    matrix.values[:3, 4] += 4
    data.store(memory, matrix)
    experiment = data.resampled(memory, runs=30, C=0.1)
    table = experiment.samples(k=3)
    held_out = experiment.splits().query("role == 'test'")["sample"].value_counts()
    assert table.loc[0].tolist() == ["s04", "a", held_out["s04"], 1, True]
    assert table["outlier"].sum() == 1
    assert (table["tested"] * table["error_rate"]).sum() / (30 * 6) == pytest.approx(
        experiment.accuracy(k=3)["error"][0]
    )
    cleaned = data.resampled(memory, "cleaned", runs=30, C=0.1, drop_samples=table.query("outlier")["sample"])
    assert cleaned.accuracy(k=3)["error"][0] == 0
    assert any("this error is optimistic" in line for line in said)


def test_a_sample_that_was_never_tested_has_no_verdict(memory):
    data.store(memory, data.matrix())
    table = data.resampled(memory, runs=1).samples()
    assert table["tested"].tolist() == [1] * 6 + [0] * 24
    assert table.loc[6:, ["error_rate", "outlier"]].isna().all(axis=None)


def test_no_sample_is_blamed_for_a_model_that_is_no_better_than_chance(memory, said):
    data.store(memory, data.relabelled(data.matrix(samples=60, effect=0), ["case"] * 8 + ["control"] * 52))
    experiment = data.resampled(memory, runs=20)
    assert experiment.samples(k=10)["outlier"].any()
    assert experiment.accuracy(k=10)["chance"][0] == pytest.approx(8 / 60)
    assert any("little better than chance" in line for line in said)
    assert not any("Check their outcome" in line for line in said)
