"""Are there enough runs?"""

from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank import notes
from steadyrank.measures import jackknife
from steadyrank.measures.canberra.sums import run_sums
from steadyrank.measures.default_ks import default_ks
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, Column
from steadyrank.operations.options import OfExperiment, OneK
from steadyrank.queries.lists import lists_of, single_k
from steadyrank.queries.stability import CANBERRA_NORM, INTERVAL
from steadyrank.queries.universe import no_information, normalised
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot


def _first_runs(snapshot: Snapshot, k: int) -> Arrays:
    """For each number of `runs` in a rising series, a column of `sums` among the first so many."""
    lists = lists_of(snapshot, k).select(snapshot.depths >= k)
    runs = default_ks(np.array([len(lists)]))[1:]
    sums = np.zeros((len(lists), len(runs)))
    for column, first in notes.progress(enumerate(runs), "Taking more runs in turn", len(runs)):
        sums[:first, column] = run_sums(lists.select(slice(first)), [k])[:, 0]
    return {"runs": runs, "sums": sums}


@operation(
    [
        Column("runs", COUNT, "The row covers the first so many runs, in the order of their names."),
        CANBERRA_NORM,
        *INTERVAL,
        Column(
            "runs_needed", COUNT_OR_MISSING, "The runs in all that would narrow the interval to ± precision."
        ),
    ],
    command="convergence",
    example="convergence golub --k 50 --precision 0.01",
    route="/api/experiments/{experiment}/convergence",
)
def convergence(
    snapshot: OfExperiment,
    k: OneK = None,
    precision: Annotated[
        float, options.number("The wanted half-width of the interval.", 1e-6, 1, ends=True)
    ] = 0.01,
) -> pd.DataFrame:
    """How the stability and its interval settle as runs are added, and how many runs are needed."""
    k = single_k(snapshot, k)
    first = _first_runs(snapshot, k)
    runs, sums = first["runs"], normalised(first["sums"], no_information(snapshot, [k]))
    mean, low, high = jackknife.intervals(sums, np.arange(len(sums))[:, None] < runs)
    needed = jackknife.runs_needed(runs, mean, high, precision)
    return pd.DataFrame(
        {"runs": runs, "canberra_norm": mean, "ci_low": low, "ci_high": high, "runs_needed": needed}
    )
