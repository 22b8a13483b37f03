"""Module sets. One never changes: a replacement gets a new id, and the old one is kept for the past."""

import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, LargeBinary, Row, delete, select, update

from steadyrank.errors import ConflictError, NotFoundError, quoted
from steadyrank.model.dataset import DatasetVersion
from steadyrank.model.module_set import ModuleSet, ModuleSetVersion
from steadyrank.spelling import Blank, command, option
from steadyrank.store import named, tables
from steadyrank.store.data import datasets
from steadyrank.store.data.dataset_changes import listed
from steadyrank.store.database import insert_or, now
from steadyrank.store.experiment.experiments import lock_all
from steadyrank.store.integrity.checksums import DamageError, is_whole
from steadyrank.store.past import superseding
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import derived, experiments, marks, module_sets

DatasetFinder = Callable[[str], DatasetVersion]
"""What a data set's name stands for, at the moment that is asked about."""


@dataclass(frozen=True)
class Correlated:
    """What correlation modules were measured on."""

    dataset: DatasetVersion
    threshold: float


def add(
    connection: Connection,
    name: str,
    modules: ModuleSet,
    source: str,
    *,
    replace: bool,
    origin: Correlated | None = None,
) -> str:
    """Store a module set, and say whether it was "added", "replaced" or "skipped" as the same."""
    sets = {module: sorted(set(members)) for module, members in sorted(modules.sets.items())}
    costs = {module: float(cost) for module, cost in sorted(modules.costs.items()) if cost}
    new = {
        "name": name,
        "source": source,
        "module_count": len(sets),
        "feature_count": len(set().union(*sets.values())),
        "added": now(),
        "dataset_id": origin and origin.dataset.id,
        "dataset_samples": origin and origin.dataset.samples,
        "threshold": origin and origin.threshold,
        "costs": costs or None,
        "sets": zlib.compress(json.dumps(sets).encode(), level=1),
    }
    claim = insert_or(connection, module_sets).on_conflict_do_nothing().returning(module_sets.c.id)
    if connection.scalar(claim, new) is not None:
        return "added"
    lock_all(connection)
    old = named.find(connection, module_sets, name)
    try:
        stored = _content(connection, old.id)
    except DamageError:
        if not replace:
            raise
        stored = None
    if stored == (sets, costs) and not _outdated(connection, old, partial(datasets.current, connection)):
        return "skipped"
    if stored != (sets, costs) and not replace:
        raise ConflictError(
            f"There is already a module set {quoted([name])}, with other content.\n"
            f"Give {option('replace', True)} to replace it."
        )
    superseding.module_set_changed(connection, name, old.id, "replaced")
    if stored is None:
        connection.execute(delete(module_sets).filter_by(id=old.id))
    else:
        connection.execute(update(module_sets).filter_by(id=old.id), {"retired": old.id})
    connection.execute(claim, new)
    return "replaced"


def remove(connection: Connection, name: str, *, force: bool) -> list[str]:
    """Delete a module set and all that it replaced. Gives what was still using it."""
    lock_all(connection)
    old = named.find(connection, module_sets, name)
    recipes = connection.execute(
        select(experiments.c.name, experiments.c.recipe).order_by(experiments.c.name)
    )
    users = [
        f"the experiment {quoted([row.name])}" for row in recipes if (row.recipe or {}).get("sets") == name
    ]
    asked = select(derived.c.experiment_id).filter_by(module_set_id=old.id)
    past = (
        select(tables.past_module_sets.c.experiment_id)
        .filter_by(name=name)
        .where(tables.past_module_sets.c.module_set_id.is_not(None))
    )
    marked = select(experiments.c.name, marks.c.name).join_from(experiments, marks)
    found = connection.execute(marked.where(experiments.c.id.in_(asked) | experiments.c.id.in_(past)))
    users += [f"the mark {quoted([mark])} of {quoted([of])}" for of, mark in sorted(map(tuple, found))]
    if users and not force:
        raise ConflictError(
            f"The module set {quoted([name])} is still used by {listed(users)}.\n"
            "Without it, results that rest "
            f"on it cannot be made again. To delete it even so, give {option('force', True)}."
        )
    superseding.module_set_changed(connection, name, old.id, "deleted")
    connection.execute(delete(module_sets).filter_by(name=name))
    return users


