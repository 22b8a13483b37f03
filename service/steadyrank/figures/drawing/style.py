"""The look that all plots share, and saving them.

No plot goes through pyplot. matplotlib's settings are global, so one thread draws or saves at a time.
"""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from numpy.typing import NDArray

from steadyrank import notes

Entry = tuple[Artist | tuple[Artist, ...], str]
"""One key of a legend, with its label."""

INK, MUTED, PALE, FAINT = "#1c2430", "#5f6b7a", "#b4bdc8", "#e6e9ed"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. Shapes repeat them.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
ROUND = [step * 10**power for power in range(7) for step in (1, 2, 5)]

_PAGE_INCHES = 6.7  # The 170 mm of a journal's full page.
_PHONE_INCHES = 3.6
_GOLDEN = (5**0.5 - 1) / 2
_inches = ContextVar("inches", default=_PAGE_INCHES)

_SETTINGS: dict[str, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.labelpad": 6,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 9,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.7,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 2.6,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "steadyrank",
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_drawing = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Draw in this style, whatever the user's matplotlibrc says. It also decorates a function."""
    with _drawing, matplotlib.style.context(["default", _SETTINGS]):
        yield


@contextmanager
def on_a_phone() -> Iterator[None]:
    """Lay figures out for a narrow screen, on which a page-wide one would shrink past reading."""
    token = _inches.set(_PHONE_INCHES)
    try:
        yield
    finally:
        _inches.reset(token)


def fitted(on_a_page: int) -> int:
    """How many fit across the figure, of things such as letters, if so many fit across a page."""
    return max(1, int(on_a_page * _inches.get() / _PAGE_INCHES))


def is_narrow() -> bool:
    return _inches.get() < _PAGE_INCHES


@styled()
def saved(figure: Figure, format: str) -> bytes:
    """The figure as "png", "svg" or "pdf". The same figure gives the same bytes."""
    file = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from font")
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            with matplotlib.rc_context({"figure.constrained_layout.use": False}):
                figure.set_layout_engine(None)  # With one, savefig would draw everything twice.
        figure.savefig(file, format=format, metadata=_UNDATED.get(format))
    if format != "svg" and any(str(each.message).startswith("Glyph") for each in caught):
        notes.note("The plot's font lacks some letters of the names, which show as boxes. SVG keeps them.")
    return file.getvalue()


def titled(title: str, subtitle: str, height: float) -> Figure:
    """An empty figure, with so many inches of room under its title."""
    heading, lines = (
        textwrap.wrap(title, fitted(74)),
        textwrap.wrap(short(subtitle.strip(), 300), fitted(104)),
    )
    figure = Figure(figsize=(_inches.get(), height + 0.17 * (len(heading) + len(lines))))
    # The layout makes room for one text only, so the subtitle stands in blank lines of the title.
    top = figure.suptitle("\n".join(heading + [" "] * len(lines)), x=0.012, ha="left", size=10, weight="bold")
    under = Annotation(
        "\n".join(lines), (0, 0), xycoords=top, va="bottom", size=8, color=MUTED, linespacing=1.35
    )
    under.set_annotation_clip(False)
    under.set_in_layout(False)
    figure.add_artist(under)
    return figure


def panel(title: str, x: str, y: str, height: float = 3.7, subtitle: str = "") -> tuple[Figure, Axes]:
    """A figure with one pair of axes."""
    figure = titled(title, subtitle, height * (0.8 if is_narrow() else 1))
    axes = figure.add_subplot(xlabel=textwrap.fill(x, fitted(78)), ylabel=y)
    axes.grid(axis="y")
    return figure, axes


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def jitter(count: int, width: float) -> NDArray[np.float64]:
    """Offsets that put neighbours far apart. The same data always gives the same picture."""
    return width * ((0.5 + np.arange(count) * _GOLDEN) % 1 - 0.5)


def short(name: object, most: int) -> str:
    """A long name without its middle."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def wrapped(name: object, width: int = 40, lines: int = 3) -> str:
    """A long name on several lines. Only one that would overfill them loses its middle."""
    return textwrap.fill(short(name, lines * width), width)


def lines_in(labels: Iterable[str]) -> int:
    """The lines of the tallest."""
    return 1 + max(label.count("\n") for label in labels)


def legend(figure: Figure, entries: Sequence[Entry]) -> None:
    """A legend under the plot, where it hides nothing. The figure grows to make room for it."""
    handles, labels = zip(*entries, strict=True)
    widest = max(len(line) for label in labels for line in label.split("\n"))
    columns = min(len(labels), max(1, fitted(105) // (widest + 8)))
    row = 0.06 + 0.13 * lines_in(labels)
    figure.set_figheight(figure.get_figheight() + row * -(-len(labels) // columns))
    drawn = figure.legend(handles, [" "] * len(labels), loc="outside lower center", ncols=columns)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)  # Before 3.10, matplotlib drops an entry that is passed with a leading "_".


def count_scale(axis: Axis, highest: float) -> None:
    """Whole numbers, written out, as the ticks of a logarithmic axis that ends near `highest`."""
    axis.set_major_locator(
        ticker.FixedLocator(ROUND if highest <= (200 if is_narrow() else 5000) else ROUND[::3])
    )
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axis.set_minor_locator(ticker.NullLocator())


def name_points(axes: Axes, points: Iterable[tuple[str, tuple[float, float]]]) -> None:
    """Each name that has room beside those before it. Near the right edge it stands left of its point."""
    to_axes, taken = axes.transScale + axes.transLimits, list[tuple[float, float, float]]()
    for name, point in points:
        (x, y), text = to_axes.transform(point), short(name, 16)
        width = (len(text) + 1) / fitted(95)
        is_left = x + width > 1
        left = x - width * is_left
        if all(left > end or left + width < start or abs(y - other) > 0.05 for start, end, other in taken):
            taken.append((left, left + width, y))
            offset, side = ((-3, 2), "right") if is_left else ((3, 2), "left")
            axes.annotate(text, point, offset, textcoords="offset points", size=7, color=INK, ha=side)
