"""Whether a stranger's rows are such as steadyrank writes.

Checksums show only accidents, as anyone can compute them. So each value is made into the model value that
checks itself, and each digest is computed again: caches that all experiments share are keyed by them.
"""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import JSON, BigInteger, Connection, Integer, Row, Table, Text, func, select

from steadyrank import limits, notes
from steadyrank.errors import quoted
from steadyrank.model.dataset import DatasetVersion
from steadyrank.model.labels import check_labels
from steadyrank.model.names import check_distinct, check_names, checked_text, checked_title
from steadyrank.model.ranking import Annotation, Outline
from steadyrank.model.recipe import recipe_from
from steadyrank.model.withheld import withheld_from
from steadyrank.store import named, tables
from steadyrank.store.data import datasets, module_sets
from steadyrank.store.database import Store
from steadyrank.store.experiment import (
    annotations,
    labels,
    run_blobs,
    shuffle_rows,
    signature_rows,
    stored_test,
    universe,
)
from steadyrank.store.experiment.batch import PackedRun
from steadyrank.store.handover import transfer
from steadyrank.store.handover.copying import rows_of
from steadyrank.store.integrity import soundness
from steadyrank.store.packing import CODE, NUMBER, unpack_names
from steadyrank.store.snapshot import Snapshot

_WIDTHS = {"directions": 1, "scores": NUMBER.itemsize, "statistics": NUMBER.itemsize}
_OF_TEXTS = {"meta": dict[str, str], "tags": list[str], "covariates": list[str], "outline": Outline}


class Unsound(Exception):
    """Its text names what is wrong."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Unsound(f"there is a fault in {what}")


def vet(store: Store) -> None:
    """Raise something at the first fault."""
    found = soundness.damaged(store)
    require(not found, ", ".join(found[:3]))
    with store.read() as connection:
        for table in transfer.CARRIED:
            for rows in rows_of(connection, table):
                for values in rows:
                    _vet_cells(table, values)
        for row in connection.execute(select(tables.datasets.c.id, tables.datasets.c.name)).all():
            require(is_dataset_right(connection, *row), f"the data set {quoted([row.name])}")
        for module_set_id in connection.scalars(select(tables.module_sets.c.id)).all():
            module_sets.load(connection, module_set_id)
        for row in connection.execute(select(tables.annotations)):
            annotations.unpacked(row)
        for row in connection.execute(select(tables.all_samples_tests)):
            stored_test.unpacked(row)
        for row in connection.execute(select(tables.signatures)):
            signature_rows.held_out_in(row)
            is_locked = signature_rows.validation_in(row).is_locked
            require(is_locked == bool(signature_rows.model_in(row)), "a signature")
        every = connection.execute(select(tables.experiments)).all()
    for experiment in notes.progress(every, "Checking experiments", len(every)):
        with store.read() as connection:
            _vet_features(connection, experiment)
            _vet_runs(connection, experiment)
            _vet_history(store, connection, experiment)
        _vet_shuffles(Snapshot(store, experiment.name))


def _vet_cells(table: Table, row: Mapping[str, Any]) -> None:
    for name, value in row.items():
        kind = table.c[name].type
        if value is None:
            continue
        if isinstance(kind, Text):
            checked_text(name, value[: limits.TEXT_LENGTH] if name == "detail" else value)
        elif isinstance(kind, JSON):
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
            msgspec.convert(value, _OF_TEXTS.get(name, Any))
        elif isinstance(kind, Integer) and not isinstance(kind, BigInteger):
            require(0 <= value < 2**31 - 1, f"{table.name}.{name}")
    if "name" in row:
        check_names("stored", [row["name"]])
    if table in named.KINDS:
        checked_title(named.KINDS[table], row["name"])
    require(row.get("universe") is None or 1 <= row["universe"] <= limits.FEATURES, "a universe")
    recipe_from(row.get("recipe"))
    withheld_from(row.get("withheld"))


def is_dataset_right(connection: Connection, dataset_id: int, name: str) -> bool:
    """Whether a data set's values give the digests to which test errors and recipes are tied."""
    samples = tables.dataset_samples.c
    query = select(samples.position, samples.digest).filter_by(dataset_id=dataset_id)
    stored = list(map(tuple, connection.execute(query.order_by(samples.position))))
    matrix = datasets.load(connection, version := DatasetVersion(dataset_id, name, len(stored)))
    is_counted = datasets.feature_count(connection, version) == len(matrix.features)
    return is_counted and stored == list(enumerate(matrix.without_values().digests))


