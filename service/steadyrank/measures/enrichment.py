"""GSEA's enrichment score (Subramanian et al. 2005), for many gene sets under many labellings.

Genes go from the highest z to the lowest. A running sum rises at a set's members by their share of its
|z|^weight, and falls at each other gene by one over their number. The score is its furthest point from 0.

>>> Sets.of([[0, 2], [3]], genes=4).scores(np.array([[3.0, 2, 1, -1]]), weight=1).tolist()
[[0.75, -1.0]]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.compiled import kernel

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Sets:
    """Gene g is in the sets ``held[starts[g] : starts[g + 1]]``."""

    sizes: NDArray[np.intp]
    starts: NDArray[np.intp]
    held: NDArray[np.uint32]

    @classmethod
    def of(cls, members: Sequence[Sequence[int] | NDArray[np.intp]], genes: int) -> Self:
        """No set may be empty, or hold every gene."""
        sizes, flat = np.array(list(map(len, members))), np.concatenate(members)
        held = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)[np.argsort(flat, kind="stable")]
        return cls(sizes, np.r_[0, np.bincount(flat, minlength=genes).cumsum()], held)

    def scores(self, z: Array, weight: float) -> Array:
        """Labellings by sets, from labellings by genes."""
        return _walks(_order(z), np.abs(z) ** weight, self.sizes, self.starts, self.held)


def places_of(z: Array) -> NDArray[np.intp]:
    """Each gene's place in one labelling's list."""
    return np.argsort(_order(z))


def leading_edge(
    members: NDArray[np.intp], places: NDArray[np.intp], steps: Array, is_up: bool
) -> NDArray[np.intp]:
    """The members that come before the furthest point, from the end of the list that it lies towards."""
    own = places[members] if is_up else len(places) - 1 - places[members]
    order = np.argsort(own)
    rises = np.cumsum(steps[members[order]]) / (steps[members].sum() or 1)
    walk = rises - (own[order] - np.arange(len(own))) / (len(places) - len(own))
    return members[order[: walk.argmax() + 1]]


def normalised(scores: Array) -> Array:
    """Each score over the mean size of the scores of its sign. The first axis is the labellings."""
    found = np.zeros(scores.shape)
    for side in (scores > 0, scores < 0):
        means = np.abs(scores.sum(axis=0, where=side)) / np.maximum(side.sum(axis=0), 1)
        np.divide(scores, means, out=found, where=side)
    return found


def _order(z: Array) -> NDArray[np.intp]:
    return np.argsort(-z, axis=-1, kind="stable")


@kernel
def _walks(
    orders: NDArray[np.intp],
    steps: Array,
    sizes: NDArray[np.intp],
    starts: NDArray[np.intp],
    held: NDArray[np.uint32],
) -> Array:
    """A sum turns only at its members, so one pass down the list serves all sets."""
    found, genes = np.zeros((len(orders), len(sizes))), orders.shape[1]
    rise, fall, reached, highest, lowest, last = 0, 1, 2, 3, 4, 5
    sums = np.empty((len(sizes), 6))
    for row in range(len(orders)):
        sums[:] = 0.0
        for gene in range(genes):
            for at in range(starts[gene], starts[gene + 1]):
                sums[held[at], rise] += steps[row, gene]
        for each in range(len(sizes)):
            if sums[each, rise] > 0:
                sums[each, rise], sums[each, fall] = 1 / sums[each, rise], 1 / (genes - sizes[each])
        for place in range(genes):
            gene = orders[row, place]
            step = steps[row, gene]
            for at in range(starts[gene], starts[gene + 1]):
                own = held[at]
                before = sums[own, reached] - (place - sums[own, last]) * sums[own, fall]
                after = before + step * sums[own, rise]
                sums[own, reached], sums[own, last] = after, place + 1
                sums[own, highest], sums[own, lowest] = (
                    max(sums[own, highest], after),
                    min(sums[own, lowest], before),
                )
        for each in range(len(sizes)):
            up, down = sums[each, highest], sums[each, lowest]
            found[row, each] = up if up > -down else down
    return found
