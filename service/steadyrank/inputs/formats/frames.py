"""DataFrames, Series, sequences and Parquet files as tables."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from steadyrank.errors import InputError, SteadyrankError
from steadyrank.inputs.sources import check_size
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.table import Table, check_width


def is_collection(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable | Table) and not isinstance(value, str | bytes)


def as_table(source: str, value: Any) -> Table:
    """The table that saving the value to a file would give."""
    if isinstance(value, Table):
        return value
    if isinstance(value, pa.Table):
        value = value.to_pandas()
    elif isinstance(value, Mapping) and not any(map(is_collection, value.values())):
        value = pd.Series(list(value.values()), list(value), object)
    elif isinstance(value, np.ndarray) and value.ndim == 2:
        value = pd.DataFrame(value)
    elif is_collection(value) and not isinstance(value, pd.Series | pd.DataFrame | Mapping):
        if hasattr(value, "columns"):
            raise InputError(f"{source} is not a pandas DataFrame.\nConvert it to one first.")
        value = pd.Series(list(value), dtype=object)
    if isinstance(value, pd.Series):
        value = value.to_frame("x" if value.name is None else value.name)
    if not isinstance(value, pd.DataFrame):
        raise InputError(
            f"{source} is of type {type(value).__name__}, which is not a table.\n"
            "Give a DataFrame, a Series or a list of names."
        )
    check_width(source, value.shape[1])
    named: list[tuple[str, Any]] = [(_heading(name), values) for name, values in value.items()]
    index = value.index
    if any(index.names) or not index.equals(pd.RangeIndex(len(index))):
        levels = [(_heading(name), index.get_level_values(at)) for at, name in enumerate(index.names)]
        named = levels + named
    columns = [_column(source, values) for _, values in named]
    return Table(source, [name for name, _ in named], columns, np.arange(1, len(value) + 1))


def _heading(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return " ".join(filter(None, map(cells.text_of, parts))).strip()


def _column(source: str, values: Any) -> pa.Array:
    if values.dtype.kind in "iufb":
        array = pa.array(
            values.to_numpy() if isinstance(values.dtype, pd.SparseDtype) else values, from_pandas=True
        )
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        return array.cast(pa.float64()) if values.dtype.kind == "f" else array
    try:
        if not isinstance(values.dtype, pd.StringDtype):
            missing = pd.isna(values)
            values = [None if gap else cells.text_of(each) for each, gap in zip(values, missing, strict=True)]
        array = pa.array(values, cells.TEXT)
    except UnicodeError as error:
        raise InputError(f"{source} holds a character that is not text.\nRemove it.") from error
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def read_parquet(source: str, content: bytes, max_bytes: int) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_width(source, about.num_columns)
        stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_size(source, max(stored, 8 * about.num_rows * about.num_columns), max_bytes)
        size = 0  # a repeated text is stored once, so only reading tells what the texts come to
        texts = [each.name for each in file.schema_arrow if not pa.types.is_primitive(each.type)]
        for batch in file.iter_batches(4096, columns=texts) if texts else ():
            size += batch.nbytes
            check_size(source, size, max_bytes)
        frame = file.read().to_pandas()
    except SteadyrankError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{source} is a damaged Parquet file, or was cut short.\nCopy or write it again."
        ) from error
    return as_table(source, frame)
