"""The three pictures that open a paper: the samples' PCA, a volcano plot and a heat map."""

from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from steadyrank.figures.drawing.style import (
    COLOURS,
    FAINT,
    PALE,
    Entry,
    colour,
    fitted,
    is_narrow,
    legend,
    marker,
    name_points,
    panel,
    short,
    styled,
    titled,
    wrapped,
)
from steadyrank.measures.components import Components

Numbers = NDArray[np.float64]
_SHADES = ("Greys", "Purples", "YlOrBr")
"""One for each covariate, so that none is taken for a class."""
_MOST_SD = 2.5


@dataclass(frozen=True, eq=False)
class Trait:
    """The outcome or a covariate of each sample: a number, or the place of its level."""

    name: str
    values: Numbers
    levels: Sequence[str] = ()
    """Empty for a number."""
    is_outcome: bool = False

    @property
    def has_key(self) -> bool:
        """More levels than there are colours are only told apart, and not named."""
        return len(self.levels) <= len(COLOURS)

    def colours(self, at: int) -> Numbers:
        """A row of red, green, blue and opacity for each sample. `at` is its place among the traits."""
        if not self.has_key:
            return np.asarray(matplotlib.colormaps["tab20"](self.values.astype(np.intp) % 20))
        if self.is_outcome and self.levels:
            return to_rgba_array(COLOURS)[self.values.astype(np.intp)]
        places = (self.values - self.values.min()) / (np.ptp(self.values) or 1)
        if self.is_outcome:
            return np.asarray(matplotlib.colormaps["viridis"](0.9 * places))
        return np.asarray(matplotlib.colormaps[_SHADES[(at - 1) % len(_SHADES)]](0.35 + 0.6 * places))

    def key(self, at: int) -> list[tuple[int, Numbers, str]]:
        """The place, colour and words of each level, or of a number's two ends."""
        name, colours = short(self.name, 20), self.colours(at)
        if not self.levels:
            ends = self.values.argmin(), self.values.argmax()
            return [(0, colours[each], f"{name} {self.values[each]:.3g}") for each in ends]
        codes, first = np.unique(self.values.astype(np.intp), return_index=True)
        return [
            (code, colours[sample], f"{name}: " * (not self.is_outcome) + short(self.levels[code], 24))
            for code, sample in zip(codes.tolist(), first, strict=True)
            if self.has_key
        ]


@styled()
def components(found: Components, traits: Sequence[Trait], subtitle: str) -> Figure:
    """The same points in a panel for each trait."""
    across = 1 if len(traits) == 1 else 2
    down = -(-len(traits) // across)
    row = (2.96 if is_narrow() else 3.7) / (1.7 if across > 1 and is_narrow() else 1.25 if down > 1 else 1)
    figure = titled("The samples' principal components", subtitle, row * down)
    x, y = (f"PC{at + 1} ({share:.0%} of the variance)" for at, share in enumerate(found.shares))
    size = 26 if found.scores.shape[1] <= 60 else 12 if found.scores.shape[1] <= 300 else 4
    entries: list[Entry] = []
    for at, trait in enumerate(traits):
        axes, colours = figure.add_subplot(down, across, at + 1), trait.colours(at)
        shapes = trait.values if trait.levels and trait.has_key else np.zeros(len(colours))
        for shape in np.unique(shapes):
            own = shapes == shape
            points = axes.scatter(
                found.scores[0, own],
                found.scores[1, own],
                size / across**0.7,
                colours[own],
                marker=marker(int(shape)),
                lw=0,
            )
            points.set_rasterized(len(own) > 2000)
        if across > 1:
            axes.set_title(short(trait.name, fitted(36)), size=8, pad=3)
        axes.tick_params(labelsize=7, length=2)
        axes.set_xlabel(x if across == 1 or not is_narrow() else x.replace(" of the variance", ""), size=8)
        axes.set_ylabel(y if across == 1 or not is_narrow() else y.replace(" of the variance", ""), size=8)
        entries += [
            (Line2D([], [], color=tuple(tint), marker=marker(code), linestyle=""), words)
            for code, tint, words in trait.key(at)
        ]
    if entries:
        legend(figure, entries)
    return figure


@styled()
def volcano(
    effects: Numbers,
    p_values: Numbers,
    signs: Numbers,
    sides: Sequence[str],
    named: Sequence[tuple[str, int]],
    quantity: str,
    subtitle: str,
) -> Figure:
    """`signs` are 0 for a feature that is not selected. `named` has the names to write, with their places."""
    figure, axes = panel("Effects against p-values", quantity, "−log₁₀ p", subtitle=subtitle)
    heights = -np.log10(np.maximum(p_values, np.finfo(float).tiny))
    entries: list[Entry] = []
    for sign, tint, words in ((0, PALE, "not selected"), (-1, colour(0), sides[0]), (1, colour(1), sides[1])):
        if number := np.count_nonzero(own := signs == sign):
            size = 2.6 if len(effects) > 500 else 4
            axes.plot(effects[own], heights[own], "o", color=tint, ms=size, mew=0, rasterized=number > 500)
            key = Line2D([], [], color=tint, marker="o", linestyle="")
            entries.append((key, f"{wrapped(words, fitted(70), 2)} ({number:,})"))
    edge = 1.25 * (np.abs(effects).max() or 1)
    axes.set(xlim=(-edge, edge), ylim=(0, 1.1 * max(heights.max(), 2)))
    name_points(axes, [(name, (effects[at], heights[at])) for name, at in named])
    legend(figure, entries)
    return figure


@styled()
def heat_map(
    values: Numbers, names: Sequence[str], traits: Sequence[Trait], title: str, subtitle: str
) -> Figure:
    """Standardised values with features in rows, under a bar for each trait."""
    rows = len(names) + len(traits)
    figure = titled(title, subtitle, 0.5 + 0.5 * is_narrow() + 0.125 * max(rows, 10))
    bars, cells = figure.subplots(2, sharex=True, height_ratios=(len(traits), len(names)))
    bars.imshow([each.colours(at) for at, each in enumerate(traits)], aspect="auto", interpolation="none")
    shades = matplotlib.colormaps["RdBu_r"].with_extremes(bad=FAINT)
    image = cells.imshow(values, shades, vmin=-_MOST_SD, vmax=_MOST_SD, aspect="auto", interpolation="none")
    _name_rows(bars, [each.name for each in traits])
    _name_rows(cells, names)
    scale = figure.colorbar(
        image,
        ax=[bars, cells],
        location="bottom" if is_narrow() else "right",
        aspect=30,
        pad=0.015,
        ticks=ticker.MultipleLocator(1),
    )
    scale.set_label("SD from the feature's mean", size=8)
    scale.ax.spines[:].set_visible(False)
    entries: list[Entry] = [
        (Patch(color=tuple(tint)), words) for at, each in enumerate(traits) for _, tint, words in each.key(at)
    ]
    entries += [(Patch(color=FAINT), "no value")] * bool(np.isnan(values).any())
    if entries:
        legend(figure, entries)
    return figure


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [short(name, fitted(36)) for name in names], size=7)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
