"""A store's format: finding it, and bringing it to this release's."""

from pathlib import Path

from sqlalchemy import Connection, column, func, inspect, select, table, text
from sqlalchemy.exc import DBAPIError

import steadyrank_migrations
from steadyrank.errors import StoreError, quoted
from steadyrank.spelling import command
from steadyrank.store import tables
from steadyrank_migrations import REVISIONS, VERSION_TABLE

CURRENT = REVISIONS[-1]
_ADVISORY_LOCK = int.from_bytes(b"stdyrank")
_VERSION = select(table(VERSION_TABLE, column("version_num")))
_IS_MADE = {
    "sqlite": text("SELECT 1 FROM sqlite_master WHERE name = :name"),
    "postgresql": text("SELECT 1 FROM pg_class WHERE relname = :name AND pg_table_is_visible(oid)"),
}


def version(connection: Connection) -> str | None:
    """The store's format, or None where no store has been made."""
    made = connection.scalar(_IS_MADE[connection.dialect.name], {"name": VERSION_TABLE})
    return connection.scalar(_VERSION) if made else None


def lock(connection: Connection) -> None:
    """Keep others from creating or upgrading the store. On SQLite the write lock already does."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def refuse_foreign(connection: Connection, label: str) -> None:
    """A new store takes an empty SQLite file, or a Postgres schema in which its names are free."""
    names = set(inspect(connection).get_table_names())
    if connection.dialect.name == "postgresql":
        names &= set(tables.metadata.tables)
    if names:
        raise StoreError(
            f"{label} is not a steadyrank store: it holds other tables ({quoted(sorted(names), 3)})."
        )


def refuse_newer(found: str, label: str) -> None:
    if found not in REVISIONS:
        raise StoreError(
            f"{label} has format {found}, from a newer steadyrank; this one has format {CURRENT}. "
            "Upgrade steadyrank."
        )


def require_current(found: str, label: str) -> None:
    refuse_newer(found, label)
    if found != CURRENT:
        raise StoreError(
            f"{label} has format {found}, and this steadyrank has format {CURRENT}. "
            f"Run: {command('db upgrade').strip('`')}"
        )


def migrate(connection: Connection, label: str, revision: str = "head") -> None:
    """Run the migrations that are due, in the caller's transaction."""
    from alembic.command import upgrade
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    folder = Path(steadyrank_migrations.__file__).parent
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        upgrade(config, revision)
        if connection.dialect.name == "sqlite" and connection.scalar(text("PRAGMA foreign_key_check")):
            raise ValueError("rows would refer to others that are gone")
    except DBAPIError:
        raise
    except Exception as error:
        raise StoreError(
            f"Cannot bring {label} to format {CURRENT}: {error}. Nothing was changed."
        ) from error
