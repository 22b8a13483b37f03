"""The samples that an experiment's runs were drawn from, as far as they are known."""

import re

from steadyrank.errors import InputError, NotFoundError, quoted
from steadyrank.model.dataset import DatasetVersion, LabelledMatrix, Samples
from steadyrank.model.question import Question
from steadyrank.model.recipe import Resampling
from steadyrank.spelling import Blank, command
from steadyrank.store.data import datasets
from steadyrank.store.freshness import outdated, samples_of
from steadyrank.store.snapshot import Snapshot

_CODE = re.compile(r"sample-[0-9a-f]{6}-\d+")
"""What an export of format 0002 has in the place of a name. The codes differ from export to export."""


def recorded_samples(snapshot: Snapshot) -> set[str]:
    """The samples of the recipe, or else those that the runs were trained on."""
    if isinstance(snapshot.recipe, Resampling):
        return set(snapshot.recipe.samples)
    return {sample for each in snapshot.annotations() for sample in each.samples or ()}


def names_are_withheld(snapshot: Snapshot) -> bool:
    names = recorded_samples(snapshot)
    if not names:
        return snapshot.withheld.cohort.samples > 0
    is_partly = snapshot.recipe is None and any(each.outline for each in snapshot.annotations())
    return is_partly or all(map(_CODE.fullmatch, names))


def cohort_size(snapshot: Snapshot) -> int:
    """The number of `recorded_samples`, which is known even where their names are withheld."""
    withheld = snapshot.withheld.cohort.samples
    return max(len(recorded_samples(snapshot)), withheld if withheld and names_are_withheld(snapshot) else 0)


def dropped_samples(snapshot: Snapshot) -> int:
    """The number of samples that the recipe leaves out by name."""
    recipe = snapshot.recipe
    return (
        len(recipe.question.drop_samples) or snapshot.withheld.dropped
        if isinstance(recipe, Resampling)
        else 0
    )


def linked_version(snapshot: Snapshot) -> DatasetVersion | None:
    """None also where a past version's data set has been deleted since."""
    try:
        return snapshot.dataset_version()
    except NotFoundError:
        return None


def question_of(snapshot: Snapshot) -> Question:
    """For runs from elsewhere, it is the plain question of the data set's own outcome."""
    return snapshot.recipe.question if isinstance(snapshot.recipe, Resampling) else Question()


def shown_question(snapshot: Snapshot) -> Question:
    """The question as results may show it, with no sample's or patient's name."""
    return snapshot.recipe.without_names().question if isinstance(snapshot.recipe, Resampling) else Question()


def asked_samples(snapshot: Snapshot) -> Samples | None:
    """The samples that the runs were drawn from, with the outcome that was asked about.

    None if no data set is linked, or it has changed since. For runs from elsewhere, it may have no outcome.
    """

    def find() -> Samples | None:
        if outdated(snapshot) or (linked := samples_of(snapshot)) is None:
            return None
        asked = question_of(snapshot).put_to(linked)
        return (
            asked.take(asked.positions(recipe.samples))
            if isinstance(recipe := snapshot.recipe, Resampling)
            else asked
        )

    return snapshot.once("asked samples", find)


def asked_matrix(snapshot: Snapshot) -> LabelledMatrix | None:
    """`asked_samples` with their values."""
    if (asked := asked_samples(snapshot)) is None:
        return None
    return snapshot.once("asked matrix", lambda: datasets.matrix_of(snapshot).described_by(asked))


def lacks_outcome(dataset: str) -> InputError:
    again = command(
        "dataset add", dataset, Blank("MATRIX"), samples=Blank("SHEET"), **{"class": Blank("COLUMN")}
    )
    return InputError(f"The data set {quoted([dataset])} has no outcome of its own.\nGive it one: {again}")
