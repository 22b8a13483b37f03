"""The pages that set experiments against each other."""

from dataclasses import asdict
from functools import partial
from typing import Any

from steadyrank import notes
from steadyrank.errors import ConflictError, InputError
from steadyrank.figures import documents, parts
from steadyrank.figures.findings import Replicated, comparison_findings
from steadyrank.figures.results import Choices, Results
from steadyrank.store.moment import Moment
from steadyrank.web.pages.visit import Page, Visit

_LEFT_TO_THE_REPORT = ("union-plot", "convergence-plot")


def comparison(visit: Visit) -> Page:
    if len(visit.experiments) < 2:
        return Page("compare.html", {}, partial(_form, visit))
    choices = Choices(visit.option("k"))
    results = Results.of(visit.moment, visit.experiments, choices)
    return Page(
        "compare.html",
        {id: part for id, part in parts.of_comparison(results).items() if id not in _LEFT_TO_THE_REPORT},
        partial(_form, visit),
        partial(comparison_findings, results),
        {"experiment": lambda name: visit.links.experiment(name, as_of=_past(visit, name))},
        partial(documents.report, visit.moment, visit.experiments, **asdict(choices)),
    )


def replication(visit: Visit) -> Page:
    if len(names := visit.experiments) != 2:
        return Page("replicate.html", {}, partial(_form, visit))
    first, second = Results.of(visit.moment, names, Choices(visit.option("k"), fdr=visit.option("fdr")))
    try:
        found = first.replication_in(second, first.choices.k)
    except (InputError, ConflictError) as refusal:
        notes.warn(str(refusal))
        return Page("replicate.html", {}, partial(_form, visit))
    return Page(
        "replicate.html",
        parts.of_replication(first, second, found),
        partial(_form, visit),
        lambda: [Replicated.of(first.name, second.name, first.fdr, found)],
        {
            "feature": lambda name: visit.links.feature(
                name, experiment=first.name, as_of=_past(visit, first.name)
            )
        },
        partial(documents.report, visit.moment, names, k=first.choices.k, fdr=first.choices.fdr),
    )


def _form(visit: Visit) -> dict[str, Any]:
    return {"known": Moment(visit.store).names(), "chosen": visit.experiments}


def _past(visit: Visit, name: str) -> int | None:
    snapshot = visit.moment.snapshot(name)
    return snapshot.version if snapshot.is_past else None
