"""AnnData objects and .h5ad files, and the refusal of a sparse matrix that is too large to expand."""

import io
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from steadyrank import limits, notes
from steadyrank.errors import InputError, LimitError, SetupError, SteadyrankError, quoted
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.combining import FEWEST_CELLS, Combination, averaged
from steadyrank.inputs.sources import check_size
from steadyrank.model.column_names import COMBINED
from steadyrank.model.dataset import Values
from steadyrank.spelling import option

HDF5 = b"\x89HDF"
OWN_SAMPLE_COLUMN = "sample.1"
"""What R and pandas call a second column "sample", beside that of the samples' names."""
RAW = ".raw"
_WIDE = 2000


@dataclass(frozen=True)
class Parts:
    """What an object holds, as the tables that a user could have given."""

    matrix: object
    sheet: object = None
    features: pd.DataFrame | None = None
    """What it says of its features, in the matrix's order."""
    kind: Values | None = None
    is_combined: bool = False


def is_anndata(value: object) -> bool:
    return all(hasattr(type(value), part) for part in ("obs", "var", "layers", "X"))


def from_anndata(source: str, data: Any, reading: DatasetReading) -> Parts:
    layer, layers = reading.layer, [name for name in data.layers if name]
    _check_layer(source, layer, layers + [RAW] * (data.raw is not None), data.X is not None)
    held = data.raw if layer == RAW else data
    values = held.X if layer in (None, RAW) else data.layers[layer]
    is_lazy = hasattr(values, "compute") and not isinstance(values._meta, np.ndarray)
    if is_lazy or not isinstance(data.obs, pd.DataFrame):
        raise InputError(
            f"{source} is lazy: its values have not been read yet.\nGive adata.to_memory(). If it is too "
            f"large for that, write it as .h5ad, and give that file with {option('combine')}."
        )
    _check_shape(source, held.n_vars, data.n_obs, reading)
    return _parts(source, values, data.obs, held.var, reading)


def refuse_zarr(source: str, path: str | os.PathLike[str]) -> None:
    if any(os.path.isfile(os.path.join(path, name)) for name in (".zgroup", "zarr.json")):  # noqa: PTH113, PTH118
        raise InputError(
            f"{source} is a Zarr folder, which is not read.\nGive anndata.read_zarr(FOLDER) in Python, or "
            "write that as one file with write_h5ad."
        )


def is_h5ad_on_disk(source: object) -> bool:
    """Whether it is a plain HDF5 file, which can be read a part at a time."""
    with suppress(OSError, ValueError):
        if isinstance(source, str | os.PathLike) and (path := Path(os.path.expanduser(source))).is_file():  # noqa: PTH111
            with path.open("rb") as file:
                return file.read(len(HDF5)) == HDF5
    return False


def from_h5ad(source: str, content: bytes | Path, reading: DatasetReading) -> Parts:
    """Only the chosen values, `obs` and `var` are read. Those of a file on disk need not fit in memory."""
    layer = reading.layer
    try:
        import h5py
        import hdf5plugin  # noqa: F401  Importing it teaches HDF5 more ways of compressing.
        from anndata import read_h5ad
        from anndata.io import read_elem, sparse_dataset
    except ImportError as error:
        raise SetupError(
            f"{source} is an HDF5 file, and reading .h5ad takes anndata and hdf5plugin.\n"
            "Install steadyrank with its extra `anndata`."
        ) from error
    try:
        with (
            h5py.File(io.BytesIO(content) if isinstance(content, bytes) else content) as file,
            warnings.catch_warnings(action="ignore"),
        ):
            _check_self_contained(source, file)
            if "obs" not in file or "var" not in file:
                raise InputError(
                    f"{source} is an HDF5 file, but no .h5ad.\nWrite it with AnnData's write_h5ad."
                )
            if "encoding-type" not in file.attrs:  # Only anndata's own reader knows the layouts before 0.8.
                check_size(source, _size(file), reading.max_bytes)
                whole: Any = io.BytesIO(content) if isinstance(content, bytes) else content
                return from_anndata(source, read_h5ad(whole), reading)
            _check_layer(source, layer, [*file.get("layers", ()), *[RAW] * _has_raw(file)], "X" in file)
            values = file["X"] if layer is None else file["raw/X"] if layer == RAW else file["layers"][layer]
            var = file["raw/var" if layer == RAW else "var"]
            samples, features = map(int, values.attrs.get("shape", getattr(values, "shape", ())))
            _check_shape(source, features, samples, reading)
            held = [file["obs"], var, *[values] * isinstance(content, bytes)]
            check_size(source, sum(map(_size, held)), 2 * reading.max_bytes)
            if not reading.combine:
                values = read_elem(values)
            elif isinstance(values, h5py.Group):
                values = sparse_dataset(values)
            return _parts(source, values, read_elem(file["obs"]), read_elem(var), reading)
    except (SteadyrankError, MemoryError):
        raise
    except Exception as error:  # h5py and anndata report damage by OSError, KeyError, TypeError and more
        raise InputError(
            f"{source} is a damaged .h5ad file, or was cut short.\nCopy or write it again."
        ) from error


