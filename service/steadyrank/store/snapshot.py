"""An experiment at one version.

One short transaction reads which runs count. Their lists and annotations never change, so these are
fetched later, a few at a time, and no reader holds up the writers. All that is read is checked.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, Row, Table, bindparam, func, select

from steadyrank import notes
from steadyrank.errors import NotFoundError, SteadyrankError, quoted
from steadyrank.model.dataset import DatasetVersion
from steadyrank.model.name_order import in_name_order
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import recipe_from
from steadyrank.model.withheld import withheld_from
from steadyrank.spelling import Blank, command
from steadyrank.store import named
from steadyrank.store.database import Store
from steadyrank.store.experiment import universe
from steadyrank.store.experiment.annotations import unpacked
from steadyrank.store.integrity import checksums, damage
from steadyrank.store.packing import CODE, NUMBER
from steadyrank.store.past import history, superseding, versions
from steadyrank.store.past.history import When
from steadyrank.store.tables import annotations, experiments, run_lists, run_scores, run_states, runs

T = TypeVar("T")
Ids = Sequence[int] | NDArray[np.int64]

_BYTES_A_FETCH = 1 << 22
_ROWS_A_FETCH = 1000
_ROSTER = select(
    run_states.c.name,
    runs.c.members,
    runs.c.ordering,
    runs.c.id,
    runs.c.depth,
    runs.c.tied,
    func.coalesce(run_states.c.annotation_id, 0),
    func.coalesce(runs.c.checksum - runs.c.depth - runs.c.size - runs.c.tied, 1),
).select_from(universe.WITH_STATES)


class Snapshot:
    """The runs that count, in the order of their names, so that the order of arrival never shows."""

    def __init__(
        self, store: Store, name: str, as_of: When | None = None, within: Connection | None = None
    ) -> None:
        with nullcontext(within) if within else store.read() as connection:
            state = history.state(connection, named.find(connection, experiments, name), as_of)
            past = state.version if state.version < state.latest else None
            roster = list(connection.execute(_ROSTER.where(universe.counting(state.id, past))))
            self.universe: int | None = state.universe or universe.inferred(connection, state.id, past)
        roster.sort(key=lambda run: in_name_order(run[0]))
        self.store, self.state = store, state
        self.id, self.name, self.version, self.time = state.id, state.name, state.version, state.time
        self.is_past, self._as_of = past is not None, as_of
        self.dataset, self.description = state.dataset, state.description
        self.recipe, self.withheld = recipe_from(state.recipe), withheld_from(state.withheld)
        self.given_labels, self.run_labels, self.tags = state.given_labels, state.run_labels, state.tags or []
        self.universe_declared = state.universe is not None
        self.dictionary_size = state.dictionary_size
        self.run_names: list[str] = [run[0] for run in roster]
        self.orderings: list[str] = [run[2] for run in roster]
        numbers = np.array([run[3:] for run in roster], np.int64).reshape(-1, 5)
        # An annotation's id is 0 where the run has none.
        self.run_ids, self.depths, self.tied, self.annotation_ids, wrong = np.ascontiguousarray(numbers.T)
        self._one_of_each_feature_set = list({run[1]: run[3] for run in roster}.values())
        self._remembered: dict[Hashable, Any] = {}
        if wrong.any():
            raise damage.naming(state, self.run_names[np.flatnonzero(wrong)[0]])
        if checksums.checksum(len(roster), state.universe) != state.checksum:
            raise checksums.DamageError(
                f"The record of the runs and settings of {quoted([name])} is damaged. Go back to a backup."
            )

    def __len__(self) -> int:
        return len(self.run_names)

    @cached_property
    def marks(self) -> list[str]:
        """The names of this version."""
        with self.store.read() as connection:
            return history.marks_by_version(connection, self.id).get(self.version, [])

    @cached_property
    def runs(self) -> list[Row]:
        """Every run's row and state, excluded ones too, in the order of their names."""
        with self.store.read() as connection:
            rows = connection.execute(universe.RUN_ROWS.where(self.holding(run_states))).all()
            damage.require_present(connection, self.state)
        return sorted(rows, key=lambda run: in_name_order(run.name))

    @cached_property
    def dictionary(self) -> list[str]:
        """Feature names by code. It holds those of replaced and excluded runs too."""
        with self.store.read() as connection:
            return universe.dictionary(connection, self.state)

    @cached_property
    def features(self) -> list[str]:
        """The declared universe's names, or else those that the runs name. They may be fewer than p."""
        with self.store.read() as connection:
            declared = universe.declared_names(connection, self.state)
        if declared is not None:
            return declared
        used = np.zeros(self.dictionary_size, np.bool_)
        for codes in self.codes(self._one_of_each_feature_set):
            used[codes] = True
        return list(compress(self.dictionary, used))

    def dataset_version(self, name: str | None = None) -> DatasetVersion:
        """The linked data set, or any other by name, as it was at this version."""
        if (name := name or self.dataset) is None:
            raise NotFoundError(
                f"{quoted([self.name])} is linked to no data set. Link it: "
                + command("configure", self.name, dataset=Blank("NAME"))
            )
        with self.store.read() as connection:
            return superseding.dataset_at(connection, self.state, name)

    def module_set_id(self, name: str) -> int:
        """The module set that had this name at this version."""
        with self.store.read() as connection:
            return superseding.module_set_at(connection, self.state, name)

    def sibling(self, name: str) -> "Snapshot | None":
        """Another experiment, if it is there: now or, if a version was asked for, when that was made."""
        try:
            return Snapshot(self.store, name, None if self._as_of is None else self.time)
        except NotFoundError:
            return None

    def holding(self, table: Table) -> ColumnElement[bool]:
        """The clause for this version's rows of a versioned table."""
        return versions.holding(table, self.id, self.version)

    def sole_row(self, table: Table, columns: Sequence[Column[Any]], what: str, made_by: str) -> Row | None:
        """This version's row of a table that has one at most. `made_by` is the command that mends it."""
        with self.store.read() as connection:
            query = select(*columns).where(self.holding(table)).execution_options(blobs=True)
            if (row := connection.execute(query).first()) is None:
                damage.require_present(connection, self.state)
        if row and not checksums.is_whole(table, row):
            raise checksums.DamageError(
                f"The {what} of {quoted([self.name])} is damaged.\nMake it again: "
                f"{command(made_by, self.name)}"
            )
        return row

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, kept as long as the snapshot, for a query that needs it several times."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def depths_of(self, run_ids: Ids) -> NDArray[np.int64]:
        """The depths of any runs, even of those that no longer count."""
        return np.array([row[0] for row in self._fetch(runs.c.id, run_ids, [runs.c.depth])], np.int64)

    def rules_of(self, run_ids: Ids) -> list[str]:
        """What any runs were ranked by."""
        return [row[0] for row in self._fetch(runs.c.id, run_ids, [runs.c.ranked_by])]

    def codes(self, run_ids: Ids, top: int | None = None) -> Iterator[NDArray[np.int32]]:
        """Each run's features, best first and then the unranked ones; with `top`, only the first so many."""
        blobs = self._blobs(run_lists.c.codes, run_ids, CODE.itemsize, top)
        for run_id, blob in zip(run_ids, blobs, strict=True):
            codes = np.frombuffer(blob or b"", CODE)[: top or None]
            if len(codes) and codes.view("<u4").max() >= self.dictionary_size:  # Kernels index by them.
                raise self._damaged(run_id)
            yield codes

    def ties(self, run_ids: Ids) -> Iterator[NDArray[np.intp]]:
        """Each run's places, from 0, that the draw among ties decided."""
        for blob in self._blobs(run_lists.c.tied, run_ids, 1, None):
            yield np.flatnonzero(np.unpackbits(np.frombuffer(blob or b"", np.uint8)).view(np.bool_))

    def by_place(self, part: str, run_ids: Ids, top: int | None = None) -> Iterator[NDArray[Any] | None]:
        """Each run's "scores", "directions" or "statistics", best first; None where it has none."""
        dtype = np.dtype(np.int8) if part == "directions" else NUMBER
        for blob in self._blobs(run_scores.c[part], run_ids, dtype.itemsize, top):
            yield None if blob is None else np.frombuffer(blob, dtype)[: top or None]

    def annotations(self, annotation_ids: Ids | None = None) -> list[Annotation]:
        """The annotations of the runs that count, or any others by id, earlier ones too."""
        wanted = self.annotation_ids if annotation_ids is None else annotation_ids
        found = {0: Annotation()}
        for row in self._fetch(annotations.c.id, [each for each in wanted if each], list(annotations.c)[1:]):
            if not checksums.is_whole(annotations, row):
                raise self._damaged(row.run_id)
            found[row.id] = unpacked(row)
        return [found[each] for each in wanted]

    def _blobs(
        self, column: Column[Any], run_ids: Ids, width: int, top: int | None
    ) -> Iterator[bytes | None]:
        whole = self.dictionary_size * width
        length = min(checksums.head_length(top * width), whole) if top else whole
        fetched = None if length == whole else length
        head = column if fetched is None else func.substr(column, 1, fetched, type_=LargeBinary)
        parts = [head, column.table.c[f"{column.name}_checksums"]]
        rows = self._fetch(column.table.c.run_id, run_ids, parts, length)
        for blob, sums, run_id in notes.progress(rows, "Reading runs", len(run_ids)):
            if not checksums.heads_agree(blob, sums, fetched):
                raise self._damaged(run_id)
            yield blob

    def _fetch(
        self, key: Column[Any], ids: Ids, columns: Sequence[ColumnElement[Any]], row_bytes: int = 1
    ) -> Iterator[Row]:
        query = select(*columns, key).where(key.in_(bindparam("ids"))).execution_options(blobs=True)
        step = max(1, min(_ROWS_A_FETCH, _BYTES_A_FETCH // max(row_bytes, 1)))
        for start in range(0, len(ids), step):
            wanted = [int(each) for each in ids[start : start + step]]
            with self.store.read() as connection:
                rows = {row[-1]: row for row in connection.execute(query, {"ids": wanted})}
            if lacking := [each for each in wanted if each not in rows]:
                if key.table is annotations:
                    lacking = [*self.run_ids[self.annotation_ids == lacking[0]], 0]
                raise self._damaged(lacking[0])
            yield from (rows[each] for each in wanted)

    def _damaged(self, run_id: int | np.integer) -> SteadyrankError:
        with self.store.read() as connection:
            return damage.of_run(connection, self.state, int(run_id))
