"""Stratified training sets, and shuffled outcomes.

What is drawn is a unit: a sample, or a group of samples that stay together. A draw says how often each
unit is trained on; those at 0 are held out. Keys go by name, so the order of the samples plays no part,
and removing a sample leaves the other samples' places nearly as they were.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.random_keys import keys_by_name, random_keys


@dataclass(frozen=True, eq=False)
class Units:
    names: tuple[str, ...]
    """Sorted."""
    of_sample: NDArray[np.intp]
    strata: dict[tuple[str, ...], NDArray[np.intp]]
    """The units, by the classes that they hold. A patient may give both a tumour and a normal sample."""

    @classmethod
    def of(cls, groups: Sequence[str], classes: Sequence[str]) -> Self:
        """From each sample's group (or own name) and class."""
        held = defaultdict(set)
        for group, label in zip(groups, classes, strict=True):
            held[group].add(label)
        number = {name: unit for unit, name in enumerate(sorted(held))}
        strata = defaultdict(list)
        for name, unit in number.items():
            strata[tuple(sorted(held[name]))].append(unit)
        return cls(
            tuple(number),
            np.array([number[group] for group in groups]),
            {labels: np.array(strata[labels]) for labels in sorted(strata)},
        )


def subsample(units: Units, fraction: float, *key: object) -> NDArray[np.int64]:
    """That share of each stratum, to the nearest unit, with at least one unit on each side."""
    drawn = _keys(units.names, key)
    counts = np.zeros(len(drawn), np.int64)
    for members in units.strata.values():
        if len(members) == 1:
            counts[members] = drawn[members] < fraction
        else:
            taken = min(max(int(fraction * len(members) + 0.5), 1), len(members) - 1)
            counts[members[np.argsort(drawn[members])[:taken]]] = 1
    return counts


def bootstrap(units: Units, *key: object) -> NDArray[np.int64]:
    """As many units as each stratum has, with replacement."""
    picks = [
        members[(random_keys(len(members), *key, *labels) * len(members)).astype(np.intp)]
        for labels, members in units.strata.items()
    ]
    return np.bincount(np.concatenate(picks), minlength=len(units.names))


def folds(units: Units, number: int, *key: object) -> NDArray[np.int64]:
    """A row for each fold of one cross-validation. Units are assigned in turn, stratum by stratum."""
    drawn = _keys(units.names, key)
    order = np.concatenate([members[np.argsort(drawn[members])] for members in units.strata.values()])
    fold = np.empty(len(order), np.intp)
    fold[order] = np.arange(len(order)) % number
    return (fold != np.arange(number)[:, None]).astype(np.int64)


def halves(units: Units, *key: object) -> NDArray[np.int64]:
    """Two rows that share no unit, each with half of every stratum.

    The odd units of the strata are shared out too, but for one if they are an odd number.
    """
    drawn = _keys(units.names, key)
    counts = np.zeros((2, len(drawn)), np.int64)
    odd = []
    for members in units.strata.values():
        order, half = members[np.argsort(drawn[members])], len(members) // 2
        counts[0, order[:half]] = counts[1, order[half : 2 * half]] = 1
        odd += order[2 * half :].tolist()
    # An odd unit has its stratum's highest key, which says more of the stratum's size than of chance.
    spare = np.array(odd, np.intp)[np.argsort(random_keys(len(odd), *key, "odd"))]
    half = len(odd) // 2
    counts[0, spare[:half]] = counts[1, spare[half : 2 * half]] = 1
    return counts


def shuffled(
    units: Units, samples: Sequence[str], labels: Sequence[str], blocks: Sequence[Hashable], *key: object
) -> list[str]:
    """The labels, permuted in the way that the study's design allows. `units` are by these labels.

    Units of one label trade labels whole. In a unit of several, the samples trade among themselves.
    No label leaves its block: units trade only with those whose samples lie in the same blocks.
    """
    of_sample = units.of_sample.tolist()
    lies_in = defaultdict(set)
    for unit, block in zip(of_sample, blocks, strict=True):
        lies_in[unit].add(block)
    alike: dict[frozenset[Hashable], dict[int, str]] = defaultdict(dict)
    for held, members in units.strata.items():
        for unit in members.tolist() if len(held) == 1 else ():
            alike[frozenset(lies_in[unit])][unit] = held[0]
    by_unit = keys_by_name(units.names, *key, "unit")
    traded: dict[int, str] = {}
    for pure in alike.values():
        traded |= zip(sorted(pure, key=lambda unit: by_unit[unit]), pure.values(), strict=True)
    inside = defaultdict(list)
    for sample in sorted(range(len(labels)), key=labels.__getitem__):
        inside[of_sample[sample], blocks[sample]].append(traded.get(of_sample[sample], labels[sample]))
    result = list(labels)
    for sample in np.argsort(keys_by_name(samples, *key, "sample")).tolist():
        result[sample] = inside[of_sample[sample], blocks[sample]].pop()
    return result


@lru_cache(maxsize=256)
def _keys(names: tuple[str, ...], key: tuple[object, ...]) -> NDArray[np.float64]:
    """Every shuffle draws its splits with the same keys."""
    return keys_by_name(names, *key)
