"""Showing an experiment's recipe, and storing and fetching the runs that follow it."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd

from steadyrank.errors import ConflictError, quoted, unknown
from steadyrank.model.ranking import Ranking
from steadyrank.model.recipe import Recipe, Resampling, recipe_from
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.options import ExperimentName, OfExperiment, Replace
from steadyrank.queries.runs import RUN
from steadyrank.spelling import option
from steadyrank.store.database import Store
from steadyrank.store.experiment import recipes, runs
from steadyrank.store.experiment.batch import batch_of
from steadyrank.store.experiment.run_blobs import is_whole
from steadyrank.store.freshness import ORIGIN

RecipeId = Annotated[str, options.text("recipe", "The id of the recipe that was followed.")]

RECIPE_COLUMNS = [
    Column("setting", TEXT, "One thing that decides the runs."),
    Column("value", TEXT, "Its value, as JSON."),
]


@operation(
    RECIPE_COLUMNS, command="recipe", example="recipe golub-svm", route="/api/experiments/{experiment}/recipe"
)
def recipe(snapshot: OfExperiment) -> pd.DataFrame:
    """How `resample` or `enrich` makes an experiment's runs, with solver settings and package versions."""
    if snapshot.recipe is None:
        note(f"{quoted([snapshot.name])} has no recipe: its runs were made elsewhere.")
        return pd.DataFrame()
    if isinstance(snapshot.recipe, Resampling) and not snapshot.store.holder.sees_samples:
        note("The samples' names are left out, as this token may not get what tells of single samples.")
        return as_table(snapshot.recipe.without_names())
    return as_table(snapshot.recipe)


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
        outcomes = runs.add(connection, row, batch, store, replace=replace)
    return pd.DataFrame([{"run": each.run, "status": each.status} for each in outcomes])


@operation([RUN], served=True)
def damaged_runs(snapshot: OfExperiment) -> pd.DataFrame:
    """The runs whose bytes are no longer what was stored. Storing the same list again mends one."""
    stored = snapshot.runs
    with snapshot.store.read() as connection:
        return pd.DataFrame({"run": [run.name for run in stored if not is_whole(connection, run)]})


@operation(served=True, of_samples=True)
def whole_run(snapshot: OfExperiment, run: Annotated[str, options.name("run", "The run.")]) -> Ranking:
    """One stored run, with its scores and its annotation."""
    rows = {each.name: each for each in snapshot.runs}
    if (row := rows.get(run)) is None:
        raise unknown("run", run, rows)
    tied = np.zeros(row.depth, np.bool_)
    tied[next(snapshot.ties([row.id]))] = True
    parts: dict[str, Any] = {
        part: next(snapshot.by_place(part, [row.id])) for part in ("scores", "directions", "statistics")
    }
    (annotation,) = snapshot.annotations([row.annotation_id or 0])
    features = [snapshot.dictionary[code] for code in next(snapshot.codes([row.id])).tolist()]
    meta = {**row.meta, ORIGIN: row.content}
    return Ranking(run, features, row.depth, tied, row.ranked_by, **parts, meta=meta, annotation=annotation)


def as_table(recipe: Recipe) -> pd.DataFrame:
    """An outside ranker's training sets are left out: `splits` shows them."""
    settings = {name: value for name, value in recipe.to_json().items() if name != "training"}
    values = [json.dumps(value, ensure_ascii=False) for value in settings.values()]
    return pd.DataFrame({"setting": list(settings), "value": values})


def from_table(table: pd.DataFrame) -> Recipe | None:
    return recipe_from(dict(zip(table["setting"], map(json.loads, table["value"]), strict=True)) or None)


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """The first few settings in which two recipes differ, in words."""
    changed = [key for key, value in wanted.items() if stored.get(key) != value]
    return "; ".join(f"{key} is {_shown(stored.get(key))}, not {_shown(wanted[key])}" for key in changed[:3])


def another_recipe(experiment: str, changed: str) -> ConflictError:
    return ConflictError(
        f"{quoted([experiment])} was made by another recipe: {changed}.\nRepeat its settings to extend it, "
        f"use a new experiment, or make all its runs again with {option('replace', True)}."
    )


def _shown(value: object) -> str:
    return "none" if value in (None, []) else json.dumps(value, ensure_ascii=False)
