"""Derived state: how a reader catches up with the runs."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from steadyrank.errors import NotFoundError
from steadyrank.store import cached_arrays
from steadyrank.store.cached_arrays import Arrays, Key
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.snapshot import Snapshot

TOLERANCE = 1e-9
KINDS: dict[str, type["Cache"]] = {}


@dataclass(frozen=True)
class Cache(ABC):
    """Costly arrays made from an experiment's runs, and kept in the store. A cache only remembers them.

    A subclass's fields are all else that the arrays depend on, as JSON values. Fields named `dataset_id`
    and `module_set_id` tie the arrays to those, which take them along when they are replaced.
    """

    version: ClassVar[int] = 1
    """Raise it when the arrays' meaning changes: those of other versions are then never read."""

    def __init_subclass__(cls) -> None:
        KINDS[cls.kind()] = cls

    @classmethod
    def kind(cls) -> str:
        return f"{cls.__name__}/{cls.version}"

    @property
    def is_kept(self) -> bool:
        """Whether arrays of these settings are saved. Unusual ones are not, or they would fill the store."""
        return True

    @abstractmethod
    def build(self, snapshot: Snapshot) -> Arrays:
        """Make the arrays from nothing."""

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        """Make the same arrays from those of an earlier snapshot."""
        return self.build(snapshot)

    def comparable(self, arrays: Arrays) -> Arrays:
        """The arrays on the scale at which `TOLERANCE` applies."""
        return arrays

    def key(self, snapshot: Snapshot) -> Key:
        return Key(snapshot.id, self.kind(), asdict(self))

    def of(self, snapshot: Snapshot) -> Arrays:
        """The arrays for exactly this snapshot's runs."""
        key = self.key(snapshot)
        if not self.is_kept:
            return snapshot.once(key.digest, lambda: self.build(snapshot))

        def caught_up() -> Arrays:
            return self.from_saved(snapshot, cached_arrays.load(snapshot.store, key))

        return snapshot.once(key.digest, caught_up) if snapshot.is_past else caught_up()

    def from_saved(self, snapshot: Snapshot, saved: cached_arrays.Saved | None) -> Arrays:
        """Arrays of the past are never saved, so they take no lock and push out none of the present."""
        arrays = None
        if saved is not None and saved.arrays is not None:
            if saved.version == snapshot.version:
                return saved.arrays
            if saved.version < snapshot.version:
                with suppress(DamageError, NotFoundError):  # A run that must be taken out may be unreadable.
                    arrays = self.update(snapshot, saved.arrays)
        if arrays is None:
            arrays = self.build(snapshot)
        if not snapshot.is_past:
            cached_arrays.save(snapshot.store, self.key(snapshot), snapshot.version, arrays)
        return arrays

    def is_right(self, snapshot: Snapshot, arrays: Arrays) -> bool:
        """Whether the arrays are what `build` makes."""
        kept, fresh = self.comparable(arrays), self.comparable(self.build(snapshot))
        return kept.keys() == fresh.keys() and all(
            kept[name].shape == right.shape
            and (
                np.allclose(kept[name], right, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
                if right.dtype.kind == "f"
                else np.array_equal(kept[name], right)
            )
            for name, right in fresh.items()
        )
