"""The PCA, the volcano plot and the heat map show the data's own numbers."""

import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from steadyrank.figures import overview
from steadyrank.figures.drawing import style
from steadyrank.measures.components import first_two
from tests.figures.studies import cohort, results_of, studied


def test_the_components_are_scikit_learns_of_the_500_that_vary_most():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(700, 30)) * rng.uniform(0.5, 2, (700, 1))
    values[0, :2] = np.nan, np.inf
    filled = values.copy()
    filled[0, :2] = values[0, 2:].mean()
    peer, found = PCA(2, svd_solver="full"), first_two(values)
    expected = peer.fit_transform(filled[np.argsort(filled.var(axis=1))[-500:]].T).T
    np.testing.assert_allclose(np.abs(found.scores), np.abs(expected))
    np.testing.assert_allclose(found.shares, peer.explained_variance_ratio_)
    assert first_two(np.ones((5, 4))).features == 0


def test_each_point_of_the_volcano_is_a_row_of_select(lab):
    table = lab.experiment("first").select(all=True)
    lines = overview.volcano(results_of(lab, "first")[0]).axes[0].lines
    kinds = table.groupby(np.sign(table["effect"]) * table["selected"]).groups
    for line, sign in zip(lines, (each for each in (0, -1, 1) if each in kinds), strict=True):
        rows = table.loc[kinds[sign]].sort_values("effect")
        drawn = line.get_xydata()[line.get_xdata().argsort()]
        np.testing.assert_allclose(drawn, np.column_stack([rows["effect"], -np.log10(rows["p_value"])]))


def test_the_heat_maps_cells_go_with_its_names_and_its_bars(memory):
    matrix, sheet = cohort()
    sheet["age"] = np.random.default_rng(0).permutation(24) + 30
    studied(memory, "study", (matrix, sheet), "limma", covariates=["age", "sex"])
    bars, cells, _ = overview.heatmap(results_of(memory, "study")[0], 6).axes
    assert [each.get_text() for each in bars.get_yticklabels()] == ["class", "age", "sex"]
    names = [each.get_text().rpartition("(")[2].rstrip(")") for each in cells.get_yticklabels()]
    assert set(names) == set(memory.experiment("study").select()["feature"][:6])
    order = sheet.sort_values(["class", "age"], ascending=[False, True])
    np.testing.assert_allclose(
        cells.images[0].get_array(), stats.zscore(matrix.loc[names, order.index], 1, 1)
    )
    for row, name in ((0, "class"), (2, "sex")):
        colours = list(map(tuple, bars.images[0].get_array()[row].tolist()))
        assert len(set(zip(colours, order[name], strict=True))) == len(set(colours)) == 2


@pytest.mark.parametrize("draw", [overview.pca, overview.heatmap])
def test_no_patient_is_named(memory, draw):
    matrix, sheet = cohort(cases=6, controls=6)
    sheet["patient"] = [f"Patient{each % 6}" for each in range(12)]
    studied(memory, "pairs", (matrix, sheet), "limma", 2, group="patient", covariates="patient")
    drawn = style.saved(draw(results_of(memory, "pairs")[0]), "svg").decode()
    assert ("well" in drawn, "Patient" in drawn) == (True, False)
