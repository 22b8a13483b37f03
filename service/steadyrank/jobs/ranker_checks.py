"""Finding out, by running it, whether a ranker is fit to extend or to shuffle an experiment.

Reading its code cannot tell: a function may reach anything, and an edit may change nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd

from steadyrank.analysis.permutations import probes_of
from steadyrank.analysis.ranked import Ranked
from steadyrank.analysis.splits import Split
from steadyrank.analysis.study import Study
from steadyrank.analysis.workers import Workers
from steadyrank.errors import ConflictError, InputError, quoted
from steadyrank.inputs import Reading, Source, runs_from_files
from steadyrank.jobs.handing_out import PROBES
from steadyrank.jobs.recipes import whole_run
from steadyrank.manage.reading_options import READING
from steadyrank.model.ranking import Ranking
from steadyrank.model.recipe import EXTERNAL
from steadyrank.notes import warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import COUNT, FLAG, Column
from steadyrank.operations.options import ExperimentName
from steadyrank.queries.runs import RUN
from steadyrank.spelling import option

T = TypeVar("T")
R = TypeVar("R")

_LONG_ENOUGH = 100
"""Two rankers may well agree on a list that is shorter than this, so then more runs are tried."""


class AnotherRanker(ConflictError):
    """The ranker does not give the runs that the experiment holds."""


@dataclass(frozen=True)
class Checks:
    client: Client
    experiment: str
    study: Study
    workers: Workers

    def repeats_stored(self, splits: Sequence[Split]) -> None:
        """Refuse a ranker that does not give the stored runs of these splits again."""
        for split in splits[:PROBES]:
            stored, again = self.client.call(whole_run, self.experiment, split.run), self._run(split)
            if not same_list(stored, again):
                if not same_list(again, self._run(split)):
                    raise ConflictError(
                        f"{_UNSTEADY} So it cannot extend or shuffle an experiment.\n{_steady()}"
                    )
                raise AnotherRanker(self._changed(f"gives another list for {split.run} than the stored one"))
            errors = stored.annotation.errors
            if self.study.ranker.own_model and errors and not _close(errors, again.annotation.errors or {}):
                raise AnotherRanker(self._changed(f"gets other test errors for {split.run}, by this model"))
            if stored.depth >= _LONG_ENOUGH:
                return

    def warn_if_unsteady(self, split: Split) -> None:
        """Tell the user now, and not when the shuffles are refused."""
        if not same_list(self.client.call(whole_run, self.experiment, split.run), self._run(split)):
            warn(f"{_UNSTEADY} These runs cannot be repeated, extended or shuffled. {_steady()}")

    def follows_outcome(self, split: Split) -> None:
        """Refuse a ranker that gives the same list whatever outcome it is handed."""
        cohort = self.study.cohort
        probes = probes_of(cohort, self.study.splitting.seed, split, PROBES)
        real = self._once(self.study.ranked, (cohort.outcome, split))
        others = (self._once(self.study.ranked, (outcome, split)) for outcome in probes)
        if probes and len(real.rows) and all(_identical(real, other) for other in others):
            raise InputError(
                f"The ranker gives the same list for {split.run} when the outcome is shuffled. It does not "
                "use the outcome that it is handed, so real features would pass for noise. Nothing was "
                "stored.\n"
                "Take the outcome from its second argument, and covariates from a third, the sample sheet: "
                "def ranker(X, y, sheet)."
            )

    def _run(self, split: Split) -> Ranking:
        if self.study.ranker.own_model:
            return self._once(self.study.run, split)
        return self._once(self.study.ranked, (self.study.cohort.outcome, split)).ranking()

    def _once(self, task: Callable[[T], R], item: T) -> R:
        """Run one task, on the cluster if there is one, as the ranker may need what only the cluster has."""
        workers = self.workers if self.workers.scheduler is not None else Workers(1)
        with closing(workers.each(task, [item])) as results:
            return next(results)

    def _changed(self, how: str) -> str:
        return (
            f"The runs of {quoted([self.experiment])} were made by another recipe: the ranker now {how}. "
            "Its code, a value that it reads or a package has changed.\n"
            f"Use a new experiment, or make all the runs again: resample with {option('replace', True)}."
        )


@operation(
    [
        RUN,
        Column("same", FLAG, "Whether it is the list that is stored under that name."),
        Column("depth", COUNT, "Its ranked features."),
    ],
    more=READING.values(),
    role="write",
    route="/api/experiments/{experiment}/check_runs",
)
def check_runs(
    client: Client,
    experiment: ExperimentName,
    file: Annotated[Sequence[Source], options.files("Runs that a ranker has made a second time.")],
    **reading: Any,
) -> pd.DataFrame:
    """Whether a ranker in another language still gives an experiment's runs. Nothing is stored."""
    return pd.DataFrame(
        {
            "run": run.name,
            "same": same_list(client.call(whole_run, experiment, run.name), run),
            "depth": run.depth,
        }
        for run in runs_from_files(file, Reading(**reading))
    )


def same_list(stored: Ranking, again: Ranking) -> bool:
    """Whether two runs have the same features, signs and order, but for scores that rounding could swap."""
    first, second = (pd.Index(list(run.features[: run.depth]), dtype=object) for run in (stored, again))
    places = first.get_indexer(second)
    if len(first) != len(second) or np.any(places < 0):
        return False
    if stored.directions is not None and again.directions is not None:
        # The last places hold effects of 0, whose signs are rounding.
        reversed_at = np.flatnonzero(stored.directions[places] * again.directions < 0)
        if len(reversed_at) and reversed_at[0] < min(_LONG_ENOUGH, (len(places) + 1) // 2):
            return False
    moved = np.flatnonzero(places != np.arange(len(places)))
    if not len(moved) or stored.scores is None or again.scores is None:
        return not len(moved)
    sizes = np.abs(stored.scores)
    # Scores that fall towards 0 end in rounding noise. Small p-values, which come first, are exact.
    tiny = 1e-10 * float(np.median(np.nan_to_num(sizes))) * bool(sizes[0] > sizes[-1])
    return all(
        np.allclose(sizes[moved], other, rtol=1e-8, atol=tiny)
        for other in (sizes[places[moved]], np.abs(again.scores[moved]))
    )


_UNSTEADY = "The ranker gives two lists for the same samples and seed."


def _steady() -> str:
    return (
        "Give it a parameter `seed`, and draw all its random numbers from that. "
        f"If that cannot be done, run it yourself, with {option('ranker', EXTERNAL)}."
    )


def _identical(one: Ranked, other: Ranked) -> bool:
    if one.scores is None or other.scores is None:
        return np.array_equal(one.rows, other.rows)
    sizes = np.abs(one.scores[one.rows]), np.abs(other.scores[other.rows])
    return np.array_equal(one.rows, other.rows) and np.allclose(*sizes, rtol=1e-9, atol=0, equal_nan=True)


def _close(stored: Mapping[int, float], again: Mapping[int, float]) -> bool:
    return stored.keys() == again.keys() and all(abs(stored[k] - again[k]) < 1e-6 for k in stored)
