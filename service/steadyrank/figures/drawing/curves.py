"""Curves over the list length k, and over the number of runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from steadyrank.figures.drawing.style import (
    INK,
    MUTED,
    ROUND,
    Entry,
    colour,
    count_scale,
    fitted,
    legend,
    marker,
    panel,
    styled,
    wrapped,
)

Tables = Mapping[str, pd.DataFrame]
"""One result table for each experiment, by name."""

DISTANCE = "Normalised Canberra distance"
_LENGTH = "List length k"
_MODULES: dict[str, Any] = {"linestyle": (0, (4, 1.5)), "linewidth": 1.4}
_SHUFFLED: dict[str, Any] = {"linestyle": (0, (1, 1.5)), "linewidth": 1.3}
_RANDOM: dict[str, Any] = {"linestyle": (0, (6, 2, 1, 2)), "linewidth": 0.9}


@styled()
def stability_curve(
    tables: Tables,
    corrected: Tables | None = None,
    baselines: Tables | None = None,
    subtitle: str = "",
    order: Sequence[str] = (),
) -> Figure:
    """Each experiment's `stability` with its band; also with modules, and on shuffled outcomes, if given.

    Where a universe is unknown, nothing can be normalised, and the plain distance is drawn.
    """
    normalised = all(table["canberra_norm"].notna().any() for table in tables.values())
    column, quantity = ("canberra_norm", DISTANCE) if normalised else ("canberra", "Mean Canberra distance")
    figure, axes = panel(
        "Stability of the top k features", _LENGTH, f"{quantity}\n(lower is more stable)", subtitle=subtitle
    )
    entries: list[Entry] = []
    kinds: dict[str, Artist | tuple[Artist, ...]] = {}
    key_colour = _key_colour(tables, order)
    for index, (name, table) in numbered(tables, order):
        entries.append((_curve(axes, table["k"], table[column], index, len(tables)), wrapped(name)))
        if normalised and _band(axes, table, "k", colour(index)):
            kinds["95% interval"] = Patch(color=key_colour, alpha=0.18, linewidth=0)
        if corrected and name in corrected:
            axes.plot(corrected[name]["k"], corrected[name][column], color=colour(index), **_MODULES)
            kinds["swaps within modules discounted"] = Line2D([], [], color=key_colour, **_MODULES)
        if normalised and baselines and name in baselines:
            null, tint = baselines[name], MUTED if len(tables) == 1 else colour(index)
            _band(axes, null, "k", tint, ("null_low", "null_high"), alpha=0.11)
            axes.plot(null["k"], null["null_median"], color=tint, **_SHUFFLED)
            key = Patch(color=MUTED, alpha=0.11, linewidth=0), Line2D([], [], color=MUTED, **_SHUFFLED)
            kinds["shuffled outcomes: median, range"] = key
    if normalised:
        kinds["random lists"] = _no_information(axes)
    axes.set_ylim(bottom=-0.015 * axes.get_ylim()[1])  # A curve at 0 stays clear of the axis.
    _length_axis(axes, tables)
    legend(figure, [*entries, *((handle, label) for label, handle in kinds.items())])
    return figure


@styled()
def union_curve(
    tables: Tables, universes: Mapping[str, int | None], subtitle: str = "", order: Sequence[str] = ()
) -> Figure:
    """The features in any run's top k, from `stability`, between those of identical and of random lists."""
    y = "Features in any run's top k\n(fewer is more stable)"
    figure, axes = panel("Union of the top-k lists", _LENGTH, y, subtitle=subtitle)
    entries: list[Entry] = []
    alike = len({(universes.get(name), table["runs"].max()) for name, table in tables.items()}) == 1
    for index, (name, table) in numbered(tables, order):
        entries.append((_curve(axes, table["k"], table["union"], index, len(tables)), wrapped(name)))
        if p := universes.get(name):
            by_chance = p * (1 - (1 - table["k"] / p) ** table["runs"])
            axes.plot(table["k"], by_chance, color=MUTED if alike else colour(index), **_RANDOM)
    if any(universes.values()):
        entries.append((Line2D([], [], color=MUTED, **_RANDOM), "random lists"))
    ends = _length_axis(axes, tables)
    entries.append((axes.plot(ends, ends, color=MUTED, linewidth=0.7)[0], "identical lists"))
    axes.set_yscale("log")
    count_scale(axes.yaxis, axes.get_ylim()[1])
    legend(figure, entries)
    return figure


