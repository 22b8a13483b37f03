"""What else is known of the samples: the sample sheet, with its types and missing values.

>>> sheet = Sheet.of({"age": [53, None, 19.5], "sex": ["F", "M", "NA"]})
>>> sheet.kind("age"), sheet.kind("sex"), sheet["age"], sheet.missing("sex").tolist()
('number', 'text', ('53', '', '19.5'), [False, False, True])
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.model.names import check_names

ColumnKind = Literal["number", "flag", "category", "text"]

MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "<NA>"})
"""The ways to write that a cell has no value."""

# With a leading zero, or more digits than a float holds, a number is somebody's id.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_FLAGS = {"true": True, "false": False}


@dataclass(frozen=True)
class ColumnType:
    kind: ColumnKind
    levels: tuple[str, ...] = ()
    """A category's levels, in the order that its factor gave them."""

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        """What cells look like, where nobody has said."""
        filled = set(cells) - MISSING
        if filled and all(map(_NUMBER.fullmatch, filled)):
            return cls("number")
        return cls("flag" if filled and all(cell.casefold() in _FLAGS for cell in filled) else "text")

    def misfits(self, cells: Iterable[str]) -> list[str]:
        """The cells that a column of this type cannot hold."""
        filled = sorted(set(cells) - MISSING)
        if self.kind == "number":
            return [cell for cell in filled if not _is_finite(cell)]
        return [cell for cell in filled if self.kind == "flag" and cell.casefold() not in _FLAGS]


@dataclass(frozen=True)
class Sheet(Mapping[str, Sequence[str]]):
    """Columns with a cell for each sample. ``sheet[name]`` is a column's cells as they were written."""

    cells: Mapping[str, Sequence[str]] = field(default_factory=dict)
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    """Each column's type. One that is left out is taken from the look of its cells."""

    def __post_init__(self) -> None:
        check_names("column", self.cells)
        cells = {name: tuple(column) for name, column in self.cells.items()}
        types = {name: self.types.get(name) or ColumnType.of(column) for name, column in cells.items()}
        for name, column in cells.items():
            if misfits := types[name].misfits(column):
                holds = "numbers" if types[name].kind == "number" else "TRUE and FALSE"
                raise InputError(
                    f"The sample sheet's column {quoted([name])} holds {holds}, and so cannot hold "
                    f"{quoted(misfits)}.\nCorrect that, or leave the cell empty."
                )
        object.__setattr__(self, "cells", cells)
        object.__setattr__(self, "types", types)

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[Any]]) -> Self:
        """From columns of text, numbers or flags, with None or NaN where a value is missing."""
        return cls({name: [as_cell(value) for value in column] for name, column in columns.items()})

    def __getitem__(self, name: str) -> Sequence[str]:
        return self.cells[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def kind(self, name: str) -> ColumnKind:
        return self.types[name].kind

    def missing(self, name: str) -> NDArray[np.bool_]:
        return np.array([cell in MISSING for cell in self[name]], np.bool_)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column of the kind "number", with NaN where a value is missing."""
        return np.array([np.nan if cell in MISSING else float(cell) for cell in self[name]], np.float64)

    def values_of(self, name: str) -> list[str | float | None]:
        """A column's numbers or texts, with None for a missing one. They are equal for 53 and 53.0."""
        value = float if self.kind(name) == "number" else str
        return [None if cell in MISSING else value(cell) for cell in self[name]]

    def labels(self, name: str) -> list[str]:
        """A column's cells as the names of groups, with "" for a missing one. 53.0 is written 53."""
        return list(map(as_cell, self.values_of(name)))

    def only(self, names: Iterable[str]) -> Self:
        return type(self)({name: self[name] for name in names}, self.types)

    def levels(self, name: str) -> list[str]:
        """The values that occur in a column: a category's in its own order, and any others sorted."""
        present = set(self[name]) - MISSING
        ordered = [level for level in self.types[name].levels if level in present]
        return ordered + sorted(present.difference(ordered))

    def take(self, positions: ArrayLike) -> Self:
        """The rows at these positions, which may repeat."""
        rows = np.asarray(positions, np.intp).tolist()
        return type(self)({name: [column[row] for row in rows] for name, column in self.items()}, self.types)

    def frame(self, samples: Sequence[str]) -> pd.DataFrame:
        """With the samples as its index, and columns of floats, booleans, categoricals and text."""
        index = pd.Index(list(samples), name="sample")
        return pd.DataFrame({name: self._typed(name) for name in self}, index=index)

    def _typed(self, name: str) -> Any:
        if self.kind(name) == "number":
            return self.numbers(name)
        cells = [None if cell in MISSING else cell for cell in self[name]]
        if self.kind(name) == "flag":
            return pd.array([_FLAGS.get(cell.casefold()) for cell in self[name]], "boolean")
        if self.kind(name) == "category":
            return pd.Categorical(cells, self.levels(name))
        return np.array(cells, object)


def as_cell(value: Any) -> str:
    """A value as a sheet holds it."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return repr(float(value)).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def _is_finite(cell: str) -> bool:
    try:
        return bool(np.isfinite(float(cell)))
    except ValueError:
        return False
