"""A store at one moment, now or earlier. It is the one place where snapshots are made."""

from collections.abc import Sequence
from datetime import datetime

from steadyrank.errors import UsageError
from steadyrank.store.database import Store
from steadyrank.store.snapshot import Snapshot


class Moment:
    """Each experiment is read once, so that all parts of a report or a page show the same runs."""

    def __init__(self, store: Store, as_of: str | datetime | None = None) -> None:
        if as_of is not None:
            raise UsageError("This store keeps no history.")
        self.store = store
        self._taken: dict[str, Snapshot] = {}

    def snapshot(self, experiment: str) -> Snapshot:
        return self.snapshots([experiment])[0]

    def snapshots(self, experiments: Sequence[str]) -> list[Snapshot]:
        for name in experiments:
            if name not in self._taken:
                self._taken[name] = Snapshot(self.store, name)
        return [self._taken[name] for name in experiments]
