"""The samples that an experiment's runs were drawn from, as far as they are known."""

import re

from steadyrank.errors import NotFoundError
from steadyrank.model.dataset import DatasetVersion
from steadyrank.model.recipe import Resampling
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
