"""Runs on shuffles of the outcome, kept apart from the real runs so that no other result can count them.

A row is a whole shuffle that `shuffle` has summed up, or one run that an outside pipeline made on a shuffle.
Its arrays are in a blob that is named by its digest, and is checked against that whenever it is read.
"""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, select

from steadyrank.errors import InputError, quoted
from steadyrank.model.shuffle import Shuffle, Tally
from steadyrank.spelling import Blank, command
from steadyrank.store.database import insert_or
from steadyrank.store.integrity.checksums import DamageError, checksum
from steadyrank.store.packing import digest, pack_names, unpack_names
from steadyrank.store.past import versions
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import shuffle_blobs, shuffles

Arrays = dict[str, NDArray[Any]]

_COLUMNS = ("permutation", "run", "result", "arrays", "features", "excluded", "checksum")
_BLOBS_A_FETCH = 100
_FEATURES_A_FETCH = 1 << 20


@dataclass(frozen=True)
class Part:
    """One row of the table of shuffles."""

    permutation: int
    run: str
    """The name of an outside run. It is empty where the row holds a whole shuffle."""
    result: Mapping[str, Any]
    """What is known without reading its arrays."""
    arrays: str | None
    """The digest of the blob of its arrays. Format 0001 kept no arrays."""
    features: str | None = None
    """The digest of an outside run's feature names, sorted. Its list holds places in them."""
    excluded: bool = False
    is_sound: bool = True
    """Whether the row agrees with its checksum."""


@dataclass(frozen=True)
class Stored:
    """What is known of one shuffle without reading its arrays."""

    permutation: int
    parts: Sequence[Part]
    """Its rows, less the excluded ones."""
    outside: bool

    @cached_property
    def runs(self) -> int:
        return sum(part.result.get("runs", 1) for part in self.parts)

    @cached_property
    def depths(self) -> list[int]:
        """A shuffle's lists are not stored if they rank every feature that varies; their sums are enough."""
        return [depth for part in self.parts for depth in part.result.get("depths", ())]

    @cached_property
    def is_whole(self) -> bool:
        return any(part.result.get("whole") for part in self.parts)

    @property
    def canberra(self) -> dict[int, float]:
        """The mean distances that were measured as the runs were made. Outside runs have none."""
        result = self.parts[0].result
        return dict(zip(result.get("k", ()), result.get("canberra", ()), strict=True))

    @cached_property
    def has_ranks(self) -> bool:
        return all(part.arrays for part in self.parts)

    @cached_property
    def has_statistic(self) -> bool:
        return all(part.result.get("statistic") or part.result.get("depths") == [0] for part in self.parts)

    @cached_property
    def content(self) -> str:
        """A digest of its runs, whatever their names."""
        return digest(*sorted(f"{part.arrays} {part.features}".encode() for part in self.parts))


def parts_of(snapshot: Snapshot, *, checked: bool = True) -> list[Part]:
    """The snapshot's rows, excluded ones too."""

    def read() -> list[Part]:
        with snapshot.store.read() as connection:
            return parts_at(connection, snapshot.id, snapshot.version)

    parts = snapshot.once("shuffles", read)
    if checked and (unsound := [part for part in parts if not part.is_sound]):
        raise _damaged(snapshot.name, unsound[0])
    return parts


def of(snapshot: Snapshot, *, checked: bool = True) -> list[Stored]:
    """The snapshot's shuffles, by number."""
    every = parts_of(snapshot, checked=checked)
    groups = [list(parts) for _, parts in groupby(every, lambda part: part.permutation)]
    return [
        Stored(parts[0].permutation, [part for part in parts if not part.excluded], bool(parts[0].run))
        for parts in groups
    ]


