"""What the clinic knows of a sample, as terms of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.asking import names_among, stands_for_categories
from steadyrank.analysis.checking import check_not_spoilt
from steadyrank.analysis.cohort import Cohort
from steadyrank.errors import InputError, quoted
from steadyrank.measures.models.pooled import FEWEST_SEEN
from steadyrank.model.outcome import Outcome
from steadyrank.model.sheet import ColumnType, Sheet, as_cell


@dataclass(frozen=True)
class Clinical:
    columns: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]
    """Of the columns that are categories. Each level but the first is a term."""

    @classmethod
    def of(cls, cohort: Cohort, columns: Sequence[str]) -> Self:
        """A covariate keeps its type, and any other column gets one as a covariate would."""
        sheet, question, levels = cohort.sheet, cohort.question, {}
        for name in columns:
            is_number = sheet.kind(name) == "number" and name not in question.strata
            if not is_number or (name not in question.covariates and stands_for_categories(sheet, name)):
                spelt = dict(zip(sheet[name], sheet.labels(name), strict=True))
                levels[name] = tuple(dict.fromkeys(spelt[each] for each in sheet.levels(name)))
        return cls(tuple(columns), levels)

    @property
    def terms(self) -> list[tuple[str, str | None]]:
        return [(name, level) for name in self.columns for level in self.levels.get(name, (None, None))[1:]]

    def values(self, sheet: Sheet, samples: int) -> NDArray[np.float64]:
        """Samples by terms. A cell that is empty, or is no number or level of its column, gives NaN."""
        found = np.empty((samples, len(self.terms)))
        for at, (name, level) in enumerate(self.terms):
            if level is None:
                found[:, at] = list(map(_number, sheet.labels(name)))
            else:
                meant = {key: each for each in self.levels[name] for key in _spellings(each)}
                meant |= {each: each for each in self.levels[name]}
                cells = [
                    next(filter(None, map(meant.get, _spellings(cell))), None) for cell in sheet.labels(name)
                ]
                found[:, at] = [np.nan if cell is None else cell == level for cell in cells]
        return found


def columns_in(given: Sequence[str], sheet: Sheet, outcome: Outcome) -> tuple[str, ...]:
    """The clinical columns that a user names."""
    names = names_among("sample sheet column", given, [*sheet, *outcome.columns()])
    if own := [name for name in names if name in outcome.columns()]:
        raise InputError(f"{quoted(own)} is the outcome, so it cannot be a clinical column too.")
    return tuple(names)


def check(clinical: Clinical, sheet: Sheet) -> None:
    """Refuse a column that says nothing, or that would put a sample's own cell in the model's file."""
    for name in clinical.columns:
        check_not_spoilt(sheet, name)
        cells = sheet.labels(name)
        if len(set(cells)) < 2:
            raise InputError(
                f"The clinical column {quoted([name])} is the same in every sample. Leave it out."
            )
        if 2 * len(clinical.levels.get(name, ())) * FEWEST_SEEN > max(2 * len(cells), 4 * FEWEST_SEEN):
            raise InputError(
                f"The clinical column {quoted([name])} holds text or codes, and its {len(set(cells)):,} "
                f"values are too many categories for {len(cells):,} samples.\nGive one with a number, or a "
                "few groups."
            )


def _number(cell: str) -> float:
    return np.nan if not cell or ColumnType("number").misfits([cell]) else float(cell)


def _spellings(cell: str) -> list[str]:
    """Another file may write TRUE as True, and 1 as 1.0."""
    return [cell, as_cell(_number(cell)) or cell.casefold()]
