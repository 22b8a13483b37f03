"""What to advise when a run names a feature more than once."""

import numpy as np
import pandas as pd

from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.spelling import Blank, option

_COLUMNS_TRIED = 50


def ways_out(
    table: Table, column: int, rows: Rows, features: Rows, reading: Reading, splits: list[int]
) -> str:
    """`features` numbers the feature of each of the `rows`, and `splits` tell the runs apart already."""
    others = [at for at in range(min(len(table.header), _COLUMNS_TRIED)) if at != column]
    others = [at for at in others if at in table.textual] + [at for at in others if table.is_integers(at)]
    codes = {at: pd.factorize(table.text(at).take(rows).to_numpy(zero_copy_only=False))[0] for at in others}
    if groups := _grouping(features, codes):
        return f"Each feature has a row for each {table.listed(groups)}. " + one_or_each(
            table, groups, int(rows[0]), reading, splits
        )
    keep = f"keep each feature's best row ({option('duplicates', 'best')})."
    for at, each in codes.items():
        names = at in table.textual or table.is_row_names(at)
        if names and each.max() + 1 == len(rows) and not table.is_counting(at):
            return f"Rank by another column of names ({option('id', table.option(at))}), or {keep}"
    return f"Rank by a column of unique names, such as probes ({option('id', Blank('COLUMN'))}), or {keep}"


def one_or_each(table: Table, groups: list[int], row: int, reading: Reading, splits: list[int]) -> str:
    """The options that keep the contrast of that row, or make a run of each. Both repeat what was given."""
    conditions = [f"{table.option(at)}={table.cell(row, at)}" for at in groups]
    where = option("where", ",".join(filter(None, [reading.where, *conditions])))
    split = option("split", ",".join(table.option(at) for at in [*splits, *groups]))
    return f"Keep one, such as {where}, or make a run of each with {split}."


def _grouping(features: Rows, columns: dict[int, Rows]) -> list[int]:
    """The columns of few values, such as covariate and level, that account for nearly all the repeats."""
    most = min(2 * np.bincount(features).max(), len(features) / 2)
    pairs = pd.factorize(features)[0]
    repeats = left = len(pairs) - pairs.max() - 1
    found = []
    for at, codes in columns.items():
        if left and codes.max() < most:
            finer = pd.factorize(pairs * (codes.max() + 1) + codes)[0]
            if (fewer := len(finer) - finer.max() - 1) < 0.9 * left:
                pairs, left = finer, fewer
                found.append(at)
    return found if left <= repeats / 10 else []
