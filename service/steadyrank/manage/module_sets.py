"""Storing, making, showing and deleting module sets."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from steadyrank.errors import ConflictError, InputError, LimitError, NotFoundError, counted, quoted
from steadyrank.inputs import Upload, read_modules
from steadyrank.manage.datasets import Force
from steadyrank.manage.reading_options import READING
from steadyrank.measures import correlation
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.module_set import ModuleSet
from steadyrank.model.name_order import in_name_order
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import nothing, operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import COUNT, NUMBER, TEXT, TIME, Column
from steadyrank.operations.options import ModuleSetName, Replace
from steadyrank.spelling import option
from steadyrank.store import named, tables
from steadyrank.store.data import datasets
from steadyrank.store.data import module_sets as stored
from steadyrank.store.data.dataset_changes import listed
from steadyrank.store.database import Store
from steadyrank.store.moment import Moment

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
    return _stored(store, name, modules, source, replace)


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
    file: Annotated[
        Any, options.positional(options.file("A GMT or GMX file, or a table of feature and module."))
    ],
    replace: Replace = False,
    costs: Annotated[
        Any,
        options.file("A table of module and cost: how much a change of rank inside it counts, from 0 to 1."),
    ] = None,
    **more: Any,
) -> pd.DataFrame:
    """Store a module set, for use with any experiment. In a table, WGCNA's grey and 0 are no module."""
    if isinstance(file, Upload):
        source = file.name
    else:
        source = Path(file).name if isinstance(file, str | os.PathLike) else ""
    with all_or_nothing():
        return client.call(store_modules, name, read_modules(file, costs=costs, **more), source, replace)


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
    with store.read() as connection:
        version = datasets.current(connection, dataset)
        features = datasets.summary(connection, version)["features"]
    if features > MOST_CORRELATED:
        raise LimitError(
            f"{quoted([dataset])} has {features:,} features; the limit for correlating is "
            f"{MOST_CORRELATED:,}.\nAdd its most variable features as a data set of their own."
        )
    with store.read() as connection:
        matrix = datasets.load(connection, version)
    _check_usable(dataset, matrix)
    found = [
        tuple(sorted(matrix.features[row] for row in rows))
        for rows in correlation.components(matrix.measured, threshold)
    ]
    if not found:
        raise InputError(
            f"No two features of {quoted([dataset])} have |r| above {threshold:g}, so there are no modules. "
            f"Nothing was stored.\nTry a lower {option('threshold')}."
        )
    found.sort(key=lambda members: (-len(members), members))
    modules = ModuleSet({f"M{number}": members for number, members in enumerate(found, start=1)})
    source = f"|r| > {threshold:g} in {dataset}, {len(matrix.samples):,} samples"
    row = _stored(store, name, modules, source, replace, stored.Correlated(version, threshold))
    _doubt(matrix, len(found[0]), threshold)
    return row


@operation(_COLUMNS, command="modules list", example="modules list", route="/api/modules")
def modules_list(moment: Moment) -> pd.DataFrame:
    """The module sets in the store."""
    with moment.store.read() as connection:
        names = stored.names(connection)
    rows = []
    for name in names:
        with suppress(NotFoundError):
            found = moment.module_set_id(name)
            with moment.store.read() as connection:
                row = stored.summary(connection, found)
                why = stored.why_outdated(connection, found, moment.dataset_version)
            if why:
                warn(why)
                row["source"] += " (out of date)"
            rows.append(row)
    return pd.DataFrame(rows)


@operation(
    _COLUMNS,
    role="write",
    route="/api/modules/{name}/delete",
    repeatable=False,
    command="modules delete",
    example="modules delete kegg",
    asks=lambda _, given: f"Delete the module set {quoted([given['name']])}, and all that it replaced?",
    prints=lambda row, _: f"Deleted the module set {quoted(row['name'])}.",
)
def modules_delete(store: Store, name: ModuleSetName, force: Force = False) -> pd.DataFrame:
    """Delete a module set with its earlier contents, for good. If it is in use, says by what and refuses."""
    with store.deleting() as connection:
        gone = stored.summary(connection, named.find(connection, tables.module_sets, name).id)
        users = stored.remove(connection, name, force=force)
    if users:
        note(f"It was used by {listed(users)}.")
    return pd.DataFrame([gone])


@operation(
    [
        Column("module", TEXT, "A module."),
        Column("size", COUNT, "Its number of features."),
        Column("feature", TEXT, "One of them."),
        Column("cost", NUMBER, "How much a change of rank inside the module counts.", optional=True),
    ],
    command="modules show",
    example="modules show correlated",
    route="/api/modules/{name}/show",
)
def modules_show(moment: Moment, name: ModuleSetName) -> pd.DataFrame:
    """The features of each module in a set. `modules add` reads this table back."""
    found = moment.module_set_id(name)
    with moment.store.read() as connection:
        modules = stored.load(connection, found)
        if why := stored.why_outdated(connection, found, moment.dataset_version):
            raise ConflictError(why)
    rows = [
        (module, len(modules.sets[module]), feature, modules.costs.get(module, 0.0))
        for module in sorted(modules.sets, key=in_name_order)
        for feature in modules.sets[module]
    ]
    table = pd.DataFrame(rows, columns=["module", "size", "feature", "cost"])
    return table if modules.costs else table.drop(columns="cost")


def _stored(
    store: Store,
    name: str,
    modules: ModuleSet,
    source: str,
    replace: bool,
    origin: stored.Correlated | None = None,
) -> pd.DataFrame:
    with store.write(create=True) as connection:
        status = stored.add(connection, name, modules, source, replace=replace, origin=origin)
        row = stored.summary(connection, named.find(connection, tables.module_sets, name).id)
    note(
        f"{name}: {status}; {counted(row['features'], 'feature')} in {counted(row['modules'], 'module')}"
        + f", {len(modules.costs):,} with a cost" * bool(modules.costs)
    )
    return pd.DataFrame([{**row, "status": status}])


def _check_usable(dataset: str, matrix: LabelledMatrix) -> None:
    least = correlation.least_shared(len(matrix.samples))
    if len(matrix.samples) < least:
        raise InputError(
            f"{quoted([dataset])} has {counted(len(matrix.samples), 'sample')}; correlating takes {least}."
        )
    kept = correlation.usable(matrix.measured)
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
        warn(
            f"With {samples:,} samples, chance alone links each feature to about {partners:,.1f} "
            f"others. Raise {option('threshold')}."
        )
    elif largest > features / 4:
        warn(
            f"One module holds {largest / features:.0%} of the features, and no change of rank "
            f"among them will count. Try a higher {option('threshold')}."
        )
