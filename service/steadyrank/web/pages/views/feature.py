"""One feature, by name or label: its ranks in every experiment, and its values in their data sets."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.figures import plots
from steadyrank.figures.cohorts import forest_of_its_like
from steadyrank.figures.drawing.features import rank_strips
from steadyrank.figures.parts import SINGLE, Part, Plot, Table, consensus_headings
from steadyrank.figures.plots import NothingToPlot
from steadyrank.figures.results import Results
from steadyrank.figures.wording import feature_name
from steadyrank.manage.datasets import stored_matrix
from steadyrank.model.labels import matched_sets
from steadyrank.operations.renewing import out_of_date
from steadyrank.queries.evidence import DEFAULT_FDR
from steadyrank.queries.feature import UnknownFeature, feature
from steadyrank.queries.lists import DEFAULT_K, lists_of
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot
from steadyrank.web.pages.visit import Page, Visit
from steadyrank.wording import listed

_STRIPS = 20
_DATASETS = 4
_RANKS = "Each point is one run. A steady feature has all its points close together, at the left."
_FOREST = "The cohorts that ask the same question of other samples, and their effect as meta pools it."
_VALUES = f"{SINGLE} The picture is no test: the table's q-value is."


def page(visit: Visit) -> Page:
    if (name := visit.text("name")) is None:
        return Page(
            "feature.html", {}, lambda: {"name": "", "title": "Find a feature", "unknown": None, "others": []}
        )
    moment, k = _moment(visit), visit.option("k") or DEFAULT_K
    table, unknown, like = pd.DataFrame(columns=["feature", "experiment"]), None, []
    try:
        table = feature(moment, [name], k)
    except UnknownFeature as error:
        unknown, like = error.refusal, error.like
    table = table.iloc[np.argsort(table["experiment"].to_numpy() != visit.text("experiment"), kind="stable")]
    snapshots = moment.snapshots(table["experiment"].tolist())
    file = name[:60].replace("/", "_")
    shown: list[Part] = [
        Table(
            "experiments",
            "Where it stands",
            lambda: table,
            feature.columns,
            f"{file}-experiments-k{k}",
            hidden=["share_up"],
            first=("experiment", "feature", "label", "q_value", "higher_in"),
            headings=consensus_headings(k),
        ),
        Plot(
            "forest-plot",
            partial(forest_of_its_like, snapshots[:_STRIPS], name, DEFAULT_FDR),
            _FOREST,
            f"{file}-forest",
        ),
        Plot("ranks-plot", partial(_ranks, name, table, snapshots), _RANKS, f"{file}-ranks"),
    ]
    linked = dict.fromkeys(filter(None, [visit.text("dataset"), *(each.dataset for each in snapshots)]))
    for number, dataset in enumerate(islice(linked, _DATASETS)):
        is_whole = dataset == visit.text("dataset") and not visit.text("experiment")
        asking = next((each for each in snapshots if each.dataset == dataset and not is_whole), None)
        draw = partial(_values, moment, dataset, asking, [name, *table["feature"]])
        shown.append(
            Plot(f"values-{number}-plot", draw, _VALUES, f"{file}-values-{dataset}", of_samples=True)
        )

    if len(table) > _STRIPS:
        notes.note(f"The plot of ranks shows the table's first {_STRIPS} rows.")

    def values() -> dict[str, Any]:
        labels = set(table["label"][table["feature"] == name].dropna()) if "label" in table else set()
        title = feature_name(name, listed(sorted(labels)) or None)
        return {
            "name": name,
            "title": title,
            "unknown": unknown,
            "like": like,
            "others": list(linked)[_DATASETS:],
        }

    def link(experiment: str) -> str:
        snapshot = moment.snapshot(experiment)
        return visit.links.experiment(
            experiment, search=name, as_of=snapshot.version if snapshot.is_past else None
        )

    return Page("feature.html", {each.id: each for each in shown}, values, cell_links={"experiment": link})


def _moment(visit: Visit) -> Moment:
    """A version is of one experiment. The others are taken as they were when it was made."""
    if visit.text("as_of") is None or (experiment := visit.text("experiment")) is None:
        return visit.moment
    with notes.collected():
        return Moment(visit.store, visit.moment.snapshot(experiment).time)


def _ranks(name: str, table: pd.DataFrame, snapshots: list[Snapshot]) -> Figure:
    several = table["feature"].nunique() > 1
    rows = (each for each in zip(table["feature"], snapshots, strict=True) if not out_of_date(each[1]))
    ranks = {
        f"{snapshot.name}: {own}" if several else snapshot.name: _in_each_run(snapshot, own)
        for own, snapshot in islice(rows, _STRIPS)
    }
    if not ranks:
        raise NothingToPlot("No experiment has this feature.")
    return rank_strips(ranks, name)


def _in_each_run(snapshot: Snapshot, name: str) -> NDArray[np.float64]:
    ranks = np.full(len(snapshot), np.nan)
    if name in snapshot.dictionary:
        lists, code = lists_of(snapshot), snapshot.dictionary.index(name)
        for run in range(len(lists)):
            if len(places := np.flatnonzero(lists[run] == code)):
                ranks[run] = places[0] + 1
    return ranks


def _values(moment: Moment, dataset: str, asking: Snapshot | None, names: list[str]) -> Figure:
    """With the samples and the question of the first experiment on the data set, if it has one."""
    results = Results(asking) if asking is not None else None
    matrix = (results and results.matrix) or stored_matrix(moment, dataset).with_outcome()
    found = matched_sets({"": names}, matrix.features, matrix.labels)[""]
    if not found:
        raise NothingToPlot("The data set does not have this feature.")
    return plots.feature_values(
        dataset, matrix, found[: plots.PANELS], results if results and results.matrix else None
    )
