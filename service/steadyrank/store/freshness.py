"""Whether what was measured on a data set, or on gene sets, still holds for their present content.

Resampled runs, with their test errors and shuffles, are tied to their recipe, and the recipe to a digest of
the content. Test errors of runs from elsewhere carry a digest of their own.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from steadyrank.errors import ConflictError, NotFoundError, counted, quoted
from steadyrank.model.dataset import DatasetVersion, LabelledMatrix, Samples
from steadyrank.model.labels import names_in_label
from steadyrank.model.outcome import Classes
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import NO_GROUP, Design, Enrichment, Resampling, fingerprint
from steadyrank.notes import warn
from steadyrank.spelling import Blank, command, reader, spoken_to
from steadyrank.store.data import datasets, module_sets
from steadyrank.store.database import Store
from steadyrank.store.experiment import labels
from steadyrank.store.snapshot import Snapshot

ORIGIN = "origin"
"""The metadata key under which a run of gene sets names the run that it was made from."""


def out_of_date(snapshot: Snapshot) -> str | None:
    """Why the runs that steadyrank made no longer hold, with the command that renews them."""
    return snapshot.once(("out of date", reader()), lambda: _why(snapshot))


def refuse_out_of_date(snapshot: Snapshot) -> None:
    if why := out_of_date(snapshot):
        raise ConflictError(why)


def warn_if_out_of_date(snapshot: Snapshot) -> None:
    """Once for a snapshot, however many queries share it."""
    if why := out_of_date(snapshot):
        snapshot.once("warned", lambda: warn(why))


def samples_of(snapshot: Snapshot) -> Samples | None:
    """The linked data set, without its values."""

    def read() -> Samples | None:
        if snapshot.dataset is None:
            return None
        version = snapshot.dataset_version()
        with snapshot.store.read() as connection:
            return datasets.cohort(connection, version)

    return snapshot.once("linked samples", read)


def stale_errors(snapshot: Snapshot, annotations: Iterable[Annotation]) -> list[bool]:
    """For each annotation, whether `assess` measured its errors on other content than is now linked."""
    linked = samples_of(snapshot)
    upgraded = linked and f"data set {snapshot.dataset_version().id}"  # All that format 0001 could tell.
    digests: dict[frozenset[str], str | None] = {}

    def is_stale(each: Annotation) -> bool:
        if linked is None or isinstance(snapshot.recipe, Resampling):
            return False
        if each.measured_on in (None, upgraded):
            return False
        used = frozenset([*(each.samples or ()), *(each.tested or ())])
        if used not in digests:
            digests[used] = linked.digest(used) if used.issubset(linked.names) else None
        return digests[used] != each.measured_on

    return list(map(is_stale, annotations))


def holds(store: Store, version: DatasetVersion, linked: Samples, recipe: Resampling) -> bool:
    """Whether a data set has the content that the recipe's runs were made from."""
    if not set(recipe.samples).issubset(linked.names):
        return False
    if recipe.format > 1:
        return linked.digest(recipe.samples, recipe.columns) == recipe.data
    with store.read() as connection:
        matrix = datasets.load(connection, version)
    return is_content_of(recipe, matrix)


def is_content_of(recipe: Resampling, matrix: LabelledMatrix) -> bool:
    if not set(recipe.samples).issubset(matrix.samples):
        return False
    if recipe.format > 1:
        return matrix.digest(recipe.samples, recipe.columns) == recipe.data
    return _first_format_digest(matrix.take(recipe.samples), recipe.design.group) == recipe.data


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


def resample_command(experiment: str, recipe: Resampling, runs: int, **changes: Any) -> str:
    """The command that follows this recipe, in the reader's interface unless the ranker needs another."""
    design, procedure, usual = recipe.design, recipe.procedure, Design(recipe.design.scheme)
    settings, own = procedure.settings, procedure.origin in ("python", "r")
    cost = settings.get("C", settings.get("classifier_C"))
    built_in_model = procedure.classifier in (None, "svm", "trsvm", "ridge", "ridge-cox")
    given = {
        "dataset": recipe.dataset,
        "ranker": Blank(procedure.ranker if procedure.ranker.isidentifier() else "RANKER")
        if own
        else procedure.ranker,
        "runs": runs,
        **{
            name: value
            for name in ("fraction", "folds")
            if (value := getattr(design, name)) != getattr(usual, name) and "scheme" not in changes
        },
        "scheme": None if design.scheme == "subsample" else design.scheme,
        "seed": design.seed or None,
        "group": NO_GROUP if recipe.independent else design.group,
        "covariates": list(design.covariates) or None,
        "drop_samples": list(recipe.drop_samples) or None,
        "C": None if cost == (1 if procedure.ranker == "lasso" else 100) else cost,
        "classifier": None if built_in_model else Blank("CLASSIFIER"),
        "standardise": None if settings.get("standardise", True) else False,
        **{name: settings.get(name) for name in ("best", "by", "coef")},
        "id": settings.get("id_column"),
    }
    language = procedure.origin if own else reader() if built_in_model else "python"
    with spoken_to(language):  # type: ignore[arg-type]
        return command("resample", experiment, **given | changes)


