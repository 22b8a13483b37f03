"""Creating, changing, listing and deleting experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from steadyrank.errors import ConflictError, quoted
from steadyrank.store import named, universe
from steadyrank.store.database import insert_or, now
from steadyrank.store.packing import pack_names
from steadyrank.store.tables import datasets, experiments, runs, universes


def lock(connection: Connection, name: str, *, create: bool = False) -> Row:
    """The experiment's row, locked. Every change to an experiment starts here."""
    if create and named.look_up(connection, experiments, name, lock=True) is None:
        new = {"name": name, "watermark": 0, "dictionary_size": 0, "updated": now()}
        connection.execute(insert_or(connection, experiments).on_conflict_do_nothing(), new)
    return named.find(connection, experiments, name, lock=True)


def record_change(connection: Connection, experiment: Row, **columns: object) -> None:
    """Raise the locked experiment's watermark, which tells readers to catch up, and set any columns."""
    values = {"watermark": experiment.watermark + 1, "updated": now(), **columns}
    connection.execute(update(experiments).filter_by(id=experiment.id), values)


def configure(connection: Connection, experiment: Row, changes: Mapping[str, Any]) -> None:
    """Set any of "universe" (a size or the names), "dataset", "description" and "name". None clears one."""
    columns = dict(changes)
    name = changes.get("name", experiment.name)
    if name != experiment.name and named.look_up(connection, experiments, name):
        raise ConflictError(f"There is already an experiment {quoted([name])}.")
    if "dataset" in changes:
        dataset = columns.pop("dataset")
        columns["dataset_id"] = dataset and named.find(connection, datasets, dataset).id
    if "universe" in changes:
        connection.execute(delete(universes).filter_by(experiment_id=experiment.id))
        if isinstance(features := changes["universe"], Sequence):
            connection.execute(
                insert(universes), {"experiment_id": experiment.id, "features": pack_names(features)}
            )
            columns["universe"] = len(features)
    if changes:
        record_change(connection, experiment, **columns)
        universe.check(connection, experiment.id)


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(experiments).filter_by(id=lock(connection, name).id))


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(experiments.c.name)))


def summary(connection: Connection, name: str) -> dict[str, Any]:
    row = named.find(connection, experiments, name)
    counts = select(func.count(), func.count().filter(runs.c.excluded)).where(
        runs.c.experiment_id == row.id, runs.c.retired == 0
    )
    stored, excluded = connection.execute(counts).one()
    return {
        "experiment": row.name,
        "runs": stored - excluded,
        "excluded": excluded,
        "features": universe.named(connection, row.id).sum(),
        "universe": row.universe or universe.inferred(connection, row.id),
        "dataset": connection.scalar(select(datasets.c.name).filter_by(id=row.dataset_id)),
        "description": row.description,
        "updated": row.updated,
    }