def parts_at(connection: Connection, experiment_id: int, version: int, **only: object) -> list[Part]:
    query = (
        select(*shuffles.c[_COLUMNS])
        .filter_by(**only)
        .where(versions.holding(shuffles, experiment_id, version))
    )
    parts = (
        Part(
            permutation,
            run,
            result,
            arrays,
            features,
            excluded,
            stored == checksum(permutation, excluded, result),
        )
        for permutation, run, result, arrays, features, excluded, stored in connection.execute(query).all()
    )
    return sorted(parts, key=lambda part: (part.permutation, part.run))


def load(snapshot: Snapshot, some: Sequence[Stored]) -> Iterator[Shuffle]:
    """These shuffles with their arrays, which are fetched a few at a time."""
    arrays = _arrays(snapshot, [part for each in some for part in each.parts])
    return (_loaded(snapshot, each, arrays) for each in some)


def _loaded(snapshot: Snapshot, shuffle: Stored, arrays: Iterator[Arrays]) -> Shuffle:
    """The features of all its rows are numbered alike."""
    codes: dict[str, int] = {}
    recoded = {
        key: np.array([codes.setdefault(name, len(codes)) for name in names_of(snapshot, part)], np.int32)
        for key, part in {part.features: part for part in shuffle.parts if part.features}.items()
    }
    tallies = [
        replace(tally, features=recoded[part.features][tally.features]) if part.features else tally
        for part in shuffle.parts
        for tally in _tallies(part, next(arrays))
    ]
    features = shuffle.parts[0].result.get("features", max(len(codes), 1))
    return Shuffle(features, tallies, shuffle.is_whole, shuffle.canberra)


def _tallies(part: Part, arrays: Arrays) -> list[Tally]:
    """A blob leaves out what goes without saying: the ranks of a list, and the features of whole sums."""
    if any(each.dtype.kind != "u" for each in arrays.values()):
        raise InputError("A shuffle's arrays hold whole numbers from 0 up.")
    sizes = arrays["sizes"].astype(np.int64) if "sizes" in arrays else None
    if part.result.get("whole"):
        return [Tally.of_sums(part.result["runs"], arrays["rank_sums"].astype(np.int64), sizes)]
    ends = np.cumsum([0, *part.result["depths"]]).tolist()
    if ends[-1] != len(arrays["orders"]) or len(ends) - 1 != part.result.get("runs", 1):
        raise InputError("A shuffle's lists do not fit their lengths.")
    lists = (slice(*each) for each in pairwise(ends))
    return [Tally.of_list(arrays["orders"][each], None if sizes is None else sizes[each]) for each in lists]


def _arrays(snapshot: Snapshot, parts: Sequence[Part]) -> Iterator[Arrays]:
    for blob in _blobs(snapshot, parts, "arrays"):
        stream = io.BytesIO(blob)
        names = stream.readline().decode().split()
        yield {name: np.load(stream) for name in names}


def names_of(snapshot: Snapshot, part: Part) -> list[str]:
    return list(filter(None, unpack_names(next(_blobs(snapshot, [part], "features")))))


def packed(**arrays: NDArray[np.integer] | None) -> bytes:
    """Arrays of whole numbers from 0 up, each in the narrowest type that holds it."""
    given = {name: values for name, values in arrays.items() if values is not None}
    stream = io.BytesIO()
    stream.write(" ".join(given).encode() + b"\n")
    for values in given.values():
        np.save(stream, values.astype(np.min_scalar_type(int(values.max(initial=0))).newbyteorder("<")))
    return stream.getvalue()


