"""Runs on their way in: read, checked and set aside before the lock is taken."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, StoreError, quoted
from steadyrank.model.names import check_names
from steadyrank.model.ranking import Annotation, Ranking, Reordered
from steadyrank.spelling import option
from steadyrank.store.packing import NUMBER, pack

_HELD_IN_MEMORY = 256 << 20


@dataclass(frozen=True)
class PackedRun:
    """A ranking in the store's form, with the batch's own numbers for its features."""

    name: str
    numbers: NDArray[np.int32]
    depth: int
    tied: NDArray[np.bool_]
    ranked_by: str
    source: str
    fingerprint: str
    meta: Mapping[str, str]
    annotation: Annotation
    score_blobs: Mapping[str, bytes | None]


class Batch:
    """Any number of runs in bounded memory: each feature name is kept once, and the rest goes to a file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.features: dict[str, int] = defaultdict(count().__next__)
        self.sources: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        self._spool = spool
        self._shared: NDArray[np.object_] | None = None
        self._by_row = np.empty(0, np.int32)

    def append(self, run: Ranking) -> None:
        if run.name in self.sources:
            both = [self.sources[run.name], run.source]
            raise InputError(
                f"{' and '.join(both) if all(both) else 'Two rankings'} "
                f"would both be run {quoted([run.name])}.\n"
                f"Rename one, or give {option('name_from', 'folder')} or {option('name_from', 'path')}."
            )
        if len(self.sources) == limits.RUNS:
            raise LimitError(f"There are more runs than the limit of {limits.RUNS:,} an experiment.")
        self.sources[run.name] = run.source
        self.labels.update(run.labels)
        packed = PackedRun(
            name=run.name,
            numbers=self._number(run),
            depth=run.depth,
            tied=run.tied,
            ranked_by=run.ranked_by,
            source=run.source,
            fingerprint=run.fingerprint,
            meta=dict(run.meta),
            annotation=run.annotation,
            score_blobs={
                "directions": pack(run.directions, np.int8),
                "scores": pack(run.scores, NUMBER),
                "statistics": pack(run.statistics, NUMBER),
            },
        )
        try:
            pickle.dump(packed, self._spool)
            self._spool.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot set the runs aside in {tempfile.gettempdir()}: {error.strerror}. "
                "Point TMPDIR at more space."
            ) from None

    def _number(self, run: Ranking) -> NDArray[np.int32]:
        known = len(self.features)
        numbers = self._numbers(run.features)
        if len(self.features) > limits.FEATURES:
            raise LimitError(f"The runs name more features than the limit of {limits.FEATURES:,}.")
        ascending = np.sort(numbers)
        try:
            check_names("feature", islice(reversed(self.features), len(self.features) - known))
            if len(twice := ascending[1:][ascending[1:] == ascending[:-1]]):
                raise InputError(f"The feature {quoted([list(self.features)[twice[0]]])} appears twice.")
        except InputError as error:
            raise type(error)(f"{run.source or run.name}: {error}") from None
        return numbers

    def _numbers(self, names: Sequence[str]) -> NDArray[np.int32]:
        if isinstance(names, Reordered) and names.names is self._shared:
            return self._by_row[names.order]
        numbers = np.fromiter(map(self.features.__getitem__, names), np.int32, len(names))
        if isinstance(names, Reordered) and len(names) == len(names.names):
            self._shared, self._by_row = names.names, np.empty_like(numbers)
            self._by_row[names.order] = numbers
        return numbers

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[PackedRun]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in self.sources)


@contextmanager
def batch_of(rankings: Iterable[Ranking]) -> Iterator[Batch]:
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        batch = Batch(spool)
        for ranking in rankings:
            batch.append(ranking)
        yield batch
