"""Files that appear whole or not at all, and never in the place of a database."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from steadyrank.errors import SteadyrankError, UsageError

SIDE_FILES = ("-journal", "-wal", "-shm", ".owner")
"""What is added to a SQLite store's name for the files that go with it."""


def writable(file: str | os.PathLike[str]) -> Path:
    """The path of an output file, unless it cannot be one."""
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (Path.expanduser raises on an unknown ~name)
    if path.is_dir() or not path.parent.is_dir():
        raise SteadyrankError(
            f"Cannot write {file}: {'it is a folder' if path.is_dir() else 'its folder is not there'}."
        )
    refuse_side_file(path)
    if path.is_file():
        with path.open("rb") as existing:
            if existing.read(16) == b"SQLite format 3\0":
                raise UsageError(f"{file} is a database, and would be overwritten. Name another output file.")
    return path


def refuse_side_file(path: Path) -> None:
    """SQLite would take a file of such a name for its own, and delete it."""
    real = os.path.realpath(path)
    for ending in SIDE_FILES:
        if real.lower().endswith(ending) and os.path.isfile(store := real[: -len(ending)]):  # noqa: PTH113
            raise UsageError(
                f"{path} is a name that the store {Path(store).name} needs for itself, and a file there "
                "would be lost. Choose another name."
            )


@contextmanager
def whole_file(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """A path to fill in the block, which then becomes `path`. Any number of writers may do so at once.

    Without `replace`, a file that is there, or gets there first, is a `FileExistsError`.
    """
    if not replace and os.path.lexists(path):
        raise FileExistsError(path)
    if path.absolute().parent in (Path("/dev"), Path("/dev/fd")) or (path.exists() and not path.is_file()):
        yield path  # Such as /dev/stdout, or a pipe.
        return
    real = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(prefix=".steadyrank-", dir=real.parent) as folder:
        temporary = Path(folder, path.name)
        yield temporary
        if not replace:
            real.touch(exist_ok=False)
        elif real.exists():
            shutil.copymode(real, temporary)
        temporary.replace(real)


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` fill an output file."""
    try:
        with whole_file(path) as temporary:
            write(temporary)
    except OSError as error:
        raise SteadyrankError(f"Cannot write {path}: {error.strerror or error}.") from None
