"""Algorithm C: each run's sum S_b of top-k Canberra distances to all others, in time linear in the runs.

For x ≤ y, c(x, y) = 1 − 2x·φ(x)·φ(y). So a walk down the positions, which keeps Σ x·φ(x) for each feature,
gives every place its distance to the same feature's better places. A walk back up, with Σ φ(y), gives that
to its worse ones, and to the runs that have the feature outside their top k.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.compiled import kernel, on_all_cores
from steadyrank.measures.lists import Lists
from steadyrank.measures.separable import phi_up_to


def run_sums(lists: Lists, ks: ArrayLike) -> NDArray[np.float64]:
    """A row for each run and a column for each k. Runs shorter than k take no part in it, and get 0.

    >>> run_sums(Lists.of([[0, 1], [1, 0], [1]], 2), [1, 2]).round(3)
    array([[1.333, 0.667],
           [0.667, 0.667],
           [0.667, 0.   ]])
    """
    steps = np.asarray(ks, dtype=np.int64)
    sums = np.zeros((len(lists), len(steps)))
    paired = [step for step in np.argsort(-steps) if np.count_nonzero(lists.depths >= steps[step]) > 1]
    if not paired:
        return sums
    top = int(steps[paired[0]])
    phi = phi_up_to(top)

    def one(step: int) -> None:
        k = int(steps[step])
        reach = lists.depths >= k
        held = np.zeros((min(lists.features, k * int(reach.sum())), phi.shape[1]))
        sums[reach, step] = _walk(lists.flat, lists.starts[reach], k, lists.features, phi, held)

    workspace = min(lists.features, top * len(lists)) * phi[0].nbytes
    on_all_cores(one, paired, "Summing distances at each k", workspace)
    return sums


@kernel
def _walk(
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    k: int,
    features: int,
    phi: NDArray[np.float64],
    held: NDArray[np.float64],
) -> NDArray[np.float64]:
    runs, terms = len(starts), phi.shape[1]
    sums = np.zeros(runs)
    slots = np.full(features, -1, np.int32)  # Only the features in some top k get a row of `held`.
    used = 0
    here = np.empty(runs, np.uint32)
    count = np.zeros(len(held))
    to_limit = np.zeros(len(held))

    for x in range(1, k + 1):
        for run in range(runs):
            feature = np.uint32(flat[starts[run] + x - 1])
            if slots[feature] < 0:
                slots[feature] = used
                used += 1
            here[run] = slots[feature]
        row, outside = phi[x], (k + 1 - x) / (k + 1 + x)
        for run in range(runs):
            slot = here[run]
            dot = 0.0
            for r in range(terms):
                dot += held[slot, r] * row[r]
                held[slot, r] += x * row[r]
            sums[run] += count[slot] - 2 * dot
            count[slot] += 1
            to_limit[slot] += outside

    held[:used] = 0.0
    later = np.zeros(used)
    for x in range(k, 0, -1):
        for run in range(runs):
            here[run] = slots[np.uint32(flat[starts[run] + x - 1])]
        row, outside = phi[x], (k + 1 - x) / (k + 1 + x)
        for run in range(runs - 1, -1, -1):
            slot = here[run]
            dot = 0.0
            for r in range(terms):
                dot += held[slot, r] * row[r]
                held[slot, r] += row[r]
            sums[run] += later[slot] - 2 * x * dot + (runs - count[slot]) * outside - to_limit[slot]
            later[slot] += 1

    return sums + to_limit.sum()
