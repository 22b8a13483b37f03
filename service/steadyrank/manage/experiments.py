"""Listing, configuring and deleting experiments."""

from collections.abc import Sequence
from typing import Annotated, Any

import pandas as pd

from steadyrank import limits
from steadyrank.errors import UsageError
from steadyrank.model.names import check_distinct, checked_title
from steadyrank.operations import options
from steadyrank.operations.catalogue import COUNT, COUNT_OR_MISSING, TEXT, TIME, Column, Option, operation
from steadyrank.operations.options import ExperimentName
from steadyrank.store import experiments as stored
from steadyrank.store import recipes
from steadyrank.store.database import Store

_COLUMNS = [
    Column("experiment", TEXT, "Its name."),
    Column("runs", COUNT, "The runs that count."),
    Column("excluded", COUNT, "The runs that are excluded."),
    Column("features", COUNT, "The features that the counting runs name."),
    Column("universe", COUNT_OR_MISSING, "The features that they were ranked from, where that is known."),
    Column("dataset", TEXT, "The data set that it is linked to."),
    Column("description", TEXT, "Its description."),
    Column("updated", TIME, "When it last changed."),
]


def _universe(given: Any) -> int | list[str] | str:
    if isinstance(given, list | tuple):
        if not given:
            raise UsageError("at least one feature")
        check_distinct("feature", given, limits.FEATURES)
        return list(given)
    return "" if given == "" else options.integer("", 1, limits.FEATURES).parse(given)


@operation(_COLUMNS, command="experiments", example="experiments")
def experiments(store: Store) -> pd.DataFrame:
    """The experiments in the store."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, name) for name in stored.names(connection)])


@operation(_COLUMNS)
def summary(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """One experiment's row of `experiments`."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, experiment)])


@operation(_COLUMNS, writes=True)
def create(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """Make an experiment with no runs, unless it is there."""
    with store.write(create=True) as connection:
        stored.lock(connection, experiment, create=True)
        return pd.DataFrame([stored.summary(connection, experiment)])


@operation(_COLUMNS, writes=True)
def configure(
    store: Store,
    experiment: ExperimentName,
    universe: Annotated[
        int | Sequence[str] | str | None,
        Option(
            "The number of features that the runs were ranked from, or their names.", _universe, metavar="N"
        ),
    ] = None,
    dataset: Annotated[
        str | None,
        Option(
            "The data set that the runs came from.",
            lambda name: name and checked_title("data set", name),
            metavar="NAME",
        ),
    ] = None,
    description: Annotated[str | None, options.text("description", "A description.")] = None,
    rename: Annotated[str | None, options.title("experiment", "A new name.")] = None,
) -> pd.DataFrame:
    """Set an experiment's universe, data set, description or name. An empty value clears a setting."""
    given = {"universe": universe, "dataset": dataset, "description": description, "name": rename}
    with store.write() as connection:
        changes = {setting: value or None for setting, value in given.items() if value is not None}
        row = stored.lock(connection, experiment)
        recipes.check_configured(row, changes)
        stored.configure(connection, row, changes)
        return pd.DataFrame([stored.summary(connection, rename or experiment)])


@operation(_COLUMNS, writes=True)
def delete(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """Delete an experiment with all its runs, for good. Gives the row that it had."""
    with store.write() as connection:
        stored.lock(connection, experiment)
        gone = stored.summary(connection, experiment)
        stored.remove(connection, experiment)
    return pd.DataFrame([gone])
