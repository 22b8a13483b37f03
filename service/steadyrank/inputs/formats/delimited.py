"""Delimited text. Arrow splits the lines that are regular, and the csv module those that are not.

Neither will do alone. Reading takes five times as long with the csv module, and Arrow can neither pad a
short row nor tell the line of a row that follows a quoted line break.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from steadyrank import limits, notes
from steadyrank.errors import InputError
from steadyrank.inputs.formats.separators import separator_of
from steadyrank.inputs.tables import cells, grid
from steadyrank.inputs.tables.header import HEAD_ROWS, Row, Start, find_start, is_comment, is_data, reach
from steadyrank.inputs.tables.known_columns import BEST, Role, has_role, is_run_name
from steadyrank.inputs.tables.name_columns import check_run_count
from steadyrank.inputs.tables.table import Table, check_width

_LINE_SAMPLE = 1 << 16
_CHUNK = 1 << 18
_BLOCK = 1 << 28
_ARROW_COLUMNS = 20_000  # Arrow's reader takes some 8 kB for each


def as_utf8(content: bytes) -> bytes:
    """The text in UTF-8, with plain line ends."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    return text.encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_text(source: str, content: bytes, header: str | None = None, columns: str = "auto") -> Table:
    """The table in UTF-8 text. `columns` is "one" or "several" where the caller knows."""
    if content == b'""\n':  # R's table with no columns, which topTable gives when nothing passes
        content = b"feature\n"
    content = _geo_table(source, content)
    lines = _first_lines(content)
    separator = separator_of(lines, columns)
    if separator in " \t" and content.startswith(b'"'):
        content = content.replace(b'\\"', b'""')  # how write.table escapes a quote
    head = _head(_rows(source, content, separator))
    start = find_start(source, head, header)
    body = [row for row in head if row.line >= start.line and is_data(row)]
    names = _header_names(start, body)
    if header is not None and len(names) > limits.RUNS:  # before a column is made for each
        check_run_count(sum(map(is_run_name, names)), source)
    header_line = start.header.line if start.header else None
    shell = Table(source, names, [], np.empty(0, np.intp), "line", header_line, separator == ";")
    if separator == "," and start.header and len(names) > len(start.header.cells):
        _check_not_decimal_commas(shell, body)
    if separator == " ":
        content = _single_spaced(content)
    # Arrow sees a quote only at the very start of a field.
    padded_quotes = separator != " " and any(f'{separator} "' in line or line[:2] == ' "' for line in lines)
    for_arrow = body and not padded_quotes and len(names) <= _ARROW_COLUMNS
    if for_arrow and (table := _regular(shell, content, separator, body[0].line)):
        return grid.tidied(table)
    rows = (row for row in _rows(source, content, separator) if row.line >= start.line)
    table = grid.gathered(shell, notes.progress(rows, f"Lines of {source}"))
    # Between spaces, an empty field leaves no trace, and shifts those after it.
    return table.whole() if separator == " " else table


def _geo_table(source: str, content: bytes) -> bytes:
    """Of a GEO series matrix, only the table, on its own lines. Any other text stays whole."""
    begin = re.match(rb'\s*"?!', content) and re.search(rb'(?m)^"?!series_matrix_table_begin.*', content)
    if not begin:
        return content
    end = content.rfind(b"!series_matrix_table_end")
    if end < begin.end():
        raise InputError(
            f"{source} has no line !series_matrix_table_end, so it was cut short.\nCopy it again."
        )
    return (
        b"\n" * content.count(b"\n", 0, begin.end()) + content[begin.end() : content.rfind(b"\n", 0, end) + 1]
    )


def _single_spaced(content: bytes) -> bytes:
    """Columns that spaces align, with one space between fields. Spaces in quotes stay."""
    parts, file = [], io.BytesIO(content)
    while lines := file.read(_CHUNK) + file.readline():
        raw = np.frombuffer(b"\n" + lines + b"\n", np.uint8)
        quotes = np.logical_xor.accumulate(raw == ord('"'))
        if quotes[raw == ord("\n")].any():
            return content
        gaps = (raw == ord(" ")) & ~quotes
        raw = raw[~(gaps & np.roll(gaps, 1))]
        parts.append(raw.tobytes().replace(b" \n", b"\n").replace(b"\n ", b"\n")[1:-1])
    return b"".join(parts)


