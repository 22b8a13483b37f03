"""An experiment at one moment.

One short transaction reads which runs count. Their lists and annotations never change, so these are
fetched later, a few at a time, and no reader holds up the writers.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, LargeBinary, Row, bindparam, func, select

from steadyrank import notes
from steadyrank.errors import NotFoundError, quoted
from steadyrank.model.ranking import Annotation
from steadyrank.store import named, universe
from steadyrank.store.annotations import unpacked
from steadyrank.store.database import Store
from steadyrank.store.packing import CODE, NUMBER
from steadyrank.store.tables import annotations, datasets, experiments, run_lists, run_scores, runs

T = TypeVar("T")
Ids = Sequence[int] | NDArray[np.int64]

_BYTES_A_FETCH = 1 << 22
_ROWS_A_FETCH = 1000
_DIGITS = re.compile("[0-9]+")
_LATEST_ANNOTATION = (
    select(func.max(annotations.c.id)).where(annotations.c.run_id == runs.c.id).scalar_subquery()
)
_ROSTER = select(
    runs.c.name,
    runs.c.members,
    runs.c.ordering,
    runs.c.id,
    runs.c.depth,
    runs.c.tied,
    func.coalesce(_LATEST_ANNOTATION, 0),
)


def in_name_order(name: str) -> tuple[str, str]:
    """A sort key that puts run-2 before run-10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


class Snapshot:
    """The runs that count, in the order of their names, so that the order of arrival never shows."""

    def __init__(self, store: Store, name: str) -> None:
        with store.read() as connection:
            row = named.find(connection, experiments, name)
            roster = list(connection.execute(_ROSTER.where(universe.counting(row.id))))
            self.universe: int | None = row.universe or universe.inferred(connection, row.id)
            self.dataset: str | None = connection.scalar(select(datasets.c.name).filter_by(id=row.dataset_id))
        roster.sort(key=lambda run: in_name_order(run[0]))
        self.store = store
        self.id: int = row.id
        self.name: str = row.name
        self.watermark: int = row.watermark
        self.recipe: dict[str, Any] | None = row.recipe
        self.universe_declared = row.universe is not None
        self.dictionary_size: int = row.dictionary_size
        self.run_names: list[str] = [run[0] for run in roster]
        self.orderings: list[str] = [run[2] for run in roster]
        numbers = np.array([run[3:] for run in roster], np.int64).reshape(-1, 4)
        # An annotation's id is 0 where the run has none.
        self.run_ids, self.depths, self.tied, self.annotation_ids = np.ascontiguousarray(numbers.T)
        self._one_of_each_feature_set = list({run[1]: run[3] for run in roster}.values())
        self._remembered: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.run_names)

    @cached_property
    def dictionary(self) -> list[str]:
        """Feature names by code. It holds those of replaced and excluded runs too."""
        with self.store.read() as connection:
            names = universe.dictionary(connection, self.id)
        if len(names) < self.dictionary_size:
            raise self._deleted()
        return names[: self.dictionary_size]

    @cached_property
    def features(self) -> list[str]:
        """The declared universe's names, or else those that the runs name. They may be fewer than p."""
        with self.store.read() as connection:
            declared = universe.declared_names(connection, self.id)
        if declared is not None:
            return declared
        used = np.zeros(self.dictionary_size, np.bool_)
        for codes in self.codes(self._one_of_each_feature_set):
            used[codes] = True
        return list(compress(self.dictionary, used))

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, kept as long as the snapshot, for a query that needs it several times."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def depths_of(self, run_ids: Ids) -> NDArray[np.int64]:
        """The depths of any runs, even of those that no longer count."""
        return np.array([row[0] for row in self._fetch(runs.c.id, run_ids, [runs.c.depth])], np.int64)

    def codes(self, run_ids: Ids, top: int | None = None) -> Iterator[NDArray[np.int32]]:
        """Each run's features, best first and then the unranked ones; with `top`, only the first so many."""
        for blob in self._blobs(run_lists.c.codes, run_ids, CODE.itemsize, top):
            yield np.frombuffer(blob or b"", CODE)

    def ties(self, run_ids: Ids) -> Iterator[NDArray[np.intp]]:
        """Each run's places, from 0, that the draw among ties decided."""
        for row in self._fetch(run_lists.c.run_id, run_ids, [run_lists.c.tied], self.dictionary_size // 8):
            yield np.flatnonzero(np.unpackbits(np.frombuffer(row[0] or b"", np.uint8)).view(np.bool_))

    def by_place(self, part: str, run_ids: Ids, top: int | None = None) -> Iterator[NDArray[Any] | None]:
        """Each run's "scores", "directions" or "statistics", best first; None where it has none."""
        dtype = np.dtype(np.int8) if part == "directions" else NUMBER
        for blob in self._blobs(run_scores.c[part], run_ids, dtype.itemsize, top):
            yield None if blob is None else np.frombuffer(blob, dtype)

    def annotations(self, annotation_ids: Ids | None = None) -> list[Annotation]:
        """The annotations of the runs that count, or any others by id, earlier ones too."""
        wanted = self.annotation_ids if annotation_ids is None else annotation_ids
        rows = self._fetch(annotations.c.id, [each for each in wanted if each], list(annotations.c)[2:])
        return [unpacked(next(rows)) if each else Annotation() for each in wanted]

    def _blobs(
        self, column: Column[Any], run_ids: Ids, width: int, top: int | None
    ) -> Iterator[bytes | None]:
        longest = min(top or self.dictionary_size, self.dictionary_size)
        head = func.substr(column, 1, longest * width, type_=LargeBinary)
        rows = self._fetch(
            column.table.c.run_id,
            run_ids,
            [column if longest == self.dictionary_size else head],
            longest * width,
        )
        return (row[0] for row in notes.progress(rows, "Reading runs", len(run_ids)))

    def _fetch(
        self, key: ColumnElement[Any], ids: Ids, columns: Sequence[ColumnElement[Any]], row_bytes: int = 1
    ) -> Iterator[Row]:
        query = select(*columns, key).where(key.in_(bindparam("ids"))).execution_options(blobs=True)
        step = max(1, min(_ROWS_A_FETCH, _BYTES_A_FETCH // max(row_bytes, 1)))
        for start in range(0, len(ids), step):
            wanted = [int(each) for each in ids[start : start + step]]
            with self.store.read() as connection:
                rows = {row[-1]: row for row in connection.execute(query, {"ids": wanted})}
            if len(rows) < len(set(wanted)):
                raise self._deleted()
            yield from (rows[each] for each in wanted)

    def _deleted(self) -> NotFoundError:
        return NotFoundError(f"The experiment {quoted([self.name])} was deleted while it was being read.")
