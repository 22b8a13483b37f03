"""The one shape that every container is read into: named columns that remember their lines."""

import re
from collections.abc import Iterable, KeysView, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role, key

Rows = NDArray[np.intp]
Columns = KeysView[int]
"""In order, and quick to search: a matrix may have a million."""
_SAMPLED = 12
_INTEGER = r"^([0-9]*(\.0)?|NA)$"


@dataclass(frozen=True, eq=False)
class Table:
    """Text stays text until a reader asks for numbers, so that 007 and NA survive as names."""

    source: str
    header: list[str]
    """With "" for a column that has no name."""
    columns: list[pa.Array]
    lines: Rows
    """Each row's number in its source, from 1."""
    unit: str = "row"
    header_line: int | None = None
    """Where a file's first row was taken for the header, that row's number."""
    semicolons: bool = False
    uneven: str | None = None
    """What to say if every row must be whole, and one is not."""

    def __len__(self) -> int:
        return len(self.lines)

    def name(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def listed(self, columns: Iterable[int] | None = None) -> str:
        return quoted(map(self.name, range(len(self.header)) if columns is None else columns), 12)

    def option(self, column: int) -> str:
        """What to call the column in an option: its name if that will do, or else its number."""
        name = self.header[column]
        if not name or self.header.count(name) > 1 or not name.isprintable() or len(name) > 60:
            return str(column + 1)
        return name

    def error(self, cause: str, fix: str, rows: Iterable[int] = ()) -> InputError:
        return InputError(f"{self.place(rows)}: {cause}.\n{fix}")

    @property
    def within_sentence(self) -> str:
        """What has no file is called "The matrix", or the like, which a sentence may hold too."""
        return "the" + self.source[3:] if self.source.startswith("The ") else self.source

    def place(self, rows: Iterable[int] = ()) -> str:
        """``run.csv, lines 3 and 32``."""
        lines = np.unique(self.lines[list(rows)]).tolist()
        if not lines:
            return self.source
        return f"{self.source}, {self.unit}{'s' * (len(lines) > 1)} " + quoted(lines).replace('"', "")

    def find(self, name: str) -> int:
        """The column that the user means, by name or by number."""
        name = name.strip()
        found = [at for at, each in enumerate(self.header) if each == name]
        if not found and name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.header):
            return int(name) - 1
        found = found or [at for at, each in enumerate(self.header) if each and key(each) == key(name)]
        if not found:
            raise self.error(f"there is no column {quoted([name])}", f"The columns are {self.listed()}.")
        if len(found) > 1:
            numbers = " or ".join(str(at + 1) for at in found[:5])
            raise self.error(f"several columns are called {quoted([name])}", f"Give its number: {numbers}.")
        return found[0]

    def text(self, column: int) -> pa.Array:
        return cells.as_text(self.columns[column])

    def cell(self, row: int, column: int) -> str:
        return cells.text_of(self.columns[column][row].as_py()).strip()

    def numbers(self, column: int, *, lenient: bool = False) -> NDArray[np.float64]:
        """With `lenient`, for a column that ranks nothing, a spreadsheet's error is no value."""
        try:
            return self.matrix([column])[0]
        except InputError:
            if not lenient:
                raise
        texts = pc.replace_substring_regex(self.text(column), f"^{cells.SPREADSHEET_ERROR}$", "")
        return replace(self, columns=[*self.columns[:column], texts]).numbers(column)

    def matrix(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """The numbers of the columns, a column to a row. They share one decimal mark."""
        values = np.empty((len(columns), len(self)))
        texts = [at for at, column in enumerate(columns) if self.columns[column].type == cells.TEXT]
        for at in set(range(len(columns))).difference(texts):
            values[at] = cells.as_numbers(self.columns[columns[at]])
        if texts:
            parts = [self.columns[columns[at]] for at in texts]
            joined = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
            try:
                values[texts] = cells.as_numbers(joined, self.semicolons).reshape(len(texts), len(self))
            except cells.CellError as bad:
                at, row = divmod(bad.place, len(self))
                column = columns[texts[at]]
                cause = f"{quoted([self.cell(row, column)])} in {self.listed([column])} {bad.cause}"
                raise self.error(cause, bad.fix, [row]) from None
        return values

    @cached_property
    def numeric(self) -> Columns:
        """The columns that hold mostly numbers."""
        return self._of_kind("numbers")

    @cached_property
    def textual(self) -> Columns:
        """The columns that hold mostly words."""
        return self._of_kind("words")

    @cached_property
    def flags(self) -> Columns:
        """The columns of TRUE and FALSE."""
        return self._of_kind("flags")

    @cached_property
    def empty(self) -> Columns:
        """The columns with no value."""
        return self._of_kind("empty")

    def _of_kind(self, kind: str) -> Columns:
        return dict.fromkeys(at for at, each in enumerate(self._kinds) if each == kind).keys()

    @cached_property
    def has_header(self) -> bool:
        return any(self.header)

    @cached_property
    def _kinds(self) -> list[str]:
        return [_kind(column) for column in self.columns]

    def is_row_names(self, column: int) -> bool:
        """Whether the column is where R puts row names and pandas its index."""
        name = self.header[column]
        if not name:
            return self.has_header
        leads = column == 0 or (column == 1 and self.is_row_names(0))
        return has_role(name, Role.ROW) and name != "x" and (leads or key(name).startswith("unnamed"))

    def is_integers(self, column: int) -> bool:
        values = self.columns[column]
        parts = (cells.as_text(part) for part in (values[:_SAMPLED], values))  # most fail at the first
        return self._kinds[column] == "numbers" and all(
            cells.matching(part, _INTEGER).all() for part in parts
        )

    def variety(self, column: int) -> int:
        """The number of distinct values."""
        return pc.count_distinct(self.columns[column]).as_py()

    def is_counting(self, column: int) -> bool:
        """Whether the column only numbers the rows, from 0 or from 1."""
        if not self.is_integers(column) or self.cell(0, column) not in ("0", "1"):
            return False
        return bool((np.diff(self.numbers(column)) == 1).all())

    def whole(self) -> Self:
        """The table, unless a row lacks fields."""
        if self.uneven:
            raise InputError(self.uneven)
        return self

    def take(self, rows: Rows) -> Self:
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def only(self, columns: Iterable[int]) -> Self:
        kept = list(columns)
        return replace(
            self, header=[self.header[at] for at in kept], columns=[self.columns[at] for at in kept]
        )

    def after(self, heading: str, texts: Sequence[str]) -> Self:
        """The table with a new first column."""
        return replace(
            self, header=[heading, *self.header], columns=[pa.array(texts, cells.TEXT), *self.columns]
        )

    def numbered(self, heading: str) -> Self:
        """The table after a column that counts its rows from 1."""
        return self.after(heading, [str(row + 1) for row in range(len(self))])

    def header_as_row(self) -> Self:
        """The table of a file whose first row turns out to be data."""
        if self.header_line is None:
            return self
        columns = [
            pa.concat_arrays([pa.array([name], cells.TEXT), column])
            for name, column in zip(self.header, self.columns, strict=True)
        ]
        lines = np.insert(self.lines, 0, self.header_line)
        return replace(self, header=[""] * len(columns), columns=columns, lines=lines, header_line=None)

    def row_as_header(self) -> Self:
        """The table of a file whose first row, though it holds numbers, must be the header."""
        if self.has_header or not len(self):
            return self
        return replace(
            self,
            header=[self.cell(0, column) for column in range(len(self.header))],
            columns=[column[1:] for column in self.columns],
            lines=self.lines[1:],
            header_line=int(self.lines[0]),
        )


def check_width(place: str, columns: int) -> None:
    """It comes before any work on the columns, each of which costs time."""
    if columns > limits.FEATURES:
        raise LimitError(
            f"{place}: there are more than {limits.FEATURES:,} columns, which is the limit.\nCheck that it "
            "is the right file, or put the features in rows."
        )


def _kind(column: pa.Array) -> str:
    if pa.types.is_boolean(column.type):
        return "flags"
    if column.type != cells.TEXT:
        return "numbers" if column.null_count < len(column) else "empty"
    sample = [each.strip() for each in column[:_SAMPLED].to_pylist() if each]
    sample = [each for each in sample if not cells.is_missing(each)]
    if len(sample) < min(3, len(column)):
        text = cells.as_text(column)
        filled = text.filter(
            pc.invert(pc.is_in(pc.ascii_lower(text), pa.array(sorted(cells.MISSING), cells.TEXT)))
        )
        sample = filled[:_SAMPLED].to_pylist()
    if not sample:
        return "empty"
    if all(each.lower() in cells.TRUE | cells.FALSE for each in sample):
        return "flags"
    errors = sum(each[0] == "#" and bool(re.fullmatch(cells.SPREADSHEET_ERROR, each)) for each in sample)
    return "numbers" if 2 * sum(map(cells.is_number, sample)) > len(sample) - errors else "words"
