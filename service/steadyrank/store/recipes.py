"""What resampling reads and keeps besides runs: samples' classes, and results on shuffled labels."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from steadyrank.store.tables import dataset_samples, shuffles


def classes(connection: Connection, dataset_id: int) -> dict[str, str]:
    """Each sample's class, without the data set's values."""
    query = select(dataset_samples.c.name, dataset_samples.c.label).filter_by(dataset_id=dataset_id)
    return {row.name: row.label for row in connection.execute(query)}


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
