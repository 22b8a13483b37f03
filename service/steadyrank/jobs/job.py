"""The client's side of `resample` and `shuffle`.

It fetches what it needs through the project's operations, does the work here or on a cluster, and stores
the results as they come. So it is the same against a file, a database server and a service.
"""

import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from steadyrank.analysis import plan as plans
from steadyrank.analysis.classifiers import SVMS
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.contrast import question_of
from steadyrank.analysis.plan import Aim, cohort_of
from steadyrank.analysis.ranker import Ranker, described
from steadyrank.analysis.rankers.built_in import default_ranker
from steadyrank.analysis.rankers.custom import Best
from steadyrank.analysis.splits import splits_of
from steadyrank.analysis.study import Study
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from steadyrank.errors import ConflictError, NotFoundError, UsageError, counted, quoted
from steadyrank.jobs import handing_out, planning, recipes, storing_shuffles
from steadyrank.jobs.planned_cohort import replaced_meanwhile
from steadyrank.jobs.question_options import asked_in
from steadyrank.jobs.ranker_checks import AnotherRanker, Checks
from steadyrank.manage import datasets
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.ranking import Ranking
from steadyrank.model.recipe import EXTERNAL, RankerSpec, Recipe, Resampling
from steadyrank.notes import Headline, collected, note, progress
from steadyrank.operations.clients import Client
from steadyrank.queries import runs
from steadyrank.spelling import Blank, command, option, spoken_to

T = TypeVar("T")

_SECONDS_BETWEEN_SAVES = 2.0


@dataclass(frozen=True)
class RankerChoice:
    """The ranker as the user gave it. None stands for what was not given."""

    ranker: Any = None
    C: float | None = None
    best: Best | None = None
    standardise: bool | None = None
    classifier: Any = None

    def after(self, stored: RankerSpec) -> Self:
        """Fill in what was not given from the stored recipe, unless another ranker is named."""
        is_named = stored.origin in ("built-in", EXTERNAL)
        ranker = stored.name if self.ranker is None and is_named else self.ranker
        if is_named != isinstance(ranker, str) or (is_named and ranker != stored.name):
            return self
        settings = stored.settings
        was_svm = stored.classifier in SVMS and self.classifier in (None, "svm")
        cost = settings.get("C", settings.get("classifier_C") if was_svm else None)
        return replace(
            self,
            ranker=ranker,
            classifier="svm" if was_svm else self.classifier,
            C=self.C or cost,
            best=self.best or (None if hasattr(ranker, "fit") else settings.get("best")),
            standardise=settings.get("standardise") if self.standardise is None else self.standardise,
        )


