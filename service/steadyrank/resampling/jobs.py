"""The client's side of `resample` and `shuffle`.

It fetches what it needs through the project's operations, does the work here or on a cluster, and stores
the results as they come. So it is the same against a file, a database server and a service.
"""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from steadyrank.errors import ConflictError, UsageError, counted, quoted
from steadyrank.manage import datasets
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.ranking import Ranking
from steadyrank.model.recipe import EXTERNAL, Resampling
from steadyrank.notes import collected, note, progress
from steadyrank.operations.clients import Client
from steadyrank.queries import runs
from steadyrank.resampling import handing_out, planning, recipes, shuffles
from steadyrank.resampling.designs import Cohort
from steadyrank.resampling.procedure import Method, described
from steadyrank.resampling.ranker_checks import AnotherRanker, Checks
from steadyrank.resampling.rankers.built_in import default_ranker
from steadyrank.resampling.shuffle_sums import summed_up
from steadyrank.resampling.validation import Validation
from steadyrank.resampling.workers import Workers
from steadyrank.spelling import Blank, command, option, spoken_to

_SECONDS_BETWEEN_SAVES = 2.0


@dataclass(frozen=True)
class Job:
    client: Client
    experiment: str
    workers: Workers

    def resample(
        self, dataset: str, ranker: Any, number: int, settings: dict[str, Any], replace: bool, **design: Any
    ) -> pd.DataFrame:
        """`settings` are those that `described` takes."""
        matrix = self._matrix(dataset)
        ranker = default_ranker(matrix.outcome) if ranker is None else ranker
        procedure = described(ranker, matrix.outcome, **settings).to_json()
        plan = partial(self.client.call, planning.resample_plan, self.experiment, dataset, procedure, number)
        make = partial(self._make, matrix, ranker, settings["classifier"], number, replace)
        try:
            return make(_resampling(plan(replace=replace, **design)))
        except AnotherRanker:
            if not replace:
                raise
        with collected():  # It has said the same before.
            recipe = _resampling(plan(replace=True, anew=True, **design))
        return make(recipe)

    def shuffle(self, permutations: int, ranker: Any) -> pd.DataFrame:
        plan = self.client.call(handing_out.shuffle_plan, self.experiment, permutations)
        recipe = _resampling(self.client.call(recipes.recipe, self.experiment))
        self._check_given(recipe, ranker)
        missing = plan[~plan["stored"]]
        if len(missing) or recipe.procedure.origin != "built-in":
            validation = self._validation(recipe, self._matrix(recipe.dataset), ranker)
            checks = Checks(self.client, self.experiment, validation, self.workers)
            first = validation.cohort.splits(min(handing_out.PROBES, int(plan["runs"].min())))
            checks.repeats_stored(first)
            if validation.method.own_code:
                checks.follows_outcome(first[0])
            self._shuffle(recipe, validation, dict(zip(missing["permutation"], missing["runs"], strict=True)))
        return plan[["permutation"]].assign(status=np.where(plan["stored"], "skipped", "added"))

    def _make(
        self,
        matrix: LabelledMatrix,
        ranker: Any,
        classifier: Any,
        number: int,
        mend: bool,
        recipe: Resampling,
    ) -> pd.DataFrame:
        splits = self._cohort(recipe, matrix).splits(number)
        stored = set(self._stored()["run"])
        if mend:
            stored.difference_update(self.client.call(recipes.damaged_runs, self.experiment)["run"])
        missing = [split for split in splits if split.run not in stored]
        if recipe.procedure.origin == EXTERNAL:
            note(
                f"Take the training samples from {command('splits', self.experiment)}, and store each run "
                f"under its split's name with {command('add', self.experiment, Blank('FILE'))}. "
                f"For shuffle N, give both {option('permutation', Blank('N'))}."
            )
        elif missing or recipe.procedure.origin != "built-in" or classifier is not None:
            validation = self._validation(recipe, matrix, ranker, classifier)
            checks = Checks(self.client, self.experiment, validation, self.workers)
            checks.repeats_stored([split for split in splits if split.run in stored])
            made = self.workers.each(
                validation.validate, missing, threads=validation.method.threads, features=len(matrix.features)
            )
            store_as_made(self.client, self.experiment, recipe.id, made, len(missing))
            if validation.method.own_code and not stored:
                checks.warn_if_unsteady(splits[0])
        new = "planned" if recipe.procedure.origin == EXTERNAL else "added"
        return pd.DataFrame(
            [{"run": split.run, "status": "skipped" if split.run in stored else new} for split in splits]
        )

    def _shuffle(self, recipe: Resampling, validation: Validation, wanted: dict[int, int]) -> None:
        """`wanted` has the number of runs of each shuffle to make."""
        every, depths = validation.cohort.shuffles(max(wanted, default=0)), self._stored()["depth"].to_numpy()
        features, method = len(validation.measurements.features), validation.method
        sizes: dict[int, int] = {}

        def work() -> Generator[Any, None, None]:
            for permutation, number in wanted.items():
                cohort = every[permutation - 1]
                sizes[permutation] = len(splits := cohort.splits(number))
                yield from ((cohort.outcome, split) for split in splits)

        with closing(
            self.workers.each(validation.order, work(), threads=method.threads, features=features)
        ) as made:
            orders = progress(made, "Runs on shuffled outcomes", sum(wanted.values()))
            for permutation in wanted:
                its = [next(orders)]  # By then `work` has said how many there are.
                its += islice(orders, sizes[permutation] - 1)
                statistics = [each.statistic for each in its if each.statistic is not None] or None
                summary = summed_up(
                    [each.rows for each in its], features, depths, statistics, method.statistic
                )
                del its, statistics
                self.client.call(shuffles.shuffle_add, self.experiment, recipe.id, permutation, summary)
            next(orders, None)  # Lets the workers and the progress bar finish.

    def _matrix(self, dataset: str) -> LabelledMatrix:
        """With its samples in the order that a cohort has, which then needs no copy of its own."""
        stored = self.client.call(datasets.stored_matrix, dataset)
        return stored.take(sorted(stored.samples))

    def _stored(self) -> pd.DataFrame:
        with collected():
            return self.client.call(runs.runs, self.experiment)

    def _cohort(self, recipe: Resampling, matrix: LabelledMatrix) -> Cohort:
        if not set(recipe.samples).issubset(matrix.samples):
            raise _replaced_meanwhile(recipe)
        return Cohort.of(recipe.design, matrix.samples, matrix.outcome, matrix.sheet, recipe.samples)

    def _validation(
        self, recipe: Resampling, matrix: LabelledMatrix, ranker: Any, classifier: Any = None
    ) -> Validation:
        if not recipe.is_made_from(matrix.without_values()):
            raise _replaced_meanwhile(recipe)
        cohort = self._cohort(recipe, matrix)
        method = Method.of(recipe.procedure, cohort.outcome, ranker, classifier)
        return Validation.of(matrix, cohort, method, recipe.data)

    def _check_given(self, recipe: Resampling, ranker: Any) -> None:
        procedure, name = recipe.procedure, quoted([self.experiment])
        if procedure.origin == "built-in":
            if ranker is not None and not (isinstance(ranker, str) and ranker == procedure.ranker):
                raise ConflictError(
                    f"A baseline must repeat the recipe of {name}, whose ranker is "
                    f"{quoted([procedure.ranker])}.\n"
                    f"Leave out {option('ranker')}."
                )
        elif ranker is None or procedure.origin == "r":
            with spoken_to("r" if procedure.origin == "r" else "python"):
                again = command("shuffle", self.experiment, ranker=Blank("..."))
            raise UsageError(
                f"{name} was ranked by your own code, which the store does not run.\nPass it again: {again}"
            )


def store_as_made(
    client: Client,
    into: str,
    recipe: str,
    made: Generator[Ranking, None, None],
    total: int,
    replace: bool = False,
) -> None:
    """Store runs a few at a time, so that a job that is stopped loses little."""
    waiting: list[Ranking] = []
    rules, due = Counter[str](), time.monotonic() + _SECONDS_BETWEEN_SAVES

    def save() -> None:
        batch = waiting.copy()
        waiting.clear()
        if batch:
            client.call(recipes.recipe_add, into, recipe, batch, replace)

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


def _resampling(table: pd.DataFrame) -> Resampling:
    recipe = recipes.from_table(table)
    if not isinstance(recipe, Resampling):
        raise ConflictError("Another job has given the experiment another recipe meanwhile.")
    return recipe


def _replaced_meanwhile(recipe: Resampling) -> ConflictError:
    return ConflictError(f"The data set {quoted([recipe.dataset])} has just changed.\nRepeat the command.")
