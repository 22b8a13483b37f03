"""Where a command's result goes: the terminal, or a file."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from steadyrank.errors import UsageError
from steadyrank.manage.source_files import destination
from steadyrank.notes import note
from steadyrank.operations.clients import Client
from steadyrank.output import table_files
from steadyrank.output.whole_files import write_whole

_ROWS_ON_A_TERMINAL = 100
_FILE_FORMATS = (*table_files.FILE_FORMATS, "rds")
_BY_SUFFIX = {f".{form}": form for form in (*table_files.TEXT_FORMATS[1:], *_FILE_FORMATS)} | {
    ".txt": "table"
}


@dataclass(frozen=True)
class Output:
    form: str
    path: Path | None = None

    @classmethod
    def chosen(cls, client: Client, form: str | None, file: str | None) -> "Output":
        """From --format and -o. It is made before the work starts, so that a slip costs no waiting."""
        if file is None or file == "-":
            return cls(form or "table")
        path = destination(client, file)
        named = _BY_SUFFIX.get(path.suffix.lower())
        if form is None and named is None:
            raise UsageError(
                f"Cannot tell the format of {file}. End it in {', '.join(_BY_SUFFIX)}, or give --format."
            )
        if form is not None and named in _FILE_FORMATS:
            raise UsageError(f"--format {form} does not go with a {path.suffix} file. Leave one out.")
        return cls(form or str(named), path)

    @property
    def is_a_screen(self) -> bool:
        return self.path is None and self.form == "table" and sys.stdout.isatty()

    def show(self, table: pd.DataFrame) -> None:
        if self.path is not None:
            write_whole(self.path, partial(self._write, table))
            return
        cut = self.is_a_screen and len(table) > _ROWS_ON_A_TERMINAL
        sys.stdout.writelines(
            table_files.text_chunks(table.head(_ROWS_ON_A_TERMINAL) if cut else table, self.form)
        )
        sys.stdout.flush()
        if cut:
            note(f"{_ROWS_ON_A_TERMINAL} of {len(table):,} rows. For all, give -o FILE or --format csv.")

    def _write(self, table: pd.DataFrame, path: Path) -> None:
        if self.form == "rds":
            import steadyrank_r

            steadyrank_r.write_rds(table, path)
        else:
            table_files.write(table, self.form, path)
