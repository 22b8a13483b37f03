"""Output files that appear whole or not at all."""

import os
from collections.abc import Callable
from pathlib import Path

from steadyrank.errors import SteadyrankError, UsageError


def writable(file: str | Path) -> Path:
    """The path of an output file, unless it cannot be one."""
    path = Path(file).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise SteadyrankError(
            f"Cannot write {file}: {'it is a folder' if path.is_dir() else 'its folder is not there'}."
        )
    if path.is_file():
        with path.open("rb") as existing:
            if existing.read(16) == b"SQLite format 3\0":
                raise UsageError(f"{file} is a database, and would be overwritten. Name another output file.")
    return path


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` fill a file beside `path`, and then move it there."""
    in_place = path.is_symlink() or (path.exists() and not path.is_file())  # such as /dev/stdout
    temporary = path if in_place else path.with_name(f".steadyrank-{os.getpid()}{path.suffix}")
    try:
        write(temporary)
        if not in_place:
            if path.exists():
                temporary.chmod(path.stat().st_mode)
            temporary.replace(path)
    except OSError as error:
        raise SteadyrankError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if not in_place:
            temporary.unlink(missing_ok=True)
