"""Derived state: arrays that can be made again from the runs, saved with the watermark that they reached."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, not_, select

from steadyrank.errors import StoreError
from steadyrank.store.database import Store, insert_or, now
from steadyrank.store.packing import digest
from steadyrank.store.tables import derived

Arrays = dict[str, NDArray[Any]]

_LARGEST_SAVED = 256 << 20
_ANSWERS_KEPT = 32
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
    watermark: int
    arrays: Arrays | None
    """None where the bytes are damaged."""


def load(store: Store, key: Key) -> Saved | None:
    query = select(derived.c.watermark, derived.c.arrays).execution_options(blobs=True)
    with store.read() as connection:
        row = connection.execute(query.filter_by(experiment_id=key.experiment_id, key=key.digest)).first()
    if row is None:
        return None
    try:
        with np.load(io.BytesIO(row.arrays)) as archive:
            return Saved(row.watermark, dict(archive))
    except (BadZipFile, ValueError, EOFError):
        return Saved(row.watermark, None)


def save(store: Store, key: Key, watermark: int, arrays: Arrays, *, lasting: bool) -> None:
    """Save the arrays unless later ones are there. A busy or read-only store costs time, never the answer.

    `lasting` state is brought up to date later. The rest are answers, dropped once they are stale or many.
    """
    if sum(array.nbytes for array in arrays.values()) > _LARGEST_SAVED:
        return
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    content = {"watermark": watermark, "saved": now(), "arrays": packed.getvalue()}
    row = {
        "experiment_id": key.experiment_id,
        "key": key.digest,
        "kind": key.kind,
        "settings": key.settings,
        "lasting": lasting,
        "dataset_id": key.settings.get("dataset_id"),
        "module_set_id": key.settings.get("module_set_id"),
    }
    answers = (derived.c.experiment_id == key.experiment_id) & not_(derived.c.lasting)
    with suppress(StoreError), store.write(seconds=_LOCK_SECONDS) as connection:
        new = insert_or(connection, derived)
        swap = new.on_conflict_do_update(
            index_elements=["experiment_id", "key"],
            set_={column: new.excluded[column] for column in content},
            where=derived.c.watermark <= new.excluded.watermark,
        )
        connection.execute(swap, row | content)
        if not lasting:
            fresh = select(derived.c.key).where(answers, derived.c.watermark >= watermark)
            kept = fresh.order_by(derived.c.saved.desc()).limit(_ANSWERS_KEPT).correlate(None)
            connection.execute(delete(derived).where(answers, derived.c.key.not_in(kept)))


def keys(store: Store, experiment_id: int) -> list[Key]:
    query = select(derived.c.kind, derived.c.settings).filter_by(experiment_id=experiment_id)
    with store.read() as connection:
        rows = connection.execute(query.order_by(derived.c.kind, derived.c.key)).all()
    return [Key(experiment_id, row.kind, row.settings) for row in rows]


def drop(connection: Connection, experiment_id: int) -> None:
    connection.execute(delete(derived).filter_by(experiment_id=experiment_id))
