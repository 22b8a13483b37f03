"""Columns of names: which column holds the features, and whether its names can be trusted."""

import datetime
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.annotated_ids import marker_columns
from steadyrank.inputs.tables.known_columns import BEST, Role, has_role, with_role
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.model.names import checked_name

INTERCEPTS = ("(Intercept)", "X.Intercept.", "Intercept", "intercept", "const")
"""What R, scikit-learn's users and statsmodels call a model's constant term."""
_MONTH = (
    "(?:jan|feb|mar|mars|mär|mrz|mrt|maalis|apr|may|mai|jun|jul|aug|sep|sept|set|syys|wrz"
    "|oct|okt|ott|out|nov|dec|déc|dez|dic|des|joulu|gru|мар|сен|окт|дек)"
)
_DAMAGED = re.compile(
    rf"(?i:\d\d?(?:[-/ ]|\. ?){_MONTH}\.?(?:[-/ ]\d\d(?:\d\d)?)?)"
    r"|(?:Mar|Sep|Dec|Oct|Feb|Apr|Nov)-(?:0\d|1[0-4])"
    r"|\d{4}-\d\d-\d\d(?:[ T]00:00:00)?|\d\d?/\d\d?/(?:\d\d)?\d\d|\d\d\.\d\d\.\d{4}"
    r"|\d\d?[月월] ?\d\d?[日일]|\d[.,]\d+[Ee]\+\d\d"
    rf"|{cells.SPREADSHEET_ERROR}"
)
_UNUSUAL = r"[^ -~]|^[ `'#(]| $|^(NA)?$|^[0-9]+[-/., ]|^[A-Z][a-z][a-z]-[0-9]"
_LIKELY_ONE_RUN = 100_000
_QUOTING = re.compile(r"^`(.+)`$|^'([-=+@].*)$")
_SPREADSHEET_DAY_ZERO = datetime.date(1899, 12, 30)


@dataclass(frozen=True)
class Names:
    """A column as distinct names, and which of them each row has."""

    distinct: NDArray[np.object_]
    codes: NDArray[np.integer]
    special: Mapping[str, int] = field(default_factory=dict)
    """The codes of the unusual names, among them the empty one, NA and the intercept."""

    def of(self, rows: Rows | slice = slice(None)) -> NDArray[np.object_]:
        return self.distinct[self.codes[rows]]

    def groups(self) -> dict[str, Rows]:
        order = np.argsort(self.codes, kind="stable")
        ends = np.cumsum(np.bincount(self.codes))
        return dict(zip(self.distinct, np.split(order, ends[:-1]), strict=False))


def names_in(table: Table, column: int, kind: str = "feature", *, gaps: bool = False) -> Names:
    """The column's names, cleaned and checked. With `gaps`, a cell may be empty, and its name is ""."""
    texts, names = _encoded(table, column, kind)
    distinct, unusual = names.distinct, _unusual(texts)
    unusual |= cells.flags(pc.is_in(texts, pa.array(INTERCEPTS, cells.TEXT)))
    changed, damaged = False, []
    for code in np.flatnonzero(unusual).tolist():
        name = cleaned(distinct[code])
        changed, distinct[code] = changed or name != distinct[code], name
        if kind == "feature" and is_damaged(name):
            damaged.append(code)
        try:
            if name or not gaps:
                checked_name(kind, name)
        except InputError as error:
            if not name:
                raise nameless(table, column, kind, np.flatnonzero(names.codes == code)) from None
            raise type(error)(f"{table.place(np.flatnonzero(names.codes == code))}: {error}") from None
    if kind == "feature" and (damaged := damaged or _day_numbers(texts)):
        raise table.error(
            f"a spreadsheet has turned names into dates, numbers or errors: {quoted(distinct[damaged])}",
            "Export the table again from its source: 1-Mar may have been MARCH1 or MARC1.",
            np.flatnonzero(np.isin(names.codes, damaged)),
        )
    codes, looked_at = names.codes, np.flatnonzero(unusual)
    if changed:
        merged, distinct = pd.factorize(distinct)
        codes, looked_at = merged[codes], merged[looked_at]
    special = dict(zip(distinct[looked_at], looked_at.tolist(), strict=True))
    return Names(distinct, codes, special)


class Vocabulary:
    """The features of the last table read. Most tables of one call name the same ones, in another order."""

    def __init__(self) -> None:
        self._last: tuple[pa.Array, Names] | None = None

    def features_in(self, table: Table, column: int) -> Names:
        """As `names_in`, but names that were seen before are neither checked nor made again."""
        texts = table.columns[column]
        if self._last is not None and texts.type == self._last[0].type and len(texts) == len(self._last[0]):
            places = pc.index_in(texts, self._last[0])
            if not places.null_count:
                return replace(self._last[1], codes=self._last[1].codes[places.to_numpy()])
        self._last = texts, names_in(table, column, gaps=True)
        return self._last[1]


