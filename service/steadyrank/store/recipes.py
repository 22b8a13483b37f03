"""Recipes: the record of how steadyrank makes an experiment's runs, which keeps out runs made otherwise.

Beside a recipe are kept its results on shuffled labels.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from steadyrank.errors import ConflictError, quoted
from steadyrank.store import experiments, runs
from steadyrank.store.batch import Batch
from steadyrank.store.tables import shuffles

Recipe = dict[str, Any]

_SPLIT_NAME = re.compile("run-[0-9]{3,}")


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


def check_added(experiment: Row, batch: Batch) -> None:
    """Refuse runs from outside the recipe. A ranker that is not Python's, such as R's, adds its own."""
    recipe = experiment.recipe
    if recipe is None:
        return
    made_outside = "scheme" in recipe and "classifier" not in recipe
    cohort = set(recipe.get("samples", ()))
    for run in batch:
        trained = set(run.annotation.samples or ())
        if not (made_outside and _SPLIT_NAME.fullmatch(run.name) and trained and trained < cohort):
            raise ConflictError(
                f"The runs of {quoted([experiment.name])} are made by `steadyrank {_command(recipe)}`, and "
                f"{quoted([run.name])} was not.\nAdd it to another experiment, and `steadyrank compare` them."
            )


def check_configured(experiment: Row, changes: Mapping[str, Any]) -> None:
    """Refuse another universe or data set than the recipe's runs were made from."""
    recipe = experiment.recipe
    if recipe is None:
        return
    universe = changes.get("universe", experiment.universe)
    if (len(universe) if isinstance(universe, list) else universe) != experiment.universe:
        fact = f"its universe is the {experiment.universe:,} features that were ranked"
    elif "dataset" in recipe and changes.get("dataset", recipe["dataset"]) != recipe["dataset"]:
        fact = f"its data set is {quoted([recipe['dataset']])}"
    else:
        return
    raise ConflictError(
        f"{quoted([experiment.name])} was made by `steadyrank {_command(recipe)}`, so {fact}.\n"
        "For another, use a new experiment."
    )


def shuffled(connection: Connection, experiment_id: int) -> dict[int, dict[str, Any]]:
    """The result of each permutation."""
    query = select(shuffles).filter_by(experiment_id=experiment_id).order_by(shuffles.c.permutation)
    return {row.permutation: row.result for row in connection.execute(query)}


def put_shuffled(
    connection: Connection, experiment_id: int, permutation: int, result: dict[str, Any]
) -> None:
    """Store or replace one result. The experiment must be locked."""
    key = {"experiment_id": experiment_id, "permutation": permutation}
    connection.execute(delete(shuffles).filter_by(**key))
    connection.execute(insert(shuffles), {**key, "result": result})


def _command(recipe: Recipe) -> str:
    return "enrich" if "enrich" in recipe else "resample"


def _shown(value: object) -> str:
    return "none" if value in (None, []) else json.dumps(value, ensure_ascii=False)
