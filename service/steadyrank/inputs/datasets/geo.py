"""The sample sheet in the head of a GEO series matrix."""

import csv
import re

import numpy as np
import pyarrow as pa

from steadyrank.inputs.formats.delimited import as_utf8
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.table import Table

_LINE = re.compile(r"^!Sample_.*", re.MULTILINE)
_KEPT = {"geo_accession": "sample", "title": "title", "source_name_ch1": "source_name"}


def sheet_in(source: str, content: bytes) -> Table | None:
    """Each sample's title, source and characteristics. A cell such as "age: 53" names its own column."""
    head, found, _ = content[: 1 << 26].partition(b"!series_matrix_table_begin")
    rows = list(csv.reader(_LINE.findall(as_utf8(head).decode()), delimiter="\t")) if found else []
    lines = [(row[0].removeprefix("!Sample_"), row[1:]) for row in rows]
    samples = dict(lines).get("geo_accession")
    if not samples:
        return None
    columns = {"sample": samples}
    for field, values in lines:
        for at, value in enumerate(values[: len(samples)]):
            name = _KEPT.get(field)
            if field.startswith("characteristics") and ":" in value:
                name, _, value = value.partition(":")
                name = name.strip() + ".1" * (name.strip() in _KEPT.values())
            if name:
                columns.setdefault(name, [""] * len(samples))[at] = value.strip()
    arrays = [pa.array(column, cells.TEXT) for column in columns.values()]
    return Table(source, list(columns), arrays, np.arange(len(samples)) + 2, "column")
