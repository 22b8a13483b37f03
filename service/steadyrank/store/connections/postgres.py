"""Postgres: its URLs, and sharing a server's few connections among many processes."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from random import SystemRandom
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from steadyrank import notes, stopping
from steadyrank.errors import SetupError, StoreError

URL_FORM = "postgresql://USER:PASSWORD@HOST/DATABASE"
IDLE_SECONDS = 1.0
"""How long a process keeps connections that it does not use."""

_CONNECT_SECONDS = 10
_TURN_SECONDS = 30
_LONGEST_PAUSE = 3.0
# An error from before the login has no code in libpq. The last is PgBouncer's.
_NO_ROOM = re.compile("too many (clients|connections)|connection slots are reserved|no more connections")
# An unescaped @, / or ? in a password makes libpq take its rest for the host or the database.
_SPILT_PASSWORD = re.compile(r"[^/]*@[^/?]*@|[^/:]*\?[^/]*@|[^/@]*:[^/@]*/[^?]*@")


def label_of(url: str) -> str:
    """The servers and database of a URL, as libpq reads it, without any password."""
    try:
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise SetupError('Postgres needs the psycopg driver: pip install "psycopg[binary]"') from None
    try:
        parts = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (ProgrammingError, UnicodeError):
        parts = {"port": "unreadable"}
    if _SPILT_PASSWORD.match(url.partition("://")[2]) or not re.fullmatch("[0-9,]*", parts.get("port", "")):
        raise StoreError(
            f"The store's URL is not of the form {URL_FORM}: check its host, port and options, "
            "and write @ and / in a password as %40 and %2F."
        )
    hosts, ports = parts.get("host", "").split(","), parts.get("port", "").split(",")
    ports *= len(hosts) if len(ports) == 1 else 1
    servers = (host + f":{port}" * bool(port) for host, port in zip(hosts, ports, strict=False))
    return f"postgresql://{','.join(servers)}/{parts.get('dbname', '')}"


def make_engine(url: str, seconds: float) -> Engine:
    """A thread waits up to `seconds` for one of the engine's connections."""
    import psycopg

    # Prepared statements are off because `begin` sends several at once, and for connection poolers' sake.
    options: dict[str, Any] = {"client_encoding": "utf8", "prepare_threshold": None}
    if "connect_timeout" not in url and "PGCONNECT_TIMEOUT" not in os.environ:
        options["connect_timeout"] = _CONNECT_SECONDS
    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(url, **options),
        pool_pre_ping=True,
        pool_timeout=seconds,
        pool_recycle=_TURN_SECONDS,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "before_cursor_execute", named=True)
    def fetch_blobs_unencoded(cursor: Any, context: Any, **_: Any) -> None:
        if context is not None and context.execution_options.get("blobs"):
            cursor.format = psycopg.pq.Format.BINARY

    return engine


def has_no_room(error: DBAPIError) -> bool:
    return bool(_NO_ROOM.search(str(error.orig)))


class Connections:
    """One process's connections. It waits for a free one, and gives them all back when it falls idle."""

    _last_used: float
    _is_watched: bool

    def __init__(self, engine: Engine, label: str) -> None:
        self._engine, self._label = engine, label
        self._start()

    @contextmanager
    def one(self, seconds: float) -> Iterator[Connection]:
        self._leave_parents()
        with self._lock:
            self._in_use += 1
        try:
            with self._in_turn(seconds) as connection:
                yield connection
        finally:
            with self._lock:
                self._in_use -= 1
                self._last_used = time.monotonic()
                if not self._is_watched:
                    self._is_watched = True
                    threading.Thread(target=self._close_when_idle, daemon=True).start()

    def close(self) -> None:
        self._leave_parents()
        with self._lock:
            self._engine.dispose()

    def _in_turn(self, seconds: float) -> Connection:
        deadline, pause, announced = time.monotonic() + seconds, 0.05, False
        while True:
            try:
                return self._engine.connect()
            except DBAPIError as error:
                if not has_no_room(error) or time.monotonic() >= deadline:
                    raise
            if pause == _LONGEST_PAUSE and not announced:
                notes.status(f"Waiting for a free connection to {self._label}.")
                announced = True
            stopping.check()
            time.sleep(SystemRandom().uniform(0, pause))  # Not the generator that a ranker may have seeded.
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _close_when_idle(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS / 2)
            with self._lock:
                if not self._in_use and time.monotonic() - self._last_used >= IDLE_SECONDS:
                    self._engine.dispose()
                    self._is_watched = False
                    return

    def _start(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self._in_use, self._last_used = 0, 0.0
        self._is_watched = False

    def _leave_parents(self) -> None:
        """After a fork, the connections are still the parent's."""
        if self._process != os.getpid():
            self._engine.dispose(close=False)
            self._start()
