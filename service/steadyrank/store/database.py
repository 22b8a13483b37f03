"""The store's transactions."""

import copy
import getpass
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from json import JSONDecodeError
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Table
from sqlalchemy.exc import DBAPIError

from steadyrank import notes, stopping
from steadyrank.errors import NotFoundError, StoreError, UsageError
from steadyrank.spelling import command
from steadyrank.store import schema
from steadyrank.store.connections import compacting, engines, failures, postgres
from steadyrank.store.connections.ownership import Ownership
from steadyrank.store.handover import backup_files
from steadyrank.store.privacy.rights import Holder

_migrating = threading.Lock()  # Alembic keeps its connection in module globals.


class Store:
    """A SQLite or Postgres store. Threads may share it, and so may forked processes."""

    def __init__(self, target: str | os.PathLike[str], *, label: str | None = None) -> None:
        parsed = engines.parse_target(target)
        self.target = replace(parsed, label=label or parsed.label)
        self.user, self.holder = _login(), Holder()
        self._ownership = Ownership(parsed.path, self.target.label) if parsed.path else None
        self._engine = engines.make_engine(self.target, read_only=self._is_owned_elsewhere)
        self._server = postgres.Connections(self._engine, self.target.label) if parsed.url else None
        in_memory = self.target.path is None and self.target.url is None
        self._turn: AbstractContextManager[object] = threading.RLock() if in_memory else nullcontext()

    def held_by(self, holder: Holder) -> Self:
        """The same store with a token's rights, recording the token's name as the author of changes."""
        other = copy.copy(self)
        other.user, other.holder = holder.name, holder
        return other

    def close(self) -> None:
        if self._server:
            self._server.close()
        else:
            self._engine.dispose()

    @contextmanager
    def read(self, *, any_format: bool = False) -> Iterator[Connection]:
        """One state of the store. Keep it short: on SQLite, no writer can commit meanwhile."""
        self._require_file()
        with self._transaction(write=False) as connection:
            (self._require_store if any_format else self._require_current)(connection)
            with self._undisturbed():
                yield connection

    @contextmanager
    def write(self, *, create: bool = False, seconds: float = engines.LOCK_SECONDS) -> Iterator[Connection]:
        """All or nothing. On SQLite this takes the write lock; on Postgres, lock the row to change first."""
        if not create:
            self._require_file()
        with self._transaction(write=True, seconds=seconds) as connection:
            if create and schema.version(connection) is None:
                schema.lock(connection)
                if schema.version(connection) is None:
                    schema.refuse_foreign(connection, self.target.label)
                    with _migrating:
                        schema.migrate(connection, self.target.label)
            self._require_current(connection)
            yield connection

    @contextmanager
    def deleting(self) -> Iterator[Connection]:
        """`write`, for deleting what must leave the file's bytes.

        SQLite zeroes a deleted row, but not the copies that it left behind whenever it moved between pages.
        """
        with self.write() as connection:
            yield connection
        try:
            if self.target.path:
                self.compact()
        except StoreError as error:
            cause = str(error).partition(" Nothing was changed")[0]
            notes.warn(f"It is deleted, but traces may be in the file until {command('db compact')}. {cause}")

    def upgrade(self) -> tuple[str | None, Path | None]:
        """Bring the store to the current format, or create it. Returns the format it had, and any backup."""
        backup = None
        with self._transaction(write=True, migrating=True) as connection:
            schema.lock(connection)
            found = schema.version(connection)
            if found is None:
                schema.refuse_foreign(connection, self.target.label)
            else:
                schema.refuse_newer(found, self.target.label)
            if found != schema.CURRENT:
                if found and (path := self.target.path):
                    backup = path.with_name(f"{path.name}.format-{found}-{now():%Y%m%dT%H%M%S%f}.backup")
                    with (
                        backup_files.new_backup(backup, like=path) as temporary,
                        closing(sqlite3.connect(path)) as old,
                    ):
                        backup_files.copy_pages(old, temporary)
                with _migrating:
                    schema.migrate(connection, self.target.label)
        return found, backup

    def create(self, revision: str) -> None:
        """Make an empty store of any released format."""
        with self._transaction(write=True, migrating=True) as connection, _migrating:
            schema.migrate(connection, self.target.label, revision)

    def compact(self, page_size: int | None = None) -> None:
        """Write the store anew, without the space and the remains of deleted rows. Others wait meanwhile."""
        self._require_file()
        with self._transaction(write=True) as connection:  # Whatever forbids writing forbids this.
            self._require_store(connection)
        with self._explaining(), self._turn, self._connection(engines.LOCK_SECONDS) as connection:
            compacting.vacuum(connection, page_size, self.target.label)

    def size(self) -> int:
        """In bytes."""
        with self.read() as connection:
            return engines.size(connection)

    def take_over(self) -> str | None:
        """Make this host the one that may write to the SQLite file. Returns the one before."""
        if self._ownership is None:
            raise UsageError(f"Only a SQLite file belongs to one host, and {self.target.label} is not one.")
        self._require_file()
        with failures.of_files(self.target):
            return self._ownership.take()

    @contextmanager
    def _transaction(
        self, *, write: bool, seconds: float = engines.LOCK_SECONDS, migrating: bool = False
    ) -> Iterator[Connection]:
        stopping.check()
        self._refuse_one_byte_file()
        if write and self._ownership:
            with failures.of_files(self.target):
                self._ownership.require()
        with self._explaining(), self._turn, self._connection(seconds) as connection, connection.begin():
            connection.execution_options(author=self.user)  # For the log of changes.
            engines.begin(connection, write=write, seconds=seconds, migrating=migrating)
            yield connection

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise failures.explained(error, self.target) from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise failures.unreadable(self.target) from None

    def _connection(self, seconds: float) -> AbstractContextManager[Connection]:
        return self._server.one(seconds) if self._server else self._engine.connect()

    def _is_owned_elsewhere(self) -> bool:
        with failures.of_files(self.target):
            return self._ownership is not None and self._ownership.is_elsewhere

    def _undisturbed(self) -> AbstractContextManager[None]:
        return (
            self._ownership.undisturbed() if self._ownership and self._is_owned_elsewhere() else nullcontext()
        )

    def _require_file(self) -> None:
        with failures.of_files(self.target):
            if self.target.path is not None and not self.target.path.exists():
                raise self._absent()

    def _refuse_one_byte_file(self) -> None:
        """SQLite takes it for an empty database, and would overwrite it."""
        with failures.of_files(self.target):
            if (path := self.target.path) and path.is_file() and path.stat().st_size == 1:
                raise StoreError(failures.NOT_A_STORE.format(store=self.target.label))

    def _require_current(self, connection: Connection) -> None:
        schema.require_current(self._require_store(connection), self.target.label)

    def _require_store(self, connection: Connection) -> str:
        found = schema.version(connection)
        if found is None:
            schema.refuse_foreign(connection, self.target.label)
            raise self._absent()
        return found

    def _absent(self) -> NotFoundError:
        return NotFoundError(
            f"There is no store at {self.target.label} yet. Add runs to make one, or name another store."
        )


def now() -> datetime:
    return datetime.now(UTC)


def insert_or(connection: Connection, table: Table) -> Any:
    """An INSERT with ``on_conflict_do_nothing`` and ``on_conflict_do_update``, which both dialects have."""
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""