def _encoded(table: Table, column: int, kind: str) -> tuple[pa.Array, Names]:
    """The column's distinct texts as they stand, for Arrow and for Python."""
    texts = table.columns[column]
    texts = texts if texts.type == cells.TEXT and not texts.null_count else table.text(column)
    most = {"run": limits.RUNS, "sample": limits.SAMPLES}.get(kind, limits.FEATURES)
    if len(texts) <= min(most, _LIKELY_ONE_RUN):
        # Python keeps the hashes that this takes, and the store needs them next.
        every = texts.to_numpy(zero_copy_only=False, writable=True)
        if len(set(every.tolist())) == len(every):
            return texts, Names(every, np.arange(len(every)))
    encoded = texts.dictionary_encode()
    codes = encoded.indices.to_numpy()
    if len(encoded.dictionary) > most:
        raise too_many(table, codes, kind, most)
    return encoded.dictionary, Names(encoded.dictionary.to_numpy(zero_copy_only=False, writable=True), codes)


def check_run_count(count: int, what: str) -> None:
    if count > limits.RUNS:
        raise LimitError(
            f"{what}: there are more than {limits.RUNS:,} runs, which is the limit of an experiment.\n"
            "Check that these are runs, or share them out among several experiments."
        )


def too_many(table: Table, codes: NDArray[np.integer], kind: str, most: int) -> LimitError:
    return LimitError(
        f"{table.place([int((codes == most).argmax())])}: there are more than {most:,} {kind}s, "
        "which is the limit.\nCheck that the right column is read."
    )


def _unusual(texts: pa.Array) -> NDArray[np.bool_]:
    """Marks every name that may need cleaning or be damaged, so that Python looks at no other."""
    sizes = pc.binary_length(texts).to_numpy()
    if not sizes.any():
        return sizes == 0
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    raw = np.frombuffer(data, np.uint8)[ends[0] : ends[-1]]
    starts = ends[:-1] - ends[0]
    if raw.min() <= ord(" ") or raw.max() > ord("~"):
        return cells.matching(texts, _UNUSUAL) | (sizes > limits.NAME_LENGTH)
    # With no spaces or other scripts about, a few bytes tell which names are worth the pattern's time.
    first, fourth = raw.take(starts, mode="clip"), raw.take(starts + 3, mode="clip")
    doubtful = np.flatnonzero((first < ord("A")) | (first == ord("`")) | (fourth == ord("-")) | (sizes < 3))
    unusual = sizes > limits.NAME_LENGTH
    unusual[doubtful] |= cells.matching(texts.take(doubtful), _UNUSUAL)
    return unusual


def is_damaged(name: str) -> bool:
    """Whether a spreadsheet has turned the name into a date, a number or an error."""
    return _DAMAGED.fullmatch(name) is not None


def cleaned(name: str) -> str:
    """Without surrounding spaces, R's backticks or a spreadsheet's apostrophe, and with accents composed."""
    if name.isascii() and "`" not in name and "'" not in name:
        return name.strip()
    name = unicodedata.normalize("NFC", name).strip().strip("\u200b\ufeff")
    return _QUOTING.sub(lambda found: found[1] or found[2], name).strip()


def nameless(table: Table, column: int, kind: str, rows: Rows, ways_out: str = "") -> InputError:
    fix = f"Fill in the name, or remove the row. {ways_out}".strip()
    if table.unit == "row" and table.columns[column].null_count:
        fix += " If it is the gene NA, the table was read with that name taken for a missing value."
    return table.error(f"the {kind} name in {table.listed([column])} is missing", fix, rows)


