"""The no-information value of the top-k Canberra distance."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def expected_distance(p: int, ks: ArrayLike) -> NDArray[np.float64]:
    """The exact mean distance of two random lists of p features, at each k up to p.

        E_k = (2/p)·[Σ_{m≤k} g_m + (p − k)·g_{k+1}],   g_m = m·(2·A_m − 1),   A_m = Σ_{i≤m} 1/(2i(2i − 1))

    Jurman et al. (2008) approximate this by a parabola, which is 18% low at k = 1.

    >>> round(float(expected_distance(22215, [22215])[0]))
    8581
    """
    k = np.asarray(ks, dtype=np.int64)
    m = np.arange(1.0, k.max(initial=0) + 2)
    g = m * (2 * np.cumsum(1 / (2 * m * (2 * m - 1))) - 1)
    g[0] = 0.0
    return 2 / p * (np.cumsum(g)[k - 1] + (p - k) * g[k])
