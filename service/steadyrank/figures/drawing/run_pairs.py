"""Plots of how pairs of runs agree."""

import os
from collections.abc import Collection, Sequence

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from steadyrank.figures.drawing.curves import Tables, numbered
from steadyrank.figures.drawing.style import (
    FAINT,
    INK,
    Entry,
    colour,
    fitted,
    is_narrow,
    legend,
    marker,
    short,
    styled,
    titled,
    wrapped,
)

_NAMED_RUNS = 50


@styled()
def distance_map(
    distances: pd.DataFrame,
    k: int,
    quantity: str,
    runs: int,
    outliers: Collection[str] = (),
    subtitle: str = "",
) -> Figure:
    """`distances` as a heat map, like runs side by side. The table may hold only some of the `runs`."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    codes, names = pd.factorize(pd.concat([distances["run_a"], distances["run_b"]]))
    first, second = codes.reshape(2, -1)
    matrix = np.zeros((len(names), len(names)))
    matrix[first, second] = matrix[second, first] = distances["distance"]
    order = hierarchy.leaves_list(hierarchy.linkage(squareform(matrix), "average", optimal_ordering=True))
    np.fill_diagonal(matrix, np.nan)

    figure = titled(f"Distances between runs at k = {k:,}", subtitle, 3.9 if is_narrow() else 5.3)
    figure.set_layout_engine("compressed")
    axes = figure.add_subplot()
    shades = matplotlib.colormaps["viridis"].with_extremes(bad=FAINT)
    lowest, highest = float(np.nanmin(matrix)), float(np.nanmax(matrix))
    if highest - lowest < 1e-9:
        lowest, highest = 0, max(highest, 1)
    image = axes.imshow(matrix[np.ix_(order, order)], shades, vmin=lowest, vmax=highest, interpolation="none")
    bar = figure.colorbar(
        image,
        label=f"{quantity}\n(darker is more alike)",
        aspect=32,
        pad=0.03,
        location="bottom" if is_narrow() else "right",
    )
    bar.ax.spines[:].set_visible(False)

    most = 18 if is_narrow() else _NAMED_RUNS
    named = {at: name for at, name in enumerate(names[order]) if len(names) <= most or name in outliers}
    if len(names) > most:  # Outliers cluster together, where their names would overprint.
        named = dict({at * most // len(names) // 2: (at, name) for at, name in named.items()}.values())
    labels = _telling(list(named.values()), fitted(22))
    size = 8 if len(names) <= 25 else 6
    axes.set_yticks(list(named), labels, size=size)
    axes.set_xticks(list(named), labels, size=size, rotation=90)
    for ticks in (axes.get_xticklabels(), axes.get_yticklabels()):
        for label, name in zip(ticks, named.values(), strict=True):
            label.set(
                color=colour(1) if name in outliers else INK, weight="bold" if name in outliers else "normal"
            )
    shown = f"{runs:,} runs" if len(names) == runs else f"{len(names):,} of the {runs:,} runs"
    axes.set_xlabel(
        wrapped(
            f"{shown}, ordered by clustering" + "; outliers are named in bold" * bool(outliers), fitted(72)
        )
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _telling(names: list[str], most: int) -> list[str]:
    """Names that are too long first lose the start that they share, and then the end."""
    if len(names) < 2 or max(map(len, names)) <= most:
        return [short(name, most) for name in names]
    start = max(0, _shared(names) - most // 4)
    end = max(0, _shared([name[start:][::-1] for name in names]) - most // 4)
    kept = ("…" * bool(start) + name[start : len(name) - end] + "…" * bool(end) for name in names)
    return [short(name, most) for name in kept]


def _shared(texts: list[str]) -> int:
    return len(os.path.commonprefix(texts))  # noqa: RUF071 (letters are meant)


@styled()
def agreement_intervals(
    tables: Tables, k: int | None, subtitle: str = "", order: Sequence[str] = ()
) -> Figure:
    """Each experiment's `agreement` at one k, or of whole lists. The distances get an axis of their own."""
    measures = pd.concat(tables.values()).dropna(subset="value")["measure"].unique().tolist()
    groups = {
        "Similarity (right is more stable)": [each for each in measures if not each.startswith("canberra")],
        "Distance (left is more stable)": [each for each in measures if each.startswith("canberra")],
    }
    groups = {label: group for label, group in groups.items() if group}
    row = min(0.12 + 0.08 * len(tables), 0.48)  # It must fit on a page.
    title = "Agreement of the " + ("whole lists" if k is None else f"top {k:,} features")
    figure = titled(title, subtitle, 0.3 + 0.55 * len(groups) + row * len(measures))
    panels = figure.subplots(
        len(groups), squeeze=False, height_ratios=[len(each) for each in groups.values()]
    )
    for axes, (label, group) in zip(panels[:, 0], groups.items(), strict=True):
        for place, (index, (_, table)) in enumerate(numbered(tables, order)):
            rows = table.set_index("measure").reindex(group)
            y = np.arange(len(group)) + 0.7 * ((place + 0.5) / len(tables) - 0.5)
            axes.hlines(y, rows["ci_low"], rows["ci_high"], color=colour(index), linewidth=1.3)
            axes.plot(rows["value"], y, marker(index), color=colour(index))
        axes.set_yticks(range(len(group)), group)
        axes.set(xlabel=label, ylim=(len(group) - 0.4, -0.6))
        axes.set_xlim(min(0, axes.dataLim.xmin) - 0.02, max(1, axes.dataLim.xmax) + 0.02)
        axes.grid()
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    entries: list[Entry] = [
        (Line2D([], [], color=colour(index), marker=marker(index), linestyle=""), wrapped(name))
        for index, (name, _) in numbered(tables, order)
    ]
    legend(figure, [*entries, (Line2D([], [], color=INK, linewidth=1.3), "95% interval")])
    return figure
