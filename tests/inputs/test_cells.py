"""Combining samples, and summing single cells."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from steadyrank import InputError
from steadyrank.inputs import DatasetReading, read_dataset
from steadyrank.inputs.datasets import combining

BY = ["donor", "cell_type"]


def cells(true=5):
    """Ten donors, few of whom have enough of the third cell type. Some genes rise in sick T cells."""
    rng = np.random.default_rng(0)
    donor, kind = rng.integers(0, 10, 900), rng.choice(["B", "T, naive", "rare"], 900, p=[0.46, 0.46, 0.08])
    obs = pd.DataFrame(
        {
            "donor": pd.Categorical([f"d{each}" for each in donor]),
            "cell_type": pd.Categorical(kind),
            "condition": pd.Categorical(np.where(donor % 2, "sick", "well"), ["well", "sick"]),
            "n_genes": rng.integers(50, 99, 900),
        },
        [f"cell{at}" for at in range(900)],
    )
    means = rng.gamma(20, 0.03, (10, 120))[donor]
    means[:, :true] *= np.where((donor % 2 == 1) & (kind == "T, naive"), 5, 1)[:, None]
    return anndata.AnnData(
        sparse.csr_matrix(rng.poisson(means).astype(np.float32)),
        obs,
        pd.DataFrame(index=[f"g{at}" for at in range(120)]),
    )


@pytest.mark.parametrize("form", ["csr", "csc", "dense"])
@pytest.mark.parametrize("place", ["memory", "file", "backed"])
def test_cells_are_summed_part_by_part(form, place, said, monkeypatch):
    monkeypatch.setattr(combining, "_VALUES_AT_ONCE", 20_000)
    data = cells()
    groups = data.to_df().groupby([data.obs["donor"].astype(str) + "_" + data.obs["cell_type"].astype(str)])
    data.X = data.X.toarray() if form == "dense" else data.X.asformat(form)
    data.write_h5ad("cells.h5ad")
    given = {"memory": data, "file": "cells.h5ad", "backed": anndata.read_h5ad("cells.h5ad", backed="r")}[
        place
    ]
    found = read_dataset(
        given, reading=DatasetReading(combine=BY, max_bytes=100_000 if place == "file" else 10**9)
    )
    sizes = groups.size()
    assert sorted(found.samples) == sizes[sizes >= 10].index.tolist()
    assert_allclose(found.values.T, groups.sum().loc[found.samples])
    assert (found.kind, list(found.sheet), found.outcome.levels) == (
        "counts",
        [*BY, "combined"],
        ("well", "sick"),
    )
    assert found.sheet.numbers("combined").tolist() == sizes[found.samples].tolist()
    (left_out,) = [each for each in said if "under 10 cells" in each]
    assert all(f"{name} ({size})" in left_out for name, size in sizes[sizes < 10].items())


def test_other_values_are_averaged_without_the_missing_ones():
    data = cells()
    data.X = np.log1p(data.X.toarray())
    data.X[::7, 0] = np.nan
    found = read_dataset(data, reading=DatasetReading(combine=["donor"]))
    assert found.kind == "measured"
    assert_allclose(
        found.values.T,
        data.to_df().groupby(data.obs["donor"], observed=True).mean().loc[found.samples],
        rtol=1e-5,
    )


def test_lanes_of_a_table_are_added_with_their_library_sizes():
    counts = pd.DataFrame(np.arange(1, 181).reshape(30, 6), [f"g{at}" for at in range(30)], list("abcdef"))
    sheet = pd.DataFrame(
        {"library": [1, 1, 2, 2, 3, 3], "lane": [1, 2] * 3, "class": list("xxyyxx")}, counts.columns
    )
    sizes = dict(zip(counts, [1000, 2000, 3000, 4000, 5000, 6000], strict=True))
    found = read_dataset(counts, sheet, DatasetReading(combine=["library"]), library_sizes=sizes)
    assert_allclose(found.values, counts.to_numpy().reshape(30, 3, 2).sum(axis=2))
    assert (found.samples, found.classes, found.library_sizes.tolist()) == (
        ["1", "2", "3"],
        ["x", "y", "x"],
        [[3000, 7000, 11000]],
    )
    with pytest.raises(InputError, match=r'"class" differs among(.|\n)*combine=\["lane", "class"\]'):
        read_dataset(counts, sheet, DatasetReading(combine=["lane"]))


def test_cells_that_are_passed_as_samples_are_asked_about(memory):
    data = cells()
    with pytest.raises(InputError, match=r'combine=\["donor", "cell_type"\]'):
        memory.study("pbmc", data)
    data.obs = data.obs.rename(columns={"donor": "who"})
    with pytest.raises(InputError, match="look like single cells"):
        memory.study("pbmc", data)


@pytest.mark.parametrize("true", [5, 0])
def test_pseudobulk_by_cell_type(memory, true):
    table = memory.study(
        "pbmc", cells(true), combine=BY, each="cell_type", runs=4, permutations=1, jobs=1, fdr=0.05
    )
    assert table.groupby("cell_type")["feature"].agg(set).to_dict() == (
        {"T, naive": {f"g{at}" for at in range(5)}} if true else {}
    )
    with pytest.raises(InputError, match='samples of the same "donor"'):
        memory.replicate("pbmc-T, naive", "pbmc-B")


def test_library_sizes_are_found_beside_other_columns_but_not_guessed():
    counts, classes = (
        pd.DataFrame(np.arange(20, 80).reshape(30, 2), columns=["a", "b"]).add_prefix("g", axis=0),
        {"a": "x", "b": "y"},
    )
    sizes = pd.DataFrame(
        {"size": [2000, 1000], "note": ["late", "fine"], "sample": ["b", "a"], "lane": [7, 3]}
    )
    assert read_dataset(counts, classes, library_sizes=sizes).library_sizes.tolist() == [[1000, 2000]]
    with pytest.raises(InputError, match="not clear which one holds the sizes"):
        read_dataset(counts, classes, library_sizes=sizes.assign(norm_factor=[0.9, 1.1]))
