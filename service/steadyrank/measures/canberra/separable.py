"""1/(x + y) as a dot product, which turns a sum over pairs of runs into a sum over runs.

With poles z_1…z_R, 1/(x + y) ≈ φ(x)·φ(y), where

    φ_r(x) = √(2·z_r)/(x + z_r) · Π_{s<r} (x − z_s)/(x + z_s)

The relative error is at most the largest square of the product over all R poles.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.compiled import kernel

RELATIVE_ERROR = 1e-12
_FEWEST_TERMS = 48  # LLVM unrolls a shorter loop, where it would vectorise this one.
_LANES = 16  # The kernels' loops take this many terms a step; a remainder would cost more than it saves.


@lru_cache(maxsize=256)
def basis(top: int) -> NDArray[np.float64]:
    """Poles that keep the error within `RELATIVE_ERROR` for x and y from 1 to `top`."""
    probes = np.geomspace(1, top, 1009)[:, None]
    count = _FEWEST_TERMS
    while True:
        poles = np.geomspace(1, top, count)
        if np.max(np.prod((probes - poles) / (probes + poles), axis=1) ** 2) <= RELATIVE_ERROR:
            return poles
        count += _LANES


def phi(x: ArrayLike, z: NDArray[np.float64]) -> NDArray[np.float64]:
    """φ(x), a row for each x."""
    points = np.ascontiguousarray(x, dtype=np.float64)
    table = aligned_zeros(len(points), len(z))
    _fill(points, z, np.sqrt(2 * z), table)
    return table


def phi_up_to(top: int) -> NDArray[np.float64]:
    """A table whose row x is φ(x), for x from 1 to `top`."""
    return phi(np.arange(top + 1), basis(top))


def aligned_zeros(rows: int, terms: int) -> NDArray[np.float64]:
    """A matrix whose rows start on cache lines, which takes a quarter off the walks' time."""
    room = np.zeros(rows * terms + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + rows * terms].reshape(rows, terms)


@kernel
def _fill(
    points: NDArray[np.float64],
    z: NDArray[np.float64],
    scale: NDArray[np.float64],
    table: NDArray[np.float64],
) -> None:
    for row in range(len(points)):
        x = points[row]
        product = 1.0
        for r in range(len(z)):
            share = 1.0 / (x + z[r])
            table[row, r] = scale[r] * share * product
            product *= (x - z[r]) * share
