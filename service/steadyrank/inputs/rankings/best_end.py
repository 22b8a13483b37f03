"""Which end of a column of scores is best: what its name says, unless its values speak against that."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import quoted
from steadyrank.inputs.rankings import hints
from steadyrank.inputs.rankings.concordance import Numbers, concordance
from steadyrank.inputs.rankings.known_scores import PROBABILITIES
from steadyrank.inputs.rankings.scores import may_be_ratios
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables.known_columns import BEST, Role, key, with_role
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.spelling import Blank, option

_FEWEST_TO_JUDGE = 5
_LONGEST_POSITIVE_BY_CHANCE = 7


def best_end(
    table: Table,
    meant: Table,
    column: int,
    role: Role | None,
    values: Numbers,
    reading: Reading,
    runs: Rows,
    by_format: str | None,
) -> str:
    """`meant` is the table with one contrast's column names. `by_format` is an end that the format fixes."""
    listed = table.listed([column])
    if reading.best and not reading.by and role in PROBABILITIES and reading.best != "low":
        raise table.error(
            f"{option('best', reading.best)} does not suit {listed}, whose largest p-values are the worst",
            f"Name the column that it is meant for, with {option('by', Blank('COLUMN'))}.",
        )
    if reading.best == "ratio":
        check_ratios(table, column, values)
    if reading.best:
        return reading.best
    if role is None:
        raise hints.no_best_end(table, column)
    if (wrong := misfits(role, values)).any():
        what = {Role.RANK: "a rank", Role.RATIO: "a ratio"}.get(role, "a p-value")
        raise table.error(
            f"{quoted([table.cell(int(wrong.argmax()), column)])} in {listed} cannot be {what}",
            f"Mend it or, if the column holds another kind of score, give {hints.ranking_by(table, column)} "
            f"with {hints.any_end()}.",
            [int(wrong.argmax())],
        )
    if role is not Role.RANK and _are_places(values):
        raise table.error(
            f"{listed} is the name of a score, but the column holds ranks from 1 to {len(values):,}",
            f"Give {option('best', 'low')} if 1 is the best, or else {option('best', 'high')}.",
        )
    if role is Role.SCORE and not by_format:
        _check_highest_first(table, meant, column, values, runs)
    # A short signature may have only positive weights, but broom's `estimate` is often exponentiated.
    doubtful = key(meant.header[column]) == "estimate" or len(values) > _LONGEST_POSITIVE_BY_CHANCE
    if role is Role.COEFFICIENT and doubtful and may_be_ratios(values):
        raise table.error(
            f"the values of {listed} are all positive and lie around 1, so they may be hazard or odds ratios",
            f"If so, give {option('best', 'ratio')} or, for coefficients, {option('best', 'abs')}.",
        )
    return by_format or BEST[role]


def check_ratios(table: Table, column: int, values: Numbers) -> None:
    if (negative := values < 0).any():
        row = int(negative.argmax())
        raise table.error(
            f"{quoted([table.cell(row, column)])} in {table.listed([column])} cannot be a ratio",
            f"For logarithms of ratios, and other signed scores, give {option('best', 'abs')}.",
            [row],
        )


def misfits(role: Role | None, values: Numbers) -> NDArray[np.bool_]:
    """The values that a column of this role cannot hold."""
    if role in PROBABILITIES:
        return (values < 0) | (values > 1 + 1e-9)
    if role is Role.RANK:
        return (values < 0) | (2 * values > np.floor(2 * values))
    return (values < 0) & (role is Role.RATIO)


def _are_places(values: Numbers) -> bool:
    """pandas keeps a column's name when rank() is called on it."""
    size = len(values)
    return bool(
        size >= 20 and values.min() >= 1 and values.max() <= size and values.sum() == size * (size + 1) / 2
    )


def _check_highest_first(table: Table, meant: Table, column: int, values: Numbers, runs: Rows) -> None:
    """Tools call anything a score."""
    order = np.argsort(runs, kind="stable")
    order = order[np.isfinite(values[order])]
    given = values[order]
    if len(given) < 3:
        return
    steps = np.sign(np.diff(given))[np.diff(runs[order]) == 0]
    rising, falling = (steps > 0).sum(), (steps < 0).sum()
    low, high, both = (option("best", end) for end in ("low", "high", "abs"))
    fix = f"Give {low} if the lowest are best, or {high} if the highest are."
    if given.min() < 0 and -given.min() > given.max() / 10:
        doubt = "has negative values, which may mark a direction or a class"
        fix = f"Give {both} if both ends count, or else {high} or {low}."
    elif rising >= _FEWEST_TO_JUDGE - 1 and not falling:
        doubt = "is sorted with its lowest values first"
    elif rising and _like_p_values(given):
        doubt = "has values like p-values"
    elif _is_low_where_p_is(meant, values):
        doubt = "is lowest where the p-values are"
    else:
        return
    raise table.error(f"{table.listed([column])} {doubt}, so its highest may not be its best", fix)


def _like_p_values(values: Numbers) -> bool:
    """From 0 to 1 and not shares of a whole, with some far smaller than chance gives, or many capped at 1."""
    positive = np.sort(values[values > 0])
    if len(positive) < max(3, 0.9 * len(values)) or values.min() < 0 or values.max() > 1:
        return False
    capped = (values == 1).mean() > 0.25 and positive[0] < 0.01 and len(values) >= _FEWEST_TO_JUDGE
    return bool(capped or (positive[1] < 0.01 / len(values) and abs(values.sum() - 1) > 1e-3))


def _is_low_where_p_is(table: Table, values: Numbers) -> bool:
    for at in [at for at in with_role(table.header, *PROBABILITIES) if at in table.numeric][:1]:
        found = concordance(table.numbers(at, lenient=True), values)
        return found.levels >= 3 and found.against > 0.75
    return False
