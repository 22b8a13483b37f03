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
from steadyrank.jobs.each_level import Part, for_each_level, one_table
from steadyrank.jobs.job import Job, Matrices, RankerChoice
from steadyrank.jobs.question_options import OF_THE_OUTCOME
from steadyrank.jobs.signature_plan import signature_wanted
from steadyrank.jobs.signing import sign
from steadyrank.manage.datasets import add_read, dataset_add, read_as_given
from steadyrank.manage.saving import saved
from steadyrank.manage.source_files import destination
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.recipe import EXTERNAL, Scheme
from steadyrank.notes import Headline, collected, note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.parameters import Option
from steadyrank.queries.replicate import replicate
from steadyrank.queries.select import select
from steadyrank.queries.signature import performance
from steadyrank.spelling import command, option

_OF_THE_OUTCOME = {each.name: each for each in OF_THE_OUTCOME}
_OF_THE_DATA = [
    _OF_THE_OUTCOME.get(name, each)
    for name, each in dataset_add.parameters.items()
    if name not in ("dataset", "matrix", "samples", "replace", "covariates")
]
_OF_THE_DESIGN = [
    each for each in commands.DESIGN if each.name not in ("scheme", "factors", *_OF_THE_OUTCOME)
]
_OF_A_MATRIX = [
    each.name
    for each in _OF_THE_DATA
    if each.name not in ("factors", "combine", "max_bytes", *_OF_THE_OUTCOME)
]


@operation(
    [
        Column("experiment", TEXT, "With `each`, the level's experiment. The level itself comes last.", True),
        *select.columns,
    ],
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
        Any, options.positional(options.file("The values. By default the stored data set."))
    ] = None,
    samples: Annotated[Any, dataset_add.parameters["samples"].option] = None,
    output: Annotated[
        str | os.PathLike[str] | None,
        options.path("Write the report to this .html file, or its tables to this .xlsx file."),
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
    dataset: Annotated[
        str | None,
        options.title("data set", "Ask another question of this stored data set, in the place of a matrix."),
    ] = None,
    each: Annotated[
        str | None,
        changed(
            options.name(
                "column", "Make a study of each level of this column, such as a cell type, named NAME-LEVEL."
            ),
            metavar="COLUMN",
        ),
    ] = None,
    classifier: commands.Classifier = None,
    **more: Any,
) -> pd.DataFrame:
    """From a matrix and a sample sheet to the features to report, with a false discovery rate.

    It is `dataset add`, `resample`, `shuffle`, `signature`, `select` and `report` in one. A stopped study
    resumes.
    """
    if isinstance(ranker, str) and ranker == EXTERNAL:
        raise UsageError(f"A study makes its own runs. For an external ranker, use {command('resample')}.")
    if matrix is None and (
        samples is not None or more["combine"] or any(more[key] is not None for key in _OF_A_MATRIX)
    ):
        raise UsageError("A sample sheet, and how to read one, go with a matrix. Give that too.")
    if matrix is not None and dataset is not None:
        raise UsageError(
            f"{option('dataset')} names a stored data set, so it takes no matrix. Give one of them."
        )
    if output is not None:
        _check_report_name(client, output)
    aim, choice = (
        Aim(more["fdr"], more["by"], permutations),
        RankerChoice(ranker, C, best, standardise, classifier),
    )
    design = _design(more, has_matrix=matrix is not None) | {"scheme": scheme, **vars(aim)}
    workers, matrices = Workers(jobs, scheduler), Matrices(client)

    def planned(held: LabelledMatrix) -> dict[str, Part]:
        """The experiments to make, by their level. Nothing is stored before they have been checked."""

        def part(experiment: str, own: dict[str, Any]) -> Part:
            job = Job(client, experiment, workers, matrices)
            job.rehearse(held, choice, runs, replace, own)
            return Part(job, own)

        if each is None:
            return {"": part(name, design)}
        return for_each_level(held.without_values(), each, name, design, part, has_report=output is not None)

    if matrix is None:
        dataset = dataset or Job(client, name, workers).stored_dataset or name
        parts = planned(matrices[dataset])
    else:
        with all_or_nothing():
            of_the_data = {_keyword(one.name): more[_keyword(one.name)] for one in _OF_THE_DATA}
            of_the_data |= {key: of_the_data[key] or None for key in map(_keyword, _OF_THE_OUTCOME)}
            read = read_as_given(matrix, samples, of_the_data | {"needs_outcome": True})
            parts = planned(read)
            add_read(client, dataset := name, read, replace)
            del read
    for job, own in parts.values():
        made, shuffled = job.resample(dataset, choice, runs, replace, **own), job.shuffle(aim, ranker)
        note(
            Headline(
                f"{job.experiment}: {counted(len(made), 'run')}, and runs on "
                f"{counted(len(shuffled), 'shuffle')} of the outcome."
            )
        )
        if client.call(signature_wanted, job.experiment)["wanted"].item():
            sign(job, ranker=ranker)
            with collected() as said:
                client.call(performance, job.experiment)
            note(Headline(f"{job.experiment}: {said[0]}"))
    names, level = [part.job.experiment for part in parts.values()], {"fdr": aim.fdr, "by": aim.by}
    if output is not None:
        with collected(progress=True):  # The report holds its own notes.
            saved(client, report, output, experiments=names, **level)
        note(f"The report is in {output}.")
    if each is None:
        return client.call(select, name, **level)
    return one_table(each, parts, lambda experiment: client.call(select, experiment, **level))


def _keyword(name: str) -> str:
    return name + "_" * (name == "class")


def _design(given: dict[str, Any], has_matrix: bool) -> dict[str, Any]:
    """The options of `resample_plan`. An outcome that is named beside a matrix becomes the data set's own."""
    design = {each.name: given[each.name] for each in _OF_THE_DESIGN} | {"factors": given["factors"] or None}
    outcome = {_keyword(name): given[_keyword(name)] for name in _OF_THE_OUTCOME}
    if not has_matrix:
        return design | outcome
    reference = outcome.pop("reference")
    return design | {
        "class_": "" if any(outcome.values()) else None,
        "reference": reference if design["case"] else reference and "",
    }


def _check_report_name(client: Client, output: str | os.PathLike[str]) -> None:
    """It is checked before the work, so that a slip costs no waiting."""
    if Path(output).suffix.lower().lstrip(".") not in report.suffixes:
        raise UsageError(
            f"{option('output')} names the report, so it ends in .html or .xlsx; got {quoted([output])}. "
            f"To save the table, follow it with {command('select')}."
        )
    destination(client, output)
