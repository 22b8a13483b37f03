"""The store's side of `resample`: from the user's choices to the recipe that is in force."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from typing import Annotated, Any, get_args

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import (
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    UsageError,
    counted,
    quoted,
)
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Classes
from steadyrank.model.recipe import NO_GROUP, Design, Procedure, Recipe, Resampling, Scheme, packed, with_id
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.options import ExperimentName
from steadyrank.operations.parameters import Option
from steadyrank.operations.renewing import out_of_date
from steadyrank.resampling import covariates as sheets
from steadyrank.resampling.designs import Cohort
from steadyrank.resampling.rankers import built_in
from steadyrank.resampling.recipes import RECIPE_COLUMNS, another_recipe, as_table, differences
from steadyrank.spelling import option
from steadyrank.store.data import datasets
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, recipes
from steadyrank.store.snapshot import Snapshot

DEFAULT_RUNS = 100
RUNS = options.integer("The runs that the experiment is to have in all.", 1, limits.RUNS)
Seed = Annotated[int, options.integer("Decides every random draw.", 0, 2**32 - 1)]
Again = Annotated[
    bool,
    options.flag(
        "Make all runs again if they are out of date, or of another recipe. The old ones stay in the history."
    ),
]

_CHOSEN = (
    *("origin", "ranker", "dataset", "scheme", "fraction", "folds", "group", "covariates", "seed"),
    *("drop_samples", "C", "classifier_C", "best", "standardise", "by", "id_column", "coef"),
)
"""The settings that are the user's to choose. Whether the rest agree is found out by running the ranker."""
_MOST_PLANNED = 10_000_000
"""Runs times samples, in the training sets that are kept for an outside ranker."""


def _method(given: Any) -> dict[str, Any]:
    try:
        method = json.loads(given if isinstance(given, str) else json.dumps(given))
        text = json.dumps(method, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError):
        method = None
    if not isinstance(method, dict) or not isinstance(method.get("ranker"), str) or len(text) > 200_000:
        raise UsageError('a JSON object of settings, with a "ranker"')
    return {"origin": "external", **method}


def _names(kind: str, help: str) -> Option:
    """None, one or several."""
    several = options.several(options.text(kind, help))
    return changed(
        several, parse=lambda given: several.parse(given) if np.size(given) else [], metavar="NAME,…"
    )


@operation(RECIPE_COLUMNS, role="write", route="/api/experiments/{experiment}/resample_plan")
def resample_plan(
    store: Store,
    experiment: ExperimentName,
    dataset: Annotated[str, options.title("data set", "The data set to resample.")],
    method: Annotated[
        Mapping[str, Any] | str, Option("The ranker and its settings, as a JSON object.", _method)
    ],
    runs: Annotated[int, RUNS] = DEFAULT_RUNS,
    replace: Again = False,
    anew: Annotated[bool, options.flag("Begin again even if the settings are the same.")] = False,
    fall_back: Annotated[
        bool, options.flag("Subsample, if the scheme leaves too little to train on.")
    ] = False,
    scheme: Annotated[
        Scheme, options.choice("How to draw training samples. pairs gives disjoint halves.", get_args(Scheme))
    ] = "subsample",
    fraction: Annotated[
        float | None, options.number("For subsample: the share of samples to train on. Default: 0.8.", 0, 1)
    ] = None,
    folds: Annotated[
        int | None,
        options.integer("For cv: the folds, each of which is a run. Default: 5.", 2, limits.SAMPLES),
    ] = None,
    group: Annotated[
        str | None,
        options.name(
            "column",
            "A column of the sample sheet, such as patient, whose samples stay on one side; or none, to say "
            "that samples are independent although such a column repeats.",
        ),
    ] = None,
    covariates: Annotated[
        Sequence[str] | str | None,
        _names("column", "Columns of the sample sheet to adjust for, such as sex,age,batch."),
    ] = None,
    seed: Seed = 0,
    drop_samples: Annotated[
        Sequence[str] | str | None, _names("sample", "Samples to leave out altogether, parted by commas.")
    ] = None,
) -> pd.DataFrame:
    """Record how an experiment's runs are to be made, and give the recipe. Another recipe is refused."""
    with store.read() as connection:
        version = datasets.current(connection, dataset)
        linked, features = (
            datasets.cohort(connection, version),
            datasets.heading(connection, version).feature_count,
        )
    independent = group == NO_GROUP and group not in linked.sheet
    design = Design(scheme, fraction, folds, None if independent else group, seed)
    procedure = Procedure.from_json(_method(method))
    covariates = linked.covariates if covariates is None else covariates
    wanted = _wanted(dataset, linked, design, procedure, covariates, drop_samples or [], independent)
    wanted = _drawable(wanted, linked) if fall_back else wanted
    before = _snapshot(store, experiment)
    held = before.recipe if before is not None else None
    is_fresh = isinstance(held, Resampling) and held.is_made_from(linked)
    stale = None if before is None or is_fresh else out_of_date(before)

    with store.write() as connection:
        row = experiments.lock(connection, experiment, create=True)
        recipe = recipes.in_force(connection, row)
        if isinstance(recipe, Resampling) and not (held and recipe.id == held.id):
            is_fresh = recipe.data == wanted.data  # Another job has just recorded it.
        refusal = recipe and _refusal(experiment, recipe, wanted, is_fresh, stale, linked, runs)
        if refusal and not replace:
            raise refusal
        if (
            not isinstance(recipe, Resampling)
            or refusal
            or anew
            or (replace and recipe.samples != wanted.samples)
        ):
            recipe = _with_training(_checked(wanted, linked), linked, runs)
            recipes.begin(connection, row, recipe, dataset=dataset, universe=features)
        elif (planned := _with_training(recipe, linked, runs)) != recipe:
            experiments.configure(connection, row, {"recipe": planned.to_json()}, "resample")
    if later := len(set(wanted.samples).difference(recipe.samples)):
        note(
            f"{quoted([dataset])} has gained {counted(later, 'sample')} since {quoted([experiment])} began, "
            f"which goes on with its own {len(recipe.samples):,}. To use them all, give "
            f"{option('replace', True)}."
        )
    _say_what_exists(cohort_of(recipe, linked), runs)
    return as_table(recipe)


