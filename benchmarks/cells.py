"""Summing half a million cells into samples, from an .h5ad file of 4 GB.

Each cell has 1,000 of 20,000 genes, and belongs to one of 50 donors and one of 20 cell types.
"""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd

import steadyrank
from benchmarks.common import benchmark, genes, peak_gigabytes

CELLS, GENES, SEEN, AT_ONCE = 500_000, 20_000, 1000, 10_000


def write(path: Path) -> int:
    """The file is written in parts, which repeat. It gives the sum of all counts."""
    rng = np.random.default_rng(0)
    donors = rng.integers(0, 50, CELLS)
    obs = pd.DataFrame({"donor": donors, "cell_type": rng.integers(0, 20, CELLS), "condition": donors % 2})
    obs = obs.astype(str).astype("category").add_prefix("cell", axis=0)
    anndata.AnnData(obs=obs, var=pd.DataFrame(index=genes(GENES))).write_h5ad(path)
    columns = np.arange(0, GENES, GENES // SEEN) + rng.integers(0, GENES // SEEN, (AT_ONCE, SEEN))
    counts = rng.geometric(0.4, AT_ONCE * SEEN)
    with h5py.File(path, "a") as file:
        matrix = file.create_group("X")
        matrix.attrs.update(
            {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (CELLS, GENES)}
        )
        matrix["indptr"] = np.arange(CELLS + 1) * SEEN
        for name, part in {
            "indices": columns.ravel().astype(np.int32),
            "data": counts.astype(np.float32),
        }.items():
            stored = matrix.create_dataset(name, (CELLS * SEEN,), part.dtype)
            for start in range(0, len(stored), len(part)):
                stored[start : start + len(part)] = part
    return int(counts.sum()) * (CELLS // AT_ONCE)


if __name__ == "__main__":
    with benchmark() as (folder, report):
        total, store = write(path := folder / "cells.h5ad"), folder / "cells.db"
        took, peak = peak_gigabytes(
            "--db", store, "dataset", "add", "cells", path, "--combine", "donor,cell_type", cap=8
        )
        report.at_most(
            f"{CELLS:,} cells × {GENES:,} genes, {path.stat().st_size / 1e9:.1f} GB, in {took:.0f} s",
            peak,
            4,
            " GB",
        )
        with steadyrank.open(store) as project:
            report.at_most(
                "reads that were lost or gained",
                abs(project.dataset("cells").matrix().values.sum() - total),
                0,
                "",
            )
