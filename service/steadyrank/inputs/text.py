"""Delimited text. Arrow splits the lines that are regular, and the csv module those that are not."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from steadyrank.errors import InputError
from steadyrank.inputs import cells, grid
from steadyrank.inputs.columns import Role, are_numbered, has_role
from steadyrank.inputs.grid import Row
from steadyrank.inputs.table import Table

_NO_SEPARATOR = "\x1f"
_HEAD_BYTES = 1 << 20
_BLOCK = 1 << 28


def as_utf8(source: str, content: bytes) -> bytes:
    """The text in UTF-8, with plain line ends."""
    if not content.isascii():
        from charset_normalizer import from_bytes

        # With one character to judge by, the first of Excel's encodings that can decode the file is taken.
        found = from_bytes(
            content, 1, 1, 1.0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
        ).best()
        content = b"\0" if found is None else str(found).encode()
    if b"\0" in content[:8] or content.count(b"\0", 0, 1000) > 20:
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252, nor an xlsx, Parquet or .rds file.\n"
            "Save it as one of those."
        )
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def read_text(source: str, content: bytes, header: str = "auto", columns: str = "auto") -> Table:
    """The table in UTF-8 text. `columns` is "one" or "several" where the caller knows."""
    lines = _first_lines(content)
    separator = _separator(
        [line for line in lines if not grid.is_comment([line.strip('"'), "more"])], columns
    )
    head = _head(rows_of(source, content, separator))
    start = grid.find_start(source, head, header)
    body = [row for row in head if row.line >= start.line and not grid.is_comment(row.cells)]
    names = grid.header_names(start, body)
    shell = Table(
        source, names, [], np.empty(0, np.intp), "line", start.header and start.header.line, separator == ";"
    )
    if separator == "," and start.header and len(names) > len(start.header.cells):
        _check_not_decimal_commas(shell, body)
    loose = f'{separator} "' if separator != " " else "  "
    if body and not any(loose in line or line.startswith(" ") for line in lines):
        if table := _regular(shell, content, separator, body[0].line):
            return grid.tidied(table)
    table = grid.gathered(
        shell, (row for row in rows_of(source, content, separator) if row.line >= start.line)
    )
    return table.whole() if separator == " " else table


def rows_of(source: str, content: bytes, separator: str) -> Iterator[Row]:
    """The rows that are not empty, with their line numbers."""
    record: list[str] = []

    def lines() -> Iterator[str]:
        for raw in io.BytesIO(content):
            line = raw.decode()
            if not record and line.startswith("#"):
                line = line.replace('"', "")
            record.append(line.strip() + "\n" if separator == " " else line)
            yield record[-1]

    number = 1
    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(record) > 1 or (row and row[-1].endswith("\n")):
                list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            if any(row := [cell.strip() for cell in row]):
                yield Row(number, row)
            number += len(record)
            record.clear()
    except csv.Error as error:
        raise InputError(
            f"{source}, line {number}: a quote is never closed, or a field is far too long.\n"
            "If the file was cut short, copy or write it again; else mend that line."
        ) from error


def _first_lines(content: bytes) -> list[str]:
    filled = (line for line in io.BytesIO(content) if line.strip(b" \t\n,;") and not line.startswith(b"#"))
    return [
        line[: _HEAD_BYTES // 16].decode(errors="ignore").rstrip("\n")
        for line in itertools.islice(filled, grid.HEAD_ROWS)
    ]


def _head(rows: Iterable[Row]) -> list[Row]:
    """The first rows, with the comments among them, but only a few of a very wide table."""
    head: list[Row] = []
    data = size = 0
    for row in rows:
        comment = grid.is_comment(row.cells)
        if comment and head and grid.is_comment(head[-1].cells):
            head.pop()
        head.append(row)
        data, size = data + (not comment), size + len(row.cells)
        if data >= grid.HEAD_ROWS or (size > 100_000 and data > 3):
            break
    return head


def _separator(lines: list[str], columns: str) -> str:
    if not lines:
        return _NO_SEPARATOR
    bare = [re.sub(r'"[^"]*"', "q", line) for line in lines]
    spaced = columns != "one" and _is_spaced(lines, bare, columns == "several")
    merits = {}
    for mark in "\t;,":
        counts = [line.count(mark) for line in bare]
        split = [count for count in counts if count]
        tail = counts[counts.index(split[0]) :] if split else []
        ragged = len(split) > 1 and tail == sorted(tail, reverse=True) and len(tail) + 3 > len(counts)
        decimal = mark == "," and spaced and not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in bare)
        if split and not decimal and (2 * len(split) > len(counts) or ragged or all(tail[-2:])):
            merits[mark] = (len(split), Counter(split).most_common(1)[0][1])
    if "\t" in merits:
        return "\t"
    if merits:
        # Among decimal commas, a semicolon is on every line that a comma is on.
        return (
            ";"
            if ";" in merits and merits[";"][0] >= merits.get(",", (0,))[0] and _even(bare, ";", merits)
            else max(merits, key=merits.__getitem__)
        )
    return " " if spaced else _NO_SEPARATOR


def _even(bare: list[str], mark: str, merits: dict[str, tuple[int, int]]) -> bool:
    return merits[mark][1] + 1 >= merits.get(",", (0, 0))[1]


def _is_spaced(lines: list[str], bare: list[str], expected: bool) -> bool:
    """Whether spaces separate fields, and are not just part of names such as "cell cycle"."""
    rows = [line.split() for line in bare]
    last = rows[len(rows) // 2 :]
    width, count = Counter(map(len, last)).most_common(1)[0]
    if width < 2 or count < len(last) - 1:
        return False
    numbers = sum(
        cells.is_number(row[-1]) or cells.is_missing(row[-1]) or _numbers_in(row) > 1 for row in last if row
    )
    named = len(rows[0]) == width and (grid.known_names(rows[0]) > 1 or are_numbered(rows[0]))
    return expected or named or 2 * numbers > len(last) or lines[-1].lstrip().startswith('"')


def _numbers_in(row: list[str]) -> int:
    return sum(map(cells.is_number, row[:20]))


def _check_not_decimal_commas(shell: Table, body: list[Row]) -> None:
    """``gene,score`` above ``TP53,0,5`` is not R's short header."""
    whole = all(re.fullmatch(r"-?\d+", row.cells[1]) for row in body if len(row.cells) > 1)
    if has_role(shell.header[1], Role.FEATURE) and whole:
        raise InputError(
            f"{shell.source}, line {body[0].line}: there is one field more than the header has, as if commas "
            "both separated fields and marked decimals.\nSave it with semicolons or tabs, or with decimal points."
        )


def _regular(shell: Table, content: bytes, separator: str, first: int) -> Table | None:
    """The table, if every line from the first is one whole row."""
    offset = 0
    for _ in range(first - 1):
        offset = content.index(b"\n", offset) + 1
    body = pa.py_buffer(content)[offset:]
    fields = [str(at) for at in range(len(shell.header))]
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(
                column_names=fields, use_threads=False, block_size=min(len(body) + 1, _BLOCK)
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(fields, cells.TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    raw = np.frombuffer(body, np.uint8)
    ends = sum(np.count_nonzero(raw[at : at + _HEAD_BYTES] == 10) for at in range(0, len(raw), _HEAD_BYTES))
    last_line = content[content.rfind(b"\n", 0, -1) + 1 :]
    if parsed.num_rows != ends + (not content.endswith(b"\n")) or last_line.count(b'"') % 2:
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in parsed.columns
    ]
    return replace(shell, columns=columns, lines=np.arange(first, first + parsed.num_rows))
