"""The tables, plots and reports of the pages, as files."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from starlette.datastructures import QueryParams

from steadyrank.errors import unknown
from steadyrank.operations import options
from steadyrank.operations.catalogue import OPERATIONS, File
from steadyrank.operations.clients import Local
from steadyrank.operations.parameters import Parameter
from steadyrank.output import table_files
from steadyrank.store.database import Store

_OFFERED = (
    *("experiments", "dataset_list", "runs", "stability", "consensus", "agreement", "convergence"),
    *("outliers", "compare", "baseline", "accuracy", "extreme", "plot", "report"),
)
_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_FORMAT = Parameter("format", options.choice("The kind of file.", _MEDIA_TYPES), "csv")


def download(store: Store, name: str, query: QueryParams) -> File:
    """The operation's result, under a name that starts with its experiment or data set."""
    if name not in _OFFERED:
        raise unknown("download", name, _OFFERED)
    operation = OPERATIONS[name]
    given: dict[str, Any] = {key: query.getlist(key) if key == "experiments" else query[key] for key in query}
    form = _FORMAT.read(given.pop("format", None) if operation.columns else None)
    result = Local(store).call(operation, **given)
    file = _table_file(result, name, form) if isinstance(result, pd.DataFrame) else result
    subjects = [each[:60] for key in ("experiment", "experiments", "dataset") for each in query.getlist(key)]
    return File("-".join([*subjects[:2], file.name]), file.media_type, file.content)


def _table_file(table: pd.DataFrame, name: str, form: str) -> File:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.{form}")
        table_files.write(table, form, path)
        return File(path.name, _MEDIA_TYPES[form], path.read_bytes())
