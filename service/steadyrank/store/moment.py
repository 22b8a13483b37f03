"""A store at one moment, now or earlier. It is the one place where snapshots are made."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, func, select

from steadyrank.errors import NotFoundError, SteadyrankError, UsageError, counted, quoted
from steadyrank.model.dataset import DatasetVersion
from steadyrank.notes import note
from steadyrank.spelling import option
from steadyrank.store import named
from steadyrank.store.database import Store
from steadyrank.store.past import history, superseding
from steadyrank.store.past.history import State, When
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import dataset_samples, datasets, experiments, module_sets

T = TypeVar("T")


class Moment:
    """Each experiment is read once, so that all parts of a report or a page show the same runs.

    `as_of` serves every experiment, unless it lists a version for each in turn, as "12,7" does.
    """

    def __init__(self, store: Store, as_of: When | None = None) -> None:
        self.store, self.as_of = store, as_of
        self._taken: dict[str, Snapshot] = {}

    @property
    def time(self) -> datetime | None:
        """The instant that was asked for, where that was a date or time."""
        return history.period(self.as_of)[1] if self.as_of and history.is_time(self.as_of) else None

    def snapshot(self, experiment: str) -> Snapshot:
        return self.snapshots([experiment])[0]

    def snapshots(self, experiments: Sequence[str]) -> list[Snapshot]:
        if new := [name for name in dict.fromkeys(experiments) if name not in self._taken]:
            with self.store.read() as connection:
                for name in new:
                    self._taken[name] = Snapshot(self.store, name, self._when(len(self._taken)), connection)
            for name in new if self.as_of is not None else []:
                note(_described(self._taken[name]))
        return [self._taken[name] for name in experiments]

    def of_each(self, read: Callable[[Snapshot], T]) -> Iterator[tuple[Snapshot, T]]:
        """What `read` gives for each experiment in turn. One that is deleted meanwhile is passed over."""
        ids = self._ids()
        for name in filter(ids.__contains__, self.names()):
            try:
                snapshot = (
                    self._taken[name] if name in self._taken else Snapshot(self.store, name, self.as_of)
                )
                found = read(snapshot)
            except SteadyrankError:
                if self._ids().get(name) == ids[name]:
                    raise
            else:
                yield snapshot, found

    def _ids(self) -> dict[str, int]:
        with self.store.read() as connection:
            return dict(sorted(map(tuple, connection.execute(select(experiments.c.name, experiments.c.id)))))

    def state(self, experiment: str) -> State:
        """An experiment's settings, without reading its runs."""
        if experiment in self._taken:
            return self._taken[experiment].state
        with self.store.read() as connection:
            return history.state(connection, named.find(connection, experiments, experiment), self.as_of)

    def names(self) -> list[str]:
        """The experiments that have this moment in their history."""
        with self.store.read() as connection:
            if self.as_of is None:
                return named.names(connection, experiments)
            return sorted(state.name for state in self._states(connection))

    def dataset_version(self, name: str) -> DatasetVersion:
        """A data set as it was then. Where the query has an experiment, take its snapshot first."""
        return self._shared(name, superseding.dataset_at, _dataset_by)

    def module_set_id(self, name: str) -> int:
        """The module set that had this name then."""
        return self._shared(name, superseding.module_set_at, _module_set_by)

    def _shared(
        self,
        name: str,
        at_version: Callable[[Connection, State, str], T],
        by_time: Callable[[Connection, str, datetime | None], T],
    ) -> T:
        with self.store.read() as connection:
            if self._taken:
                return at_version(connection, next(iter(self._taken.values())).state, name)
            if self.as_of is None or self.time:
                return by_time(connection, name, self.time)
            states = self._states(connection)
            linked = [state for state in states if state.dataset == name]
            found = {at_version(connection, state, name) for state in linked or states}
        if len(found) != 1:
            whose = "stands for different times in different experiments" if found else "is in no experiment"
            raise NotFoundError(
                f"The version or mark {quoted([self.as_of])} {whose}. Give {option('as_of')} a date or time."
            )
        return found.pop()

    def _states(self, connection: Connection) -> list[State]:
        states = []
        for row in connection.execute(select(experiments)).all():
            with suppress(NotFoundError):
                states.append(history.state(connection, row, self.as_of))
        return states

    def _when(self, place: int) -> When | None:
        if not (isinstance(self.as_of, str) and "," in self.as_of) or history.is_time(self.as_of):
            return self.as_of
        each = self.as_of.split(",")
        if place >= len(each):
            raise UsageError(
                f"{option('as_of')} lists {counted(len(each), 'version')}. "
                "Give one, or one for each experiment."
            )
        return each[place].strip()


def _described(snapshot: Snapshot) -> str:
    marked = f", marked {quoted(snapshot.marks)}" * bool(snapshot.marks)
    latest = f"The latest is version {snapshot.state.latest}." if snapshot.is_past else "It is the latest."
    return (
        f"{quoted([snapshot.name])} as of version {snapshot.version}{marked}, made on "
        f"{history.shown(snapshot.time)}. {latest}"
    )


def _held(table: Table, time: datetime) -> ColumnElement[bool]:
    return table.c.replaced.is_(None) | (table.c.replaced > time)


def _dataset_by(connection: Connection, name: str, time: datetime | None) -> DatasetVersion:
    if time is None:
        return superseding.present_dataset(connection, name)
    query = select(datasets.c.id, func.count()).join_from(datasets, dataset_samples)
    query = query.where(datasets.c.name == name, dataset_samples.c.added <= time).group_by(datasets.c.id)
    if row := connection.execute(query.where(_held(datasets, time)).order_by(datasets.c.id.desc())).first():
        return DatasetVersion(row[0], name, row[1])
    raise NotFoundError(f"The store has no data set {quoted([name])} as of {history.shown(time)}.")


def _module_set_by(connection: Connection, name: str, time: datetime | None) -> int:
    if time is None:
        return named.find(connection, module_sets, name).id
    query = select(func.max(module_sets.c.id)).where(module_sets.c.name == name, module_sets.c.added <= time)
    if found := connection.scalar(query.where(_held(module_sets, time))):
        return found
    raise NotFoundError(f"The store has no module set {quoted([name])} as of {history.shown(time)}.")