def enrich_command(into: str, recipe: Enrichment, **changes: Any) -> str:
    usual = Enrichment("", "", "")
    names = ("weight", "min_size", "max_size", "permutations", "seed")
    given = {name: getattr(recipe, name) for name in names if getattr(recipe, name) != getattr(usual, name)}
    return command("enrich", recipe.enrich, sets=recipe.sets, into=into, **given, **changes)


def _why(snapshot: Snapshot) -> str | None:
    if isinstance(snapshot.recipe, Enrichment):
        return _why_enriched(snapshot, snapshot.recipe)
    if not isinstance(recipe := snapshot.recipe, Resampling) or snapshot.dataset is None:
        return None
    linked = samples_of(snapshot)
    if linked is None or holds(snapshot.store, snapshot.dataset_version(), linked, recipe):
        return None
    runs = max(len(snapshot.runs), len(recipe.training), 1)
    dropped = [name for name in recipe.drop_samples if name in linked.names]
    again = resample_command(
        snapshot.name, recipe, runs, dataset=snapshot.dataset, drop_samples=dropped or None, replace=True
    )
    return (
        f"{quoted([snapshot.name])} is out of date: the data set {quoted([snapshot.dataset])} was replaced "
        f"after its runs were made, so they, their test errors and their shuffles are of the earlier data.\n"
        f"Make them again: {again}"
    )


def _why_enriched(snapshot: Snapshot, recipe: Enrichment) -> str | None:
    def because(cause: str, **changes: Any) -> str:
        again = enrich_command(snapshot.name, recipe, **changes)
        return f"{quoted([snapshot.name])} is out of date: {cause}.\nMake its runs again: {again}"

    try:
        members = members_of(snapshot, snapshot.module_set_id(recipe.sets))
    except NotFoundError:  # As in a store that was handed over without them.
        members = None
    if members is not None and fingerprint(members) != recipe.sets_content:
        return because(f"the gene sets {quoted([recipe.sets])} were replaced", replace=True)
    if (source := snapshot.sibling(recipe.enrich)) is None:
        return None
    if isinstance(source.recipe, Resampling) and (earlier := out_of_date(source)):
        return f"{earlier}\nThen renew {quoted([snapshot.name])}: {enrich_command(snapshot.name, recipe)}"
    if members is not None and labels_content(members, labels.of(source)) != recipe.labels_content:
        return because(f"the labels of {quoted([source.name])} have changed", replace=True)
    present = {run.name: run for run in source.runs if not run.excluded}
    behind = [
        run.name
        for run in snapshot.runs
        if not (run.excluded or (run.name in present and is_origin(run.meta.get(ORIGIN), present[run.name])))
    ]
    if behind:
        return because(f"{counted(len(behind), 'run')} of {quoted([source.name])} were replaced or excluded")
    return None


def _first_format_digest(matrix: LabelledMatrix, group: str | None) -> str | None:
    """That format knew only classes, in the order of their names, and no counts."""
    outcome = matrix.outcome
    if matrix.counts or not isinstance(outcome, Classes) or list(outcome.levels) != sorted(outcome.levels):
        return None
    groups = matrix.samples if group is None else matrix.sheet.get(group, ())
    rows = np.argsort(np.array(matrix.features, dtype=object))
    about = fingerprint([sorted(matrix.features), matrix.samples, outcome.values, groups])
    digest = hashlib.blake2b(about.encode(), digest_size=8)
    for column in range(len(matrix.samples)):
        values = matrix.values[rows, column]
        digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    return digest.hexdigest()
