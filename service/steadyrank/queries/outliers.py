"""Is one run odd?"""

from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import quoted
from steadyrank.measures.outliers import (
    LOWEST_K,
    REVERSED,
    are_outliers,
    are_reversed,
    has_spread,
    robust_z,
    same_direction,
    typical,
)
from steadyrank.notes import note, warn
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import FLAG_OR_MISSING, NUMBER, Column
from steadyrank.operations.options import OfExperiment, OneK
from steadyrank.queries.cache.canberra_sums import sums_at
from steadyrank.queries.lists import lists_of, single_k
from steadyrank.queries.runs import RUN
from steadyrank.queries.universe import no_information, normalised
from steadyrank.spelling import option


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
            "Whether z is above 3.5 and the run is half-way from the median to random, by 0.15 or more; "
            "or else its signs are reversed.",
        ),
        Column("same_direction", NUMBER, "The share of its top k whose sign is that of most other runs."),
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
    names = list(compress(snapshot.run_names, reach))
    reaching = snapshot.depths >= k
    signs = list(snapshot.by_place("directions", snapshot.run_ids[reaching], k))
    shares = same_direction(lists_of(snapshot, k).select(reaching), signs)
    verdicts = np.full(len(names), None)
    if 2 * len(names) < len(snapshot):
        note(f"Under half of the runs reach k = {k:,}, so there is no verdict. Give a smaller {option('k')}.")
    elif len(names) < 3 or k < LOWEST_K:
        note(f"A verdict on distances takes at least three runs, and a k of {LOWEST_K} or more.")
    elif not np.isnan(distances).any():
        verdicts[:] = are_outliers(distances)
    if 2 * len(names) >= len(snapshot):
        verdicts[are_reversed(shares)] = True
        _warn_of_signs(names, shares)
    return pd.DataFrame(
        {
            "run": names,
            "mean_distance": distances,
            "z": robust_z(sums) if len(sums) and has_spread(sums) else np.nan,
            "outlier": verdicts,
            "same_direction": shares,
        }
    )


def _warn_of_signs(names: list[str], shares: NDArray[np.float64]) -> None:
    if swapped := list(compress(names, are_reversed(shares))):
        warn(f"{quoted(swapped)}: the effects go against those of the other runs. Is the contrast reversed?")
    elif typical(shares) < REVERSED:
        warn("The runs fall into two halves with opposite effects. Is the contrast reversed in one of them?")
