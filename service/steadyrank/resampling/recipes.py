"""Showing an experiment's recipe, and storing the runs that follow it."""

import json
from collections.abc import Iterable
from typing import Annotated

import pandas as pd

from steadyrank.errors import quoted
from steadyrank.model.ranking import Ranking
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.options import ExperimentName, OfExperiment, Replace
from steadyrank.queries.runs import RUN
from steadyrank.store import recipes, runs
from steadyrank.store.batch import batch_of
from steadyrank.store.database import Store
from steadyrank.store.recipes import Recipe

RecipeId = Annotated[str, options.text("recipe", "The id of the recipe that was followed.")]

RECIPE_COLUMNS = [
    Column("setting", TEXT, "One thing that decides the runs."),
    Column("value", TEXT, "Its value, as JSON."),
]


@operation(
    RECIPE_COLUMNS, command="recipe", example="recipe golub-svm", route="/api/experiments/{experiment}/recipe"
)
def recipe(snapshot: OfExperiment) -> pd.DataFrame:
    """How `resample` or `enrich` makes an experiment's runs, solver settings included."""
    found = snapshot.recipe
    if found is None:
        note(f"{quoted([snapshot.name])} has no recipe: its runs were made elsewhere.")
    return as_table(found or {})


@operation(
    [RUN, Column("status", TEXT, "added, replaced, or skipped as stored already.")], role="write", served=True
)
def recipe_add(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    rankings: Annotated[Iterable[Ranking], options.value("The runs.")],
    replace: Replace = False,
) -> pd.DataFrame:
    """Store runs that were made by the experiment's recipe, unless that has changed meanwhile."""
    with batch_of(rankings) as batch, store.write() as connection:
        row = recipes.locked(connection, experiment, recipe)
        outcomes = runs.add(connection, row, batch, store.user, replace=replace)
    return pd.DataFrame([{"run": each.run, "status": each.status} for each in outcomes])


def as_table(recipe: Recipe) -> pd.DataFrame:
    values = [json.dumps(value, ensure_ascii=False) for value in recipe.values()]
    return pd.DataFrame({"setting": list(recipe), "value": values})


def from_table(table: pd.DataFrame) -> Recipe:
    return dict(zip(table["setting"], map(json.loads, table["value"]), strict=True))
