"""The methods for resampling, baselines and enrichment."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from steadyrank.api.handles import NamedHandle, named_method
from steadyrank.operations import options
from steadyrank.operations.catalogue import Option, Parameter
from steadyrank.queries import accuracy, baseline
from steadyrank.resampling import assessing, planning, recipes, shuffles
from steadyrank.resampling.designs import Scheme
from steadyrank.resampling.enrichment import plan
from steadyrank.resampling.jobs import Job
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.rankers.built_in import RANKERS
from steadyrank.resampling.rankers.custom import Best
from steadyrank.resampling.workers import Workers

RUNS = Parameter("runs", planning.RUNS, planning.DEFAULT_RUNS)
COST = Parameter(
    "C",
    options.number("The SVM's cost of an error, by default 100; or the lasso's, by default 1.", 0, 1e9),
    None,
)
PERMUTATIONS = Parameter(
    "permutations", options.integer("The shuffles to have in all.", 1, planning.MOST_PERMUTATIONS), 19
)
WORKERS = [
    Parameter("jobs", options.integer("Local processes. By default one for each core.", -1, 10_000), None),
    Parameter("scheduler", Option("Run on the Dask cluster at this address.", str, metavar="ADDRESS"), None),
]
RANKER = Parameter("ranker", Option(f"How to rank: {', '.join(RANKERS)}.", str, metavar="NAME"))

# The options of each method as the command line and R offer them.
_DATASET, *_DESIGN = (
    each for name, each in planning.resample_plan.parameters.items() if name not in ("experiment", "method")
)
RESAMPLE = [_DATASET, RANKER, RUNS, *_DESIGN, COST, *WORKERS]
SHUFFLE = [PERMUTATIONS, *WORKERS]
ENRICH = [*list(plan.enrich_plan.parameters.values())[1:], *WORKERS]


class ExperimentValidation(NamedHandle):
    recipe = named_method(recipes.recipe)
    splits = named_method(planning.splits)
    assess = named_method(assessing.assess)
    samples = named_method(accuracy.samples)
    accuracy = named_method(accuracy.accuracy)
    shuffles = named_method(shuffles.shuffles)
    baseline = named_method(baseline.baseline)

    def resample(
        self,
        dataset: str | NamedHandle,
        ranker: Any,
        runs: int = RUNS.default,
        *,
        scheme: Scheme = "subsample",
        fraction: float | None = None,
        folds: int | None = None,
        group: str | None = None,
        seed: int = 0,
        drop_samples: Iterable[str] | str | None = None,
        C: float | None = None,
        best: Best | None = None,
        standardise: bool = True,
        classifier: Any = None,
        jobs: int | None = None,
        scheduler: Any = None,
    ) -> pd.DataFrame:
        """Rank a data set's features on many training sets, and test each list on the samples left out.

        Runs that are stored already are skipped, so a stopped job resumes and a larger `runs` adds the rest.
        Gives each run's status. The options not described here are those of `steadyrank resample`.

        Args:
            ranker: A built-in ranker's name; a scikit-learn estimator; or a function ``f(X, y)`` of the
                training samples (a DataFrame with features in columns) and their classes (a Series) that
                gives a score for each feature, or feature names, best first.
            best: Which of a function's scores come first: "high", "low" or "abs".
            standardise: Whether a function or an estimator gets standardised values, with missing ones
                filled in, or the values as stored.
            classifier: A scikit-learn classifier to measure the test errors with, instead of the SVM.
            scheduler: A Dask scheduler's address, or a `distributed.Client`.
        """
        method = Method.of(ranker, C=COST.read(C), classifier=classifier, best=best, standardise=standardise)
        dropped = (
            drop_samples if drop_samples is None or isinstance(drop_samples, str) else list(drop_samples)
        )
        return Job(self.call, self.name, Workers(jobs, scheduler)).resample(
            dataset.name if isinstance(dataset, NamedHandle) else dataset,
            method,
            RUNS.read(runs),
            scheme=scheme,
            fraction=fraction,
            folds=folds,
            group=group,
            seed=seed,
            drop_samples=dropped or None,
        )

    def shuffle(
        self,
        permutations: int = PERMUTATIONS.default,
        *,
        ranker: Any = None,
        jobs: int | None = None,
        scheduler: Any = None,
    ) -> pd.DataFrame:
        """Repeat the whole resampling on shuffled labels, for `baseline`. Gives each shuffle's status.

        Args:
            ranker: The function or estimator that `resample` was given, if it was given one.
        """
        return Job(self.call, self.name, Workers(jobs, scheduler)).shuffle(
            PERMUTATIONS.read(permutations), ranker
        )

    def enrich(
        self, sets: str, into: str, *, jobs: int | None = None, scheduler: Any = None, **options: Any
    ) -> pd.DataFrame:
        """Rank gene sets by enrichment in each run, into another experiment. Gives each run's status.

        Repeating it handles only new and replaced runs, and follows exclusions.

        Args:
            sets: The name of a stored module set.
            into: The experiment for the lists of sets. It is created if it is new.
            options: Those of `steadyrank enrich`: weight, min_size, max_size, permutations and seed.
        """
        return Job(self.call, self.name, Workers(jobs, scheduler)).enrich(sets, into, **options)
