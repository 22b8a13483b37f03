"""What is said about runs besides their rankings: the universe, training samples and test errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import InputError, quoted
from steadyrank.inputs.formats.containers import contents, table_of
from steadyrank.inputs.formats.frames import is_collection
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import fixed_limit
from steadyrank.inputs.tables.known_columns import Role, key, with_role
from steadyrank.inputs.tables.name_columns import INTERCEPTS, cleaned, feature_column, labels_in, names_in
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.inputs.tables.training_marks import training_rows

ANY_RUN = ""
"""The key of samples or errors that were given with no run's name."""


def read_names(names: object) -> list[str]:
    """The distinct features of a list, or of a table or matrix with a feature to a row."""
    source, value = _contents(names, "The list of features")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    table = table_of(source, value)
    runs = with_role(table.header, Role.RUN, Role.CONTRAST)
    column = 0 if len(table.header) == 1 else feature_column(table, set(runs), grouped=bool(runs))
    if column is None or not len(table) or with_role([table.header[column]], Role.SAMPLE):
        raise table.error("there are no feature names", "Give a list of them, one to a line.")
    return [name for name in names_in(table, column, gaps=True).distinct if name not in ("", *INTERCEPTS)]


def read_run_samples(samples: object) -> dict[str, tuple[str, ...]]:
    """Each run's training samples, from the columns run and sample, or a mapping of run to samples."""
    source, value = _contents(samples, "The samples")
    if isinstance(value, Mapping):
        return {
            cleaned(str(run)): _only(read_run_samples(_part(source, run, each)))
            for run, each in value.items()
        }
    table = training_rows(table_of(source, value))
    runs, run_column = _runs(table)
    others = [at for at in range(len(table.header)) if at != run_column]
    others = [at for at in others if table.header[at] or not table.has_header] or others
    found = with_role(table.header, Role.SAMPLE) or others
    if len(found) != 1 or (run_column is None and len(others) > 1):
        raise table.error(
            f"the columns are {table.listed()}",
            "Give the columns run and sample, a row for each training sample; or one run's samples alone.",
        )
    names = names_in(table, found[0], "sample")
    by_fold = run_column is not None and key(table.header[run_column]) == "fold"
    if by_fold and len(runs) > 1 and len(names.distinct) == len(table):
        raise table.error(
            "each sample is in one fold, so these may be the folds that the samples were tested in",
            'Give a row for each training sample of each run. If these are that, call the column "run".',
        )
    return {run: tuple(names.of(rows)) for run, rows in runs.items()}


def read_run_errors(errors: object) -> dict[str, dict[int, float]]:
    """Each run's test errors, from the columns run, k and error, or a mapping of run to k to error."""
    source, value = _contents(errors, "The errors")
    if isinstance(value, Mapping) and any(map(is_collection, value.values())):
        return {
            cleaned(str(run)): _only(read_run_errors(_part(source, run, each))) for run, each in value.items()
        }
    if isinstance(value, Mapping | pd.Series):
        value = pd.DataFrame(list(value.items()), columns=["k", "error"])
    table = table_of(source, value)
    columns = [with_role(table.header, role)[:1] for role in (Role.SIZE, Role.ERROR)]
    if not all(columns):
        raise table.error(f"the columns are {table.listed()}", "Give the columns run, k and error.")
    (size,), (error,) = columns
    sizes, rates = table.numbers(size), table.numbers(error)
    whole = (sizes >= 1) & (sizes <= limits.FEATURES) & (sizes == np.floor(sizes))
    for column, fits, needs in (
        (size, whole, "a whole number of features, 1 or more"),
        (error, ~((rates < 0) | (rates > 1)), "a share from 0 to 1, not a percentage"),
    ):
        if not fits.all():
            row = int(fits.argmin())
            cause = f"{table.listed([column])} cannot be {quoted([table.cell(row, column)])}"
            raise table.error(cause, f"It is {needs}.", [row])
    found = {}
    for run, rows in _runs(table)[0].items():
        if (again := pd.Index(sizes[rows]).duplicated()).any():
            k = sizes[rows][again][0]
            raise table.error(
                f"one run has several errors at k = {k:.0f}",
                "Keep one row for each run and k, with the run's name in a column called run.",
                rows[sizes[rows] == k],
            )
        found[run] = {int(sizes[row]): float(rates[row]) for row in rows if not np.isnan(rates[row])}
    return found


def _contents(given: object, what: str) -> tuple[str, Any]:
    with fixed_limit("Check that it is the right file."):
        return contents(given, what, Reading())


def _runs(table: Table) -> tuple[dict[str, Rows], int | None]:
    if not len(table):
        raise table.error("there are no rows", "Check that it is the right file.")
    found = with_role(table.header, Role.RUN, Role.RESAMPLE)
    if not found:
        return {ANY_RUN: np.arange(len(table))}, None
    return labels_in(table, found[0], "run").groups(), found[0]


def _part(source: str, run: object, value: object) -> object:
    """One run's entry in a mapping. Text there is a name, and never a path."""
    if isinstance(value, Mapping) and not any(map(is_collection, value.values())):
        return value
    if isinstance(value, pd.Series):
        return value.rename_axis(None).rename("x")
    return table_of(f"{source}, {quoted([run])}", value if is_collection(value) else [value])


def _only(found: dict[str, Any]) -> Any:
    if len(found) != 1:
        raise InputError(
            f"One run's entry holds several runs: {quoted(found)}.\nGive each an entry of its own."
        )
    return next(iter(found.values()))
