"""The plots and tables that the report and the pages are made of. None is computed until it is shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import pandas as pd
from matplotlib.figure import Figure

from steadyrank.figures import held_out, plots
from steadyrank.figures.markers import MARKER, Markers
from steadyrank.figures.results import Results, common_k, comparable
from steadyrank.figures.wording import file_name, level
from steadyrank.operations.columns import Column
from steadyrank.queries import signature
from steadyrank.queries.accuracy import accuracy
from steadyrank.queries.agreement import agreement
from steadyrank.queries.baseline import baseline
from steadyrank.queries.compare import compare
from steadyrank.queries.consensus import consensus
from steadyrank.queries.convergence import convergence
from steadyrank.queries.extreme import extreme
from steadyrank.queries.outliers import outliers
from steadyrank.queries.replicate import Replication, replicate
from steadyrank.queries.runs import runs
from steadyrank.queries.select import select
from steadyrank.queries.stability import stability

SINGLE = "Each point is one sample's own value."
_CAPTIONS = {
    "selection": "The features from best to worst, beside the same list with the outcome shuffled. "
    "The list is cut where too many of a shuffle's features would pass as well.",
    "values": "The values of the first features against the outcome. They were picked on these very "
    f"samples, so another cohort will show smaller differences. {SINGLE}",
    "stability": "How far apart the runs' top-k lists are, on average, for each list length. "
    "The fair yardstick is the shuffled outcome: even noise ranks more alike than random lists do.",
    "union": "How many different features reach the top k in at least one run.",
    "agreement": "Measures of overlap. Those from phi to nogueira, and somol, allow for the overlap that "
    "chance gives; hamming and canberra_complete say little about short lists.",
    "consensus": "The features that reach the top most often, with the range of their ranks over the runs.",
    "convergence": "The estimate from the first so many runs, in the order of their names.",
    "distances": "Each pair of runs. A dark block is a group of like runs, and a bright stripe a run that "
    "stands apart.",
    "accuracy": "Each point is one list length that at least half of the runs reach. The best are at the "
    "lower left.",
    "extreme": "The values of the table's first features, by class. Each p-value is for one feature alone, "
    f"and allows for no covariate or repeated patient. {SINGLE}",
    "replication": "Each point is a feature. One that holds is near the top of the second list too, with "
    "its effect in the same direction.",
    "roc": (
        "The scores of all the validation's runs, each for the samples that it left out. The higher the "
        "curve lies over the diagonal, the better they part the classes."
    ),
    "calibration": (
        "What was predicted for samples that the models had not seen, against what they turned out to be. "
        "Good predictions lie near the diagonal."
    ),
    "survival": (
        "Kaplan-Meier curves. A sample is at high risk if the models that had not seen it scored it over "
        "their training samples' mean. A tick is a censored sample."
    ),
}


@dataclass(frozen=True, eq=False)
class Plot:
    id: str
    draw: Callable[[], Figure]
    caption: str
    file: str
    """The name of its download, without the ending."""
    of_samples: bool = False
    """Whether it shows the values of single samples."""


@dataclass(frozen=True, eq=False)
class Table:
    id: str
    title: str
    make: Callable[[], pd.DataFrame]
    columns: Sequence[Column]
    file: str
    lead: Callable[[], str] = str
    """What to know before reading it."""
    hidden: Sequence[str] = ()
    """The columns that only its download has."""
    searched: Callable[[], pd.DataFrame] | None = None
    """The features that a search looks among, if it is a table of features."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.make()


Part = Plot | Table


