"""One clear line for each way in which a database fails."""

import sqlite3

from sqlalchemy.exc import DBAPIError

from steadyrank.errors import StoreError
from steadyrank.store.engines import Target

_FULL = "Cannot write to {store}: the disk is full. Nothing was changed; free some space and try again."
_READ_ONLY = "Cannot write to {store}: it is read-only for you. Nothing was changed."
_BUSY = "{store} stayed locked by another writer for too long. Nothing was changed; try again."
_DAMAGED = "{store} is damaged ({reason}). Go back to a backup."

_SQLITE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR_WRITE: _FULL.replace("the disk is full", "the disk is full, over quota or failing"),
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_READONLY_DIRECTORY: _READ_ONLY.replace("it is", "its folder is"),
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_NOTADB: "{store} is not a steadyrank store. Name another file with --db.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_CANTOPEN: "Cannot open {store}. It must be a file, in a folder that you may write in.",
}
_POSTGRES = {"53100": _FULL, "25006": _READ_ONLY, "55P03": _BUSY, "XX001": _DAMAGED}


def explained(error: DBAPIError, target: Target) -> StoreError:
    reason = str(error.orig).strip().partition("\n")[0].rstrip(".")
    if target.url is None:
        code = getattr(error.orig, "sqlite_errorcode", 0)
        message = _SQLITE.get(code) or _SQLITE.get(code & 0xFF)
    elif error.connection_invalidated:
        message = "Lost the connection to {store} ({reason}). It is safe to try again."
    elif state := getattr(error.orig, "sqlstate", None):
        message = _POSTGRES.get(state)
    else:
        message = "Cannot connect to {store}: {reason}."
    return StoreError((message or "{store} failed: {reason}.").format(store=target.label, reason=reason))
