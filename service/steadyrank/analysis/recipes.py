"""Recipes: the record of how steadyrank makes an experiment's runs, which keeps out runs made otherwise."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import pandas as pd
from sqlalchemy import Connection, Row

from steadyrank.analysis import options
from steadyrank.analysis.catalogue import TEXT, Column, operation
from steadyrank.analysis.options import ExperimentName, Replace
from steadyrank.analysis.runs import RUN
from steadyrank.errors import ConflictError, quoted
from steadyrank.model import Ranking
from steadyrank.notes import note
from steadyrank.store import experiments, named, runs, tables
from steadyrank.store.batch import batch_of
from steadyrank.store.database import Store

Recipe = dict[str, Any]
RecipeId = Annotated[str, options.text("recipe", "The id of the recipe that was followed.")]

RECIPE_COLUMNS = [
    Column("setting", TEXT, "One thing that decides the runs."),
    Column("value", TEXT, "Its value, as JSON."),
]


@operation(RECIPE_COLUMNS, command="recipe", example="recipe golub-svm")
def recipe(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """How `resample` or `enrich` makes an experiment's runs, solver settings included."""
    with store.read() as connection:
        found = named.find(connection, tables.experiments, experiment).recipe
    if found is None:
        note(f"{quoted([experiment])} has no recipe: its runs were made elsewhere.")
    return as_table(found or {})


@operation([RUN, Column("status", TEXT, "added, replaced, or skipped as stored already.")], writes=True)
def recipe_add(
    store: Store,
    experiment: ExperimentName,
    recipe: RecipeId,
    rankings: Annotated[Iterable[Ranking], options.value("The runs.")],
    replace: Replace = False,
) -> pd.DataFrame:
    """Store runs that were made by the experiment's recipe, unless that has changed meanwhile."""
    with batch_of(rankings) as batch, store.write() as connection:
        outcomes = runs.add(
            connection, locked(connection, experiment, recipe), batch, store.user, replace=replace
        )
    return pd.DataFrame([{"run": each.run, "status": each.status} for each in outcomes])


def as_table(recipe: Recipe) -> pd.DataFrame:
    values = [json.dumps(value, ensure_ascii=False) for value in recipe.values()]
    return pd.DataFrame({"setting": list(recipe), "value": values})


def from_table(table: pd.DataFrame) -> Recipe:
    return dict(zip(table["setting"], map(json.loads, table["value"]), strict=True))


def fingerprint(value: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()


def in_force(connection: Connection, experiment: Row, wanted: Recipe) -> Recipe | None:
    """The recipe of the locked experiment's runs, which must agree with `wanted`. None if it has no runs."""
    if not runs.listing(connection, experiment.id):
        return None
    if experiment.recipe is None:
        raise ConflictError(
            f"{quoted([experiment.name])} holds runs that were made elsewhere.\nUse a new experiment."
        )
    if changed := differences(experiment.recipe, wanted):
        raise ConflictError(
            f"{quoted([experiment.name])} was made by another recipe: {changed}.\n"
            "Repeat its settings to extend it, or use a new experiment."
        )
    return experiment.recipe


def differences(stored: Recipe, wanted: Mapping[str, Any]) -> str:
    changed = [key for key, value in wanted.items() if stored.get(key) != value]
    said = (f"{key} is {_shown(stored.get(key))}, not {_shown(wanted[key])}" for key in changed[:3])
    return "; ".join(said)


def record(connection: Connection, experiment: Row, recipe: Recipe, **settings: Any) -> Recipe:
    """Give the locked experiment, which has no runs, a recipe and any settings that `configure` takes."""
    whole = {**recipe, "id": fingerprint(recipe)}
    experiments.configure(connection, experiment, {**settings, "recipe": whole})
    return whole


def locked(connection: Connection, experiment: str, recipe_id: str) -> Row:
    """The experiment's row, locked, if it still has that recipe."""
    row = experiments.lock(connection, experiment)
    if (row.recipe or {}).get("id") != recipe_id:
        raise ConflictError(
            f"Another job has given {quoted([experiment])} another recipe meanwhile.\nUse a new experiment."
        )
    return row


def _shown(value: object) -> str:
    return "none" if value in (None, []) else json.dumps(value, ensure_ascii=False)
