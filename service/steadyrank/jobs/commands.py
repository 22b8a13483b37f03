"""`resample`, `shuffle` and `enrich`, as users ask for them. The work is done where they are."""

from collections.abc import Callable
from itertools import dropwhile
from typing import Annotated, Any

import pandas as pd

from steadyrank.analysis.plan import Aim
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.analysis.rankers.custom import Best
from steadyrank.analysis.selection import BY
from steadyrank.analysis.workers import Workers
from steadyrank.errors import counted
from steadyrank.jobs import planning
from steadyrank.jobs.enriching import enriched_into
from steadyrank.jobs.enrichment_plan import enrich_plan
from steadyrank.jobs.job import Job, RankerChoice
from steadyrank.jobs.testing_sets import make_test
from steadyrank.model.recipe import Enrichment
from steadyrank.operations import options
from steadyrank.operations.catalogue import Arguments, operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import COUNT, TEXT, Column
from steadyrank.operations.options import ExperimentName
from steadyrank.operations.parameters import Option
from steadyrank.queries.evidence import DEFAULT_FDR
from steadyrank.queries.runs import RUN

_STATUS = Column("status", TEXT, "added, or skipped as stored already.")
DESIGN = list(dropwhile(lambda each: each.name != "scheme", planning.resample_plan.parameters.values()))
Cost = Annotated[
    float | None,
    options.number("The SVM's cost of an error, by default 100; or the lasso's, by default 1.", 0, 1e9),
]
BestScores = Annotated[
    Best | None, options.value('Which of a function\'s scores come first: "high", "low", "abs" or "ratio".')
]
Standardise = Annotated[
    bool | None,
    options.value(
        "Whether a function or an estimator gets standardised values with missing ones filled in, as it does "
        "by default, or the values as stored. A function always gets read counts as they are."
    ),
]
Classifier = Annotated[
    Any,
    Option(
        "The model behind the test errors of classes: logistic, as a new experiment has, or svm.",
        lambda given: given,
        metavar="logistic|svm",
    ),
]
Jobs = Annotated[
    int | None, options.integer("Local processes or threads. By default one for each core.", -1, 10_000)
]
Scheduler = Annotated[
    Any, Option("Run on the Dask cluster at this address.", lambda given: given, metavar="ADDRESS")
]


def _tally(noun: str, into: str = "experiment") -> Callable[[pd.DataFrame, Arguments], str]:
    def line(table: pd.DataFrame, arguments: Arguments) -> str:
        added = int((table["status"] != "skipped").sum())
        done = "planned" if "planned" in table["status"].array else "added"
        stored = f", {len(table) - added:,} stored already" if added < len(table) else ""
        return f"{arguments[into]}: {counted(added, noun)} {done}{stored}"

    return line


@operation(
    [RUN, Column("status", TEXT, "added, skipped as stored already, or planned for an external ranker.")],
    more=DESIGN,
    role="write",
    command="resample",
    example="resample golub-svm --dataset golub --ranker svm-rfe --runs 100",
    prints=_tally("run"),
)
def resample(
    client: Client,
    experiment: ExperimentName,
    dataset: planning.Dataset = None,
    ranker: Annotated[
        Any,
        Option(
            f"How to rank: {', '.join(RANKERS)}; or external, for your own pipeline. A new experiment has "
            "limma, or cox for survival.",
            lambda given: given,
            metavar="NAME",
        ),
    ] = None,
    runs: Annotated[int, planning.RUNS] = planning.DEFAULT_RUNS,
    C: Cost = None,
    best: BestScores = None,
    standardise: Standardise = None,
    classifier: Classifier = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    replace: planning.Again = False,
    **design: Any,
) -> pd.DataFrame:
    """Rank a data set's features on many training sets, and test each list on the samples left out.

    A stopped job resumes, and a larger --runs adds the rest. What is not given comes from the stored
    recipe, if there is one. Two rankers get the same splits.
    """
    job = Job(client, experiment, Workers(jobs, scheduler))
    return job.resample(
        dataset, RankerChoice(ranker, C, best, standardise, classifier), runs, replace, **design
    )


@operation(
    [Column("permutation", COUNT, "The shuffle's number."), _STATUS],
    role="write",
    command="shuffle",
    example="shuffle golub-svm --permutations 19",
    prints=_tally("shuffle"),
)
def shuffle(
    client: Client,
    experiment: ExperimentName,
    permutations: planning.Permutations = None,
    ranker: Annotated[
        Any, options.value("The function or estimator that `resample` was given, if any.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    fdr: Annotated[
        float, options.number("The level that there must be enough shuffles for.", 0, 1)
    ] = DEFAULT_FDR,
    by: Annotated[
        str | None,
        options.choice("What `select` is to go by. With rank or statistic, every run is repeated.", BY),
    ] = None,
) -> pd.DataFrame:
    """Repeat an experiment's resampling on shuffles of the outcome, for `select` and `baseline`.

    A built-in ranker with a statistic is tested on all samples too, and then repeats only 10 runs on each
    shuffle. Gene sets from `enrich` get only that test. A stopped job resumes.
    """
    job, aim = Job(client, experiment, Workers(jobs, scheduler)), Aim(fdr, by, permutations)
    if isinstance(job.recipe_before, Enrichment):
        return make_test(client, experiment, job.workers, aim.test_shuffles)
    return job.shuffle(aim, ranker)


@operation(
    [RUN, _STATUS],
    more=list(enrich_plan.parameters.values())[3:],
    role="write",
    command="enrich",
    example="enrich golub --sets pathways --into golub-pathways",
    prints=_tally("run", "into"),
)
def enrich(
    client: Client,
    experiment: ExperimentName,
    sets: Annotated[str, enrich_plan.parameters["sets"].option],
    into: Annotated[str, enrich_plan.parameters["into"].option],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    **settings: Any,
) -> pd.DataFrame:
    """Rank gene sets by enrichment in each run, into another experiment, and test them for `select`.

    Repeating it does only new runs. The test needs the experiment's data set.
    """
    return enriched_into(client, experiment, sets, into, Workers(jobs, scheduler), **settings)
