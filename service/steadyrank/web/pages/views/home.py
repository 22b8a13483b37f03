"""The experiments and data sets."""

from dataclasses import replace
from typing import Any

import pandas as pd

from steadyrank import notes
from steadyrank.errors import UsageError
from steadyrank.figures.parts import Table
from steadyrank.manage.datasets import dataset_list
from steadyrank.manage.experiments import experiments
from steadyrank.store.moment import Moment
from steadyrank.web.pages.visit import Page, Visit


def page(visit: Visit) -> Page:
    store, filters = visit.store, {name: visit.text(name) for name in ("tag", "search", "since")}
    every = Table(
        "experiments", "Experiments", lambda: experiments(store), experiments.columns, "experiments"
    )

    def found() -> pd.DataFrame:
        try:
            return experiments(store, **filters) if any(filters.values()) else every.frame
        except UsageError as slip:
            notes.warn(str(slip))
            return every.frame.head(0)

    listed = replace(every, make=found, lead=lambda: "" if len(listed.frame) else "No experiment matches.")
    datasets = Table(
        "datasets",
        "Data sets",
        lambda: dataset_list(Moment(store)),
        dataset_list.columns,
        "datasets",
        hidden=["classes"],
    )

    def values() -> dict[str, Any]:
        tags = {tag.strip() for each in every.frame["tags"].dropna() for tag in each.split(",")}
        return {"is_empty": every.frame.empty, "tags": sorted(tags | {filters["tag"] or ""} - {""})}

    links = {"experiment": visit.links.experiment, "dataset": visit.links.dataset}
    return Page("home.html", {each.id: each for each in (listed, datasets)}, values, cell_links=links)