def check_frame(source: str, value: object, max_bytes: int) -> None:
    """Refuse a matrix without names, and a sparse DataFrame that is too large to expand."""
    if hasattr(value, "toarray") or (isinstance(value, np.ndarray) and value.ndim == 2):
        raise InputError(
            f"{source} has no names for its features and samples.\nGive it as an AnnData, or as a DataFrame "
            "(for a sparse one, pandas.DataFrame.sparse.from_spmatrix takes an index and columns)."
        )
    if not isinstance(value, pd.DataFrame):
        return
    if any(isinstance(each, pd.SparseDtype) for each in set(value.dtypes)):
        _check_shape(source, max(value.shape), min(value.shape), DatasetReading(max_bytes=max_bytes))
    if (features := sum(each.kind in "iuf" for each in value.dtypes)) > limits.FEATURES:
        raise LimitError(f"{source} has {features:,} columns of features; the limit is {limits.FEATURES:,}.")


def upright(value: object) -> object:
    """A very wide DataFrame of numbers on its side, as a table costs time and memory for each column."""
    if not isinstance(value, pd.DataFrame) or value.shape[1] <= max(len(value), _WIDE):
        return value
    named = value.index.nlevels == value.columns.nlevels == 1 and not isinstance(value.index, pd.RangeIndex)
    if not named or not all(isinstance(each, np.dtype) and each.kind in "iuf" for each in set(value.dtypes)):
        return value
    return value.T.rename_axis("feature" if value.index.name == "sample" else None)


def _check_shape(source: str, features: int, samples: int, reading: DatasetReading) -> None:
    if reading.combine and samples > limits.CELLS:
        raise LimitError(f"{source} has {samples:,} cells; the limit is {limits.CELLS:,}.")
    samples, max_bytes = 1 if reading.combine else samples, reading.max_bytes
    fewer = (
        f"Sum the cells of each donor into one sample, as with {option('combine', ['donor', 'cell_type'])}, "
        "or keep fewer features."
    )
    for kind, number, most in (("features", features, limits.FEATURES), ("samples", samples, limits.SAMPLES)):
        if number > most:
            raise LimitError(f"{source} has {number:,} {kind}; the limit is {most:,}.\n{fewer}")
    if (size := 8 * features * samples) > max_bytes:
        raise LimitError(
            f"{source} has {features:,} × {samples:,} values, which take {size:,} bytes with their zeros; "
            "the "
            f"limit is {max_bytes:,}.\n{fewer} With memory to spare, raise {option('max_bytes')}."
        )


def _check_layer(source: str, layer: str | None, layers: list[str], has_x: bool) -> None:
    if layer not in layers and (layer is not None or not has_x):
        lacking = "nothing in X" if layer is None else f"no layer {quoted([layer])}"
        fix = f"Choose one of {quoted(layers)} with {option('layer')}." if layers else "It has no layers."
        raise InputError(f"{source} has {lacking}.\n{fix}")
    if layer is None and layers:
        notes.note(f"{source}: the values are those of X. {option('layer')} takes {quoted(layers)} instead.")


def _check_self_contained(source: str, file: Any) -> None:
    """HDF5 can point at other files, which an upload must never make a service read."""
    import h5py

    def leads_out(name: str, link: object) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        item = file[name]
        return (isinstance(item, h5py.Dataset) and (item.is_virtual or bool(item.external))) or None

    if file.visititems_links(leads_out):
        raise InputError(
            f"{source} points at data outside itself.\nWrite it again with AnnData's write_h5ad."
        )


def _has_raw(file: Any) -> bool:
    return hasattr(file.get("raw"), "keys") and "X" in file["raw"]


def _size(item: Any) -> int:
    return sum(map(_size, item.values())) if hasattr(item, "values") else int(item.nbytes)


def _parts(source: str, values: Any, obs: pd.DataFrame, var: pd.DataFrame, reading: DatasetReading) -> Parts:
    kind = None
    if reading.combine:
        values, obs, kind = _combined(source, values, obs, reading)
    if hasattr(values, "to_memory"):  # a backed AnnData's sparse matrix
        values = values.to_memory()
    if hasattr(values, "check_format"):
        values.check_format()
    dense = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    samples = pd.Index(obs.index, name="sample")
    matrix = pd.DataFrame(dense.T, pd.Index(var.index, name="feature"), samples, copy=False)
    return Parts(
        matrix,
        obs.rename(columns={"sample": OWN_SAMPLE_COLUMN}).set_axis(samples),
        var,
        kind,
        bool(reading.combine),
    )


def _combined(
    source: str, values: Any, obs: pd.DataFrame, reading: DatasetReading
) -> tuple[Any, pd.DataFrame, Values | None]:
    """The sums of counts or the means of other values, their sheet, and their kind if that is known."""
    if values.shape[0] != len(obs):
        raise InputError(f"{source} has {values.shape[0]:,} rows of values, and {len(obs):,} of obs.")
    combination = Combination.of(obs, reading.combine, "cell", FEWEST_CELLS)
    combination.require(
        [name for name in dict.fromkeys(reading.outcome_columns) if name in obs], reading.combine
    )
    _check_shape(source, values.shape[1], len(combination.names), replace(reading, combine=()))
    sums, present, are_whole = combination.totals(values)
    are_counts = reading.values == "counts" if reading.values else are_whole
    if not reading.values:
        notes.note(
            f"{source} holds whole numbers, which are taken as read counts and added."
            if are_counts
            else (
                f"{source} holds no counts, so its values are averaged. Raw counts, as a {option('layer')} "
                "may have, serve better."
            )
        )
    sheet = obs[combination.constant].iloc[combination.first].set_axis(combination.names)
    return (
        sums if are_counts else averaged(sums, present),
        sheet.assign(**{COMBINED: combination.sizes}),
        "counts" if are_counts else None,
    )
