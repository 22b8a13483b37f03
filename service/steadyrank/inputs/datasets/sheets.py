"""A sample sheet's columns, with their types and missing values."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pandas as pd

from steadyrank import notes
from steadyrank.errors import InputError, quoted
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.name_columns import cleaned, header_as_names
from steadyrank.inputs.tables.table import Table
from steadyrank.model.sheet import MISSING, ColumnType, Sheet, as_cell

Types = Mapping[str, ColumnType]
"""By heading, the types that a DataFrame or an R object gave its columns. A text file gives none."""

_GAP = re.compile("|".join([*map(re.escape, MISSING), cells.SPREADSHEET_ERROR]))


def texts_in(table: Table, column: int) -> list[str]:
    """The column's cells, with "" for a missing one."""
    texts = table.text(column).to_pylist()
    clean = {text: "" if _GAP.fullmatch(cleaned(text)) else cleaned(text) for text in set(texts)}
    return [clean[text] for text in texts]


def declared_types(value: object) -> dict[str, ColumnType]:
    if isinstance(value, pd.Series):
        value = value.to_frame("x" if value.name is None else value.name)
    types = {}
    for name, column in value.items() if isinstance(value, pd.DataFrame) else ():
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = tuple(cleaned(cells.text_of(level)) for level in column.cat.categories)
            types[str(name).strip()] = ColumnType("category", levels)
        elif pd.api.types.infer_dtype(column) == "string":
            looks = ColumnType.of(column.dropna())
            types[str(name).strip()] = looks if looks.kind == "flag" else ColumnType("text")
    return types


def sheet_of(table: Table, columns: list[int], declared: Types, factors: Sequence[int]) -> Sheet:
    written, types = {}, {}
    for name, at in zip(header_as_names(table, columns, "column"), columns, strict=True):
        texts, known = texts_in(table, at), declared.get(table.header[at])
        if at in factors and not (known and known.levels):
            known = ColumnType("category")
        if known is None and at in table.numeric:
            texts = _plain_numbers(table, at, texts)
        written[name], types[name] = texts, known or ColumnType.of(texts)
    return Sheet(written, types)


def _plain_numbers(table: Table, column: int, texts: list[str]) -> list[str]:
    """Cells that are mostly numbers, without decimal commas or other programs' marks for no value."""
    plain = ["" if cells.is_missing(text) else text for text in texts]
    if words := [text for text in plain if text and not cells.is_number(text)]:
        notes.note(
            f"{table.place([plain.index(words[0])])}: {quoted(words[:1])} is no number, so the column "
            f"{table.listed([column])} is kept as text."
        )
        return texts
    if any("," in text or "−" in text for text in plain):
        with suppress(InputError):
            return [as_cell(number) for number in table.numbers(column)]
    return plain
