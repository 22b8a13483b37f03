"""DataFrames as base R data.frames, and back.

rpy2's own converter leaves NaN where R has NA, numbers rows from "0", and mistypes empty columns.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from steadyrank.errors import InputError, quoted
from steadyrank.operations.columns import TEXT
from steadyrank_r.embedded import function, interface

_NA_INTEGER = np.iinfo(np.int32).min
_NA_REAL = np.uint64(0x7FF80000000007A2).view(np.float64)  # The NaN whose low word is 1954.

# Text crosses as one run of NUL-ended UTF-8 strings, which is quick and the same in every locale.
_TEXTS = """function(bytes, n, codes) {
  texts <- readBin(bytes, "character", n)
  Encoding(texts) <- "UTF-8"
  texts[codes]
}"""
_BYTES = "function(x) as.integer(writeBin(enc2utf8(as.character(x)), raw(), useBytes = TRUE))"
_FRAME = """function(columns, names, rows) {
  structure(columns, names = names, class = "data.frame", row.names = .set_row_names(rows))
}"""
_KIND = """function(x) {
  if (is.factor(x)) "character" else if (inherits(x, c("POSIXct", "Date"))) "time"
  else if (is.object(x) || !is.null(dim(x))) class(x)[1] else typeof(x)
}"""


def to_r(frame: pd.DataFrame) -> Any:
    """A base data.frame with plain row names, as `data.frame()` would make it. The index is left out."""
    columns = interface().ListSexpVector([_vector(column) for _, column in frame.items()])
    return function(_FRAME)(columns, _strings(frame.columns.astype(TEXT), "A heading"), len(frame))


def from_r(frame: Any) -> pd.DataFrame:
    """The DataFrame of an R data.frame. Row names become the index, unless they are numbers."""
    if not function("is.data.frame")(frame)[0]:
        raise InputError(
            f"This is an R object of class {quoted(function('class')(frame))}, not a data.frame."
        )
    names = _texts(function("names")(frame))
    columns = [
        _series(name, column) for name, column in zip(names, interface().ListSexpVector(frame), strict=True)
    ]
    table = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(function("nrow")(frame)[0]))
    table.columns = pd.Index(names.tolist())
    if function('function(x) is.character(attr(x, "row.names"))')(frame)[0]:
        table.index = pd.Index(_texts(function("row.names")(frame)).tolist())
    return table


def write_rds(frame: pd.DataFrame, path: str | os.PathLike[str], *, compress: bool = True) -> None:
    """Save the table for R's `readRDS()`."""
    table, file = to_r(frame), Path(path).absolute()
    file.touch()  # Python says better than R why a file cannot be made.
    try:
        function("saveRDS")(table, str(file), compress=compress)
    except interface().embedded.RRuntimeError as error:
        raise OSError(f"{path} could not be written: {str(error).strip()}") from None


def read_rds(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A data.frame that R's `saveRDS()` wrote. R itself reads it, so give it only files that you trust."""
    return from_r(function("readRDS")(os.fspath(Path(path).resolve(strict=True))))


def _vector(column: pd.Series) -> Any:
    kind = column.dtype.kind
    if kind == "M":
        microseconds = column.dt.as_unit("us").astype("int64").to_numpy()
        return function('function(x) .POSIXct(x, "UTC")')(
            _doubles(microseconds / 1e6, column.isna().to_numpy())
        )
    if kind not in "biuf":
        return _strings(column.astype(TEXT), f"Column {quoted([column.name])}")
    values = column.to_numpy(np.float64, na_value=np.nan)
    doubles = _doubles(values, np.isnan(values))
    if kind == "f" or (np.abs(values) >= -_NA_INTEGER).any():
        return doubles
    return function("as.logical" if kind == "b" else "as.integer")(doubles)


def _doubles(values: np.ndarray, missing: np.ndarray) -> Any:
    return interface().FloatSexpVector.from_memoryview(np.where(missing, _NA_REAL, values).data)


def _strings(texts: pd.Series | pd.Index, what: str) -> Any:
    codes, distinct = texts.factorize()
    joined = "".join(f"{each}\0" for each in distinct.tolist()).encode()
    if joined.count(0) > len(distinct):
        raise InputError(f"{what} has a NUL character, which R's strings cannot hold.")
    content = interface().ByteSexpVector.from_memoryview(memoryview(joined))
    return function(_TEXTS)(content, len(distinct), _doubles(codes + 1, codes < 0))


def _series(name: str, column: Any) -> pd.Series:
    kind = function(_KIND)(column)[0]
    if kind == "character":
        return _texts(column)
    if kind == "time":
        seconds = _series(name, function("function(x) as.numeric(as.POSIXct(x))")(column))
        return pd.Series(pd.to_datetime((seconds * 1e6).round(), unit="us", utc=True)).dt.as_unit("us")
    if kind == "double":
        values = _numbers(column, np.float64)
        return pd.Series(np.where(np.isnan(values), np.nan, values))
    if kind in ("integer", "logical"):
        values = _numbers(function("as.integer")(column), np.int32)
        whole = pd.Series(values, dtype="Int64").mask(values == _NA_INTEGER)
        return whole.astype("boolean") if kind == "logical" else whole
    raise InputError(f"Column {quoted([name])} is of class {quoted([kind])}, which a table cannot hold.")


def _texts(vector: Any) -> pd.Series:
    texts = _numbers(function(_BYTES)(vector), np.int32).astype(np.uint8).tobytes().decode().split("\0")[:-1]
    missing = _numbers(function("function(x) as.integer(is.na(as.character(x)))")(vector), np.int32)
    return pd.Series(texts, dtype=TEXT).mask(missing.astype(bool))


def _numbers(vector: Any, dtype: type) -> np.ndarray:
    return np.frombuffer(vector.memoryview(), dtype).copy() if len(vector) else np.empty(0, dtype)