def _vet_features(connection: Connection, experiment: Row) -> None:
    check_distinct("feature", universe.dictionary(connection, experiment), limits.FEATURES)
    beyond = select(tables.dictionary_blocks.c.first_code).filter_by(experiment_id=experiment.id)
    require(max(connection.scalars(beyond), default=-1) < experiment.dictionary_size, "the feature names")
    for blob in connection.scalars(
        select(tables.universes.c.features).filter_by(experiment_id=experiment.id)
    ):
        check_distinct("feature", unpack_names(blob), limits.FEATURES)
    sets = select(tables.label_sets.c.number).filter_by(experiment_id=experiment.id)
    for number in connection.scalars(sets).all():
        check_labels(labels.load(connection, experiment.id, number))


def is_run_right(connection: Connection, run_id: int, dictionary_size: int) -> bool:
    """Whether a run's list and scores fit each other, and give the counts and digests that it records."""
    runs, lists, scores = tables.runs, tables.run_lists, tables.run_scores
    query = select(lists.c.codes, lists.c.tied.label("ties"), *scores.c[tuple(_WIDTHS)], runs)
    query = query.select_from(runs.join(lists).join(scores)).where(runs.c.id == run_id)
    if (row := connection.execute(query.execution_options(blobs=True)).first()) is None:
        return False
    codes, blobs = np.frombuffer(row.codes, CODE), {part: getattr(row, part) for part in _WIDTHS}
    ties = np.unpackbits(np.frombuffer(row.ties or b"", np.uint8)).view(np.bool_)
    run = PackedRun(row.name, codes, row.depth, ties, row.ranked_by, "", "", {}, Annotation(), blobs)
    return bool(
        all(getattr(row, name) == right for name, right in run_blobs.CodedRun(run, codes).columns.items())
        and all(blob is None or len(blob) == row.depth * _WIDTHS[part] for part, blob in blobs.items())
        and codes.view("<u4").max(initial=0) < max(dictionary_size, 1)
        and np.count_nonzero(np.bincount(codes)) == len(codes) >= row.depth
        and not ties[row.depth :].any()
        and np.abs(np.frombuffer(row.directions or b"", np.int8).astype(np.int16)).max(initial=0) <= 1
    )


def _vet_runs(connection: Connection, experiment: Row) -> None:
    runs, states, details = tables.runs, tables.run_states, tables.annotations
    for run in connection.execute(
        select(runs.c.id, runs.c.name).filter_by(experiment_id=experiment.id)
    ).all():
        require(is_run_right(connection, run.id, experiment.dictionary_size), f"run {quoted([run.name])}")
    strays = (
        select(func.count()).select_from(universe.WITH_STATES).where(states.c.experiment_id == experiment.id)
    )
    strays = strays.outerjoin(details, details.c.id == states.c.annotation_id)
    foreign = (runs.c.experiment_id != experiment.id) | (details.c.run_id != runs.c.id)
    require(not connection.scalar(strays.where(foreign)), "the record of its runs")


def _vet_history(store: Store, connection: Connection, experiment: Row) -> None:
    """The next change must find its version free, and every mark must answer."""
    for table in (tables.changes, tables.marks, *tables.VERSIONED):
        for column in (table.c[name] for name in ("version", "since", "retired") if name in table.c):
            latest = connection.scalar(select(func.max(column)).filter_by(experiment_id=experiment.id))
            require((latest or 0) <= experiment.version, "its history")
    marked = connection.scalars(select(tables.marks.c.version).filter_by(experiment_id=experiment.id))
    for version in {experiment.version, *marked}:
        snapshot = Snapshot(store, experiment.name, version, connection)
        require(len(snapshot) <= limits.RUNS, "its number of runs")
        require(snapshot.dictionary_size <= experiment.dictionary_size, "its history")
        require(snapshot.depths.max(initial=0) <= (snapshot.universe or limits.FEATURES), "a universe")
    universe.check(connection, experiment.id)


def _vet_shuffles(snapshot: Snapshot) -> None:
    with snapshot.store.read() as connection:
        rows = connection.execute(select(tables.shuffles).filter_by(experiment_id=snapshot.id)).all()
    named: set[str] = set()
    for row in rows:
        part = shuffle_rows.Part(row.permutation, row.run, row.result, row.arrays, row.features)
        about = msgspec.convert(row.result, _About)
        require(len(about.k) == len(about.canberra) and 1 <= about.runs <= limits.RUNS, "a shuffle")
        if part.features and part.features not in named:
            check_distinct("feature", shuffle_rows.names_of(snapshot, part), limits.FEATURES)
            named.add(part.features)
        if part.arrays:
            next(shuffle_rows.load(snapshot, [shuffle_rows.Stored(part.permutation, [part], bool(part.run))]))


class _About(msgspec.Struct):
    """What a shuffle's row says of it."""

    runs: int = 1
    features: int = 0
    depths: list[int] = []
    k: list[int] = []
    canberra: list[float] = []
    meta: dict[str, str] = {}
