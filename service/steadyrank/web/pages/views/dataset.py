"""A data set's features, with their extreme scores where it has classes."""

from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from steadyrank.figures import parts
from steadyrank.figures.markers import Markers
from steadyrank.figures.parts import Part, Table
from steadyrank.manage.datasets import stored_matrix
from steadyrank.operations.columns import TEXT, Column
from steadyrank.web.pages.listing import matching
from steadyrank.web.pages.visit import Page, Visit

_FEATURE = Column("feature", TEXT, "The feature. Its own page has its values.")


def page(visit: Visit) -> Page:
    """A version is one of an experiment's, so the address of a past data set names one."""
    visit.moment.snapshots(visit.experiments[:1])
    markers = Markers(visit.name, (matrix := stored_matrix(visit.moment, visit.name)).with_outcome())
    shown = _scores(visit, markers) if markers.can_be_scored else _features(markers)

    def values() -> dict[str, Any]:
        kinds = markers.table["marker"].value_counts().sort_index().to_dict() if markers.can_be_scored else {}
        return {"matrix": matrix, "kinds": kinds}

    def link(name: str) -> str:
        experiment = next(iter(visit.experiments), None)
        return visit.links.feature(name, dataset=visit.name, experiment=experiment, as_of=visit.text("as_of"))

    return Page("dataset.html", shown, values, cell_links={"feature": link})


def _scores(visit: Visit, markers: Markers) -> dict[str, Part]:
    @cache
    def chosen() -> pd.DataFrame:
        table, kind = markers.table, visit.text("marker")
        return table if kind is None else table[table["marker"] == kind]

    def drawn() -> pd.DataFrame:
        """Of a search, only what it names: CD40 is no answer to CD4."""
        return matching(chosen(), visit.search)[0] if visit.search else chosen()

    every = parts.of_markers(markers, drawn)
    return {
        id: replace(part, make=chosen, searched=chosen) if isinstance(part, Table) else part
        for id, part in every.items()
    }


def _features(markers: Markers) -> dict[str, Part]:
    features = pd.Series(markers.matrix.features, dtype=TEXT)
    frame = pd.DataFrame({"feature": features, "label": features.map(markers.matrix.labels).astype(TEXT)})
    table = Table(
        "features",
        "Features",
        lambda: frame,
        [_FEATURE],
        f"{markers.dataset}-features",
        searched=lambda: frame,
    )
    return {table.id: table}
