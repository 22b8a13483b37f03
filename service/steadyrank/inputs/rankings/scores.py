"""What a table is ranked by."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, quoted
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import extension
from steadyrank.inputs.tables.known_columns import BEST, Role, has_role, key, roles_of, usual_spelling
from steadyrank.inputs.tables.table import Rows, Table

Numbers = NDArray[np.float64]
_FIRST = {"low": "lowest first", "high": "highest first", "abs": "largest absolute value first"}
_PROBABILITIES = (Role.P_VALUE, Role.ADJUSTED)
_TIE_BREAKERS = (Role.STATISTIC, Role.UNSIGNED, Role.IMPORTANCE, Role.SCORE, Role.EFFECT, Role.COEFFICIENT)
_UNKNOWN_FOR_EACH_KNOWN = 10
_UNNAMED = ("", "x", "0")  # a column with no name, as R and pandas write it
_GROUP = re.compile(r"[TZ]|[sS]\d+")
_LIKE_A_P_VALUE = re.compile(r"p[-._ ]?val|(?<![a-z])p(?![a-z0-9])", re.IGNORECASE)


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
        first = values if self.best == "low" else -values if self.best == "high" else -np.abs(values)
        unused = self.role is Role.IMPORTANCE and (values == 0).sum() > 1 and not (values < 0).any()
        if unused or self.role is Role.COEFFICIENT:
            first = np.where(values == 0, np.nan, first)
        return [first] if self.second is None else [first, -self.second]


def known_scores(table: Table) -> dict[int, Role]:
    """The columns that are known to rank features, the most preferred first."""
    found = roles_of(table.header, *BEST)
    if not found:
        return found
    # Words are no score, but a p-value such as "<0.001" must be refused, not passed over for the next best.
    numeric = set(table.numeric)
    for at in set(table.textual).intersection(found):
        if found[at] is Role.COEFFICIENT or (found[at] is Role.RANK and numeric.intersection(found)):
            del found[at]
    # A class, a run or a feature may be called B, T or SCORE by chance.
    telling = {at: role for at, role in found.items() if len(key(table.header[at])) > 1}
    if Role.IMPORTANCE in telling.values():
        return telling
    if "F" in table.header:  # limma's F test has a column for each group, under the group's name
        found = {at: role for at, role in found.items() if not _GROUP.fullmatch(table.header[at])}
    numeric = {at for at in numeric if not table.is_row_names(at)}
    if len(numeric) < 2 or any(role in _PROBABILITIES for role in telling.values()):
        return found
    sure = len(telling) + sum(table.header[at] in ("t", "p", "z") for at in found)
    return found if len(numeric) <= _UNKNOWN_FOR_EACH_KNOWN * min(sure, 3) else {}


def with_one_importance(table: Table) -> Table:
    """For two classes, caret's varImp may write its importance, scaled from 0 to 100, under each class."""
    if len(table.header) != 3 or table.numeric != {1, 2} or not table.columns[1].equals(table.columns[2]):
        return table
    values = table.numbers(1)
    if (values.min(), values.max()) != (0, 100) or table.is_integers(1):
        return table
    return replace(table, header=[table.header[0], "Overall"], columns=table.columns[:2])


def read_scores(table: Table, reading: Reading, taken: set[int], intercept: bool) -> Scores | None:
    """The table's scores, or None if it holds no numbers to rank by."""
    column = table.find(reading.by) if reading.by else _chosen(table, taken, reading)
    if column is None:
        return None
    meant = _one_contrast(table, column)
    name, role = usual_spelling(table.name(column)), roles_of(meant.header, *BEST).get(column)
    is_rnk = extension(table.source) == ".rnk" and len(table.header) == 2
    if is_rnk and role not in (Role.RANK, *_PROBABILITIES):
        name, role = "score", Role.SCORE
    elif role is None and intercept:
        name, role = "coefficient", Role.COEFFICIENT
    elif table.header[column] in _UNNAMED:
        name = "score"
    values = table.numbers(column)
    if blank := len(values) and np.isnan(values).all():
        _check_no_other_score(table, column, reading)
    elif role in (Role.ADJUSTED, Role.EFFECT) and not reading.by:
        _check_no_unknown_p_value(table, column)
    scores = Scores(name, _best(table, column, role, values, reading), role, values)
    if blank:
        notes.note(f"{table.source}: {table.listed([column])} has no values, so it ranks nothing.")
    return _with_companions(scores, meant, column, scores.best == "abs" or (is_rnk and role is Role.SCORE))


def _check_no_other_score(table: Table, column: int, reading: Reading) -> None:
    others = [at for at in known_scores(table) if at in table.numeric]
    if others and not reading.by:
        raise table.error(
            f"the column {table.listed([column])} has no values, but {table.listed(others[:1])} has",
            f"Rank by that (--by {table.option(others[0])}), "
            f"or store a run that ranks nothing (--by {table.option(column)}).",
        )


def _check_no_unknown_p_value(table: Table, column: int) -> None:
    """A p-value under a name of the user's own would rank better than the column that is known."""
    for at in table.numeric:
        name = table.header[at]
        if _LIKE_A_P_VALUE.search(name) and not has_role(name, *BEST) and not table.is_integers(at):
            best = "high" if "log" in name.lower() and (table.numbers(at) > 0).any() else "low"
            raise table.error(
                f"either {table.listed([at])} or {table.listed([column])} may be meant to rank the features",
                f"Give --by {table.option(at)} --best {best}, or --by {table.option(column)}.",
            )


