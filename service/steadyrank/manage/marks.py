"""Naming a version, and going back to one."""

from dataclasses import replace
from typing import Annotated

import pandas as pd

from steadyrank.errors import UsageError, quoted
from steadyrank.model.names import checked_name
from steadyrank.operations import options
from steadyrank.operations.catalogue import Arguments, operation
from steadyrank.operations.columns import COUNT, TEXT, TIME, Column
from steadyrank.operations.options import ExperimentName, When
from steadyrank.operations.parameters import Option
from steadyrank.spelling import option
from steadyrank.store.data import dataset_changes, datasets
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments
from steadyrank.store.past import history, reverting


def _mark_name(given: object) -> str:
    name = checked_name("mark", given)
    if "," in name or not history.can_be_a_mark(name):
        raise UsageError("a name that is no number or date, and has no comma")
    return name


def _marked(row: pd.DataFrame, arguments: Arguments) -> str:
    state = "is no longer" if arguments["remove"] else "is"
    experiment = quoted([arguments["experiment"]])
    return f"Version {row['version'][0]} of {experiment} {state} marked {quoted(row['mark'])}."


@operation(
    [
        Column("mark", TEXT, "The mark."),
        Column("version", COUNT, "The version that it names."),
        Column("time", TIME, "When that version was made."),
    ],
    command="mark",
    example="mark golub submitted",
    role="write",
    route="/api/experiments/{experiment}/mark",
    prints=_marked,
)
def mark(
    store: Store,
    experiment: ExperimentName,
    name: Annotated[str, Option("The mark, such as submitted.", _mark_name, metavar="NAME", positional=True)],
    at: Annotated[When | None, options.when("Name this earlier version, and not the present one.")] = None,
    replace: Annotated[bool, options.flag("Move the mark if it names another version.")] = False,
    remove: Annotated[
        bool, replace(options.flag("Take the mark away. Its version stays in the history."), repeatable=False)
    ] = False,
) -> pd.DataFrame:
    """Name the present version of an experiment, so that its results can be asked for again."""
    if remove and at is not None:
        raise UsageError(f"Give {option('at')} or {option('remove')}, not both.")
    with store.write() as connection:
        row = experiments.lock(connection, experiment)
        state = history.state(connection, row, name if remove else None if at is None else str(at))
        if remove:
            history.remove_mark(connection, row, name)
        else:
            history.put_mark(connection, row, name, state.version, move=replace)
    return pd.DataFrame([{"mark": name, "version": state.version, "time": state.time}])


def _reverted(rows: pd.DataFrame, arguments: Arguments) -> str:
    row, name = rows.iloc[0], quoted([arguments["experiment"]])
    if pd.isna(row["detail"]):
        return f"{name} has the runs and settings of version {row['like']} already."
    return f"{name} is as it was at version {row['like']}: {row['detail']}. That is version {row['version']}."


@operation(
    [
        Column("version", COUNT, "The experiment's version now."),
        Column("like", COUNT, "The earlier version whose runs and settings it has."),
        Column("detail", TEXT, "What was changed; missing if nothing had to be."),
    ],
    command="revert",
    example="revert golub --to submitted",
    role="write",
    route="/api/experiments/{experiment}/revert",
    repeatable=False,
    prints=_reverted,
)
def revert(
    store: Store,
    experiment: ExperimentName,
    to: Annotated[When, options.when("The version, mark, or date or time to go back to.")],
    with_data: Annotated[
        bool, options.flag("Set its data set back too. That changes it for every experiment that uses it.")
    ] = False,
) -> pd.DataFrame:
    """Bring back an experiment's runs and settings as they were. It is a new change, so it can be undone."""
    with store.write() as connection:
        if with_data:
            experiments.lock_all(connection)
        row = experiments.lock(connection, experiment)
        then, done = history.state(connection, row, str(to)), []
        if was := reverting.other_data(connection, then, wanted=with_data):
            matrix, present = datasets.load(connection, was), datasets.current(connection, was.name)
            dataset_changes.supersede(connection, present, matrix, matrix.without_values())
            row = experiments.lock(connection, experiment)
            done.append(f"data set {quoted([was.name])} set back")
        done += reverting.revert(connection, row, then)
        version = experiments.lock(connection, experiment).version
    return pd.DataFrame([{"version": version, "like": then.version, "detail": "; ".join(done) or None}])
