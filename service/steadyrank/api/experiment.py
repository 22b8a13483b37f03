"""An experiment: the runs of one ranking procedure, and what they show."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import pandas as pd

from steadyrank.api.methods import ExperimentMethods, ReadingOptions
from steadyrank.model.names import checked_name


class Experiment(ExperimentMethods):
    """Get one from `Project.experiment`. Every result is a pandas DataFrame."""

    def add_run(
        self,
        name: str,
        ranking: Sequence[str] | pd.Series | pd.DataFrame,
        *,
        replace: bool = False,
        samples: Any = None,
        errors: Any = None,
        permutation: int | None = None,
        meta: Mapping[str, object] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """Store one run. Repeating it is harmless.

        Args:
            name: The run's name.
            ranking: Names best first, or a Series or DataFrame of scores.
            replace: Replace a stored run that has the same name and other content.
            samples: Its training samples.
            errors: Its test errors: a mapping of k to error.
            permutation: It was made on this shuffle of the outcome, and serves `select` and `baseline` only.
            meta: Keys and values to keep with it.
            reading: How to read, where that is in doubt, such as ``best="high"``. See `ReadingOptions`.

        Returns:
            The run's row, as `add_runs` gives it.

        Raises:
            InputError: The ranking has no safe reading. Nothing is stored.
            ConflictError: The name holds another run, and `replace` is not set.

        Example:
            project.experiment("trial", create=True).add_run("first", ["CST3", "ZYX", "CFD"])
        """
        one = {checked_name("run", name): ranking}
        return self.add_runs(
            one,
            replace=replace,
            samples=samples,
            errors=errors,
            permutation=permutation,
            meta=meta,
            **reading,
        )
