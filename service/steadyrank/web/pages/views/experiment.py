"""One experiment, now or as it was."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd

from steadyrank import notes
from steadyrank.errors import ConflictError, InputError, NotFoundError
from steadyrank.figures import documents, layout, parts
from steadyrank.figures.findings import findings
from steadyrank.figures.methods import methods
from steadyrank.figures.parts import Table
from steadyrank.figures.report import command_for
from steadyrank.figures.results import Results
from steadyrank.figures.wording import file_name
from steadyrank.model.recipe import Enrichment
from steadyrank.queries.history import diff, history
from steadyrank.queries.runs import runs
from steadyrank.store.data import module_sets
from steadyrank.store.experiment import experiments
from steadyrank.store.moment import Moment
from steadyrank.store.past.history import marks_by_version
from steadyrank.web.pages.visit import Moved, Page, Visit

_LEFT_TO_THE_REPORT = ("union-plot", "agreement-plot", "convergence-plot", "distances-plot")


def page(visit: Visit) -> Page:
    try:
        with notes.collected():  # The page has its own words for the version.
            snapshot = visit.moment.snapshot(visit.name)
    except NotFoundError:
        if (later := experiments.later_name(visit.store, visit.name)) is None:
            raise
        query = {name: visit.query.getlist(name) for name in visit.query}
        raise Moved(visit.links.experiment(later, **query)) from None
    results = _with_usable_modules(Results(snapshot, visit.choices))
    shown = {
        id: part
        for id, part in parts.of_experiment(results).items()
        if id not in _LEFT_TO_THE_REPORT and layout.suits(results, id)
    }
    file = partial(file_name, [snapshot])
    shown["runs"] = Table(
        "runs",
        "Runs",
        lambda: results.runs.sort_values("added", ascending=False, kind="stable"),
        runs.columns,
        file("runs"),
    )
    shown["history"] = Table(
        "history", "Changes", lambda: history(snapshot)[::-1], history.columns, file("history")
    )
    if snapshot.is_past:
        title = f"How the consensus top {results.consensus_k:,} has changed since"
        shown["diff"] = Table(
            "diff", title, partial(_since, results), diff.columns, file("diff", k=results.consensus_k)
        )
    past = {"as_of": snapshot.version} if snapshot.is_past else {}

    def values() -> dict[str, Any]:
        with visit.store.read() as connection:
            marks = marks_by_version(connection, snapshot.id)
        return {
            "results": results,
            "main": layout.main(results),
            "features_title": layout.FEATURES,
            "folded": {**layout.diagnostics(results), "History, newest first": ["history"]},
            "turned": {name.partition(".")[0] for name in visit.query if "." in name},
            "methods": methods([results], [], False, command_for([results])),
            "module_sets": module_sets.names_seen_by(snapshot),
            "marks": [(name, version) for version, names in sorted(marks.items()) for name in names],
            "dataset_address": snapshot.dataset
            and visit.links.dataset(
                snapshot.dataset, **({"experiments": snapshot.name, **past} if past else {})
            ),
        }

    links = {
        "feature": lambda name: visit.links.feature(
            name, experiment=snapshot.name, k=results.choices.k, **past
        ),
        "version": lambda version: visit.links.here(**asdict(results.choices), as_of=version),
    }
    report = partial(documents.report, visit.moment, [snapshot.name], **asdict(results.choices))
    sources = [snapshot.recipe.enrich] if isinstance(snapshot.recipe, Enrichment) else []
    return Page("experiment.html", shown, values, partial(findings, results), links, report, sources)


def _with_usable_modules(results: Results) -> Results:
    """A set that does not suit the experiment costs only its own curve."""
    try:
        if results.modules:
            results.stability_at_k(results.modules)
    except (InputError, NotFoundError, ConflictError) as refusal:
        notes.warn(f"The page is shown without modules. {refusal}")
        return replace(results, choices=replace(results.choices, modules=None))
    return results


def _since(then: Results) -> pd.DataFrame:
    now = Moment(then.snapshot.store).snapshot(then.name)
    with notes.collected():  # They are of the present, and the page is of the past.
        return diff(now, then.snapshot.version, then.consensus_k)
