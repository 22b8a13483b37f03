"""A cheap way to tell whether anything that results depend on has changed."""

import hashlib
from collections.abc import Collection

from sqlalchemy import select

from steadyrank.store.database import Store
from steadyrank.store.tables import datasets, experiments, marks, module_sets

_SHARED = (
    select(datasets.c.id, datasets.c.updated).order_by(datasets.c.id),
    select(module_sets.c.id).order_by(module_sets.c.id),
)
_OF_EXPERIMENTS = (
    select(experiments.c.name, experiments.c.id, experiments.c.version).order_by(experiments.c.id),
    select(experiments.c.name, marks.c.name.label("mark"), marks.c.version)
    .join_from(experiments, marks)
    .order_by(experiments.c.id, marks.c.name),
)


def stamp(store: Store, names: Collection[str] = ()) -> str:
    """Text that changes with these experiments, or with all, and with any data set or module set."""
    with store.read() as connection:
        rows = [tuple(row) for query in _SHARED for row in connection.execute(query)]
        for query in _OF_EXPERIMENTS:
            rows += [tuple(row) for row in connection.execute(query) if not names or row.name in names]
    return hashlib.blake2b(repr(rows).encode(), digest_size=8).hexdigest()
