"""One Kaplan–Meier curve, for the plots that have several."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from steadyrank.measures.prediction.curves import kaplan_meier


def survival_curve(
    axes: Axes, time: NDArray[np.float64], event: NDArray[np.bool_], tick: float, **look: Any
) -> Line2D:
    """The steps, with a mark `tick` points high wherever a sample was censored."""
    times, shares = kaplan_meier(time, event)
    (line,) = axes.step(times, shares, where="post", **look)
    censored = np.unique(time[~event])
    heights = shares[np.searchsorted(times, censored, "right") - 1]
    axes.plot(censored, heights, "|", color=line.get_color(), ms=tick, mew=tick / 6)
    return line
