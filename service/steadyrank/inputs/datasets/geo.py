"""The sample sheet in the head of a GEO series matrix."""

import csv
import re
from collections import Counter

import numpy as np
import pyarrow as pa

from steadyrank import notes
from steadyrank.errors import quoted
from steadyrank.inputs.formats.delimited import as_utf8
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.table import Table

_LINE = re.compile(r'^"?!Sample_.*', re.MULTILINE)
_FIELD = re.compile(r"!Sample_(title|description|source_name|characteristics)(?:_ch1|(_ch\d))?")


def sheet_in(source: str, content: bytes) -> Table | None:
    """Each sample's title, source and characteristics. A cell such as "age: 53" names its own column.

    Those of a second channel end in _ch2, and a key that a sample has again gets .1, .2 and so on.
    """
    head = content[: 1 << 26].partition(b"!series_matrix_table_begin")[0] if b"!S" in content[:20] else b""
    lines = _LINE.findall(as_utf8(head).decode()) if head else []
    rows = list(csv.reader(lines, delimiter="\t" if "\t" in "".join(lines[:1]) else ","))
    samples = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), None)
    if not samples:
        return None
    columns, times = {"sample": samples}, Counter((at, "sample") for at in range(len(samples)))
    for field, values in ((found, row[1:]) for row in rows if (found := _FIELD.fullmatch(row[0]))):
        for at, value in enumerate(values[: len(samples)]):
            name = field[1]
            if name == "characteristics" and ":" in value:
                name, _, value = value.partition(":")
            if value := value.strip():
                before = times[at, name := name.strip() + (field[2] or "")]
                times[at, name] += 1
                columns.setdefault(f"{name}.{before}" if before else name, [""] * len(samples))[at] = value
    if twins := [name for name in columns if re.sub(r"(_ch\d|\.\d+)$", "", name) in columns.keys() - {name}]:
        notes.note(
            f"{source}: a key's first value, in the first channel, has its name. The others are "
            f"{quoted(twins)}."
        )
    arrays = [pa.array(column, cells.TEXT) for column in columns.values()]
    return Table(source, list(columns), arrays, np.arange(len(samples)) + 2, "column")
