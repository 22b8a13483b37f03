"""Listing, configuring and deleting experiments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Annotated, Any

import pandas as pd

from steadyrank import limits
from steadyrank.errors import ConflictError, UsageError, counted, quoted
from steadyrank.inputs import Source, read_labels, read_names
from steadyrank.model.names import check_distinct, checked_name, checked_title
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import Arguments, operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, TEXT, TIME, Column
from steadyrank.operations.options import ExperimentName, When
from steadyrank.operations.parameters import Option
from steadyrank.spelling import command, option
from steadyrank.store.data import datasets
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments as stored
from steadyrank.store.experiment import labels as label_sets
from steadyrank.store.experiment import recipes
from steadyrank.store.moment import Moment
from steadyrank.store.past import history
from steadyrank.store.past.history import State
from steadyrank.store.privacy import relinking

_COLUMNS = [
    Column("experiment", TEXT, "Its name."),
    Column("runs", COUNT, "The runs that count."),
    Column("excluded", COUNT, "The runs that are excluded."),
    Column("features", COUNT, "The features that the counting runs name."),
    Column("universe", COUNT_OR_MISSING, "The features that they were ranked from, where that is known."),
    Column("dataset", TEXT, "The data set that it is linked to."),
    Column("description", TEXT, "Its description."),
    Column("updated", TIME, "When it last changed."),
    Column("tags", TEXT, "Its tags."),
]


def _universe(given: Any) -> int | list[str] | str:
    if isinstance(given, list | tuple):
        if not given:
            raise UsageError("at least one feature")
        check_distinct("feature", given, limits.FEATURES)
        return list(given)
    return "" if given == "" else options.integer("", 1, limits.FEATURES).parse(given)


def _empty(given: object) -> str:
    if given != "":
        raise UsageError("a file, or nothing to clear them")
    return ""


_NO_LABELS = Option("Empty, to clear the labels.", _empty)
_UNIVERSE = Option(
    "The number of features that the runs were ranked from, or their names.", _universe, metavar="N"
)


def _tag(given: object) -> str:
    if "," in (tag := checked_name("tag", given)):
        raise UsageError("one tag at a time, with no comma in it")
    return tag


def _tags(help: str) -> Option:
    return options.several(Option(f"{help} It can be given more than once.", _tag, metavar="TAG"))


@operation(_COLUMNS, command="experiments", example="experiments", route="/api/experiments")
def experiments(
    store: Store,
    tag: Annotated[str | Sequence[str] | None, _tags("Only those with this tag.")] = None,
    search: Annotated[
        str | None,
        options.text("search", "Only those with these words in their name, description, tags or data set."),
    ] = None,
    since: Annotated[
        When | None,
        replace(options.when("Only those changed since this date or time."), metavar="DATE"),
    ] = None,
) -> pd.DataFrame:
    """The experiments in the store."""
    start = None if since is None else history.period(str(since))[0]

    def is_wanted(state: State) -> bool:
        tags = state.tags or []
        text = " ".join([state.name, state.description or "", state.dataset or "", *tags]).casefold()
        return (
            set(map(str.casefold, tag or [])) <= set(map(str.casefold, tags))
            and all(word in text for word in (search or "").casefold().split())
            and (start is None or state.updated >= start)
        )

    with store.read() as connection:
        wanted = filter(is_wanted, stored.states(connection))
        return pd.DataFrame([stored.summary_of(connection, state) for state in wanted])


@operation(_COLUMNS, route="/api/experiments/{experiment}/summary")
def summary(moment: Moment, experiment: ExperimentName) -> pd.DataFrame:
    """One experiment's row of `experiments`."""
    state = moment.state(experiment)
    with moment.store.read() as connection:
        return pd.DataFrame([stored.summary_of(connection, state)])


@operation(_COLUMNS, role="add", route="/api/experiments/{experiment}/create")
def create(store: Store, experiment: ExperimentName) -> pd.DataFrame:
    """Make an experiment with no runs, unless it is there."""
    with store.write(create=True) as connection:
        stored.lock(connection, experiment, create=True)
        return pd.DataFrame([stored.summary(connection, experiment)])


