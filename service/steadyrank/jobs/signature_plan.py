"""The store's side of `signature`: what is to be made, from which runs, and storing the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.analysis.checking import check_splittable
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.signature import locking
from steadyrank.analysis.signature.clinical import columns_in
from steadyrank.errors import ConflictError, InputError, UsageError, counted, quoted
from steadyrank.jobs.handing_out import SPLIT_ROWS, as_rows, followed
from steadyrank.jobs.planning import names, unrepeatable
from steadyrank.model.column_names import repeating_individuals
from steadyrank.model.question import Question
from steadyrank.model.recipe import EXTERNAL, Enrichment, Resampling, Splitting, fingerprint
from steadyrank.model.signature import ENOUGH_TO_TRAIN_ON, Request, Signature
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import FLAG, Column
from steadyrank.operations.options import ExperimentName, OfExperiment
from steadyrank.operations.parameters import Option
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries import verdicts
from steadyrank.queries.accuracy import held_samples
from steadyrank.queries.cohort import lacks_outcome, question_of
from steadyrank.queries.lists import read_lists
from steadyrank.spelling import Blank, command
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, labels, signature_rows, stored_signature
from steadyrank.store.freshness import samples_of
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.snapshot import Snapshot

AUTO = "auto"
_MOST_RUNS = 500
_SIZE = options.integer("", 1, limits.PANEL)


def _size(given: Any) -> int | str:
    try:
        return AUTO if str(given).strip().lower() == AUTO else _SIZE.parse(given)
    except UsageError as wanted:
        raise UsageError(f'"{AUTO}" or {wanted}') from None


Size = Annotated[
    int | Literal["auto"] | None,
    Option(
        "The number of features, which locks a model whatever it predicts. With auto, as for a first "
        "signature, it is the fewest that do about as well as any.",
        _size,
        metavar="N|auto",
    ),
]
ClinicalColumns = Annotated[
    Sequence[str] | str | None,
    names(
        "column",
        "Columns of the sample sheet, such as age,er, that the model is to have beside the features.",
    ),
]


@dataclass(frozen=True)
class ListedRun:
    name: str
    trained: tuple[str, ...]
    top: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    request: Request
    dataset: str
    question: Question
    samples: tuple[str, ...]
    data: str
    """The digest of the cohort, with the columns that the signature depends on."""
    seed: int
    recipe: str
    """The id of the experiment's recipe, if it has one."""
    runs: tuple[ListedRun, ...]
    """The experiment's runs, if they serve. If not, the signature makes its own."""


@operation(served=True)
def signature_plan(snapshot: OfExperiment, k: Size = None, clinical: ClinicalColumns = None) -> Plan | None:
    """None if the stored signature is what was asked for, and still holds."""
    try:
        stored, holds = stored_signature.validation(snapshot), not stored_signature.is_stale(snapshot)
        stored_signature.model(snapshot)
    except DamageError:
        stored, holds = None, False
    earlier = stored.request if stored else Request()
    is_fixed = snapshot.dataset is None or not snapshot.store.holder.has("write")
    if stored and holds and is_fixed and k is None and clinical is None:
        return None
    snapshot.store.holder.require("write", "Making a signature is a change. ")
    cohort = _cohort(snapshot)
    size = earlier.k if k is None else None if k == AUTO else int(k)
    columns = columns_in(earlier.clinical if clinical is None else clinical, cohort.sheet, cohort.outcome)
    places = _serving(snapshot, cohort)
    trained = [each.samples or () for each in snapshot.annotations(snapshot.annotation_ids[places])]
    digest = fingerprint([[snapshot.orderings[at] for at in places], trained]) if len(places) else ""
    request = Request(size, columns, digest)
    if stored and holds and request == earlier:
        return None
    recipe, linked = (
        snapshot.recipe if isinstance(snapshot.recipe, Resampling) else None,
        samples_of(snapshot),
    )
    assert linked is not None
    if recipe and not len(places) and (refusal := unrepeatable(snapshot, recipe, linked)):
        raise refusal
    lists = read_lists(
        snapshot, snapshot.run_ids[places], np.minimum(snapshot.depths[places], locking.longest(request))
    )
    return Plan(
        request,
        str(snapshot.dataset),
        cohort.question,
        tuple(cohort.samples),
        cohort.question.put_to(linked).digest(cohort.samples, locking.columns_of(cohort.question, request)),
        recipe.splitting.seed if recipe else 0,
        recipe.id if recipe else "",
        tuple(
            ListedRun(
                snapshot.run_names[at], trained[row], tuple(snapshot.dictionary[code] for code in lists[row])
            )
            for row, at in enumerate(places)
        ),
    )


