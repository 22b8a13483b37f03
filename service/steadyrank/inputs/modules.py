"""Module definitions: GMT files, tables of feature and module, and named lists."""

from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from steadyrank import limits, notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.containers import contents, table_of
from steadyrank.inputs.formats.frames import as_table, is_collection
from steadyrank.inputs.rankings.wide import list_columns, name_columns
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables.header import known_names
from steadyrank.inputs.tables.known_columns import Role, are_numbered, with_role
from steadyrank.inputs.tables.name_columns import (
    cleaned,
    feature_column,
    header_as_names,
    labels_in,
    names_in,
)
from steadyrank.inputs.tables.table import Table
from steadyrank.model.module_set import ModuleSet

_NO_MODULE = {"grey", "gray", "0", "", "na", "nan"}


def read_modules(modules: object, *, max_bytes: int = limits.FILE_BYTES) -> ModuleSet:
    """From a file, a table, a Series of each feature's module, or a mapping of module to features."""
    source, value = contents(modules, "The modules", Reading(max_bytes=max_bytes), "several")
    if isinstance(value, gsea.GeneSets):
        sets = _grouped(value.members, 0, 1)
    else:
        if isinstance(value, Mapping) and any(map(is_collection, value.values())):
            sets = _listed(source, value)
        else:
            sets = _tabled(
                table_of(source, value) if isinstance(value, gsea.Classes) else as_table(source, value)
            )
        outside = {name: sets.pop(name) for name in list(sets) if name.casefold() in _NO_MODULE}
        if count := sum(map(len, outside.values())):
            notes.note(f"{source}: {counted(count, 'feature')} marked {quoted(outside)}, which is no module.")
    if not any(sets.values()):
        raise InputError(f"{source} holds no module with a feature in it.\nCheck that it is the right file.")
    return ModuleSet({name: tuple(dict.fromkeys(members)) for name, members in sets.items() if members})


def _listed(source: str, modules: Mapping[object, object]) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for name, members in modules.items():
        table = as_table(f"{source}, {quoted([name])}", members if is_collection(members) else [members])
        if len(table.header) > 2 or hasattr(members, "columns"):
            raise table.error("a module is a list of names, not a table", "Give only the features.")
        sets.setdefault(cleaned(str(name)), []).extend(names_in(table, len(table.header) - 1).distinct)
    return sets


def _grouped(table: Table, feature: int, module: int, typed: bool = False) -> dict[str, list[str]]:
    features = names_in(table, feature)
    modules = labels_in(table, module, "module", gaps=True) if typed else names_in(table, module, "module")
    return {name: features.of(rows).tolist() for name, rows in modules.groups().items()}


def _tabled(table: Table) -> dict[str, list[str]]:
    if not len(table):
        return {}
    known = with_role(table.header, Role.MODULE)
    module = known[0] if known else _repeating(table)
    if module is None or (module in table.numeric and not table.is_integers(module)):
        return _side_by_side(table)
    if table.header_line and not known_names(table.header) and all(table.header):
        if table.header[module] in table.text(module).to_pylist():
            table = table.header_as_row()
        else:
            notes.note(f"{table.source}: the first row ({table.listed()}) is read as column names.")
    feature = feature_column(table.whole(), set(known) | {module}, grouped=True)
    if feature is None:
        raise table.error(
            f"no column of {table.listed()} holds feature names",
            "Give a column feature beside the column module. In R, name WGCNA's colors by feature.",
        )
    return _grouped(table, feature, module, typed=True)


def _repeating(table: Table) -> int | None:
    """With no column called module, the one of two whose values repeat the most."""
    columns = [
        at for at in range(len(table.header)) if not (table.is_row_names(at) and table.is_counting(at))
    ]
    features = with_role(table.header, Role.FEATURE) or [at for at in columns if table.is_row_names(at)]
    if len(columns) == 2 and len(features) == 1:
        return next(at for at in columns if at != features[0])
    header = [table.header[at] for at in columns]
    if len(columns) != 2 or (are_numbered(header) and header[0] != "V1"):
        return None
    if not known_names(table.header):
        table = table.header_as_row()
    filled = [
        table.text(at).filter(pc.invert(pc.match_substring_regex(table.text(at), "^(NA)?$")))
        for at in columns
    ]
    repeats = [len(each) - pc.count_distinct(each).as_py() for each in filled]
    return columns[int(np.argmax(repeats))] if repeats[0] != repeats[1] else None


def _side_by_side(table: Table) -> dict[str, list[str]]:
    columns = list_columns(table)
    header = [table.header[at] for at in columns]
    found = list(name_columns(table, columns)) if len(columns) > 1 and all(header) else []
    repeats = any(len(set(names.codes[rows])) < len(rows) for _, names, rows in found)
    scores = any(at in table.numeric and not table.is_integers(at) for at in columns)
    if not found or repeats or scores or with_role(header, Role.FEATURE):
        raise table.error(
            f"it is not clear which of {table.listed()} hold the features and their modules",
            "Call the two columns feature and module. A GMT file needs a name that ends in .gmt.",
        )
    notes.note(f"{table.source}: each column is read as a module: {table.listed(columns)}.")
    modules = header_as_names(table, columns, "module")
    return {
        name: list(filter(None, names.of(rows)))
        for name, (_, names, rows) in zip(modules, found, strict=True)
    }
