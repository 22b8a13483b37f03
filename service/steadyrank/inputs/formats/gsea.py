"""The formats of GSEA and GenePattern: GMT gene sets, GCT matrices and CLS classes."""

import io
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.formats.delimited import read_text
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.header import is_comment
from steadyrank.inputs.tables.table import Table

GCT = re.compile(rb'"?#1\.[23]"?[ \t,;]*\n')
CLS = re.compile(rb"\d+[ \t]+\d+[ \t]+1[ \t]*\n#")


@dataclass(frozen=True)
class GeneSets:
    """A GMT file, as a table with a row for each member of a set."""

    members: Table
    what = "gene sets (for `steadyrank modules add`)"


@dataclass(frozen=True)
class Classes:
    """A CLS file: the class of each column of a GCT file."""

    labels: list[str]
    what = "the classes of a GCT file"


@dataclass(frozen=True, eq=False)
class Gct(Table):
    """Feature names, then a column for each sample."""


def read_gmt(source: str, content: bytes) -> GeneSets:
    seen: dict[str, int] = {}
    sets: list[str] = []
    features: list[str] = []
    lines: list[int] = []
    for number, raw in enumerate(io.BytesIO(content), start=1):
        row = [re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in raw.decode().split("\t")]
        if not any(row) or is_comment(row[0], not any(row[1:])):
            continue
        if len(row) < 2:
            raise InputError(
                f"{source}, line {number}: {quoted(row)} has no tabs.\n"
                "A GMT line is a name, a description and the features, separated by tabs."
            )
        if seen.setdefault(row[0], number) != number:
            raise InputError(
                f"{source}, lines {seen[row[0]]} and {number}: the set {quoted(row[:1])} appears twice.\n"
                "Merge the two lines, or rename one."
            )
        members = list(filter(None, row[2:]))
        features += members
        sets += row[:1] * len(members)
        lines += [number] * len(members)
    columns = [pa.array(features, cells.TEXT), pa.array(sets, cells.TEXT)]
    return GeneSets(Table(source, ["feature", "module"], columns, np.array(lines, np.intp), "line"))


def read_gct(source: str, content: bytes) -> Gct:
    _, sizes, rest = [*content.split(b"\n", 2), b""][:3]
    declared = [int(each) for each in re.findall(rb"\d{1,12}", sizes)]
    if len(declared) not in (2, 4):
        raise InputError(
            f"{source}, line 2: a GCT file gives its numbers of rows and samples here.\nAdd them."
        )
    height, width, about_rows, about_columns = [*declared, 1, 0][:4]
    table = read_text(source, b"\n\n" + rest, "yes", "several").whole()
    found = len(table) - about_columns, len(table.header) - 1 - about_rows
    if found != (height, width):
        raise InputError(
            f"{source}, line 2: {counted(height, 'row')} of {counted(width, 'sample')} are declared, "
            f"but there are {found[0]:,} of {found[1]:,}.\n"
            "If the file was cut short, copy it again; else mend that line."
        )
    table = replace(table, columns=[column[about_columns:] for column in table.columns])
    header, columns = table.header[1 + about_rows :], [table.columns[0], *table.columns[1 + about_rows :]]
    return Gct(
        source, ["feature", *header], columns, table.lines[about_columns:], "line", None, table.semicolons
    )


def read_cls(source: str, content: bytes) -> Classes:
    rows = [line.split() for line in content.decode().replace("#", "# ", 1).split("\n") if line.strip()]
    if len(rows) < 3 or rows[1][0] != "#" or not re.fullmatch(r"\d{1,9} \d{1,9} 1", " ".join(rows[0])):
        raise InputError(
            f"{source} is not a CLS file of classes.\nIt needs three lines: the numbers of samples "
            "and classes and 1; # and the class names; and a label for each sample."
        )
    names, labels = rows[1][1:], [label for row in rows[2:] for label in row]
    used = list(dict.fromkeys(labels))
    if (len(labels), len(names)) != (int(rows[0][0]), int(rows[0][1])) or len(used) > len(names):
        raise InputError(
            f"{source}, line 1: {rows[0][0]} samples in {rows[0][1]} classes are declared, but there are "
            f"{counted(len(labels), 'label')} of {len(used)} kinds, and {counted(len(names), 'name')}.\n"
            "Mend that line."
        )
    if set(used) <= set(names):
        return Classes(labels)
    if all(label.isdecimal() for label in used) and used != sorted(used, key=float):
        raise InputError(
            f"{source}, line 3: the first labels are {quoted(used)}, which may stand for "
            f"{quoted(names)} in order of appearance or by number.\n"
            "Write the class names in place of the numbers."
        )
    if len(used) < len(names):
        raise InputError(f"{source}, line 3: a class has no sample.\nWrite the class names as the labels.")
    meaning = dict(zip(used, names, strict=True))
    return Classes([meaning[label] for label in labels])
