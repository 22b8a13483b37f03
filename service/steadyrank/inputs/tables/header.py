"""Finding where a table starts in its first rows, among titles, comments and export details."""

import itertools
import re
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from steadyrank import notes
from steadyrank.errors import InputError, quoted
from steadyrank.inputs.tables.cells import SPREADSHEET_ERROR, is_missing, is_number
from steadyrank.inputs.tables.known_columns import BEST, Role, has_role, key, matches
from steadyrank.spelling import option

HEAD_ROWS = 40
"""How many rows are enough to find the header."""

# Perseus and QIIME 2 give their columns' types in rows of #!{Type} and #q2:types.
_REMARK = re.compile(r"#([#\s]|!\{|q2:|$)|```|sep=.?$")
_ALSO_GENES = ("RANK", "SET", "HR")
_ABOUT_NAMES = re.compile(r"(\b|_)(genes?|features?|probes?|symbols?|ids?|names?|samples?)(\b|_)", re.I)


class Row(NamedTuple):
    line: int
    cells: list[str]


class Start(NamedTuple):
    header: Row | None
    line: int
    """Where the data begin."""


def is_comment(first: str, alone: bool) -> bool:
    """Whether a row that starts with this cell is a comment. In a row that is whole, #1 is a name."""
    if _REMARK.match(first):
        return True
    return alone and first.startswith("#") and not re.fullmatch(SPREADSHEET_ERROR, first)


def is_data(row: Row) -> bool:
    return not is_comment(row.cells[0], not any(row.cells[1:]))


