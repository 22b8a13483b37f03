"""From what the user typed to an engine that locks as the store needs."""

import os
import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, NullPool, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from steadyrank.errors import SetupError, StoreError

LOCK_SECONDS = 600
_CONNECT_SECONDS = 10
_URL_FORM = "postgresql://USER:PASSWORD@HOST/DATABASE"
# Taken for a file name, a mistyped URL would put its password in messages.
_MISTYPED_URL = re.compile(r"^postgres(ql)?(:|//)|password\s*=|\w\w:[^/]*@")


@dataclass(frozen=True)
class Target:
    """Where a store is: in a file, on a Postgres server, or with neither, in memory."""

    label: str
    """For messages. It never holds a password."""
    path: Path | None = None
    url: URL | None = None


def parse_target(target: str | os.PathLike[str]) -> Target:
    text = os.fspath(target)
    if "://" in text:
        url = _parse_url(text)
        if url.get_backend_name() in ("postgresql", "postgres"):
            host = url.host or url.query.get("host", "")
            port = f":{url.port}" if url.port else ""
            return Target(
                f"postgresql://{host}{port}/{url.database or ''}",
                url=url.set(drivername="postgresql+psycopg"),
            )
        if url.get_backend_name() != "sqlite":
            raise StoreError(f"A store is in SQLite or Postgres, not {url.get_backend_name()}.")
        text = url.database or ":memory:"
    elif _MISTYPED_URL.search(text):
        raise StoreError(f"Give a Postgres store as a URL: {_URL_FORM}.")
    if not text.strip():
        raise StoreError("The store's name is empty. Give a file or a URL.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown ~name)
    return Target(text, path=None if text == ":memory:" else path.absolute())


def _parse_url(text: str) -> URL:
    try:
        # After a second "@", part of the password would pass for the host, and show in messages.
        if text.startswith("sqlite") or text.count("@") < 2:
            return make_url(text)
    except (ArgumentError, ValueError):
        pass
    raise StoreError(f"The store's URL is not of the form {_URL_FORM} (write @ in a password as %40).")


def make_engine(target: Target, *, read_only: Callable[[], bool]) -> Engine:
    """`read_only` is asked each time that a SQLite file is opened."""
    return _sqlite(target.path, read_only) if target.url is None else _postgres(target.url)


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
        run("BEGIN IMMEDIATE" if write else "BEGIN")
    else:
        run(
            f"SET TRANSACTION ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ'}; "
            f"SET LOCAL lock_timeout = {int(seconds * 1000)}; "
            f"SET LOCAL idle_in_transaction_session_timeout = {LOCK_SECONDS * 1000}"
        )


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


def _postgres(url: URL) -> Engine:
    try:
        from psycopg.pq import Format
    except ImportError:
        raise SetupError('Postgres needs the psycopg driver: pip install "psycopg[binary]"') from None
    # Prepared statements are off because `begin` sends several at once, and for connection poolers' sake.
    options = {"client_encoding": "utf8", "prepare_threshold": None}
    if "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS)})
    try:
        engine = create_engine(url, connect_args=options, pool_pre_ping=True, pool_timeout=LOCK_SECONDS)
    except ArgumentError:
        raise StoreError(
            f"The store's URL is not of the form {_URL_FORM}: check its host and port."
        ) from None

    @event.listens_for(engine, "before_cursor_execute", named=True)
    def fetch_blobs_unencoded(cursor: Any, context: Any, **_: Any) -> None:
        if context is not None and context.execution_options.get("blobs"):
            cursor.format = Format.BINARY

    return engine
