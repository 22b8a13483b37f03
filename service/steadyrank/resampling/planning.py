"""The store's side of resampling: it keeps the recipe, and says what the splits are."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Annotated, Any, get_args

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import ConflictError, InputError, LimitError, UsageError, counted, quoted, unknown
from steadyrank.manage.datasets import stored_matrix
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG, TEXT, Column
from steadyrank.operations.options import ExperimentName
from steadyrank.operations.parameters import Option
from steadyrank.queries.runs import RUN
from steadyrank.resampling.designs import Cohort, Design, Scheme
from steadyrank.resampling.recipes import RECIPE_COLUMNS, as_table
from steadyrank.store import experiments, named, recipes, tables
from steadyrank.store import runs as stored_runs
from steadyrank.store.database import Store
from steadyrank.store.recipes import Recipe

DEFAULT_RUNS = 100
MOST_PERMUTATIONS = 10_000
RUNS = options.integer("The runs that the experiment is to have in all.", 1, limits.RUNS)
Seed = Annotated[int, options.integer("Decides every random draw.", 0, 2**32 - 1)]


def _method(given: Any) -> dict[str, Any]:
    try:
        method = json.loads(given if isinstance(given, str) else json.dumps(given))
        text = json.dumps(method, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError):
        method = None
    if not isinstance(method, dict) or not isinstance(method.get("ranker"), str) or len(text) > 100_000:
        raise UsageError('a JSON object of settings, with a "ranker"')
    return method


@operation(RECIPE_COLUMNS, role="write", route="/api/experiments/{experiment}/resample_plan")
def resample_plan(
    store: Store,
    experiment: ExperimentName,
    dataset: Annotated[str, options.title("data set", "The data set to resample.")],
    method: Annotated[
        Mapping[str, Any] | str, Option("The ranker and its settings, as a JSON object.", _method)
    ],
    scheme: Annotated[
        Scheme, options.choice("How to draw training samples.", get_args(Scheme))
    ] = "subsample",
    fraction: Annotated[
        float | None,
        options.number("For subsample: the share of each class to train on. Default: 0.8.", 0, 1),
    ] = None,
    folds: Annotated[
        int | None,
        options.integer("For cv: the folds, each of which is a run. Default: 5.", 2, limits.SAMPLES),
    ] = None,
    group: Annotated[
        str | None,
        options.name(
            "column", "A column of the sample sheet, such as patient, whose samples stay on one side."
        ),
    ] = None,
    seed: Seed = 0,
    drop_samples: Annotated[
        Sequence[str] | str | None,
        options.several(options.text("sample", "Samples to leave out altogether, parted by commas.")),
    ] = None,
) -> pd.DataFrame:
    """Record how an experiment's runs are to be made, and give the recipe. Another recipe is refused."""
    design = Design(scheme, fraction, folds, group, seed)
    matrix = stored_matrix(store, dataset)
    dropped = _known_samples(drop_samples or [], matrix.samples)
    settings = _method(method)
    software = settings.pop("software", None)
    wanted = {**settings, "dataset": dataset, **asdict(design), "drop_samples": dropped}
    with store.write() as connection:
        row = experiments.lock(connection, experiment, create=True)
        recipe = recipes.in_force(connection, row, wanted)
        if recipe is None:
            among = sorted(set(matrix.samples).difference(dropped))
            cohort = Cohort.of(design, matrix.samples, matrix.classes, matrix.sheet, among)
            next(cohort.splits(1))  # A design that cannot be drawn is refused before it is recorded.
            whole = wanted | {"samples": among, "data": _digest(matrix, cohort), "software": software}
            recipe = recipes.record(connection, row, whole, dataset=dataset, universe=len(matrix.features))
    if later := len(matrix.samples) - len(dropped) - len(cohort_of(experiment, recipe, matrix).samples):
        note(
            f"{quoted([dataset])} has gained {counted(later, 'sample')} since {quoted([experiment])} began, "
            f"which goes on with its own {len(recipe['samples']):,}. To use them all, start a new experiment."
        )
    return as_table(recipe)


