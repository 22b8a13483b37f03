"""An experiment's signature: its locked model, and how well that predicts."""

from dataclasses import asdict
from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank.analysis.signature.measuring import Judge
from steadyrank.analysis.signature.scoring import scored
from steadyrank.errors import ConflictError, InputError, NotFoundError, counted, quoted
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.locked import LockedModel
from steadyrank.model.outcome import Classes, Number, Outcome, Survival
from steadyrank.model.signature import Measure, Validation
from steadyrank.model.withheld import CohortDigest
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import File, operation
from steadyrank.operations.columns import NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.operations.renewing import out_of_date
from steadyrank.queries import verdicts
from steadyrank.queries.cohort import asked_samples, dropped_samples, question_of
from steadyrank.queries.second_cohort import asked_of, check_apart, individuals, like
from steadyrank.spelling import command
from steadyrank.store.data import datasets
from steadyrank.store.experiment import stored_signature
from steadyrank.store.snapshot import Snapshot

TERMS = [
    Column("feature", TEXT, "A feature of the panel, or a clinical column. A category has COLUMN=LEVEL."),
    Column("weight", NUMBER, "The term adds weight × (value − centre) / scale to the score."),
    Column("centre", NUMBER, "Its mean in the training samples, once they are normalised."),
    Column("scale", NUMBER, "Its standard deviation there."),
    Column("frequency", NUMBER, "The share of the validation's runs that had it in their top k."),
    Column("class", TEXT, "Of more than two classes, the one whose score it adds to.", optional=True),
]
MEASURES = [
    Column(
        "model",
        TEXT,
        "features; clinical, of the clinical columns or else the covariates; both; or gain, which is both "
        "less the better of clinical and chance.",
    ),
    Column(
        "measure",
        TEXT,
        "auc for classes, c for survival, or r2 for a number. Classes also have brier, the mean squared "
        "error of the probabilities, and two classes have sensitivity and specificity.",
    ),
    Column(
        "estimate", NUMBER, "Its value on held-out samples, corrected for choosing the number of features."
    ),
    Column("ci_low", NUMBER, "The low end of its 95% interval."),
    Column("ci_high", NUMBER, "Its high end."),
    Column("chance", NUMBER, "What a model with no information gets. Only for brier is lower better."),
]


@operation(TERMS, route="/api/experiments/{experiment}/signature_terms")
def signature_terms(snapshot: OfExperiment) -> pd.DataFrame:
    """The terms of the model that `signature` has locked. It changes nothing, so any token may ask."""
    found = current(snapshot)
    note(summary(snapshot))
    if (model := stored_signature.model(snapshot)) is None:
        return pd.DataFrame()
    note(about_the_score(model))
    if found.request.k:
        note(
            "The number of features was given. If it was the best of several tried, the estimate is "
            "optimistic."
        )
    table = pd.DataFrame(map(asdict, model.terms)).rename(columns={"of_class": "class"})
    return table[[each.name for each in TERMS if not each.optional or table[each.name].any()]]


@operation(route="/api/experiments/{experiment}/model", suffixes=("json",))
def model_file(snapshot: OfExperiment) -> File:
    """The locked model as JSON, from which `predict` scores samples with no store."""
    return File(f"{snapshot.name}-model.json", "application/json", locked(snapshot).to_file())


@operation(
    MEASURES,
    command="performance",
    example="performance golub-svm",
    route="/api/experiments/{experiment}/performance",
)
def performance(
    snapshot: OfExperiment,
    on: Annotated[
        str | None, options.title("data set", "Another cohort, to test the locked model on as it is.")
    ] = None,
) -> pd.DataFrame:
    """How well the signature predicts, and whether it adds to the clinical columns or the covariates."""
    found = current(snapshot)
    if on is None:
        note(summary(snapshot))
    measures = found.measures if on is None else _on_another_cohort(snapshot, found, on)
    if any(each.measure == "sensitivity" for each in measures):
        model = stored_signature.model(snapshot)
        case = model.classes[1] if model else "the class that is not the reference"
        note(
            f"Sensitivity is for {case}, which is called where its probability is over its share in the "
            "training."
        )
    return pd.DataFrame(map(asdict, measures))


def summary(snapshot: Snapshot) -> str:
    return " ".join(["Does it predict?", *sentences(snapshot, current(snapshot))])


def sentences(snapshot: Snapshot, found: Validation) -> list[str]:
    dropped = dropped_samples(snapshot)
    flattered = [f"This is without {counted(dropped, 'dropped sample')}, which may flatter it."] * bool(
        dropped
    )
    return [verdicts.verdict(found), *verdicts.evidence(found), *flattered, verdicts.locking(found)]


