"""The store's side of `resample`: from the user's choices to the recipe that is in force."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from typing import Annotated, Any, get_args

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.analysis import plan
from steadyrank.analysis.asking import Asked
from steadyrank.analysis.classifiers import MODELS
from steadyrank.analysis.contrast import Contrast
from steadyrank.analysis.ranker import is_still_offered
from steadyrank.analysis.splits import Split, splits_of
from steadyrank.errors import (
    ConflictError,
    LimitError,
    NotFoundError,
    UsageError,
    counted,
    quoted,
)
from steadyrank.jobs.question_options import CONTRAST
from steadyrank.jobs.recipes import RECIPE_COLUMNS, another_recipe, as_table, differences
from steadyrank.model.dataset import Samples
from steadyrank.model.recipe import RankerSpec, Recipe, Resampling, Scheme, packed, run_number
from steadyrank.notes import collected, note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.options import ExperimentName
from steadyrank.operations.parameters import REQUIRED, Option
from steadyrank.operations.renewing import out_of_date, resample_command
from steadyrank.queries.select import select
from steadyrank.spelling import option
from steadyrank.store.data import datasets
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, recipes, shuffle_rows
from steadyrank.store.privacy import relinking
from steadyrank.store.snapshot import Snapshot
from steadyrank.version import VERSION

DEFAULT_RUNS = 100
RUNS = options.integer("The runs that the experiment is to have in all.", 1, limits.RUNS)
Permutations = Annotated[
    int | None,
    options.integer(
        "The shuffles of the runs to have in all. By default 19 beside a test on all samples, and otherwise "
        "39, or more if --fdr takes them.",
        1,
        limits.SHUFFLES,
    ),
]
By = Annotated[str | None, select.parameters["by"].option]
SEED = options.integer("Decides every random draw.", 0, 2**32 - 1)
Again = Annotated[
    bool,
    options.flag(
        "Make all runs again if they are out of date, or of another recipe. The old ones stay in the history."
    ),
]

_READING = ("best", "by", "id_column", "coef")
_CHOSEN = (
    *("origin", "ranker", "dataset", "scheme", "fraction", "folds", "group", "covariates", "seed"),
    *("class_column", "number_column", "time", "event", "event_marks", "case", "reference", "where"),
    *(
        "interaction",
        "interaction_levels",
        "strata",
        "drop_samples",
        "C",
        "classifier",
        "classifier_C",
        "standardise",
        *_READING,
    ),
)
"""The settings that are the user's to choose. Whether the rest agree is found out by running the ranker."""
_MOST_PLANNED = 10_000_000
"""The limit on runs times samples, in the training sets that are kept for an outside ranker."""


def _method(given: Any) -> dict[str, Any]:
    try:
        method = json.loads(given if isinstance(given, str) else json.dumps(given))
        text = json.dumps(method, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError):
        method = None
    if not isinstance(method, dict) or not isinstance(method.get("ranker"), str) or len(text) > 200_000:
        raise UsageError('a JSON object of settings, with a "ranker"')
    return {"origin": "external", **method}


def names(kind: str, help: str) -> Option:
    """An option that takes no name, one or several."""
    several = options.several(options.text(kind, help))
    return changed(
        several, parse=lambda given: several.parse(given) if np.size(given) else [], metavar="NAME,…"
    )


Dataset = Annotated[
    str | None, options.title("data set", "The data set to resample. By default that of the stored recipe.")
]