@operation(
    [
        RUN,
        Column("sample", TEXT, "A sample. A bootstrap has a row for each time that it was drawn."),
        Column("class", TEXT, "Its class."),
        Column("role", TEXT, "train or test."),
        Column("seed", COUNT, "A seed for the run, for a ranker that draws at random."),
        Column("stored", FLAG, "Whether the experiment has this run already."),
    ],
    command="splits",
    example="splits golub-svm --runs 100 -o splits.csv",
    route="/api/experiments/{experiment}/splits",
)
def splits(
    store: Store,
    experiment: ExperimentName,
    runs: Annotated[
        int | None, options.integer("How many splits. By default one for each stored run.", 1, limits.RUNS)
    ] = None,
    permutation: Annotated[
        int | None, options.integer("Give the classes and splits of this shuffle.", 1, MOST_PERMUTATIONS)
    ] = None,
) -> pd.DataFrame:
    """The training and test samples of a `resample` experiment, for other tools to use the same ones."""
    with store.read() as connection:
        row = named.find(connection, tables.experiments, experiment)
        stored = {each.name for each in stored_runs.listing(connection, row.id)}
    recipe = resampled(experiment, row.recipe)
    matrix = stored_matrix(store, recipe["dataset"])
    cohort, runs = cohort_of(experiment, recipe, matrix), runs or len(stored) or DEFAULT_RUNS
    if runs * len(cohort.samples) > limits.ROWS:
        raise LimitError(f"That is {runs * len(cohort.samples):,} rows; the limit is {limits.ROWS:,}.")
    cohort = cohort.shuffled(permutation) if permutation else cohort
    drawn = list(cohort.splits(runs))
    sides = [side for split in drawn for side in (split.train, split.test)]
    places, sizes = np.concatenate(sides), [len(side) for side in sides]
    names = pd.Index([split.run for split in drawn]).repeat(2).repeat(sizes)
    return pd.DataFrame(
        {
            "run": names,
            "sample": pd.Index(cohort.samples).take(places),
            "class": pd.Index(cohort.classes).take(places),
            "role": pd.Index(["train", "test"] * runs).repeat(sizes),
            "seed": np.repeat([cohort.design.seed_for(split.run) for split in drawn], 2).repeat(sizes),
            "stored": names.isin([] if permutation else stored),
        }
    )


def resampled(experiment: str, recipe: Recipe | None) -> Recipe:
    """The recipe, if it is one of `resample`."""
    if not recipe or "scheme" not in recipe:
        raise InputError(
            f"{quoted([experiment])} was not made by `steadyrank resample`, so it cannot be repeated.\n"
            "For a baseline, run your own procedure on shuffled labels into another experiment, "
            "and `steadyrank compare` the two."
        )
    return recipe


def cohort_of(experiment: str, recipe: Recipe, matrix: LabelledMatrix) -> Cohort:
    """The samples that the recipe splits. The data set must still hold them as they were."""
    design = Design(**{field.name: recipe[field.name] for field in fields(Design)})
    if set(recipe["samples"]) <= set(matrix.samples):
        cohort = Cohort.of(design, matrix.samples, matrix.classes, matrix.sheet, recipe["samples"])
        if _digest(matrix, cohort) == recipe["data"]:
            return cohort
    raise ConflictError(
        f"The data set {quoted([recipe['dataset']])} was replaced after {quoted([experiment])} began.\n"
        "Use a new experiment."
    )


def _known_samples(given: Sequence[str], samples: Sequence[str]) -> list[str]:
    known = set(samples)
    names = {part.strip() for each in given for part in ([each] if each in known else each.split(","))} - {""}
    if strange := sorted(names - known):
        raise unknown("sample", strange[0], samples)
    return sorted(names)


def _digest(matrix: LabelledMatrix, cohort: Cohort) -> str:
    """Of the cohort's values and labels, in whatever order the data set holds them."""
    rows = np.argsort(np.array(matrix.features, dtype=object))
    labels = recipes.fingerprint([sorted(matrix.features), cohort.samples, cohort.classes, cohort.groups])
    digest = hashlib.blake2b(labels.encode(), digest_size=8)
    for column in pd.Index(matrix.samples).get_indexer(pd.Index(cohort.samples)):
        values = matrix.values[rows, column]
        digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    return digest.hexdigest()
