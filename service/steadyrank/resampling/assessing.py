"""Test errors for runs that were ranked elsewhere, by the same classifier as `resample` uses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from steadyrank.errors import InputError, counted, quoted
from steadyrank.manage.datasets import stored_matrix
from steadyrank.manage.run_changes import store_annotations
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.ranking import Annotation
from steadyrank.notes import note, progress
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.accuracy import held_samples
from steadyrank.queries.lists import read_lists
from steadyrank.queries.runs import RUN
from steadyrank.resampling.designs import Cohort, Design, Split
from steadyrank.resampling.planning import cohort_of
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.validation import Study
from steadyrank.store.snapshot import Snapshot


@operation(
    [RUN, Column("status", TEXT, "annotated.")],
    command="assess",
    example="assess golub",
    role="write",
    route="/api/experiments/{experiment}/assess",
)
def assess(snapshot: OfExperiment) -> pd.DataFrame:
    """Measure the test errors of runs that have none, on the samples that each did not train on.

    The classifier is a linear SVM on the run's top k features. The errors are honest only if each run was
    ranked on its recorded training samples alone.
    """
    store, experiment = snapshot.store, snapshot.name
    if snapshot.dataset is None:
        raise InputError(
            f"{quoted([experiment])} is linked to no data set.\nLink one: steadyrank configure --dataset"
        )
    pending = {at: each for at, each in enumerate(snapshot.annotations()) if each.errors is None}
    if unknown := [snapshot.run_names[at] for at, each in pending.items() if not each.samples]:
        raise InputError(
            f"No training samples are recorded for {counted(len(unknown), 'run')}: {quoted(unknown)}.\n"
            "Attach them: steadyrank annotate --samples"
        )
    if not pending:
        note(f"Every run of {quoted([experiment])} has test errors already.")
        return pd.DataFrame()
    matrix = stored_matrix(store, snapshot.dataset)
    study = Study.of(matrix, _cohort(snapshot, matrix, pending), Method.of("svm-1rfe"))
    measured = dict(progress(_measured(snapshot, study, pending), "Classifying", len(pending)))
    return store_annotations(store, experiment, measured)


def _cohort(snapshot: Snapshot, matrix: LabelledMatrix, runs: dict[int, Annotation]) -> Cohort:
    """The recipe's samples; or else the data set's, of the classes that the runs trained on."""
    if "scheme" in (snapshot.recipe or ()):
        return cohort_of(snapshot.name, snapshot.recipe or {}, matrix)
    classes = held_samples(snapshot)
    used = {classes.get(sample) for each in runs.values() for sample in each.samples or ()}
    among = [sample for sample, label in classes.items() if label in used]
    return Cohort.of(Design(), matrix.samples, matrix.classes, {}, among or None)


def _measured(
    snapshot: Snapshot, study: Study, runs: dict[int, Annotation]
) -> Iterator[tuple[str, Annotation]]:
    dictionary = pd.Index(snapshot.dictionary)
    row_of = pd.Index(study.features).get_indexer(dictionary)
    for at, annotation in runs.items():
        name = snapshot.run_names[at]
        codes = read_lists(snapshot, snapshot.run_ids[[at]], snapshot.depths[[at]])[0]
        if len(foreign := dictionary[codes[row_of[codes] < 0]]):
            raise InputError(f"Run {quoted([name])} ranks {quoted(foreign)}, which the data set lacks.")
        split = _split(name, list(annotation.samples or ()), study.cohort)
        yield name, replace(study.test(study.training(split), split, row_of[codes]), samples=None)


def _split(run: str, trained: list[str], cohort: Cohort) -> Split:
    train = pd.Index(cohort.samples).get_indexer(pd.Index(trained))
    if foreign := [sample for sample, place in zip(trained, train, strict=True) if place < 0]:
        raise InputError(f"Run {quoted([run])} trained on {quoted(foreign)}, which the data set lacks.")
    test = np.setdiff1d(np.arange(len(cohort.samples)), train)
    if not len(test) or set(cohort.labels[train]) != set(cohort.labels):
        raise InputError(f"Run {quoted([run])} must train on every class, and leave some samples to test on.")
    return Split(run, train, test)
