"""The distance of each pair of runs."""

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import LimitError
from steadyrank.measures.canberra.pairs import pair_distances
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import NUMBER, TEXT, Column
from steadyrank.operations.options import Modules, OfExperiment, OneK
from steadyrank.queries.cache.module_groups import resolve_modules
from steadyrank.queries.lists import lists_of, single_k
from steadyrank.spelling import command


@operation(
    [
        Column("run_a", TEXT, "One run."),
        Column("run_b", TEXT, "A later run, in the order of their names."),
        Column("distance", NUMBER, "Their top-k Canberra distance, not normalised."),
    ],
    command="distances",
    example="distances golub --k 50 -o distances.csv",
    route="/api/experiments/{experiment}/distances",
)
def distances(snapshot: OfExperiment, k: OneK = None, modules: Modules = None) -> pd.DataFrame:
    """The top-k Canberra distance of each pair of runs."""
    k = single_k(snapshot, k)
    names = pd.Index(snapshot.run_names, dtype=TEXT)[snapshot.depths >= k]
    if (pairs := len(names) * (len(names) - 1) // 2) > limits.ROWS:
        raise LimitError(
            f"{len(names):,} runs make {pairs:,} pairs; the limit is {limits.ROWS:,} rows a table.\n"
            f"For each run's mean distance: {command('outliers', snapshot.name, k=k)}"
        )
    found = pair_distances(
        lists_of(snapshot, k, resolve_modules(snapshot, modules)).select(snapshot.depths >= k), k
    )
    first, second = np.triu_indices(len(names), 1)
    return pd.DataFrame({"run_a": names.take(first), "run_b": names.take(second), "distance": found})