def _header_names(start: Start, body: list[Row]) -> list[str]:
    """A name for each field. R leaves out the one above its row names."""
    if start.header is None:
        return [""] * len(body[0].cells)
    names = start.header.cells
    longer = [row for row in body if len(row.cells) == len(names) + 1]
    short = 2 * len(longer) >= len(body) and any(reach(row.cells) > reach(names) for row in longer)
    short = short or (len(names) == 1 and len(longer) == len(body) and has_role(names[0], *BEST))
    return ["", *names] if short and len(body[0].cells) > len(names) else names


def _rows(source: str, content: bytes, separator: str) -> Iterator[Row]:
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
            check_width(f"{source}, line {number}", len(row))
            if len(record) > 1 or record[0].count('"') % 2:
                list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            if any(row := [cell.strip() for cell in row]):
                yield Row(number, row)
            number += len(record)
            record.clear()
    except csv.Error as error:
        raise InputError(
            f"{source}, line {number}: a quote is never closed, or a field is far too long.\n{grid.MEND}"
        ) from error


def _first_lines(content: bytes) -> list[str]:
    lines = (line[:_LINE_SAMPLE].decode(errors="ignore").rstrip("\n") for line in io.BytesIO(content))
    filled = (line for line in lines if line.strip(' \t,;"') and not is_comment(line.strip('"'), alone=True))
    return list(itertools.islice(filled, HEAD_ROWS))


def _head(rows: Iterable[Row]) -> list[Row]:
    """The first rows, with the last of each block of comments. A few of a very wide table are enough."""
    head: list[Row] = []
    data = size = 0
    for row in rows:
        if head and not is_data(row) and not is_data(head[-1]):
            head.pop()
        head.append(row)
        data, size = data + is_data(row), size + len(row.cells)
        if data >= HEAD_ROWS or (size > 20_000 and data > 3):
            break
    return head


def _check_not_decimal_commas(shell: Table, body: list[Row]) -> None:
    """``gene,score`` above ``TP53,0,5`` is not R's short header."""
    whole = all(re.fullmatch(r"-?\d+", row.cells[1]) for row in body if len(row.cells) > 1)
    if has_role(shell.header[1], Role.FEATURE) and whole:
        raise InputError(
            f"{shell.source}, line {body[0].line}: there is one field more than the header has, as if "
            "commas both separated fields and marked decimals.\n"
            "Save it with semicolons or tabs, or with decimal points."
        )


def _regular(shell: Table, content: bytes, separator: str, first: int) -> Table | None:
    """The table, if every line from the first is one whole row, a comment or empty."""
    offset = 0
    for _ in range(first - 1):
        offset = content.index(b"\n", offset) + 1
    body = pa.py_buffer(content)[offset:]
    fields = [str(at) for at in range(len(shell.header))]
    skipped: list[int] = []

    def misfit(row: arrow_csv.InvalidRow) -> str:
        skipped.append(row.number - 1)
        idle = not row.text.strip() or is_comment(row.text, alone=row.actual_columns == 1)
        return "skip" if idle else "error"

    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(
                column_names=fields, use_threads=False, block_size=min(len(body) + 1, _BLOCK)
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=misfit),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(fields, cells.TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    raw = np.frombuffer(body, np.uint8)
    ends = sum(np.count_nonzero(raw[at : at + _CHUNK] == 10) for at in range(0, len(raw), _CHUNK))
    last_line = content[content.rfind(b"\n", 0, -1) + 1 :]
    if parsed.num_rows + len(skipped) != ends + (not content.endswith(b"\n")) or last_line.count(b'"') % 2:
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in parsed.columns
    ]
    lines = np.delete(np.arange(first, first + parsed.num_rows + len(skipped)), skipped)
    return replace(shell, columns=columns, lines=lines)
