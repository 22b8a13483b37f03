"""Forgetting the history that no mark needs. The log keeps its rows, but they no longer answer."""

from sqlalchemy import Column, ColumnElement, Connection, Table, delete, select, update

from steadyrank.store import tables
from steadyrank.store.experiment import labels
from steadyrank.store.experiment.experiments import lock_all
from steadyrank.store.tables import changes, derived, experiments, marks, run_states, shuffles


def forget_history(connection: Connection) -> int:
    """Keep each experiment's present and marked versions alone. Returns how many others there were."""
    lock_all(connection)

    def is_past(table: Table) -> ColumnElement[bool]:
        later = (experiments.c.id == table.c.experiment_id) & (experiments.c.version > table.c.version)
        return select(experiments.c.id).where(later).exists()

    marked = select(marks.c.name).filter_by(experiment_id=changes.c.experiment_id, version=changes.c.version)
    unneeded = update(changes).where(~changes.c.forgotten, is_past(changes), ~marked.exists())
    forgotten = connection.execute(unneeded.values(forgotten=True)).rowcount
    for table in tables.VERSIONED:
        within = (marks.c.version >= table.c.since) & (marks.c.version < table.c.retired)
        needed = select(marks.c.name).where(marks.c.experiment_id == table.c.experiment_id, within)
        connection.execute(delete(table).where(table.c.retired != 0, ~needed.exists()))

    for experiment_id in connection.scalars(select(tables.label_sets.c.experiment_id).distinct()).all():
        kept = [
            number
            for table, key in ((experiments, "id"), (tables.past_settings, "experiment_id"))
            for row in connection.execute(select(table).where(table.c[key] == experiment_id))
            for number in (row.given_labels, row.run_labels)
        ]
        labels.forget(connection, experiment_id, kept)
    connection.execute(delete(derived).where(is_past(derived)))
    _drop_unnamed(connection, tables.annotations.c.id, run_states.c.annotation_id)
    _drop_unnamed(connection, tables.runs.c.id, run_states.c.run_id)
    _drop_unnamed(connection, tables.shuffle_blobs.c.digest, shuffles.c.arrays, shuffles.c.features)
    _drop_unnamed(connection, tables.module_sets.c.id, tables.past_module_sets.c.module_set_id)
    users = (tables.past_datasets, tables.module_sets, experiments)
    _drop_unnamed(connection, tables.datasets.c.id, *(table.c.dataset_id for table in users))
    return forgotten


def _drop_unnamed(connection: Connection, key: Column, *references: Column) -> None:
    """Delete the rows that nothing refers to. A data set or module set that is not retired stays."""
    table = key.table
    statement = delete(table).where(*([table.c.retired != 0] if "retired" in table.c else []))
    for reference in references:
        users = select(reference).where(reference == key)
        if "experiment_id" in table.c:
            users = users.where(reference.table.c.experiment_id == table.c.experiment_id)
        statement = statement.where(~users.exists())
    connection.execute(statement)
