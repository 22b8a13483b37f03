"""Is one run odd?"""

from itertools import compress

import numpy as np
import pandas as pd

from steadyrank.measures.outliers import LOWEST_K, are_outliers, has_spread, robust_z
from steadyrank.notes import note
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import FLAG_OR_MISSING, NUMBER, Column
from steadyrank.operations.options import OfExperiment, OneK
from steadyrank.queries.cache.canberra_sums import sums_at
from steadyrank.queries.lists import single_k
from steadyrank.queries.runs import RUN
from steadyrank.queries.universe import no_information, normalised


@operation(
    [
        RUN,
        Column(
            "mean_distance", NUMBER, "Its mean distance to the other runs, on the scale of canberra_norm."
        ),
        Column("z", NUMBER, "Its robust z-score among the runs; missing where most are equally far."),
        Column(
            "outlier",
            FLAG_OR_MISSING,
            "Whether z is above 3.5 and the run is half-way from the median to random.",
        ),
    ],
    command="outliers",
    example="outliers golub --k 50",
    route="/api/experiments/{experiment}/outliers",
)
def outliers(snapshot: OfExperiment, k: OneK = None) -> pd.DataFrame:
    """How far each run is from the others, and whether it stands out."""
    k = single_k(snapshot, k)
    reach = snapshot.depths >= k
    sums = sums_at(snapshot, [k])["sums"][reach, 0]
    distances = normalised(sums, (len(sums) - 1) * no_information(snapshot, [k]))
    judged = len(sums) > 2 and k >= LOWEST_K
    if not judged:
        note(f"A verdict takes at least three runs, and a k of {LOWEST_K} or more.")
    return pd.DataFrame(
        {
            "run": list(compress(snapshot.run_names, reach)),
            "mean_distance": distances,
            "z": robust_z(sums) if len(sums) and has_spread(sums) else np.nan,
            "outlier": are_outliers(distances) if judged and not np.isnan(distances).any() else None,
        }
    )