def cohort_of(recipe: Resampling, linked: Samples) -> Cohort:
    return Cohort.of(recipe.design, linked.names, linked.outcome, linked.sheet, recipe.samples)


def _snapshot(store: Store, experiment: str) -> Snapshot | None:
    try:
        return Snapshot(store, experiment)
    except NotFoundError:
        return None


def _wanted(
    dataset: str,
    linked: Samples,
    design: Design,
    procedure: Procedure,
    covariates: Sequence[str],
    drop_samples: Sequence[str],
    independent: bool,
) -> Resampling:
    dropped = sheets.names_among("sample", drop_samples, linked.names)
    covariates = sheets.covariates_among(covariates, linked.outcome, linked.sheet)
    samples = sheets.complete(linked.names, linked.sheet, covariates, set(linked.names).difference(dropped))
    cohort = Cohort.of(design, linked.names, linked.outcome, linked.sheet, samples)
    strata = sheets.categorical(cohort.sheet, covariates, design.group)
    used = (
        linked.sheet if procedure.settings.get("takes_sheet") else filter(None, [design.group, *covariates])
    )
    columns = tuple(sorted(set(used)))
    recipe = Resampling(
        dataset=dataset,
        design=changed(design, covariates=covariates, strata=strata),
        procedure=procedure,
        samples=tuple(samples),
        data=linked.digest(samples, columns),
        drop_samples=tuple(dropped),
        columns=columns,
        independent=independent,
        outcome=cohort.outcome.kind,
        levels=tuple(cohort.outcome.levels) if isinstance(cohort.outcome, Classes) else (),
    )
    return with_id(recipe)


def _drawable(recipe: Resampling, linked: Samples) -> Resampling:
    try:
        cohort_of(recipe, linked).splits(1)
    except InputError:
        note("Half of these samples are too few to train on, so each run leaves out a fifth.")
        return with_id(changed(recipe, design=changed(recipe.design, scheme="subsample")))
    return recipe


def _refusal(
    experiment: str,
    recipe: Recipe,
    wanted: Resampling,
    is_fresh: bool,
    stale: str | None,
    linked: Samples,
    runs: int,
) -> ConflictError | None:
    """Why the experiment's runs cannot be extended as wanted."""
    if not isinstance(recipe, Resampling):
        raise ConflictError(f"{quoted([experiment])} holds lists of gene sets.\nUse a new experiment.")
    chosen = {key: wanted.to_json().get(key) for key in _CHOSEN}
    if wanted.procedure.origin != "built-in" or recipe.procedure.origin != "built-in":
        del chosen["ranker"]
    if other := differences(recipe.to_json(), chosen):
        return another_recipe(experiment, other)
    if not is_fresh:
        return ConflictError(
            stale
            or (
                f"The data set {quoted([recipe.dataset])} is not what the runs of {quoted([experiment])} "
                f"were made from.\nUse a new experiment, or make them again with {option('replace', True)}."
            )
        )
    return None


def _checked(recipe: Resampling, linked: Samples) -> Resampling:
    """Refuse a new recipe that cannot be followed, or whose results would mislead."""
    cohort, design, procedure = cohort_of(recipe, linked), recipe.design, recipe.procedure
    if not (design.group or recipe.independent) and (column := sheets.repeating_individuals(cohort.sheet)):
        raise sheets.ask_for_group(cohort.sheet, column)
    sheets.check_covariates(cohort)
    numeric = [name for name in design.covariates if name not in design.strata]
    if procedure.origin == "built-in":
        built_in.check(procedure.ranker, cohort.outcome, linked.counts, numeric)
    elif numeric and procedure.origin != "external" and not procedure.settings.get("takes_sheet"):
        raise InputError(
            f"The covariate {quoted(numeric)} is a number, so the ranker must adjust for it.\n"
            "Give it a third argument, for the training samples' rows of the sample sheet."
        )
    cohort.splits(1)
    sheets.suggest_pairing(cohort)
    return recipe


def _with_training(recipe: Resampling, linked: Samples, runs: int) -> Resampling:
    """An outside ranker's splits are kept, so that `add` knows what each of its runs trained on."""
    if not recipe.outside or runs <= len(recipe.training):
        return recipe
    if runs * len(recipe.samples) > _MOST_PLANNED:
        raise LimitError(
            f"With an outside ranker, runs times samples may be {_MOST_PLANNED:,}; "
            f"that is {runs * len(recipe.samples):,}."
        )
    splits = cohort_of(recipe, linked).splits(runs)
    times = (np.bincount(split.train, minlength=len(recipe.samples)).tolist() for split in splits)
    return changed(recipe, training=tuple(map(packed, times)))


def _say_what_exists(cohort: Cohort, runs: int) -> None:
    design = cohort.design
    if (made := len(cohort.splits(runs))) < runs:
        note(
            f"This design has only {counted(made, 'distinct training set')} in these "
            f"{len(cohort.samples):,} samples, so there are {made:,} runs and not {runs:,}."
        )
    elif design.folds and runs % design.folds:
        note(f"{counted(runs, 'run')} are no whole number of rounds of {design.folds} folds.")
    elif design.scheme == "pairs" and runs % 2:
        note(f"{counted(runs, 'run')} are no whole number of pairs.")
