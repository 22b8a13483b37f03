"""Listing, configuring and deleting experiments."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any

import pandas as pd

from steadyrank import limits
from steadyrank.errors import UsageError, counted, quoted
from steadyrank.inputs import Source, read_names
from steadyrank.model.names import check_distinct, checked_title
from steadyrank.operations import options
from steadyrank.operations.catalogue import Arguments, operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, TEXT, TIME, Column
from steadyrank.operations.options import ExperimentName
from steadyrank.operations.parameters import Option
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


_UNIVERSE = Option(
    "The number of features that the runs were ranked from, or their names.", _universe, metavar="N"
)


@operation(_COLUMNS, command="experiments", example="experiments", route="/api/experiments")
def experiments(store: Store) -> pd.DataFrame:
    """The experiments in the store."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, name) for name in stored.names(connection)])


@operation(_COLUMNS, route="/api/experiments/{experiment}/summary")
def summary(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """One experiment's row of `experiments`."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, experiment)])


@operation(_COLUMNS, role="add", route="/api/experiments/{experiment}/create")
def create(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """Make an experiment with no runs, unless it is there."""
    with store.write(create=True) as connection:
        stored.lock(connection, experiment, create=True)
        return pd.DataFrame([stored.summary(connection, experiment)])


def _keeps_its_name(arguments: Arguments) -> bool:
    """A name that was freed may be another's by the time that a request is sent again."""
    return not arguments.get("rename")


@operation(_COLUMNS, role="write", served=True, repeatable=_keeps_its_name)
def store_settings(
    store: Store,
    experiment: ExperimentName,
    universe: Annotated[
        int | Sequence[str] | str | None,
        _UNIVERSE,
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


@operation(
    _COLUMNS,
    more=list(store_settings.parameters.values())[2:],
    role="write",
    route="/api/experiments/{experiment}/configure",
    repeatable=_keeps_its_name,
    command="configure",
    example="configure golub --universe 3051",
)
def configure(
    client: Client,
    experiment: ExperimentName,
    universe: Annotated[
        int | Source | Iterable[str] | None,
        replace(
            options.file(
                "The number of features that the runs were ranked from, or a file that names them.", _UNIVERSE
            ),
            metavar="N|FILE",
        ),
    ] = None,
    **settings: Any,
) -> pd.DataFrame:
    """Set an experiment's universe, data set, description or name. An empty value clears a setting."""
    is_size = isinstance(universe, Real) or (isinstance(universe, str) and not universe.strip("0123456789-"))
    declared = universe if universe is None or is_size else read_names(universe)
    return client.call(store_settings, experiment, declared, **settings)


def _with_its_runs(row: pd.DataFrame) -> str:
    return f"{quoted(row['experiment'])} and its {counted(row['runs'][0] + row['excluded'][0], 'run')}"


@operation(
    _COLUMNS,
    role="write",
    route="/api/experiments/{experiment}/delete",
    repeatable=False,
    command="delete",
    example="delete golub --yes",
    asks=lambda client, given: (
        f"Delete {_with_its_runs(client.call(summary, given['experiment']))}? This cannot be undone."
    ),
    prints=lambda row, _: f"Deleted {_with_its_runs(row)}.",
)
def delete(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """Delete an experiment with all its runs, for good. Gives the row that it had."""
    with store.write() as connection:
        stored.lock(connection, experiment)
        gone = stored.summary(connection, experiment)
        stored.remove(connection, experiment)
    return pd.DataFrame([gone])
