"""A panel for each feature, of its values against the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from steadyrank.figures.drawing.style import (
    INK,
    MUTED,
    PALE,
    Entry,
    colour,
    fitted,
    jitter,
    legend,
    lines_in,
    short,
    styled,
    titled,
    wrapped,
)
from steadyrank.figures.drawing.survival import survival_curve
from steadyrank.model.outcome import Classes, Number, Outcome, Survival

_SLANT: dict[str, Any] = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"}
_HALVES: dict[str, dict[str, Any]] = {
    "value above the median": {"color": colour(1), "linewidth": 1.4},
    "the other samples": {"color": colour(0), "linewidth": 1.4, "linestyle": (0, (3, 1))},
}


@dataclass(frozen=True, eq=False)
class Panel:
    name: str
    values: NDArray[np.float64]
    """One for each sample of the outcome."""
    facts: str = ""
    ends: tuple[int, int] | None = None
    """For the extreme score: how many of the lowest and of the highest values to fill in."""


@styled()
def by_outcome(panels: Sequence[Panel], outcome: Outcome, title: str, subtitle: str, quantity: str) -> Figure:
    """Strips for classes, a scatter for a number, and for survival the Kaplan–Meier curves of two halves."""
    classes = [short(name, 24) for name in outcome.levels] if isinstance(outcome, Classes) else []
    across = min(len(panels), fitted(4 if len(classes) <= 3 else 2))
    down = -(-len(panels) // across)
    slanted = max(map(len, classes), default=0) * len(classes) * across > fitted(72)
    names = [wrapped(each.name, fitted(76) // across) for each in panels]
    facts = [
        "\n".join(wrapped(line, fitted(92) // across, 2) for line in each.facts.split("\n"))
        for each in panels
    ]
    row = (2.1 if slanted else 1.45) + 0.13 * (lines_in(names) + lines_in(facts)) + 0.6 * (across == 1)
    figure = titled(title, subtitle, 0.3 + row * down)
    for place, (panel, name, fact) in enumerate(zip(panels, names, facts, strict=True), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(name, size=8, pad=6 + 9 * lines_in(facts) * any(facts))
        axes.annotate(fact, (0, 1), (0, 5), "axes fraction", "offset points", size=7, color=MUTED)
        known = np.flatnonzero(~np.isnan(panel.values))
        match outcome:
            case Classes():
                _strips(axes, panel.values[known], outcome.codes[known], panel.ends)
                axes.set_xticks(range(len(classes)), classes, **_SLANT if slanted else {})
                axes.set_xlim(-0.55, len(classes) - 0.45)
            case Number():
                _scatter(axes, outcome.values[known], panel.values[known])
            case Survival():
                _survival(axes, panel.values[known], outcome.time[known], outcome.event[known])
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axes.tick_params(labelsize=7, length=2)
        if not classes and place > len(panels) - across:
            axes.set_xlabel(short(outcome.name, fitted(76) // across), size=8)
    figure.supylabel("Share without the event" if isinstance(outcome, Survival) else quantity, size=9)
    if entries := _key(panels, outcome):
        legend(figure, entries)
    return figure


def _strips(
    axes: Axes, values: NDArray[np.float64], codes: NDArray[np.intp], ends: tuple[int, int] | None
) -> None:
    order = np.argsort(values)
    values, codes, place = values[order], codes[order], np.arange(len(order))
    low, high = ends or (len(order), 0)
    filled = (place < low) | (place >= len(order) - high)
    for code in np.unique(codes):
        members = codes == code
        fills = np.where(filled[members], colour(code), "none").tolist()
        x = code + jitter(members.sum(), 0.56)
        axes.scatter(
            x, values[members], _size(values), fills, ec=colour(code), lw=0.6, rasterized=len(order) > 500
        )
        if ends is None:
            axes.hlines(np.median(values[members]), code - 0.38, code + 0.38, color=INK, linewidth=1.1)
    for inside in {low, len(order) - high} - {0, len(order)}:
        axes.axhline(values[inside - 1 : inside + 1].mean(), color=PALE, linewidth=0.7, zorder=0)


def _scatter(axes: Axes, x: NDArray[np.float64], values: NDArray[np.float64]) -> None:
    axes.scatter(x, values, _size(values), colour(0), alpha=0.7, lw=0, rasterized=len(x) > 500)
    if len(np.unique(x)) > 1:
        span = np.array([x.min(), x.max()])
        axes.plot(span, np.polynomial.Polynomial.fit(x, values, 1)(span), color=INK, linewidth=1.1)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))


def _survival(
    axes: Axes, values: NDArray[np.float64], time: NDArray[np.float64], event: NDArray[np.bool_]
) -> None:
    above = values > (np.median(values) if len(values) else 0)
    for half, look in zip((above, ~above), _HALVES.values(), strict=True):
        if half.any():
            survival_curve(axes, time[half], event[half], 4, **look)
    axes.set_ylim(-0.03, 1.05)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10]))


def _size(values: NDArray[np.float64]) -> int:
    return 13 if len(values) <= 60 else 8 if len(values) <= 150 else 4


def _key(panels: Sequence[Panel], outcome: Outcome) -> list[Entry]:
    if isinstance(outcome, Survival):
        censored = Line2D([], [], color=INK, marker="|", linestyle="")
        return [*((Line2D([], [], **look), half) for half, look in _HALVES.items()), (censored, "censored")]
    if any(each.ends for each in panels):
        filled = Line2D([], [], color=INK, marker="o", linestyle="")
        hollow = Line2D([], [], color=INK, marker="o", linestyle="", mfc="none", mew=0.7)
        return [(filled, "beyond all samples of other classes"), (hollow, "other samples")]
    return [
        (Line2D([], [], color=INK, lw=1.1), "median" if isinstance(outcome, Classes) else "least squares")
    ]