@operation(_COLUMNS, role="write", served=True)
def store_settings(
    store: Store,
    experiment: ExperimentName,
    universe: Annotated[
        int | Sequence[str] | str | None,
        _UNIVERSE,
    ] = None,
    labels: Annotated[Mapping[str, str] | None, options.value("Each feature's label.")] = None,
    dataset: Annotated[
        str | None,
        Option(
            "The data set that the runs came from.",
            lambda name: name and checked_title("data set", name),
            metavar="NAME",
        ),
    ] = None,
    description: Annotated[str | None, options.text("description", "A description.")] = None,
    rename: Annotated[
        str | None, replace(options.title("experiment", "A new name."), repeatable=False)
    ] = None,
    tag: Annotated[str | Sequence[str] | None, _tags("Add a tag.")] = None,
    untag: Annotated[str | Sequence[str] | None, _tags("Take a tag away.")] = None,
) -> pd.DataFrame:
    """Set an experiment's universe, data set, labels, description, tags or name. An empty value clears it."""
    given = {"universe": universe, "dataset": dataset, "description": description, "name": rename}
    with store.write() as connection:
        changes: dict[str, Any] = {
            setting: value or None for setting, value in given.items() if value is not None
        }
        row = stored.lock(connection, experiment)
        if labels is not None:
            changes["given_labels"] = label_sets.put(connection, row.id, labels)
        if tag or untag:
            changes["tags"] = _retagged(row.tags or [], tag or [], untag or []) or None
        recipes.check_configured(row, changes)
        if dataset:
            linked = datasets.cohort(connection, datasets.current(connection, dataset))
            if (restored := relinking.restored(row, linked)) is None:
                raise _not_its_data(experiment)
            changes |= restored
        stored.configure(connection, row, changes)
        return pd.DataFrame([stored.summary(connection, rename or experiment)])


@operation(
    _COLUMNS,
    more=list(store_settings.parameters.values())[3:],
    role="write",
    route="/api/experiments/{experiment}/configure",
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
    labels: Annotated[
        Any, options.file("A table of feature and label, such as probe and gene symbol.", _NO_LABELS)
    ] = None,
    **settings: Any,
) -> pd.DataFrame:
    """Set an experiment's universe, data set, labels, description, tags or name. An empty value clears it."""
    is_size = isinstance(universe, Real) or (isinstance(universe, str) and not universe.strip("0123456789-"))
    declared = universe if universe is None or is_size else read_names(universe)
    symbols = (
        None if labels is None else {} if isinstance(labels, str) and not labels else read_labels(labels)
    )
    return client.call(store_settings, experiment, declared, symbols, **settings)


def _not_its_data(experiment: str) -> ConflictError:
    return ConflictError(
        f"{quoted([experiment])} no longer has its samples' names, and that data set as a whole is not what "
        f"its runs were made from.\nMake them again: {command('resample', experiment, replace=True)}"
    )


def _retagged(tags: Sequence[str], more: Sequence[str], fewer: Sequence[str]) -> list[str]:
    """Tags that differ only in case are one, spelt as it was last given."""
    kept = {each.casefold(): each for each in (*tags, *more)}
    for each in fewer:
        if kept.pop(each.casefold(), None) is None:
            note(f"There was no tag {quoted([each])} to take away.")
    return [kept[each] for each in sorted(kept)]


def _question(client: Client, given: Arguments) -> str:
    row = client.call(summary, given["experiment"])
    return f"Delete {_with_its_runs(row)}? This cannot be undone."


def _with_its_runs(row: pd.DataFrame) -> str:
    return f"{quoted(row['experiment'])} and its {counted(row['runs'][0] + row['excluded'][0], 'run')}"


@operation(
    _COLUMNS,
    role="write",
    route="/api/experiments/{experiment}/delete",
    repeatable=False,
    command="delete",
    example="delete golub --yes",
    asks=_question,
    prints=lambda row, _: f"Deleted {_with_its_runs(row)}.",
)
def delete(
    store: Store,
    experiment: ExperimentName,
    force: Annotated[bool, options.flag("Delete it although it has marks.")] = False,
) -> pd.DataFrame:
    """Delete an experiment with all its runs and history, for good. Gives the row that it had."""
    with store.deleting() as connection:
        marked = history.marks_by_version(connection, stored.lock(connection, experiment).id)
        if (names := list(chain(*marked.values()))) and not force:
            raise ConflictError(
                f"{quoted([experiment])} has the mark{'s' * (len(names) > 1)} {quoted(names)}, whose results "
                f"could never be had again.\nGive {option('force', True)} to delete it all the same."
            )
        gone = stored.summary(connection, experiment)
        stored.remove(connection, experiment)
    return pd.DataFrame([gone])
