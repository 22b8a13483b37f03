"""Layouts with several runs side by side: a matrix of numbers, and a column of names for each run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.inputs.rankings import multinomial
from steadyrank.inputs.rankings.best_end import check_ratios
from steadyrank.inputs.rankings.concordance import Numbers
from steadyrank.inputs.rankings.hints import any_end, unknown_columns
from steadyrank.inputs.rankings.known_scores import known_scores
from steadyrank.inputs.rankings.parsed_run import ParsedRun
from steadyrank.inputs.rankings.run_labels import LabelledVocabulary
from steadyrank.inputs.rankings.scores import Scores, exponents_of, logarithms
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, are_numbered, has_role, is_run_name, with_role
from steadyrank.inputs.tables.name_columns import (
    INTERCEPTS,
    Names,
    check_run_count,
    feature_column,
    header_as_names,
    names_in,
    once_each,
)
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.spelling import Blank, option

_CELLS_AT_ONCE = 1 << 16
_REMARKS = re.compile(r"(note|comment|remark|description)s?", re.I)


def matrix_runs(table: Table, reading: Reading) -> Iterator[ParsedRun] | None:
    """The runs of a matrix, or None if the table is no matrix."""
    told = reading.layout != "auto"
    known = list(known_scores(table))
    if not told and (reading.where or _is_tall(table, known)):
        return None
    if told and not reading.id and not table.textual and reading.header != "no":
        table = table.row_as_header()
    label = table.find(reading.id) if reading.id else _label_column(table)
    words = {*table.textual, *table.flags}
    columns = [
        at
        for at in range(len(table.header))
        if at != label and at not in words and not table.is_row_names(at)
    ]
    if not told and len(set(columns).intersection(table.numeric)) < 2:
        return None
    if not told and known and not are_numbered([table.header[at] for at in columns]):
        return None
    if not told and not table.has_header:
        raise unknown_columns(table, columns)
    if label is None or not columns or not len(table) or not table.has_header:
        raise table.error(
            "a matrix of runs needs a header, a column of names, and numbers",
            "Save it with the names of its features and runs. "
            f"For one run, give {option('by', Blank('COLUMN'))} with {any_end()}.",
        )
    # A run with too many bad cells to count as numbers must be refused, not left out.
    stems = {_stem(table.header[at]) for at in columns}
    columns = sorted(columns + [at for at in words if at != label and _stem(table.header[at]) in stems])
    values = table.whole().matrix(columns)
    layout = reading.layout if told else _orientation(table, label, columns, values, reading)
    by_run = values if layout == "runs-in-columns" else values.T
    check_run_count(len(by_run), table.source)
    ranks = are_ranks(by_run)
    if not ranks and not reading.best:
        raise _not_ranks(table, columns, values)
    scores = Scores("rank" if ranks else "score", reading.best or "low", None, np.empty(0))
    for column, each in zip(columns, values, strict=True) if reading.best == "ratio" else ():
        check_ratios(table, column, each)
    return _parsed_runs(table, label, columns, by_run, scores, layout, told)


def _stem(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _is_tall(table: Table, known: list[int]) -> bool:
    if known and not table.is_integers(known[0]):
        return True
    groups = with_role(table.header[:20], Role.RUN, Role.RESAMPLE, Role.CONTRAST)
    return bool(groups and with_role(table.header[:20], Role.FEATURE) and len(table.header) < 20)


def _label_column(table: Table) -> int | None:
    """The column that says what each row is: a run or a feature."""
    for at in with_role(table.header, Role.RUN, Role.RESAMPLE):
        if at < 2 or at in table.textual:
            return at
    if not table.textual and are_numbered(table.header):  # saved without its row names
        return None
    label = feature_column(table, set())
    return 0 if label is None and table.is_row_names(0) else label


def _parsed_runs(
    table: Table, label: int, columns: list[int], by_run: Numbers, scores: Scores, layout: str, told: bool
) -> Iterator[ParsedRun]:
    if layout == "runs-in-columns":
        runs, features = header_as_names(table, columns, "run"), names_in(table, label, gaps=True)
    else:
        runs = once_each(table, names_in(table, label, "run"), "run", "Give each row a name of its own.")
        features = Names(
            np.array(header_as_names(table, columns, "feature"), object), np.arange(len(columns))
        )
    rows = np.flatnonzero(~pd.Index(features.of()).isin(INTERCEPTS))
    if len(rows) < len(features.codes) and scores.name == "score":
        scores = replace(scores, name="coefficient", role=Role.COEFFICIENT)
        intercepts = np.delete(by_run, rows, axis=1)[:, 0]
        if not told and intercepts.any() and multinomial.are_classes(runs, intercepts):
            fix = f"To make a run of each all the same, give {option('layout', layout)}."
            raise multinomial.one_fit(table.source, runs, fix)
    labels = LabelledVocabulary().labels_in(table, label, features) if layout == "runs-in-columns" else {}
    for at, (run, values) in enumerate(zip(runs, by_run, strict=True)):
        effects = logarithms(values) if scores.best == "ratio" else values if scores.best == "abs" else None
        from_text = scores.name == "score" and scores.best == "low" and layout == "runs-in-columns"
        exponents = exponents_of(table, columns[at], values) if from_text else None
        run_scores = replace(scores, values=values, exponents=exponents, effects=effects)
        yield ParsedRun(run, table, label, features, rows, run_scores, labels=labels)


def are_ranks(by_run: Numbers) -> bool:
    """Whether every run's numbers are its places, all counted from 1 or all from 0."""
    step = _CELLS_AT_ONCE // max(by_run.shape[1], 1) + 1
    starts = range(0, len(by_run), step)
    return any(all(_are_places(by_run[at : at + step] - first).all() for at in starts) for first in (1, 0))


