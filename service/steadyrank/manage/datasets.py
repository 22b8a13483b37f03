"""Storing, listing and fetching data sets."""

from typing import Annotated

import pandas as pd

from steadyrank.errors import counted, quoted
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import COUNT, TEXT, TIME, Column, operation
from steadyrank.operations.options import DatasetName, Replace
from steadyrank.store import appending, named, tables
from steadyrank.store import datasets as stored
from steadyrank.store.database import Store

_COLUMNS = [
    Column("dataset", TEXT, "Its name."),
    Column("features", COUNT, "Its features."),
    Column("samples", COUNT, "Its samples."),
    Column("classes", TEXT, "Each class, with its number of samples."),
    Column("updated", TIME, "When it last changed."),
]


@operation([*_COLUMNS, Column("status", TEXT, "added, replaced, or skipped as stored already.")], writes=True)
def dataset_add(
    store: Store,
    dataset: DatasetName,
    matrix: Annotated[LabelledMatrix, options.value("The values and the classes.")],
    replace: Replace = False,
) -> pd.DataFrame:
    """Store a matrix of features and samples, with each sample's class."""
    with store.write(create=True) as connection:
        status = stored.add(connection, dataset, matrix, replace=replace)
        return pd.DataFrame([{**stored.summary(connection, dataset), "status": status}])


@operation([*_COLUMNS, Column("appended", COUNT, "The samples that were new.")], writes=True)
def dataset_append(
    store: Store,
    dataset: DatasetName,
    matrix: Annotated[LabelledMatrix, options.value("The new samples' values and classes.")],
) -> pd.DataFrame:
    """Add samples of the same features to a data set, all or none. Repeating it is harmless."""
    with store.write() as connection:
        appended, new_classes = appending.append(connection, dataset, matrix)
        row = stored.summary(connection, dataset)
    skipped = len(matrix.samples) - appended
    note(
        f"{dataset}: {counted(appended, 'sample')} appended"
        + f", {skipped:,} skipped as stored already" * (skipped > 0)
        + f"; now {row['samples']:,}: {row['classes']}"
    )
    if new_classes:
        note(f"New in {quoted([dataset])}: the class {quoted(new_classes)}.")
    return pd.DataFrame([{**row, "appended": appended}])


@operation(_COLUMNS, command="dataset list", example="dataset list")
def dataset_list(store: Store) -> pd.DataFrame:
    """The data sets in the store."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, name) for name in stored.names(connection)])


@operation(_COLUMNS)
def dataset_summary(store: Store, dataset: DatasetName) -> pd.DataFrame:
    """One data set's row of `dataset list`."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, dataset)])


@operation()
def dataset_matrix(store: Store, dataset: DatasetName) -> LabelledMatrix:
    """A data set's values, classes and sample sheet."""
    with store.read() as connection:
        return stored.load(connection, named.find(connection, tables.datasets, dataset).id)