@operation(RECIPE_COLUMNS, more=CONTRAST, role="write", route="/api/experiments/{experiment}/resample_plan")
def resample_plan(
    store: Store,
    experiment: ExperimentName,
    dataset: Dataset = None,
    method: Annotated[
        Mapping[str, Any] | str, Option("The ranker and its settings, as a JSON object.", _method)
    ] = REQUIRED,
    runs: Annotated[int, RUNS] = DEFAULT_RUNS,
    replace: Again = False,
    anew: Annotated[bool, options.flag("Begin again even if the settings are the same.")] = False,
    fdr: Annotated[
        float | None,
        options.number("Plan a study: on halves by default, and fit for a selection at this level.", 0, 1),
    ] = None,
    by: By = None,
    permutations: Permutations = None,
    scheme: Annotated[
        Scheme | None,
        options.choice(
            "How to draw training samples. pairs gives disjoint halves. A new experiment has subsample.",
            get_args(Scheme),
        ),
    ] = None,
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
            "that samples are independent although such a column repeats, or they look alike.",
        ),
    ] = None,
    covariates: Annotated[
        Sequence[str] | str | None,
        names("column", "Columns of the sample sheet to adjust for, such as sex,age,batch."),
    ] = None,
    factors: Annotated[
        Sequence[str] | str | None,
        names("column", "Columns whose numbers only name groups, such as a batch."),
    ] = None,
    seed: Annotated[
        int | None, changed(SEED, help="Decides every random draw. A new experiment has 0.")
    ] = None,
    drop_samples: Annotated[
        Sequence[str] | str | None, names("sample", "Samples to leave out altogether, parted by commas.")
    ] = None,
    **contrast: Any,
) -> pd.DataFrame:
    """Record how an experiment's runs are to be made, and give the recipe. Another recipe is refused.

    What is not given comes from the stored recipe, if there is one.
    """
    before = _snapshot(store, experiment)
    held = before.recipe if before is not None and isinstance(before.recipe, Resampling) else None
    dataset = dataset or dataset_of(experiment, held)
    with store.read() as connection:
        version = datasets.current(connection, dataset)
        linked, features = datasets.cohort(connection, version), datasets.feature_count(connection, version)
    asked, drawing = (
        Asked(covariates, factors, group, drop_samples, Contrast(**contrast)),
        plan.Drawing(scheme, fraction, folds, seed, fdr is not None),
    )
    ranker = _ranker(_method(method), held)
    wanted = plan.planned(dataset, linked, ranker, asked, drawing, held, replace and covariates is not None)
    obstacle = None if before is None or held is None else _obstacle(before, held, linked)
    if wanted.outside and plan.is_new_cohort(wanted, held) and (held is None or replace):
        # For any other ranker, the job has the matrix and has looked at it.
        with collected(), store.read() as connection:
            plan.check_with_values(wanted, datasets.load(connection, version))
    with store.write() as connection:
        row = experiments.lock(connection, experiment, create=True)
        if row.dataset_id is None and (restored := relinking.restored(row, linked)):
            experiments.configure(connection, row, {**restored, "dataset": dataset}, "resample")
            row, obstacle = experiments.lock(connection, experiment), None
        recipe = recipes.in_force(connection, row)
        if isinstance(recipe, Resampling) and not (held and recipe.id == held.id):
            obstacle = None if recipe.data == wanted.data else _other_data(experiment, recipe)
        refusal = recipe and (_other_recipe(experiment, recipe, wanted) or obstacle)
        if refusal and not replace:
            raise refusal
        if (
            not isinstance(recipe, Resampling)
            or refusal
            or anew
            or (replace and recipe.samples != wanted.samples)
        ):
            plan.check(wanted, linked)
            recipe, stored_shuffles = _with_training(wanted, linked, runs), 0
            recipes.begin(connection, row, recipe, dataset=dataset, universe=features)
        else:
            stored_shuffles = len(
                {each.permutation for each in shuffle_rows.parts_at(connection, row.id, row.version)}
            )
            if (extended := _with_training(recipe, linked, runs)) != recipe:
                experiments.configure(connection, row, {"recipe": extended.to_json()}, "resample")
        if fdr is not None:  # A refusal undoes the transaction.
            plan.check_aim(
                recipe, linked, runs, plan.Aim(fdr, by, permutations and max(permutations, stored_shuffles))
            )
    if later := len(set(wanted.samples).difference(recipe.samples)):
        note(
            f"{quoted([dataset])} has gained {counted(later, 'sample')} since {quoted([experiment])} began, "
            f"which goes on with its own {len(recipe.samples):,}. To use them all, give "
            f"{option('replace', True)}."
        )
    _say_what_exists(recipe, linked, runs)
    return as_table(recipe)


def dataset_of(experiment: str, stored: Resampling | None) -> str:
    """The data set to take where the user names none."""
    if stored is None:
        raise UsageError(f"{option('dataset')} is required, as {quoted([experiment])} has no recipe yet.")
    return stored.dataset


