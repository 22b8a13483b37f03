"""Finding an experiment, data set or module set by its name. Replaced ones have given theirs up."""

from sqlalchemy import ColumnElement, Connection, LargeBinary, Row, Table, select, true

from steadyrank.errors import unknown
from steadyrank.store import tables

KINDS = {tables.experiments: "experiment", tables.datasets: "data set", tables.module_sets: "module set"}


def look_up(connection: Connection, table: Table, name: str, *, lock: bool = False) -> Row | None:
    """The row, without its blobs. With `lock`, other writers of it wait until this transaction ends."""
    columns = [column for column in table.c if not isinstance(column.type, LargeBinary)]
    query = select(*columns).where(table.c.name == name, _present(table))
    # FOR NO KEY UPDATE leaves readers free to save derived rows that refer to this one.
    return connection.execute(query.with_for_update(key_share=True) if lock else query).first()


def find(connection: Connection, table: Table, name: str, *, lock: bool = False) -> Row:
    """As `look_up`, but an unknown name is an error that gives the closest ones."""
    row = look_up(connection, table, name, lock=lock)
    if row is None:
        raise unknown(KINDS[table], name, names(connection, table))
    return row


def names(connection: Connection, table: Table) -> list[str]:
    return sorted(connection.scalars(select(table.c.name).where(_present(table))))


def _present(table: Table) -> ColumnElement[bool]:
    return table.c.retired == 0 if "retired" in table.c else true()
