"""In what two experiments are alike: their splits, their universes and their feature names."""

from collections.abc import Hashable

import numpy as np

from steadyrank.store.snapshot import Snapshot

_NAMES_THAT_MEET = 0.2


def twins(first: Snapshot, other: Snapshot) -> list[tuple[int, int]]:
    """The places of runs that share a split: they have one name, and no record shows different samples."""
    ours, theirs = _training_sets(first), _training_sets(other)
    places = {name: run for run, name in enumerate(first.run_names)}
    namesakes = [(places[name], run) for run, name in enumerate(other.run_names) if name in places]
    return [(a, b) for a, b in namesakes if not (ours[a] and theirs[b]) or ours[a] == theirs[b]]


def are_paired(first: Snapshot, other: Snapshot) -> bool:
    """Whether every run of each has its twin in the other."""
    return first.run_names == other.run_names and len(twins(first, other)) == len(first)


def training_size(snapshot: Snapshot) -> int | None:
    """The median number of distinct training samples, where any are recorded."""
    sizes = [each.trained for each in snapshot.annotations() if each.trained]
    return round(np.median(sizes)) if sizes else None


def names_meet(first: Snapshot, other: Snapshot) -> bool:
    """Whether the two seem to name features in one way. Short lists may truly have little in common."""
    common, fewer = len(set(first.features).intersection(other.features)), min(first, other, key=_named)
    if _is_all_named(first) or _is_all_named(other):
        return common >= _NAMES_THAT_MEET * _named(fewer)
    return common > 0 or not _named(fewer)


def universes_differ(first: Snapshot, other: Snapshot) -> bool:
    if first.universe and other.universe and first.universe != other.universe:
        return True
    return (_is_all_named(first) or _is_all_named(other)) and not names_meet(first, other)


def _training_sets(snapshot: Snapshot) -> list[Hashable | None]:
    return snapshot.once("training sets", lambda: [run.training_set for run in snapshot.annotations()])


def _named(snapshot: Snapshot) -> int:
    return len(snapshot.features)


def _is_all_named(snapshot: Snapshot) -> bool:
    return _named(snapshot) == snapshot.universe
