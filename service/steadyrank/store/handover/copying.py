"""Copying a whole store, as it is at one moment, to a file or another database."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, LargeBinary, Table, func, insert, literal, select, text

from steadyrank import notes
from steadyrank.errors import ConflictError
from steadyrank.store.database import Store
from steadyrank.store.handover import backup_files
from steadyrank.store.integrity import soundness
from steadyrank.store.tables import metadata

_BYTES_A_BATCH = 1 << 22
_ROWS_A_BATCH = 200
_LAST_ID = {
    "sqlite": text("SELECT seq FROM sqlite_sequence WHERE name = :name"),
    "postgresql": text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id')::regclass)"),
}
_SET_LAST_ID = {
    "sqlite": [
        text("DELETE FROM sqlite_sequence WHERE name = :name"),
        text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :id)"),
    ],
    "postgresql": [text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :id)")],
}


@dataclass(frozen=True)
class _Batch:
    """Some rows of a table. Its last batch has none, and gives the highest id that it ever handed out."""

    table: Table
    rows: list[dict[str, Any]]
    last_id: int = 0


def back_up(store: Store, path: Path) -> None:
    """Write a SQLite file that is a store itself, from either database. It is checked before it appears."""
    with store.read(any_format=True):
        pass  # What is wrong with the store must not be blamed on the new file.
    with (
        backup_files.new_backup(path, like=store.target.path) as temporary,
        closing(Store(temporary, label=str(path))) as backup,
    ):
        if store.target.url is None:
            with store.read(any_format=True) as connection:  # Writers wait meanwhile.
                driver = cast(sqlite3.Connection, connection.connection.driver_connection)
                backup_files.copy_pages(driver, temporary)
        else:
            _copy_rows(store, backup)
        soundness.require(backup, store.target.label, "backup")
        backup.compact()  # The store's free pages may hold what an earlier release deleted.


def copy(source: Store, target: Store) -> None:
    """Copy every row, with its id, into a new or empty store: all or nothing."""
    with source.read():
        pass  # A source that cannot be read must not leave a new file behind.
    soundness.require(source, source.target.label, "copy")
    if target.target.path:
        with suppress(OSError):  # It is there already, or `write` says why it cannot be.
            backup_files.check_name(target.target.path)
            backup_files.create(target.target.path, like=source.target.path)
    _copy_rows(source, target)


def _copy_rows(source: Store, target: Store) -> None:
    # The source is read in a generator, so that each side's failures are reported under its own name.
    with target.write(create=True) as connection, closing(_batches(source)) as batches:
        _require_empty(connection, target.target.label)
        for batch in batches:
            if batch.rows:
                connection.execute(insert(batch.table), batch.rows)
            elif batch.last_id > last_id(connection, batch.table):
                for statement in _SET_LAST_ID[connection.dialect.name]:
                    connection.execute(statement, {"name": batch.table.name, "id": batch.last_id})


def last_id(connection: Connection, table: Table) -> int:
    """The highest id that the table has handed out, even if that row is gone."""
    if table.autoincrement_column is None:
        return 0
    return connection.scalar(_LAST_ID[connection.dialect.name], {"name": table.name}) or 0


def _require_empty(connection: Connection, label: str) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(metadata.tables)} IN EXCLUSIVE MODE")
    for table in metadata.sorted_tables:
        if connection.scalar(select(literal(1)).select_from(table).limit(1)):
            raise ConflictError(
                f"{label} already holds {table.name.replace('_', ' ')}, and a copy replaces nothing. "
                "Name a new file or an empty database."
            )


def _batches(source: Store) -> Generator[_Batch, None, None]:
    with source.read() as connection:
        for table in metadata.sorted_tables:
            for rows in rows_of(connection, table):
                yield _Batch(table, rows)
            yield _Batch(table, [], last_id(connection, table))


def rows_of(
    connection: Connection, table: Table, *which: ColumnElement[bool]
) -> Iterator[list[dict[str, Any]]]:
    """Whole rows in the order of their keys, a few megabytes at a time."""
    blobs = [func.max(func.length(column)) for column in table.c if isinstance(column.type, LargeBinary)]
    count, *longest = connection.execute(select(func.count(), *blobs).select_from(table).where(*which)).one()
    step = max(1, min(_ROWS_A_BATCH, _BYTES_A_BATCH // (1 + sum(filter(None, longest)))))
    query = select(table).where(*which).order_by(*table.primary_key)
    with connection.execute(query.execution_options(yield_per=step, blobs=True)) as result:
        for rows in notes.progress(result.partitions(step), f"Copying {table.name}", -(-count // step)):
            yield [{name: _portable(value) for name, value in row._asdict().items()} for row in rows]


def _portable(value: Any) -> Any:
    """SQLite keeps times in UTC with no zone, and Postgres gives them in the session's zone."""
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    return value
