"""A cheap way to tell whether experiments have changed."""

import hashlib
from collections.abc import Collection

from sqlalchemy import select

from steadyrank.store.database import Store
from steadyrank.store.tables import experiments


def stamp(store: Store, names: Collection[str] = ()) -> str:
    """Text that changes when any of these experiments does. Without names it covers them all."""
    query = select(experiments.c.name, experiments.c.id, experiments.c.watermark).order_by(experiments.c.id)
    with store.read() as connection:
        rows = [tuple(row) for row in connection.execute(query) if not names or row.name in names]
    return hashlib.blake2b(repr(rows).encode(), digest_size=8).hexdigest()
