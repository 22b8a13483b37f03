"""Smooth functions on long stretches of whole numbers, known from a few of their values.

A function that changes on the scale of its argument is close to a polynomial between n and 2n. So the
numbers are cut into panels that double in length, and each long panel is sampled at ten nodes.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

_NODES = 10
_SHORT = 16
_SPOTS = (np.polynomial.legendre.leggauss(_NODES)[0] + 1) / 2


def doubling(length: int) -> list[range]:
    """Panels that cover ``range(length)``: 0 to 15, 16 to 31, 32 to 63, and so on."""
    panels, start = [], 0
    while start < length:
        panels.append(range(start, min(length, max(_SHORT, 2 * start))))
        start = panels[-1].stop
    return panels


def nodes(panel: range) -> NDArray[np.int64]:
    """Where to sample a panel: everywhere in a short one, else next to the Gauss-Legendre points."""
    if len(panel) <= _SHORT:
        return np.array(panel, np.int64)
    return panel.start + (_SPOTS * len(panel)).astype(np.int64)


def fill(values: NDArray[np.float64], panel: range) -> None:
    """Complete the values on a panel from those at its nodes."""
    if len(panel) > _SHORT:
        known = nodes(panel)
        curve = np.polynomial.Chebyshev.fit(known, values[known], _NODES - 1)
        values[panel.start : panel.stop] = curve(np.arange(panel.start, panel.stop))


def summation(length: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Ascending nodes, and weights for them, that stand for a sum over ``range(length)``."""
    every = doubling(length)
    return (
        np.concatenate([nodes(panel) for panel in every]),
        np.concatenate([_weights(len(panel)) for panel in every]),
    )


@lru_cache(maxsize=1024)
def _weights(length: int) -> NDArray[np.float64]:
    """Weights that are exact for Gram's polynomials, of which all but the first sum to 0 over a panel."""
    if length <= _SHORT:
        return np.ones(length)
    x = (2 * nodes(range(length)) + 1) / length - 1
    gram = [np.ones(_NODES), x]
    for n in range(1, _NODES - 1):
        gram.append(x * gram[n] - n**2 * (1 - (n / length) ** 2) / (4 * n**2 - 1) * gram[n - 1])
    return np.linalg.solve(np.array(gram), length * np.eye(_NODES)[0]).astype(np.float64)
