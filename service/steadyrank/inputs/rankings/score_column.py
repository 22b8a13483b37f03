"""Which column ranks a table."""

import re
from dataclasses import replace

import numpy as np

from steadyrank import notes
from steadyrank.inputs.rankings import hints
from steadyrank.inputs.rankings.best_end import best_end, misfits
from steadyrank.inputs.rankings.companions import with_companions
from steadyrank.inputs.rankings.concordance import Numbers, concordance, same_order
from steadyrank.inputs.rankings.known_scores import PROBABILITIES, known_scores
from steadyrank.inputs.rankings.scores import Scores, exponents_of
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import extension
from steadyrank.inputs.tables.known_columns import BEST, Role, has_role, key, roles_of, usual_spelling
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.spelling import option

_UNNAMED = ("", "x", "0")  # a column with no name, as R and pandas write it


def read_scores(
    table: Table, reading: Reading, taken: set[int], intercept: bool, runs: Rows
) -> Scores | None:
    """The table's scores, or None if it holds no numbers to rank by. `runs` numbers each row's run."""
    column = table.find(reading.by) if reading.by else _chosen(table, taken, reading)
    if column is None:
        return None
    meant = hints.one_contrast(table, column)
    role, values = roles_of(meant.header, *BEST).get(column), table.numbers(column)
    blank = len(values) and np.isnan(values).all()
    if blank:
        _check_no_other_score(table, column, reading)
    elif role is Role.RANK and not reading.by:
        _check_ranks_the_features(table, column, values)
    elif role not in (None, Role.P_VALUE) and not reading.by:
        if (own := _own_p_value(table, column, role, values, taken)) is not None:
            column, role, values = own, Role.P_VALUE, table.numbers(own)
    elif role is None and reading.best == "low" and hints.p_value_end(table, column) == "low":
        role = Role.P_VALUE

    name = "score" if table.header[column] in _UNNAMED else usual_spelling(table.name(column))
    is_rnk = extension(table.source) == ".rnk" and len(table.header) == 2
    if is_rnk := is_rnk and (role not in (Role.RANK, *PROBABILITIES) or bool(misfits(role, values).any())):
        name, role = "score", Role.SCORE
    elif role is None and intercept:
        name, role = "coefficient", Role.COEFFICIENT
    best = "high" if is_rnk and not reading.best else None
    best = best_end(table, meant, column, role, values, reading, runs, best)
    if blank:
        notes.note(f"{table.source}: {table.listed([column])} has no values, so it ranks nothing.")
    scores = Scores(name, best, role, values, exponents_of(table, column, values) if best == "low" else None)
    ties = reading.ties if reading.ties in (None, "none") else table.find(reading.ties)
    return with_companions(scores, meant, column, taken, best == "abs" or is_rnk, ties)


def _chosen(table: Table, taken: set[int], reading: Reading) -> int | None:
    if known := [at for at in known_scores(table) if at not in taken]:
        stems = [re.sub(r"\d+$", "", key(name)) for name in table.header]
        twins = [at for at, stem in enumerate(stems) if stem == stems[known[0]]]
        if len(twins) > 1:
            raise table.error(
                f"the columns {table.listed(twins)} are of several contrasts, models or runs",
                f"Choose one ({hints.ranking_by(table, twins[0])}), or make a run of each column: "
                f"{option('layout', 'runs-in-columns')} with {hints.any_end()}.",
            )
        return known[0]
    numeric = [at for at in table.numeric if at not in taken and not table.is_row_names(at)]
    numeric = [at for at in numeric if at or not table.is_counting(at)]
    if len(numeric) > 1:
        raise hints.unknown_columns(table, numeric)
    # Scores that are all missing must not leave the order of the rows as the ranking.
    empty = [at for at in table.empty if at not in taken and len(table) and _is_score(table, at, reading)]
    return next(iter(numeric + empty), None)


def _is_score(table: Table, empty: int, reading: Reading) -> bool:
    """Whether a column with no values is meant for numbers, as a column for notes is not."""
    name = table.header[empty]
    return not has_role(name, Role.FEATURE) and bool(reading.best or name in _UNNAMED or table.cell(0, empty))


def _check_no_other_score(table: Table, column: int, reading: Reading) -> None:
    others = [at for at in known_scores(table) if at in table.numeric]
    if others and not reading.by:
        raise table.error(
            f"the column {table.listed([column])} has no values, but {table.listed(others[:1])} has",
            f"Rank by that ({hints.ranking_by(table, others[0])}), "
            f"or store a run that ranks nothing ({hints.ranking_by(table, column)}).",
        )


def _check_ranks_the_features(table: Table, column: int, ranks: Numbers) -> None:
    """In a table of enriched gene sets, `rank` is the place in the gene list where the score peaked."""
    p_values = [
        at for at, role in known_scores(table).items() if role is Role.P_VALUE and at in table.numeric
    ]
    if p_values and (ranks > len(table)).any():
        found = concordance(table.numbers(p_values[0], lenient=True), -ranks)
        if found.levels >= 5 and found.against > 0.25:
            raise table.error(
                f"{table.listed([column])} runs past the number of rows, and does not follow "
                f"{table.listed(p_values[:1])}, so it may not be the ranking",
                f"Give {hints.ranking_by(table, p_values[0])}, or {hints.ranking_by(table, column)}.",
            )


def _own_p_value(table: Table, column: int, role: Role, values: Numbers, taken: set[int]) -> int | None:
    """A p-value under a name of the user's own is never passed over for a column that orders otherwise.

    It ranks the table where the known column is plainly its adjusted form. Else the user must choose.
    """
    unlisted = [at for at in table.numeric if at not in taken and not has_role(table.header[at], *BEST)]
    ends = {at: end for at in unlisted[: hints.COLUMNS_LOOKED_AT] if (end := hints.p_value_end(table, at))}
    sizes = -values if role is Role.ADJUSTED else np.abs(values) if role is Role.STATISTIC else values
    doubtful = []
    for at, end in ends.items():
        own = table.numbers(at, lenient=True) * (1 if end == "low" else -1)
        alike = role in (Role.ADJUSTED, Role.STATISTIC, Role.UNSIGNED) and same_order(own, sizes)
        if alike and role is Role.ADJUSTED and len(ends) == 1 and not ((own < 0) | (own > values)).any():
            return at
        if not alike or role is Role.ADJUSTED:
            doubtful.append(at)
    if doubtful:
        choices = [hints.ranking_by(table, at, ends[at]) for at in doubtful[:3]]
        raise table.error(
            f"either {table.listed(doubtful)} or {table.listed([column])} may be meant to rank the features",
            f"Give {', or '.join(choices)}, or {hints.ranking_by(table, column)}.",
        )
    return None


def with_one_importance(table: Table) -> Table:
    """For two classes, caret's varImp may write its importance, scaled from 0 to 100, under each class."""
    if len(table.header) != 3 or table.numeric != {1, 2} or not table.columns[1].equals(table.columns[2]):
        return table
    values = table.numbers(1)
    if (values.min(), values.max()) != (0, 100) or table.is_integers(1):
        return table
    return replace(table, header=[table.header[0], "Overall"], columns=table.columns[:2])
