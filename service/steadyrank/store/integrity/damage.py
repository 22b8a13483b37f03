"""Naming what is damaged, and looking for damage in everything that is stored."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, Row, Table, func, literal, select

from steadyrank.errors import NotFoundError, SteadyrankError, quoted
from steadyrank.model.recipe import EXTERNAL
from steadyrank.spelling import Blank, command, option
from steadyrank.store import tables
from steadyrank.store.integrity import checksums
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.packing import digest
from steadyrank.store.past.history import State
from steadyrank.store.past.versions import holding
from steadyrank.store.tables import changes, experiments, run_states, runs

_PAST = " (in an earlier version)"
_PARTS = {
    tables.dictionary_blocks: "the feature names",
    tables.universes: "the declared universe",
    tables.label_sets: "the labels",
    tables.shuffles: "a shuffle",
    tables.shuffle_blobs: "a shuffle",
    tables.all_samples_tests: "the test on all samples",
    tables.signatures: "the signature",
}
_OF_RUNS = (runs, tables.run_lists, tables.run_scores, tables.annotations)
_CHECKED = (tables.datasets, tables.dataset_samples, tables.module_sets, *_PARTS, *_OF_RUNS)


def of_run(connection: Connection, experiment: Row | State, run_id: int) -> SteadyrankError:
    """The error for a run whose stored bytes are wrong or gone."""
    require_present(connection, experiment)
    name = connection.scalar(select(runs.c.name).filter_by(id=run_id))
    if name is None:
        return NotFoundError(
            f"The history of {quoted([experiment.name])} was forgotten while it was being read."
        )
    return naming(experiment, name)


def naming(experiment: Row | State, run: str) -> DamageError:
    recipe = experiment.recipe
    if recipe and recipe.get("origin") != EXTERNAL:
        again = f"repeat the command that made it, with {option('replace', True)}."
    else:
        again = f"add it again: {command('add', experiment.name, Blank('FILE'), replace=True)}"
    return DamageError(
        f"Run {quoted([run])} of {quoted([experiment.name])} is damaged in the store.\n"
        f"Go back to a backup, or {again}"
    )


def require_present(connection: Connection, experiment: Row | State) -> None:
    if connection.scalar(select(experiments.c.id).filter_by(id=experiment.id)) is None:
        raise NotFoundError(
            f"The experiment {quoted([experiment.name])} was deleted while it was being read."
        )


def is_whole(table: Table, row: Mapping[str, Any]) -> bool:
    """Whether a whole row, of any table, is what was stored."""
    if table is runs:
        return row["checksum"] == row["depth"] + row["size"] + row["tied"]
    if table is tables.shuffle_blobs:
        return digest(row["content"]) == row["digest"]
    if table in (tables.dictionary_blocks, tables.universes):
        try:
            zlib.decompress(row["features"])
        except (zlib.error, TypeError):
            return False
    return checksums.is_whole(table, row)


def damaged(connection: Connection) -> list[str]:
    """Read all that is stored, the past too, and name what is damaged. Cached arrays mend themselves."""
    found = [(table, row) for table in _CHECKED for row in _damaged(connection, table)]
    for table in (tables.run_lists, tables.run_scores):
        lost = select(runs.c.id).where(~select(table.c.run_id).filter_by(run_id=runs.c.id).exists())
        found += [(table, {"run_id": run_id}) for run_id in connection.scalars(lost)]
    names = [_named(connection, table, row) for table, row in found]
    for row in connection.execute(select(experiments)).all():
        counting = select(func.count()).where(holding(run_states, row.id), ~run_states.c.excluded)
        logged = select(changes.c.checksum).filter_by(experiment_id=row.id, version=row.version)
        if checksums.checksum(connection.scalar(counting), row.universe) != connection.scalar(logged):
            names.append(f"the record of the runs and settings of {quoted([row.name])}")
    return list(filter(None, dict.fromkeys(names)))


def _damaged(connection: Connection, table: Table) -> Iterator[dict[str, Any]]:
    step = 1000 if table is runs else 8
    with connection.execute(select(table).execution_options(yield_per=step, blobs=True)) as rows:
        for row in rows:
            if not is_whole(table, values := row._asdict()):
                yield {name: value for name, value in values.items() if not isinstance(value, bytes)}


def _named(connection: Connection, table: Table, row: Mapping[str, Any]) -> str | None:
    """None for a run or annotation that no version has, such as one replaced before the store's upgrade."""

    def owner(of: Table, owner_id: int) -> str:
        found = connection.execute(
            select(of.c.name, of.c.get("retired", literal(0))).filter_by(id=owner_id)
        ).first()
        return quoted([found[0]]) + _PAST * bool(found[1]) if found else "something that is gone"

    if table in _PARTS:
        return f"{_PARTS[table]} of {owner(experiments, row['experiment_id'])}" + _PAST * bool(
            row.get("retired")
        )
    if table in _OF_RUNS:
        key = (
            {"annotation_id": row["id"]}
            if table is tables.annotations
            else {"run_id": row.get("run_id", row.get("id"))}
        )
        state = connection.execute(select(run_states).filter_by(**key).order_by(run_states.c.retired)).first()
        if state is None:
            return None
        return f"run {quoted([state.name])} of {owner(experiments, state.experiment_id)}" + _PAST * bool(
            state.retired
        )
    if table is tables.module_sets:
        return f"the module set {owner(table, row['id'])}"
    return f"the data set {owner(tables.datasets, row.get('dataset_id') or row['id'])}"
