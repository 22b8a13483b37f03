"""Derived state: arrays that can be made again from the runs, saved with the version that they reached."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, select

from steadyrank.errors import StoreError
from steadyrank.store.database import Store, insert_or, now
from steadyrank.store.integrity.checksums import checksum
from steadyrank.store.packing import digest
from steadyrank.store.tables import derived

Arrays = dict[str, NDArray[Any]]

_LARGEST_SAVED = 256 << 20
_LOCK_SECONDS = 1.0


@dataclass(frozen=True)
class Key:
    """All that some arrays depend on, besides the runs."""

    experiment_id: int
    kind: str
    settings: Mapping[str, Any]

    @property
    def digest(self) -> str:
        return digest(self.kind.encode(), json.dumps(self.settings, sort_keys=True).encode())


@dataclass(frozen=True)
class Saved:
    version: int
    arrays: Arrays | None
    """None where the bytes are damaged."""


def load(store: Store, key: Key) -> Saved | None:
    query = select(derived.c.version, derived.c.arrays).execution_options(blobs=True)
    with store.read() as connection:
        row = connection.execute(query.filter_by(experiment_id=key.experiment_id, key=key.digest)).first()
    if row is None:
        return None
    return Saved(row.version, _unpacked(row.arrays, row.version))


def _packed(arrays: Arrays, version: int) -> bytes:
    """An .npz file and a checksum. Before NumPy 2.2, `np.savez` takes `allow_pickle` for one more array."""
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, np.asanyarray(array), allow_pickle=False)
    return packed.getvalue() + checksum(packed.getvalue(), version).to_bytes(4)


def _unpacked(blob: bytes, version: int) -> Arrays | None:
    if not isinstance(blob, bytes) or checksum(content := blob[:-4], version).to_bytes(4) != blob[-4:]:
        return None
    with np.load(io.BytesIO(content)) as archive:
        return dict(archive)


def save(store: Store, key: Key, version: int, arrays: Arrays) -> None:
    """Save the arrays unless later ones are there. A busy or read-only store costs time, never the answer."""
    if sum(array.nbytes for array in arrays.values()) > _LARGEST_SAVED:
        return
    content = {"version": version, "saved": now(), "arrays": _packed(arrays, version)}
    row = {
        "experiment_id": key.experiment_id,
        "key": key.digest,
        "kind": key.kind,
        "settings": key.settings,
        "dataset_id": key.settings.get("dataset_id"),
        "module_set_id": key.settings.get("module_set_id"),
    }
    with suppress(StoreError), store.write(seconds=_LOCK_SECONDS) as connection:
        new = insert_or(connection, derived)
        swap = new.on_conflict_do_update(
            index_elements=["experiment_id", "key"],
            set_={column: new.excluded[column] for column in content},
            where=derived.c.version <= new.excluded.version,
        )
        connection.execute(swap, row | content)


def keys(store: Store, experiment_id: int) -> list[Key]:
    query = select(derived.c.kind, derived.c.settings).filter_by(experiment_id=experiment_id)
    with store.read() as connection:
        rows = connection.execute(query.order_by(derived.c.kind, derived.c.key)).all()
    return [Key(experiment_id, row.kind, row.settings) for row in rows]


def drop(connection: Connection, experiment_id: int) -> None:
    connection.execute(delete(derived).filter_by(experiment_id=experiment_id))
