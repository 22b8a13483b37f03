"""One clear line for each way in which a database fails."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError

from steadyrank.errors import StoreError
from steadyrank.store.connections.engines import Target
from steadyrank.store.connections.postgres import has_no_room
from steadyrank.store.integrity.checksums import DamageError

NOT_A_STORE = "{store} is not a steadyrank store. Name another file."
_FULL = "Cannot write to {store}: the disk is full. Nothing was changed; free some space and try again."
_READ_ONLY = "Cannot write to {store}: it is read-only for you. Nothing was changed."
_BUSY = "{store} stayed locked by another writer for too long. Nothing was changed; try again."
_DAMAGED = "{store} is damaged ({reason}). Go back to a backup."
_DEADLOCK = "Two writers to {store} were in each other's way. Nothing was changed; try again."
_LOST = "Lost the connection to {store} ({reason}). It is safe to try again."
_UNREACHABLE = "Cannot connect to {store}: {reason}."
_NO_ROOM = "{store} had no free connection for too long. Nothing was changed; try again."
_UNFINISHED = (
    "{store} has an unfinished write, and is read-only for you here. "
    "Try again; if the writer died, any command by someone who may write to it clears this."
)

_SQLITE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR_WRITE: _FULL.replace("the disk is full", "the disk is full, over quota or failing"),
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_READONLY_DIRECTORY: _READ_ONLY.replace("it is", "its folder is"),
    sqlite3.SQLITE_READONLY_ROLLBACK: _UNFINISHED,
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_NOTADB: NOT_A_STORE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_CANTOPEN: "Cannot open {store}. It must be a file, in a folder that you may write in.",
}
_POSTGRES = {
    "53100": _FULL,
    "42501": "Your role lacks a right on {store}: {reason}. Nothing was changed.",
    "25006": _READ_ONLY,
    "55P03": _BUSY,
    "40P01": _DEADLOCK,
    "XX001": _DAMAGED,
}
_PASSING = (_BUSY, _DEADLOCK, _LOST, _NO_ROOM, _UNFINISHED, _UNREACHABLE)


class Unavailable(StoreError):
    """A failure that may pass by itself, so that it is worth trying again."""


@contextmanager
def of_files(target: Target) -> Iterator[None]:
    """For work on the store's files that does not go through the database."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot open {target.label}: {error.strerror}.") from None


def unreadable(target: Target) -> DamageError:
    return DamageError(_DAMAGED.format(store=target.label, reason="a value in it cannot be read"))


def explained(error: DBAPIError, target: Target) -> StoreError:
    reason = str(error.orig).strip().partition("\n")[0].rstrip(".")
    if reason.startswith("Could not decode to UTF-8"):
        return unreadable(target)
    if target.url is None:
        code = getattr(error.orig, "sqlite_errorcode", 0)
        message = _SQLITE.get(code) or _SQLITE.get(code & 0xFF)
    elif error.connection_invalidated:
        message = _LOST
    elif state := getattr(error.orig, "sqlstate", None):
        message = _POSTGRES.get(state)
    else:
        message = _NO_ROOM if has_no_room(error) else _UNREACHABLE
    kind = Unavailable if message in _PASSING else DamageError if message == _DAMAGED else StoreError
    return kind((message or "{store} failed: {reason}.").format(store=target.label, reason=reason))
