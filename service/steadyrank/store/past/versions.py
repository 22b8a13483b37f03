"""Rows that hold for some of an experiment's versions. One is never overwritten: it is retired.

Whoever writes them holds the experiment's lock, and ends with `experiments.record_change`.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Integer,
    Row,
    Table,
    Update,
    bindparam,
    delete,
    insert,
    update,
)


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
    values = {"experiment": experiment.id, "version": experiment.version}
    for statement in _retiring(table, tuple(key)):
        connection.execute(statement, values | {f"its_{name}": value for name, value in key.items()})


@cache
def _retiring(table: Table, names: tuple[str, ...]) -> tuple[Delete, Update]:
    """Made once, since that takes longer than running them. A row that no version has had just goes."""
    version = bindparam("version", type_=Integer)
    chosen = [table.c.experiment_id == bindparam("experiment"), table.c.retired == 0]
    chosen += [table.c[name] == bindparam(f"its_{name}") for name in names]
    return delete(table).where(*chosen, table.c.since > version), update(table).where(*chosen).values(
        retired=version + 1
    )
