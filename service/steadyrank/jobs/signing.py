"""`signature`, as users ask for it. The work is done where they are."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd

from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.signature import locking
from steadyrank.analysis.signature.fitting import Run
from steadyrank.analysis.splits import recorded_split
from steadyrank.analysis.study import check_finite
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from steadyrank.errors import ConflictError, InputError, UsageError, counted, quoted
from steadyrank.inputs import Reading, Source, runs_from_files
from steadyrank.jobs import commands
from steadyrank.jobs.job import Job
from steadyrank.jobs.planned_cohort import planned_cohort
from steadyrank.jobs.signature_plan import (
    ClinicalColumns,
    ListedRun,
    Plan,
    Size,
    signature_plan,
    store_signature,
)
from steadyrank.manage.reading_options import READING
from steadyrank.manage.source_files import destination
from steadyrank.model.signature import Signature
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import AS_OF, operation
from steadyrank.operations.clients import Client
from steadyrank.operations.options import ExperimentName
from steadyrank.output.whole_files import write_whole
from steadyrank.queries.signature import TERMS, model_file, signature_terms
from steadyrank.spelling import option

_Jobs = Annotated[int | None, replace(commands.resample.parameters["jobs"].option, local=True)]
_Scheduler = Annotated[Any, replace(commands.resample.parameters["scheduler"].option, local=True)]


@operation(
    TERMS,
    more=[AS_OF],
    role="write",
    route="/api/experiments/{experiment}/signature",
    command="signature",
    example="signature golub-svm --model panel.json",
)
def signature(
    client: Client,
    experiment: ExperimentName,
    k: Size = None,
    clinical: ClinicalColumns = None,
    model: Annotated[
        str | os.PathLike[str] | None,
        replace(options.path("Write the locked model to this JSON file, for `predict`."), local=True),
    ] = None,
    ranker: Annotated[Any, commands.shuffle.parameters["ranker"].option] = None,
    jobs: _Jobs = None,
    scheduler: _Scheduler = None,
    **past: Any,
) -> pd.DataFrame:
    """Choose a short panel of features, validate it, and lock a model that scores the next patient.

    What is not given comes from the stored signature, so repeating it only shows that. Where the interval
    includes chance, nothing is locked unless --k asks.
    """
    if model is not None and Path(model).suffix.lower() != ".json":
        raise UsageError(f"{option('model')} names a file that ends in .json; got {quoted([model])}.")
    target = None if model is None else destination(client, model)
    if past["as_of"] is None:
        sign(Job(client, experiment, Workers(jobs, scheduler)), k, clinical, ranker)
    elif k is not None or clinical is not None:
        raise UsageError(
            f"{option('as_of')} shows a signature as it was, so it takes no "
            f"{option('k' if k else 'clinical')}."
        )
    table = client.call(signature_terms, experiment, **past)
    if target is not None:
        content = client.call(model_file, experiment, **past).content
        write_whole(target, lambda file: file.write_bytes(content))
        note(f"The model is in {model}.")
    return table


@operation(
    store_signature.columns,
    more=READING.values(),
    role="write",
    route="/api/experiments/{experiment}/signature_runs",
)
def signature_runs(
    client: Client,
    experiment: ExperimentName,
    file: Annotated[Sequence[Source], options.files("A run for each of `signature_splits`, under its name.")],
    k: Size = None,
    clinical: ClinicalColumns = None,
    **reading: Any,
) -> pd.DataFrame:
    """Make a signature from runs that a ranker in another language made for it alone."""
    plan, given = (
        client.call(signature_plan, experiment, k, clinical),
        list(runs_from_files(file, Reading(**reading))),
    )
    if plan is None or plan.runs:
        raise ConflictError(f"The signature of {quoted([experiment])} needs no runs of its own.")
    tops = {run.name: tuple(run.features[: min(run.depth, locking.longest(plan.request))]) for run in given}

    def runs(cohort: Cohort, measurements: Measurements) -> list[Run]:
        splits = locking.cross_validation(cohort, plan.seed)
        if odd := sorted(tops.keys() ^ {split.run for split in splits}):
            raise InputError(
                f"There must be one run for each split, and {quoted(odd)} is missing or has none."
            )
        return [Run(split, _rows(measurements, split.run, tops[split.run])) for split in splits]

    return _make(Job(client, experiment, Workers()), plan, runs)


def sign(job: Job, k: Any = None, clinical: Any = None, ranker: Any = None) -> None:
    """Make the experiment's signature, unless it has that one already."""
    if (plan := job.client.call(signature_plan, job.experiment, k, clinical)) is None:
        return

    def runs(cohort: Cohort, measurements: Measurements) -> list[Run]:
        if plan.runs:
            return [_as_run(each, cohort, measurements) for each in plan.runs]
        return locking.cross_validated(job.checked_study(ranker, "signature"), plan.request, job.workers)

    _make(job, plan, runs)


def _make(job: Job, plan: Plan, runs: Callable[[Cohort, Measurements], list[Run]]) -> pd.DataFrame:
    matrix, columns = job.matrices[plan.dataset], locking.columns_of(plan.question, plan.request)
    cohort = planned_cohort(
        plan.dataset, matrix.without_values(), plan.question, plan.samples, columns, plan.data
    )
    if (measurements := job.measurements) is None:
        check_finite(matrix.features, plan.samples, (matrix := matrix.take(plan.samples)).values)
        measurements = Measurements.for_cohort(matrix, cohort)
    # The fits are quick and need the whole matrix, so they stay on this machine.
    workers, used = Workers(job.workers.jobs), runs(cohort, measurements)
    made = locking.signature_of(measurements, cohort, used, plan.request, plan.seed, workers, plan.data)
    stored = job.client.call(store_signature, job.experiment, plan.recipe, made)
    _say_what_limits_it(made, plan, cohort, measurements)
    return stored


def _as_run(run: ListedRun, cohort: Cohort, measurements: Measurements) -> Run:
    split, groups = recorded_split(run.name, run.trained, cohort), np.array(cohort.groups)
    if not set(groups[split.train]).isdisjoint(groups[split.test]):
        raise InputError(
            f"Run {quoted([run.name])} trained on some samples of one {quoted([cohort.question.group])} and "
            "left others out, so its model would look better than it is.\nKeep each one's samples on one "
            "side."
        )
    return Run(split, _rows(measurements, run.name, run.top))


def _rows(measurements: Measurements, run: str, top: Sequence[str]) -> np.ndarray:
    rows = measurements.rows_of(top)
    if foreign := [name for name, row in zip(top, rows, strict=True) if row < 0]:
        raise InputError(f"Run {quoted([run])} ranks {quoted(foreign)}, which the data set lacks.")
    return rows


def _say_what_limits_it(made: Signature, plan: Plan, cohort: Cohort, measurements: Measurements) -> None:
    if not plan.recipe:
        note("The estimate is honest only if each run was ranked on its recorded training samples alone.")
    if not locking.is_worth_making(cohort):
        warn("with so few samples, a signature's estimate and its interval are rough.")
    if made.model is None:
        return
    if measurements.library_sizes is not None:
        note(
            "The next patient has no factor on the scale of the data set's own, so the model normalises by "
            "TMM."
        )
    panel = np.asarray(measurements.by_sample)[:, measurements.rows_of(made.model.panel)]
    if lacking := int(
        (np.isnan(panel) | ((panel == 0) & (measurements.kind == "intensities"))).any(axis=1).sum()
    ):
        warn(
            f"{counted(lacking, 'sample')} of the training lacked a value of the panel, and got the mean in "
            "its place. A new sample that lacks one is refused."
        )
