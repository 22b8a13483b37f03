"""R's .rds files as the Python values that mean the same. rdata parses them; no R is needed.

rdata's own conversion is not used: it needs xarray for a matrix, and cannot be given a size limit.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from steadyrank.errors import InputError, SteadyrankError, quoted
from steadyrank.inputs.sources import check_size
from steadyrank.inputs.tables.cells import text_of

_LATIN1 = 1 << 2
_NA_INTEGER64 = -(2**63)
_HOLD_A_TABLE = {"TopTags", "DGEExact", "DGELRT"}
_FIX = "Save a data.frame, a matrix, a vector or a named list of them with saveRDS()."


def read_rds(source: str, content: bytes, max_bytes: int) -> object:
    """A data.frame or matrix is a DataFrame, a named vector a Series, a named list a dict, else a list."""
    from rdata.parser import parse_data

    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = parse_data(content, expand_altrep=False, extension=".rds")
        native = "cp1252" if parsed.extra.encoding in ("CP1252", "ISO-8859-1", "latin1") else "utf-8"
        return _Converter(source, native, max_bytes, len(content)).value(parsed.object)
    except (SteadyrankError, MemoryError):
        raise
    except Exception as error:  # the parser reports damage by assertions, IndexError, ValueError and more
        raise InputError(f"{source} is damaged, or holds an R object that cannot be read.\n{_FIX}") from error


@dataclass
class _Converter:
    source: str
    encoding: str
    max_bytes: int
    size: int

    def value(self, node: Any) -> Any:
        attributes = self._attributes(node)
        classes = list(self._vector(attributes["class"])) if "class" in attributes else []
        if "listData" in attributes:  # Bioconductor's DataFrame, and so DESeq2's results
            return self._frame(attributes["listData"], attributes.get("rownames"))
        if "data.frame" in classes:
            return self._frame(node, attributes.get("row.names"))
        if "dgCMatrix" in classes:  # glmnet's coefficients
            return self._matrix(self._dense(attributes), attributes["Dimnames"])
        kind = node.info.type.name
        if kind == "NILVALUE":
            return []
        names = list(self._vector(attributes["names"])) if "names" in attributes and kind != "S4" else None
        if kind == "VEC" and names and _HOLD_A_TABLE.intersection(classes):
            return self.value(node.value[names.index("table")])
        if kind == "VEC" and set(classes) <= {"list", "by", "AsIs"}:
            return self._list(node, names)
        if kind not in ("LGL", "INT", "REAL", "STR", "ALTREP"):
            raise InputError(
                f"{self.source} holds an R object of class {quoted(classes or [kind.lower()])}.\n{_FIX}"
            )
        values = self._column(node)
        shape = self._vector(attributes["dim"]).astype(int) if "dim" in attributes else ()
        if len(shape) > 1:
            return self._matrix(values.reshape(shape, order="F"), attributes.get("dimnames"))
        if "dimnames" in attributes:
            names = self._labels(attributes["dimnames"].value[0])
        return values.tolist() if names is None or not len(values) else self._series(node, values, names)

    def _list(self, node: Any, names: list[str] | None) -> object:
        if names is None:
            return [self.value(each) for each in node.value]
        if len(set(names)) < len(names) or not all(names):
            raise InputError(
                f"{self.source}: the names of the list are missing or repeated ({quoted(names)}).\n"
                "Give each element a name of its own."
            )
        return {name: self.value(each) for name, each in zip(names, node.value, strict=True)}

    def _frame(self, node: Any, row_names: Any) -> pd.DataFrame:
        names = self._attributes(node).get("names")
        columns = [
            (name, self._series(each, self._column(each)))
            for name, each in zip(self._labels(names) or [], node.value, strict=True)
            if each.info.type.name not in ("VEC", "S4") and not self._is_wide(each)
        ]
        frame = pd.DataFrame({at: each for at, (_, each) in enumerate(columns)})
        frame.columns = pd.Index([name for name, _ in columns], dtype=object)
        index = self._labels(row_names)
        automatic = (
            index is not None and len(index) == 2 and isinstance(index[0], float) and np.isnan(index[0])
        )
        if index and not automatic:
            frame = frame.set_axis(pd.Index(index, dtype=object)) if columns else pd.DataFrame(index=index)
        return frame

    def _is_wide(self, node: Any) -> bool:
        shape = self._attributes(node).get("dim")
        return shape is not None and self._vector(shape)[1:].prod() > 1

    def _matrix(self, values: np.ndarray, dimnames: Any) -> pd.DataFrame:
        rows, columns = (None, None) if dimnames is None else map(self._labels, dimnames.value)
        return pd.DataFrame(
            values, index=rows, columns=columns or range(1, values.shape[1] + 1), dtype=values.dtype
        )

    def _dense(self, slots: dict[str, Any]) -> np.ndarray:
        rows, starts, (height, width) = (self._vector(slots[each]).astype(int) for each in ("i", "p", "Dim"))
        self._spend(8 * int(height) * int(width))
        values = np.zeros((height, width))
        values[rows, np.repeat(np.arange(width), np.diff(starts))] = self._vector(slots["x"])
        return values

    def _labels(self, node: Any) -> list[Any] | None:
        absent = node is None or node.info.type.name in ("NILVALUE", "SYM", "REF")
        return None if absent else self._vector(node).tolist()

    def _series(self, node: Any, values: np.ndarray, names: list[str] | None = None) -> pd.Series:
        """A factor keeps the order of its levels: the first is the reference."""
        levels = self._labels(self._attributes(node).get("levels"))
        if levels is None:
            return pd.Series(values, names, values.dtype)
        return pd.Series(pd.Categorical(values, [each for each in levels if each is not None]), names)

    def _column(self, node: Any) -> np.ndarray:
        attributes = self._attributes(node)
        if "integer64" in (self._labels(attributes.get("class")) or []):  # bit64 keeps its bits in doubles
            whole = np.ma.getdata(node.value).astype(np.float64).view(np.int64).tolist()
            return np.array([None if each == _NA_INTEGER64 else each for each in whole], object)
        values, levels = self._vector(node), attributes.get("levels")
        if levels is None:
            return values
        return np.array([None, *self._vector(levels)], object)[np.nan_to_num(values).astype(int)]

    def _vector(self, node: Any) -> np.ndarray:
        """Numbers with NaN for NA, or text with None for it."""
        kind = node.info.type.name
        if kind == "ALTREP":
            return self._expanded(self._symbol(node.value[0].value[0]), node.value[1])
        if kind == "STR":
            return np.array([self._text(each) for each in node.value], object)
        if kind == "LGL":
            return np.array(
                [None if each is None else str(each).upper() for each in node.value.tolist()], object
            )
        return np.ma.filled(node.value.astype(np.float64), np.nan)

    def _expanded(self, form: str, state: Any) -> np.ndarray:
        """R stores 1:n, as.character(numbers) and sorted vectors in forms of their own."""
        if form.startswith("compact_"):
            length, first, step = state.value
            self._spend(8 * int(length))
            return first + step * np.arange(int(length), dtype=np.float64)
        inner = self._vector(state.value[0])
        if form == "deferred_string":
            return np.array([text_of(each) or None for each in inner.tolist()], object)
        if form.startswith("wrap_"):
            return inner
        raise NotImplementedError(form)

    def _spend(self, size: int) -> None:
        self.size += size
        check_size(self.source, self.size, self.max_bytes)

    def _attributes(self, node: Any) -> dict[str, Any]:
        found = {}
        pair = node.value[2] if node.info.type.name == "ALTREP" else node.attributes
        while pair is not None and pair.info.type.name == "LIST":
            found[self._symbol(pair.tag)], pair = pair.value
        return found

    def _symbol(self, node: Any) -> str:
        return (node.referenced_object or node).value.value.decode()

    def _text(self, node: Any) -> str | None:
        if node.value is None:
            return None
        return node.value.decode("cp1252" if node.info.gp & _LATIN1 else self.encoding)
