"""`plot` and `report`: operations that give a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import pandas as pd

from steadyrank import limits, notes
from steadyrank.analysis.selection import BY
from steadyrank.errors import LimitError, UsageError, quoted
from steadyrank.figures.markers import Markers
from steadyrank.figures.results import Choices, Results
from steadyrank.figures.wording import file_name
from steadyrank.manage.datasets import stored_matrix
from steadyrank.model.recipe import Resampling
from steadyrank.operations import options
from steadyrank.operations.catalogue import File, operation
from steadyrank.operations.columns import TEXT, Column
from steadyrank.operations.options import Modules
from steadyrank.operations.renewing import warn_if_out_of_date
from steadyrank.output import table_files
from steadyrank.queries.cache.extreme_totals import scored_matrix
from steadyrank.queries.cohort import asked_matrix
from steadyrank.queries.evidence import DEFAULT_FDR
from steadyrank.spelling import option
from steadyrank.store.moment import Moment

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
KINDS = {
    "pca": (),
    "volcano": ("top", "fdr", "by"),
    "heatmap": ("top", "fdr", "by"),
    "stability": ("k", "modules"),
    "selection": ("fdr", "by"),
    "values": ("top", "fdr", "by"),
    "union": ("k",),
    "consensus": ("k", "top", "fdr", "by"),
    "distances": ("k", "modules"),
    "convergence": ("k",),
    "agreement": ("k",),
    "accuracy": ("k",),
    "replication": ("k", "fdr"),
    "extreme": ("top",),
    "forest": ("feature", "fdr"),
    "roc": (),
    "calibration": (),
    "survival": (),
}
"""Each kind of plot, and the options that it takes."""

_OF_SEVERAL = ("stability", "union", "convergence", "agreement", "accuracy", "replication", "forest")
REPORT_TYPES = {"html": "text/html", "xlsx": table_files.WORKBOOK}
_Experiments = Annotated[
    Sequence[str],
    options.positional(
        options.several(options.title("experiment", "The experiments. The first is the reference."))
    ),
]
_KIND_HELP = f"What to draw: {', '.join(KINDS)}. extreme also takes a data set's name."
_KIND = replace(options.choice(_KIND_HELP, KINDS), metavar="KIND")
_K_HELP = (
    "The length of the top lists. By default the least of 50, half the universe, and the depth that all "
    "but a few short runs reach."
)
_ReportK = Annotated[int | None, options.integer(_K_HELP, 1, limits.FEATURES)]
_PlotK = Annotated[
    int | None,
    options.integer(
        f"{_K_HELP} For stability, union and accuracy, the greatest k shown.", 1, limits.FEATURES
    ),
]
_Fdr = Annotated[
    float | None, options.number(f"The selection's false discovery rate. By default {DEFAULT_FDR}.", 0, 1)
]
_By = Annotated[str | None, options.choice("What the selection goes by, as for select.", BY)]


@operation(
    route="/api/plot",
    command="plot",
    example="plot golub --kind consensus -o consensus.pdf",
    suffixes=tuple(MEDIA_TYPES),
)
def plot(
    moment: Moment,
    experiments: _Experiments,
    kind: Annotated[str, _KIND] = "stability",
    k: _PlotK = None,
    modules: Modules = None,
    top: Annotated[
        int | None,
        options.integer(
            "The features shown: by default 25 for heatmap and consensus, 8 for values and extreme, and up "
            "to 10 names for volcano.",
            1,
            100,
        ),
    ] = None,
    format: Annotated[str, options.choice("The kind of file.", MEDIA_TYPES)] = "png",
    fdr: _Fdr = None,
    by: _By = None,
    feature: Annotated[
        str | None, options.name("feature", "For forest: the feature, by name or label.")
    ] = None,
) -> File:
    """Draw a plot that is fit for a paper, as PNG, SVG or PDF."""
    for name, value in {
        "k": k,
        "modules": modules,
        "top": top,
        "fdr": fdr,
        "by": by,
        "feature": feature,
    }.items():
        if value is not None and name not in KINDS[kind]:
            takers = ", ".join(each for each, taken in KINDS.items() if name in taken)
            raise UsageError(f"{option(name)} does not apply to {option('kind', kind)}, only to {takers}.")
    if kind not in _OF_SEVERAL and len(experiments) > 1:
        raise UsageError(f"{option('kind', kind)} draws one experiment at a time.")
    if kind == "replication" and len(experiments) != 2:
        raise UsageError(f"{option('kind', kind)} takes two experiments: one from each cohort.")
    if kind == "forest" and feature is None:
        raise UsageError(
            f"{option('kind', kind)} shows one feature in each cohort. Name it with {option('feature')}."
        )
    if kind == "forest" and len(experiments) > limits.LEVELS:
        raise LimitError(
            f"There are {len(experiments):,} experiments; a forest plot shows at most {limits.LEVELS}."
        )
    from steadyrank.figures import cohorts, plots
    from steadyrank.figures.drawing import style

    if kind in plots.OF_SAMPLES:
        moment.store.holder.require_samples()

    with notes.each_once():
        if kind == "extreme":
            markers = _markers(moment, experiments[0])
            figure = plots.extreme(markers, markers.table.head(top or plots.PANELS))
            stem = f"{markers.dataset}-extreme"
        elif feature is not None:
            figure = cohorts.forest(snapshots := moment.snapshots(experiments), feature, fdr or DEFAULT_FDR)
            stem = file_name(snapshots, kind, feature=feature.replace("/", "_"))
        else:
            results = _results(moment, experiments, Choices(k, modules, fdr, by))
            figure = _drawn(kind, results, top)
            stem = file_name([each.snapshot for each in results], kind, k=k, modules=modules, fdr=fdr)
    return File(f"{stem}.{format}", MEDIA_TYPES[format], style.saved(figure, format))


@operation(
    route="/api/report",
    command="report",
    example="report golub -o golub.html",
    suffixes=("html", "htm", "xlsx"),
)
def report(
    moment: Moment,
    experiments: _Experiments,
    k: _ReportK = None,
    modules: Modules = None,
    fdr: _Fdr = None,
    by: _By = None,
    format: Annotated[str, options.choice("The page, or its tables as a workbook.", REPORT_TYPES)] = "html",
) -> File:
    """Write the findings, plots, tables and methods as one HTML file, or the tables as a workbook."""
    from steadyrank.figures.report import report_page, supplement

    results = _results(moment, experiments, Choices(k, modules, fdr, by))
    shown = {each.k for each in results if not each.signatures}
    stem = file_name(
        [each.snapshot for each in results], "report", k=shown.pop() if len(shown) == 1 else None
    )
    content = supplement(results) if format == "xlsx" else report_page(results).encode()
    return File(f"{stem}.{format}", REPORT_TYPES[format], content)


@operation(
    [Column("question", TEXT, "What a lab asks."), Column("answer", TEXT, "The finding, in sentences.")],
    served=True,
    shell_only=True,
)
def main_findings(
    moment: Moment, experiments: _Experiments, fdr: _Fdr = None, by: _By = None
) -> pd.DataFrame:
    """The findings that `study` shows in a terminal."""
    from steadyrank.figures.findings import findings

    with notes.collected():
        every = [
            one for each in _results(moment, experiments, Choices(fdr=fdr, by=by)) for one in findings(each)
        ]
        return pd.DataFrame([{"question": one.question, "answer": one.brief} for one in every if one.brief])


def _results(moment: Moment, experiments: Sequence[str], choices: Choices) -> list[Results]:
    results = Results.of(moment, experiments, choices)
    for each in results:
        warn_if_out_of_date(each.snapshot)
    return results


def _drawn(kind: str, results: list[Results], top: int | None) -> "Figure":
    from steadyrank.figures import held_out, overview, plots

    first, last, k = results[0], results[-1], results[0].choices.k
    return {
        "pca": lambda: overview.pca(first),
        "volcano": lambda: overview.volcano(first, top),
        "heatmap": lambda: overview.heatmap(first, top),
        "stability": lambda: plots.stability(results, k),
        "selection": lambda: plots.selection(first),
        "values": lambda: plots.values(first, top),
        "union": lambda: plots.union(results, k),
        "consensus": lambda: plots.consensus(first, top),
        "distances": lambda: plots.distances(first),
        "convergence": lambda: plots.convergence(results),
        "agreement": lambda: plots.agreement(results),
        "accuracy": lambda: plots.accuracy(results, k),
        "replication": lambda: plots.replication(first.name, last.name, first.replication_in(last, k)),
        "roc": lambda: held_out.roc(first),
        "calibration": lambda: held_out.calibration(first),
        "survival": lambda: held_out.survival(first),
    }[kind]()


def _markers(moment: Moment, name: str) -> Markers:
    """Of the data set that the experiment of that name is linked to, or else of the data set of that name."""
    snapshot = moment.snapshot(name) if name in moment.names() else None
    if snapshot is None or snapshot.dataset is None:
        return Markers(name, stored_matrix(moment, name).with_outcome())
    if snapshot.dataset != name:
        notes.note(
            f"{quoted([name])} is linked to the data set {quoted([snapshot.dataset])}, which is what is "
            "drawn."
        )
    asked = asked_matrix(snapshot) if isinstance(snapshot.recipe, Resampling) else None
    return Markers(snapshot.dataset, asked or scored_matrix(snapshot, snapshot.dataset_version()))
