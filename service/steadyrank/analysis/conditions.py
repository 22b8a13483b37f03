"""Reading --where: conditions on the sample sheet, such as lineage=B,age>=18. They are never run as code."""

import re
from collections.abc import Iterator, Sequence
from typing import cast

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, UsageError, quoted, unknown
from steadyrank.inputs.tables.name_columns import cleaned
from steadyrank.model.question import Condition, Sign
from steadyrank.model.sheet import ColumnType, Sheet, as_cell
from steadyrank.spelling import option

_SIGN = re.compile("!=|<=|>=|==|=|<|>")
_LISTED = 30
_MOST_COMMAS = 5
"""In a level that holds a sign too."""


def conditions_in(given: Sequence[str], sheet: Sheet) -> tuple[Condition, ...]:
    """They come sorted, with each value spelt as the sheet has it."""
    if sum(len(_SIGN.findall(text)) for text in given) > limits.CONDITIONS:
        raise LimitError(
            f"{option('where')} has more than {limits.CONDITIONS:,} conditions, which is the limit."
        )
    return tuple(sorted({_checked(each, sheet) for text in given for each in _parted(text, sheet)}))


def column_in(sheet: Sheet, name: str) -> str:
    """The column of that name or, failing that, the only one that differs from it in letter case."""
    alike = [each for each in sheet if each.casefold() == name.strip().casefold()]
    if name.strip() not in sheet and len(alike) != 1:
        raise unknown("sample sheet column", name.strip(), sheet)
    return name.strip() if name.strip() in sheet else alike[0]


def level_in(column: str, levels: Sequence[str], given: str) -> str:
    """The level that is meant. Quotation marks, 1.0 for 1 and true for TRUE make no difference."""
    given = cleaned(given)
    readings = [
        given,
        given.strip("\"'"),
        *(each for each in levels if each.upper() == given.upper() in ("TRUE", "FALSE")),
    ]
    if given and ColumnType.of([given]).kind == "number":
        readings.append(as_cell(float(given)))
    if (level := next((each for each in readings if each in levels), None)) is None:
        parts = [each.strip() for each in given.split(",")]
        either = option("where", ",".join(f"{column}={each}" for each in parts))
        raise InputError(
            f"No sample has {quoted([given])} in the column {quoted([column])}.\n"
            f"Its levels are {quoted(levels, _LISTED) or 'none'}."
            + f" For any of several, give {either}."
            * set(parts).issubset(levels)
        )
    return level


def levels_in(sheet: Sheet, column: str) -> list[str]:
    """The labels that occur in a column: numbers by their size, and others as `Sheet.levels` has them."""
    if sheet.kind(column) == "number":
        return sorted(set(sheet.labels(column)) - {""}, key=float)
    return sheet.levels(column)


def split_at_sign(text: str, sheet: Sheet) -> tuple[str, str, str] | None:
    """The column, the sign and the value. A column's name may hold such a sign itself."""
    splits = [(text[: each.start()].strip(), each[0], text[each.end() :]) for each in _SIGN.finditer(text)]
    return next((each for each in reversed(splits) if each[0] in sheet), splits[0] if splits else None)


def _parted(text: str, sheet: Sheet) -> Iterator[str]:
    """A comma starts another condition only before a sign, and not inside a level that the sheet has."""

    def is_whole(condition: str) -> bool:
        column, _, value = split_at_sign(condition, sheet) or ("", "", "")
        return column in sheet and cleaned(value) in sheet[column]

    parts = [each for each in text.split(",") if each.strip()]
    while parts:
        ends = range(2, min(len(parts), _MOST_COMMAS + 1) + 1)
        end = max((each for each in ends if is_whole(",".join(parts[:each]))), default=1)
        while end < len(parts) and not _SIGN.search(parts[end]):
            end += 1
        yield ",".join(parts[:end])
        parts = parts[end:]


def _checked(text: str, sheet: Sheet) -> Condition:
    if (found := split_at_sign(text, sheet)) is None:
        raise UsageError(
            f"{quoted([text])} is no condition.\nGive a column, a sign and a value, as in "
            f"{option('where', 'lineage=B,age>=18')}."
        )
    column, sign, value = (
        column_in(sheet, found[0]),
        cast(Sign, found[1].replace("==", "=")),
        found[2].strip(),
    )
    if sign in ("=", "!="):
        return Condition(column, sign, level_in(column, levels_in(sheet, column), value))
    if ColumnType.of([value]).kind != "number":
        raise UsageError(f"In {quoted([text])}, {sign} takes a number, and {quoted([value])} is none.")
    return Condition(column, sign, as_cell(float(value)))
