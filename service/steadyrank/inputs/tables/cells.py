"""What counts as a number in a cell, and columns of text as numbers."""

import math
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pa.large_string()
_NOT_AVAILABLE = {"#n/a", "#nv", "#n/b", "#n/d", "#i/t", "#saknas!", "#puuttuu!"}  # in Excel's languages
MISSING = frozenset({"", "na", "n/a", "nan", "-nan", "null", "none", "<na>", "."}) | _NOT_AVAILABLE
"""What stands for no value in a column of numbers. In a column of names, only an empty cell does."""

TRUE = frozenset({"true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"})
FALSE = frozenset({"false", "falsch", "faux", "falso", "onwaar"})
SPREADSHEET_ERROR = r"#(?:NV|[A-ZН]/[A-ZД]|[¡¿]?[A-ZÀ-ÞА-Я/0]+[!?])"
"""#N/A, #NAME? and their like, in Excel's languages."""

_DIGITS = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_NUMBER = rf"[-+]?(?:{_DIGITS}|inf|infinity)"
_ANY_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+−]?\d+)?|[-+−]?inf(?:inity)?", re.IGNORECASE)


class CellError(Exception):
    """A cell with no safe reading. The table knows its line."""

    def __init__(self, place: int, cause: str, fix: str) -> None:
        self.place, self.cause, self.fix = place, cause, fix


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def flags(mask: pa.Array) -> NDArray[np.bool_]:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def matching(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(cells, pattern))


def as_text(cells: pa.Array) -> pa.Array:
    """The cells as text without surrounding spaces: "" for no value, and "7157" for 7157.0."""
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        distinct, codes = np.unique(values, return_inverse=True)
        return pa.array([text_of(each) for each in distinct.tolist()], TEXT).take(codes)
    return pc.utf8_trim(cells.cast(TEXT).fill_null(""), " \t\r\n\xa0\u200b\u3000\ufeff")


def text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else str(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_numbers(cells: pa.Array, semicolons: bool = False) -> NDArray[np.float64]:
    """The cells as numbers, with NaN for no value. `semicolons` marks a file where commas are decimal."""
    if not semicolons:
        with suppress(pa.ArrowInvalid):
            return _floats(cells)
    text = pc.ascii_lower(as_text(cells))
    text = pc.if_else(pc.is_in(text, pa.array(sorted(MISSING), TEXT)), pa.scalar(None, TEXT), text)
    if not semicolons:
        with suppress(pa.ArrowInvalid):
            return _floats(text)
    text = pc.replace_substring(text, "−", "-")
    _check_separators(text, semicolons)
    text = pc.replace_substring(text, ",", ".")
    if (bad := flags(pc.invert(pc.match_substring_regex(text, f"^{_NUMBER}$")))).any():
        fix = "Write it as a plain number, or leave the cell empty if it has no value."
        raise CellError(int(bad.argmax()), "is not a number", fix)
    return _floats(text)


def _floats(cells: pa.Array) -> NDArray[np.float64]:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _check_separators(text: pa.Array, semicolons: bool) -> None:
    """Refuse 1,234 and 1.234 where they may mean either a thousand or one."""
    commas, points = flags(pc.match_substring(text, ",")), flags(pc.match_substring(text, "."))
    fix = "Save the numbers with decimal points and no thousands separators."
    if commas.any() and points.any():
        rarer = commas if commas.sum() <= points.sum() else points
        raise CellError(int(rarer.argmax()), "is among numbers with both commas and points", fix)
    doubtful = points if semicolons else commas
    if not doubtful.any():
        return
    grouped = matching(text, r"^[-+]?[1-9][0-9]{0,2}([.,][0-9]{3})+$")
    if grouped[doubtful].all() and (not semicolons or matching(text, r"^[0-9]{2,3}$").any()):
        raise CellError(int(doubtful.argmax()), "may have a decimal mark or a thousands separator", fix)
