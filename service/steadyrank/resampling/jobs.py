"""The client's side of `resample`, `shuffle` and `enrich`.

It fetches what it needs through the project's operations, does the work here or on a cluster, and stores
the results as they come. So it is the same against a file, a database server and a service.
"""

import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, fields
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from steadyrank.errors import ConflictError, InputError, UsageError, counted, quoted
from steadyrank.manage import datasets
from steadyrank.model.ranking import Ranking
from steadyrank.notes import collected, note, progress
from steadyrank.queries import runs
from steadyrank.resampling import planning, recipes, shuffles
from steadyrank.resampling.designs import run_name
from steadyrank.resampling.enrichment import gsea_scores, plan
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.rankers.built_in import RANKERS
from steadyrank.resampling.validation import Study
from steadyrank.resampling.workers import Workers
from steadyrank.store.recipes import Recipe, differences

_SECONDS_BETWEEN_SAVES = 2.0


@dataclass(frozen=True)
class Job:
    call: Callable[..., Any]
    """Runs an operation."""
    experiment: str
    workers: Workers

    def resample(self, dataset: str, method: Method, number: int, **design: Any) -> pd.DataFrame:
        software = {package: version(package) for package in ("steadyrank", "scikit-learn", "numpy")}
        settings = method.settings | {"software": software}
        recipe = recipes.from_table(
            self.call(planning.resample_plan, self.experiment, dataset, settings, **design)
        )
        if recipe["folds"] and number % recipe["folds"]:
            note(f"{counted(number, 'run')} are no whole number of rounds of {recipe['folds']} folds.")
        stored = set(self.call(runs.runs, self.experiment)["run"])
        wanted = [run_name(each) for each in range(1, number + 1)]
        if missing := set(wanted) - stored:
            study = self._study(recipe, method)
            splits = [split for split in study.cohort.splits(number) if split.run in missing]
            made = self.workers.each(study.validate, splits)
            self._store(self.experiment, recipe, made, len(splits), replace=False)
        return pd.DataFrame(
            {"run": wanted, "status": ["added" if each in missing else "skipped" for each in wanted]}
        )

    def shuffle(self, permutations: int, ranker: Any) -> pd.DataFrame:
        recipe = planning.resampled(self.experiment, self._recipe(self.experiment))
        method = self._method(recipe, ranker)
        stored = self.call(runs.runs, self.experiment)
        number = int(stored["run"].isin([run_name(each + 1) for each in range(len(stored))]).sum())
        if number < 2:
            raise InputError(
                f"{quoted([self.experiment])} has {counted(number, 'run')}; a baseline takes two."
            )
        earlier = self.call(shuffles.shuffles, self.experiment)
        done = set(earlier.loc[earlier["runs"] == number, "permutation"])
        wanted = sorted({*range(1, permutations + 1), *earlier["permutation"]})
        if missing := [each for each in wanted if each not in done]:
            study = self._study(recipe, method)
            cohorts = map(study.cohort.shuffled, missing)
            work = ((cohort, split) for cohort in cohorts for split in cohort.splits(number))
            with closing(self.workers.each(study.order, work)) as made:
                orders = progress(made, "Runs on shuffled labels", number * len(missing))
                for permutation in missing:
                    curve = shuffles.null_curve(
                        list(islice(orders, number)), len(study.features), stored["depth"]
                    )
                    self.call(shuffles.shuffle_add, self.experiment, recipe["id"], permutation, number, curve)
                next(orders, None)  # Lets the workers and the progress bar finish.
        return pd.DataFrame(
            {"permutation": wanted, "status": ["skipped" if each in done else "added" for each in wanted]}
        )

    def enrich(self, sets: str, into: str, **options: Any) -> pd.DataFrame:
        missing = self.call(plan.enrich_plan, self.experiment, sets, into, **options)["run"].tolist()
        if missing:
            recipe = self._recipe(into)
            settings = gsea_scores.Settings(
                **{each.name: recipe[each.name] for each in fields(gsea_scores.Settings)}
            )
            task = partial(
                gsea_scores.enriched, sets=self.call(plan.enrich_sets, into).sets, settings=settings
            )
            sources = (self.call(plan.whole_run, self.experiment, run) for run in missing)
            self._store(into, recipe, self.workers.each(task, sources), len(missing), replace=True)
        every = self.call(runs.runs, into)["run"]
        return pd.DataFrame({"run": every, "status": np.where(every.isin(missing), "added", "skipped")})

    def _recipe(self, experiment: str) -> Recipe:
        with collected():
            return recipes.from_table(self.call(recipes.recipe, experiment))

    def _study(self, recipe: Recipe, method: Method) -> Study:
        matrix = self.call(datasets.stored_matrix, recipe["dataset"])
        return Study.of(matrix, planning.cohort_of(self.experiment, recipe, matrix), method)

    def _method(self, recipe: Recipe, ranker: Any) -> Method:
        if ranker is None and recipe["ranker"] not in RANKERS:
            raise UsageError(
                f"{quoted([self.experiment])} was ranked by your own code, {quoted([recipe['ranker']])}, "
                "which the store does not hold.\n"
                "Pass it again: shuffle(ranker=...) in Python, sr_shuffle(ranker = ...) in R."
            )
        ranker = recipe["ranker"] if ranker is None else ranker
        method = Method.of(
            ranker, **{key: recipe[key] for key in ("C", "best", "standardise") if key in recipe}
        )
        ranking = {key: value for key, value in method.settings.items() if not key.startswith("classifier")}
        if changed := differences(recipe, ranking):
            raise ConflictError(
                f"A baseline must repeat the recipe of {quoted([self.experiment])}: {changed}."
            )
        return method

    def _store(
        self,
        into: str,
        recipe: Recipe,
        made: Generator[Ranking, None, None],
        total: int,
        replace: bool,
    ) -> None:
        """Store runs a few at a time, so that a job that is stopped loses little."""
        waiting: list[Ranking] = []
        rules, due = Counter[str](), 0.0

        def save() -> None:
            batch = waiting.copy()
            waiting.clear()
            if batch:
                self.call(recipes.recipe_add, into, recipe["id"], batch, replace)

        with closing(made):
            try:
                for ranking in progress(made, "Runs", total):
                    waiting.append(ranking)
                    rules[ranking.ranked_by] += 1
                    if time.monotonic() >= due:
                        save()
                        due = time.monotonic() + _SECONDS_BETWEEN_SAVES
            finally:
                save()
        for rule, count in rules.items():
            note(f"{counted(count, 'run')}: ranked by {rule}")
