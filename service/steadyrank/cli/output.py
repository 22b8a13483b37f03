"""Where a command's result goes: the terminal, or a file that appears whole or not at all."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from steadyrank import export
from steadyrank.errors import SteadyrankError, UsageError
from steadyrank.notes import note

_ROWS_ON_A_TERMINAL = 100
_BY_SUFFIX = {f".{form}": form for form in (*export.TEXT_FORMATS[1:], *export.FILE_FORMATS)} | {
    ".txt": "table"
}


@dataclass(frozen=True)
class Output:
    form: str
    path: Path | None = None

    @classmethod
    def chosen(cls, form: str | None, file: str | None) -> "Output":
        """From --format and -o. It is made before the work starts, so that a slip costs no waiting."""
        if file is None or file == "-":
            return cls(form or "table")
        path = writable(file)
        named = _BY_SUFFIX.get(path.suffix.lower())
        if form is None and named is None:
            raise UsageError(
                f"Cannot tell the format of {file}. End it in {', '.join(_BY_SUFFIX)}, or give --format."
            )
        if form is not None and named in export.FILE_FORMATS:
            raise UsageError(f"--format {form} does not go with a {path.suffix} file. Leave one out.")
        return cls(form or str(named), path)

    def show(self, table: pd.DataFrame) -> None:
        if self.path is not None:
            write_whole(self.path, lambda path: export.write(table, self.form, path))
            return
        cut = self.form == "table" and sys.stdout.isatty() and len(table) > _ROWS_ON_A_TERMINAL
        sys.stdout.writelines(
            export.text_chunks(table.head(_ROWS_ON_A_TERMINAL) if cut else table, self.form)
        )
        sys.stdout.flush()
        if cut:
            note(f"{_ROWS_ON_A_TERMINAL} of {len(table):,} rows. For all, give -o FILE or --format csv.")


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
    draft = path if in_place else path.with_name(f".steadyrank-{os.getpid()}{path.suffix}")
    try:
        write(draft)
        if not in_place:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
    except OSError as error:
        raise SteadyrankError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)