def names(connection: Connection) -> list[str]:
    return named.names(connection, module_sets)


def seen_by(snapshot: Snapshot, name: str) -> ModuleSetVersion:
    """The set of that name at the snapshot's version. Out-of-date correlation modules are refused."""
    with snapshot.store.read() as connection:
        row = _about(connection, superseding.module_set_at(connection, snapshot.state, name))
        if why := _outdated(connection, row, partial(superseding.dataset_at, connection, snapshot.state)):
            raise ConflictError(why)
    return ModuleSetVersion(row.id, row.name, row.feature_count)


def names_seen_by(snapshot: Snapshot) -> list[str]:
    """The sets that the snapshot's version had."""
    with snapshot.store.read() as connection:
        found = []
        for name in names(connection):
            with suppress(NotFoundError):
                superseding.module_set_at(connection, snapshot.state, name)
                found.append(name)
        return found


def load(connection: Connection, module_set_id: int) -> ModuleSet:
    sets, costs = _content(connection, module_set_id)
    return ModuleSet({name: tuple(members) for name, members in sets.items()}, costs)


def summary(connection: Connection, module_set_id: int) -> dict[str, Any]:
    row = _about(connection, module_set_id)
    return {
        "name": row.name,
        "modules": row.module_count,
        "features": row.feature_count,
        "source": row.source or None,
        "added": row.added,
    }


def why_outdated(connection: Connection, module_set_id: int, dataset_named: DatasetFinder) -> str | None:
    """Why correlation modules no longer hold, with the command that renews them. None if they do."""
    return _outdated(connection, _about(connection, module_set_id), dataset_named)


def _outdated(connection: Connection, row: Row, dataset_named: DatasetFinder) -> str | None:
    """They hold while the data set has their samples' values, whatever its outcome and other samples."""
    name = connection.scalar(select(tables.datasets.c.name).filter_by(id=row.dataset_id))
    if name is None:
        return None
    try:
        present = dataset_named(name)
    except NotFoundError:
        return None
    if row.dataset_samples:
        if present.id <= row.dataset_id:
            return None
        then = datasets.cohort(connection, DatasetVersion(row.dataset_id, name, row.dataset_samples))
        since = datasets.cohort(connection, present)
        if then.kind == since.kind and set(then.digests) <= set(since.digests):
            return None
    renew = command("modules correlate", row.name, dataset=name, threshold=row.threshold, replace=True)
    return (
        f"The module set {quoted([row.name])} is out of date: the data set {quoted([name])} has changed "
        "since "
        f"its correlations were measured.\nMeasure them again: {renew}"
    )


def _about(connection: Connection, module_set_id: int) -> Row:
    columns = [column for column in module_sets.c if not isinstance(column.type, LargeBinary)]
    return _row(connection, module_set_id, *columns)


def _content(connection: Connection, module_set_id: int) -> tuple[dict[str, list[str]], dict[str, float]]:
    row = _row(connection, module_set_id, *module_sets.c)
    if not is_whole(module_sets, row):
        again = command("modules add", row.name, Blank("FILE"), replace=True)
        raise DamageError(
            f"The module set {quoted([row.name])} is damaged in the store.\n"
            f"Add it again, or go back to a backup: {again}"
        )
    return json.loads(zlib.decompress(row.sets)), row.costs or {}


def _row(connection: Connection, module_set_id: int, *columns: Any) -> Row:
    row = connection.execute(select(*columns).where(module_sets.c.id == module_set_id)).first()
    if row is None:
        raise NotFoundError("The module set was deleted while it was being read.")
    return row
