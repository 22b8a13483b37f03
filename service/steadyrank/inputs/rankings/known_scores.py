"""The columns of a table that are scores by their names, without those that have such a name by chance."""

import re

from steadyrank.inputs.rankings.hints import p_value_end
from steadyrank.inputs.tables.known_columns import BEST, Role, key, roles_of
from steadyrank.inputs.tables.table import Table

PROBABILITIES = (Role.P_VALUE, Role.ADJUSTED)
_UNKNOWN_FOR_EACH_KNOWN = 10
_GROUP = re.compile(r"[TZ]|[sS]\d+")


def known_scores(table: Table) -> dict[int, Role]:
    """The columns that are known to rank features, the most preferred first."""
    found = roles_of(table.header, *BEST)
    if not found:
        return found
    # Words are no score, but a p-value such as "<0.001" must be refused, not passed over for the next best.
    numeric = set(table.numeric)
    for at in set(table.textual).intersection(found):
        if found[at] in (Role.COEFFICIENT, Role.RATIO) or (
            found[at] is Role.RANK and numeric.intersection(found)
        ):
            del found[at]
    # A class, a run or a feature may be called B, T or SCORE by chance.
    telling = {at: role for at, role in found.items() if len(key(table.header[at])) > 1}
    if Role.IMPORTANCE in telling.values():
        return telling
    if "F" in table.header:  # limma's F test has a column for each group, under the group's name
        found = {at: role for at, role in found.items() if not _GROUP.fullmatch(table.header[at])}
    numeric = {at for at in numeric if not table.is_row_names(at)}
    if len(numeric) < 2 or any(role in PROBABILITIES for role in telling.values()):
        return found
    sure = len(telling) + sum(table.header[at] in ("t", "p", "z") for at in found)
    sure += 3 * any(key(table.header[at]) == "p" and at in numeric and p_value_end(table, at) for at in found)
    return found if len(numeric) <= _UNKNOWN_FOR_EACH_KNOWN * min(sure, 3) else {}
