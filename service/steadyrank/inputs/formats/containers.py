"""Any source as a table or a plain value. The kind of file is told by its first bytes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from steadyrank.errors import InputError
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.delimited import as_utf8, read_text
from steadyrank.inputs.formats.frames import as_table, read_parquet
from steadyrank.inputs.formats.rds import read_rds
from steadyrank.inputs.formats.workbook import ZIP, read_workbook
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import (
    SOURCE_TYPES,
    Source,
    Upload,
    content_of,
    extension,
    fixed_limit,
    label,
)
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import command

_RDS = re.compile(rb"X\n\0\0\0|B\n[\2\3]\0|A\r?\n[23]\r?\n\d{6}\r?\n")
_UNREAD = {
    rb"\xd0\xcf\x11\xe0": "is an .xls workbook, or one with a password.\nSave it as plain xlsx or CSV.",
    rb"RD[XAB][23]\n": "is an R workspace, written by save().\nWrite the one object with saveRDS().",
    rb"\x89HDF": "is an HDF5 file.\nWrite the table as CSV or Parquet.",
    rb"%PDF-|\x89PNG|(?i:\s*<(!doctype|html|\?xml))": "is a document or a picture.\nGive the table itself.",
    rb'\s*(\{\s*"|\[\s*["{\[])': "is JSON.\nWrite the table as CSV.",
}


def load(source: Source, reading: Reading, columns: str = "auto", *, settable: bool = False) -> Any:
    """A `Table`, or what a workbook, an .rds file or one of GSEA's formats holds.

    Messages name the options for sheets and headers only where they are `settable` by the user.
    """
    with _within_limit(source, reading) as allowed:
        return _load(label(source), content_of(source, allowed.max_bytes), allowed, columns, settable)


def unpacked(source: Source, reading: Reading) -> Upload:
    """The source's bytes, for a reader that looks at them before it calls `load`."""
    with _within_limit(source, reading) as allowed:
        content = content_of(source, allowed.max_bytes)
    return Upload(label(source), content, source.max_bytes if isinstance(source, Upload) else None)


@contextmanager
def _within_limit(source: Source, reading: Reading) -> Iterator[Reading]:
    if not isinstance(source, Upload) or source.max_bytes is None or source.max_bytes > reading.max_bytes:
        yield reading
        return
    with fixed_limit(f"That is the service's limit ({command('serve', max_bytes=source.max_bytes)})."):
        yield replace(reading, max_bytes=source.max_bytes)


def _load(name: str, content: bytes, reading: Reading, columns: str, settable: bool) -> Any:
    if content.startswith(ZIP):
        return read_workbook(name, content, reading, settable)
    if content.startswith(b"PAR1\x15"):  # PAR1 alone is a gene
        return read_parquet(name, content, reading.max_bytes)
    if _RDS.match(content):
        return read_rds(name, content, reading.max_bytes)
    for magic, what in _UNREAD.items():
        if re.match(magic, content[:200]):
            raise InputError(f"{name} {what}")
    content = as_utf8(content)
    if b"\0" in content[:8] or content.count(b"\0", 0, 1000) > 20:
        raise InputError(f"{name} is not text, nor an xlsx, Parquet or .rds file.\nSave it as one of those.")
    if extension(name) == ".gmt":
        return gsea.read_gmt(name, content)
    if gsea.GCT.match(content):
        return gsea.read_gct(name, content)
    if extension(name) == ".cls" or gsea.CLS.match(content):
        return gsea.read_cls(name, content)
    return read_text(name, content, reading.header if settable else None, columns)


def contents(given: object, what: str, reading: Reading, columns: str = "auto") -> tuple[str, Any]:
    """What to call a source or a value, and what it holds."""
    if isinstance(given, SOURCE_TYPES):
        return label(given), load(given, reading, columns)
    return what, given


def table_of(source: str, value: object) -> Table:
    """The value as a table whose rows are all whole."""
    if isinstance(value, gsea.GeneSets | gsea.Classes):
        raise InputError(
            f"{source} holds {value.what}, where a table is needed.\nCheck that it is the right file."
        )
    return as_table(source, value).whole()