@operation(
    [Column("wanted", FLAG, "Whether `study` makes a signature of it.")],
    route="/api/experiments/{experiment}/signature_wanted",
)
def signature_wanted(snapshot: OfExperiment) -> pd.DataFrame:
    """Whether an experiment has enough samples for a signature, and asks about no interaction."""
    return pd.DataFrame([{"wanted": locking.is_worth_making(followed(snapshot)[1])}])


@operation(SPLIT_ROWS, route="/api/experiments/{experiment}/signature_splits", of_samples=True)
def signature_splits(
    snapshot: OfExperiment, k: Size = None, clinical: ClinicalColumns = None
) -> pd.DataFrame:
    """The splits that a ranker in another language must rank for `signature`. Often it needs none."""
    plan = signature_plan(snapshot, k, clinical)
    if plan is None or plan.runs:
        return pd.DataFrame()
    cohort = _cohort(snapshot)
    return as_rows(cohort.samples, cohort.outcome, locking.cross_validation(cohort, plan.seed))


@operation([Column("locked", FLAG, "Whether it has a locked model.")], role="write", served=True)
def store_signature(
    store: Store,
    experiment: ExperimentName,
    recipe: Annotated[str, options.text("recipe", "The id of the experiment's recipe, if it has one.")],
    signature: Annotated[Signature, options.value("Its measures, its model and its held-out scores.")],
) -> pd.DataFrame:
    """Store an experiment's signature, in the place of any earlier."""
    found, known = signature.validation, labels.of(Snapshot(store, experiment))
    if model := signature.model:
        terms = (
            each if each.column else replace(each, label=known.get(each.feature)) for each in model.terms
        )
        signature = replace(signature, model=replace(model, terms=tuple(terms)))
    what = f"{counted(found.k, 'feature')} locked" if model else "nothing locked"
    with store.write() as connection:
        row = experiments.lock(connection, experiment)
        if (row.recipe or {}).get("id", "") != recipe:
            raise ConflictError(f"Another job has given {quoted([experiment])} another recipe meanwhile.")
        signature_rows.put(connection, row, signature)
        experiments.record_change(
            connection, row, "signature", f"{what}, with {verdicts.worded(found.of(found.model))}"
        )
    return pd.DataFrame([{"locked": found.is_locked}])


def _cohort(snapshot: Snapshot) -> Cohort:
    name = quoted([snapshot.name])
    if isinstance(snapshot.recipe, Enrichment):
        source = command("signature", snapshot.recipe.enrich)
        raise InputError(
            f"{name} ranks gene sets, which a sample has no value of.\nMake one of its genes: {source}"
        )
    if question_of(snapshot).interaction:
        raise InputError(
            f"{name} asks about an interaction, whose features are not meant to predict the outcome."
        )
    refuse_out_of_date(snapshot)
    if (linked := samples_of(snapshot)) is None:
        link = command("configure", snapshot.name, dataset=Blank("NAME"))
        raise InputError(
            f"A signature needs the data, and {name} is linked to no data set.\nLink one: {link}"
        )
    among, outcome = held_samples(snapshot, snapshot.annotations())
    if outcome is None:
        raise lacks_outcome(str(snapshot.dataset))
    cohort = Cohort.of(question_of(snapshot), linked, among)
    if snapshot.recipe is None and (column := repeating_individuals(cohort.sheet)):
        if cohort.sheet.missing(column).any():
            raise InputError(
                f"The column {quoted([column])} repeats, but is empty for some samples.\nFill it in."
            )
        cohort = replace(cohort, question=Question(group=column))
    check_splittable(cohort, Splitting())
    return cohort


def _serving(snapshot: Snapshot, cohort: Cohort) -> np.ndarray:
    """The places of the experiment's runs, if those serve. Runs from elsewhere always do."""
    recipe, annotations, samples = snapshot.recipe, snapshot.annotations()[:_MOST_RUNS], len(cohort.samples)
    if isinstance(recipe, Resampling) and recipe.ranker.origin != EXTERNAL:
        tested = [samples - len(set(each.samples or ())) for each in annotations]
        # Each sample should be held out about once, and beside others that it can be paired with.
        are_enough = sum(tested) >= samples and min(tested) >= 2 and all(each.samples for each in annotations)
        serve = are_enough and round(1 - np.mean(tested) / samples, 2) >= ENOUGH_TO_TRAIN_ON
        return np.arange(len(annotations) * bool(serve))
    if not annotations:
        raise InputError(f"{quoted([snapshot.name])} has no runs to make a signature from.")
    if unknown := [
        run for run, each in zip(snapshot.run_names, annotations, strict=False) if not each.samples
    ]:
        raise InputError(
            f"No training samples are recorded for {counted(len(unknown), 'run')}: {quoted(unknown)}.\n"
            f"Attach them: {command('annotate', snapshot.name, samples=Blank('FILE'))}"
        )
    return np.arange(len(annotations))
