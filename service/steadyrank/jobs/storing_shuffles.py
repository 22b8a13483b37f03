"""Storing what a recipe gave on shuffles of the outcome: its runs, and its test on all samples."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import pandas as pd

from steadyrank.analysis.selection import from_rankings
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs import Reading, Source, runs_from_files
from steadyrank.jobs.recipes import RecipeId
from steadyrank.manage.reading_options import READING
from steadyrank.model.effects import AllSamplesTest
from steadyrank.model.ranking import Ranking
from steadyrank.model.recipe import Enrichment, Resampling, recipe_from, what_is_ranked
from steadyrank.model.shuffle import Shuffle
from steadyrank.notes import Headline, note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import COUNT, Column
from steadyrank.operations.options import ExperimentName
from steadyrank.queries.shuffles import PERMUTATION, SHUFFLE_RUNS, ShuffleNumber
from steadyrank.spelling import command
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, recipes, stored_test
from steadyrank.store.experiment.shuffle_rows import put_shuffle
from steadyrank.store.snapshot import Snapshot

_SHUFFLES = [PERMUTATION, SHUFFLE_RUNS]


@operation(_SHUFFLES, role="write", served=True)
def shuffle_add(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    shuffles: Annotated[
        Sequence[tuple[int, Shuffle]], options.value("Each shuffle's number, and the sums of its runs.")
    ],
) -> pd.DataFrame:
    """Store what an experiment's recipe gave on shuffles of the outcome, in the place of any earlier."""
    numbers = [shuffle_runs.parameters["permutation"].read(number) for number, _ in shuffles]
    with store.write() as connection:
        row = recipes.locked(connection, experiment, recipe)
        if not isinstance(recipe_from(row.recipe), Resampling):
            raise InputError(
                f"{quoted([experiment])} was not made by {command('resample')}, so has no outcome to shuffle."
            )
        if new := [
            (number, each.runs) for number, each in shuffles if put_shuffle(connection, row, number, each)
        ]:
            which = f"shuffle {new[0][0]}" if len(new) == 1 else f"{len(new):,} shuffles, up to {new[-1][0]}"
            runs = counted(sum(runs for _, runs in new), "run")
            experiments.record_change(connection, row, "shuffle", f"{which}: {runs}")
    return pd.DataFrame({"permutation": numbers, "runs": [each.runs for _, each in shuffles]})


@operation(_SHUFFLES, role="write", served=True)
def store_shuffled_runs(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    permutation: ShuffleNumber,
    rankings: Annotated[Iterable[Ranking], options.value("All the runs that were made on it.")],
) -> pd.DataFrame:
    """Sum up the runs on one shuffle, and store that as `shuffle_add` does."""
    snapshot = Snapshot(store, experiment)
    summary = from_rankings(rankings, snapshot.universe or 0, snapshot.depths)
    return shuffle_add(store, experiment, recipe, [(permutation, summary)])


@operation(_SHUFFLES, more=READING.values(), role="write", route="/api/experiments/{experiment}/shuffle_runs")
def shuffle_runs(
    client: Client,
    experiment: ExperimentName,
    recipe: RecipeId,
    permutation: ShuffleNumber,
    file: Annotated[Sequence[Source], options.files("The runs that were made on it.")],
    **reading: Any,
) -> pd.DataFrame:
    """Store what is needed of the runs that an experiment's recipe gave on one shuffle of the outcome."""
    return client.call(
        store_shuffled_runs, experiment, recipe, permutation, runs_from_files(file, Reading(**reading))
    )


@operation([Column("shuffles", COUNT, "The shuffles that its q-values rest on.")], role="write", served=True)
def store_test(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    test: Annotated[AllSamplesTest, options.value("Each feature's effect, p-value and q-value.")],
) -> pd.DataFrame:
    """Store an experiment's test on all samples, in the place of any earlier."""
    shuffles = test.shuffling.shuffles
    against = f"against {counted(shuffles, 'shuffle')}" if shuffles else "by its p-value alone"
    with store.write() as connection:
        row = recipes.locked(connection, experiment, recipe)
        made_by = recipe_from(row.recipe)
        of_sets = isinstance(made_by, Enrichment)
        is_of_the_data = of_sets or test.data == row.recipe.get("data")
        if not is_of_the_data or len(test.scores) != row.universe or bool(test.leading_edges) != of_sets:
            raise InputError(f"That test was not made from the data that {quoted([experiment])} was.")
        stored_test.put(connection, row, test)
        experiments.record_change(connection, row, "shuffle", f"tested on all samples, {against}")
    note(Headline(f"Each {what_is_ranked(made_by)} was tested on all samples, {against}."))
    return pd.DataFrame([{"shuffles": shuffles}])
