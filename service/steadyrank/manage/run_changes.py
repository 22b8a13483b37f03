"""Annotating, excluding and restoring stored runs."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import pandas as pd

from steadyrank import limits
from steadyrank.errors import UsageError
from steadyrank.manage import shuffled_runs
from steadyrank.manage.run_details import Errors, Samples, by_run, read_parts
from steadyrank.model.ranking import Annotation
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.options import ExperimentName, Replace
from steadyrank.queries.runs import RUN
from steadyrank.spelling import option
from steadyrank.store.database import Store
from steadyrank.store.experiment import runs as stored

_CHANGES = [RUN, Column("status", TEXT, "What was done to it, or unchanged.")]
_RunNames = Annotated[
    str | Sequence[str] | None, options.positional(options.several(options.name("run", "The runs.")))
]
_Permutation = Annotated[
    int | None,
    options.integer("The runs are those of this shuffle. With none named, all of it.", 1, limits.SHUFFLES),
]


@operation(
    _CHANGES,
    command="exclude",
    example='exclude golub run-07 --reason "wrong contrast"',
    role="write",
    route="/api/experiments/{experiment}/exclude",
)
def exclude(
    store: Store,
    experiment: ExperimentName,
    runs: _RunNames = None,
    reason: Annotated[str | None, options.text("reason", "Why, for the record.")] = None,
    permutation: _Permutation = None,
) -> pd.DataFrame:
    """Take runs out of every result. They stay in the store, and `restore` brings them back."""
    if reason is not None and permutation is not None:
        raise UsageError(f"{option('reason')} is kept for the real runs only.")
    return _changes(_set_excluded(store, experiment, runs, permutation, True, reason), "excluded")


@operation(
    _CHANGES,
    command="restore",
    example="restore golub run-07",
    role="write",
    route="/api/experiments/{experiment}/restore",
)
def restore(
    store: Store, experiment: ExperimentName, runs: _RunNames = None, permutation: _Permutation = None
) -> pd.DataFrame:
    """Bring excluded runs back into every result."""
    return _changes(_set_excluded(store, experiment, runs, permutation, False), "restored")


def _set_excluded(
    store: Store,
    experiment: str,
    runs: Sequence[str] | None,
    permutation: int | None,
    excluded: bool,
    reason: str | None = None,
) -> dict[str, bool]:
    if permutation is not None:
        return shuffled_runs.set_excluded(store, experiment, permutation, runs or [], excluded)
    if not runs:
        raise UsageError(f"Name the runs, or give {option('permutation')} for a whole shuffle.")
    with store.write() as connection:
        return stored.set_excluded(connection, experiment, runs, excluded, reason)


@operation(
    _CHANGES,
    role="write",
    route="/api/experiments/{experiment}/annotate",
    command="annotate",
    example="annotate golub --samples training-samples.csv",
)
def annotate(
    client: Client,
    experiment: ExperimentName,
    samples: Samples = None,
    errors: Errors = None,
    replace: Replace = False,
) -> pd.DataFrame:
    """Attach training samples or test errors to runs that are already stored."""
    if samples is None and errors is None:
        raise UsageError(f"Give {option('samples')}, {option('errors')} or both.")
    with all_or_nothing():
        return client.call(store_annotations, experiment, by_run(read_parts(samples, errors)), replace)


@operation(_CHANGES, role="write", served=True)
def store_annotations(
    store: Store,
    experiment: ExperimentName,
    annotations: Annotated[Mapping[str, Annotation], options.value("Each run's samples and errors.")],
    replace: Replace = False,
) -> pd.DataFrame:
    """Attach training samples or test errors to runs that are already stored."""
    with store.write() as connection:
        return _changes(stored.annotate(connection, experiment, annotations, replace=replace), "annotated")


def _changes(changed: Mapping[str, bool], done: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"run": list(changed), "status": [done if each else "unchanged" for each in changed.values()]}
    )
