"""Module sets. One never changes: a replacement gets a new id, and what came of the old one goes."""

import json
import zlib
from typing import Any

from sqlalchemy import Connection, delete, select

from steadyrank.errors import ConflictError, NotFoundError, quoted
from steadyrank.model.module_set import ModuleSet
from steadyrank.store import named
from steadyrank.store.database import insert_or, now
from steadyrank.store.tables import module_sets


def add(connection: Connection, name: str, modules: ModuleSet, source: str, *, replace: bool) -> str:
    """Store a module set, and say whether it was "added", "replaced" or "skipped" as the same."""
    sets = {module: sorted(set(members)) for module, members in sorted(modules.sets.items())}
    new = {
        "name": name,
        "source": source,
        "module_count": len(sets),
        "feature_count": len(set().union(*sets.values())),
        "added": now(),
        "sets": zlib.compress(json.dumps(sets).encode(), level=1),
    }
    claim = insert_or(connection, module_sets).on_conflict_do_nothing().returning(module_sets.c.id)
    if connection.scalar(claim, new) is not None:
        return "added"
    old = named.find(connection, module_sets, name, lock=True)
    if load(connection, old.id) == sets:
        return "skipped"
    if not replace:
        raise ConflictError(
            f"There is already a module set {quoted([name])}, with other content.\n"
            "Give --replace to replace it."
        )
    connection.execute(delete(module_sets).filter_by(id=old.id))
    connection.execute(claim, new)
    return "replaced"


def load(connection: Connection, module_set_id: int) -> dict[str, list[str]]:
    """Each module's features."""
    blob = connection.scalar(select(module_sets.c.sets).filter_by(id=module_set_id))
    if blob is None:
        raise NotFoundError("The module set was replaced while it was being read. Try again.")
    return json.loads(zlib.decompress(blob))


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(module_sets.c.name)))


def summary(connection: Connection, name: str) -> dict[str, Any]:
    row = named.find(connection, module_sets, name)
    return {
        "name": name,
        "modules": row.module_count,
        "features": row.feature_count,
        "source": row.source or None,
        "added": row.added,
    }