def put_shuffle(connection: Connection, experiment: Row, permutation: int, shuffle: Shuffle) -> bool:
    """Store a whole shuffle in the locked experiment, in the place of any other. Says if it is new."""
    tallies = shuffle.tallies
    known = [each.sizes for each in tallies if each.sizes is not None]
    sizes = np.concatenate(known) if len(known) == len(tallies) else None
    if shuffle.is_whole:
        blob = packed(rank_sums=tallies[0].ranks, sizes=sizes)
    else:
        blob = packed(orders=np.concatenate([each.features for each in tallies]), sizes=sizes)
    result = {
        "runs": shuffle.runs,
        "k": list(shuffle.canberra),
        "canberra": list(shuffle.canberra.values()),
        "features": shuffle.features,
        "statistic": sizes is not None,
        **({"whole": True} if shuffle.is_whole else {"depths": shuffle.depths}),
    }
    old = parts_at(connection, experiment.id, experiment.version, permutation=permutation)
    excluded = bool(old) and all(part.excluded for part in old)
    new = Part(permutation, "", result, put_blob(connection, experiment, blob), excluded=excluded)
    if old == [new]:
        return False
    retire(connection, experiment, permutation=permutation)
    put(connection, experiment, [new])
    return True


def put_blob(connection: Connection, experiment: Row, content: bytes) -> str:
    """Store a blob, and give its digest. Storing it again mends a damaged copy."""
    new = insert_or(connection, shuffle_blobs)
    mend = new.on_conflict_do_update(
        index_elements=["experiment_id", "digest"],
        set_={"content": new.excluded.content},
        where=shuffle_blobs.c.content != new.excluded.content,
    )
    connection.execute(mend, {"experiment_id": experiment.id, "digest": digest(content), "content": content})
    return digest(content)


def put_names(connection: Connection, experiment: Row, names: Sequence[str]) -> str:
    return put_blob(connection, experiment, pack_names(names))


def put(connection: Connection, experiment: Row, parts: Iterable[Part]) -> None:
    """Rows that hold from the locked experiment's next change on."""
    for part in parts:
        versions.put(
            connection,
            shuffles,
            experiment,
            {name: value for name, value in vars(part).items() if name != "is_sound"},
        )


def retire(connection: Connection, experiment: Row, **only: object) -> None:
    """End rows with the locked experiment's next change."""
    versions.retire(connection, shuffles, experiment, **only)


def retire_all(connection: Connection, experiment: Row) -> None:
    """Shuffles belong to the recipe that they repeat, so a new recipe starts with none."""
    retire(connection, experiment)


def damaged_in(snapshot: Snapshot) -> set[int]:
    """The numbers of the shuffles whose rows or blobs are no longer what was stored."""
    parts = parts_of(snapshot, checked=False)
    keys = {key for part in parts for key in (part.arrays, part.features) if key}
    with snapshot.store.read() as connection:
        lost = {key for key in keys if not _sound_blobs(connection, snapshot.id, [key])}
    return {part.permutation for part in parts if not part.is_sound or lost & {part.arrays, part.features}}


def _blobs(snapshot: Snapshot, parts: Sequence[Part], column: str) -> Iterator[bytes]:
    step = max(
        1, min(_BLOBS_A_FETCH, _FEATURES_A_FETCH // (snapshot.universe or snapshot.dictionary_size or 1))
    )
    for start in range(0, len(parts), step):
        some = parts[start : start + step]
        with snapshot.store.read() as connection:
            found = _sound_blobs(connection, snapshot.id, [getattr(part, column) for part in some])
        for part in some:
            if getattr(part, column) not in found:
                raise _damaged(snapshot.name, part)
            yield found[getattr(part, column)]


def _sound_blobs(connection: Connection, experiment_id: int, keys: Sequence[str]) -> dict[str, bytes]:
    query = select(shuffle_blobs.c.digest, shuffle_blobs.c.content).filter_by(experiment_id=experiment_id)
    rows = connection.execute(query.where(shuffle_blobs.c.digest.in_(keys)).execution_options(blobs=True))
    return {key: content for key, content in rows if digest(content) == key}


def _damaged(experiment: str, part: Part) -> DamageError:
    which = f"run {quoted([part.run])} of " if part.run else ""
    if part.run:
        again = command("add", experiment, Blank("FILE"), permutation=part.permutation, replace=True)
    else:
        again = command("shuffle", experiment)
    return DamageError(
        f"In {quoted([experiment])}, {which}shuffle {part.permutation} is damaged.\nStore it again: {again}"
    )
