"""What a recipe gives on shuffled labels, on its way into the store."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from steadyrank import limits
from steadyrank.errors import InputError
from steadyrank.inputs import Reading, Source, runs_from_files
from steadyrank.manage.reading_options import READING
from steadyrank.measures.canberra.curve import mean_distances
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from steadyrank.model.ranking import Ranking
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import COUNT, Column
from steadyrank.operations.options import ExperimentName, OfExperiment
from steadyrank.resampling.planning import MOST_PERMUTATIONS, resampled
from steadyrank.resampling.recipes import RecipeId
from steadyrank.store import experiments, recipes
from steadyrank.store.database import Store
from steadyrank.store.snapshot import Snapshot

_SHUFFLES = [
    Column("permutation", COUNT, "The number of a shuffle of the labels."),
    Column("runs", COUNT, "The runs that were made on it."),
]
_Permutation = Annotated[int, options.integer("The shuffle's number.", 1, MOST_PERMUTATIONS)]


@operation(_SHUFFLES, route="/api/experiments/{experiment}/shuffles")
def shuffles(snapshot: OfExperiment) -> pd.DataFrame:
    """The shuffles of the labels that an experiment's recipe has been repeated on."""
    with snapshot.store.read() as connection:
        results = recipes.shuffled(connection, snapshot.id)
    return pd.DataFrame([{"permutation": number, "runs": each["runs"]} for number, each in results.items()])


@operation(_SHUFFLES, role="write", served=True)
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


@operation(_SHUFFLES, role="write", served=True)
def store_shuffled_runs(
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


@operation(_SHUFFLES, more=READING.values(), role="write", route="/api/experiments/{experiment}/shuffle_runs")
def shuffle_runs(
    client: Client,
    experiment: ExperimentName,
    recipe: RecipeId,
    permutation: _Permutation,
    file: Annotated[Iterable[Source], options.files("The runs that were made on the shuffled labels.")],
    **reading: Any,
) -> pd.DataFrame:
    """Store the stability of the runs that an experiment's recipe gave on one shuffle of the labels."""
    return client.call(
        store_shuffled_runs, experiment, recipe, permutation, runs_from_files(file, Reading(**reading))
    )


def null_curve(orders: Sequence[NDArray[np.int32]], features: int, depths: ArrayLike) -> dict[int, float]:
    """The mean distance of some lists, at their default k and those of true runs of these `depths`."""
    mean = mean_distances(Lists.gather(orders, [len(order) for order in orders], features))
    ks = np.union1d(default_ks(np.array([len(mean)])), default_ks(np.asarray(depths))).tolist()
    reached = [k for k in ks if k <= len(mean) and not np.isnan(mean[k - 1])]
    return {k: max(round(float(mean[k - 1]), 11), 0.0) for k in reached}
