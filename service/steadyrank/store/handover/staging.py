"""Opening a stranger's store. Only its rows are taken, into tables of our own making.

None of its triggers, views or indexes therefore ever runs, and our constraints hold for every row.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from steadyrank import notes
from steadyrank.errors import InputError, LimitError, SteadyrankError, StoreError
from steadyrank.store import schema
from steadyrank.store.database import Store
from steadyrank.store.handover import transfer, vetting
from steadyrank.store.handover.vetting import require
from steadyrank_migrations import REVISIONS, VERSION_TABLE

_NOT_TAKEN = (VERSION_TABLE, "sqlite_sequence", *(table.name for table in transfer.LEFT_OUT))
_HELD_AS = {
    **dict.fromkeys(("INTEGER", "BIGINT", "BOOLEAN"), "integer"),
    **dict.fromkeys(("TEXT", "JSON", "DATETIME"), "text"),
    **{"FLOAT": "real", "BLOB": "blob"},
}
# Names and sets shrink some tenfold.
_UNPACKED_TIMES, _UNPACKED_AT_LEAST = 100, 64 << 20
_CHUNK = 1 << 20


@contextmanager
def staged(content: bytes, label: str) -> Iterator[Store]:
    """The store that the bytes hold, in the present format and vetted, for the length of the block."""
    if not content.startswith(b"SQLite format 3\0"):
        raise InputError(f"{label} is not a steadyrank export.\nCheck that it is the right file.")
    with TemporaryDirectory(prefix="steadyrank-") as folder:
        theirs, ours = Path(folder, "theirs.db"), Path(folder, "ours.db")
        try:
            theirs.write_bytes(content)
        except OSError as error:
            raise StoreError(
                f"Cannot set {label} aside in {Path(folder).parent}: {error.strerror}. "
                "Point TMPDIR at more space."
            ) from None
        with closing(Store(ours, label=label)) as store:
            with _refusing(label), notes.collected(progress=True):
                _fill(store, ours, theirs, label)
                store.upgrade()
                vetting.vet(store)
            yield store


@contextmanager
def _refusing(label: str) -> Iterator[None]:
    try:
        yield
    except LimitError:
        raise
    except Exception as error:  # Bytes that no release wrote can fail in any way.
        if isinstance(error, InputError) and str(error).startswith(label):
            raise
        is_worded = isinstance(error, SteadyrankError | sqlite3.Error | vetting.Unsound)
        reason = str(error).partition("\n")[0].rstrip(".")[:300] if is_worded else "a value is malformed"
        raise InputError(
            f"{label} is damaged, or is not as steadyrank writes an export ({reason}).\nAsk for a new copy."
        ) from None


def _fill(store: Store, ours: Path, theirs: Path, label: str) -> None:
    with closing(sqlite3.connect(ours.as_uri(), uri=True)) as connection:
        connection.execute("PRAGMA cell_size_check = ON")
        connection.execute("ATTACH ? AS theirs", [f"{theirs.as_uri()}?immutable=1"])
        _require_plain(connection, VERSION_TABLE)
        (found,) = connection.execute(f"SELECT version_num FROM theirs.{VERSION_TABLE}").fetchone()
        if found not in REVISIONS:
            raise InputError(
                f"{label} has format {str(found)[:20]}, from a newer steadyrank; this one has format "
                f"{schema.CURRENT}.\nUpgrade steadyrank."
            )
        store.create(found)
        room = max(_UNPACKED_AT_LEAST, _UNPACKED_TIMES * theirs.stat().st_size)
        names = connection.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'").fetchall()
        for table in (name for (name,) in names if name not in _NOT_TAKEN):
            _require_plain(connection, table)
            kinds = {
                row[1]: _HELD_AS[row[2]] for row in connection.execute(f"PRAGMA main.table_info({table})")
            }
            columns = ", ".join(f"[{name}]" for name in kinds)
            connection.execute(f"INSERT INTO main.{table} SELECT {columns} FROM theirs.{table} NOT INDEXED")
            misfit = " OR ".join(
                f"typeof([{name}]) NOT IN ('null', '{kind}')" for name, kind in kinds.items()
            )
            require(not connection.execute(f"SELECT 1 FROM main.{table} WHERE {misfit}").fetchone(), table)
            for name in (name for name, kind in kinds.items() if kind == "blob"):
                for (blob,) in connection.execute(f"SELECT [{name}] FROM main.{table}"):
                    room -= _unpacked_size(blob or b"", room)
                    require(room >= 0, "the size of what is packed in it")
        connection.commit()


def _require_plain(connection: sqlite3.Connection, table: str) -> None:
    """Reading a view, a virtual table or a generated column would run the stranger's SQL."""
    query = "SELECT 1 FROM theirs.sqlite_master WHERE name = ? AND type = 'table' AND rootpage > 0"
    require(connection.execute(query, [table]).fetchone(), f"the table {table}")
    columns = connection.execute(f"PRAGMA theirs.table_xinfo({table})")
    require(not any(hidden for *_, hidden in columns), f"the table {table}")


def _unpacked_size(blob: bytes, most: int) -> int:
    """Of a blob that zlib has packed, counted until it passes `most`. Any other has none."""
    unpacking, size = zlib.decompressobj(), 0
    with suppress(zlib.error):
        while blob and size <= most and not unpacking.eof:
            size += len(unpacking.decompress(blob, _CHUNK))
            blob = unpacking.unconsumed_tail
    return size
