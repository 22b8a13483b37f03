"""What two lists have in common, when a feature that only one has may match a similar one in the other.

An edge joins two such features whose similarity is above 0.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.agreement.place_sums import Floats
from steadyrank.measures.compiled import kernel
from steadyrank.measures.lists import Lists

CORRECTED = ("yu", "intersection_count", "intersection_mean", "intersection_greedy", "intersection_mbm")
"""The scores that are set against those of random lists."""
SCORES = ("zucknick", *CORRECTED)


def pair_scores(
    own: NDArray[np.int32],
    others: Lists,
    block: Floats,
    across: NDArray[np.integer],
    cuts: NDArray[np.int64],
    *,
    with_shared: bool = True,
) -> Floats:
    """The `SCORES` for each other list, and each row of `cuts`: the lengths that the two lists are cut at.

    `block` holds the similarities of `own` to the features `across`. Without the shared features,
    the `CORRECTED` scores are only what the edges add.
    """
    most = max(len(own), int(others.depths.max())) + 1
    column_of, place_of = np.full((2, others.features), most)
    column_of[across], place_of[own] = np.arange(len(across)), np.arange(len(own))
    scores = np.zeros((len(others), len(cuts), len(SCORES)))
    # Numba takes seconds to compile the making of arrays, so the room to work in is made here.
    by_edge, by_place = np.empty((6, len(own) * most), np.int64), np.full((10, most), -1)
    lists, room = (own, others.flat, others.starts, others.depths), (by_edge, by_place, np.zeros((4, most)))
    _score(*lists, block, column_of, place_of, cuts, float(with_shared), *room, scores)
    return scores


@kernel
def _score(
    own: NDArray[np.int32],
    flat: NDArray[np.int32],
    starts: NDArray[np.int64],
    depths: NDArray[np.int64],
    block: Floats,
    column_of: NDArray[np.int64],
    place_of: NDArray[np.int64],
    cuts: NDArray[np.int64],
    one: float,
    by_edge: NDArray[np.int64],
    by_place: NDArray[np.int64],
    sums: Floats,
    scores: Floats,
) -> None:
    """x is a place in `own` and y one in the other list. What a list lacks is at `nowhere` in it."""
    nowhere = by_place.shape[1]
    xs, ys, following, order = by_edge[0], by_edge[1], by_edge[2], by_edge[3]
    strength, tie_keys = by_edge[4], by_edge[5]
    columns, in_other, in_own, twins = by_place[0], by_place[1], by_place[2], by_place[3]
    mate_x, mate_y, first_edge = by_place[4], by_place[5], by_place[6]
    reached_from, queue, seen = by_place[7], by_place[8], by_place[9]
    degree_x, degree_y, weight_x, weight_y = sums[0], sums[1], sums[2], sums[3]

    def sort(edges: int) -> None:
        """Shell's sort: by falling similarity, then by the features' numbers, whichever list is `own`."""
        gap = edges
        while gap > 1:
            gap = 1 if gap < 5 else gap * 5 // 11
            for start in range(gap, edges):
                edge, at = order[start], start
                while at >= gap:
                    lead = strength[order[at - gap]] - strength[edge]
                    if lead > 0 or (lead == 0 and tie_keys[order[at - gap]] < tie_keys[edge]):
                        break
                    order[at] = order[at - gap]
                    at -= gap
                order[at] = edge

    def augmented(start: int, search: int) -> int:
        """Match one more x, if a path of edges that are in turn unmatched and matched leads to a free y."""
        queue[0], head, tail = start, 0, 1
        while head < tail:
            edge = first_edge[queue[head]]
            while edge >= 0:
                y = ys[edge]
                if seen[y] != search:
                    seen[y], reached_from[y] = search, queue[head]
                    if mate_y[y] < 0:
                        while y >= 0:
                            x = reached_from[y]
                            freed, mate_x[x], mate_y[y] = mate_x[x], y, x
                            y = freed
                        return 1
                    queue[tail] = mate_y[y]
                    tail += 1
                edge = following[edge]
            head += 1
        return 0

    searches = 0
    for run in range(len(starts)):
        other = flat[starts[run] : starts[run] + depths[run]]
        shared = 0
        for x in range(len(own)):
            in_other[x] = nowhere
        for y in range(len(other)):
            columns[y], in_own[y] = column_of[other[y]], place_of[other[y]]
            if in_own[y] < nowhere:
                in_other[in_own[y]], twins[shared] = y, y
                shared += 1
        edges = 0
        for x in range(len(own)):
            for y in range(len(other)):
                if block[x, columns[y]] > 0:
                    xs[edges], ys[edges], order[edges] = x, y, edges
                    strength[edges] = round(block[x, columns[y]] * 1e11)  # Rounding must settle no tie.
                    tie_keys[edges] = min(own[x], other[y]) * len(place_of) + max(own[x], other[y])
                    edges += 1
        sort(edges)

        for cut in range(len(cuts)):
            a, b = cuts[cut, 0], min(cuts[cut, 1], len(other))
            i = 0
            for y in twins[:shared]:
                i += y < b and in_own[y] < a
            near, linked_x, linked_y, greedy = 0.0, 0, 0, 0
            for edge in order[:edges]:
                x, y = xs[edge], ys[edge]
                if x >= a or y >= b:
                    continue
                size = block[x, columns[y]]
                x_alone, y_alone = in_other[x] >= b, in_own[y] >= a
                near += size * (y_alone / b + x_alone / a)
                if x_alone and y_alone:
                    linked_x += degree_x[x] == 0
                    linked_y += degree_y[y] == 0
                    degree_x[x] += 1
                    degree_y[y] += 1
                    weight_x[x] += size
                    weight_y[y] += size
                    following[edge], first_edge[x] = first_edge[x], edge
                    if mate_x[x] < 0 and mate_y[y] < 0:
                        mate_x[x], mate_y[y] = y, x
                        greedy += 1
            largest, mean_x, mean_y = greedy, 0.0, 0.0
            if greedy:
                searches += 1
                for x in range(a):
                    if largest < min(linked_x, linked_y) and degree_x[x] and mate_x[x] < 0:
                        found = augmented(x, searches)
                        largest += found
                        searches += found  # What a failed search has seen leads nowhere, until one succeeds.
                for at in range(max(a, b)):
                    mean_x += weight_x[at] / max(degree_x[at], 1)
                    mean_y += weight_y[at] / max(degree_y[at], 1)
                    degree_x[at] = degree_y[at] = weight_x[at] = weight_y[at] = 0.0
                    mate_x[at] = mate_y[at] = first_edge[at] = -1
            row = scores[run, cut]
            row[0] = (i + near) / (a + b - i)
            row[1] = one * i + (linked_x + linked_y) / 2
            row[2] = one * i + min(linked_x, linked_y)
            row[3] = one * i + min(mean_x, mean_y)
            row[4] = one * i + greedy
            row[5] = one * i + largest