def reach(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def known_names(row: Sequence[str]) -> int:
    """How many cells are known column names. T and F may as well be genes, and S1 a sample."""
    names = row[1:200] if row and row[0] in _ALSO_GENES else row[:200]
    return sum(len(key(cell)) > 1 and not cell[-1].isdigit() and bool(matches(cell)) for cell in names)


def heads_names(cell: str) -> bool:
    """Whether a column with this heading holds names: gene, top_genes, Probe ID."""
    return has_role(cell, Role.FEATURE, Role.SAMPLE, Role.RUN) or bool(_ABOUT_NAMES.search(cell))


def find_start(source: str, head: list[Row], header: str | None) -> Start:
    """The header and the first line of data, from the first rows that are not empty.

    `header` is the user's option, or None where there is no such option.
    """
    rows = list(filter(is_data, head))
    if not rows:
        fix = " For a run that chose no feature, write just the header: feature." * (header is not None)
        raise InputError(f"{source} is empty.\nWrite it again.{fix}")
    if header == "no":
        return Start(None, rows[0].line)
    described = len(list(itertools.takewhile(lambda row: row.cells[0].startswith("#"), rows)))
    if 1 < described < len(rows) and not _has_number(rows[described].cells):
        rows = rows[described:]  # cBioPortal describes its columns in several rows above their names.
    rows = _from_best_header(_without_titles(source, rows, header is not None))
    line, first = rows[0]
    if header == "yes" or _is_header(first, rows[1].cells if len(rows) > 1 else []):
        return Start(Row(line, [first[0].removeprefix("#"), *first[1:]]), line + 1)
    for above in (row for row in head if row.line == line - 1 and not is_data(row)):
        names = [above.cells[0].lstrip("# "), *above.cells[1:]]  # NumPy writes its header as a comment
        names = names if len(names) == len(first) else " ".join(names).split()
        if known_names(names) and len(names) == len(first) > 1:
            return Start(Row(above.line, names), line)
    return Start(None, line)


def _without_titles(source: str, rows: list[Row], settable: bool) -> list[Row]:
    """Skip the first rows that are at most half as wide as the table."""
    if _heads_row_names(rows[0].cells, [row.cells for row in rows[1:]]):
        return rows
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    spans = [reach(row.cells) - margin for row in rows]
    headed = (span for span, row in zip(spans, rows, strict=True) if span > 1 and known_names(row.cells) > 1)
    width = max(median_high(spans), next(headed, 0))
    if width == 1:
        return rows[_list_titles(source, [row.cells[margin] for row in rows], settable) :]
    first = next(at for at, span in enumerate(spans) if 2 * span > width)
    if first and width == 2 and _is_short_header(rows[first - 1], rows[first]):
        first -= 1
    return rows[first:]


def _heads_row_names(first: list[str], below: list[list[str]]) -> bool:
    """Whether this is R's short header for one known score, whose cells may well be empty."""
    is_score = len(first) == known_names(first) == 1 and has_role(first[0], *BEST)
    return is_score and bool(below) and all(len(row) == 2 and not known_names(row[1:]) for row in below)


def _list_titles(source: str, lines: list[str], settable: bool) -> int:
    """Above names that have no spaces, lines of several words are titles."""
    titles = list(itertools.takewhile(lambda line: " " in line, lines))
    rest = lines[len(titles) :]
    if not titles or len(rest) <= len(titles) or any(" " in line for line in rest):
        return 0
    if len(titles) > 1 or not heads_names(titles[0]):
        fix = f"give {option('header', 'no')}" if settable else "move it down, below a name with no space"
        notes.note(f"{source}: {quoted(titles)} is read as a title. If it is a name, {fix}.")
    return len(titles)


def _is_short_header(row: Row, below: Row) -> bool:
    """Whether one cell above two is R's header for a column with row names, and not a title."""
    if below.line != row.line + 1 or not below.cells[0] or known_names(below.cells) > known_names(row.cells):
        return False
    return bool(matches(row.cells[0])) or (len(row.cells) == 1 and " " not in row.cells[0])


def _from_best_header(rows: list[Row]) -> list[Row]:
    """Skip export details and group names that are as wide as the table."""

    def merit(row: Row) -> tuple[int, int, int]:
        named = sum(bool(matches(cell)) for cell in row.cells[:20])
        return known_names(row.cells), sum(map(bool, row.cells[1:])), named

    best, numeric = 0, any(_has_number(row.cells) for row in rows[1:][-3:])
    for at, row in enumerate(rows[1:12], start=1):
        if known_names(rows[best].cells) > 1:
            break
        if _has_number(row.cells) or any(cell and is_missing(cell) for cell in row.cells):
            continue
        if merit(row) <= merit(rows[best]) or _gives_classes(row.cells, rows[best].cells):
            continue
        after_gap = row.line > rows[at - 1].line + 1 and (numeric or known_names(row.cells))
        if after_gap or known_names(row.cells) > 1 or (numeric and at == best + 1):
            best = at
    return rows[best:]


def _gives_classes(row: list[str], above: list[str]) -> bool:
    """Whether words that repeat stand below names that do not, as the samples' classes do."""
    is_distinct = len(set(above[1:])) == len(above) - 1 > 2
    return is_distinct and len(set(row[1:])) < len(row) - 1 and not known_names(row[1:])


def _has_number(row: Sequence[str]) -> bool:
    return any(map(is_number, row))


def _is_header(first: list[str], below: list[str]) -> bool:
    if _heads_row_names(first, [below]):
        return True
    filled, under = ([at for at, cell in enumerate(row) if cell] for row in (first, below))
    if filled == [1] and not below and matches(first[1]):  # R's empty table of one column
        return True
    if len(filled) == 1 and under in (filled, []):
        return _heads_a_list(first[filled[0]], below[under[0]] if under else "")
    if not _has_number(first):
        return len(filled) == 1 or not all(is_missing(first[at]) for at in filled[1:])
    if under and under[0] < filled[0]:  # numbered columns beside an empty corner
        return True
    if known_names(first) or len(below) == len(first) + 1:
        return True
    if all(is_number(first[at]) for at in filled):
        return not _has_number(below)
    pairs = zip(first, below, strict=False)
    return sum(is_number(cell) and not is_number(name) and not is_missing(name) for name, cell in pairs) > 1


def _heads_a_list(first: str, second: str) -> bool:
    if first in ("x", "V1"):  # what R calls a column with no name
        return second not in ("y", "V2")
    if has_role(first, Role.FEATURE, Role.SAMPLE):
        return True
    if is_number(second) or not second:
        return known_names([first]) > 0 and has_role(first, *BEST)
    if first == "0":  # and what pandas calls it
        return True
    return heads_names(first) and not heads_names(second) and not first[-1].isdigit()