@styled()
def convergence_curve(tables: Tables, k: int, subtitle: str = "", order: Sequence[str] = ()) -> Figure:
    """Each experiment's `convergence`: the estimate and its band as the runs came in."""
    y = f"{DISTANCE}\n(lower is more stable)"
    figure, axes = panel(f"The estimate at k = {k:,} as runs are added", "Runs", y, 3.2, subtitle)
    entries: list[Entry] = []
    for index, (name, table) in numbered(tables, order):
        entries.append(
            (_curve(axes, table["runs"], table["canberra_norm"], index, len(tables)), wrapped(name))
        )
        _band(axes, table, "runs", colour(index))
    every = pd.concat(tables.values())
    if every["ci_low"].notna().any():
        key = Patch(color=_key_colour(tables, order), alpha=0.18, lw=0)
        entries.append((key, "95% interval"))
    # The first few intervals are so wide that they would flatten the rest.
    later = every[every["runs"] >= min(6, every["runs"].max())]
    shown = pd.concat([every["canberra_norm"], later["ci_low"], later["ci_high"]])
    margin = max(0.15 * (shown.max() - shown.min()), 0.01)
    axes.set_ylim(max(-0.1 * margin, shown.min() - margin), shown.max() + margin)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.margins(x=0.01)
    legend(figure, entries)
    return figure


@styled()
def accuracy_path(
    tables: Tables, quantity: str, as_percent: bool, subtitle: str = "", order: Sequence[str] = ()
) -> Figure:
    """Each experiment's `accuracy`: test error against stability, a point for each k.

    Of many points, only the ends and the round k get a large marker, an interval and a label.
    """
    x, y = f"{DISTANCE} (left is more stable)", f"{quantity}\n(held out; lower is better)"
    figure, axes = panel("Accuracy against stability, labelled by list length k", x, y, 4.0, subtitle)
    entries: list[Entry] = []
    marked = []
    for index, (name, whole) in numbered(tables, order):
        table, tint = whole.dropna(subset=["canberra_norm", "error"]), colour(index)
        axes.plot(table["canberra_norm"], table["error"], ".-", color=tint, alpha=0.55, lw=0.8, ms=3.5)
        inner = table["k"].between(table["k"].min(), table["k"].max(), inclusive="neither")
        rows = table.assign(tint=tint, inner=inner)[~inner | table["k"].isin(ROUND) | (len(table) <= 12)]
        axes.vlines(rows["canberra_norm"], rows["ci_low"], rows["ci_high"], color=tint, alpha=0.25, lw=0.9)
        look: dict[str, Any] = {"color": tint, "ms": 6.5, "mec": "white", "mew": 0.6, "zorder": 3}
        (points,) = axes.plot(rows["canberra_norm"], rows["error"], marker(index), **look)
        entries.append((points, wrapped(name)))
        marked.append(rows)
    if any(rows["ci_low"].notna().any() for rows in marked):
        bar = Line2D([], [], color=INK, alpha=0.3, marker="|", markersize=9, linestyle="")
        entries.append((bar, "95% interval of the error"))
    chances = {name: table["chance"].max() for name, table in tables.items() if table["chance"].notna().any()}
    alike = len(set(chances.values())) == 1
    for index, (name, _) in numbered(tables, order):
        if name in chances:
            axes.axhline(chances[name], color=MUTED if alike else colour(index), **_RANDOM)
    if chances:
        entries.append((Line2D([], [], color=MUTED, **_RANDOM), "chance"))
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(fitted(9), steps=[1, 2, 5, 10]))
    top = max(axes.get_ylim()[1], 0.05, *(1.08 * each for each in chances.values()))
    axes.set_ylim(-0.03 * top, top)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    if as_percent:
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    _label_lengths(axes, pd.concat(marked).sort_values("inner", kind="stable"))
    legend(figure, entries)
    return figure


