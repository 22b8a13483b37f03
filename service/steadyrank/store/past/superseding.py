"""Data sets and module sets in the history of experiments.

Any query may name any of them. So replacing, appending to or deleting one makes a version of every
experiment, which keeps what the name stood for until then. One version thus has one answer to each query.
"""

from typing import Literal

from sqlalchemy import Connection, Row, Table, delete, func, insert, select, update

from steadyrank.errors import NotFoundError, quoted
from steadyrank.model.dataset import DatasetVersion
from steadyrank.store import named, tables
from steadyrank.store.database import now
from steadyrank.store.experiment.experiments import record_change
from steadyrank.store.past import history
from steadyrank.store.past.history import State
from steadyrank.store.past.versions import holding
from steadyrank.store.tables import datasets, derived, experiments, marks, module_sets

_PAST = {datasets: tables.past_datasets, module_sets: tables.past_module_sets}


def dataset_changed(
    connection: Connection,
    old: DatasetVersion,
    how: Literal["replaced", "appended to", "deleted"],
    new_id: int | None,
) -> None:
    """Log it, and link its experiments to `new_id`. Call it under `lock_all`, while the old row is there."""
    for experiment in connection.execute(select(experiments)).all():
        linked = experiment.dataset_id == old.id
        if experiment.dictionary_size or old.name in datasets_ever_linked(connection, experiment):
            _keep(connection, datasets, experiment, old.name, dataset_id=old.id, samples=old.samples)
            link = {"dataset_id": new_id} if linked and new_id != old.id else {}
            detail = f"data set {quoted([old.name])} {how}"
            record_change(connection, experiment, "dataset", detail, its_own=linked, **link)
    if new_id != old.id:
        connection.execute(update(datasets).filter_by(id=old.id), {"replaced": now()})
        connection.execute(delete(derived).filter_by(dataset_id=old.id))


def datasets_ever_linked(connection: Connection, experiment: Row) -> set[str]:
    """The names of the data sets that any version of the experiment is linked to."""
    past = select(tables.past_settings.c.dataset).filter_by(experiment_id=experiment.id)
    return set(filter(None, [history.dataset_of(connection, experiment), *connection.scalars(past)]))


def module_set_changed(
    connection: Connection, name: str, old_id: int, how: Literal["replaced", "deleted"]
) -> None:
    """Log it. Call it under `lock_all`, while the old row is there."""
    for experiment in connection.execute(select(experiments).where(experiments.c.dictionary_size > 0)).all():
        _keep(connection, module_sets, experiment, name, module_set_id=old_id)
        record_change(connection, experiment, "modules", f"module set {quoted([name])} {how}", its_own=False)
    connection.execute(update(module_sets).filter_by(id=old_id), {"replaced": now()})
    connection.execute(delete(derived).filter_by(module_set_id=old_id))


def dataset_at(connection: Connection, state: State, name: str) -> DatasetVersion:
    """The data set as that version knew it. One that came later is taken as it first was."""
    if past := _then(connection, datasets, state, name):
        return DatasetVersion(past.dataset_id, name, past.samples)
    return present_dataset(connection, name)


def present_dataset(connection: Connection, name: str) -> DatasetVersion:
    dataset_id = named.find(connection, datasets, name).id
    last = select(func.max(tables.dataset_samples.c.position)).filter_by(dataset_id=dataset_id)
    return DatasetVersion(dataset_id, name, (connection.scalar(last) or 0) + 1)


def module_set_at(connection: Connection, state: State, name: str) -> int:
    """The id of the module set as that version knew it. One that came later is taken as it first was."""
    past = _then(connection, module_sets, state, name)
    return past.module_set_id if past else named.find(connection, module_sets, name).id


def marks_linked_to(connection: Connection, dataset: str) -> list[tuple[str, str]]:
    """Each experiment and mark whose version was linked to a data set of that name that is still there."""
    found = []
    for experiment in connection.execute(
        select(experiments).where(experiments.c.id.in_(select(marks.c.experiment_id)))
    ).all():
        for version, names in history.marks_by_version(connection, experiment.id).items():
            state = history.state(connection, experiment, version)
            past = _past_row(connection, datasets, state, dataset)
            if state.dataset == dataset and (past is None or past.dataset_id is not None):
                found += [(experiment.name, mark) for mark in names]
    return sorted(found)


def _keep(connection: Connection, table: Table, experiment: Row, name: str, **was: int) -> None:
    past, key = _PAST[table], {"experiment_id": experiment.id, "name": name}
    since = connection.scalar(select(func.max(past.c.retired)).filter_by(**key)) or 1
    connection.execute(insert(past), {**key, **was, "since": since, "retired": experiment.version + 1})


def _past_row(connection: Connection, table: Table, state: State, name: str) -> Row | None:
    past = _PAST[table]
    query = select(past).where(holding(past, state.id, state.version), past.c.name == name)
    return connection.execute(query).first()


def _then(connection: Connection, table: Table, state: State, name: str) -> Row | None:
    row = _past_row(connection, table, state, name)
    if row and getattr(row, table.name.removesuffix("s") + "_id") is None:
        raise NotFoundError(
            f"The {named.KINDS[table]} {quoted([name])}, as it was at version {state.version} of "
            f"{quoted([state.name])}, is not in this store any more."
        )
    return row
