"""Layouts with a feature to a row: a list, one run's table, and a long table of several runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs import cells
from steadyrank.inputs.columns import Role, with_role
from steadyrank.inputs.drafts import Draft
from steadyrank.inputs.names import Names, feature_column, labels_in, names_in
from steadyrank.inputs.options import Reading
from steadyrank.inputs.rules import known_scores, read_scores
from steadyrank.inputs.table import Table

INTERCEPT = "(Intercept)"


def run_columns(table: Table, reading: Reading) -> list[int]:
    """The columns whose values tell the runs of a long table apart."""
    if reading.split:
        whole = reading.split in table.header
        return [table.find(name) for name in ([reading.split] if whole else reading.split.split(","))]
    if reading.layout in ("list", "table"):
        return []
    if found := with_role(table.header, Role.RUN):
        return found[:1]
    found = [
        at
        for at in with_role(table.header, Role.RESAMPLE)
        if (at in table.textual or table.is_integers(at)) and 1 < _variety(table, at) <= len(table) / 2
    ]
    if not found and reading.layout == "long":
        raise table.error("no column is called run", f"Name it with --split COLUMN: one of {table.listed()}.")
    return found


def tall_runs(table: Table, reading: Reading) -> Iterator[Draft]:
    splits = run_columns(table.whole(), reading)
    taken = {*splits, *([table.find(reading.by)] if reading.by else [])}
    contrasts = [at for at in with_role(table.header, Role.CONTRAST) if at not in taken]
    if reading.id:
        column: int | None = table.find(reading.id)
    else:
        grouped = bool(splits or contrasts or reading.where)
        column = feature_column(table, taken | set(contrasts) | set(known_scores(table)), grouped)
    if column is None:
        raise table.error(
            f"no column holds feature names; there are only {table.listed()}",
            "Save the table with its row names or index. If the features are known by number, give --id COLUMN.",
        )
    if reading.layout not in ("list", "table"):
        _check_one_contrast(table, [at for at in contrasts if at != column], splits)
    features = names_in(table, column, gaps=True)
    intercept = (
        cells.flags(pc.equal(table.columns[column], INTERCEPT))
        if column in table.textual
        else np.zeros(len(table), np.bool_)
    )
    scores = (
        None
        if reading.layout == "list"
        else read_scores(table, reading, {column, *splits, *contrasts}, intercept.any())
    )
    if scores is None and reading.best:
        raise table.error(
            "there are no scores for --best to apply to", "Leave it out: a list is read best first."
        )
    if (
        scores is None
        and column in table.numeric
        and not cells.matching(table.text(column), r"^[0-9]+$").any()
    ):
        raise table.error(
            f"{quoted([table.cell(0, column)])} is a score with no feature name", "Save the names too.", [0]
        )
    draft = Draft(None, table, column, features, np.flatnonzero(~intercept), scores)
    if not splits:
        if not len(table):
            notes.note(f"{table.source} has no rows, so its run ranks nothing.")
        yield draft
        return
    if not len(table):
        raise table.error("there are no rows, and so no runs", "Write the file again.")
    for run, rows in _runs(table, splits).groups().items():
        yield replace(draft, name=run, rows=rows[~intercept[rows]])


def _runs(table: Table, columns: list[int]) -> Names:
    runs = labels_in(table, columns[0], "run")
    for column in columns[1:]:
        codes, distinct = pd.factorize(runs.of() + "/" + labels_in(table, column, "run").of())
        runs = Names(distinct, codes)
    return runs


def _variety(table: Table, column: int) -> int:
    return pc.count_distinct(table.columns[column]).as_py()


def _check_one_contrast(table: Table, columns: list[int], splits: list[int]) -> None:
    for column in columns:
        found = names_in(table, column, "contrast", gaps=True)
        if len(found.distinct) < 2:
            continue
        split = ",".join(table.option(at) for at in [*splits, column])
        raise table.error(
            f"{table.listed([column])} has {counted(len(found.distinct), 'value')} ({quoted(found.distinct)}), "
            "so the table holds several contrasts or clusters",
            f"Keep one (--where {table.option(column)}={quoted(found.distinct[:1])}), make a run of each "
            f"(--split {split}), or rank all rows together (--layout table).",
            np.unique(found.codes, return_index=True)[1],
        )
