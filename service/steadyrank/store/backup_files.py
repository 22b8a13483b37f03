"""Backup files, which appear whole or not at all, and never in the place of another file."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from steadyrank import notes
from steadyrank.errors import ConflictError, StoreError

_MEGABYTE = 1 << 20


def create(path: Path, like: Path | None) -> None:
    """A new, empty file, open to no more people than `like` is, or else private."""
    path.touch(0o600 | (like.stat().st_mode & 0o066 if like else 0), exist_ok=False)


@contextmanager
def new_backup(path: Path, like: Path | None) -> Iterator[Path]:
    """A temporary file to fill, with the permissions that `create` gives, which then becomes `path`."""
    try:
        if os.path.lexists(path):
            raise FileExistsError
        with tempfile.TemporaryDirectory(prefix=".steadyrank-", dir=path.parent) as folder:
            temporary = Path(folder, path.name)
            create(temporary, like)
            yield temporary
            path.touch(exist_ok=False)
            temporary.replace(path)
    except FileExistsError:
        raise ConflictError(
            f"{path} is already there, and a backup replaces nothing. Name a new file."
        ) from None
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(f"Cannot write the backup {path}: {reason}. The store is unchanged.") from None


def copy_pages(source: sqlite3.Connection, path: Path) -> None:
    """Copy a SQLite database. The caller holds a lock on it, so that a writer cannot restart the copy."""
    pages, page_size = (
        source.execute(f"PRAGMA {each}").fetchone()[0] for each in ("page_count", "page_size")
    )
    step = _MEGABYTE // page_size
    steps = range(0, pages, step)
    ticks = notes.progress(steps, "Megabytes backed up", len(steps))
    with closing(sqlite3.connect(path)) as copied:
        source.backup(copied, pages=step, progress=lambda *_: next(ticks, None))
    next(ticks, None)