def numbered(tables: Tables, order: Sequence[str]) -> list[tuple[int, tuple[str, pd.DataFrame]]]:
    """Each with its place in `order`, so that an experiment looks the same in all plots of a page."""
    names = [*order, *tables]
    return [(names.index(name), (name, table)) for name, table in tables.items()]


def _key_colour(tables: Tables, order: Sequence[str]) -> str:
    return colour(numbered(tables, order)[0][0]) if len(tables) == 1 else INK


def _label_lengths(axes: Axes, points: pd.DataFrame) -> None:
    """Write k above each point that has room for it, in the order given."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    places = ((points[["canberra_norm", "error"]] - [left, bottom]) / [right - left, top - bottom]).to_numpy()
    taken: list[tuple[float, float]] = []
    for (across, up), (k, x, y, tint) in zip(
        places, points[["k", "canberra_norm", "error", "tint"]].itertuples(index=False), strict=True
    ):
        under_a_marker = any(abs(across - a) < 0.03 and 0.012 < b - up < 0.075 for a, b in places)
        if not under_a_marker and all(
            abs(across - a) > 1 / fitted(16) or abs(up - b) > 0.06 for a, b in taken
        ):
            taken.append((across, up))
            axes.annotate(
                f"{k:,}",
                (x, y),
                (0, 6),
                textcoords="offset points",
                ha="center",
                size=7.5,
                color=tint,
                zorder=4,
            )


def _curve(axes: Axes, x: pd.Series, y: pd.Series, index: int, among: int) -> Line2D:
    """Markers tell several curves apart without colour, and show a curve of few points."""
    few = y.count() <= 12
    return axes.plot(
        x,
        y,
        color=colour(index),
        marker=marker(index) if few or among > 1 else "",
        markevery=None if few else (0.025 * (index % 4), 0.1),
        markeredgecolor="white",
        markeredgewidth=0.5,
        markersize=5.5,
        zorder=3,
    )[0]


def _band(
    axes: Axes,
    table: pd.DataFrame,
    x: str,
    tint: str,
    ends: tuple[str, str] = ("ci_low", "ci_high"),
    alpha: float = 0.18,
) -> bool:
    """Shade between two columns, on the rows that have them, and say whether any does."""
    rows = table.dropna(subset=list(ends))
    if len(rows) == 1:
        axes.vlines(rows[x], rows[ends[0]], rows[ends[1]], color=tint, alpha=alpha, linewidth=7)
    elif len(rows):
        axes.fill_between(rows[x], rows[ends[0]], rows[ends[1]], color=tint, alpha=alpha, linewidth=0)
    return len(rows) > 0


def _no_information(axes: Axes) -> Line2D:
    axes.set_ylim(top=min(max(1.06, axes.dataLim.ymax + 0.02), 1.6))
    return axes.axhline(1, color=MUTED, **_RANDOM)


def _length_axis(axes: Axes, tables: Tables) -> tuple[int, int]:
    lengths = pd.concat(table["k"] for table in tables.values())
    first, last = int(lengths.min()), int(lengths.max())
    axes.set_xscale("log")
    axes.set_xlim(first / 1.08, last * 1.08)
    count_scale(axes.xaxis, last)
    if last < 5 * first:
        axes.set_xticks(sorted({first, round((first * last) ** 0.5), last}))
    return first, last
