"""A recipe's splits and shuffles, as tables for whatever makes the runs."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.permutations import probes_of, shuffles_of
from steadyrank.analysis.plan import Aim, cohort_of
from steadyrank.analysis.splits import Split, splits_of
from steadyrank.errors import InputError, LimitError, counted, quoted
from steadyrank.jobs.planning import DEFAULT_RUNS, By, Permutations, recorded_splits, unrepeatable
from steadyrank.model.outcome import Outcome
from steadyrank.model.recipe import EXTERNAL, Resampling, run_name, run_number
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries import shuffles as stored_shuffles
from steadyrank.queries.accuracy import OUTCOME_COLUMNS
from steadyrank.queries.evidence import DEFAULT_FDR
from steadyrank.queries.runs import RUN
from steadyrank.queries.select import Fdr
from steadyrank.spelling import Blank, command, option
from steadyrank.store.experiment import shuffle_rows, stored_test
from steadyrank.store.freshness import samples_of
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.snapshot import Snapshot

PROBES = 3
_RUNS_FOR_A_BASELINE = 10

SPLIT_ROWS = [
    RUN,
    Column("sample", TEXT, "A sample. A bootstrap has a row for each time that it was drawn."),
    *OUTCOME_COLUMNS,
    Column("role", TEXT, "train or test."),
    Column("seed", COUNT, "A seed for the run, for a ranker that draws at random."),
]


@operation(
    [*SPLIT_ROWS, Column("stored", FLAG, "Whether the experiment has this run already.")],
    command="splits",
    example="splits golub-svm --runs 100 -o splits.csv",
    route="/api/experiments/{experiment}/splits",
    of_samples=True,
)
def splits(
    snapshot: OfExperiment,
    runs: Annotated[
        int | None,
        options.integer("How many splits. By default one for each run, stored or planned.", 1, limits.RUNS),
    ] = None,
    permutation: Annotated[
        int | None, options.integer("Give the outcome and the splits of this shuffle.", 1, limits.SHUFFLES)
    ] = None,
) -> pd.DataFrame:
    """The training and test samples of a `resample` experiment, for other tools to use the same ones."""
    recipe, cohort = followed(snapshot)
    stored = [run.name for run in snapshot.runs]
    runs = runs or len(recipe.training) or len(stored) or DEFAULT_RUNS
    if runs * len(cohort.samples) > limits.ROWS:
        raise LimitError(f"That is {runs * len(cohort.samples):,} rows; the limit is {limits.ROWS:,}.")
    if permutation:
        if len(every := shuffles_of(cohort, recipe.splitting.seed, permutation)) < permutation:
            raise InputError(f"There is no shuffle {permutation}. {_only(len(every))}")
        cohort = every[-1]
        stored = [part.run for part in shuffle_rows.parts_of(snapshot) if part.permutation == permutation]
    drawn = {split.run: split for split in splits_of(cohort, recipe.splitting, runs)}
    drawn |= {} if permutation else recorded_splits(snapshot, recipe)
    names = filter(drawn.__contains__, map(run_name, range(1, runs + 1)))
    table = as_rows(cohort.samples, cohort.outcome, [drawn[name] for name in names])
    return table.assign(stored=table["run"].isin(stored))


@operation(
    [stored_shuffles.PERMUTATION, *SPLIT_ROWS], route="/api/experiments/{experiment}/probes", of_samples=True
)
def probes(snapshot: OfExperiment) -> pd.DataFrame:
    """The first split with a few other outcomes, to try whether a ranker uses the one that it is handed."""
    recipe, cohort = followed(snapshot)
    (split,) = splits_of(cohort, recipe.splitting, 1)
    outcomes = enumerate([cohort.outcome, *probes_of(cohort, recipe.splitting.seed, split, PROBES)])
    return pd.concat([as_rows(cohort.samples, each, [split]).assign(permutation=at) for at, each in outcomes])


@operation(
    [Column("sample", TEXT, "A sample.")], route="/api/experiments/{experiment}/ranker_sheet", of_samples=True
)
def ranker_sheet(snapshot: OfExperiment) -> pd.DataFrame:
    """The sample sheet for a ranker in another language: the sample, the outcome, and the other columns."""
    cohort = followed(snapshot)[1]
    own = cohort.outcome.columns()
    others = cohort.typed_sheet().drop(columns=list(own), errors="ignore").reset_index(drop=True)
    others = others.astype(dict.fromkeys(others.select_dtypes("category"), object))
    named = pd.concat([pd.DataFrame(own), others], axis=1).rename(columns={"sample": "sample (sheet)"})
    return named.assign(sample=cohort.samples)


@operation(
    [
        stored_shuffles.PERMUTATION,
        Column("runs", COUNT, "The runs to make on it."),
        Column("stored", FLAG, "Whether it is stored already, with those runs and all that `select` needs."),
        Column(
            "test", FLAG, "Whether the test on all samples is still to be made. It is alike in every row."
        ),
    ],
    route="/api/experiments/{experiment}/shuffle_plan",
)
def shuffle_plan(
    snapshot: OfExperiment, permutations: Permutations = None, fdr: Fdr = DEFAULT_FDR, by: By = None
) -> pd.DataFrame:
    """The shuffles that an experiment is to have: those asked for, and any that it has besides."""
    recipe, cohort = followed(snapshot)
    if recipe.ranker.origin == EXTERNAL:
        raise InputError(
            f"Your own pipeline makes the runs of {quoted([snapshot.name])}, and so those of its shuffles.\n"
            f"Take shuffle N from {command('splits', snapshot.name, permutation=Blank('N'))}, and store its "
            f"runs with {command('add', snapshot.name, Blank('FILE'), permutation=Blank('N'))}."
        )
    linked = samples_of(snapshot)
    if linked and (refusal := unrepeatable(snapshot, recipe, linked)):
        raise refusal
    number = sum(run_number(run.name) is not None for run in snapshot.runs)
    if number < 2:
        raise InputError(
            f"{quoted([snapshot.name])} has {counted(number, 'run')}, and shuffles take at least two.\n"
            f"Make more: {command('resample', snapshot.name, runs=50)}"
        )
    earlier = stored_shuffles.shuffles(snapshot).set_index("permutation")
    aim = Aim(fdr, by, permutations)
    permutations = aim.shuffles(recipe.ranker)
    if aim.is_by_test(recipe.ranker):
        number = min(number, max([_RUNS_FOR_A_BASELINE, *earlier["runs"]]))
    wanted = sorted({*range(1, permutations + 1), *earlier.index})
    every = shuffles_of(cohort, recipe.splitting.seed, wanted[-1])
    if not every:
        raise InputError(f"The outcome of {quoted([snapshot.name])} cannot be shuffled in this design.")
    if len(every) < permutations:
        note(f"{_only(len(every))} So it gets those, and not {permutations:,}.")
    rows = []
    for permutation in (each for each in wanted if each <= len(every)):
        had, status = (
            earlier.loc[permutation, ["runs", "status"]] if permutation in earlier.index else (0, "")
        )
        # Where groups differ in size, a shuffle may have fewer training sets than the real outcome.
        runs = (
            number if had in (0, number) else len(splits_of(every[permutation - 1], recipe.splitting, number))
        )
        rows.append((permutation, runs, status == "excluded" or (status == "counts" and had == runs)))
    table = pd.DataFrame(rows, columns=["permutation", "runs", "stored"])
    return table.assign(test=recipe.ranker.statistic and not _is_tested(snapshot, aim))


def _is_tested(snapshot: Snapshot, aim: Aim) -> bool:
    try:
        test = stored_test.load(snapshot)
    except DamageError:
        return False
    return test is not None and test.shuffling.asked >= aim.test_shuffles


def followed(snapshot: Snapshot) -> tuple[Resampling, Cohort]:
    """The recipe of an experiment that `resample` made, and its samples. They must be as they were."""
    recipe, name = snapshot.recipe, snapshot.name
    if not isinstance(recipe, Resampling):
        raise InputError(
            f"{quoted([name])} was not made by {command('resample')}, so steadyrank cannot repeat it.\n"
            "Shuffle the outcome yourself, once for each N, repeat all the runs on it, and store them with "
            f"{command('add', name, Blank('FILE'), permutation=Blank('N'))}. Or let steadyrank draw the "
            f"splits and the shuffles for a new experiment: resample with {option('ranker', EXTERNAL)}."
        )
    refuse_out_of_date(snapshot)
    if (linked := samples_of(snapshot)) is None:
        raise InputError(
            f"The data set that {quoted([name])} was made from is not linked to it.\n"
            f"Store it as {quoted([recipe.dataset])}, and then: "
            f"{command('configure', name, dataset=recipe.dataset)}"
        )
    return recipe, cohort_of(recipe, linked)


def _only(shuffles: int) -> str:
    return f"A study this small has only {counted(shuffles, 'other way')} to assign the outcome."


def as_rows(samples: Sequence[str], outcome: Outcome, drawn: Sequence[Split]) -> pd.DataFrame:
    sides = [side for split in drawn for side in (split.train, split.test)]
    places, sizes = np.concatenate(sides), [len(side) for side in sides]
    return pd.DataFrame(
        {
            "run": pd.Index([split.run for split in drawn]).repeat(2).repeat(sizes),
            "sample": pd.Index(samples).take(places),
            **{name: column[places] for name, column in outcome.result_columns().items()},
            "role": pd.Index(["train", "test"] * len(drawn)).repeat(sizes),
            "seed": np.repeat([split.seed for split in drawn], 2).repeat(sizes),
        }
    )
