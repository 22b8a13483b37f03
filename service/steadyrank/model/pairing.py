"""Finding the runs that were trained on complementary halves."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_FARTHEST_PARTNER = 2000


def disjoint_pairs(training_sets: Sequence[T], are_disjoint: Callable[[T, T], bool]) -> list[tuple[int, int]]:
    """The places of training sets that pair up and share no sample. Each takes its nearest free partner.

    >>> disjoint_pairs([{1, 2}, {1, 3}, {2, 4}, {3, 4}], set.isdisjoint)
    [(1, 2), (0, 3)]
    """
    waiting: list[int] = []
    pairs = []
    for place, each in enumerate(training_sets):
        nearest = islice(reversed(waiting), _FARTHEST_PARTNER)
        partner = next((at for at in nearest if are_disjoint(each, training_sets[at])), None)
        if partner is None:
            waiting.append(place)
        else:
            waiting.remove(partner)
            pairs.append((partner, place))
    return pairs
