"""What separates the fields of a text file.

csv.Sniffer wants as many separators on every line. R's short header, a title and ragged lists all break that.
"""

import re
from collections import Counter

from steadyrank.inputs.tables.cells import is_missing, is_number
from steadyrank.inputs.tables.header import known_names
from steadyrank.inputs.tables.known_columns import are_numbered

NONE = "\x1f"
"""A separator that no text has, for a file of one column."""

_QUOTED = re.compile(r'"[^"]*"')
_NOT_A_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


def separator_of(lines: list[str], columns: str) -> str:
    """From a file's first lines. `columns` is "one" or "several" where the caller knows, else "auto"."""
    bare = [_QUOTED.sub("_", line) for line in lines]
    if _lines_split_by("\t", lines, bare):
        return "\t"
    semicolons, commas = (_lines_split_by(mark, lines, bare) for mark in ";,")
    if commas == len(bare) > 1 and ";" not in bare[0] and len({line.count(",") for line in bare[1:]}) == 1:
        # Such semicolons are inside names, as in a lineage.
        semicolons *= bare[1].count(",") - bare[0].count(",") not in (0, 1)
    if semicolons and (semicolons >= commas or not _has_true_commas([line for line in bare if ";" in line])):
        return ";"
    if commas and _has_true_commas(bare):
        return ","
    if lines and columns != "one" and _is_spaced(lines, bare, columns == "several"):
        return " "
    return "," if commas else NONE


def _lines_split_by(mark: str, lines: list[str], bare: list[str]) -> int:
    """How many lines have the mark, or 0 if it seems to be part of a few names."""
    counts = [line.count(mark) for line in bare]
    split = [at for at, count in enumerate(counts) if count]
    if 2 * len(split) > len(counts):
        return len(split)
    ragged = len(split) > 1 and counts == sorted(counts, reverse=True)
    headed = any(known_names(lines[at].split(mark)) > 1 for at in split)
    return len(split) if ragged or headed else 0


def _has_true_commas(bare: list[str]) -> bool:
    return any(map(_NOT_A_DECIMAL_COMMA.search, bare))


def _is_spaced(lines: list[str], bare: list[str], expected: bool) -> bool:
    """Whether spaces separate fields, and are not just part of names such as "cell cycle"."""
    rows = [line.split() for line in bare]
    last = rows[len(rows) // 2 :]
    width, count = Counter(map(len, last)).most_common(1)[0]
    if width < 2 or count < len(last) - 1:
        return False
    if expected or lines[-1].lstrip().startswith('"'):
        return True
    if len(rows[0]) == width and len(rows) > 1 and (known_names(rows[0]) > 1 or are_numbered(rows[0])):
        return True
    numeric = [any(is_number(cell) or is_missing(cell) for cell in row[:20]) for row in last]
    return 2 * sum(numeric) > len(last)
