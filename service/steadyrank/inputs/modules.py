"""Module definitions: GMT and GMX files, tables of feature and module, and named lists."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from steadyrank import limits, notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.containers import contents, load, table_of, unpacked
from steadyrank.inputs.formats.delimited import as_utf8
from steadyrank.inputs.formats.frames import as_table, is_collection
from steadyrank.inputs.rankings.wide import list_columns, name_columns
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import SOURCE_TYPES, extension
from steadyrank.inputs.tables.header import known_names
from steadyrank.inputs.tables.known_columns import Role, are_numbered, key, with_role
from steadyrank.inputs.tables.name_columns import (
    cleaned,
    feature_column,
    header_as_names,
    labels_in,
    names_in,
    once_each,
)
from steadyrank.inputs.tables.table import Table
from steadyrank.model.module_set import ModuleSet

_NO_MODULE = {"grey", "gray", "0", "", "na", "nan"}


def read_modules(modules: object, *, costs: object = None, max_bytes: int = limits.FILE_BYTES) -> ModuleSet:
    """From a file, a table, a Series of each feature's module, or a mapping of module to features."""
    reading = Reading(max_bytes=max_bytes)
    source, value = _contents(modules, reading)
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
    filled = {name: tuple(dict.fromkeys(members)) for name, members in sets.items() if members}
    if costs is None:
        return ModuleSet(filled, _own_costs(value, filled))
    return ModuleSet(filled, _costs(table_of(*contents(costs, "The costs", reading, "several")), filled))


def _contents(modules: object, reading: Reading) -> tuple[str, object]:
    if not isinstance(modules, SOURCE_TYPES):
        return "The modules", modules
    file = unpacked(modules, reading)
    if extension(file.name) == ".gmx":
        return file.name, gsea.read_gmx(file.name, as_utf8(file.content))
    is_text = b"\0" not in file.content[:1000] or file.content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if (
        is_text
        and extension(file.name) != ".gmt"
        and gsea.is_gmt(text := gsea.with_tabs(as_utf8(file.content)))
    ):
        return file.name, gsea.read_gmt(file.name, text)
    return file.name, load(file, reading, "several")


def _own_costs(value: object, modules: Collection[str]) -> dict[str, float]:
    """Those in a table of module, feature and cost, as a stored set is shown."""
    table = as_table("The modules", value) if isinstance(value, Table | pd.DataFrame) else None
    if table is None or not {"module", "cost"} <= set(table.header):
        return {}
    pairs = zip(*(table.text(table.find(name)).to_pylist() for name in ("module", "cost")), strict=True)
    rows = {pair: row for row, pair in enumerate(pairs) if pair[0] in modules}
    return _costs(table.take(np.array(list(rows.values()), np.intp)), modules)


def _costs(table: Table, modules: Collection[str]) -> dict[str, float]:
    columns = [
        at for at in range(len(table.header)) if not (table.is_row_names(at) and table.is_counting(at))
    ]
    named = [at for at in columns if key(table.header[at]) in ("cost", "costs")]
    module = [*with_role(table.header, Role.MODULE), *(at for at in columns if at not in named)][:1]
    cost = named or [at for at in columns if at not in module]
    if not module or len(cost) != 1:
        raise table.error(
            f"it is not clear which of {table.listed()} hold the modules and their costs",
            "Give two columns, called module and cost.",
        )
    if not len(table):
        raise table.error("there are no rows", "Give a cost for one module or more.")
    names = once_each(table, names_in(table, module[0], "module"), "module", "Give each module one cost.")
    values = table.numbers(cost[0])
    if len(wrong := np.flatnonzero(~((values >= 0) & (values <= 1)))):
        raise table.error(
            f"a cost cannot be {quoted([table.cell(wrong[0], cost[0])])}",
            "Give a number from 0 (changes inside the module are free) to 1 (they count in full).",
            wrong,
        )
    if foreign := [row for row, name in enumerate(names) if name not in modules]:
        raise table.error(
            f"the set has no module {quoted(names[row] for row in foreign)}",
            f"Its modules are {quoted(modules)}.",
            foreign,
        )
    return {name: value for name, value in zip(names, values.tolist(), strict=True) if value}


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
    sets = {name: features.of(rows).tolist() for name, rows in modules.groups().items()}
    if typed and (nameless := sum(members.count("NA") for members in sets.values())) > 1:
        notes.note(f"{table.source}: left out {nameless:,} rows whose feature is NA.")
        return {name: [each for each in members if each != "NA"] for name, members in sets.items()}
    return sets


def _tabled(table: Table) -> dict[str, list[str]]:
    if not len(table):
        return {}
    known = with_role(table.header, Role.MODULE)
    if not known and len(table) > 1 and _has_descriptions(table):
        notes.note(f"{table.source}: the second row is read as the sets' descriptions, as in a GMX file.")
        return _side_by_side(table.take(np.arange(1, len(table))))
    module = known[0] if known else _repeating(table)
    if module is None or (module in table.numeric and not table.is_integers(module)):
        return _side_by_side(table)
    if table.header_line and not known_names(table.header) and all(table.header):
        if table.header[module] in table.text(module).to_pylist():
            table = table.header_as_row()
        else:
            notes.note(f"{table.source}: the first row ({table.listed()}) is read as column names.")
    feature = feature_column(table.whole(), set(known) | {module}, grouped=not _names_probes(table, module))
    if feature is None:
        raise table.error(
            f"no column of {table.listed()} holds feature names",
            "Give a column feature beside the column module. In R, name WGCNA's colors by feature.",
        )
    return _grouped(table, feature, module, typed=True)


def _has_descriptions(table: Table) -> bool:
    """Whether the first row describes each column, above names that are single words."""
    columns = range(len(table.header))
    first = [table.cell(0, at) for at in columns]
    described = all(table.header) and any(first) and all(map(gsea.describes, first, table.header))
    return described and not any(" " in table.cell(1, at) for at in columns)


def _names_probes(table: Table, module: int) -> bool:
    """Whether the row names are ids, which a column of symbols only labels. R's rbind makes up others."""
    ids = next((at for at in table.textual if at != module and table.is_row_names(at)), None)
    if ids is None:
        return False
    pairs = zip(table.text(ids).to_pylist(), table.text(module).to_pylist(), strict=True)
    return not any(name and row.startswith(name) and not name.isdecimal() for row, name in pairs)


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
            "Call the two columns feature and module. Give a GMT file a name that ends in .gmt.",
        )
    notes.note(f"{table.source}: each column is read as a module: {table.listed(columns)}.")
    modules = header_as_names(table, columns, "module")
    return {
        name: list(filter(None, names.of(rows)))
        for name, (_, names, rows) in zip(modules, found, strict=True)
    }