def of_experiment(results: Results) -> dict[str, Part]:
    """By id."""
    name, k = partial(file_name, [results.snapshot]), results.k
    at_k = {"k": None if results.signatures else k}
    fdr = {"fdr": results.fdr}

    def table(id: str, title: str, columns: Sequence[Column], **choices: object) -> Table:
        return Table(id, title, lambda: getattr(results, id), columns, name(id, **choices))

    every: list[Part] = [
        *_plots([results]),
        _plot("selection", partial(plots.selection, results), name("selection", **fdr)),
        _plot("values", partial(plots.values, results), name("values", **fdr)),
        _plot("consensus", partial(plots.consensus, results), name("consensus", k=results.consensus_k)),
        _plot(
            "distances", partial(plots.distances, results), name("distances", k=k, modules=results.modules)
        ),
        Table(
            "selection",
            f"Selected at a false discovery rate of {level(results.fdr)}",
            lambda: results.selection,
            select.columns,
            name("selection", **fdr),
            lead=lambda: (
                f"{'nes' if 'nes' in results.selection else 'The effect'} is {results.meaning.unit}."
                if results.meaning and len(results.selection)
                else ""
            ),
            hidden=("expected_false", "mean_rank"),  # They would push the effects out of view.
            searched=lambda: results.q_values,
        ),
        Table(
            "consensus",
            "Consensus of the whole lists" if results.signatures else f"Consensus of the top {k:,}",
            lambda: results.consensus,
            consensus.columns,
            name("consensus", k=results.consensus_k),
            lead=lambda: (
                "Every feature that some run puts there. " + plots.standing(results, results.consensus)
            ),
            hidden=("extraction", "score"),  # Both repeat frequency.
            searched=lambda: results.consensus,
        ),
        *(
            _plot(kind, partial(getattr(held_out, kind), results), name(kind))
            for kind in (held_out.PLOTS[results.validation.kind] if results.validation else ())
        ),
        Table(
            "signature",
            "The locked model",
            lambda: results.signature,
            signature.TERMS,
            name("signature"),
            lead=lambda: (
                signature.about_the_score(signature.locked(results.snapshot))
                if len(results.signature)
                else ""
            ),
        ),
        table("performance", "How well it predicts", signature.MEASURES),
        table("stability", "Stability", stability.columns),
        table(
            "corrected",
            f"Stability with the modules {results.modules}",
            stability.columns,
            modules=results.modules,
        ),
        table("baseline", "Stability against shuffled outcomes", baseline.columns),
        table("agreement", "Agreement", agreement.columns, **at_k),
        table("accuracy", "Test errors", accuracy.columns),
        table("convergence", "Convergence", convergence.columns, k=k),
        Table(
            "outliers",
            "Runs, farthest from the rest first",
            lambda: results.outliers.dropna(subset="mean_distance").sort_values(
                "mean_distance", ascending=False
            ),
            outliers.columns,
            name("outliers", k=k),
        ),
        table("runs", "Runs", runs.columns),
    ]
    return {each.id: each for each in every}


def of_comparison(results: Sequence[Results]) -> dict[str, Part]:
    """Of those that can be compared: the plots, and a table for each k at which some pair is."""
    usable = comparable(results)
    every: list[Part] = list(_plots(usable)) if usable else []
    for k in sorted({common_k(pair) for pair in combinations(usable, 2)}, reverse=True):
        snapshots = [each.snapshot for each in usable if each.k >= k]
        title, file = f"At k = {k:,}, against {snapshots[0].name}", file_name(snapshots, "compare", k=k)
        every.append(Table(f"compare-{k}", title, partial(compare, snapshots, k), compare.columns, file))
    return {each.id: each for each in every}


def of_replication(first: Results, second: Results, found: Replication) -> dict[str, Part]:
    file = file_name([first.snapshot, second.snapshot], "replication", k=first.choices.k, fdr=first.fdr)
    plot = _plot("replication", partial(plots.replication, first.name, second.name, found), file)
    title = f"The features of {first.name}, in {second.name}"
    table = Table(
        "replication", title, lambda: found.table, replicate.columns, file, searched=lambda: found.table
    )
    return {plot.id: plot, table.id: table}


def of_markers(markers: Markers, drawn: Callable[[], pd.DataFrame] | None = None) -> dict[str, Part]:
    """`drawn` gives the rows to plot, if not the first."""
    rows, file = drawn or (lambda: markers.table), f"{markers.dataset}-extreme"
    plot = _plot("extreme", lambda: plots.extreme(markers, rows().head(plots.PANELS)), file)
    table = Table(
        "extreme",
        "Extreme scores",
        lambda: markers.table,
        [*extreme.columns, MARKER],
        file,
        lead=lambda: markers.verdict,
        hidden=("marker_of", "marker_end", "high_in", "low_count", "low_class", "high_count", "high_class"),
        searched=lambda: markers.table,
    )
    return {plot.id: plot, table.id: table}


def _plots(results: Sequence[Results]) -> Iterator[Plot]:
    """Those that can hold several experiments. Each takes as many of these as it can draw together."""

    def plot(kind: str, among: Sequence[Results], id: str = "", **choices: object) -> Plot:
        file = file_name([each.snapshot for each in among], kind, **choices)
        return Plot(f"{id or kind}-plot", partial(getattr(plots, kind), among), _CAPTIONS[kind], file)

    yield plot("stability", results, modules=results[0].modules)
    yield plot("union", results)
    if whole := [each for each in results if each.signatures]:
        yield plot("agreement", whole, "signatures")
    if ranked := [each for each in results if not each.signatures]:
        yield plot("agreement", ranked, k=common_k(ranked))
        yield plot("convergence", ranked, k=common_k(ranked))
    tested = results if len(results) == 1 else [each for each in results if len(each.accuracy)]
    if tested:
        yield plot("accuracy", tested)


def _plot(kind: str, draw: Callable[[], Figure], file: str) -> Plot:
    return Plot(f"{kind}-plot", draw, _CAPTIONS[kind], file, kind in plots.OF_SAMPLES)
