"""How a signature fared on held-out samples: its ROC curve, its calibration and its risk groups."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from steadyrank.errors import counted
from steadyrank.figures.drawing.style import MUTED, Entry, colour, legend, marker, panel, short, styled
from steadyrank.figures.drawing.survival import survival_curve
from steadyrank.measures.prediction import curves

Array = NDArray[np.float64]
Classed = Mapping[str, tuple[Array, NDArray[np.bool_]]]
"""By the name of a class: a number for each sample, and whether the sample is of that class."""
_LINES = ("-", "--", "-.", ":")


@styled()
def roc(classes: Classed, subtitle: str) -> Figure:
    x, y = "1 − specificity", "Sensitivity"
    figure, axes = panel("ROC curve of held-out scores", x, y, 4.2, subtitle)
    entries: list[Entry] = [
        (axes.plot(*curves.roc(*each), _LINES[at % 4], color=colour(at), clip_on=False)[0], short(name, 40))
        for at, (name, each) in enumerate(classes.items())
    ]
    legend(figure, [*entries, _diagonal(axes, "guessing", 0, 1)])
    return figure


@styled()
def calibration(classes: Classed, subtitle: str) -> Figure:
    x, y = "Predicted probability", "Share that are of the class"
    figure, axes = panel("Calibration on held-out samples", x, y, 4.2, subtitle)
    entries: list[Entry] = []
    for at, (name, each) in enumerate(classes.items()):
        predicted, share, low, high = curves.calibration(*each)
        axes.vlines(predicted, low, high, color=colour(at), linewidth=0.8, alpha=0.6, clip_on=False)
        (points,) = axes.plot(predicted, share, marker(at), color=colour(at), clip_on=False)
        entries.append((points, f"{short(name, 40)}, with 95% intervals"))
    legend(figure, [*entries, _diagonal(axes, "as predicted", 0, 1)])
    return figure


@styled()
def predicted_numbers(name: str, predicted: Array, observed: Array, subtitle: str) -> Figure:
    x, y = f"Predicted {short(name, 40)}", f"Observed {short(name, 30)}"
    figure, axes = panel("Calibration on held-out samples", x, y, 4.2, subtitle)
    (points,) = axes.plot(predicted, observed, "o", color=colour(0), alpha=0.7, mew=0, clip_on=False)
    points.set_rasterized(len(observed) > 2000)
    ends = np.percentile([predicted, observed], [0, 100])
    legend(figure, [(points, "a sample"), _diagonal(axes, "as predicted", *ends)])
    return figure


@styled()
def risk_groups(
    name: str, time: Array, event: NDArray[np.bool_], is_high: NDArray[np.bool_], subtitle: str
) -> Figure:
    figure, axes = panel(
        "Survival by held-out risk group", short(name, 60), "Share free of the event", subtitle=subtitle
    )
    entries: list[Entry] = []
    for at, (risk, among) in enumerate({"low": ~is_high, "high": is_high}.items()):
        if among.any():
            line = survival_curve(axes, time[among], event[among], 6, linestyle=_LINES[at], color=colour(at))
            sizes = f"{counted(int(among.sum()), 'sample')}, {counted(int(event[among].sum()), 'event')}"
            entries.append((line, f"{risk} risk: {sizes}"))
    axes.set(xlim=(0, None), ylim=(0, 1.03))
    legend(figure, entries)
    return figure


def _diagonal(axes: Axes, label: str, low: float, high: float) -> Entry:
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    return axes.plot([low, high], [low, high], color=MUTED, linewidth=0.9, linestyle=(0, (1, 2)), zorder=1)[
        0
    ], label