def _chosen(table: Table, taken: set[int], reading: Reading) -> int | None:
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
    numeric = [at for at in numeric if at or not table.is_counting(at)]
    if len(numeric) > 1:
        raise unknown_columns(table, numeric)
    # Scores that are all missing must not leave the order of the rows as the ranking.
    empty = [at for at in table.empty if at not in taken and len(table) and _is_score(table, at, reading)]
    return next(iter(numeric + empty), None)


def _is_score(table: Table, empty: int, reading: Reading) -> bool:
    """Whether a column with no values is meant for numbers, as a column for notes is not."""
    name = table.header[empty]
    return not has_role(name, Role.FEATURE) and bool(reading.best or name in _UNNAMED or table.cell(0, empty))


def unknown_columns(table: Table, columns: list[int]) -> InputError:
    p_values = [at for at in columns[:200] if has_role(_one_contrast(table, at).header[at], Role.P_VALUE)]
    if len(p_values) > 1:
        return table.error(
            f"the columns {table.listed(p_values)} are of several contrasts or clusters",
            f"Choose one, as in --by {table.option(p_values[0])}.",
        )
    return table.error(
        f"the numbers in {table.listed(columns)} are not ranks, and no name says which end is best",
        f"Choose a column and its best end: --by {table.option(columns[0])} --best high (or low, or abs). "
        "If this is a matrix of runs, give --best with --layout runs-in-columns or runs-in-rows.",
    )


def _one_contrast(table: Table, column: int) -> Table:
    """With the column P.value.A, the table in which that is P.value, t.A is t, and t.B has no name."""
    name = table.header[column]
    if has_role(name, *BEST) or len(table.header) > 1000:
        return table
    for mark in list(re.finditer(r"[._ :-]+", name))[:20]:
        for before, after in ((name[: mark.end()], ""), ("", name[mark.start() :])):
            header = [
                each.removeprefix(before).removesuffix(after)
                * (each.startswith(before) and each.endswith(after))
                for each in table.header
            ]
            roles = roles_of(header, *BEST)
            if column in roles and len(set(roles.values())) > 1 and "log" not in (before + after).lower():
                return replace(table, header=header)
    return table


def _best(table: Table, column: int, role: Role | None, values: Numbers, reading: Reading) -> str:
    listed = table.listed([column])
    if reading.best and (reading.by or role not in _PROBABILITIES or reading.best == "low"):
        return reading.best
    if role is None:
        raise table.error(
            f"nothing says which numbers in {listed} are best",
            "Give --best low, high or abs, or keep the order of the rows with --layout list.",
        )
    if reading.best:
        raise table.error(
            f"--best {reading.best} would put the largest p-values of {listed} first",
            "Name the column that it is meant for, with --by COLUMN.",
        )
    if role in _PROBABILITIES:
        wrong, what = (values < 0) | (values > 1 + 1e-9), "a p-value"
    elif role is Role.RANK:
        wrong, what = (values < 0) | (2 * values > np.floor(2 * values)), "a rank"
    elif _are_places(values):
        raise table.error(
            f"{listed} is the name of a score, but the column holds ranks from 1 to {len(values):,}",
            "Give --best low if 1 is the best, or else --best high.",
        )
    else:
        return BEST[role]
    if wrong.any():
        row = int(wrong.argmax())
        raise table.error(
            f"{quoted([table.cell(row, column)])} in {listed} cannot be {what}",
            f"Mend it or, if the column holds another kind of score, give --by {table.option(column)} "
            "with --best low, high or abs.",
            [row],
        )
    return BEST[role]


def _are_places(values: Numbers) -> bool:
    """pandas keeps a column's name when rank() is called on it."""
    size = len(values)
    return bool(
        size >= 20 and values.min() >= 1 and values.max() <= size and values.sum() == size * (size + 1) / 2
    )


def _with_companions(scores: Scores, table: Table, column: int, signed: bool) -> Scores:
    """Add what settles tied p-values, the signed statistic, and the sign of the effect."""
    known = known_scores(table) | roles_of(table.header, Role.DIRECTION)
    keys = [key(name) for name in table.header]
    numbers = {column: scores.values}

    def first(*roles: Role) -> Numbers | None:
        if scores.role in roles:
            return scores.values
        found = [at for role in roles for at in known if known[at] is role and at in table.numeric]
        if not found or keys.count(keys[found[0]]) > 1:
            return None
        if found[0] not in numbers:
            numbers[found[0]] = table.numbers(found[0])
        return numbers[found[0]]

    second = first(*_TIE_BREAKERS) if scores.role in _PROBABILITIES and scores.best == "low" else None
    if second is not None and second is not first(Role.UNSIGNED, Role.IMPORTANCE):
        second = np.abs(second)
    statistic, effect = first(Role.STATISTIC), first(Role.EFFECT, Role.COEFFICIENT)
    # DESeq2's likelihood ratio and genefilter's F have the same column names as their signed statistics.
    maybe_unsigned = (
        statistic is not None and {"stat", "statistic"}.intersection(keys) and not (statistic < 0).any()
    )
    if maybe_unsigned and (effect is None or (effect < 0).any()):
        statistic, signed = None, signed and scores.role is not Role.STATISTIC
    if effect is not None and statistic is not None:  # Scanpy has no fold change for a negative mean
        effect = np.where(np.isnan(effect), statistic, effect)
    statistic = effect if statistic is None else statistic
    signs = [effect, statistic, first(Role.DIRECTION), scores.values if signed else None]
    return replace(
        scores,
        second=second,
        effects=next((each for each in signs if each is not None), None),
        statistics=None if statistic is scores.values else statistic,
    )
