"""What a table is ranked by."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.inputs.columns import BEST, Role, key, usual_spelling, with_role
from steadyrank.inputs.options import Reading
from steadyrank.inputs.sources import extension
from steadyrank.inputs.table import Rows, Table

Numbers = NDArray[np.float64]
_FIRST = {"low": "lowest first", "high": "highest first", "abs": "largest absolute value first"}
_PROBABILITIES = (Role.P_VALUE, Role.ADJUSTED)
_CROWD = 10


@dataclass(frozen=True)
class Scores:
    """The numbers that rank some rows, and what they mean."""

    name: str
    best: str
    role: Role | None
    values: Numbers
    second: Numbers | None = None
    """What settles ties, highest first."""
    effects: Numbers | None = None
    statistics: Numbers | None = None

    @property
    def rule(self) -> str:
        return f"{self.name}, {_FIRST[self.best]}"

    def of(self, rows: Rows) -> Self:
        arrays = {name: getattr(self, name) for name in ("values", "second", "effects", "statistics")}
        return replace(self, **{name: each[rows] for name, each in arrays.items() if each is not None})

    def keys(self) -> list[Numbers]:
        """What to sort one run by, lowest first, with NaN for the features that it leaves unranked."""
        values = self.values
        first = {"low": np.positive, "high": np.negative, "abs": lambda x: -np.abs(x)}[self.best](values)
        unused = self.role is Role.IMPORTANCE and (values == 0).sum() > 1 and not (values < 0).any()
        if unused or self.role is Role.COEFFICIENT:
            first[values == 0] = np.nan
        return [first] if self.second is None else [first, -self.second]


def known_scores(table: Table) -> list[int]:
    """The columns that are known to rank features, the most preferred first."""
    found = with_role(table.header, *BEST)
    # A column of words is no score, unless it is the best there is: then its first bad cell is named.
    found = [at for at in found if at not in table.textual or _role(table, at) is not Role.COEFFICIENT]
    others = [at for at in table.numeric if at not in found and not table.is_row_names(at)]
    if not others or any(
        _role(table, at) in _PROBABILITIES and len(key(table.header[at])) > 1 for at in found
    ):
        return found
    # The columns of a matrix may be called T, F or SCORE by chance.
    telling = [at for at in found if len(key(table.header[at])) > 1]
    named = len(telling) > (len(others) >= _CROWD) or any(table.header[at] in ("t", "p", "z") for at in found)
    return found if named and len(others) < 20 * _CROWD else []


def read_scores(table: Table, reading: Reading, taken: set[int], intercept: bool) -> Scores | None:
    """The table's scores, or None if it holds no numbers to rank by."""
    column = table.find(reading.by) if reading.by else _chosen(table, taken)
    if column is None:
        return None
    name, role = usual_spelling(table.name(column)), _role(table, column)
    is_rnk = extension(table.source) == ".rnk"
    if (
        is_rnk
        and not reading.by
        and role not in _PROBABILITIES
        and len(table.header) == 2
        and role is not Role.RANK
    ):
        name, role = "score", Role.SCORE
    elif role is None and intercept:
        name, role = "coefficient", Role.COEFFICIENT
    elif not table.header[column] or name in ("x", "0"):
        name = "score"
    values = table.numbers(column)
    if len(values) and np.isnan(values).all() and not reading.by:
        raise table.error(
            f"the column {table.listed([column])} has no values",
            f"Rank by another (--by COLUMN), or store a run that ranks nothing (--by {table.option(column)}).",
        )
    best = _best(table, column, role, values, reading)
    scores = Scores(name, best, role, values)
    return _with_companions(scores, table, column, signed=best == "abs" or (is_rnk and role is Role.SCORE))


def _role(table: Table, column: int) -> Role | None:
    header = table.header if key(table.header[column]) in ("scores", "power") else [table.header[column]]
    at = column if header is table.header else 0
    return next((role for role in BEST if at in with_role(header, role)), None)


