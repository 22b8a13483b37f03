"""The modules, restricted to one experiment's features."""

from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures import modules
from steadyrank.model.labels import matched_sets
from steadyrank.notes import note, warn
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.spelling import Blank, command
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.data import module_sets
from steadyrank.store.experiment import labels
from steadyrank.store.packing import digest
from steadyrank.store.snapshot import Snapshot


@dataclass(frozen=True)
class Grouping(Cache):
    """Each code's `groups` and `costs`. Of the features known by name: their number, the groups' `sizes` and
    `size_costs`, and how many are `found` in a set. `met` counts the sets' members that stand for those, by
    name or by label. `names` is a digest of the features and labels that all this was made from."""

    version = 3

    module_set_id: int

    def of(self, snapshot: Snapshot) -> Arrays:
        """One query asks several times, and a read-only store cannot keep the answer."""
        return snapshot.once(self, partial(super().of, snapshot))

    def build(self, snapshot: Snapshot) -> Arrays:
        codes = {
            name: code
            for code, name in enumerate(dict.fromkeys(chain(snapshot.dictionary, snapshot.features)))
        }
        with snapshot.store.read() as connection:
            module_set = module_sets.load(connection, self.module_set_id)
        alone = {member: [member] for members in module_set.sets.values() for member in members}
        meant = matched_sets(alone, codes, labels.of(snapshot))
        coded = {member: [codes[name] for name in names] for member, names in meant.items()}
        members = [
            np.fromiter(chain.from_iterable(map(coded.__getitem__, each)), np.int64)
            for each in module_set.sets.values()
        ]
        given = [module_set.costs.get(name, 0.0) for name in module_set.sets]
        groups, costs = modules.groups(members, len(codes), given)
        universe = np.array([codes[name] for name in snapshot.features], np.int64)
        in_a_set = np.zeros(len(codes), np.bool_)
        in_a_set[np.concatenate(members)] = True
        numbers, first, sizes = np.unique(groups[universe], return_index=True, return_counts=True)
        real = (numbers >= 0) & (sizes > 1)
        sizes, size_costs = sizes[real], costs[universe[first[real]]]
        order = np.lexsort([size_costs, sizes])
        known = set(snapshot.features)
        return {
            "groups": groups[: snapshot.dictionary_size],
            "costs": costs[: snapshot.dictionary_size],
            "sizes": sizes[order],
            "size_costs": size_costs[order],
            "known": np.array(len(universe)),
            "found": np.array(in_a_set[universe].sum()),
            "met": np.array(sum(not known.isdisjoint(names) for names in meant.values())),
            "names": _names(snapshot),
        }

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        return earlier if earlier["names"] == _names(snapshot) else self.build(snapshot)


@dataclass(frozen=True)
class ModuleBaseline(Cache):
    """The distance of random lists of all the known features, `expected` at each k from 0, and the groups'
    `sizes` and `size_costs` that it holds for."""

    version = 2

    module_set_id: int

    def build(self, snapshot: Snapshot) -> Arrays:
        grouping = Grouping(self.module_set_id).of(snapshot)
        sizes, costs, p = grouping["sizes"], grouping["size_costs"], int(grouping["known"])
        expected = modules.expected(sizes, p, np.arange(p + 1), costs)
        return {"sizes": sizes, "size_costs": costs, "expected": expected}

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        grouping = Grouping(self.module_set_id).of(snapshot)
        same_p = len(earlier["expected"]) == grouping["known"] + 1
        alike = all(np.array_equal(earlier[name], grouping[name]) for name in ("sizes", "size_costs"))
        return earlier if same_p and alike else self.build(snapshot)


def resolve_modules(snapshot: Snapshot, name: str | None) -> int | None:
    """The module set's id, with a note of how it fits the experiment. One that does not fit is refused."""
    if name is None:
        return None
    row = module_sets.seen_by(snapshot, name)
    grouping = Grouping(row.id).of(snapshot)
    known, found, sizes = int(grouping["known"]), int(grouping["found"]), grouping["sizes"]
    if known and not found:
        with snapshot.store.read() as connection:
            theirs = dict.fromkeys(islice(chain(*module_sets.load(connection, row.id).sets.values()), 100))
        raise InputError(
            f"No feature of the module set {quoted([name])} is in {quoted([snapshot.name])}. "
            f"The modules have {quoted(list(theirs)[:3])}; the runs have {quoted(snapshot.features[:3])}.\n"
            "Use one kind of name on both sides, or give the features' symbols: "
            f"{command('configure', snapshot.name, labels=Blank('FILE'))}"
        )
    met = int(grouping["met"])
    by_label = f", as the labels of {counted(found, 'feature')}" * (met != found)
    note(
        f"Modules {quoted([name])}: {met:,} of their {counted(row.feature_count, 'feature')} found"
        f"{by_label}; {sizes.sum():,} of those form {counted(len(sizes), 'group')}."
    )
    if (costs := grouping["size_costs"]).any():
        share = f"{costs[costs > 0].min():.0%}" + f" to {costs.max():.0%}" * bool(np.ptp(costs[costs > 0]))
        note(f"In {counted(int(np.count_nonzero(costs)), 'group')}, changes of rank count at {share}.")
    if sizes.sum() < found / 2:
        note(
            f"{1 - sizes.sum() / found:.0%} of those found share their exact sets with no other feature, "
            f"or cost 1, and so stand alone. For sets that overlap so much, see {command('enrich')}."
        )
    if len(sizes) == 1 and sizes[0] == known and not costs[0]:
        warn("one group holds every feature, so no two lists can differ.")
    return row.id


def groups_of(snapshot: Snapshot, module_set_id: int) -> modules.Groups:
    grouping = Grouping(module_set_id).of(snapshot)
    return modules.Groups(grouping["groups"], grouping["costs"])


def grouping_stamp(
    snapshot: Snapshot, module_set_id: int | None, codes: int | None = None
) -> NDArray[np.str_]:
    """How many codes there are, and a digest of how they are grouped. `codes` takes only the first."""
    if module_set_id is None:
        return np.array(["0", ""])
    groups = groups_of(snapshot, module_set_id)
    numbers, costs = groups.numbers[:codes], groups.costs[:codes]
    return np.array(
        [str(len(numbers)), digest(*(each.tobytes() for each in modules.renumbered(numbers, costs)))]
    )


def grouped_alike(snapshot: Snapshot, module_set_id: int | None, earlier: NDArray[np.str_]) -> bool:
    """Whether earlier sums still hold. New features leave old lists as they were; new labels may not."""
    return np.array_equal(grouping_stamp(snapshot, module_set_id, int(earlier[0])), earlier)


def _names(snapshot: Snapshot) -> NDArray[np.str_]:
    """The dictionary only grows, so its size stands for it."""
    texts = snapshot.features, chain.from_iterable(labels.of(snapshot).items())
    return np.array(digest(b"%d" % snapshot.dictionary_size, *("\n".join(each).encode() for each in texts)))
