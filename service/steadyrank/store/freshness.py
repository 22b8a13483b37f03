"""Whether what was measured on a data set, or on gene sets, still holds for their present content.

Resampled runs, with their test errors and shuffles, are tied to their recipe, and the recipe to a digest of
the content. Test errors of runs from elsewhere carry a digest of their own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from steadyrank.errors import NotFoundError, counted, quoted
from steadyrank.model.dataset import Samples
from steadyrank.model.labels import names_in_label
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import Enrichment, Resampling, fingerprint
from steadyrank.model.withheld import stale_among
from steadyrank.store.data import datasets, module_sets
from steadyrank.store.experiment import labels, stored_test
from steadyrank.store.snapshot import Snapshot

ORIGIN = "origin"
"""The metadata key under which a run of gene sets names the run that it was made from."""


@dataclass(frozen=True)
class Outdated:
    """Why the runs that steadyrank made no longer hold."""

    cause: str
    anew: bool = True
    """Whether all runs must be made again, and not only some."""
    source: Snapshot | None = None
    """For runs of gene sets, the enriched experiment if that is out of date itself."""


_WITHOUT_DATA = Outdated("what its runs were made from had changed before it was exported or deleted")


def outdated(snapshot: Snapshot) -> Outdated | None:
    return snapshot.once(Outdated, lambda: _outdated(snapshot))


def stale_errors(snapshot: Snapshot, annotations: Iterable[Annotation]) -> list[bool]:
    """For each annotation, whether `assess` measured its errors on other content than is now linked."""
    linked = samples_of(snapshot)
    if isinstance(snapshot.recipe, Resampling):
        return [False for _ in annotations]
    return stale_among(annotations, linked, snapshot.dataset_version() if linked else None, snapshot.withheld)


def samples_of(snapshot: Snapshot) -> Samples | None:
    """The linked data set, without its values."""

    def read() -> Samples | None:
        if snapshot.dataset is None:
            return None
        version = snapshot.dataset_version()
        with snapshot.store.read() as connection:
            return datasets.cohort(connection, version)

    return snapshot.once("linked samples", read)


def members_of(snapshot: Snapshot, module_set_id: int) -> Mapping[str, Sequence[str]]:
    with snapshot.store.read() as connection:
        return module_sets.load(connection, module_set_id).sets


def labels_content(members: Mapping[str, Iterable[str]], known: Mapping[str, str]) -> str:
    """A digest of the labels that name members of these sets. Empty if none does."""
    named = {member for each in members.values() for member in each}
    used = {feature: label for feature, label in known.items() if not named.isdisjoint(names_in_label(label))}
    return fingerprint(used) if used else ""


def is_origin(made_from: str | None, run: Any) -> bool:
    """Whether a run of gene sets was made from this row of runs. Format 0001 named the row by its id."""
    return made_from in (run.content, str(run.id))


def basis_of(source: Snapshot) -> str | None:
    """A digest of all that a test of an experiment's gene sets depends on. None if that cannot be known."""
    if source.recipe is not None:
        return source.recipe.id
    linked = samples_of(source)
    return linked.with_outcome().digest(columns=linked.covariates) if linked else None


def _outdated(snapshot: Snapshot) -> Outdated | None:
    if isinstance(recipe := snapshot.recipe, Enrichment):
        return _outdated_sets(snapshot, recipe)
    if recipe is None:
        return None
    if (linked := samples_of(snapshot)) is None:
        return _WITHOUT_DATA if snapshot.withheld.out_of_date else None
    if recipe.is_made_from(linked):
        return None
    return Outdated(
        f"the data set {quoted([snapshot.dataset])} was replaced after its runs were made, so they, their "
        "test errors and their shuffles are of the earlier data"
    )


def _outdated_sets(snapshot: Snapshot, recipe: Enrichment) -> Outdated | None:
    try:
        members = members_of(snapshot, snapshot.module_set_id(recipe.sets))
    except NotFoundError:  # As in a store that was handed over without them.
        members = None
    if members is not None and fingerprint(members) != recipe.sets_content:
        return Outdated(f"the gene sets {quoted([recipe.sets])} were replaced")
    if (source := snapshot.sibling(recipe.enrich)) is None:
        return _WITHOUT_DATA if snapshot.withheld.out_of_date else None
    if isinstance(source.recipe, Resampling) and outdated(source):
        return Outdated(f"{quoted([source.name])} is", anew=False, source=source)
    if members is not None and labels_content(members, labels.of(source)) != recipe.labels_content:
        return Outdated(f"the labels of {quoted([source.name])} have changed")
    present = {run.name: run for run in source.runs if not run.excluded}
    behind = sum(
        not (run.excluded or (run.name in present and is_origin(run.meta.get(ORIGIN), present[run.name])))
        for run in snapshot.runs
    )
    cause = f"{counted(behind, 'run')} of {quoted([source.name])} were replaced or excluded"
    return Outdated(cause, anew=False) if behind else _outdated_test(snapshot, source)


def _outdated_test(snapshot: Snapshot, source: Snapshot) -> Outdated | None:
    if (test := stored_test.about(snapshot)) is None:
        return None
    if (basis := basis_of(source)) is None:
        return _WITHOUT_DATA if snapshot.withheld.out_of_date else None
    cause = f"the data or the question of {quoted([source.name])} changed after the sets were tested"
    return None if basis == test.data else Outdated(cause, anew=False)
