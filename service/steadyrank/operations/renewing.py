"""Saying that an experiment is out of date, with the command that renews it."""

from typing import Any

from steadyrank.analysis.classifiers import MODELS, SVMS
from steadyrank.errors import ConflictError, quoted
from steadyrank.model.question import NO_GROUP, Question
from steadyrank.model.recipe import Enrichment, Resampling, Splitting
from steadyrank.notes import warn
from steadyrank.spelling import Blank, command, reader, spoken_to
from steadyrank.store.freshness import outdated, samples_of
from steadyrank.store.snapshot import Snapshot


def out_of_date(snapshot: Snapshot) -> str | None:
    """Why the runs that steadyrank made no longer hold, and what to type. None if they do hold."""
    name, recipe = snapshot.name, snapshot.recipe
    if recipe is None or (why := outdated(snapshot)) is None:
        return None
    said = f"{quoted([name])} is out of date: {why.cause}."
    if isinstance(recipe, Resampling):
        runs = max(len(snapshot.runs), len(recipe.training), 1)
        # The samples to drop come from the stored recipe.
        again = resample_command(snapshot, recipe, runs=runs, drop_samples=None, replace=True)
        return f"{said}\nMake them again{', from the data' * (snapshot.dataset is None)}: {again}"
    again = enrich_command(name, recipe, replace=why.anew or None)
    if why.source:
        return f"{out_of_date(why.source)}\nThen renew {quoted([name])}: {again}"
    return f"{said}\nMake its runs again: {again}"


def refuse_out_of_date(snapshot: Snapshot) -> None:
    if why := out_of_date(snapshot):
        raise ConflictError(why)


def warn_if_out_of_date(snapshot: Snapshot) -> None:
    """It warns once for a snapshot, however many queries share it."""
    if why := out_of_date(snapshot):
        snapshot.once("warned", lambda: warn(why))


def halves_command(snapshot: Snapshot, recipe: Resampling) -> str:
    """The command that follows the same recipe on disjoint halves, in a new experiment."""
    runs = len(snapshot) + len(snapshot) % 2
    return resample_command(snapshot, recipe, f"{snapshot.name}-halves", runs=runs, scheme="pairs")


def resample_command(
    snapshot: Snapshot, recipe: Resampling, into: str = "", words: str = "resample", **changes: Any
) -> str:
    """The command that follows this recipe, in the reader's interface unless the ranker needs another."""
    splitting, question, ranker = recipe.splitting, recipe.question, recipe.ranker
    usual = Splitting(splitting.scheme)
    settings, own = ranker.settings, ranker.origin in ("python", "r")
    cost = settings.get("C", settings.get("classifier_C"))
    built_in_model = ranker.classifier in (None, *MODELS)
    linked = samples_of(snapshot) if into else None  # A new experiment has no stored types to go by.
    factors = [
        name
        for name in question.strata
        if linked and name in linked.whole_sheet and linked.whole_sheet.kind(name) == "number"
    ]
    dropped = list(recipe.question.drop_samples) if snapshot.store.holder.sees_samples else None
    given = {
        "dataset": snapshot.dataset or recipe.dataset,
        "ranker": Blank(ranker.name if ranker.name.isidentifier() else "RANKER") if own else ranker.name,
        "runs": None,
        **_contrast_options(
            question if snapshot.store.holder.sees_samples else recipe.without_names().question
        ),
        **{
            name: value
            for name in ("fraction", "folds")
            if (value := getattr(splitting, name)) != getattr(usual, name) and "scheme" not in changes
        },
        "scheme": None if splitting.scheme == "subsample" else splitting.scheme,
        "seed": splitting.seed or None,
        "group": NO_GROUP if recipe.question.independent else question.group,
        "covariates": list(question.covariates) or None,
        "factors": factors or None,
        "drop_samples": dropped
        or (Blank("SAMPLES") if recipe.question.drop_samples or snapshot.withheld.dropped else None),
        "C": None if cost == (1 if ranker.name == "lasso" else 100) else cost,
        "classifier": ("svm" if ranker.classifier in SVMS else None)
        if built_in_model
        else Blank("CLASSIFIER"),
        "standardise": None if settings.get("standardise", True) else False,
        **{name: settings.get(name) for name in ("best", "by", "coef")},
        "id": settings.get("id_column"),
    }
    language = ranker.origin if own else reader() if built_in_model else "python"
    with spoken_to(language):  # type: ignore[arg-type]
        return command(words, into or snapshot.name, **given | changes)


def _contrast_options(question: Question) -> dict[str, Any]:
    return {
        "class": question.class_column,
        "outcome": question.number_column,
        "time": ",".join(question.time) or None,
        "event": question.event and f"{question.event}={','.join(question.event_marks)}",
        "case": question.case,
        "reference": question.reference,
        "where": ",".join(map("".join, question.where)) or None,
        "interaction": question.interaction and f"{question.interaction}={question.interaction_levels[1]}",
    }


def enrich_command(into: str, recipe: Enrichment, **changes: Any) -> str:
    usual = Enrichment("", "", "")
    names = ("weight", "min_size", "max_size", "permutations", "seed")
    given = {name: getattr(recipe, name) for name in names if getattr(recipe, name) != getattr(usual, name)}
    return command("enrich", recipe.enrich, sets=recipe.sets, into=into, **given, **changes)
