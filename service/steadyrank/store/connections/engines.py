"""From what the user typed to an engine that locks as the store needs."""

import os
import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import Connection, Engine, NullPool, StaticPool, create_engine

from steadyrank.errors import StoreError
from steadyrank.store.connections import postgres
from steadyrank.store.tables import metadata

LOCK_SECONDS = 600
_SCHEME = re.compile(r"(\w+)(\+\w+)?://")  # SQLAlchemy's users name a driver after a plus.
# Taken for a file name, a mistyped URL would put its password in messages.
_MISTYPED_URL = re.compile(r"^postgres(ql)?(:|//)|password\s*=|\w\w:[^/]*@")


@dataclass(frozen=True)
class Target:
    """Where a store is: in a file, on a Postgres server, or with neither, in memory."""

    label: str
    """For messages. It never holds a password."""
    path: Path | None = None
    url: str | None = field(default=None, repr=False)


def parse_target(target: str | os.PathLike[str]) -> Target:
    text = os.fspath(target)
    if scheme := _SCHEME.match(text):
        database, rest = scheme[1].lower(), text[scheme.end() :]
        if database in ("postgresql", "postgres"):
            url = f"postgresql://{rest}"
            return Target(postgres.label_of(url), url=url)
        if database != "sqlite":
            raise StoreError(f"A store is in SQLite or Postgres, not {database}.")
        text = rest.removeprefix("/").partition("?")[0] or ":memory:"
    elif "://" in text or _MISTYPED_URL.search(text):
        raise StoreError(f"Give a Postgres store as a URL: {postgres.URL_FORM}.")
    if not text.strip():
        raise StoreError("The store's name is empty. Give a file or a URL.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown ~name)
    return Target(text, path=None if text == ":memory:" else path.absolute())


def make_engine(target: Target, *, read_only: Callable[[], bool]) -> Engine:
    """`read_only` is asked each time that a SQLite file is opened."""
    if target.url is None:
        return _sqlite(target.path, read_only)
    return postgres.make_engine(target.url, LOCK_SECONDS)


def begin(connection: Connection, *, write: bool, seconds: float, migrating: bool = False) -> None:
    """Start a transaction. A reader sees one state of the store; a writer waits `seconds` for its lock."""
    run = connection.exec_driver_sql
    if connection.dialect.name == "sqlite":
        run(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        # A migration copies and drops tables, which must not cascade.
        run(f"PRAGMA foreign_keys = {'OFF' if migrating else 'ON'}")
        if write:
            # Removing the journal is the commit, and only EXTRA makes that outlast a power cut.
            run("PRAGMA synchronous = EXTRA")
            # Only some builds of SQLite zero deleted rows unasked.
            run("PRAGMA secure_delete = ON")
        run("BEGIN IMMEDIATE" if write else "BEGIN")
    else:
        run(
            f"SET TRANSACTION ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ'}; "
            f"SET LOCAL lock_timeout = {int(seconds * 1000)}; "
            f"SET LOCAL idle_in_transaction_session_timeout = {LOCK_SECONDS * 1000}"
        )


def size(connection: Connection) -> int:
    if connection.dialect.name == "sqlite":
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    else:
        query = "SELECT " + " + ".join(f"pg_total_relation_size('{name}')" for name in metadata.tables)
    return int(connection.exec_driver_sql(query).scalar_one())


def _sqlite(path: Path | None, read_only: Callable[[], bool]) -> Engine:
    def connect() -> sqlite3.Connection:
        name = f"{_uri(path)}?mode={'ro' if read_only() else 'rwc'}" if path else ":memory:"
        # The driver's own transactions start too late to be safe, so `begin` starts them instead.
        connection = sqlite3.connect(
            name, uri=True, isolation_level=None, check_same_thread=False, timeout=LOCK_SECONDS
        )
        connection.execute("PRAGMA page_size = 32768")  # For a new file: a list takes fewer reads.
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool if path else StaticPool)


def _uri(path: Path) -> str:
    """With no host part, which SQLite refuses: a Windows share stays in the path."""
    return "file:///" + quote(os.fsencode(path.as_posix().removeprefix("/")))
