"""What each page shows. A view gives its template's name and values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from starlette.datastructures import QueryParams

from steadyrank.figures import captions, documents, plots
from steadyrank.figures.findings import comparison_findings, findings
from steadyrank.figures.markup import Picture
from steadyrank.figures.results import Results, common_k
from steadyrank.manage.datasets import dataset_list, dataset_summary
from steadyrank.manage.experiments import experiments, summary
from steadyrank.manage.module_sets import modules_list
from steadyrank.queries.accuracy import accuracy
from steadyrank.queries.agreement import agreement
from steadyrank.queries.baseline import baseline
from steadyrank.queries.compare import compare
from steadyrank.queries.consensus import consensus
from steadyrank.queries.convergence import convergence
from steadyrank.queries.extreme import extreme
from steadyrank.queries.outliers import outliers
from steadyrank.queries.runs import runs
from steadyrank.queries.stability import stability
from steadyrank.store.changes import stamp
from steadyrank.store.database import Store
from steadyrank.store.moment import Moment
from steadyrank.web.pages.links import Links

Page = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Visit:
    store: Store
    name: str
    """The experiment or data set in the path."""
    query: QueryParams
    links: Links

    def option(self, name: str) -> Any:
        """`k` or `modules`, checked as for every interface. A form sends an empty field for "none"."""
        return documents.report.parameters[name].read(self.query.get(name) or None)

    @property
    def search(self) -> str:
        return self.query.get("search", "").strip()

    @property
    def wants_matches_only(self) -> bool:
        """The search box asks for just its results as the user types."""
        return self.query.get("part") == "matches"

    def matching(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["feature"].str.contains(self.search, case=False, regex=False)]

    def watching(self, names: list[str]) -> dict[str, str]:
        """Taken before the results, so that a run that arrives meanwhile still refreshes the page."""
        return {
            "data-stamp": stamp(self.store, names),
            "data-changes": self.links.to("changes", experiments=names),
        }


View = Callable[[Visit], Page]


def home(visit: Visit) -> Page:
    store, table = visit.store, visit.links.table
    return "home.html", {
        "watch": visit.watching([]),
        "experiments": table("Experiments", experiments(store), experiments).whole(),
        "datasets": table("Data sets", dataset_list(store), dataset_list).whole(),
    }


def experiment(visit: Visit) -> Page:
    store, links, k, modules = visit.store, visit.links, visit.option("k"), visit.option("modules")
    facts = summary(store, visit.name).to_dict("records")[0]
    names = [name := facts["experiment"]]
    watch = visit.watching(names)
    (results,) = Results.of(Moment(store), names, k, modules)
    table = partial(links.table, experiment=name)
    found = visit.matching(results.consensus).drop(columns=["extraction", "score"])  # Both repeat frequency.
    matches = table("Consensus", found, consensus, k=results.consensus_k)
    if visit.wants_matches_only:
        return "matches.html", {"matches": matches, "strips": None, "search": visit.search}

    tables = [
        table("Stability", results.stability, stability),
        table("Agreement", results.agreement, agreement, k="all" if results.signatures else results.k),
        table("Shuffled labels", results.baseline, baseline),
        table("Accuracy", results.accuracy, accuracy),
    ]
    if results.corrected is not None:
        tables.insert(1, table("Stability with modules", results.corrected, stability, modules=modules))
    curves = [
        Picture.of(
            partial(plots.stability, [results]),
            captions.STABILITY,
            links.plot("stability", names, modules=modules),
        ),
        Picture.of(partial(plots.accuracy, [results]), captions.ACCURACY, links.plot("accuracy", names)),
    ]
    if results.signatures:
        whole = Picture.of(
            partial(plots.agreement, [results]), captions.AGREEMENT, links.plot("agreement", names)
        )
        curves.insert(0, whole)
    else:
        tables.append(table("Convergence", results.convergence, convergence, k=results.k))
        tables.append(table("Outliers", results.outliers, outliers, k=results.k))
    pictures = [each for each in curves if each]
    ranges = Picture.of(
        partial(plots.consensus, results), captions.CONSENSUS, links.plot("consensus", names, k=k)
    )
    newest_first = results.runs.sort_values("added", ascending=False, kind="stable")
    return "experiment.html", {
        "watch": watch,
        "experiment": facts,
        "results": results,
        "k": k,
        "module_sets": modules_list(store).iloc[:, 0].tolist(),
        "findings": findings(results),
        "picture": pictures[0] if pictures else None,
        "more_pictures": pictures[1:],
        "ranges": ranges,
        "matches": matches,
        "strips": None,
        "search": visit.search,
        "runs": table("Runs", newest_first, runs),
        "tables": [each for each in tables if len(each.frame)],
        "report": links.download("report", experiments=names, k=k, modules=modules),
    }


def comparison(visit: Visit) -> Page:
    store, links, k = visit.store, visit.links, visit.option("k")
    names = list(dict.fromkeys(visit.query.getlist("experiments")))
    form = {"known": experiments(store)["experiment"].tolist(), "chosen": names, "k": k}
    if len(names) < 2:
        return "compare.html", form | {"findings": None}
    watch = visit.watching(names)
    results = Results.of(Moment(store), names, k)
    shown_k = common_k(results)
    at_k = compare([each.snapshot for each in results], shown_k)
    tested = [each for each in results if len(each.accuracy)]
    pictures = [
        Picture.of(partial(plots.stability, results), captions.STABILITY, links.plot("stability", names)),
        Picture.of(
            partial(plots.agreement, results), captions.AGREEMENT, links.plot("agreement", names, k=k)
        ),
    ]
    if tested:
        downloads = links.plot("accuracy", [each.name for each in tested])
        pictures.insert(1, Picture.of(partial(plots.accuracy, tested), captions.ACCURACY, downloads))
    return "compare.html", form | {
        "watch": watch,
        "shown_k": shown_k,
        "findings": comparison_findings(results, at_k),
        "pictures": [each for each in pictures if each],
        "table": links.table("Comparison", at_k, compare, experiments=names, k=shown_k),
        "report": links.download("report", experiments=names, k=k),
    }


def dataset(visit: Visit) -> Page:
    store, links = visit.store, visit.links
    facts = dataset_summary(store, visit.name).to_dict("records")[0]
    rows = visit.matching(extreme(Moment(store), name := facts["dataset"]))
    picture = None
    if len(rows):
        draw = partial(plots.extreme_rows, store, name, rows.head(plots.EXTREME_PANELS))
        # A download is of the best features, so it is offered only where those are shown.
        same = not visit.search and plots.dataset_behind(store, name) == name
        picture = Picture.of(draw, captions.EXTREME, links.plot("extreme", [name]) if same else {})
    matches = links.table("Extreme scores", rows, extreme, dataset=name)
    values = {"dataset": facts, "matches": matches, "strips": picture, "search": visit.search}
    return "matches.html" if visit.wants_matches_only else "dataset.html", values
