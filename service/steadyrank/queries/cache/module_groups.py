"""A module set as it falls on one experiment's features."""

from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures import modules
from steadyrank.notes import note
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.store import module_sets, named, tables
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.packing import digest
from steadyrank.store.snapshot import Snapshot


@dataclass(frozen=True)
class Grouping(Cache):
    """Each code's `groups`, and of the features known by name: their number, the groups' `sizes`, and
    how many the set has. `names` is a digest of the features that all this was made from."""

    module_set_id: int

    @property
    def lasting(self) -> bool:
        return True

    def of(self, snapshot: Snapshot) -> Arrays:
        """One query asks several times, and a read-only store cannot keep the answer."""
        return snapshot.once(self, partial(super().of, snapshot))

    def build(self, snapshot: Snapshot) -> Arrays:
        codes = {
            name: code
            for code, name in enumerate(dict.fromkeys(chain(snapshot.dictionary, snapshot.features)))
        }
        with snapshot.store.read() as connection:
            sets = module_sets.load(connection, self.module_set_id)
        coded = (np.fromiter(map(codes.get, names, repeat(-1)), np.int64) for names in sets.values())
        members = [each[each >= 0] for each in coded]
        groups = modules.groups(members, len(codes))
        universe = np.array([codes[name] for name in snapshot.features], np.int64)
        in_a_set = np.zeros(len(codes), np.bool_)
        in_a_set[np.concatenate(members)] = True
        sizes = np.bincount(groups[universe] + 1)[1:]
        return {
            "groups": groups[: snapshot.dictionary_size],
            "sizes": np.sort(sizes[sizes > 1]),
            "known": np.array(len(universe)),
            "found": np.array(in_a_set[universe].sum()),
            "names": _names(snapshot),
        }

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        return earlier if earlier["names"] == _names(snapshot) else self.build(snapshot)


@dataclass(frozen=True)
class ModuleBaseline(Cache):
    """The distance of random lists of all the known features, `expected` at each k from 0, and the groups'
    `sizes` that it holds for."""

    module_set_id: int

    @property
    def lasting(self) -> bool:
        return True

    def build(self, snapshot: Snapshot) -> Arrays:
        grouping = Grouping(self.module_set_id).of(snapshot)
        sizes, p = grouping["sizes"], int(grouping["known"])
        return {"sizes": sizes, "expected": modules.expected(sizes, p, np.arange(p + 1))}

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        grouping = Grouping(self.module_set_id).of(snapshot)
        same_p = len(earlier["expected"]) == grouping["known"] + 1
        return (
            earlier
            if same_p and np.array_equal(earlier["sizes"], grouping["sizes"])
            else self.build(snapshot)
        )


def resolve_modules(snapshot: Snapshot, name: str | None) -> int | None:
    """The module set's id, with a note of how it fits the experiment. One that does not fit is refused."""
    if name is None:
        return None
    with snapshot.store.read() as connection:
        row = named.find(connection, tables.module_sets, name)
    grouping = Grouping(row.id).of(snapshot)
    known, found, sizes = int(grouping["known"]), int(grouping["found"]), grouping["sizes"]
    if known and not found:
        with snapshot.store.read() as connection:
            theirs = dict.fromkeys(islice(chain(*module_sets.load(connection, row.id).values()), 100))
        raise InputError(
            f"No feature of the module set {quoted([name])} is in {quoted([snapshot.name])}. "
            f"The modules have {quoted(list(theirs)[:3])}; the runs have {quoted(snapshot.features[:3])}.\n"
            "Use one kind of name, such as probe ids or symbols, on both sides."
        )
    note(
        f"Modules {quoted([name])}: {found:,} of their {counted(row.feature_count, 'feature')} found; "
        f"{sizes.sum():,} of those form {counted(len(sizes), 'group')}."
    )
    if sizes.sum() < found / 2:
        note(
            f"{1 - sizes.sum() / found:.0%} of those found share their exact sets with no other feature, "
            "and so stand alone. For sets that overlap so much, see `steadyrank enrich`."
        )
    if len(sizes) == 1 and sizes[0] == known:
        note("Warning: one group holds every feature, so no two lists can differ.")
    return row.id


def groups_of(snapshot: Snapshot, module_set_id: int) -> NDArray[np.int32]:
    return Grouping(module_set_id).of(snapshot)["groups"]


def _names(snapshot: Snapshot) -> NDArray[np.str_]:
    """The dictionary only grows, so its size stands for it."""
    return np.array(digest(b"%d" % snapshot.dictionary_size, "\n".join(snapshot.features).encode()))
