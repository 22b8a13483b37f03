"""The test error of an experiment's consensus lists on another cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis.classifiers import CLASSIFIERS, RIDGES, SVMS, predictor
from steadyrank.analysis.signature.measuring import aucs_on_one_cohort
from steadyrank.analysis.study import check_finite
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.average_error import one_error
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.depths import common_depth
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.labels import matched_sets, names_in_label
from steadyrank.model.outcome import Classes, Number, Outcome, Survival
from steadyrank.notes import collected, note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import NUMBER, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries.accuracy import (
    AUC_COLUMNS,
    CHANCE,
    NO_ERRORS,
    classifier_of,
    held_samples,
    is_lopsided,
)
from steadyrank.queries.cohort import asked_matrix, lacks_outcome, question_of
from steadyrank.queries.consensus import consensus
from steadyrank.queries.second_cohort import asked_of, check_apart, individuals, like
from steadyrank.queries.stability import K
from steadyrank.spelling import Blank, command, option
from steadyrank.store.data import datasets
from steadyrank.store.experiment import labels
from steadyrank.store.snapshot import Snapshot

_LONGEST_BY_DEFAULT = 500


@operation(
    [
        K,
        Column("error", NUMBER, "The error on the other cohort, of a model on the consensus top k."),
        Column("ci_low", NUMBER, "The low end of its 95% interval."),
        Column("ci_high", NUMBER, "Its high end."),
        CHANCE,
        *AUC_COLUMNS,
    ],
    route="/api/experiments/{experiment}/assess_on",
)
def assess_on(
    snapshot: OfExperiment,
    on: Annotated[str, options.title("data set", "Another cohort, to test the consensus top k on.")],
    k: Annotated[
        int | Sequence[int] | None,
        options.k_values("The lengths of the lists. By default a series up to 500."),
    ] = None,
    classifier: Annotated[
        str | None,
        options.choice(
            "The model for classes. By default the experiment's own, or else logistic.", CLASSIFIERS
        ),
    ] = None,
) -> pd.DataFrame:
    """Train on all of an experiment's samples, and test on another data set, standardised on its own."""
    refuse_out_of_date(snapshot)
    if snapshot.dataset is None or not len(snapshot):
        link = command("configure", snapshot.name, dataset=Blank("NAME"))
        raise InputError(
            f"{quoted([snapshot.name])} needs runs, and a data set to train on.\nLink one: {link}"
        )
    if (question := question_of(snapshot)).interaction:
        raise InputError(f"{NO_ERRORS}\nTo test its features in another cohort, use {command('replicate')}.")
    if (first := asked_matrix(snapshot)) is None or first.outcome.filled is None:
        raise lacks_outcome(snapshot.dataset)
    first = first.take(held_samples(snapshot, snapshot.annotations())[0])
    second = asked_of(datasets.matrix_of(snapshot, snapshot.dataset_version(on)), question, first.outcome, on)
    holder = snapshot.store.holder
    check_apart(first.without_values(), second, [snapshot.dataset, on], holder)
    second = like(first.outcome, second, on)

    depth = common_depth(snapshot.depths, _LONGEST_BY_DEFAULT)
    ks = (default_ks(np.array([depth])) if k is None else np.atleast_1d(k)).tolist()
    with collected():
        tops = {each: consensus(snapshot, each)["feature"].head(each).tolist() for each in ks}
    if short := [each for each in ks if len(tops[each]) < each]:
        raise InputError(f"The runs name only {counted(len(tops[short[0]]), 'feature')} at k = {short[0]:,}.")
    wanted = list(dict.fromkeys(name for top in tops.values() for name in top))
    values = _side_by_side(first, second, wanted, labels.of(snapshot), on)
    if lacking := [each for each, top in tops.items() if not set(top).issubset(values)]:
        counts = ", ".join(
            f"{len(set(tops[each]) & values.keys()):,} of {each:,}"
            for each in lacking[:: max(len(lacking) // 3, 1)]
        )
        note(f"Features that have no match in {quoted([on])} are left out of the model. It has {counts}.")

    # Both outcomes as one, the first cohort's and then the second's, as a split of one cohort would be.
    train, test = np.split(np.arange(len(first.samples) + len(second.samples)), [len(first.samples)])
    outcome = _joined(first.outcome, second.outcome)
    predict, whose = (
        predictor(outcome, *model_for(snapshot, outcome, classifier)),
        individuals(second, question),
    )
    units, rows, scores = pd.factorize(pd.Index(whose))[0], [], {}
    for length, top in tops.items():
        found = (np.nan, np.nan, np.nan)
        if used := [values[name] for name in top if name in values]:
            (predicted,), (scores[length],) = predict(np.array(used), outcome.take(train), [len(used)], 0)
            lost, possible = (
                np.bincount(units, each).astype(float) for each in outcome.losses(predicted, train, test)
            )
            found = one_error(lost, possible, outcome.judged_together, outcome.worst_error)
        rows.append((length, *found, outcome.take(test).chance()))
    note(
        f"Trained on {counted(len(train), 'sample')} and tested on {len(test):,}. The error is "
        f"{outcome.error_name}. Choose k beforehand: the lowest of many is optimistic."
    )
    table = pd.DataFrame(rows, columns=["k", "error", "ci_low", "ci_high", "chance"])
    if not (isinstance(first.outcome, Classes) and isinstance(second.outcome, Classes)):
        return table
    if is_lopsided(first.outcome) or is_lopsided(second.outcome):
        note("The classes differ in size, and the error hangs on their mix in both cohorts. Go by auc.")
    aucs = aucs_on_one_cohort(np.array(list(scores.values())), second.outcome, whose)
    return table.join(pd.DataFrame(aucs, list(scores), [each.name for each in AUC_COLUMNS]), on="k")


def model_for(snapshot: Snapshot, outcome: Outcome, classifier: str | None) -> tuple[str, float]:
    """The model that is asked for, or else the one behind the experiment's test errors; and an SVM's cost."""
    held, cost = classifier_of(snapshot)
    if classifier and not (classifier == "svm" and held in SVMS):
        return classifier, cost
    return held if held and isinstance(outcome, Classes) else RIDGES[outcome.kind], cost


def _side_by_side(
    first: LabelledMatrix, second: LabelledMatrix, wanted: list[str], known: Mapping[str, str], name: str
) -> dict[str, NDArray[np.float64]]:
    """Each feature that both have: its values in the first cohort and then the second, each standardised.

    Where several of the second's features have its label, their mean stands for it.
    """
    row, other_row = ({feature: at for at, feature in enumerate(each.features)} for each in (first, second))
    if foreign := [feature for feature in wanted if feature not in row]:
        raise InputError(f"The runs rank {quoted(foreign)}, which their data set lacks.")
    matches = {feature: [feature] * (feature in other_row) for feature in wanted}
    if 2 * len(row.keys() & other_row.keys()) < min(len(row), len(other_row)):
        names = {feature: [feature, *names_in_label(known.get(feature, feature))] for feature in wanted}
        matches = matched_sets(names, other_row, second.labels)
        if any(each and each != [feature] for feature, each in matches.items()):
            note("The two data sets name their features differently, so these are matched by label.")
    if not any(matches.values()):
        raise InputError(
            f"No top feature, such as {quoted(wanted[:1])}, has a match by name or label in "
            f"{quoted([name])}, which has {quoted(second.features[:1])}.\nStore both with the same kind of "
            f"{option('labels')}."
        )

    def standard(matrix: LabelledMatrix, rows: list[int]) -> NDArray[np.float64]:
        check_finite([matrix.features[at] for at in rows], None, matrix.measured[rows])
        return _standardised(np.mean([_standardised(matrix.measured[at]) for at in rows], axis=0))

    return {
        feature: np.concatenate(
            [standard(first, [row[feature]]), standard(second, [other_row[one] for one in each])]
        )
        for feature, each in matches.items()
        if each
    }


def _standardised(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A missing value becomes the mean, 0, and so does every value of a constant."""
    present = values[~np.isnan(values)]
    if not len(present) or not np.ptp(present):
        return np.zeros(len(values))
    return np.nan_to_num((values - present.mean()) / present.std())


def _joined(first: Outcome, second: Outcome) -> Outcome:
    if isinstance(first, Number) and isinstance(
        second, Number
    ):  # Their units may differ, like the features'.
        return replace(
            first, values=np.concatenate([_standardised(first.values), _standardised(second.values)])
        )
    if isinstance(first, Survival) and isinstance(second, Survival):
        return replace(
            first, time=np.append(first.time, second.time), event=np.append(first.event, second.event)
        )
    return replace(first.classes("This"), values=[*first.texts(), *second.texts()])