def _are_places(by_run: Numbers) -> NDArray[np.bool_]:
    """For each run, from 0. Tied features may share their first place, their last or the mean, as in R."""
    values = np.sort(by_run, axis=1)
    gaps, places = np.isnan(values), np.arange(values.shape[1])
    differs = np.pad(values[:, 1:] != values[:, :-1], ((0, 0), (1, 1)), constant_values=True)
    lead = np.maximum.accumulate(np.where(differs[:, :-1], places, 0), axis=1)
    last = np.minimum.accumulate(np.where(differs[:, 1:], places, len(places))[:, ::-1], axis=1)[:, ::-1]
    fits = np.any([((values == each) | gaps).all(axis=1) for each in (lead, last, (lead + last) / 2)], axis=0)
    distinct = (differs[:, 1:] & ~gaps).sum(axis=1)
    return fits & ((distinct > 2) | (distinct == (~gaps).sum(axis=1)))


def _orientation(table: Table, label: int, columns: list[int], values: Numbers, reading: Reading) -> str:
    down, across = are_ranks(values), are_ranks(values.T)
    if down != across:
        return "runs-in-columns" if down else "runs-in-rows"
    if not down and not reading.best:
        raise _not_ranks(table, columns, values)
    corner, header = table.header[label], [table.header[at] for at in columns]
    if has_role(corner, Role.RUN, Role.RESAMPLE) or is_run_name(table.cell(0, label)):
        return "runs-in-rows"
    if is_run_name(header[0]) or (down and has_role(corner, Role.FEATURE)):
        return "runs-in-columns"
    if not down:
        if are_numbered(header) and (has_role(corner, Role.FEATURE) or len(table) > len(columns)):
            return "runs-in-columns"
        raise unknown_columns(table, columns)
    raise table.error(
        "the runs of this matrix may be its columns or its rows",
        f"Give {option('layout', 'runs-in-columns')} or {option('layout', 'runs-in-rows')}.",
    )


def _not_ranks(table: Table, columns: list[int], values: Numbers) -> InputError:
    odd = [at for at, each in zip(columns[:1000], values, strict=False) if not are_ranks(each[None])]
    if odd and 2 * len(odd) < min(len(columns), 1000):
        return table.error(
            f"the numbers in {table.listed(odd)} skip or repeat places, while the other columns hold ranks",
            f"Mend them, or rank by the numbers as they are with {option('best', 'low')}.",
        )
    return unknown_columns(table, columns)


def list_columns(table: Table) -> list[int]:
    """The columns that do not just number the rows."""
    places = with_role(table.header, Role.RANK)
    return [
        at
        for at in range(len(table.header))
        if not (at in table.numeric and (at in places or table.is_row_names(at)))
    ]


