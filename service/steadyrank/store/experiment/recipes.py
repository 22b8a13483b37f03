"""An experiment's recipe in the store, where it keeps out runs that were made in another way."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row

from steadyrank.errors import ConflictError, quoted
from steadyrank.model.recipe import Enrichment, Recipe, Resampling, recipe_from, run_name
from steadyrank.spelling import command, option
from steadyrank.store.experiment import experiments, runs, shuffle_rows, signature_rows, stored_test
from steadyrank.store.experiment.batch import Batch


def in_force(connection: Connection, experiment: Row) -> Recipe | None:
    """The locked experiment's recipe. None while it holds nothing, when any other may take its place."""
    has_runs = bool(runs.listing(connection, experiment.id))
    if has_runs and experiment.recipe is None:
        raise ConflictError(
            f"{quoted([experiment.name])} holds runs that were made elsewhere.\nUse a new experiment."
        )
    recipe = recipe_from(experiment.recipe)
    # A pipeline may be at work on the splits that it was handed.
    handed_out = isinstance(recipe, Resampling) and recipe.ranker.origin == "external"
    return recipe if has_runs or handed_out else None


def begin(connection: Connection, experiment: Row, recipe: Recipe, **settings: Any) -> None:
    """Give the locked experiment a recipe, and any settings that `configure` takes.

    Its runs, shuffles, test and signature belong to the recipe before, so they become history with it.
    """
    runs.retire_all(connection, experiment)
    shuffle_rows.retire_all(connection, experiment)
    stored_test.retire(connection, experiment)
    signature_rows.retire(connection, experiment)
    asked = recipe.without_names().question.describe() if isinstance(recipe, Resampling) else ""
    experiments.record_change(connection, experiment, _command(recipe), asked)
    settings |= {"recipe": recipe.to_json(), "withheld": None}
    experiments.configure(connection, experiment, settings, _command(recipe))


def locked(connection: Connection, experiment: str, recipe_id: str) -> Row:
    """The experiment's row, locked, if it still has that recipe."""
    row = experiments.lock(connection, experiment)
    if (row.recipe or {}).get("id") != recipe_id:
        raise ConflictError(
            f"Another job has given {quoted([experiment])} another recipe meanwhile.\nUse a new experiment."
        )
    return row


def check_added(experiment: Row, batch: Batch, permutation: int | None = None) -> dict[str, tuple[str, ...]]:
    """Refuse runs from outside the recipe. Gives the training samples that an outside ranker was handed."""
    recipe, name = recipe_from(experiment.recipe), quoted([experiment.name])
    if recipe is None:
        return {}
    if not (isinstance(recipe, Resampling) and recipe.outside):
        raise ConflictError(
            f"The runs of {name} are made by {command(_command(recipe))}, and {quoted(batch.sources, 1)} was "
            f"not.\nAdd it to another experiment, and set the two side by side with {command('compare')}."
        )
    trained = {}
    for run in batch:
        handed, given = recipe.trained_on(run.name), run.annotation.samples
        if handed is None:
            raise ConflictError(
                f"The runs of {name} are named as its splits are, {run_name(1)} to "
                f"{run_name(max(len(recipe.training), 1))}, and {quoted([run.name])} is not.\nName it with "
                f"{option('run')} or {option('name_from')}, or plan more with {command('resample')} and "
                f"{option('runs')}."
            )
        if permutation is None and given and tuple(sorted(given)) != handed:
            raise ConflictError(
                f"Run {quoted([run.name])} trained on other samples than its split has.\n"
                f"Take them from {command('splits', experiment.name)}, or add it to another experiment."
            )
        trained[run.name] = handed
    return trained if permutation is None else {}


def check_configured(experiment: Row, changes: Mapping[str, Any]) -> None:
    """Refuse another universe or data set than the recipe's runs were made from."""
    recipe = recipe_from(experiment.recipe)
    if recipe is None:
        return
    universe = changes.get("universe", experiment.universe)
    if (len(universe) if isinstance(universe, list) else universe) != experiment.universe:
        fact = f"its universe is the {experiment.universe:,} features that were ranked"
    elif isinstance(recipe, Resampling) and changes.get("dataset", recipe.dataset) != recipe.dataset:
        fact = f"its data set is {quoted([recipe.dataset])}"
    else:
        return
    raise ConflictError(
        f"{quoted([experiment.name])} was made by {command(_command(recipe))}, so {fact}.\n"
        "For another, use a new experiment."
    )


def _command(recipe: Recipe) -> str:
    return "enrich" if isinstance(recipe, Enrichment) else "resample"
