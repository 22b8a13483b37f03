"""Making one sample of those that share some columns: a donor's cells of one type, or a library's lanes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted, unknown
from steadyrank.model.column_names import COMBINED
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.sheet import MISSING, Sheet, as_cell
from steadyrank.spelling import option

Numbers = NDArray[np.float64]

FEWEST_CELLS = 10
_VALUES_AT_ONCE = 1 << 25


@dataclass(frozen=True, eq=False)
class Combination:
    """Which rows of a sheet become which new sample."""

    names: list[str]
    codes: NDArray[np.intp]
    """For each row, the place of its new sample, or -1 if it is left out."""
    constant: list[str]
    """The columns that have one value in each new sample."""

    @classmethod
    def of(cls, sheet: pd.DataFrame, columns: Sequence[str], noun: str, fewest: int = 1) -> Self:
        """`noun` says what a row is. A new sample needs `fewest` of them."""
        folded = {str(name).casefold(): str(name) for name in sheet}
        columns = [name if name in sheet else folded.get(name.casefold(), name) for name in columns]
        if strange := [name for name in columns if name not in sheet]:
            raise unknown("sample sheet column", strange[0], map(str, sheet))
        keys = sheet[list(dict.fromkeys(columns))].reset_index(drop=True)
        lacks_a_key = (keys.isna() | keys.isin(MISSING)).any(axis=1).to_numpy()
        if lacks_a_key.any():
            notes.note(f"Left out {counted(int(lacks_a_key.sum()), noun)} with nothing in {quoted(columns)}.")
        keys = keys[~lacks_a_key]
        codes = np.full(len(sheet), -1)
        codes[~lacks_a_key] = keys.groupby(list(keys), sort=False, observed=True).ngroup()
        names = np.array(
            ["_".join(map(as_cell, each)) for each in keys.drop_duplicates().itertuples(False)], object
        )
        if (repeated := pd.Index(names).duplicated()).any():
            raise InputError(
                f"Two combined samples would both be called {quoted(names[repeated][:1])}.\nRename a level."
            )
        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        if (small := sizes < fewest).any():
            listed = quoted(
                (f"{name} ({size})" for name, size in zip(names[small], sizes[small], strict=True)), 20
            )
            notes.note(f"Left out, with under {fewest} {noun}s each: {listed}.")
        if small.all():
            raise InputError(
                f"No {quoted(columns)} has {counted(fewest, noun)}, so nothing is left.\nGive "
                f"{option('combine')} columns that several share, such as the donor and the cell type."
            )
        codes = np.append(np.where(small, -1, np.cumsum(~small) - 1), -1)[codes]
        kinds = sheet[codes >= 0].groupby(codes[codes >= 0]).nunique(dropna=False).max()
        notes.note(
            f"{counted(int(np.sum(codes >= 0)), noun)} became {counted(int(np.sum(~small)), 'sample')}, by "
            f"{quoted(columns)}."
        )
        if varying := [name for name in sheet if kinds[name] > 1]:
            notes.note(f"Not kept, as they differ inside a combined sample: {quoted(varying, 12)}.")
        return cls(
            names[~small].tolist(),
            codes,
            [str(name) for name in sheet if kinds[name] <= 1 and name != COMBINED],
        )

    @property
    def first(self) -> NDArray[np.intp]:
        """For each new sample, one of its rows."""
        codes, first = np.unique(self.codes, return_index=True)
        return first[codes >= 0]

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes[self.codes >= 0])

    def require(self, columns: Sequence[str], by: Sequence[str]) -> None:
        """Refuse to lose the columns that hold the outcome."""
        if lost := [name for name in columns if name not in self.constant]:
            raise InputError(
                f"The outcome {quoted(lost)} differs among samples that share {quoted(by)}.\n"
                f"Fill it in where some lack it, or keep them apart: {option('combine', [*by, *lost])}"
            )

    def totals(self, values: Any) -> tuple[Numbers, Numbers, bool]:
        """Each new sample's sums, how many values went into them, and whether all looked like counts.

        The matrix has a row for each of the sheet's. It may be sparse or on disk, and is read in parts.
        """
        from scipy import sparse

        (rows, features), by_columns = values.shape, getattr(values, "format", "") == "csc"
        sums, gaps, are_counts = np.zeros(len(self.names) * features), None, True
        length, step = (
            (features, _VALUES_AT_ONCE // rows) if by_columns else (rows, _VALUES_AT_ONCE // max(features, 1))
        )
        starts = range(0, length, step := max(step, 1))
        for start in notes.progress(starts, "Combining", len(starts)):
            part = values[:, start : start + step] if by_columns else values[start : start + step]
            if hasattr(part, "check_format"):
                part.check_format()
            part = part.tocoo() if sparse.issparse(part) else sparse.coo_array(np.asarray(part, np.float64))
            codes = self.codes[part.row + start * (not by_columns)]
            places, found = (
                (codes * features + part.col + start * by_columns)[codes >= 0],
                part.data[codes >= 0],
            )
            if (is_gap := np.isnan(found)).any():
                gaps = np.zeros(len(sums)) if gaps is None else gaps
                np.add.at(gaps, places[is_gap], 1)
            are_counts = are_counts and bool(np.all((found >= 0) & (found == np.rint(found))))
            np.add.at(sums, places, np.where(is_gap, 0, found).astype(np.float64))
        present: Any = self.sizes[:, None] - (0.0 if gaps is None else gaps.reshape(-1, features))
        return sums.reshape(-1, features), present, are_counts


def averaged(sums: Numbers, present: Numbers) -> Numbers:
    with np.errstate(invalid="ignore"):
        return np.divide(sums, present, out=sums)


def combined(matrix: LabelledMatrix, columns: Sequence[str]) -> LabelledMatrix:
    """Counts and their library sizes are added, and other values averaged."""
    combination = Combination.of(matrix.sample_table(), columns, "sample")
    combination.require(list(matrix.outcome.columns()), columns)
    values = (
        np.where(matrix.values == 0, np.nan, matrix.values) if matrix.kind == "intensities" else matrix.values
    )
    sums, present, _ = combination.totals(values.T)
    first, sizes = combination.first, matrix.library_sizes
    kept = matrix.sheet.only(name for name in matrix.sheet if name in combination.constant).take(first)
    return replace(
        matrix,
        samples=combination.names,
        values=(sums if matrix.counts else averaged(sums, present)).T,
        outcome=matrix.outcome.take(first),
        sheet=Sheet({**kept, COMBINED: list(map(str, combination.sizes))}, kept.types),
        library_sizes=None if sizes is None else combination.totals(sizes.T)[0].T,
        covariates=tuple(name for name in matrix.covariates if name in kept),
    )
