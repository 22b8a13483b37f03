"""Storing, making and showing module sets."""

import os
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from steadyrank.errors import InputError, LimitError, counted, quoted
from steadyrank.inputs import Upload, read_modules
from steadyrank.manage.datasets import dataset_summary, stored_matrix
from steadyrank.manage.reading_options import READING
from steadyrank.measures import correlation
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.module_set import ModuleSet
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import nothing, operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import COUNT, TEXT, TIME, Column
from steadyrank.operations.options import ModuleSetName, Replace
from steadyrank.store import module_sets as stored
from steadyrank.store import named, tables
from steadyrank.store.database import Store
from steadyrank.store.snapshot import in_name_order

MOST_CORRELATED = 100_000
"""Features that are correlated, each with every other."""

_COLUMNS = [
    Column("name", TEXT, "The module set's name."),
    Column("modules", COUNT, "Its modules."),
    Column("features", COUNT, "The features in any of them."),
    Column("source", TEXT, "The file that it came from, or the data set and threshold."),
    Column("added", TIME, "When it was stored."),
]
_STORED = [*_COLUMNS, Column("status", TEXT, "added, replaced, or skipped as stored already.")]


@operation(_STORED, role="write", served=True)
def store_modules(
    store: Store,
    name: ModuleSetName,
    modules: Annotated[ModuleSet, options.value("The modules.")],
    source: Annotated[str, options.text("source", "Where they came from.")] = "",
    replace: Replace = False,
) -> pd.DataFrame:
    """Store a module set, for use with any experiment. Repeating it is harmless."""
    with store.write(create=True) as connection:
        status = stored.add(connection, name, modules, source, replace=replace)
        row = stored.summary(connection, name)
    note(f"{name}: {status}; {counted(row['features'], 'feature')} in {counted(row['modules'], 'module')}")
    return pd.DataFrame([{**row, "status": status}])


@operation(
    _STORED,
    more=[READING["max_bytes"]],
    role="write",
    route="/api/modules/{name}/add",
    command="modules add",
    example="modules add kegg c2.cp.kegg.gmt",
    prints=nothing,
)
def modules_add(
    client: Client,
    name: ModuleSetName,
    file: Annotated[Any, options.positional(options.file("A GMT file, or a table of feature and module."))],
    replace: Replace = False,
    **more: Any,
) -> pd.DataFrame:
    """Store a module set, for use with any experiment. In a table, WGCNA's grey and 0 are no module."""
    if isinstance(file, Upload):
        source = file.name
    else:
        source = Path(file).name if isinstance(file, str | os.PathLike) else ""
    with all_or_nothing():
        return client.call(store_modules, name, read_modules(file, **more), source, replace)


@operation(
    _STORED,
    role="write",
    route="/api/modules/{name}/correlate",
    command="modules correlate",
    example="modules correlate correlated --dataset golub --threshold 0.8",
    prints=nothing,
)
def modules_correlate(
    store: Store,
    name: ModuleSetName,
    dataset: Annotated[str, options.title("data set", "The data set whose features are correlated.")],
    threshold: Annotated[
        float, options.number("Features are linked where Pearson's r, of either sign, is above this.", 0, 1)
    ] = 0.8,
    replace: Replace = False,
) -> pd.DataFrame:
    """Make a module set from a data set: features linked by a chain of strong correlations form a module."""
    if (features := dataset_summary(store, dataset)["features"][0]) > MOST_CORRELATED:
        raise LimitError(
            f"{quoted([dataset])} has {features:,} features; the limit for correlating is "
            f"{MOST_CORRELATED:,}.\nAdd its most variable features as a data set of their own."
        )
    matrix = stored_matrix(store, dataset)
    _check_usable(dataset, matrix)
    found = [
        tuple(sorted(matrix.features[row] for row in rows))
        for rows in correlation.components(matrix.values, threshold)
    ]
    if not found:
        raise InputError(
            f"No two features of {quoted([dataset])} have |r| above {threshold:g}, so there are no modules. "
            "Nothing was stored.\nTry a lower --threshold."
        )
    found.sort(key=lambda members: (-len(members), members))
    modules = ModuleSet({f"M{number}": members for number, members in enumerate(found, start=1)})
    source = f"|r| > {threshold:g} in {dataset}, {len(matrix.samples):,} samples"
    row = store_modules(store, name, modules, source, replace)
    _doubt(matrix, len(found[0]), threshold)
    return row


@operation(_COLUMNS, command="modules list", example="modules list", route="/api/modules")
def modules_list(store: Store) -> pd.DataFrame:
    """The module sets in the store."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, name) for name in stored.names(connection)])


@operation(
    [
        Column("module", TEXT, "A module."),
        Column("size", COUNT, "Its number of features."),
        Column("feature", TEXT, "One of them."),
    ],
    command="modules show",
    example="modules show correlated",
    route="/api/modules/{name}/show",
)
def modules_show(store: Store, name: ModuleSetName) -> pd.DataFrame:
    """The features of each module in a set. `modules add` reads this table back."""
    with store.read() as connection:
        sets = stored.load(connection, named.find(connection, tables.module_sets, name).id)
    rows = [
        (module, len(sets[module]), feature)
        for module in sorted(sets, key=in_name_order)
        for feature in sets[module]
    ]
    return pd.DataFrame(rows, columns=["module", "size", "feature"])


def _check_usable(dataset: str, matrix: LabelledMatrix) -> None:
    least = correlation.least_shared(len(matrix.samples))
    if len(matrix.samples) < least:
        raise InputError(
            f"{quoted([dataset])} has {counted(len(matrix.samples), 'sample')}; correlating takes {least}."
        )
    kept = correlation.usable(matrix.values)
    if unusable := [feature for feature, is_kept in zip(matrix.features, kept, strict=True) if not is_kept]:
        note(
            f"In no module, as constant or with fewer than {least} values: "
            f"{counted(len(unusable), 'feature')} ({quoted(unusable)})."
        )


def _doubt(matrix: LabelledMatrix, largest: int, threshold: float) -> None:
    """Modules that swallow most features make any lists look alike."""
    features, samples = matrix.values.shape
    partners = (features - 1) * correlation.chance_of_link(samples, threshold)
    if partners > 0.1:
        note(
            f"Warning: with {samples:,} samples, chance alone links each feature to about {partners:,.1f} "
            "others. Raise --threshold."
        )
    elif largest > features / 4:
        note(
            f"Warning: one module holds {largest / features:.0%} of the features, and no change of rank "
            "among them will count. Try a higher --threshold."
        )