class Matrices(dict[str, LabelledMatrix]):
    """Data sets by name, each fetched when it is first wanted."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __missing__(self, dataset: str) -> LabelledMatrix:
        """The samples come in the order that a cohort has, so that a study needs no copy of its own."""
        stored = self._client.call(datasets.stored_matrix, dataset)
        self[dataset] = stored.take(sorted(stored.samples))
        return self[dataset]


class Job:
    """It fetches its matrix once, even if it both resamples and shuffles."""

    def __init__(
        self, client: Client, experiment: str, workers: Workers, matrices: Matrices | None = None
    ) -> None:
        """Jobs that share `matrices` fetch each data set once between them."""
        self.client, self.experiment, self.workers = client, experiment, workers
        self.matrices = Matrices(client) if matrices is None else matrices
        self._rehearsed: tuple[RankerChoice, RankerSpec] | None = None
        self._checked: tuple[Resampling, Study] | None = None

    @property
    def stored_dataset(self) -> str | None:
        """The data set of the experiment's recipe, if it has one."""
        return self._stored_recipe.dataset if self._stored_recipe else None

    def rehearse(
        self, matrix: LabelledMatrix, choice: RankerChoice, runs: int, anew: bool, design: dict[str, Any]
    ) -> tuple[RankerChoice, RankerSpec]:
        """Plan on a matrix that need not be stored yet, and refuse what its samples or values do not allow.

        It gives the ranker, with what was not given filled in.
        """
        stored, known, asked = self._stored_recipe, matrix.without_values(), asked_in(design)
        if stored:
            choice = choice.after(stored.ranker)
            if choice.ranker is None:
                raise self._needs_its_code(stored, "resample")
        with collected():  # The store's plan gives the same notes.
            question = question_of(asked.contrast, known, stored.question if stored else None)
            outcome = question.put_to(known).outcome
            if choice.ranker is None:
                choice = replace(choice, ranker=default_ranker(outcome))
            spec = described(outcome=outcome, **vars(choice))
            if spec.origin != EXTERNAL and (stored is None or anew):
                self._check_plan(matrix, spec, runs, design)
        self._rehearsed = choice, spec
        return self._rehearsed

    def resample(
        self, dataset: str | None, choice: RankerChoice, runs: int, anew: bool, **design: Any
    ) -> pd.DataFrame:
        """`design` has the other options of `resample_plan`, and `anew` is its `replace`."""
        dataset = dataset or planning.dataset_of(self.experiment, self._stored_recipe)
        choice, spec = self._rehearsed or self.rehearse(self.matrices[dataset], choice, runs, anew, design)
        plan = partial(
            self.client.call, planning.resample_plan, self.experiment, dataset, spec.to_json(), runs
        )
        try:
            return self._make(_resampling(plan(replace=anew, **design)), choice, runs, mend=anew)
        except AnotherRanker:
            if not anew:
                raise
        with collected():  # The first plan has given the same notes.
            recipe = _resampling(plan(replace=True, anew=True, **design))
        return self._make(recipe, choice, runs, mend=True)

    def shuffle(self, aim: Aim, ranker: Any) -> pd.DataFrame:
        plan = self.client.call(handing_out.shuffle_plan, self.experiment, **vars(aim))
        recipe = self._recipe()
        self._check_given(recipe, ranker, "shuffle")
        missing = plan[~plan["stored"]]
        if len(missing) or plan["test"].any() or recipe.ranker.origin != "built-in":
            study = self.checked_study(ranker, "shuffle")
            if plan["test"].any():
                test = study.test(aim.test_shuffles, self.workers)
                self.client.call(storing_shuffles.store_test, self.experiment, recipe.id, test)
            wanted = dict(zip(missing["permutation"], missing["runs"], strict=True))
            made = study.shuffles(wanted, self._stored_runs()["depth"].to_numpy(), self.workers)
            _in_batches(
                made, partial(self.client.call, storing_shuffles.shuffle_add, self.experiment, recipe.id)
            )
        return plan[["permutation"]].assign(status=np.where(plan["stored"], "skipped", "added"))

    @property
    def measurements(self) -> Measurements | None:
        """Those of the runs that this job has made or checked, if any."""
        return self._checked[1].measurements if self._checked else None

    def checked_study(self, ranker: Any, words: str) -> Study:
        """The recipe's study, once its ranker is found to give the stored runs. `words` is the command."""
        recipe = self._recipe()
        self._check_given(recipe, ranker, words)
        study = self._checked[1] if self._checked else self._study(recipe, RankerChoice(ranker))
        if self._checked is None or study.ranker.own_code:
            checks, stored = (
                Checks(self.client, self.experiment, study, self.workers),
                set(self._stored_runs()["run"]),
            )
            first = study.splits(handing_out.PROBES)
            checks.repeats_stored([split for split in first if split.run in stored])
            if study.ranker.own_code:
                checks.follows_outcome(first[0])
        self._checked = recipe, study
        return study

    def _recipe(self) -> Resampling:
        return (
            self._checked[0]
            if self._checked
            else _resampling(self.client.call(recipes.recipe, self.experiment))
        )

    def _check_plan(
        self, matrix: LabelledMatrix, spec: RankerSpec, runs: int, design: dict[str, Any]
    ) -> None:
        stored, known, asked = self._stored_recipe, matrix.without_values(), asked_in(design)
        chosen, fdr = (
            {name: design.get(name) for name in ("scheme", "fraction", "folds", "seed")},
            design.get("fdr"),
        )
        drawing = plans.Drawing(**chosen, halves=fdr is not None)
        recipe = plans.planned("", known, spec, asked, drawing, stored, asked.covariates is not None)
        if plans.is_new_cohort(recipe, stored):
            plans.check_with_values(recipe, matrix)
        if fdr is not None and stored is None:
            plans.check_aim(recipe, known, runs, Aim(fdr, design["by"], design["permutations"]))

    def _make(self, recipe: Resampling, choice: RankerChoice, runs: int, mend: bool) -> pd.DataFrame:
        splits = splits_of(self._cohort(recipe), recipe.splitting, runs)
        stored = set(self._stored_runs()["run"]) if self._stored_recipe else set()
        if mend:
            stored.difference_update(self.client.call(recipes.damaged_runs, self.experiment)["run"])
        missing = [split for split in splits if split.run not in stored]
        if recipe.ranker.origin == EXTERNAL:
            note(
                f"Take the training samples from {command('splits', self.experiment)}, and store each run "
                f"under its split's name with {command('add', self.experiment, Blank('FILE'))}. "
                f"For shuffle N, give both {option('permutation', Blank('N'))}."
            )
        elif missing or recipe.ranker.origin != "built-in" or hasattr(choice.classifier, "fit"):
            study = self._study(recipe, choice)
            checks = Checks(self.client, self.experiment, study, self.workers)
            checks.repeats_stored([split for split in splits if split.run in stored])
            store_as_made(
                self.client, self.experiment, recipe.id, study.runs(missing, self.workers), len(missing)
            )
            if study.ranker.own_code and not stored:
                checks.warn_if_unsteady(splits[0])
            self._checked = recipe, study
        new = "planned" if recipe.ranker.origin == EXTERNAL else "added"
        return pd.DataFrame(
            [{"run": split.run, "status": "skipped" if split.run in stored else new} for split in splits]
        )

    @cached_property
    def recipe_before(self) -> Recipe | None:
        """The experiment's recipe as it was when this job first looked."""
        with collected(), suppress(NotFoundError):
            return recipes.from_table(self.client.call(recipes.recipe, self.experiment))
        return None

    @property
    def _stored_recipe(self) -> Resampling | None:
        return self.recipe_before if isinstance(self.recipe_before, Resampling) else None

    def _stored_runs(self) -> pd.DataFrame:
        with collected():
            return self.client.call(runs.runs, self.experiment)

    def _cohort(self, recipe: Resampling) -> Cohort:
        known = self.matrices[recipe.dataset].without_values()
        if not recipe.is_made_from(known):
            raise replaced_meanwhile(recipe.dataset)
        return cohort_of(recipe, known)

    def _study(self, recipe: Resampling, choice: RankerChoice) -> Study:
        cohort = self._cohort(recipe)
        ranker = Ranker.of(recipe.ranker, cohort.outcome, choice.ranker, choice.classifier)
        return Study.of(self.matrices[recipe.dataset], cohort, recipe.splitting, ranker, recipe.data)

    def _check_given(self, recipe: Resampling, ranker: Any, words: str) -> None:
        spec = recipe.ranker
        if spec.origin == "built-in":
            if ranker is not None and not (isinstance(ranker, str) and ranker == spec.name):
                raise ConflictError(
                    f"A {'baseline' if words == 'shuffle' else words} must repeat the recipe of "
                    f"{quoted([self.experiment])}, whose ranker is {quoted([spec.name])}.\nLeave out "
                    f"{option('ranker')}."
                )
        elif ranker is None or spec.origin == "r":
            raise self._needs_its_code(recipe, words)

    def _needs_its_code(self, recipe: Resampling, words: str) -> UsageError:
        with spoken_to("r" if recipe.ranker.origin == "r" else "python"):
            again = command(words, self.experiment, ranker=Blank("..."))
        return UsageError(
            f"{quoted([self.experiment])} was ranked by your own code, which the store does not run.\n"
            f"Pass it again: {again}"
        )