def unrepeatable(snapshot: Snapshot, recipe: Resampling, linked: Samples) -> ConflictError | None:
    """The refusal to extend or shuffle runs that an earlier release made in a way that has since changed."""
    if recipe.ranker.software.get("steadyrank") == VERSION:
        return None
    recorded = recorded_splits(snapshot, recipe)
    last = max(map(run_number, recorded), key=lambda number: number or 0, default=None) or 0
    drawn = {split.run: split for split in splits_of(plan.cohort_of(recipe, linked), recipe.splitting, last)}
    if not is_still_offered(recipe.ranker):
        cause = f"the ranker {quoted([recipe.ranker.name])} worked otherwise"
    elif any(
        run not in drawn or not np.array_equal(drawn[run].train, each.train) for run, each in recorded.items()
    ):
        cause = "training sets were drawn otherwise"
    else:
        return None
    again = resample_command(snapshot, recipe, runs=max(last, 1), drop_samples=None, replace=True)
    return ConflictError(
        f"The runs of {quoted([snapshot.name])} cannot be made again: when they were made, {cause}. Their "
        f"results still stand, but no runs or shuffles can be added.\nStart anew: {again}"
    )


def recorded_splits(snapshot: Snapshot, recipe: Resampling) -> dict[str, Split]:
    """The splits that the stored runs record, by the runs' names."""
    position, found = {name: at for at, name in enumerate(recipe.samples)}, {}
    for run, each in zip(snapshot.run_names, snapshot.annotations(), strict=True):
        if run_number(run) and each.samples and position.keys() >= set(each.samples):
            times = np.bincount([position[name] for name in each.samples], minlength=len(position))
            found[run] = Split.of(run, times, recipe.splitting)
    return found


def _ranker(given: Mapping[str, Any], held: Resampling | None) -> RankerSpec:
    """How an R function's result is read comes from the stored recipe too, where it is not given."""
    earlier = held.ranker.settings if held and held.ranker.origin == given["origin"] == "r" else {}
    return RankerSpec.from_json(
        {**given, **{key: earlier[key] for key in _READING if given.get(key) is None and key in earlier}}
    )


def _obstacle(snapshot: Snapshot, recipe: Resampling, linked: Samples) -> ConflictError | None:
    """Why the stored runs cannot be extended on this data set, whatever the settings."""
    if recipe.is_made_from(linked):
        return unrepeatable(snapshot, recipe, linked)
    return ConflictError(why) if (why := out_of_date(snapshot)) else _other_data(snapshot.name, recipe)


def _other_data(experiment: str, recipe: Resampling) -> ConflictError:
    return ConflictError(
        f"The data set {quoted([recipe.dataset])} is not what the runs of {quoted([experiment])} were made "
        f"from.\nUse a new experiment, or make them again with {option('replace', True)}."
    )


def _other_recipe(experiment: str, recipe: Recipe, wanted: Resampling) -> ConflictError | None:
    if not isinstance(recipe, Resampling):
        raise ConflictError(f"{quoted([experiment])} holds lists of gene sets.\nUse a new experiment.")
    chosen = {key: wanted.to_json().get(key) for key in _CHOSEN}
    if wanted.ranker.origin != "built-in" or recipe.ranker.origin != "built-in":
        del chosen["ranker"]
    if not {wanted.ranker.classifier, recipe.ranker.classifier} <= MODELS.keys():
        del chosen["classifier"]
    other = differences(recipe.to_json(), chosen)
    return another_recipe(experiment, other) if other else None


def _snapshot(store: Store, experiment: str) -> Snapshot | None:
    try:
        return Snapshot(store, experiment)
    except NotFoundError:
        return None


def _with_training(recipe: Resampling, linked: Samples, runs: int) -> Resampling:
    """An outside ranker's splits are kept, so that `add` knows what each of its runs trained on."""
    if not recipe.outside or runs <= len(recipe.training):
        return recipe
    if runs * len(recipe.samples) > _MOST_PLANNED:
        raise LimitError(
            f"With an outside ranker, runs times samples may be {_MOST_PLANNED:,}; "
            f"that is {runs * len(recipe.samples):,}."
        )
    splits = splits_of(plan.cohort_of(recipe, linked), recipe.splitting, runs)
    times = (np.bincount(split.train, minlength=len(recipe.samples)).tolist() for split in splits)
    return changed(recipe, training=tuple(map(packed, times)))


def _say_what_exists(recipe: Resampling, linked: Samples, runs: int) -> None:
    splitting = recipe.splitting
    if (made := len(splits_of(plan.cohort_of(recipe, linked), splitting, runs))) < runs:
        note(
            f"This design has only {counted(made, 'distinct training set')} in these "
            f"{len(recipe.samples):,} samples, so there are {made:,} runs and not {runs:,}."
        )
    elif splitting.folds and runs % splitting.folds:
        note(f"{counted(runs, 'run')} are no whole number of rounds of {splitting.folds} folds.")
    elif splitting.scheme == "pairs" and runs % 2:
        note(f"{counted(runs, 'run')} are no whole number of pairs.")
