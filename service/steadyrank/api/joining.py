"""Putting a result back into the object that its features or samples came from."""

from typing import Any, TypeVar

import pandas as pd

from steadyrank.errors import ConflictError, InputError, UsageError, quoted
from steadyrank.inputs.datasets.objects import is_anndata
from steadyrank.inputs.tables.name_columns import cleaned

T = TypeVar("T")


def join(data: T, result: pd.DataFrame, prefix: str = "sr_", *, replace: bool = False) -> T:
    """Add a result's columns to an AnnData's `var`, or to its `obs` if the result is of samples.

    Rows are matched by name, and stay in the object's order. One that the result lacks gets a missing value,
    and False in a column of flags such as `selected`.

    Args:
        data: An AnnData, or a DataFrame with the features or samples as its index. It is changed in place.
        result: A table with one row for each feature or sample, as `consensus` and `select` give.
        prefix: What the names of the new columns start with.
        replace: Replace columns that have those names already.

    Returns:
        `data`, with the new columns.

    Raises:
        InputError: The result names a feature twice, or none of the object's.
        ConflictError: The object has such columns, and `replace` is not set.

    Example:
        steadyrank.join(pd.DataFrame(index=["M27891_at"]), project.experiment("golub").consensus(k=10))
    """
    key = next((name for name in ("feature", "sample") if name in getattr(result, "columns", ())), None)
    if key is None:
        raise UsageError('`result` takes a DataFrame with a column "feature" or "sample".')
    part = "var" if key == "feature" else "obs"
    table = getattr(data, part) if is_anndata(data) else data
    if not isinstance(table, pd.DataFrame):
        raise UsageError(f"`data` takes an AnnData or a DataFrame, not a {type(data).__name__}.")
    if len(again := result[key][result[key].duplicated()]):
        raise InputError(
            f"The result has several rows for {quoted(again[:1])}.\n"
            f"Keep one row for each {key}, such as those of one run."
        )
    names = [cleaned(str(name)) for name in table.index]
    if len(result) and set(names).isdisjoint(result[key]):
        raise InputError(
            f"The object and the result share no {key}. The result has {quoted(result[key], 3)}, "
            f"and the object has {quoted(names, 3) or 'no names'}."
        )
    columns = {f"{prefix}{name}": _aligned(column, names) for name, column in result.set_index(key).items()}
    if (taken := [name for name in columns if name in table]) and not replace:
        raise ConflictError(
            f"The object has the columns {quoted(taken)} already.\nGive another `prefix`, or replace=True."
        )
    if is_anndata(data):
        setattr(data, part, table.assign(**columns))
    else:
        for name, column in columns.items():
            table[name] = column
    return data


def _aligned(column: pd.Series, names: list[str]) -> Any:
    """In types that can index an AnnData, and that `write_h5ad` can save."""
    if column.dtype == bool:
        return column.reindex(names, fill_value=False).to_numpy()
    if column.dtype.kind in "iu":
        return column.astype("Int64").reindex(names).array
    found = column.reindex(names)
    if found.dtype.kind in "fb":
        return found.array
    return pd.Categorical(found.to_numpy(object), pd.Index(sorted(set(found.dropna())), dtype=object))
