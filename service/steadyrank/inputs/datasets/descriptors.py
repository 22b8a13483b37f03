"""The columns or rows of a matrix that describe its samples, such as their class, batch and age."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.table import Table
from steadyrank.model.column_names import A_BATCH

_USUAL = re.compile(
    r"age(years?|atdiagnosis)?|sex|gender|bmi|idx|index|(run|injection)?order|visit|time(point)?|day"
)
_COMPARED = 50
_FEWEST_FEATURES = 10
_MOST = 500


def in_columns(table: Table, anchors: Collection[int], is_own: bool) -> set[int]:
    """Of a matrix with a row for each sample."""
    return _at_the_edges(table.header, anchors, is_own, lambda at: table.text(at)[:_COMPARED].to_pylist())


def in_rows(table: Table, names: Sequence[str], columns: Sequence[int], anchors: Collection[int]) -> set[int]:
    """Of a matrix with a column for each sample. Without `anchors`, only words and usual names count."""
    return _at_the_edges(
        names, anchors, bool(anchors), lambda row: [table.cell(row, at) for at in columns[:_COMPARED]]
    )


def _at_the_edges(
    names: Sequence[str], anchors: Collection[int], is_own: bool, cells_of: Callable[[int], list[str]]
) -> set[int]:
    """Features stand together, and descriptors before or after them.

    The `anchors` are known to describe the samples, and so does all between them and the nearer edge. From
    there inwards, so does what holds words or has a usual name. Where the matrix `is_own` sheet, so does what
    is unlike the features: whole numbers among fractions, or a name that is off their pattern.
    """
    size = len(names)
    start = max((at + 1 for at in anchors if 2 * at < size - 1 or not at), default=0)
    stop = min((at for at in anchors if at >= start), default=size)
    if 2 * (stop - start) < size - len(anchors):  # An anchor stands among the features.
        start, stop = 0, size
    middle = range(start, stop, max((stop - start) // _COMPARED, 1)) if is_own else range(0)
    kinds = Counter(_kind(cells_of(at)) for at in middle)
    shapes = Counter(_shape(names[at]) for at in middle)
    pattern = [shape for shape, count in shapes.items() if "#" in shape and count >= 0.8 * len(middle)]

    def describes(at: int) -> bool:
        if at in anchors or _USUAL.fullmatch(key(names[at])) or A_BATCH.fullmatch(names[at]):
            return True
        kind = _kind(cells_of(at))
        is_whole = kind == "whole" and kinds["fractions"] > 4 * kinds["whole"]
        is_unlike = is_whole or (
            bool(pattern) and _shape(names[at]) not in pattern and not re.search(r"\d", names[at])
        )
        return kind == "words" or (len(middle) >= _FEWEST_FEATURES and is_unlike)

    found = {*anchors, *range(start), *range(stop, size)}
    for edge in (range(start, stop)[:_MOST], range(start, stop)[::-1][:_MOST]):
        if len(own := list(takewhile(describes, edge))) < len(edge):  # Otherwise those are the features.
            found.update(own)
    return found


def _kind(texts: list[str]) -> str:
    filled = [text for text in texts if not cells.is_missing(text)]
    if 2 * sum(map(cells.is_number, filled)) < len(filled):
        return "words"
    if len(set(filled)) < 2:
        return "constant"
    return "whole" if all(re.fullmatch(r"-?\d+([.,]0)?", text) for text in filled) else "fractions"


def _shape(name: str) -> str:
    return re.sub(r"\d+(\.\d+)?", "#", name)
