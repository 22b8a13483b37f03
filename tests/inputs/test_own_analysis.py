"""What a data set brings for its own analysis: library sizes, default covariates and a donor column."""

import numpy as np
import pandas as pd
import pytest

from steadyrank import ConflictError, InputError
from tests.support import data

SAMPLES = [f"s{number:02d}" for number in range(12)]
COUNTS = pd.DataFrame(
    np.random.default_rng(0).poisson(200, (40, 12)), [f"g{at}" for at in range(40)], SAMPLES
)
SHEET = pd.DataFrame(
    {"class": ["a", "b"] * 6, "batch": ["x"] * 6 + ["y"] * 6, "arm": ["0", "1"] * 6}, SAMPLES
)
SIZES = pd.Series(np.linspace(5000, 9000, 12), SAMPLES, name="size")
EACH = pd.DataFrame(np.outer(np.linspace(1, 2, 40), SIZES) ** 1.1, COUNTS.index, SAMPLES)


@pytest.mark.parametrize(
    "given", [SIZES[::-1], SIZES.to_frame().T, EACH.iloc[::-1, ::-1]], ids=["table", "row", "matrix"]
)
def test_library_sizes_are_joined_by_name_and_make_the_log_cpm(project, given):
    matrix = project.add_dataset("d", COUNTS, SHEET, class_column="class", library_sizes=given).matrix()
    sizes = EACH.to_numpy() if len(given) == 40 else SIZES.to_numpy()[None]
    prior = 2 * sizes / sizes.mean(axis=1, keepdims=True)
    assert matrix.measured == pytest.approx(np.log2((COUNTS.to_numpy() + prior) / (sizes + 2 * prior) * 1e6))
    assert project.db_check()["ok"].all()


def test_other_sizes_are_other_content(memory):
    stored = memory.add_dataset("d", COUNTS, SHEET, class_column="class", library_sizes=SIZES / 7000)
    assert stored.matrix().library_sizes.mean() == pytest.approx(COUNTS.sum().mean(), rel=0.05)
    for other in (None, SIZES**2):
        with pytest.raises(ConflictError, match="other content"):
            memory.add_dataset("d", COUNTS, SHEET, class_column="class", library_sizes=other)
    with pytest.raises(InputError, match="normalisation of its own"):
        stored.append(COUNTS.add_suffix("b"), SHEET.set_axis(COUNTS.add_suffix("b").columns))


@pytest.mark.parametrize(
    ("given", "refusal"),
    [(SIZES[1:], 'nothing is given for "s00"'), (EACH[1:], 'for "g0"'), (SIZES - 5000, '"s00" has 0')],
)
def test_sizes_that_do_not_fit_are_refused(memory, given, refusal):
    with pytest.raises(InputError, match=refusal):
        memory.add_dataset("d", COUNTS, SHEET, class_column="class", library_sizes=given)


def test_default_covariates_are_those_given_less_the_outcome(memory):
    memory.add_dataset("data", COUNTS, SHEET, class_column="class", covariates=["batch", "class", "arm"])
    for name, options, expected in (("default", {}, '["batch"]'), ("none", {"covariates": []}, "[]")):
        recipe = data.resampled(memory, name, "limma", 1, **options).recipe().set_index("setting")
        assert recipe["value"]["covariates"] == expected


def test_the_donor_column_of_an_anndata_asks_for_a_group(memory):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(COUNTS.T.astype(float), SHEET.assign(sample=list("uvwxyz") * 2))
    memory.add_dataset("data", cells, class_column="class")
    with pytest.raises(InputError, match='column "sample" repeats'):
        data.resampled(memory)
    splits = data.resampled(memory, group="sample").splits()
    sides = splits.groupby(["run", splits["sample"].map(cells.obs["sample"])], observed=True)[
        "role"
    ].nunique()
    assert set(sides) == {1}