def _day_numbers(names: pa.Array) -> list[int]:
    """The few numbers among symbols, if each is how a spreadsheet stores a date such as 2-Sep."""
    codes = np.flatnonzero(cells.flags(pc.ascii_is_decimal(names)))
    if not 0 < len(codes) <= min(40, len(names) // 4):
        return []
    for text in names.take(codes).to_pylist():
        if len(text) != 5 or not 36526 <= int(text) <= 51000:
            return []
        day = _SPREADSHEET_DAY_ZERO + datetime.timedelta(int(text))
        if day.month not in (3, 9, 12) or day.day > 15:
            return []
    return codes.tolist()


def labels_in(table: Table, column: int, kind: str, *, gaps: bool = False) -> Names:
    """Names that group rows. One stray spelling of a common label would make a group of its own."""
    names = names_in(table, column, kind, gaps=gaps)
    for stray, usual in stray_spellings(names):
        raise table.error(
            f"the {kind} {quoted([names.distinct[stray]])} is {quoted([usual])} elsewhere",
            "Spell them alike, or make them clearly differ.",
            np.flatnonzero(names.codes == stray),
        )
    return names


def stray_spellings(names: Names) -> list[tuple[int, str]]:
    """The codes that one row has, where several have nearly the same name, each with that name."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold().rstrip(".")

    counts = np.bincount(names.codes, minlength=len(names.distinct))
    if not (counts == 1).any():
        return []
    common = {folded(name): name for name in names.distinct[counts > 1] if name}
    lone = np.flatnonzero(counts == 1).tolist() if common else []
    return [(code, common[near]) for code in lone if (near := folded(names.distinct[code])) in common]


def header_as_column(table: Table, columns: list[int]) -> Table:
    """Some headings as a table's one column, whose messages give their columns' numbers."""
    header = pa.array([table.header[column] for column in columns], cells.TEXT)
    return replace(table, header=["the header"], columns=[header], lines=np.array(columns) + 1, unit="column")


def header_as_names(table: Table, columns: list[int], kind: str) -> list[str]:
    """The names of columns that are themselves runs, samples or features."""
    turned = header_as_column(table, columns)
    return once_each(turned, names_in(turned, 0, kind), kind, "Rename or remove one of the columns.")


def once_each(table: Table, names: Names, kind: str, fix: str) -> list[str]:
    if len(names.distinct) < len(names.codes):
        raise repeated(table, names, np.arange(len(table)), kind, fix)
    return names.distinct.tolist()


def repeated(table: Table, names: Names, rows: Rows, kind: str, fix: str) -> InputError:
    """The error for rows among which a name appears more than once."""
    codes = names.codes[rows]
    again = pd.unique(codes[pd.Index(codes).duplicated()])
    at = rows[codes == again[0]]
    times = "twice" if len(at) == 2 else f"{len(at):,} times"
    others = f", and {len(again) - 1:,} more are repeated too" * (len(again) > 1)
    return table.error(f"{kind} {quoted([names.distinct[again[0]]])} appears {times}{others}", fix, at)


def feature_column(table: Table, taken: set[int], grouped: bool = False, by_gene: bool = False) -> int | None:
    """The column that names the features, if any does.

    `grouped` rows have row names of no use. `by_gene` takes genes even where they annotate SNPs or probes.
    """
    free = [at for at in range(len(table.header)) if at not in taken]
    if len(free) == len(table.header) == 1:
        return 0
    row_names = [at for at in free if table.is_row_names(at)]
    worded = [at for at in row_names if at in table.textual]
    named = [at for at in with_role(table.header, Role.FEATURE) if at not in taken]
    named = [at for at in named if at in table.textual or at in table.numeric or len(table) < 2]
    named = [at for at in named if not table.is_counting(at)] or named
    if worded and not (named and (grouped or _made_unique(table, worded[0], named[0]))):
        return worded[0]
    if named:  # numbers as row names are no row numbers if a column of ids repeats them
        ids = [at for at in named if any(table.text(at).equals(table.text(each)) for each in row_names[:1])]
        chosen = [*ids, *named][0]
        markers = [] if by_gene else marker_columns(table, taken, chosen)
        return next(
            (at for at in markers if at < chosen or table.variety(at) > table.variety(chosen)), chosen
        )
    words = [
        at
        for at in table.textual
        if at not in taken and not has_role(table.header[at], *BEST, Role.DIRECTION)
    ]
    varied = [at for at in words if grouped or 2 * table.variety(at) > len(table)]
    if varied:
        return varied[0]
    for at in row_names:
        if at not in table.numeric or (not table.is_counting(at) and table.is_integers(at)):
            return at
        if at == 0 and not table.is_integers(at) and table.variety(at) == len(table):  # m/z values
            return at
    if words:
        return words[0]
    first = next((at for at in free if at not in row_names), None)
    if first is None or first in table.flags or has_role(table.header[first], *BEST):
        return None
    return (
        first
        if first not in table.numeric or (table.is_integers(first) and not table.is_counting(first))
        else None
    )


def _made_unique(table: Table, row_names: int, column: int) -> bool:
    """Whether the row names are the column's names with numbers added, as in Seurat's CD3D.1."""
    pairs = zip(table.text(row_names).to_pylist(), table.text(column).to_pylist(), strict=True)
    return all(
        name and row.startswith(name) and re.fullmatch(r"\.*\d*", row[len(name) :]) for row, name in pairs
    )
