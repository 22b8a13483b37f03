"""Stability of ranked feature lists across resamples.

>>> import steadyrank
>>> trial = steadyrank.open(":memory:").experiment("trial", create=True)
>>> _ = trial.add_runs({"a": ["CST3", "ZYX", "CFD"], "b": ["ZYX", "CST3", "MPO"]})
>>> trial.stability(k=[2, 3])["union"].tolist()
[2, 4]
"""

import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steadyrank.errors import (
    AccessError,
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    SetupError,
    SteadyrankError,
    StoreError,
    UsageError,
)
from steadyrank.version import VERSION as __version__

if TYPE_CHECKING:
    import pandas as pd

    from steadyrank.analysis.selector import Selector
    from steadyrank.api.experiment import Experiment
    from steadyrank.api.joining import join
    from steadyrank.api.methods import Dataset
    from steadyrank.api.project import Project

_HOMES = {
    "Dataset": "api.methods",
    "Experiment": "api.experiment",
    "Project": "api.project",
    "Selector": "analysis.selector",
    "join": "api.joining",
}

__all__ = [
    "AccessError",
    "ConflictError",
    "Dataset",
    "Experiment",
    "InputError",
    "LimitError",
    "NotFoundError",
    "Project",
    "Selector",
    "SetupError",
    "SteadyrankError",
    "StoreError",
    "UsageError",
    "__version__",
    "join",
    "open",
    "predict",
]


def open(target: str | os.PathLike[str] | None = None, *, token: str | None = None) -> "Project":
    """Open a project: a SQLite file, a database URL, ``":memory:"``, or the address of a service.

    The default is STEADYRANK_DB, or else ./steadyrank.db. A store is created by the first write to it.
    A service's `token` is by default STEADYRANK_TOKEN.
    """
    from steadyrank.api.connecting import connect
    from steadyrank.api.project import Project

    return Project(connect(target, token))


def predict(model: str | os.PathLike[str], matrix: Any, samples: Any = None) -> "pd.DataFrame":
    """Score new samples with a locked model's file, with no store. See `Project.predict`."""
    with open(":memory:") as project:
        return project.predict(Path(model), matrix, samples)


def __getattr__(name: str) -> Any:
    """These load on first use, so that the program can prepare for pandas before it is imported."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"steadyrank.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
