"""Test errors for runs that were ranked elsewhere, by the same model as `resample` uses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import pandas as pd

from steadyrank.analysis.checking import check_splittable
from steadyrank.analysis.classifiers import SVMS
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.ranker import Ranker
from steadyrank.analysis.rankers.custom import runs_against
from steadyrank.analysis.splits import recorded_split
from steadyrank.analysis.study import Study
from steadyrank.errors import ConflictError, InputError, UsageError, counted, quoted
from steadyrank.jobs.other_cohort import assess_on, model_for
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import RankerSpec, Resampling, Splitting
from steadyrank.notes import note, progress, warn
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.options import ExperimentName, OfExperiment
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries.accuracy import NO_ERRORS, classifier_of, held_samples
from steadyrank.queries.cohort import lacks_outcome, question_of
from steadyrank.queries.lists import read_lists
from steadyrank.queries.runs import RUN
from steadyrank.spelling import Blank, command, option
from steadyrank.store.data import datasets
from steadyrank.store.experiment import experiments, runs
from steadyrank.store.freshness import samples_of, stale_errors
from steadyrank.store.snapshot import Snapshot

_ANNOTATED = [RUN, Column("status", TEXT, "annotated.")]
_Classifier = Annotated[str | None, assess_on.parameters["classifier"].option]


@operation(
    [
        *(replace(each, optional=True) for each in _ANNOTATED),
        *(replace(each, optional=True, help=f"With `on`: {each.help}") for each in assess_on.columns),
    ],
    more=[assess_on.parameters["k"], assess_on.parameters["as_of"]],
    role="write",
    route="/api/experiments/{experiment}/assess",
    command="assess",
    example="assess golub",
)
def assess(
    client: Client,
    experiment: ExperimentName,
    on: Annotated[str | None, assess_on.parameters["on"].option] = None,
    classifier: _Classifier = None,
    **more: object,
) -> pd.DataFrame:
    """Measure the test errors of runs that have none or outdated ones, on the samples that each left out.

    The model is that of `resample`, on the run's top k features. The errors are honest only if each run was
    ranked on its recorded training samples alone.

    With --on, store nothing, and give the error of the consensus top k on another cohort.
    """
    if on is not None:
        return client.call(assess_on, experiment, on, classifier=classifier, **more)
    if given := [name for name, value in more.items() if value is not None]:
        raise UsageError(f"{option(given[0])} goes with {option('on')}.")
    return client.call(assess_runs, experiment, classifier)


@operation(_ANNOTATED, role="write", served=True)
def assess_runs(snapshot: OfExperiment, classifier: _Classifier = None) -> pd.DataFrame:
    """Measure and store the test errors of runs that have none, or outdated ones."""
    refuse_out_of_date(snapshot)
    if snapshot.dataset is None:
        link = command("configure", snapshot.name, dataset=Blank("NAME"))
        raise InputError(f"{quoted([snapshot.name])} is linked to no data set.\nLink one: {link}")
    if question_of(snapshot).interaction:
        note(NO_ERRORS)
        return pd.DataFrame()
    annotations = snapshot.annotations()
    stale = stale_errors(snapshot, annotations)
    held, recipe = classifier_of(snapshot)[0], snapshot.recipe
    if classifier and held and (classifier == "svm") != (held in SVMS):
        if isinstance(recipe, Resampling) and not recipe.outside:
            raise ConflictError(
                f"The recipe of {quoted([snapshot.name])} names the model behind its test errors.\nGive "
                f"{option('classifier', classifier)} to {command('resample')}, with "
                f"{option('replace', True)}."
            )
        stale = [bool(each.measured_on) for each in annotations]  # Two models' errors must not be averaged.
    pending = {at: each for at, each in enumerate(annotations) if each.errors is None or stale[at]}
    if unknown := [snapshot.run_names[at] for at, each in pending.items() if not each.samples]:
        raise InputError(
            f"No training samples are recorded for {counted(len(unknown), 'run')}: {quoted(unknown)}.\n"
            f"Attach them: {command('annotate', snapshot.name, samples=Blank('FILE'))}"
        )
    if not pending:
        note(f"Every run of {quoted([snapshot.name])} has test errors already.")
        return pd.DataFrame()
    study, model = _study(snapshot, annotations, classifier)
    made = progress(_measured(snapshot, study, pending), "Predicting", len(pending))
    measured = {run: replace(each, classifier=model) for run, each in made}
    with snapshot.store.write() as connection:
        row = experiments.lock(connection, snapshot.name)
        for at in pending:
            now = runs.find(connection, row, snapshot.run_names[at])
            if now.id != snapshot.run_ids[at]:
                raise ConflictError(f"Run {quoted([now.name])} was replaced meanwhile.\nRepeat the command.")
        runs.annotate(connection, snapshot.name, measured, replace=True)
    return pd.DataFrame({"run": list(measured), "status": "annotated"})


def _study(snapshot: Snapshot, annotations: list[Annotation], classifier: str | None) -> tuple[Study, str]:
    """It also gives the name of the model."""
    matrix, recipe, linked = datasets.matrix_of(snapshot), snapshot.recipe, samples_of(snapshot)
    assert linked is not None
    among, outcome = held_samples(snapshot, annotations)
    if outcome is None:
        raise lacks_outcome(str(snapshot.dataset))
    cohort = Cohort.of(question_of(snapshot), linked, among)
    check_splittable(cohort, Splitting())
    content = recipe.data if isinstance(recipe, Resampling) else linked.digest(among)
    model = model_for(snapshot, cohort.outcome, classifier)[0]
    ranker = Ranker.of(RankerSpec("t", classifier=model), cohort.outcome)
    return Study.of(matrix, cohort, Splitting(), ranker, content), model


def _measured(
    snapshot: Snapshot, study: Study, pending: dict[int, Annotation]
) -> Iterator[tuple[str, Annotation]]:
    dictionary = pd.Index(snapshot.dictionary)
    row_of = study.measurements.rows_of(snapshot.dictionary)
    reversed_runs = []
    for at, annotation in pending.items():
        name, run_id = snapshot.run_names[at], snapshot.run_ids[[at]]
        codes = read_lists(snapshot, run_id, snapshot.depths[[at]])[0]
        if len(foreign := dictionary[codes[row_of[codes] < 0]]):
            raise InputError(f"Run {quoted([name])} ranks {quoted(foreign)}, which the data set lacks.")
        split = recorded_split(name, annotation.samples or (), study.cohort)
        training = study.training(split)
        directions = next(snapshot.by_place("directions", run_id))
        if (
            at == min(pending)
            and directions is not None
            and runs_against(training, row_of[codes], directions)
        ):
            reversed_runs.append(name)
        yield name, study.test_errors(training, split, row_of[codes])
    if reversed_runs:
        warn(
            f"the signs in {quoted(reversed_runs)} run against the data set, in which a positive one means "
            f"{study.cohort.outcome.direction(1)}. Turn the contrast round, or results will name the "
            "wrong side."
        )
