"""What an experiment asks of a data set."""

import operator
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, quoted, unknown
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import THE_REST, Classes, Number, Outcome, Survival
from steadyrank.model.sheet import ColumnType, Sheet

NO_GROUP = "none"
WITHHELD = "…"
"""What a condition has in the place of a sample's or a patient's name, where those may not be shown."""

Sign = Literal["=", "!=", "<", "<=", ">", ">="]
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition(NamedTuple):
    column: str
    sign: Sign
    value: str

    def holds(self, sheet: Sheet) -> NDArray[np.bool_]:
        """A sample whose cell is empty meets no condition."""
        cells = np.array(_labels(sheet, self.column), object)
        if self.sign not in _ORDERS:
            return ((cells == self.value) == (self.sign == "=")) & (cells != "")
        (bound,) = _numbers(Sheet({self.column: [self.value]}), self.column)
        return _ORDERS[self.sign](_numbers(sheet, self.column), bound)


@dataclass(frozen=True)
class Question:
    """Which samples are compared and by what, what is adjusted for, and which samples belong together."""

    covariates: tuple[str, ...] = ()
    strata: tuple[str, ...] = ()
    """The covariates that are categories. The outcome is shuffled only among samples that share them."""
    group: str | None = None
    """The column, such as patient, whose samples stay on one side of every split."""
    independent: bool = False
    """Whether the user said that samples need no group, although they look alike or a column repeats."""
    drop_samples: tuple[str, ...] = ()

    class_column: str | None = None
    """The outcome is in this column, or in one of the next two. With none, it is the data set's own."""
    number_column: str | None = None
    time: tuple[str, ...] = ()
    """A sample's time is in the first of these columns that is filled in."""
    event: str | None = None
    event_marks: tuple[str, ...] = ()
    """The cells of that column which mark an event."""
    case: str | None = None
    """The class that is set against the reference or, without one, against the rest."""
    reference: str | None = None
    where: tuple[Condition, ...] = ()
    interaction: str | None = None
    interaction_levels: tuple[str, ...] = ()
    """That column's two levels. The outcome's effect in the second is set against that in the first."""

    def __post_init__(self) -> None:
        outcomes = [self.class_column, self.number_column, self.time]
        is_whole = bool(self.time) == bool(self.event) and len(self.interaction_levels) == 2 * bool(
            self.interaction
        )
        if sum(map(bool, outcomes)) > 1 or not is_whole:
            raise InputError("A question has one outcome, and an interaction has two levels.")

    @property
    def numeric_covariates(self) -> list[str]:
        return [name for name in self.covariates if name not in self.strata]

    @property
    def columns(self) -> set[str]:
        """The columns of the sample sheet, other than the outcome's, that the runs depend on."""
        return set(filter(None, [self.group, self.interaction, *self.covariates]))

    @property
    def outcome_columns(self) -> list[str]:
        return list(filter(None, [self.class_column, self.number_column, *self.time, self.event]))

    @property
    def is_plain(self) -> bool:
        """Whether it asks about the data set's own outcome, in all samples that have one."""
        return not (self.outcome_columns or self.case or self.reference or self.where or self.interaction)

    def among(self) -> str:
        """The conditions in words, such as "lineage = B or T, and age >= 18"."""
        values = defaultdict(list)
        for each in self.where:
            values[each.column, each.sign].append(each.value)
        joined = (
            f"{name} {sign} {(' or ' if sign == '=' else ' and ').join(each)}"
            for (name, sign), each in values.items()
        )
        return ", and ".join(joined)

    def describe(self) -> str:
        """What sets it apart from the plain question, in words."""
        other, level = self.interaction_levels or ("", "")
        parts = [
            f"outcome {', '.join(self.outcome_columns)}" * bool(self.outcome_columns),
            f"{self.case} against {self.reference or THE_REST}" * bool(self.case),
            f"its effect at {self.interaction} = {level}, less that at {other}" * bool(self.interaction),
            f"where {self.among()}" * bool(self.where),
        ]
        return "; ".join(filter(None, parts))

    def at_level(self) -> str:
        """What follows a class's name where the question is an interaction, such as " at time = post"."""
        return f" at {self.interaction} = {self.interaction_levels[1]}" if self.interaction else ""

    def meets(self, sheet: Sheet) -> NDArray[np.bool_]:
        """Which rows meet the conditions. Those with = on one column are alternatives."""
        met: dict[object, NDArray[np.bool_]] = {}
        for each in self.where:
            key = each.column if each.sign == "=" else each
            met[key] = met.get(key, np.False_) | each.holds(sheet)
        return np.all([np.ones(len(next(iter(sheet.values()), ())), np.bool_), *met.values()], axis=0)

    def put_to(self, known: Samples) -> Samples:
        """The samples that meet the conditions and have the outcome, with that in the place of their own.

        Those that are dropped by name or lack a covariate are still among them.
        """
        if self.is_plain:
            return known.with_outcome()
        whole = known.whole_sheet
        rows = np.flatnonzero(self.meets(whole))
        if self.outcome_columns:
            filled, outcome = self._outcome(whole.take(rows))
            sheet = whole.only(name for name in whole if name not in self.outcome_columns).take(rows[filled])
            asked = replace(known.take(rows[filled]), outcome=outcome, sheet=sheet)
        else:
            asked = known.take(rows[known.outcome.known[rows]])
        return self._contrasted(asked) if (self.case or self.reference) and asked.names else asked

    def _outcome(self, sheet: Sheet) -> tuple[NDArray[np.bool_], Outcome]:
        """Which rows have the outcome, and what it is in those."""
        if self.class_column:
            cells = np.array(_labels(sheet, self.class_column), object)
            levels = [*sheet.types[self.class_column].levels, *sorted(set(cells) - {""})]
            return cells != "", Classes(self.class_column, cells[cells != ""].tolist(), levels)
        if self.number_column:
            numbers = _numbers(sheet, self.number_column)
            return ~np.isnan(numbers), Number(self.number_column, numbers[~np.isnan(numbers)])
        assert self.event is not None
        times = np.array([_numbers(sheet, name) for name in self.time])
        time = times[np.isnan(times).argmin(axis=0), np.arange(times.shape[1])]
        cells = np.array(_labels(sheet, self.event), object)
        filled = ~np.isnan(time) & (cells != "")
        return filled, Survival(
            self.time[0], time[filled], np.isin(cells[filled], self.event_marks), self.event
        )

    def _contrasted(self, asked: Samples) -> Samples:
        classes = asked.outcome.classes("A contrast")
        if self.case is None:
            return replace(asked, outcome=replace(classes, levels=[str(self.reference), *classes.levels]))
        others = [level for level in classes.levels if level != self.case]
        if self.reference is None and len(others) > 1:
            rest = THE_REST if self.case != THE_REST else "the others"
            values = [each if each == self.case else rest for each in classes.values]
            return replace(asked, outcome=Classes(classes.name, values, [rest, self.case]))
        levels = [*([self.reference] if self.reference else others), self.case]
        rows = np.flatnonzero([each in levels for each in classes.values])
        return replace(asked.take(rows), outcome=replace(classes.take(rows), levels=levels))


def _labels(sheet: Sheet, name: str) -> list[str]:
    if name not in sheet:
        raise unknown("sample sheet column", name, sheet)
    return sheet.labels(name)


def _numbers(sheet: Sheet, name: str) -> NDArray[np.float64]:
    if words := ColumnType("number").misfits(_labels(sheet, name)):
        raise InputError(
            f"The column {quoted([name])} must hold numbers for this, and {quoted(words, 3)} is none."
        )
    return sheet.numbers(name)