def obstacle(snapshot: Snapshot) -> InputError | NotFoundError | ConflictError | None:
    """Why the experiment has no signature to go by."""
    make = command("signature", snapshot.name)
    if stored_signature.validation(snapshot) is None:
        return NotFoundError(f"{quoted([snapshot.name])} has no signature.\nMake one: {make}")
    if why := out_of_date(snapshot):
        return ConflictError(f"{why}\nThen make the signature again: {make}")
    if stored_signature.is_stale(snapshot):
        return ConflictError(
            f"The signature of {quoted([snapshot.name])} is out of date: its data set has changed since it "
            f"was made.\nMake it again: {make}"
        )
    return None


def current(snapshot: Snapshot) -> Validation:
    if refusal := obstacle(snapshot):
        raise refusal
    found = stored_signature.validation(snapshot)
    assert found is not None
    return found


def locked(snapshot: Snapshot) -> LockedModel:
    found = current(snapshot)
    if (model := stored_signature.model(snapshot)) is None:
        raise InputError(
            f"{quoted([snapshot.name])} has no locked model, as its signature is not shown to beat chance: "
            f"it has {verdicts.worded(found.of(found.model))}.\nTo lock one all the same: "
            f"{command('signature', snapshot.name, k=found.k)}"
        )
    return model


def meaning_of_the_score(model: LockedModel) -> str:
    if model.kind != "classes":
        return (
            "the log of the relative hazard" if model.kind == "survival" else f"the predicted {model.outcome}"
        )
    return f"high for {model.classes[1]}" if len(model.classes) == 2 else "high for its own class"


def about_the_score(model: LockedModel) -> str:
    start = f"{round(model.intercept[0], 10):z.6g}" if len(model.intercept) == 1 else "an intercept"
    values = (
        "" if model.reference is None else " The values are logarithms, normalised to a pooled reference."
    )
    return f"A score is {start} plus the terms. It is {meaning_of_the_score(model)}.{values}"


def _on_another_cohort(snapshot: Snapshot, found: Validation, on: str) -> list[Measure]:
    model, question, holder = locked(snapshot), question_of(snapshot), snapshot.store.holder
    ours = _outcome_of(model)
    other = asked_of(datasets.matrix_of(snapshot, snapshot.dataset_version(on)), question, ours, on)
    if other.kind != model.values:
        raise InputError(
            f"The model takes values of the kind {quoted([model.values])}, and those of {quoted([on])} are "
            f"{quoted([other.kind])}.\nTo test the same features on another scale, use "
            f"{command('assess', snapshot.name, on=on)}."
        )
    _check_new(snapshot, other, on)
    other = like(ours, other, on)
    result = scored(model, other.features, other.samples, other.values, other.sheet, holder.quoted_samples)
    other = other.take([other.samples[at] for at in result.samples])
    if isinstance(other.outcome, Classes) and len(other.outcome.levels) < len(model.classes):
        raise InputError(
            f"The samples of {quoted([on])} that can be scored are only of {quoted(other.outcome.levels)}."
        )
    judge, chances = Judge.of_one_model(other.outcome, individuals(other, question)), result.probabilities
    shares = np.array(model.calibration.shares) if model.calibration else None
    measures = judge.judged(
        found.model, result.scores[None], None if chances is None else chances[None], shares
    ).measures
    beats = "It beats chance." if measures[0].beats_chance else "That is not beyond what chance allows."
    note(
        f"On {counted(len(other.samples), 'sample')} of {quoted([on])}, the locked model has "
        f"{verdicts.worded(measures[0])}. {beats}"
    )
    return measures


def _check_new(snapshot: Snapshot, other: LabelledMatrix, on: str) -> None:
    if (first := asked_samples(snapshot)) is not None:
        check_apart(first, other, [str(snapshot.dataset), on], snapshot.store.holder)
    elif snapshot.withheld.cohort.must_overlap(CohortDigest.of(other.samples, other.without_values())):
        raise InputError(
            f"The model was trained on the samples of {quoted([on])}, so it cannot be tested on them."
        )
    else:
        warn(
            f"the training data are not here, so whether {quoted([on])} shares samples with them is unknown."
        )


def _outcome_of(model: LockedModel) -> Outcome:
    """An outcome of the model's kind, with its name and its classes."""
    if model.kind == "classes":
        return Classes(model.outcome, model.classes, model.classes)
    if model.kind == "number":
        return Number(model.outcome, np.zeros(1))
    return Survival(model.outcome, np.zeros(1), np.ones(1, np.bool_), f"{model.outcome} event")
