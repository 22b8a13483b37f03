"""The formats of GSEA and GenePattern: GMT and GMX gene sets, GCT matrices and CLS classes."""

import csv
import io
import re
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.formats.delimited import read_text
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.header import is_comment, known_names, reach
from steadyrank.inputs.tables.table import Table

GCT = re.compile(rb'"?#1\.[23]"?[ \t,;]*\n')
CLS = re.compile(rb"\d+[ \t]+\d+[ \t]+1[ \t]*\n#")
_DESCRIPTION = re.compile(r"^(na|n/a|none|null|-|)$|\s|://", re.IGNORECASE)
_SPREADSHEET_BYTES = 1 << 26
_WEIGHT = re.compile(r",-?\d+\.\d+$")


@dataclass(frozen=True)
class GeneSets:
    """A GMT or GMX file, as a table with a row for each member of a set."""

    members: Table
    what = "gene sets"


@dataclass(frozen=True)
class Classes:
    """A CLS file: the class of each column of a GCT file."""

    labels: list[str]
    what = "the classes of a GCT file"


@dataclass(frozen=True, eq=False)
class Gct(Table):
    """Feature names, then a column for each sample."""


def read_gmt(source: str, content: bytes) -> GeneSets:
    """A line for each set: its name, a description, and its members."""
    rows = _rows(content)
    for number, row in rows.items():
        if len(row) < 2:
            raise InputError(
                f"{source}, line {number}: {quoted(row)} has no tabs.\n"
                "A GMT line is a name, a description and the features, separated by tabs."
            )
    return _gene_sets(source, rows, "line")


def read_gmx(source: str, content: bytes) -> GeneSets:
    """A GMT on its side: a column for each set."""
    lines = with_tabs(content).decode().lstrip("\n").split("\n")
    columns: dict[int, list[str]] = {}
    for at, row in enumerate(map(_fields, lines)):
        for number, cell in enumerate(row, start=1):
            if cell or at < 2:
                column = columns.setdefault(number, [])
                column += [""] * (min(at, 2) - len(column)) + [cell]
    return _gene_sets(source, {at: [*each, ""] for at, each in columns.items() if any(each)}, "column")


def with_tabs(content: bytes) -> bytes:
    """Text that a spreadsheet has saved with commas or semicolons, as it was before."""
    if b"\t" in content or len(content) > _SPREADSHEET_BYTES:
        return content
    separator = ";" if content.count(b";") > content.count(b",") else ","
    try:
        rows = list(csv.reader(io.StringIO(content.decode()), delimiter=separator))
    except csv.Error:
        return content
    return "\n".join(map("\t".join, rows)).encode()


def is_gmt(content: bytes) -> bool:
    """Whether text under another name is a GMT: on every line, the second field describes and others name."""
    rows = list(
        _rows(content[: 1 << 20].rpartition(b"\n")[0] if len(content) > 1 << 20 else content).values()
    )
    if not rows or min(map(len, rows)) < 2 or known_names(rows[0]) > 1:
        return False
    if len({row[0] for row in rows}) < len(rows) or not any(reach(row) > 3 or "," in row[-1] for row in rows):
        return False
    same = len(rows) > 1 and len({row[1] for row in rows}) == 1
    worded = any(" " in cell for row in rows for cell in row[2:])
    return same or all(describes(row[1], row[0]) and not (worded and " " in row[1]) for row in rows)


def describes(cell: str, name: str) -> bool:
    """Whether the cell under or beside a set's name is plainly no member."""
    return cell == name or _DESCRIPTION.search(cell) is not None


def _fields(line: str) -> list[str]:
    return [re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in line.split("\t")]


def _rows(content: bytes) -> dict[int, list[str]]:
    rows = enumerate((_fields(raw.decode()) for raw in io.BytesIO(content)), start=1)
    return {number: row for number, row in rows if any(row) and not is_comment(row[0], not any(row[1:]))}


def _gene_sets(source: str, rows: dict[int, list[str]], unit: str) -> GeneSets:
    seen: dict[str, int] = {}
    for number, row in rows.items():
        if seen.setdefault(row[0], number) != number:
            raise InputError(
                f"{source}, {unit}s {seen[row[0]]} and {number}: the set {quoted(row[:1])} appears twice.\n"
                f"Merge the two {unit}s, or rename one."
            )
    members = _without_commas(source, [list(filter(None, row[2:])) for row in rows.values()])
    features = list(chain.from_iterable(members))
    _check_descriptions(source, rows, unit, set(features))
    sizes = list(map(len, members))
    sets = pa.array(list(seen), cells.TEXT).take(np.repeat(np.arange(len(rows)), sizes))
    lines = np.repeat(np.array(list(rows), np.intp), sizes)
    return GeneSets(Table(source, ["feature", "module"], [pa.array(features, cells.TEXT), sets], lines, unit))


def _without_commas(source: str, members: list[list[str]]) -> list[list[str]]:
    """Some programs write "A,B,C" in one field, and Enrichr a weight after each. 1,3-DAP is one name."""
    if any(members) and all(_WEIGHT.search(each) for names in members for each in names):
        return [[_WEIGHT.sub("", each) for each in names] for names in members]
    if all(len(names) < 2 for names in members) and any("," in each for names in members for each in names):
        notes.note(f"{source}: each set's members are in one field, and are parted at the commas.")
        return [list(filter(None, map(str.strip, "".join(names).split(",")))) for names in members]
    return members


def _check_descriptions(source: str, rows: dict[int, list[str]], unit: str, features: set[str]) -> None:
    """In a file without descriptions, each set's first member stands in the place of one."""
    doubtful = {number: row[1] for number, row in rows.items() if not describes(row[1], row[0])}
    if len(doubtful) < len(rows) or (len(rows) > 1 and len(set(doubtful.values())) == 1):
        return
    fix = "Put a description, or na, after each set's name."
    for number, cell in doubtful.items():
        if cell in features and cell not in rows[number][2:]:
            raise InputError(
                f"{source}, {unit} {number}: {quoted([cell])} stands where the description belongs, but is a "
                f"member of another set.\n{fix}"
            )
    lost = [cell for cell in doubtful.values() if cell not in features]
    shapes = set(map(_shape, features))
    if 2 * sum(_shape(cell) in shapes for cell in lost) > len(lost):
        notes.warn(
            f"{source}: {quoted(lost)} stand where descriptions belong, and are not read as members. "
            f"If they are members: {fix.lower()}"
        )


def _shape(name: str) -> str:
    """A9 for TP53."""
    return re.sub(r"[0-9]+", "9", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", name)))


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
