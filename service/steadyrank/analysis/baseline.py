"""Stability against that of the same procedure on shuffled labels."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from steadyrank import limits
from steadyrank.analysis import options
from steadyrank.analysis.accuracy import RecordedKs, chosen
from steadyrank.analysis.catalogue import COUNT, NUMBER, Column, operation
from steadyrank.analysis.derivation import TOLERANCE
from steadyrank.analysis.options import ExperimentName
from steadyrank.analysis.recipes import RecipeId
from steadyrank.analysis.resampling import MOST_PERMUTATIONS, resampled
from steadyrank.analysis.stability import CANBERRA_NORM, K, stability
from steadyrank.analysis.universe import normalised
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.canberra_curve import mean_distances
from steadyrank.measures.ladder import ladder
from steadyrank.measures.lists import Lists
from steadyrank.model import Ranking
from steadyrank.notes import note
from steadyrank.store import experiments, named, recipes, tables
from steadyrank.store.database import Store
from steadyrank.store.snapshot import Snapshot

_SHUFFLES = [
    Column("permutation", COUNT, "The number of a shuffle of the labels."),
    Column("runs", COUNT, "The runs that were made on it."),
]
_Permutation = Annotated[int, options.integer("The shuffle's number.", 1, MOST_PERMUTATIONS)]


@operation(_SHUFFLES)
def shuffles(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """The shuffles of the labels that an experiment's recipe has been repeated on."""
    with store.read() as connection:
        results = recipes.shuffled(connection, named.find(connection, tables.experiments, experiment).id)
    return pd.DataFrame([{"permutation": number, "runs": each["runs"]} for number, each in results.items()])


@operation(_SHUFFLES, writes=True)
def shuffle_add(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    permutation: _Permutation,
    runs: Annotated[int, options.integer("The runs that were made on it.", 2, limits.RUNS)],
    canberra: Annotated[Mapping[int, float], options.value("Their mean distance at each k.")],
) -> pd.DataFrame:
    """Store the stability that an experiment's recipe gave on one shuffle of the labels."""
    if not all(1 <= k <= limits.FEATURES and 0 <= distance < math.inf for k, distance in canberra.items()):
        raise InputError("A shuffle's distances are numbers from 0 up, each at a k of 1 or more.")
    with store.write() as connection:
        row = recipes.locked(connection, experiment, recipe)
        resampled(experiment, row.recipe)
        result = {"runs": runs, "k": list(canberra), "canberra": list(canberra.values())}
        recipes.put_shuffled(connection, row.id, permutation, result)
        experiments.record_change(connection, row)
    return pd.DataFrame([{"permutation": permutation, "runs": runs}])


@operation(_SHUFFLES, writes=True)
def shuffle_runs(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    permutation: _Permutation,
    rankings: Annotated[Iterable[Ranking], options.value("All the runs that were made on it.")],
) -> pd.DataFrame:
    """As `shuffle_add`, from the runs themselves, which are not kept."""
    codes: dict[str, int] = {}
    orders = [
        np.array([codes.setdefault(name, len(codes)) for name in run.features[: run.depth]], np.int32)
        for run in rankings
    ]
    if any(len(np.unique(order)) < len(order) for order in orders):
        raise InputError("A run names a feature twice.")
    curve = null_curve(orders, len(codes), Snapshot(store, experiment).depths)
    return shuffle_add(store, experiment, recipe, permutation, len(orders), curve)


def null_curve(orders: Sequence[NDArray[np.int32]], features: int, depths: ArrayLike) -> dict[int, float]:
    """The mean distance of some lists, on their own ladder and that of the true runs, which have `depths`."""
    mean = mean_distances(Lists.gather(orders, [len(order) for order in orders], features))
    ks = np.union1d(ladder(np.array([len(mean)])), ladder(np.asarray(depths))).tolist()
    reached = [k for k in ks if k <= len(mean) and not np.isnan(mean[k - 1])]
    return {k: max(round(float(mean[k - 1]), 11), 0.0) for k in reached}


@operation(
    [
        K,
        CANBERRA_NORM,
        Column("null_median", NUMBER, "Its median over the shuffles of the labels."),
        Column("null_low", NUMBER, "That of the most stable shuffle."),
        Column("null_high", NUMBER, "That of the least stable one."),
        Column("p_value", NUMBER, "(1 + the shuffles that are at least as stable) / (1 + the shuffles)."),
    ],
    command="baseline",
    example="baseline golub-svm",
)
def baseline(store: Store, experiment: ExperimentName, k: RecordedKs = None) -> pd.DataFrame:
    """Whether the lists are steadier than the same procedure makes them on shuffled labels."""
    snapshot = Snapshot(store, experiment)
    with store.read() as connection:
        results = list(recipes.shuffled(connection, snapshot.id).values())
    again = f"steadyrank shuffle {shlex.quote(experiment)}"
    if not results:
        elsewhere = "`steadyrank compare` it with an experiment of your own runs on shuffled labels"
        how = again if "scheme" in (snapshot.recipe or ()) else elsewhere
        note(f"{quoted([experiment])} has no baseline yet. For one: {how}")
        return pd.DataFrame()
    note(
        f"{counted(len(results), 'shuffle')}: the smallest possible p_value is {1 / (len(results) + 1):.2g}."
    )
    if other := sorted({each["runs"] for each in results} - {len(snapshot)}):
        note(
            f"Some shuffles have {counted(other[0], 'run')}, and the experiment has {len(snapshot):,} that "
            f"count, so the p-values are approximate. Restore any excluded runs, and repeat: {again}"
        )
    curve = stability(store, experiment).set_index("k")
    curve = curve.loc[chosen(k, curve.index.tolist(), "shuffles")]
    null = pd.DataFrame(
        [dict(zip(each["k"], each["canberra"], strict=True)) for each in results],
        columns=curve.index,
        dtype=float,
    )
    null = pd.DataFrame(
        normalised(null.to_numpy(), curve["canberra_expected"].to_numpy()), columns=curve.index
    )
    as_stable, counts = (null <= curve["canberra_norm"] + TOLERANCE).sum(), null.count()
    if len(short := counts[counts < len(results)]):
        note(f"From k = {short.index[0]:,}, shuffles whose lists are too short are left out.")
    return pd.DataFrame(
        {
            "canberra_norm": curve["canberra_norm"],
            "null_median": null.median(),
            "null_low": null.min(),
            "null_high": null.max(),
            "p_value": ((1 + as_stable) / (1 + counts)).where(curve["canberra_norm"].notna() & (counts > 0)),
        }
    ).reset_index()
