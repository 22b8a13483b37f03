"""Rows that hold for some of an experiment's versions. One is never overwritten: it is retired.

Whoever writes them holds the experiment's lock, and ends with `experiments.record_change`.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, delete, insert, update


def holding(table: Table, experiment_id: int, version: int | None = None) -> ColumnElement[bool]:
    """The experiment's rows at a version. Without one, the present ones."""
    own, still = table.c.experiment_id == experiment_id, table.c.retired == 0
    if version is None:
        return own & still
    return ((own & still) | (own & (table.c.retired > version))) & (table.c.since <= version)


def put(connection: Connection, table: Table, experiment: Row, row: Mapping[str, Any]) -> None:
    """Let a row hold from the version that is being made. Any row with its key must be retired first."""
    span = {"experiment_id": experiment.id, "since": experiment.version + 1, "retired": 0}
    connection.execute(insert(table), {**row, **span})


def retire(connection: Connection, table: Table, experiment: Row, **key: object) -> None:
    """End the present rows that have these values, with the version that is being made."""
    present = holding(table, experiment.id)
    connection.execute(delete(table).where(present, table.c.since > experiment.version).filter_by(**key))
    connection.execute(update(table).where(present).filter_by(**key).values(retired=experiment.version + 1))
