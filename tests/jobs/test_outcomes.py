"""Numbers and survival, from splits to test errors."""

import itertools
from collections import Counter

import numpy as np
import pytest

from steadyrank.analysis.permutations import shuffles_of
from steadyrank.analysis.splits import splits_of
from steadyrank.errors import InputError
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.model.recipe import Splitting
from tests.support import data

RANKER = {"classes": "limma", "number": "limma", "survival": "cox"}


def test_the_error_of_survival_is_one_less_harrells_c():
    random = np.random.default_rng(0)
    time, event, risk = random.integers(1, 8, 25), random.random(25) < 0.6, random.integers(0, 6, 25)
    scores = [
        1 if risk[i] > risk[j] else 0.5 if risk[i] == risk[j] else 0
        for i, j in itertools.permutations(range(25), 2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    every = np.arange(25)
    assert Survival("t", time, event).error(risk, every, every) == pytest.approx(1 - np.mean(scores))
    assert np.isnan(Survival("t", time, np.zeros(25, bool)).error(risk, every, every))


def test_the_error_of_a_number_is_over_that_of_the_training_mean():
    age = Number("age", np.array([10.0, 30.0, 24.0, 14.0]))
    assert age.error(np.array([22.0, 15.0]), np.array([0, 1]), np.array([2, 3])) == (4 + 1) / (16 + 36)


def test_chance_is_that_of_the_largest_class_and_the_reference_survives_a_subset():
    outcome = Classes("fusion", ["NEG"] * 52 + ["BCR/ABL"] * 8 + ["other"], ["NEG", "other", "BCR/ABL"])
    two = outcome.take(range(60))
    assert (two.levels, two.chance(), two.direction(1)) == (
        ("NEG", "BCR/ABL"),
        1 - 52 / 60,
        "higher in BCR/ABL",
    )
    assert outcome.direction(1) is None


@pytest.mark.parametrize("kind", ["number", "survival"])
def test_splits_are_stratified_and_shuffles_keep_each_time_with_its_event(kind):
    matrix = data.of_kind(kind)
    cohort = data.cohort(matrix)
    strata = np.array(cohort.outcome.strata())
    assert len(set(strata)) == {"number": 4, "survival": 2}[kind]
    for split in splits_of(cohort, Splitting(fraction=0.5), 10):
        assert Counter(strata[split.train]) == {
            name: (size + 1) // 2 for name, size in Counter(strata).items()
        }
    for other in shuffles_of(cohort, 0, 3):
        assert other.outcome.texts() != cohort.outcome.texts()
        assert sorted(other.outcome.texts()) == sorted(cohort.outcome.texts())


@pytest.mark.parametrize(
    ("kind", "chance", "columns"),
    [("classes", 0.5, ["class"]), ("number", 1, ["outcome"]), ("survival", 0.5, ["time", "event"])],
)
@pytest.mark.slow
def test_a_signal_beats_chance_and_is_selected(project, kind, chance, columns):
    data.store(project, data.of_kind(kind, samples=60))
    experiment = data.resampled(project, ranker=RANKER[kind], runs=10, scheme="pairs")
    row = experiment.accuracy(k=3).loc[0]
    assert row["ci_high"] < row["chance"] == chance
    assert list(experiment.samples().columns) == ["sample", *columns, "tested", "error_rate", "outlier"]
    assert list(experiment.splits().columns) == ["run", "sample", *columns, "role", "seed", "stored"]
    experiment.shuffle(jobs=1)
    found = experiment.select(k=3)
    assert (set(found["feature"]), *found[["selected", "share_up"]].min()) == (
        {"g000", "g001", "g002"},
        True,
        1,
    )


@pytest.mark.parametrize("kind", ["number", "survival"])
def test_noise_does_no_better_than_chance(kind):
    errors = []
    for seed in range(8):
        matrix = data.of_kind(kind, effect=0, seed=seed)
        errors += [run.annotation.errors.get(5, np.nan) for run in data.runs(matrix, RANKER[kind], 6)]
    assert np.nanmean(errors) > 0.9 * matrix.outcome.chance()


def test_a_mistyped_age_is_the_sample_that_stands_out(memory):
    matrix = data.of_kind("number", effect=4)
    matrix.values[:3, 7] -= 16 * np.sign(matrix.values[0, 7])
    data.store(memory, matrix)
    table = data.resampled(memory, ranker="limma", runs=30).samples(k=3)
    assert table.loc[0, ["sample", "error_rate"]].tolist() == ["s07", 1]
    assert table["outlier"].sum() <= 2


def test_what_needs_classes_says_so(memory):
    data.store(memory, data.of_kind("survival"))
    with pytest.raises(InputError, match='takes classes, and the outcome "days" is survival'):
        data.resampled(memory, ranker="svm-rfe")
    assert memory.experiments().empty
