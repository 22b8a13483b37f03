"""One list from many: the features that most of them put first."""

from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.consensus import Extractions
from steadyrank.measures.coverage import rank_ranges
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.directions import HIGHER_IN, with_higher_in
from steadyrank.queries.lists import DEFAULT_K, lists_of
from steadyrank.queries.universe import how_to_declare, normalised, universe_of
from steadyrank.spelling import command
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot

METHODS = {
    "borda": lambda found, p: found.borda(),
    "mean": lambda found, p: found.mean(),
    "median": lambda found, p: found.median(),
    "geometric": lambda found, p: found.geometric(),
    "rra": lambda found, p: found.rra(p),
}


def _columns(snapshot: Snapshot, k: int, method: str) -> Arrays:
    """The table's columns, in no order, with a code for each feature."""
    lists = lists_of(snapshot)
    found = Extractions.of(lists, k)
    best, worst, _ = rank_ranges(lists)
    signed, up = np.zeros((2, lists.features))
    for run, directions in enumerate(snapshot.by_place("directions", snapshot.run_ids, k)):
        if directions is not None:
            signed[lists[run][:k]] += 1
            up[lists[run][:k]] += directions > 0
    return {
        "feature": found.features,
        "extraction": found.counts,
        "frequency": found.counts / len(snapshot),
        "position": found.position(),
        "best": best[found.features],
        "worst": worst[found.features],
        "share_up": normalised(up, signed)[found.features],
        "score": METHODS[method](found, snapshot.universe),
    }


@operation(
    [
        Column("rank", COUNT, "The place in the consensus list."),
        Column("feature", TEXT, "A feature that is in some run's top k."),
        Column("extraction", COUNT, "The runs that have it in their top k."),
        Column("frequency", NUMBER, "extraction, as a share of all runs."),
        Column("position", NUMBER, "Its mean rank in those runs."),
        Column("best", COUNT, "Its best rank in any run."),
        Column("worst", COUNT, "Its worst rank in any run that ranks it, inside the top k or not."),
        Column(
            "share_up", NUMBER, "The share of its extractions with a positive effect, in runs that give one."
        ),
        HIGHER_IN,
        Column(
            "score",
            NUMBER,
            "What the method sorts by: highest first for borda, else lowest. It is never a p-value.",
        ),
    ],
    command="consensus",
    example="consensus golub --k 50",
    route="/api/experiments/{experiment}/consensus",
)
def consensus(
    snapshot: OfExperiment,
    k: Annotated[
        int, options.integer("The length of the top lists that vote.", 1, limits.FEATURES)
    ] = DEFAULT_K,
    method: Annotated[str, options.choice("How the votes are counted.", METHODS)] = "borda",
) -> pd.DataFrame:
    """The features that reach the top k most often and highest, best first."""
    if method == "rra" and len(snapshot) and universe_of(snapshot) is None:
        raise InputError(
            f"The method rra needs the number of features that {quoted([snapshot.name])} was ranked from.\n"
            f"Declare it: {how_to_declare(snapshot.name)}"
        )
    short = int(np.count_nonzero(snapshot.depths < k))
    note(
        f"k = {k:,}."
        + (f" Shorter lists vote with all that they have: {counted(short, 'run')}." if short else "")
    )
    if method == "rra":
        warn(
            "An rra score is not a p-value. Runs share samples, so pure noise gets tiny scores too. "
            f"For error rates: {command('select', snapshot.name)}"
        )
    table = pd.DataFrame(_columns(snapshot, k, method))
    table["feature"] = pd.Index(snapshot.dictionary, dtype=TEXT).take(table["feature"].to_numpy())
    order = {"extraction": False, "position": True, "feature": True}
    if method != "borda":
        order = {"score": True} | order
    table = table.sort_values(list(order), ascending=list(order.values()))
    return with_higher_in(table.assign(rank=range(1, len(table) + 1)), snapshot)
