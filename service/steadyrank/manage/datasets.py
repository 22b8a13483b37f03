"""Storing, listing and fetching data sets."""

from typing import Annotated, Any

import pandas as pd

from steadyrank.errors import counted, quoted
from steadyrank.inputs import read_dataset
from steadyrank.manage.reading_options import READING
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import nothing, operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import COUNT, TEXT, TIME, Column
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


@operation(
    [*_COLUMNS, Column("status", TEXT, "added, replaced, or skipped as stored already.")],
    role="write",
    served=True,
)
def store_dataset(
    store: Store,
    dataset: DatasetName,
    matrix: Annotated[LabelledMatrix, options.value("The values and the classes.")],
    replace: Replace = False,
) -> pd.DataFrame:
    """Store a matrix of features and samples, with each sample's class."""
    with store.write(create=True) as connection:
        status = stored.add(connection, dataset, matrix, replace=replace)
        return pd.DataFrame([{**stored.summary(connection, dataset), "status": status}])


@operation([*_COLUMNS, Column("appended", COUNT, "The samples that were new.")], role="write", served=True)
def store_samples(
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


@operation(_COLUMNS, command="dataset list", example="dataset list", route="/api/datasets")
def dataset_list(store: Store) -> pd.DataFrame:
    """The data sets in the store."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, name) for name in stored.names(connection)])


@operation(_COLUMNS, route="/api/datasets/{dataset}/summary")
def dataset_summary(store: Store, dataset: DatasetName) -> pd.DataFrame:
    """One data set's row of `dataset list`."""
    with store.read() as connection:
        return pd.DataFrame([stored.summary(connection, dataset)])


@operation(served=True)
def stored_matrix(store: Store, dataset: DatasetName) -> LabelledMatrix:
    """A data set's values, classes and sample sheet."""
    with store.read() as connection:
        return stored.load(connection, named.find(connection, tables.datasets, dataset).id)


_Matrix = Annotated[Any, options.positional(options.file("The values, with features in rows or in columns."))]
_Samples = Annotated[Any, options.file("The sample sheet: each sample's name and class.")]
_Class = Annotated[str | None, options.name("column", "The sheet's column of classes, where it has several.")]


@operation(
    _COLUMNS,
    more=[READING["max_bytes"]],
    role="write",
    route="/api/datasets/{dataset}/add",
    command="dataset add",
    example="dataset add golub expression.csv --samples samples.csv",
    prints=nothing,
)
def dataset_add(
    client: Client,
    dataset: DatasetName,
    matrix: _Matrix,
    samples: _Samples,
    class_: _Class = None,
    replace: Replace = False,
    **more: Any,
) -> pd.DataFrame:
    """Store a matrix of features and samples, with each sample's class. Samples are joined by name."""
    with all_or_nothing():
        added = client.call(store_dataset, dataset, read_dataset(matrix, samples, class_, **more), replace)
    row = added.iloc[0]
    note(
        f"{dataset}: {row['status']}; {row['features']:,} features, "
        f"{row['samples']:,} samples: {row['classes']}"
    )
    return added.drop(columns="status")


@operation(
    store_samples.columns,
    more=[READING["max_bytes"]],
    role="write",
    route="/api/datasets/{dataset}/append",
    command="dataset append",
    example="dataset append golub more.csv --samples more-samples.csv",
    prints=nothing,
)
def dataset_append(
    client: Client,
    dataset: DatasetName,
    matrix: _Matrix,
    samples: _Samples,
    class_: _Class = None,
    **more: Any,
) -> pd.DataFrame:
    """Add samples of the same features to a data set. A sample that is stored already is skipped."""
    with all_or_nothing():
        return client.call(store_samples, dataset, read_dataset(matrix, samples, class_, **more))


@operation(
    route="/api/datasets/{dataset}/matrix",
)
def dataset_matrix(store: Store, dataset: DatasetName) -> pd.DataFrame:
    """A data set's values: a row for each feature, and a column for each sample.

    The first column, feature, has no name if a sample has that one.
    """
    matrix = stored_matrix(store, dataset)
    table = pd.DataFrame(matrix.values, columns=list(matrix.samples))
    table.insert(0, "" if "feature" in table else "feature", pd.Series(list(matrix.features), dtype=TEXT))
    return table


@operation(
    [Column("sample", TEXT, "The sample."), Column("class", TEXT, "Its class.")],
    route="/api/datasets/{dataset}/samples",
)
def dataset_samples(store: Store, dataset: DatasetName) -> pd.DataFrame:
    """A data set's samples, with their classes and the sample sheet's other columns."""
    matrix = stored_matrix(store, dataset)
    own = {"sample": matrix.samples, "class": matrix.classes}
    # No column of a sheet ends in a space.
    others = {name + " " * (name in own): column for name, column in matrix.sheet.items()}
    return pd.DataFrame(own | others, dtype=TEXT)
