"""A sample sheet's columns, with their types and missing values."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.name_columns import cleaned, header_as_names, names_in, repeated
from steadyrank.inputs.tables.table import Table
from steadyrank.model.sheet import MISSING, ColumnType, Sheet, as_cell

Types = Mapping[str, ColumnType]
"""By heading, the types that a DataFrame or an R object gave its columns. A text file gives none."""

_NOT_KNOWN = (
    r"(?i:\[(?:not [a-z ]+|unknown|discrepancy|pending|completed)\]"
    r"|not[ _](?:available|applicable|reported|collected|provided)|unknown|'?--+)"
)
"""As TCGA, cBioPortal, the GDC and NCBI write it."""
_GAP = re.compile("|".join([*map(re.escape, MISSING), cells.SPREADSHEET_ERROR]))


def texts_in(table: Table, column: int) -> list[str]:
    """The column's cells, with "" for a missing one."""
    texts = table.text(column).to_pylist()
    clean = {text: "" if _GAP.fullmatch(cleaned(text)) else cleaned(text) for text in set(texts)}
    return [clean[text] for text in texts]


def without_placeholders(sheet: Table, samples: int) -> Table:
    """The sheet with cells such as [Not Available] empty, so that a column of numbers is seen as one."""
    columns, found = list(sheet.columns), dict[str, None]()
    for at in (at for at, each in enumerate(columns) if at != samples and each.type == cells.TEXT):
        if (is_gap := cells.matching(text := sheet.text(at), f"^{_NOT_KNOWN}$")).any():
            found |= dict.fromkeys(text.filter(is_gap).unique().to_pylist())
            columns[at] = pc.if_else(is_gap, "", text)
    if found:
        notes.note(f"{sheet.source}: {quoted(found)} {'is' if len(found) == 1 else 'are'} read as no value.")
    return replace(sheet, columns=columns) if found else sheet


def one_row_each(sheet: Table, samples: int, outcome: Collection[str]) -> tuple[Table, int]:
    """A sheet with a row for each lane, as one with a row for each sample; and its column of their names.

    Columns that differ inside a sample go, unless they may hold the outcome, as those in `outcome` do.
    """
    names = names_in(sheet, samples, "sample")
    if len(names.distinct) == len(sheet):
        return sheet, samples
    first, others = np.unique(names.codes, return_index=True)[1], set(range(len(sheet.header))) - {samples}
    texts = {at: np.array(texts_in(sheet, at), object) for at in sorted(others)}
    differing = {
        at: rows for at, own in texts.items() if len(rows := np.flatnonzero(own != own[first][names.codes]))
    }
    for at, rows in differing.items():
        if key(sheet.header[at]) in outcome or len(differing) == len(others):
            fix = (
                f"They differ in {sheet.listed([at])}. Keep one row for each, or give them names of their "
                "own."
            )
            raise repeated(sheet, names, np.flatnonzero(names.codes == names.codes[rows[0]]), "sample", fix)
    lost = f" Not kept, as they differ inside one: {sheet.listed(differing)}." * bool(differing)
    notes.note(f"{sheet.source}: its {len(sheet):,} rows are of {counted(len(first), 'sample')}.{lost}")
    kept = [at for at in range(len(sheet.header)) if at not in differing]
    return sheet.take(np.sort(first)).only(kept), kept.index(samples)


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
