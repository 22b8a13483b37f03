"""Stratified training sets, and shuffled labels.

What is drawn is a unit: a sample, or a group of samples that stay together. A draw says how often each
unit is trained on; those at 0 are held out. Keys go by name, so the order of the samples plays no part,
and removing a sample leaves the other samples' places nearly as they were.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.random_keys import keys_by_name, random_keys


@dataclass(frozen=True, eq=False)
class Units:
    names: list[str]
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
            list(number),
            np.array([number[group] for group in groups]),
            {labels: np.array(strata[labels]) for labels in sorted(strata)},
        )


def subsample(units: Units, fraction: float, *key: object) -> NDArray[np.int64]:
    """That share of each stratum, to the nearest unit, with at least one unit on each side."""
    drawn = keys_by_name(units.names, *key)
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
    drawn = keys_by_name(units.names, *key)
    order = np.concatenate([members[np.argsort(drawn[members])] for members in units.strata.values()])
    fold = np.empty(len(order), np.intp)
    fold[order] = np.arange(len(order)) % number
    return (fold != np.arange(number)[:, None]).astype(np.int64)


def shuffled(units: Units, samples: Sequence[str], classes: Sequence[str], *key: object) -> list[str]:
    """The classes, permuted in the way that the study's design allows.

    Units of one class trade classes whole. In a unit of several, the samples trade among themselves.
    """
    pure = {unit: held[0] for held, members in units.strata.items() if len(held) == 1 for unit in members}
    by_unit = keys_by_name(units.names, *key, "unit")
    permuted = dict(zip(sorted(pure, key=lambda unit: by_unit[unit]), pure.values(), strict=True))
    inside = defaultdict(list)
    for unit, label in sorted(zip(units.of_sample, classes, strict=True)):
        inside[unit].append(permuted.get(unit, label))
    result = list(classes)
    for sample in np.argsort(keys_by_name(samples, *key, "sample")):
        result[sample] = inside[units.of_sample[sample]].pop()
    return result
