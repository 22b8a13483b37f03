"""Backups and copies, which never take the place of another file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from steadyrank import notes
from steadyrank.errors import ConflictError, StoreError, UsageError
from steadyrank.output.whole_files import SIDE_FILES, refuse_side_file, whole_file

_MEGABYTE = 1 << 20


def check_name(path: Path) -> None:
    """Refuse a name for a new store if SQLite would then take one file for the journal of another."""
    refuse_side_file(path)
    for side in (Path(f"{path}{ending}") for ending in SIDE_FILES):
        if side.is_file() and not path.exists():
            raise UsageError(
                f"A store at {path} would take {side.name} for its own, and delete it. Choose another name."
            )


def create(path: Path, like: Path | None) -> None:
    """A new, empty file, open to no more people than `like` is, or else private."""
    path.touch(0o600 | (like.stat().st_mode & 0o066 if like else 0), exist_ok=False)


@contextmanager
def new_backup(path: Path, like: Path | None) -> Iterator[Path]:
    """A temporary file to fill, with the permissions that `create` gives, which then becomes `path`."""
    try:
        check_name(path)
        with whole_file(path, replace=False) as temporary:
            create(temporary, like)
            yield temporary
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
