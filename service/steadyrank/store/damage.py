"""Naming what is damaged, and looking for damage in everything that is stored."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from steadyrank.errors import NotFoundError, SteadyrankError, quoted
from steadyrank.spelling import Blank, command
from steadyrank.store import checksums, tables
from steadyrank.store.checksums import DamageError
from steadyrank.store.history import State
from steadyrank.store.packing import digest
from steadyrank.store.tables import experiments, runs

_PARTS = {
    tables.dictionary_blocks: "the feature names",
    tables.universes: "the declared universe",
    tables.label_sets: "the labels",
    tables.shuffles: "a shuffle",
    tables.shuffle_blobs: "a shuffle",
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
    return naming(experiment.name, name)


def naming(experiment: str, run: str) -> DamageError:
    return DamageError(
        f"Run {quoted([run])} of {quoted([experiment])} is damaged in the store.\nAdd it again, or go "
        f"back to a backup: {command('add', experiment, Blank('FILE'), replace=True)}"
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
    found = [
        _named(connection, table, keys) for table in _CHECKED for keys in list(_damaged(connection, table))
    ]
    return list(dict.fromkeys(found))


def _damaged(connection: Connection, table: Table) -> Iterator[dict[str, Any]]:
    step = 1000 if table is runs else 8
    with connection.execute(select(table).execution_options(yield_per=step, blobs=True)) as rows:
        for row in rows:
            if not is_whole(table, values := row._asdict()):
                yield {name: value for name, value in values.items() if not isinstance(value, bytes)}


def _named(connection: Connection, table: Table, row: Mapping[str, Any]) -> str:
    def name_of(owner: Table, owner_id: int) -> str:
        return quoted([connection.scalar(select(owner.c.name).filter_by(id=owner_id))])

    if table in _PARTS:
        return f"{_PARTS[table]} of {name_of(experiments, row['experiment_id'])}"
    if table in _OF_RUNS:
        run_id = row["id" if table is runs else "run_id"]
        experiment_id = connection.scalar(select(runs.c.experiment_id).filter_by(id=run_id)) or 0
        return f"run {name_of(runs, run_id)} of {name_of(experiments, experiment_id)}"
    if table is tables.module_sets:
        return f"the module set {quoted([row['name']])}"
    return f"the data set {name_of(tables.datasets, row.get('dataset_id') or row['id'])}"
