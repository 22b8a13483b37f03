"""The plots behind the two verdicts on a feature: that it is selected, and that it replicates."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from steadyrank.errors import counted
from steadyrank.figures.drawing.style import (
    INK,
    MUTED,
    PALE,
    Entry,
    colour,
    count_scale,
    legend,
    name_points,
    panel,
    short,
    styled,
)
from steadyrank.figures.wording import level

_POINTS = 400
_NAMED = 8
_SCORES = {
    "test": "Size of z, on all samples",
    "sets": "Size of the NES, on all samples",
    "rank": "Mean rank over the runs\n(higher up is better)",
    "statistic": "Mean size of the test statistic",
}


@styled()
def selection_cut(
    real: NDArray[np.float64],
    band: tuple[NDArray[np.intp], NDArray[np.float64]],
    shuffles: int,
    selected: int,
    fdr: float,
    by: str,
    subtitle: str,
) -> Figure:
    """The features' scores, best first, against the least, median and greatest of the shuffles'."""
    title = "The real outcome against shuffled ones" if shuffles else "The features, best first"
    figure, axes = panel(title, "Place in the list", _SCORES[by], subtitle=subtitle)
    length = len(real)
    places = np.unique(np.append(np.geomspace(1, length, _POINTS).round(), min(max(selected, 1), length)))
    places = places.astype(np.intp)
    real, (at, null) = np.abs(real[places - 1]), band
    (line,) = axes.plot(places, real, color=colour(0), marker="o" * (length < 3), zorder=2.1)
    entries: list[Entry] = [(line, "real outcome")]
    if shuffles:
        axes.fill_between(at, null[0], null[2], color=MUTED, alpha=0.15, linewidth=0)
        (median,) = axes.plot(at, null[1], color=MUTED, linestyle=(0, (1, 1.5)), lw=1.3)
        patch = Patch(color=MUTED, alpha=0.15, lw=0)
        entries.append(((patch, median), f"{counted(shuffles, 'shuffle')}: median, range"))
    if selected:
        inside = places <= selected
        (points,) = axes.plot(places[inside], real[inside], "o", color=colour(1), ms=3.5, mew=0, zorder=2.2)
        cut = axes.axvline(selected + 0.5, color=INK, linewidth=0.9, linestyle=(0, (4, 2)))
        entries += [(points, f"{selected:,} selected"), (cut, f"the cut, at an FDR of {level(fdr)}")]
    axes.set(xscale="log", xlim=(0.9, length * 1.1))
    count_scale(axes.xaxis, length)
    if by == "rank":
        axes.set_yscale("log")
        axes.set_ylim(1.15 * max(real.max(), null.max()), 0.87)
        count_scale(axes.yaxis, axes.get_ylim()[0])
    else:
        axes.set_ylim(bottom=0)
    legend(figure, entries)
    return figure


@styled()
def replication_ranks(table: pd.DataFrame, first: str, second: str, subtitle: str) -> Figure:
    """The rows of `replicate` that both experiments rank, each as its rank in one against the other."""
    x, y = f"Rank in {short(first, 40)}", f"Rank in {short(second, 30)}\n(higher up is better)"
    figure, axes = panel("Ranks in one cohort against the other", x, y, 4.2, subtitle)
    rows = table.dropna(subset="other_rank").astype({"rank": float, "other_rank": float})
    holds = rows["replicated"].fillna(False).to_numpy(bool)
    opposite = ~rows["same_direction"].fillna(True).to_numpy(bool)
    rest = "not replicated" if rows["replicated"].notna().any() else "untested"
    entries: list[Entry] = []
    for chosen, look, label in (
        (holds, {"marker": "o", "color": colour(0), "mew": 0}, "replicated"),
        (~holds & ~opposite, {"marker": "o", "color": MUTED, "mfc": "none", "mew": 0.7}, rest),
        (~holds & opposite, {"marker": "x", "color": colour(1), "mew": 1}, "opposite direction"),
    ):
        if chosen.any():
            points = Line2D(rows["rank"][chosen], rows["other_rank"][chosen], linestyle="")
            points.update(look)
            points.set(markersize=4.5 if len(rows) < 300 else 3, rasterized=len(rows) > 2000)
            entries.append((axes.add_line(points), f"{label} ({chosen.sum():,})"))
    right, bottom = 1.25 * max(rows["rank"].max(), 5), 1.4 * max(rows["other_rank"].max(), 5)
    entries.append((axes.plot([0.8, right], [0.8, right], color=PALE, lw=0.8, zorder=0)[0], "the same rank"))
    axes.set(xscale="log", yscale="log", xlim=(0.8, right), ylim=(bottom, 0.7))
    count_scale(axes.xaxis, right)
    count_scale(axes.yaxis, bottom)
    best = rows[holds].head(_NAMED)
    names = best["label"].fillna(best["feature"]) if "label" in best else best["feature"]
    name_points(axes, zip(names, zip(best["rank"], best["other_rank"], strict=True), strict=True))
    legend(figure, entries)
    return figure
