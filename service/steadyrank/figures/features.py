"""Plots with a row or a panel for each feature."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from steadyrank.figures.style import (
    INK,
    MUTED,
    WIDTH,
    colour,
    count_scale,
    legend,
    lines_in,
    short,
    styled,
    wrapped,
)
from steadyrank.figures.wording import percent

_RANGE = "#b4bdc8"
_SLANT: dict[str, Any] = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"}
_GOLDEN = (5**0.5 - 1) / 2


@styled()
def rank_ranges(consensus: pd.DataFrame, k: int) -> Figure:
    """The rows of `consensus`: each feature's best and worst rank, and how often it is in the top k."""
    rows, labels = np.arange(len(consensus)), [wrapped(name, 32, 2) for name in consensus["feature"]]
    figure = Figure(figsize=(WIDTH, 1.25 + (0.04 + 0.13 * lines_in(labels)) * max(len(rows), 4)))
    ranks, shares = figure.subplots(1, 2, sharey=True, width_ratios=(3.4, 1))
    edge = 1.3 * max(k, consensus["worst"].max())
    ranks.hlines(rows, consensus["best"], consensus["worst"], color=_RANGE, linewidth=2.2, capstyle="round")
    entries: list[tuple[Artist, str]] = [(Line2D([], [], color=_RANGE, lw=2.2), "best to worst rank")]
    unranked = ((consensus["worst"] <= k) & (consensus["frequency"] < 1)).to_numpy()
    if unranked.any():
        ranks.hlines(rows[unranked], consensus["worst"][unranked], edge, color=_RANGE, lw=1, linestyle=":")
        (arrows,) = ranks.plot(np.full(unranked.sum(), edge), rows[unranked], ">", color=_RANGE)
        entries.append((arrows, "unranked in some runs"))
    entries.append((ranks.axvline(k, color=MUTED, linewidth=0.8, linestyle=(0, (4, 2))), f"k = {k:,}"))
    up = consensus["share_up"].to_numpy(float, na_value=np.nan)
    for chosen, shape, tint, label in (
        (up > 0.5, "^", colour(1), "mean rank in top k, effect up"),
        (up < 0.5, "v", colour(0), "mean rank in top k, effect down"),
        (np.isnan(up) | (up == 0.5), "o", INK, "mean rank in top k"),
    ):
        if chosen.any():
            (points,) = ranks.plot(consensus["position"][chosen], rows[chosen], shape, color=tint, ms=5)
            entries.append((points, label))
    ranks.set(title="Ranks of the consensus features", xlabel="Rank (a shorter bar is more stable)")
    ranks.set(xscale="log", xlim=(0.88, edge * 1.12), ylim=(len(rows) - 0.4, -0.7))
    count_scale(ranks.xaxis, edge**1.3)
    ranks.set_yticks(rows, labels)
    ranks.grid(axis="x")

    bars = shares.barh(rows, consensus["frequency"], 0.62, color=_RANGE)
    shares.bar_label(bars, [percent(share) for share in consensus["frequency"]], padding=3, size=7)
    shares.set(xlabel=f"Runs with it\nin the top {k:,}", xlim=(0, 1.35), xticks=[])
    shares.spines["bottom"].set_visible(False)
    for axes in (ranks, shares):
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    legend(figure, entries)
    return figure


@styled()
def extreme_strips(extreme: pd.DataFrame, values: pd.DataFrame, classes: pd.Series) -> Figure:
    """The rows of `extreme`, each as its values by class, with the one-class runs at its ends filled in.

    `values` has a row for each of those features, by name, and a column for each entry of `classes`.
    """
    names = sorted(set(classes))
    across = min(len(extreme), 4 if len(names) <= 3 else 2)
    down = -(-len(extreme) // across)
    labels = [short(name, 24) for name in names]
    slanted = max(map(len, labels)) * len(names) * across > 72
    figure = Figure(figsize=(WIDTH, 0.45 + (2.4 if slanted else 1.75) * down))
    figure.suptitle(
        "Features whose extreme values belong to one class", x=0.012, ha="left", size=10, weight="bold"
    )
    figure.supylabel("Value", size=9)
    for place, row in enumerate(extreme.to_dict("records"), start=1):
        axes = figure.add_subplot(down, across, place)
        measured = values.loc[row["feature"]].to_numpy(float)
        _strips(axes, measured, classes.map(names.index).to_numpy(int), row["low_count"], row["high_count"])
        axes.set_title(wrapped(row["feature"], 72 // across), size=8, pad=15)
        facts = f"score {row['score']}, p_class {row['p_class']:.2g}"
        axes.annotate(facts, (0, 1), (0, 5), "axes fraction", "offset points", size=7, color=MUTED)
        axes.set_xticks(range(len(names)), labels, size=7, **_SLANT if slanted else {})
        axes.set_xlim(-0.55, len(names) - 0.45)
    filled = Line2D([], [], color=INK, marker="o", linestyle="")
    hollow = Line2D([], [], color=INK, marker="o", linestyle="", markerfacecolor="none", markeredgewidth=0.7)
    legend(figure, [(filled, "beyond all samples of other classes"), (hollow, "other samples")])
    return figure


def _strips(axes: Axes, values: np.ndarray, classes: np.ndarray, low: int, high: int) -> None:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values, classes, place = values[order], classes[order], np.arange(len(order))
    extreme = (place < low) | (place >= len(order) - high)
    size = 13 if len(order) <= 150 else 4
    for index in np.unique(classes):
        members = classes == index
        # Neighbours in value land far apart, and the same data always gives the same picture.
        x = index + 0.56 * ((0.5 + np.arange(members.sum()) * _GOLDEN) % 1 - 0.5)
        fills = np.where(extreme[members], colour(index), "none").tolist()
        axes.scatter(x, values[members], size, fills, ec=colour(index), lw=0.6, rasterized=len(order) > 500)
    for inside in {low, len(order) - high} - {0, len(order)}:
        axes.axhline(values[inside - 1 : inside + 1].mean(), color=_RANGE, linewidth=0.7, zorder=0)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.tick_params(labelsize=7, length=2)