def _chosen(table: Table, taken: set[int]) -> int | None:
    if known := [at for at in known_scores(table) if at not in taken]:
        stems = [re.sub(r"\d+$", "", key(name)) for name in table.header]
        twins = [at for at, stem in enumerate(stems) if stem == stems[known[0]]]
        if len(twins) > 1:
            raise table.error(
                f"the columns {table.listed(twins)} are of several contrasts, models or runs",
                f"Choose one (--by {table.option(twins[0])}), or make a run of each column "
                "(--layout runs-in-columns, with --best low, high or abs).",
            )
        return known[0]
    numeric = [at for at in table.numeric if at not in taken and not table.is_row_names(at)]
    if len(numeric) > 1:
        raise unknown_columns(table, numeric)
    return numeric[0] if numeric else None


def unknown_columns(table: Table, columns: list[int]) -> InputError:
    return table.error(
        f"the numbers in {table.listed(columns)} are not ranks, and their names do not say which end is best",
        f"Choose a column and its best end, as in --by {table.option(columns[0])} --best high (or low, or abs). "
        "If this is a matrix of runs, give --best with --layout runs-in-columns or runs-in-rows.",
    )


def _best(table: Table, column: int, role: Role | None, values: Numbers, reading: Reading) -> str:
    listed = table.listed([column])
    if reading.best and (reading.by or role not in _PROBABILITIES or reading.best == "low"):
        return reading.best
    if role is None:
        raise table.error(
            f"the name of {listed} does not say which of its numbers are best",
            "Give --best low, high or abs, or keep the order of the rows with --layout list.",
        )
    if reading.best:
        raise table.error(
            f"--best {reading.best} would put the largest p-values of {listed} first",
            "Name the column that it is meant for, with --by COLUMN.",
        )
    wrong = np.zeros(len(values), np.bool_)
    if role in _PROBABILITIES:
        wrong = (values < 0) | (values > 1 + 1e-9)
    elif role is Role.RANK:
        wrong = (values < 0) | (2 * values > np.floor(2 * values))
    if wrong.any():
        row = int(wrong.argmax())
        raise table.error(
            f"{quoted([table.cell(row, column)])} in {listed} cannot be {'a rank' if role is Role.RANK else 'a p-value'}",
            f"Mend it or, if the column holds another kind of score, give --by {table.option(column)} "
            "with --best low, high or abs.",
            [row],
        )
    return BEST[role]


def _with_companions(scores: Scores, table: Table, column: int, signed: bool) -> Scores:
    """Add the sign of the effect, the signed statistic, and what settles tied p-values."""

    def first(*roles: Role) -> tuple[int | None, Numbers | None]:
        found = [at for at in with_role(table.header, *roles) if at in table.numeric]
        if not found or [key(name) for name in table.header].count(key(table.header[found[0]])) > 1:
            return None, None
        return found[0], scores.values if found[0] == column else table.numbers(found[0])

    at, statistic = first(Role.STATISTIC)
    _, effect = first(Role.EFFECT, Role.COEFFICIENT)
    second = None
    if scores.role in _PROBABILITIES and scores.best == "low":
        second = np.abs(statistic) if statistic is not None else first(Role.UNSIGNED)[1]
        second = np.abs(effect) if second is None and effect is not None else second
    # DESeq2's likelihood ratio and genefilter's F have the same column name as their signed statistics.
    if at is not None and statistic is not None and key(table.header[at]) in ("stat", "statistic"):
        if not (statistic < 0).any() and (effect is None or (effect < 0).any()):
            statistic, signed = None, signed and at != column
    statistic = effect if statistic is None else statistic
    signs = [effect, statistic, first(Role.DIRECTION)[1], scores.values if signed else None]
    return replace(
        scores,
        second=second,
        effects=next((each for each in signs if each is not None), None),
        statistics=None if statistic is scores.values else statistic,
    )
