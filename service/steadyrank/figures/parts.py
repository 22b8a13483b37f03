"""The plots and tables that the report and the pages are made of. None is computed until it is shown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from steadyrank.figures import held_out, overview, plots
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

_OF_A_MARKER = ("feature", "score", "class_share", "p_value", "p_class", "significant")
SINGLE = "Each point is one sample's own value."
_CAPTIONS = {
    "pca": "Each point is a sample, and like samples lie together. The outcome played no part in placing "
    "them, so look for a stray sample, or for groups that it does not explain.",
    "volcano": "Each point is a feature, tested on all samples. Those far out have a large effect, and those "
    "high up a sure one.",
    "heatmap": "Each column is one sample's own values, with no adjustment for covariates. The features were "
    "picked on these very samples, so another cohort will show smaller differences.",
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
    "extreme": (
        "The values of the features with the lowest p-values, by class. Each p-value is for one feature "
        f"alone, and allows for no covariate or repeated patient. {SINGLE}"
    ),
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
    searched_title: str = ""
    """Its title during a search, if that looks among more than the table has."""
    first: Sequence[str] = ()
    """The columns that decide, which come first so that a narrow screen shows them."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """For the columns whose names mean something else in another table."""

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
        _plot("pca", partial(overview.pca, results), name("pca")),
        _plot("volcano", partial(overview.volcano, results), name("volcano", **fdr)),
        _plot("heatmap", partial(overview.heatmap, results), name("heatmap", **fdr)),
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
                f"{'The NES' if 'nes' in results.selection else 'The effect'} is {results.meaning.unit}."
                if results.meaning and len(results.selection)
                else ""
            ),
            hidden=("selected", "expected_false", "mean_rank", "share_up"),
            searched=lambda: results.q_values,
            searched_title="Found among all features, selected or not",
            first=(
                "rank",
                "feature",
                "label",
                "selected",
                "q_value",
                "effect",
                "nes",
                "higher_in",
                "contrast",
            ),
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
            headings=consensus_headings(None if results.signatures else k),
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
            first=("feature", "label", "weight"),
            headings={"frequency": "share of panels"},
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


def consensus_headings(k: int | None) -> dict[str, str]:
    """On a page, only the selection has a rank and a frequency. None stands for whole lists."""
    return {"rank": "consensus place", "frequency": f"share of runs with it{f' in top {k:,}' if k else ''}"}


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
        "replication",
        title,
        lambda: found.table,
        replicate.columns,
        file,
        searched=lambda: found.table,
        first=("rank", "feature", "label", "replicated", "q_value", "same_direction"),
        headings={} if found.source == "selection" else {"rank": "consensus place"},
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
        # The marker says which class stands out. Either end may give the score, so those would contradict it.
        hidden=[each.name for each in extreme.columns if each.name not in _OF_A_MARKER],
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
    # Lists that do not reach the k that was asked for are shown whole, and cost the others nothing.
    ranked = [each for each in results if not each.signatures and np.sum(each.snapshot.depths >= each.k) > 1]
    rest = (replace(each, choices=replace(each.choices, k=None)) for each in results if each not in ranked)
    if whole := [each for each in rest if each.signatures]:
        yield plot("agreement", whole, "signatures")
    if ranked:
        yield plot("agreement", ranked, k=common_k(ranked))
        yield plot("convergence", ranked, k=common_k(ranked))
    tested = results if len(results) == 1 else [each for each in results if len(each.accuracy)]
    if tested:
        yield plot("accuracy", tested)


def _plot(kind: str, draw: Callable[[], Figure], file: str) -> Plot:
    return Plot(f"{kind}-plot", draw, _CAPTIONS[kind], file, kind in plots.OF_SAMPLES)
