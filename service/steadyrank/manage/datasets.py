"""Storing, listing, fetching and deleting data sets."""

from contextlib import suppress
from typing import Annotated, Any

import pandas as pd

from steadyrank.errors import NotFoundError, counted, quoted
from steadyrank.inputs import DatasetReading, read_dataset
from steadyrank.manage.dataset_options import DATASET_OPTIONS, OF_NEW_SAMPLES
from steadyrank.model.dataset import LabelledMatrix, Samples
from steadyrank.model.outcome import Classes
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import nothing, operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import COUNT, TEXT, TIME, Column
from steadyrank.operations.options import DatasetName, Replace
from steadyrank.store.data import appending, dataset_changes
from steadyrank.store.data import datasets as stored
from steadyrank.store.database import Store
from steadyrank.store.moment import Moment

_COLUMNS = [
    Column("dataset", TEXT, "Its name."),
    Column("features", COUNT, "Its features."),
    Column("samples", COUNT, "Its samples."),
    Column("classes", TEXT, "Each class with its number of samples, the reference first."),
    Column("updated", TIME, "When it last changed."),
    Column("outcome", TEXT, "The column that holds its own outcome, if any, and how the samples fall."),
    Column(
        "values", TEXT, "counts, intensities, relative, or measured for values that are ready to compare."
    ),
]
_STATUS = Column("status", TEXT, "added, replaced, labelled, repaired, or skipped as stored already.")

Matrix = Annotated[
    Any,
    options.positional(options.file("The values, with features in rows or in columns, or an .h5ad file.")),
]
SampleSheet = Annotated[
    Any, options.file("The sample sheet: each sample's name and outcome. By default, the matrix's own.")
]
Force = Annotated[bool, options.flag("Delete it although something still uses it.")]


@operation([*_COLUMNS, _STATUS], role="write", served=True)
def store_dataset(
    store: Store,
    dataset: DatasetName,
    matrix: Annotated[LabelledMatrix, options.value("The values and the outcome.")],
    replace: Replace = False,
) -> pd.DataFrame:
    """Store a matrix of features and samples, with each sample's outcome."""
    with store.write(create=True) as connection:
        status = dataset_changes.add(connection, dataset, matrix, replace=replace)
        return pd.DataFrame(
            [{**stored.summary(connection, stored.current(connection, dataset)), "status": status}]
        )


@operation([*_COLUMNS, Column("appended", COUNT, "The samples that were new.")], role="write", served=True)
def store_samples(
    store: Store,
    dataset: DatasetName,
    matrix: Annotated[LabelledMatrix, options.value("The new samples' values and outcome.")],
) -> pd.DataFrame:
    """Add samples of the same features to a data set, all or none. Repeating it is harmless."""
    with store.write() as connection:
        appended, new_classes = appending.append(connection, dataset, matrix)
        row = stored.summary(connection, stored.current(connection, dataset))
    skipped = len(matrix.samples) - appended
    note(
        f"{dataset}: {counted(appended, 'sample')} appended"
        + f", {skipped:,} skipped as stored already" * (skipped > 0)
        + f"; now {row['samples']:,}: {row['classes'] or row['outcome']}"
    )
    if new_classes:
        note(f"New in {quoted([dataset])}: the class {quoted(new_classes)}.")
    return pd.DataFrame([{**row, "appended": appended}])


@operation(
    _COLUMNS,
    more=DATASET_OPTIONS,
    role="write",
    route="/api/datasets/{dataset}/add",
    command="dataset add",
    example="dataset add golub expression.csv --samples samples.csv",
    prints=nothing,
)
def dataset_add(
    client: Client,
    dataset: DatasetName,
    matrix: Matrix,
    samples: SampleSheet = None,
    replace: Replace = False,
    **more: Any,
) -> pd.DataFrame:
    """Store a matrix of features and samples, with their sample sheet. Samples are joined by name.

    Its outcome, if it has one, is the default of its experiments.
    """
    with all_or_nothing():
        return add_read(client, dataset, read_as_given(matrix, samples, more), replace)


def read_as_given(matrix: Any, samples: Any, given: dict[str, Any]) -> LabelledMatrix:
    """`given` has the values of `DATASET_OPTIONS`."""
    files = {name: given.get(name) for name in ("labels", "library_sizes")}
    return read_dataset(
        matrix, samples, _reading({name: each for name, each in given.items() if name not in files}), **files
    )


def add_read(client: Client, dataset: str, matrix: LabelledMatrix, replace: bool) -> pd.DataFrame:
    added = client.call(store_dataset, dataset, matrix, replace)
    row = added.iloc[0]
    note(
        f"{dataset}: {row['status']}; {row['features']:,} features, {row['samples']:,} samples"
        + ("" if pd.isna(row["classes"]) else f": {row['classes']}")
    )
    return added.drop(columns="status")


