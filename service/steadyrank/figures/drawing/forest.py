"""One feature's effect in each cohort, and in all of them together."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from steadyrank.figures.drawing.style import (
    INK,
    MUTED,
    colour,
    fitted,
    is_narrow,
    legend,
    lines_in,
    styled,
    titled,
    wrapped,
)
from steadyrank.measures.average_error import Z


@styled()
def forest(
    cohorts: Sequence[str],
    effects: NDArray[np.float64],
    variances: NDArray[np.float64],
    together: tuple[float, float, float],
    title: str,
    subtitle: str,
    sides: Sequence[str],
) -> Figure:
    """`together` is the pooled effect and the ends of its interval. A cohort with NaN did not test it."""
    labels = [*(wrapped(name, fitted(26), 2) for name in cohorts), "Pooled"]
    figure = titled(title, subtitle, 1.0 + (0.17 + 0.12 * lines_in(labels)) * len(labels))
    down, up = (wrapped(side, fitted(30), 1) for side in sides)
    axes, rows, half = figure.add_subplot(), np.arange(len(cohorts)), Z * np.sqrt(variances)
    axes.set_xlabel(f"Higher in {up} →" if is_narrow() else f"← higher in {down}   |   higher in {up} →")
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.hlines(rows, effects - half, effects + half, color=colour(0), linewidth=1.2)
    axes.scatter(
        effects,
        rows,
        12 + 70 * np.nanmin(variances) / variances,
        colour(0),
        marker="s",
        linewidths=0,
        zorder=3,
    )
    (effect, low, high), last = together, len(cohorts)
    axes.fill([low, effect, high, effect], last + np.array([0, 0.28, 0, -0.28]), color=INK, linewidth=0)
    edge = 1.08 * np.nanmax(np.abs(effects) + half)
    axes.set(xlim=(-edge, edge), ylim=(last + 0.6, -0.6))
    axes.set_yticks(range(len(labels)), labels)
    ends = zip([*effects, effect], [*(effects - half), low], [*(effects + half), high], strict=True)
    numbers = [
        "not tested" if np.isnan(each[0]) else "{:z.2f} ({:z.2f} to {:z.2f})".format(*each) for each in ends
    ]
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(labels)), [each.replace("-", "−") for each in numbers])
    for side, where in ((axes, "left"), (right, "right")):
        side.spines[where].set_visible(False)
        side.tick_params(axis="y", length=0)
    own = Line2D([], [], color=colour(0), marker="s", linewidth=1.2)
    legend(figure, [(own, "a cohort, with its 95% interval; a larger square weighs more")])
    return figure