def holds_lists(table: Table) -> bool:
    """Whether the table is a column of names for each run."""
    columns = list_columns(table)
    header = [table.header[at] for at in columns]
    if len(columns) < 2 or any(table.is_row_names(at) for at in columns):
        return False
    if with_role(header, Role.FEATURE, Role.RUN) or with_role(
        header, Role.P_VALUE, Role.SCORE, Role.IMPORTANCE
    ):
        return False
    numeric = set(table.numeric).intersection(columns)
    if numeric:
        # Lists of Entrez ids: whole numbers, too large to be the places of so few rows.
        if not are_numbered(header) or set(table.textual).intersection(columns):
            return False
        numbering = set(range(len(table.header))).difference(columns)
        whole = all(map(table.is_integers, numeric))
        large = whole and bool((table.matrix(columns) > len(table)).any())
        return large and all(map(table.is_counting, numbering))
    if are_numbered(header) or not len(table):
        return bool(len(table))
    first, *others = (set(table.text(at).to_pylist()) - {"", "NA"} for at in columns)
    if any(first & each for each in others):
        return True
    raise table.error(
        f"the columns {table.listed(columns)} hold only text, and share no name",
        f"If each is a run, give {option('layout', 'lists')}. "
        f"If one is the ranked list, give {option('id', Blank('COLUMN'))}.",
    )


def name_columns(table: Table, columns: list[int]) -> Iterator[tuple[int, Names, Rows]]:
    """Each column's names, and its rows without the padding below them."""
    texts = {at: table.text(at) for at in columns}
    filled = {at: np.flatnonzero(~cells.matching(text, "^(NA)?$")) for at, text in texts.items()}
    ends = {at: int(rows[-1]) + 1 if len(rows) else 0 for at, rows in filled.items()}
    marks = {at: np.flatnonzero(cells.matching(text, "^NA$")) for at, text in texts.items()}
    # R pads with NA, which is also a gene: it is one at the end of a list only if it is one elsewhere.
    is_gene = any((marks[at] < ends[at]).any() for at in columns) or max(ends.values()) < len(table)
    is_padding = any((marks[at] > ends[at]).any() for at in columns)
    for at, text in texts.items():
        typed = table.header_line is None and table.has_header
        end = ends[at] + (marks[at].tolist() == [ends[at]] and (typed or (is_gene and not is_padding)))
        if at in table.numeric:  # pandas pads whole numbers by making them floats
            text = pa.array([each.removesuffix(".0") for each in text.to_pylist()], cells.TEXT)
        one = replace(table, header=[table.name(at)], columns=[text])
        yield at, names_in(one, 0, gaps=True), np.arange(end)


def _remark_columns(table: Table, columns: list[int]) -> list[int]:
    """Beside two lists or more, the columns of free text. A list may share no name with the others too."""
    stems = Counter(_stem(table.header[at]) for at in columns)
    odd = [at for at in columns if stems[_stem(table.header[at])] == 1]
    spaced = [at for at in odd if cells.matching(table.text(at), " ").any()]
    headed = [at for at in odd if _REMARKS.fullmatch(table.header[at])]
    lists = [at for at in columns if at not in spaced and at not in headed]
    if len(lists) < 2 or len(lists) == len(columns):
        return []
    names = pa.concat_arrays([table.text(at) for at in lists]).unique()
    if cells.matching(names, " ").any():
        return headed
    known = set(names.to_pylist()) - {"", "NA"}
    return sorted({*headed, *(at for at in spaced if known.isdisjoint(table.text(at).to_pylist()))})


def list_runs(table: Table, reading: Reading) -> Iterator[ParsedRun]:
    if places := [at for at in with_role(table.header, Role.RANK) if at in table.numeric]:
        table = table.take(np.argsort(table.numbers(places[0]), kind="stable"))
    columns = list_columns(table)
    if remarks := _remark_columns(table, columns):
        notes.note(f"{table.source}: read as remarks, not as runs: {table.listed(remarks)}.")
        columns = [at for at in columns if at not in remarks]
    check_run_count(len(columns), table.source)
    found = list(name_columns(table, columns))
    if table.has_header:
        header = {table.header[at] for at in columns}
        worded = {name for name in header if name and not name.isdecimal()}
        doubtful = len(header) < len(columns) or any(
            worded.intersection(each.distinct) for _, each, _ in found
        )
        if doubtful and table.header_line and reading.header == "auto":
            raise table.error(
                f"the first row ({table.listed(columns)}) looks like features, not like the names of runs",
                f"Give {option('header', 'no')} to number the runs, "
                f"or {option('header', 'yes')} if these are their names.",
            )
        runs = header_as_names(table, columns, "run")
    else:
        runs = [str(number + 1) for number in range(len(columns))]
    for run, (column, names, rows) in zip(runs, found, strict=True):
        yield ParsedRun(run, table, column, names, rows, None)