@operation(
    store_samples.columns,
    more=OF_NEW_SAMPLES,
    role="write",
    route="/api/datasets/{dataset}/append",
    command="dataset append",
    example="dataset append golub more.csv --samples more-samples.csv",
    prints=nothing,
)
def dataset_append(
    client: Client, dataset: DatasetName, matrix: Matrix, samples: SampleSheet = None, **more: Any
) -> pd.DataFrame:
    """Add samples of the same features to a data set. A sample that is stored already is skipped.

    By default their outcome is in the same columns as the data set's.
    """
    with all_or_nothing():
        read = read_dataset(matrix, samples, _reading(more), like=client.call(stored_samples, dataset))
        return client.call(store_samples, dataset, read)


@operation(
    _COLUMNS,
    role="write",
    route="/api/datasets/{dataset}/delete",
    repeatable=False,
    command="dataset delete",
    example="dataset delete pilot",
    asks=lambda _, given: f"Delete the data set {quoted([given['dataset']])}, and all that it replaced?",
    prints=lambda row, _: f"Deleted the data set {quoted(row['dataset'])}.",
)
def dataset_delete(store: Store, dataset: DatasetName, force: Force = False) -> pd.DataFrame:
    """Delete a data set with its earlier contents, and its samples' names in experiments, for good.

    If it is in use, it says by what and refuses.
    """
    with store.deleting() as connection:
        gone = stored.summary(connection, stored.current(connection, dataset))
        users = dataset_changes.remove(connection, dataset, force=force)
    if users:
        note(f"It was used by {dataset_changes.listed(users)}.")
    return pd.DataFrame([gone])


@operation(_COLUMNS, command="dataset list", example="dataset list", route="/api/datasets")
def dataset_list(moment: Moment) -> pd.DataFrame:
    """The data sets in the store."""
    with moment.store.read() as connection:
        names = stored.names(connection)
    rows = []
    for name in names:
        with suppress(NotFoundError):
            rows.append(_summary(moment, name))
    return pd.DataFrame(rows)


@operation(_COLUMNS, route="/api/datasets/{dataset}/summary")
def dataset_summary(moment: Moment, dataset: DatasetName) -> pd.DataFrame:
    """One data set's row of `dataset list`."""
    return pd.DataFrame([_summary(moment, dataset)])


@operation(served=True, of_samples=True)
def stored_matrix(moment: Moment, dataset: DatasetName) -> LabelledMatrix:
    """A data set's values, outcome, sample sheet and labels."""
    version = moment.dataset_version(dataset)
    with moment.store.read() as connection:
        return stored.load(connection, version)


@operation(served=True, of_samples=True)
def stored_samples(moment: Moment, dataset: DatasetName) -> Samples:
    """A data set's outcome and sample sheet, without its values."""
    version = moment.dataset_version(dataset)
    with moment.store.read() as connection:
        return stored.cohort(connection, version)


@operation(route="/api/datasets/{dataset}/matrix", of_samples=True)
def dataset_matrix(moment: Moment, dataset: DatasetName) -> pd.DataFrame:
    """A data set's values as they were stored: a row for each feature, and a column for each sample.

    The first column, feature, has no name if a sample has that one.
    """
    matrix = stored_matrix(moment, dataset)
    table = pd.DataFrame(matrix.values, columns=list(matrix.samples))
    table.insert(0, "" if "feature" in table else "feature", pd.Series(list(matrix.features), dtype=TEXT))
    return table


@operation(
    [Column("sample", TEXT, "The sample."), Column("class", TEXT, "Its class.", optional=True)],
    route="/api/datasets/{dataset}/samples",
    of_samples=True,
)
def dataset_samples(moment: Moment, dataset: DatasetName) -> pd.DataFrame:
    """A data set's samples, with their outcome and the sample sheet's other columns.

    Classes are in the column class. A number, or a time and an event, keep the names that they had.
    """
    samples = stored_samples(moment, dataset)
    table = samples.table().reset_index(drop=True)
    own: dict[str, Any] = {"sample": samples.names}
    if isinstance(samples.outcome.filled, Classes):
        own["class"] = [each or None for each in samples.outcome.texts()]
        table = table.iloc[:, 1:]
    # No column of a sheet ends in a space.
    table = table.rename(columns={name: f"{name} " for name in own})
    return pd.concat([pd.DataFrame(own), table], axis=1)


def _reading(given: dict[str, Any]) -> DatasetReading:
    return DatasetReading(class_column=given.pop("class_", None), **given)


def _summary(moment: Moment, name: str) -> dict[str, Any]:
    version = moment.dataset_version(name)
    with moment.store.read() as connection:
        return stored.summary(connection, version)