def store_as_made(
    client: Client,
    into: str,
    recipe: str,
    made: Generator[Ranking, None, None],
    total: int,
    replace: bool = False,
) -> None:
    """Store runs as they come, and then say how they were ranked."""
    rules = Counter[str]()

    def save(batch: list[Ranking]) -> None:
        client.call(recipes.recipe_add, into, recipe, batch, replace)
        rules.update(each.ranked_by for each in batch)

    with closing(made):
        _in_batches((each for each in progress(made, "Runs", total)), save)
    for rule, count in rules.items():
        note(Headline(f"{counted(count, 'run')}: ranked by {rule}"))


def _in_batches(made: Generator[T, None, None], save: Callable[[list[T]], object]) -> None:
    """Save what is made every few seconds and at the end, so that a job that is stopped loses little."""
    waiting: list[T] = []
    due = time.monotonic() + _SECONDS_BETWEEN_SAVES
    with closing(made):
        try:
            for each in made:
                waiting.append(each)
                if time.monotonic() >= due:
                    batch, waiting = waiting, []
                    save(batch)
                    due = time.monotonic() + _SECONDS_BETWEEN_SAVES
        finally:
            if waiting:
                save(waiting)


def _resampling(table: pd.DataFrame) -> Resampling:
    recipe = recipes.from_table(table)
    if not isinstance(recipe, Resampling):
        raise ConflictError("Another job has given the experiment another recipe meanwhile.")
    return recipe
