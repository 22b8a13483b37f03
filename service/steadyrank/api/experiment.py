"""An experiment: the runs of one ranking procedure, and what they show."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any

import pandas as pd

from steadyrank import inputs
from steadyrank.api import annotating
from steadyrank.api.figures import ExperimentFigures
from steadyrank.api.handles import all_or_nothing, named_method
from steadyrank.api.validation import ExperimentValidation
from steadyrank.errors import UsageError, quoted
from steadyrank.inputs import Reading, Source, Upload
from steadyrank.manage import adding, experiments, run_changes
from steadyrank.model.names import checked_name
from steadyrank.model.ranking import Ranking
from steadyrank.queries import consensus, convergence, distances, outliers, runs, stability


class Experiment(ExperimentFigures, ExperimentValidation):
    """Get one from `Project.experiment`. Every result is a pandas DataFrame."""

    summary = named_method(experiments.summary)
    delete = named_method(experiments.delete)
    exclude = named_method(run_changes.exclude)
    restore = named_method(run_changes.restore)
    ranks = named_method(runs.ranks)
    runs = named_method(runs.runs)
    stability = named_method(stability.stability)
    consensus = named_method(consensus.consensus)
    distances = named_method(distances.distances)
    outliers = named_method(outliers.outliers)
    convergence = named_method(convergence.convergence)

    def add(
        self,
        files: Source | Iterable[Source],
        *,
        replace: bool = False,
        meta: Mapping[str, object] | None = None,
        samples: Any = None,
        errors: Any = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Store the runs in files or folders, all or none. A run that is stored already is skipped.

        Args:
            replace: Replace a stored run that has the same name and other content.
            meta: Keys and values to keep with each run.
            samples: Each run's training samples: a file or table of run and sample, or a mapping.
            errors: Each run's test errors: a file or table of run, k and error, or a mapping.
            reading: The options of `steadyrank add` that say how to read, such as ``by="t", best="abs"``.
        """
        sources = [files] if isinstance(files, str | os.PathLike | Upload) else list(files)
        return self._store(inputs.runs_from_files(sources, _reading(reading)), replace, meta, samples, errors)

    def add_runs(
        self,
        runs: Mapping[str, Any] | pd.DataFrame,
        *,
        replace: bool = False,
        meta: Mapping[str, object] | None = None,
        samples: Any = None,
        errors: Any = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """As `add`, for a mapping of names to what `add_run` takes, or a long or wide DataFrame."""
        return self._store(inputs.runs_from_value(runs, _reading(reading)), replace, meta, samples, errors)

    def add_run(
        self, name: str, ranking: Sequence[str] | pd.Series | pd.DataFrame, **options: Any
    ) -> pd.DataFrame:
        """Store one run: names best first, or a Series or DataFrame of scores.

        The options are those of `add`. `samples` may be a list, and `errors` a mapping of k to error.
        """
        return self.add_runs({checked_name("run", name): ranking}, **options)

    def annotate(self, *, samples: Any = None, errors: Any = None, replace: bool = False) -> pd.DataFrame:
        """Attach training samples or test errors, as `add` takes them, to runs that are already stored."""
        if samples is None and errors is None:
            raise UsageError("Give --samples, --errors or both.")
        with all_or_nothing():
            return self.call(
                run_changes.annotate,
                self.name,
                annotating.by_run(annotating.read_parts(samples, errors)),
                replace,
            )

    def configure(
        self,
        *,
        universe: int | Source | Iterable[str] | None = None,
        dataset: str | None = None,
        description: str | None = None,
        rename: str | None = None,
    ) -> pd.DataFrame:
        """Change settings, and give the experiment's row. An empty string clears a setting.

        Args:
            universe: The features that the runs were ranked from: their number, their names, or a file.
            dataset: The data set that the runs came from.
            description: A description.
            rename: A new name.
        """
        is_size = isinstance(universe, Real) or (
            isinstance(universe, str) and universe.strip("0123456789-") == ""
        )
        declared: Any = universe if universe is None or is_size else inputs.read_names(universe)
        row = self.call(experiments.configure, self.name, declared, dataset, description, rename)
        self.name = row["experiment"][0]
        return row

    def _store(
        self,
        rankings: Iterable[Ranking],
        replace: bool,
        meta: Mapping[str, object] | None,
        samples: Any,
        errors: Any,
    ) -> pd.DataFrame:
        with all_or_nothing():
            whole = annotating.annotated(rankings, annotating.read_parts(samples, errors), meta or {})
            return self.call(adding.add, self.name, whole, replace)


def _reading(options: Mapping[str, Any]) -> Reading:
    known = [field.name for field in fields(Reading)]
    if strange := options.keys() - known:
        raise UsageError(
            f"There is no option {quoted(sorted(strange))}. Those for reading are {quoted(known, 20)}."
        )
    return Reading(**{name: value for name, value in options.items() if value is not None})
