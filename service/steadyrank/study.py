"""`study`: from a matrix and a sample sheet to the features to report, in one call."""

import os
from dataclasses import replace as changed
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from steadyrank.analysis.plan import STUDY_RUNS, Aim
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.analysis.workers import Workers
from steadyrank.errors import UsageError, counted, quoted
from steadyrank.figures.documents import report
from steadyrank.jobs import commands, planning
from steadyrank.jobs.job import Job, RankerChoice
from steadyrank.manage.datasets import dataset_add
from steadyrank.manage.source_files import destination
from steadyrank.model.recipe import EXTERNAL, Scheme
from steadyrank.notes import collected, note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.parameters import Option
from steadyrank.output.whole_files import write_whole
from steadyrank.queries.replicate import replicate
from steadyrank.queries.select import select
from steadyrank.spelling import command, option

_OF_THE_DATA = [
    each
    for name, each in dataset_add.parameters.items()
    if name not in ("dataset", "matrix", "samples", "replace", "covariates")
]
_NO_DEFAULT = [each for each in _OF_THE_DATA if each.default is None]
_OF_THE_DESIGN = [each for each in commands.DESIGN if each.name not in ("scheme", "factors")]


@operation(
    select.columns,
    more=[*_OF_THE_DATA, *_OF_THE_DESIGN, replicate.parameters["fdr"], select.parameters["by"]],
    role="write",
    command="study",
    example="study trial expression.csv --samples samples.csv -o trial.html",
)
def study(
    client: Client,
    name: Annotated[
        str, options.positional(options.title("study", "The name of its data set and experiment."))
    ],
    matrix: Annotated[
        Any, options.positional(options.file("The values. By default the stored data set of that name."))
    ] = None,
    samples: Annotated[Any, dataset_add.parameters["samples"].option] = None,
    output: Annotated[
        str | os.PathLike[str] | None, options.path("Write the report to this HTML file.")
    ] = None,
    ranker: Annotated[
        Any,
        Option(
            f"How to rank: {', '.join(RANKERS)}. By default limma, or cox for survival.",
            lambda given: given,
            metavar="NAME",
        ),
    ] = None,
    runs: Annotated[int, planning.RUNS] = STUDY_RUNS,
    permutations: planning.Permutations = None,
    scheme: Annotated[
        Scheme | None,
        changed(
            planning.resample_plan.parameters["scheme"].option,
            help="How to draw training samples. By default pairs, or subsample where halves are too small.",
        ),
    ] = None,
    C: commands.Cost = None,
    best: commands.BestScores = None,
    standardise: commands.Standardise = None,
    jobs: commands.Jobs = None,
    scheduler: commands.Scheduler = None,
    replace: Annotated[
        bool,
        options.flag(
            "Replace a data set of other content, and runs that are out of date or of another recipe."
        ),
    ] = False,
    **more: Any,
) -> pd.DataFrame:
    """From a matrix and a sample sheet to the features to report, with a false discovery rate.

    It is `dataset add`, `resample`, `shuffle`, `select` and `report` in one. A stopped study resumes.
    """
    job = Job(client, name, Workers(jobs, scheduler))
    of_the_data = {each.name: more[each.name + "_" * (each.name == "class")] for each in _OF_THE_DATA}
    if isinstance(ranker, str) and ranker == EXTERNAL:
        raise UsageError(f"A study makes its own runs. For an external ranker, use {command('resample')}.")
    target = None if output is None else _report_file(client, output)
    if matrix is not None:
        client.call(dataset_add, name, matrix, samples, replace=replace, **of_the_data)
    elif samples is not None or any(of_the_data[each.name] is not None for each in _NO_DEFAULT):
        raise UsageError("A sample sheet, and how to read one, go with a matrix. Give that too.")

    design = {each.name: more[each.name] for each in _OF_THE_DESIGN}
    aim = Aim(more["fdr"], more["by"], permutations)
    design |= {"scheme": scheme, "factors": more["factors"] or None, **vars(aim)}
    made = job.resample(name, RankerChoice(ranker, C, best, standardise), runs, replace, **design)
    shuffled = job.shuffle(aim, ranker)
    note(
        f"{name}: {counted(len(made), 'run')}, and runs on {counted(len(shuffled), 'shuffle')} of the "
        "outcome."
    )
    choice = {"fdr": more["fdr"], "by": more["by"]}
    if target is not None:
        with collected(progress=True):  # The report holds its own notes.
            page = client.call(report, [name], **choice)
        write_whole(target, lambda file: file.write_bytes(page.content))
        note(f"The report is in {output}.")
    return client.call(select, name, **choice)


def _report_file(client: Client, output: str | os.PathLike[str]) -> Path:
    """It is checked before the work, so that a slip costs no waiting."""
    if Path(output).suffix.lower().lstrip(".") not in report.suffixes:
        raise UsageError(
            f"{option('output')} names the report, so it ends in .html; got {quoted([output])}. "
            f"To save the table, follow it with {command('select')}."
        )
    return destination(client, output)
