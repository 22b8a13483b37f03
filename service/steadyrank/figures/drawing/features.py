"""Plots with a row for each feature, or for each experiment that ranks one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from steadyrank.figures.drawing.style import (
    INK,
    MUTED,
    PALE,
    Entry,
    colour,
    count_scale,
    fitted,
    is_narrow,
    jitter,
    legend,
    lines_in,
    styled,
    titled,
    wrapped,
)
from steadyrank.figures.wording import feature_names
from steadyrank.wording import percent


@styled()
def rank_ranges(
    consensus: pd.DataFrame, k: int, up: str = "effect up", down: str = "effect down", subtitle: str = ""
) -> Figure:
    """The rows of `consensus`: each feature's best and worst rank, and how often it is in the top k."""
    rows, labels = (
        np.arange(len(consensus)),
        [wrapped(name, fitted(32), 2) for name in feature_names(consensus)],
    )
    height = 1.05 + (0.04 + 0.13 * lines_in(labels)) * max(len(rows), 4)
    figure = titled("Ranks of the consensus features", subtitle, height)
    ranks, shares = figure.subplots(1, 2, sharey=True, width_ratios=(2.4 if is_narrow() else 3.4, 1))
    edge = 1.3 * max(k, consensus["worst"].max())
    ranks.hlines(rows, consensus["best"], consensus["worst"], color=PALE, linewidth=2.2, capstyle="round")
    entries: list[Entry] = [(Line2D([], [], color=PALE, lw=2.2), "best to worst rank")]
    unranked = ((consensus["worst"] <= k) & (consensus["frequency"] < 1)).to_numpy()
    if unranked.any():
        ranks.hlines(rows[unranked], consensus["worst"][unranked], edge, color=PALE, lw=1, linestyle=":")
        (arrows,) = ranks.plot(np.full(unranked.sum(), edge), rows[unranked], ">", color=PALE)
        entries.append((arrows, "unranked in some runs"))
    entries.append((ranks.axvline(k, color=MUTED, linewidth=0.8, linestyle=(0, (4, 2))), f"k = {k:,}"))
    share_up = consensus["share_up"].to_numpy(float, na_value=np.nan)
    for chosen, shape, tint, label in (
        (share_up > 0.5, "^", colour(1), wrapped(f"mean rank in top k; {up}", 44)),
        (share_up < 0.5, "v", colour(0), wrapped(f"mean rank in top k; {down}", 44)),
        (np.isnan(share_up) | (share_up == 0.5), "o", INK, "mean rank in top k"),
    ):
        if chosen.any():
            (points,) = ranks.plot(consensus["position"][chosen], rows[chosen], shape, color=tint, ms=5)
            entries.append((points, label))
    ranks.set_xlabel(
        "Rank\n(a shorter bar is more stable)" if not is_narrow() else "Rank (a shorter\nbar is more stable)"
    )
    ranks.set(xscale="log", xlim=(0.88, edge * 1.12), ylim=(len(rows) - 0.4, -0.7))
    count_scale(ranks.xaxis, edge ** (2 if is_narrow() else 1.3))
    ranks.set_yticks(rows, labels)
    ranks.grid(axis="x")

    bars = shares.barh(rows, consensus["frequency"], 0.62, color=PALE)
    shares.bar_label(bars, [percent(share) for share in consensus["frequency"]], padding=3, size=7)
    shares.set(xlabel=f"Runs with it\nin top {k:,}", xlim=(0, 2.2 if is_narrow() else 1.35), xticks=[])
    shares.spines["bottom"].set_visible(False)
    for axes in (ranks, shares):
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    legend(figure, entries)
    return figure


@styled()
def rank_strips(ranks: Mapping[str, NDArray[np.float64]], feature: str) -> Figure:
    """One feature's rank in each run, a row for each experiment. NaN stands for a run that leaves it out."""
    labels = [wrapped(name, fitted(30), 2) for name in ranks]
    figure = titled(
        f"Ranks of {wrapped(feature, 60, 1)}", "", 0.8 + (0.2 + 0.13 * lines_in(labels)) * len(ranks)
    )
    axes = figure.add_subplot(xlabel="Rank in each run (1 is best)", xscale="log")
    edge = 1.6 * np.nanmax([10, *np.concatenate(list(ranks.values()))])
    entries: list[Entry] = [
        (Line2D([], [], color=colour(0), marker="o", alpha=0.5, mew=0, linestyle=""), "a run"),
        (Line2D([], [], color=INK, marker="|", ms=11, mew=1.6, linestyle=""), "median"),
    ]
    for row, found in enumerate(ranks.values()):
        y, ranked = row + jitter(len(found), 0.55), ~np.isnan(found)
        axes.plot(found[ranked], y[ranked], "o", color=colour(0), alpha=0.5, mew=0, rasterized=len(y) > 500)
        axes.plot(np.full((~ranked).sum(), edge), y[~ranked], ">", color=PALE, rasterized=len(y) > 500)
        if np.isfinite(median := np.median(np.where(ranked, found, np.inf))):
            axes.vlines(median, row - 0.36, row + 0.36, color=INK, linewidth=1.6, zorder=3)
    if any(np.isnan(found).any() for found in ranks.values()):
        entries.append((Line2D([], [], color=PALE, marker=">", linestyle=""), "unranked"))
    axes.set(xlim=(0.85, edge * 1.2), ylim=(len(ranks) - 0.45, -0.55))
    count_scale(axes.xaxis, edge**1.3)
    axes.set_yticks(range(len(ranks)), labels)
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    legend(figure, entries)
    return figure
