"""Covariates, groups, and the sample sheet that a user's function is handed."""

from dataclasses import replace

import numpy as np
import pytest

from steadyrank.errors import InputError, NotFoundError
from steadyrank.jobs.recipes import from_table
from tests.support import data

BATCH = [1 + (number % 2 if number < 20 else number // 2 % 2) for number in range(30)]
AGE = [20.5 + number * 7 % 30 for number in range(30)]


def outcome_by_sample(experiment, **options):
    table = experiment.splits(runs=1, **options)
    return table.set_index("sample")["class"].sort_index().to_numpy()


def test_the_outcome_is_shuffled_only_within_categorical_covariates(memory):
    data.store(memory, data.matrix(batch=BATCH, age=AGE))
    experiment = data.resampled(memory, ranker="limma", covariates="batch, age")
    design = from_table(experiment.recipe()).question
    assert (design.covariates, design.strata) == (("age", "batch"), ("batch",))
    real, batch = outcome_by_sample(experiment), np.array(BATCH)
    for permutation in range(1, 6):
        other = outcome_by_sample(experiment, permutation=permutation)
        assert list(other) != list(real)
        assert all(sorted(other[batch == each]) == sorted(real[batch == each]) for each in (1, 2))


@pytest.mark.slow
def test_a_batch_that_follows_the_classes_is_selected_only_if_it_is_no_covariate(memory):
    found = {(): 0, ("batch",): 0}
    for seed in range(6):
        matrix = data.matrix(features=100, effect=0, seed=seed, batch=BATCH)
        matrix.values[:30] += 3 * np.array(BATCH)
        data.store(memory, matrix, replace=True)
        for covariates in found:
            experiment = data.resampled(
                memory, f"{seed}{covariates}", runs=10, scheme="pairs", covariates=covariates
            )
            experiment.shuffle(jobs=1)
            found[covariates] += len(experiment.select()) > 0
    assert found[()] >= 5
    assert found["batch",] <= 2


@pytest.mark.parametrize(
    ("name", "values", "is_category"),
    [
        ("stage", [1 + number // 2 % 4 for number in range(30)], True),
        ("plate_id", [number // 2 for number in range(30)], True),
        ("age", [20 + number // 2 for number in range(30)], False),
    ],
)
def test_numbers_that_only_name_groups_are_categories(memory, name, values, is_category):
    data.store(memory, data.matrix(**{name: values}))
    experiment = data.resampled(memory, ranker="limma", covariates=name)
    assert from_table(experiment.recipe()).question.strata == (name,) * is_category


def test_samples_that_lack_a_covariate_are_left_out_and_named(memory, said):
    data.store(memory, data.matrix(age=[None, *AGE[1:-1], None]))
    experiment = data.resampled(memory, ranker="limma", covariates=["age"])
    assert experiment.splits()["sample"].nunique() == 28
    assert any('no "age": 2 samples, "s00" and "s29"' in line for line in said)
    assert not any("gained" in line or "dropped" in line for line in said)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"covariates": "arm"}, InputError, 'The outcome "class" follows from "arm"'),
        ({"covariates": "age,older"}, InputError, "follows from"),
        ({"covariates": "class"}, InputError, "is the outcome"),
        ({"covariates": "site"}, InputError, "the same in every sample"),
        ({"covariates": "agee"}, NotFoundError, 'Closest: "age"'),
        ({"covariates": "age", "ranker": "t"}, InputError, "cannot adjust for a numeric covariate"),
        ({"covariates": "age", "ranker": lambda X, y: list(X)}, InputError, "third argument"),
    ],
)
def test_covariates_that_cannot_serve_are_refused(memory, options, error, message):
    older = np.array(AGE) + np.arange(30) % 2
    data.store(memory, data.matrix(arm=list("xy") * 15, site=["A"] * 30, age=AGE, older=older))
    with pytest.raises(error, match=message):
        data.resampled(memory, **{"ranker": "limma"} | options)
    assert memory.experiments().empty


@pytest.mark.parametrize("column", ["patient", "Subject ID", "donor_id", "PatientID", "patient id:ch1"])
def test_a_repeating_patient_column_is_asked_about(memory, column):
    data.store(memory, data.matrix(**{column: [number // 2 for number in range(30)]}))
    with pytest.raises(InputError, match=f'group="{column}", or give group="none"'):
        data.resampled(memory)
    assert len(data.resampled(memory, group="none").runs()) == 5


def test_other_columns_are_not_asked_about(memory):
    sheet = {
        "patient": range(30),
        "patient_age": [number // 2 for number in range(30)],
        "donor": list("xy") * 15,
    }
    data.store(memory, data.matrix(**sheet))
    assert len(data.resampled(memory).runs()) == 5


def test_a_paired_study_is_shuffled_within_patients_and_told_to_adjust(memory, said):
    data.store(memory, data.matrix(patient=[number // 2 for number in range(30)]))
    data.resampled(memory, "plain", group="patient")
    assert any('covariates=["patient"]' in line for line in said)
    experiment = data.resampled(memory, ranker="limma", group="patient", covariates="patient")
    assert all(
        set(pair) == {"a", "b"} for pair in outcome_by_sample(experiment, permutation=1).reshape(15, 2)
    )


def test_a_function_gets_the_typed_sheet_with_the_shuffled_outcome(memory):
    seen = []

    def ranker(X, y, about):
        seen.append((y, about))
        return X[about["class"] == "b"].mean()

    data.store(memory, data.matrix(age=AGE, batch=BATCH, note=[None, *"x" * 29]))
    experiment = data.resampled(memory, ranker=ranker, runs=2, best="abs", covariates="age,batch")
    experiment.shuffle(1, ranker=ranker, jobs=1)
    y, sheet = seen[-1]
    shuffled = experiment.splits(permutation=1).query("run == 'run-002' and role == 'train'")
    assert list(sheet.index) == list(y.index) == shuffled["sample"].tolist()
    assert sheet["class"].tolist() == y.tolist() == shuffled["class"].tolist()
    assert sheet["age"].tolist() == [AGE[int(name[1:])] for name in sheet.index]
    assert sheet["batch"].dtype == "category"


def test_a_function_gets_counts_and_an_estimator_log_cpm():
    from sklearn.feature_selection import SelectKBest

    seen = []
    counts = np.random.default_rng(0).poisson(50, (40, 30)) * np.tile([1.0, 8.0], 15)
    matrix = replace(data.matrix(), values=counts, kind="counts")
    data.runs(matrix, lambda X, y: seen.append(X) or ["g001"])
    data.runs(matrix, SelectKBest(lambda X, y: seen.append(X) or np.arange(40.0) + 2), standardise=False)
    assert seen[0].to_numpy().tolist() == data.frame(matrix)[seen[0].index].T.to_numpy().tolist()
    assert seen[1].mean(axis=1) == pytest.approx(np.log2(1e6 / 40), abs=0.1)
