"""Files that R and its packages wrote, against the order that R gave them."""

from pathlib import Path

import numpy as np
import pytest

from steadyrank.errors import InputError, LimitError
from steadyrank.inputs import (
    Reading,
    read_dataset,
    read_modules,
    read_names,
    read_run_errors,
    read_run_samples,
    runs_from_files,
)

R = Path(__file__).parents[1] / "data" / "forms" / "r"


def runs(name, **options):
    return list(runs_from_files([R / name], Reading(**options)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("limma-f.csv", {}),
        ("limma-annotated.csv", {}),
        ("limma-annotated.tab", {}),
        ("limma-contrasts.tsv", {"by": "P.value.groupc"}),
        ("genefilter-t.csv", {}),
        ("genefilter-f.csv", {}),
        ("deseq2-lrt.rds", {}),
        ("deseq2-lrt.results.rds", {}),
        ("edger-exact.rds", {}),
        ("glmnet-sparse.rds", {}),
        ("glmnet-sparse.vector.rds", {}),
    ],
)
def test_order_and_signs_are_those_of_r(name, options):
    (run,) = runs(name, **options)
    signs = np.zeros(run.depth, int) if run.directions is None else run.directions
    read = [f"{feature} {sign}" for feature, sign in zip(run.features, signs, strict=False)]
    assert read == (R / f"{name.split('.')[0]}.txt").read_text().splitlines()
    assert len(run.features) == 20


def test_a_likelihood_ratio_is_not_taken_for_a_signed_statistic():
    (run,) = runs("deseq2-lrt.rds")
    assert np.array_equal(np.sign(run.statistics), run.directions)


def test_contrasts_side_by_side_are_refused():
    with pytest.raises(InputError, match=r"(?s)several contrasts.*by=.P\.value\.groupb"):
        runs("limma-contrasts.tsv")


def test_kinds_of_r_values():
    assert {run.name: (run.features, run.depth) for run in runs("values.rds")} == {
        "text": (["NA", "b", "café", "β"], 4),
        "one": (["NA"], 1),
        "none": ([], 0),
        "factor": (["z", "a", "m"], 3),
        "counted_down": (["d", "c", "b", "a"], 4),
        "integer_na": (["NA", "a", "c"], 2),
        "deferred": (["7157", "100000"], 2),
        "entrez": (["7157", "672"], 2),
        "sorted": (["b", "c", "a"], 3),
        "no_rows": ([], 0),
        "named": (["a", "b"], 2),
    }


def test_a_named_vector_needs_its_best_end():
    assert runs("scores.rds", best="high")[0].features == ["b", "NA", "a"]
    with pytest.raises(InputError, match="`best`"):
        runs("scores.rds")


@pytest.mark.parametrize(("name", "says"), [("missing-name.rds", "row 2: .* missing"), ("model.rds", '"lm"')])
def test_refusals(name, says):
    with pytest.raises(InputError, match=says):
        runs(name)


def test_a_sequence_that_r_keeps_as_three_numbers_is_not_expanded_past_the_limit():
    with pytest.raises(LimitError):
        runs("billion.rds")


@pytest.mark.parametrize("sheet", ["sheet.rds", "classes.rds"])
def test_a_data_set(sheet):
    data = read_dataset(R / "matrix.rds", R / sheet)
    assert (data.features, data.samples, data.classes) == (["NA", "g"], ["s1", "s2", "s3"], ["x", "x", "y"])
    np.testing.assert_array_equal(data.values, [[1, np.nan, 5], [2, 4, 6]])
    assert dict(data.sheet) == ({"age": ("40", "50", "")} if sheet == "sheet.rds" else {})


def test_modules_names_samples_and_errors():
    assert read_modules(R / "modules.rds").sets == {"blue": ("a", "c"), "red": ("d",)}
    assert read_modules(R / "labels.rds").sets == {"1": ("a", "c"), "2": ("d",)}
    assert read_names(R / "matrix.rds") == ["NA", "g"]
    assert read_run_samples(R / "run-samples.rds") == {"r1": ("s1", "s1", "s2"), "r2": ("s3",)}
    assert read_run_errors(R / "run-errors.rds") == {"r1": {1: 0.5, 2: 0.25}}
