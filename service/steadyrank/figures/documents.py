"""`plot` and `report`: operations that give a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

from steadyrank import limits, notes
from steadyrank.errors import UsageError
from steadyrank.figures.results import Results
from steadyrank.operations import options
from steadyrank.operations.catalogue import File, operation
from steadyrank.operations.options import Modules
from steadyrank.store.moment import Moment

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
KINDS = {
    "stability": ("k", "modules"),
    "union": ("k",),
    "consensus": ("k", "top"),
    "distances": ("k", "modules"),
    "convergence": ("k",),
    "agreement": ("k",),
    "accuracy": ("k",),
    "extreme": ("top",),
}
"""Each kind of plot, and the options that it takes."""

_OF_ONE = ("consensus", "distances", "extreme")
_Experiments = Annotated[
    Sequence[str],
    options.positional(
        options.several(options.title("experiment", "The experiments. The first is the reference."))
    ),
]
_KIND_HELP = f"What to draw: {', '.join(KINDS)}. extreme also takes a data set's name."
_KIND = replace(options.choice(_KIND_HELP, KINDS), metavar="KIND")
_K_HELP = (
    "The length of the top lists. By default the least of 50, the shortest run's depth and half the universe."
)
_ReportK = Annotated[int | None, options.integer(_K_HELP, 1, limits.FEATURES)]
_PlotK = Annotated[
    int | None,
    options.integer(
        f"{_K_HELP} For stability, union and accuracy, the greatest k shown.", 1, limits.FEATURES
    ),
]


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
        int | None, options.integer("The features shown: by default 25 for consensus, 8 for extreme.", 1, 100)
    ] = None,
    format: Annotated[str, options.choice("The kind of file.", MEDIA_TYPES)] = "png",
) -> File:
    """Draw a plot that is fit for a paper, as PNG, SVG or PDF."""
    for option, value in (("k", k), ("modules", modules), ("top", top)):
        if value is not None and option not in KINDS[kind]:
            takers = ", ".join(name for name, taken in KINDS.items() if option in taken)
            raise UsageError(f"--{option} does not apply to --kind {kind}, only to {takers}.")
    if kind in _OF_ONE and len(experiments) > 1:
        raise UsageError(f"--kind {kind} draws one experiment at a time.")
    from steadyrank.figures import plots, style

    with _each_note_once():
        if kind == "extreme":
            figure = plots.extreme(moment, plots.dataset_behind(moment.store, experiments[0]), top)
        else:
            results = Results.of(moment, experiments, k, modules)
            figure = {
                "stability": lambda: plots.stability(results, k),
                "union": lambda: plots.union(results, k),
                "consensus": lambda: plots.consensus(results[0], top),
                "distances": lambda: plots.distances(results[0]),
                "convergence": lambda: plots.convergence(results),
                "agreement": lambda: plots.agreement(results),
                "accuracy": lambda: plots.accuracy(results, k),
            }[kind]()
    return File(f"{kind}.{format}", MEDIA_TYPES[format], style.saved(figure, format))


@operation(
    route="/api/report", command="report", example="report golub -o golub.html", suffixes=("html", "htm")
)
def report(moment: Moment, experiments: _Experiments, k: _ReportK = None, modules: Modules = None) -> File:
    """Write one HTML file that opens offline: the findings, plots and tables, and a methods paragraph."""
    from steadyrank.figures.report import report_page

    page = report_page(moment, Results.of(moment, experiments, k, modules))
    return File("report.html", "text/html", page.encode())


@contextmanager
def _each_note_once() -> Iterator[None]:
    with notes.collected(progress=True) as said:
        yield
    for text in said:
        notes.note(text)
