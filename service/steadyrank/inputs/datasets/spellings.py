"""Samples that a matrix and a sheet spell differently: in case or punctuation, or by a patient's id alone."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs.datasets.sample_matching import numbers_rows, places_of_names
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.name_columns import cleaned
from steadyrank.inputs.tables.table import Table
from steadyrank.model.column_names import NORMAL, SAMPLE_TYPE

TCGA = re.compile(r"TCGA[-._]\w\w[-._]\w{4}[-._](\d\d)", re.IGNORECASE)
"""A sample's barcode, up to the code of its type."""
_TYPES = {"01": "primary", "02": "recurrent", "03": "primary", "06": "metastatic"}
_COLUMNS_TRIED = 30


def loosely(name: str) -> str:
    """Equal for names that differ only in case, or as R's make.names leaves them."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", ".", cleaned(name).casefold()))


def respelt(matrix: Table, sheet: Table) -> Table:
    """The sheet with the matrix's own names of the samples, where that joins more of them."""
    columns = [at for at in range(min(len(sheet.header), _COLUMNS_TRIED)) if not numbers_rows(sheet, at)]
    listed = {at: list(map(cleaned, sheet.text(at).to_pylist())) for at in columns}
    sides = [side for side in places_of_names(matrix).values() if len(side) <= 100 * len(sheet)]
    exact = max(
        (len(side.intersection(names)) for side in sides for names in (*listed.values(), sheet.header)),
        default=0,
    )
    tried = [
        (_meant(side, names), at)
        for side in sides
        for at, names in listed.items()
        if 2 * len(set(names)) > exact
    ]
    meant, column = max(
        tried, key=lambda each: (len(set(each[0].values())), each[1] in sheet.textual), default=({}, 0)
    )
    if len(set(meant.values())) <= max(exact, 1):
        return sheet
    samples: dict[str, list[str]] = {}
    for sample, name in sorted(meant.items()):
        samples.setdefault(name, []).append(sample)
    pairs = [(row, sample) for row, name in enumerate(listed[column]) for sample in samples.get(name, [name])]
    changed = [(sample, name) for sample, name in sorted(meant.items()) if sample != name]
    notes.note(
        f"{matrix.source}: the sample {quoted(changed[0][:1])} is joined to {quoted(changed[0][1:])} of "
        f"{sheet.within_sentence}, and likewise {counted(len(changed) - 1, 'other')}."
    )
    names, sheet = [sample for _, sample in pairs], sheet.take(np.array([row for row, _ in pairs]))
    are_barcodes = all(map(TCGA.match, meant)) and not any(map(TCGA.match, samples))
    if (are_barcodes or len(samples) < len(meant)) and "patient" not in sheet.header:
        sheet = replace(sheet, header=[*sheet.header[:column], "patient", *sheet.header[column + 1 :]])
    else:
        sheet = sheet.only(at for at in range(len(sheet.header)) if at != column)
    if are_barcodes and SAMPLE_TYPE not in sheet.header:
        sheet = sheet.after(SAMPLE_TYPE, list(map(_type_of, names)))
    header = [name + ".1" * (name == "sample") for name in sheet.header]
    return replace(sheet, header=header, header_line=None).after("sample", names)


def _meant(samples: Collection[str], listed: Iterable[str]) -> dict[str, str]:
    """For each sample, the one listed name that is its own, or else the longest that its own starts with."""
    names = set(listed) - {""}
    times = Counter(map(loosely, names))
    known = {loosely(name): name for name in names if times[loosely(name)] == 1 and name not in samples}
    found = {}
    for sample in samples:
        own = loosely(sample)
        starts = [own[: gap.start()] for gap in re.finditer(r"\.|$", own)][::-1]
        starts = [each for each in starts if each in known and (each == own or not cells.is_number(each))]
        if sample in names or starts:
            found[sample] = sample if sample in names else known[starts[0]]
    return found


def _type_of(barcode: str) -> str:
    code = found[1] if (found := TCGA.match(barcode)) else ""
    return NORMAL if code.startswith("1") else _TYPES.get(code, code)
