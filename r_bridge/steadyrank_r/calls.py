"""What R can ask of its worker: the calls that a service takes, and those that work on the client."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from steadyrank import Experiment, Project, example
from steadyrank.api.calls import Call, calls
from steadyrank.api.validation import ENRICH, RESAMPLE, SHUFFLE
from steadyrank.manage import experiments, maintenance
from steadyrank.operations import options
from steadyrank.operations.catalogue import COUNT, TEXT, Column, Parameter
from steadyrank.queries.runs import RUN

_EXPERIMENT = experiments.summary.parameters["experiment"]
_STATUS = Column("status", TEXT, "added, or skipped as stored already.")
_TARGET = Parameter("target", options.text("target", "Where the copy goes."))
_COPY = Column("store", TEXT, "Where the copy is.")


def every_call() -> dict[str, Call]:
    return calls() | ON_CLIENT


def _open(project: Project, create: bool) -> pd.DataFrame:
    """Check that the target can name a store, and make the store if that is wanted."""
    return project.db_upgrade() if create else pd.DataFrame()


def _demo(project: Project) -> pd.DataFrame:
    """Load the Golub leukaemia example, as the data set and the experiment "golub"."""
    return example.load(project).summary()


def _resample(project: Project, experiment: str, **given: Any) -> pd.DataFrame:
    """Rank a data set's features on many training sets."""
    return Experiment(project.backend, experiment).resample(**given)


def _shuffle(project: Project, experiment: str, **given: Any) -> pd.DataFrame:
    """Repeat an experiment's whole resampling on shuffled labels."""
    return project.experiment(experiment).shuffle(**given)


def _enrich(project: Project, experiment: str, **given: Any) -> pd.DataFrame:
    """Rank gene sets by enrichment in each run, into another experiment. Repeating it does only new runs.

    The work is done by Python on this machine, even for a service.
    """
    return project.experiment(experiment).enrich(**given)


def _db_upgrade(project: Project) -> pd.DataFrame:
    """Bring a store from an older release to the current format. A SQLite file is backed up first."""
    return project.db_upgrade()


def _db_backup(project: Project, target: str) -> pd.DataFrame:
    """Write the store, as it is at one moment, to a new SQLite file. That file is a store itself."""
    return pd.DataFrame({_COPY.name: [str(project.db_backup(target))]})


def _db_copy(project: Project, target: str) -> pd.DataFrame:
    """Copy the whole store to a new SQLite file or an empty Postgres database."""
    return pd.DataFrame({_COPY.name: [project.db_copy(target)]})


def _call(
    function: Callable[..., pd.DataFrame], parameters: Iterable[Parameter], columns: Sequence[Column]
) -> Call:
    return Call(
        name=function.__name__.lstrip("_"),
        help=inspect.getdoc(function) or "",
        writes=True,
        gives_file=False,
        columns=columns,
        parameters={each.name: each for each in parameters},
        function=function,
    )


_CALLS = [
    _call(_open, [Parameter("create", options.flag("Make the store."), False)], []),
    _call(_demo, [], experiments.summary.columns),
    _call(_resample, [_EXPERIMENT, *RESAMPLE], [RUN, _STATUS]),
    _call(
        _shuffle, [_EXPERIMENT, *SHUFFLE], [Column("permutation", COUNT, "The shuffle's number."), _STATUS]
    ),
    _call(_enrich, [_EXPERIMENT, *ENRICH], [RUN, _STATUS]),
    _call(_db_upgrade, [], maintenance.db_upgrade.columns),
    _call(_db_backup, [_TARGET], [_COPY]),
    _call(_db_copy, [_TARGET], [_COPY]),
]
ON_CLIENT = {call.name: call for call in _CALLS}
