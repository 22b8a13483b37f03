"""Layouts with a feature to a row: a list, one run's table, and a long table of several runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from steadyrank import limits, notes
from steadyrank.errors import quoted
from steadyrank.inputs.rankings.known_scores import known_scores
from steadyrank.inputs.rankings.parsed_run import ParsedRun
from steadyrank.inputs.rankings.repeats import one_or_each
from steadyrank.inputs.rankings.run_labels import LabelledVocabulary
from steadyrank.inputs.rankings.score_column import read_scores
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.annotated_ids import marker_columns
from steadyrank.inputs.tables.known_columns import Role, key, with_role
from steadyrank.inputs.tables.name_columns import (
    INTERCEPTS,
    Names,
    feature_column,
    labels_in,
    names_in,
    stray_spellings,
    too_many,
)
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import Blank, option

_ALMOST_A_NUMBER = r"^[<>≤≥~(]? ?[-+−]?[0-9.,]+([eE][-+]?[0-9]+)? ?[-%*)]*$"


def run_columns(table: Table, reading: Reading) -> list[int]:
    """The columns whose values tell the runs of a long table apart."""
    if reading.split:
        whole = reading.split in table.header
        return [table.find(name) for name in ([reading.split] if whole else reading.split.split(","))]
    if reading.layout in ("list", "table"):
        return []
    if found := with_role(table.header, Role.RUN):
        return found[:1]
    boosted = any("gain" in key(name) for name in table.header[:20])  # LightGBM counts a feature's splits
    found = [
        at
        for at in with_role(table.header, Role.RESAMPLE)
        if not (boosted and key(table.header[at]) == "split" and at in table.numeric)
        and (at in table.textual or table.is_integers(at))
        and 1 < table.variety(at) <= len(table) / 2
    ]
    if not found and reading.layout == "long":
        fix = f"Name it with {option('split', Blank('COLUMN'))}: one of {table.listed()}."
        raise table.error("no column is called run", fix)
    return found


def tall_runs(table: Table, reading: Reading, vocabulary: LabelledVocabulary) -> Iterator[ParsedRun]:
    splits = run_columns(table.whole(), reading)
    taken = {*splits, *([table.find(reading.by)] if reading.by else [])}
    contrasts = [at for at in with_role(table.header, Role.CONTRAST) if at not in taken]
    column = table.find(reading.id) if reading.id else None
    if reading.layout not in ("list", "table"):
        _check_one_contrast(table, [at for at in contrasts if at != column], splits, reading)
    if column is None:
        grouped = bool(splits or reading.where)
        taken |= {*contrasts, *known_scores(table)}
        by_gene = reading.duplicates == "best"
        column = feature_column(table, taken, grouped, by_gene)
        if column is not None and not by_gene and (markers := marker_columns(table, taken, column)):
            raise table.error(
                f"either {table.listed(markers[:1])} or {table.listed([column])} may name the features",
                f"Give {option('id', table.option(markers[0]))}, or {option('id', table.option(column))}.",
            )
        if column is not None and taken.difference(splits, contrasts):
            _check_not_row_numbers(table, column, taken)
    if column is None:
        raise table.error(
            f"no column holds feature names; there are only {table.listed()}",
            "Save the table with its row names or index. "
            f"If features go by number, give {option('id', Blank('COLUMN'))}.",
        )
    features = vocabulary.features_in(table, column)
    kept = ~np.isin(features.codes, [code for name, code in features.special.items() if name in INTERCEPTS])
    runs = _runs(table, splits) if splits and len(table) else None
    scores = None
    if reading.layout != "list":
        codes = np.zeros(len(table), np.intp) if runs is None else runs.codes.astype(np.intp)
        scores = read_scores(table, reading, {column, *splits, *contrasts}, not kept.all(), codes)
        if scores is None:
            _check_is_a_list(table, column, splits, reading)
    if not len(table):
        if splits or not (scores or len(table.header) - table.is_row_names(0) <= 1):
            raise table.error("there is a header, but no row", "Write it again, with a feature to a line.")
        notes.note(f"{table.source} has no rows, so it ranks nothing.")
    labels = vocabulary.labels_in(table, column, features)
    parsed = ParsedRun(None, table, column, features, np.flatnonzero(kept), scores, splits, labels)
    if runs is None:
        yield parsed
        return
    for stray, usual in stray_spellings(features)[:3]:
        place = table.place(np.flatnonzero(features.codes == stray))
        notes.note(f"{place}: {quoted([features.distinct[stray]])} is not the other runs' {quoted([usual])}.")
    for run, rows in runs.groups().items():
        yield replace(parsed, name=run, rows=rows[kept[rows]])


def _check_not_row_numbers(table: Table, column: int, taken: set[int]) -> None:
    """Sorting leaves row numbers that look like Entrez ids, and the ids may be in a column of any name."""
    if not (table.is_row_names(column) and table.is_integers(column)):
        return
    for at in table.numeric:
        if at != column and at not in taken and table.is_integers(at) and table.variety(at) == len(table):
            raise table.error(
                f"either the row names or {table.listed([at])} may name the features: both are whole numbers",
                f"Give {option('id', table.option(at))}, "
                f"or {option('id', table.option(column))} for the row names.",
            )


def _check_is_a_list(table: Table, column: int, splits: list[int], reading: Reading) -> None:
    """Refuse to take the order of the rows for a ranking where something else may have been meant."""
    if reading.best:
        raise table.error(
            f"there are no scores for {option('best')} to apply to",
            "Leave it out: a list is read best first.",
        )
    if (
        not reading.id
        and column in table.numeric
        and not cells.matching(table.text(column), "^[0-9]+$").any()
    ):
        fix = f"Save the names with the scores. If these are the names, give {option('layout', 'list')}."
        raise table.error(f"{quoted([table.cell(0, column)])} is a score with no feature name", fix, [0])
    for at in (*table.flags, *table.textual):
        if at == column or at in splits or table.variety(at) < 2:
            continue
        if at in table.flags or key(table.header[at]) in ("selected", "decision"):
            raise table.error(
                f"{table.listed([at])} says which features were chosen, but nothing ranks them",
                "Add their scores, or take the chosen in row order: "
                f"{option('where', table.option(at) + '=VALUE')}.",
            )
        if cells.matching(table.text(at), _ALMOST_A_NUMBER).mean() > 0.5:
            raise table.error(
                f"{table.listed([at])} holds values such as {quoted([table.cell(0, at)])}, not plain numbers",
                f"Write plain numbers, or keep the order of the rows with {option('layout', 'list')}.",
            )


def _runs(table: Table, columns: list[int]) -> Names:
    runs = labels_in(table, columns[0], "run")
    for column in columns[1:]:
        codes, distinct = pd.factorize(runs.of() + "/" + labels_in(table, column, "run").of())
        runs = Names(distinct, codes)
    if len(runs.distinct) > limits.RUNS:
        raise too_many(table, runs.codes, "run", limits.RUNS)
    return runs


def _check_one_contrast(table: Table, columns: list[int], splits: list[int], reading: Reading) -> None:
    for column in columns:
        found = names_in(table, column, "contrast", gaps=True)
        if len(found.distinct) < 2:
            continue
        raise table.error(
            f"the table holds several contrasts or clusters: "
            f"{table.listed([column])} has {quoted(found.distinct)}",
            f"{one_or_each(table, [column], 0, reading, splits)} "
            f"Or rank all rows together with {option('layout', 'table')}.",
            np.unique(found.codes, return_index=True)[1],
        )
