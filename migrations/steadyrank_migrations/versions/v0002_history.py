"""The second store format: history, checksums, outcomes of any kind, labels, and shuffles' sums."""

import hashlib
import json
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op
from alembic.operations import BatchOperations

revision = "0002"
down_revision = "0001"

_TIME = sa.DateTime(timezone=True)
_JSON = sa.JSON(none_as_null=True)
_BLOBS = {"run_lists": ("tied", "codes"), "run_scores": ("directions", "scores", "statistics")}
_CORRELATED = re.compile(r"\|r\| > (\S+) in (.+), ([\d,]+) samples")
# Errors that `assess` measured are of the present data set if that is older than the run, or if no data
# set before it was ever replaced. Those of a recipe are tied to their content by its digest.
_MEASURED_ON = """
UPDATE annotations SET measured_on = COALESCE(
    (SELECT 'data set ' || CAST(d.id AS TEXT)
     FROM runs r JOIN experiments e ON e.id = r.experiment_id JOIN datasets d ON d.id = e.dataset_id
     WHERE r.id = annotations.run_id
     AND (d.updated <= r.added OR d.id = (SELECT count(*) FROM datasets o WHERE o.id <= d.id))),
    'unknown')
WHERE tested IS NOT NULL
AND run_id IN (SELECT r.id FROM runs r JOIN experiments e ON e.id = r.experiment_id WHERE e.recipe IS NULL)
"""


def upgrade() -> None:
    op.execute("DELETE FROM derived")  # It may have been made from damaged lists, and is made again.
    op.alter_column("derived", "watermark", new_column_name="version")
    _experiments()
    _runs()
    _run_checksums()
    _shuffles()
    _datasets()
    _module_sets()
    _log()


def _experiments() -> None:
    op.alter_column("experiments", "watermark", new_column_name="version")
    for column in (*_new_settings(), sa.Column("runs_ever", sa.Integer())):
        op.add_column("experiments", column)
    op.execute(
        "UPDATE experiments SET version = version + 1, "
        "runs_ever = (SELECT count(*) FROM runs WHERE experiment_id = experiments.id)"
    )
    _require("experiments", "runs_ever")
    _create_versioned(
        "past_settings",
        sa.Column("dataset", sa.Text()),
        sa.Column("description", sa.Text()),
        sa.Column("universe", sa.Integer()),
        sa.Column("recipe", _JSON),
        *_new_settings(),
    )
    _create_versioned(
        "past_datasets",
        _required("name", sa.Text()),
        *_reference("past_datasets", "datasets", "SET NULL"),
        _required("samples", sa.Integer()),
        key=["name"],
    )
    _create_versioned(
        "past_module_sets",
        _required("name", sa.Text()),
        *_reference("past_module_sets", "module_sets", "SET NULL"),
        key=["name"],
    )
    _create("marks", _required("name", sa.Text()), _required("version", sa.Integer()), key=["name"])
    _create(
        "label_sets",
        _required("number", sa.Integer()),
        sa.Column("base", sa.Integer()),
        sa.Column("checksum", sa.BigInteger()),
        _required("labels", sa.LargeBinary()),
        key=["number"],
    )
    with _set_aside("universes") as old:
        _create_versioned("universes", _required("features", sa.LargeBinary()))
        op.execute(f"INSERT INTO universes SELECT experiment_id, 0, 1, features FROM {old}")


def _new_settings() -> list[sa.Column[Any]]:
    return [
        sa.Column("tags", _JSON),
        *(sa.Column(f"{each}_labels", sa.Integer()) for each in ("given", "run")),
    ]


def _runs() -> None:
    _create_versioned(
        "run_states",
        _required("name", sa.Text()),
        *_reference("run_states", "runs", nullable=False),
        *_reference("run_states", "annotations"),
        _required("excluded", sa.Boolean()),
        sa.Column("reason", sa.Text()),
        _required("meta", _JSON),
        key=["name"],
    )
    op.create_index("run_states_by_run", "run_states", ["run_id", "retired"])
    op.create_index("run_states_by_annotation", "run_states", ["annotation_id"])
    op.execute(
        "INSERT INTO run_states SELECT experiment_id, 0, 1, name, id, "
        "(SELECT max(id) FROM annotations WHERE run_id = runs.id), excluded, reason, meta "
        "FROM runs WHERE retired = 0"
    )
    op.drop_index("runs_by_ordering", "runs")
    with _altered("runs") as table:
        table.drop_constraint("runs_experiment_id_retired_name_key", type_="unique")
        for column in ("retired", "excluded", "reason", "meta"):
            table.drop_column(column)
        table.add_column(sa.Column("checksum", sa.Integer()))
        table.add_column(sa.Column("fingerprint", sa.Text()))
    op.create_index("runs_by_ordering", "runs", ["experiment_id", "ordering"])
    op.execute("UPDATE runs SET checksum = depth + size + tied, fingerprint = ''")
    _require("runs", "fingerprint")

    op.add_column("annotations", sa.Column("measured_on", sa.Text()))
    op.add_column("annotations", sa.Column("checksum", sa.BigInteger()))
    op.execute(_MEASURED_ON)
    annotations = _table("annotations")
    for row in _rows(annotations):
        parts = (row.samples, row.errors, row.tested, row.missed, row.measured_on)
        _update(annotations, row, checksum=_checksum(*parts))


def _run_checksums() -> None:
    """A run that its digest shows to be damaged gets none, and so stays damaged."""
    for name, parts in _BLOBS.items():
        for part in parts:
            op.add_column(name, sa.Column(f"{part}_checksums", sa.LargeBinary()))
    connection, runs = op.get_bind(), _table("runs")
    tables = {name: _table(name) for name in _BLOBS}
    for run in connection.execute(sa.select(runs)).all():
        rows = {
            name: connection.execute(sa.select(table).filter_by(run_id=run.id)).first()
            for name, table in tables.items()
        }
        if _is_whole(run, rows["run_lists"], rows["run_scores"]):
            for name, row in rows.items():
                sums = {f"{part}_checksums": _of_heads(getattr(row, part)) for part in _BLOBS[name]}
                _update(tables[name], row, **sums)


def _is_whole(run: Any, lists: Any, scores: Any) -> bool:
    if lists is None or scores is None or len(lists.codes) != 4 * run.size:
        return False
    codes = np.frombuffer(lists.codes, "<i4")
    members, ordering = _digest(np.sort(codes).tobytes()), _digest(codes[: run.depth].tobytes())
    content = _digest(
        members.encode(), ordering.encode(), scores.directions, scores.scores, scores.statistics
    )
    return content == run.content and int.from_bytes(lists.tied or b"").bit_count() == run.tied


def _shuffles() -> None:
    with _set_aside("shuffles") as old:
        _create_versioned(
            "shuffles",
            _required("permutation", sa.Integer()),
            _required("run", sa.Text()),
            _required("excluded", sa.Boolean()),
            _required("result", _JSON),
            sa.Column("arrays", sa.Text()),
            sa.Column("features", sa.Text()),
            sa.Column("checksum", sa.BigInteger()),
            key=["permutation", "run"],
        )
        op.execute(
            "INSERT INTO shuffles (experiment_id, retired, since, permutation, run, excluded, result) "
            f"SELECT experiment_id, 0, 1, permutation, '', false, result FROM {old}"
        )
    shuffles = _table("shuffles")
    for row in _rows(shuffles):
        _update(shuffles, row, checksum=_checksum(row.permutation, False, row.result))
    _create(
        "shuffle_blobs",
        _required("digest", sa.Text()),
        _required("content", sa.LargeBinary()),
        key=["digest"],
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE shuffle_blobs ALTER COLUMN content SET STORAGE EXTERNAL")


def _datasets() -> None:
    new = {"retired": sa.Integer(), "counts": sa.Boolean(), "outcome": _JSON, "sheet": _JSON}
    with _altered("datasets") as table:
        _add_before(table, "features", **new, replaced=_TIME, checksum=sa.BigInteger())
        table.add_column(sa.Column("labels", sa.LargeBinary()))
        table.drop_constraint("datasets_name_key", type_="unique")
        table.create_unique_constraint("datasets_name_retired_key", ["name", "retired"])
    with _altered("dataset_samples") as table:
        _add_before(
            table,
            "measurements",
            added=_TIME,
            digest=sa.Text(),
            sheet_checksum=sa.BigInteger(),
            checksum=sa.BigInteger(),
        )
    datasets, samples = _table("datasets"), _table("dataset_samples")
    for dataset in _rows(datasets):
        levels = set()
        features = (
            zlib.decompress(dataset.features).decode().split("\n") if _unpacks(dataset.features) else []
        )
        in_order = np.argsort(np.array(features, object))
        names = "\n".join(sorted(features)).encode()
        for sample in _rows(samples, dataset_id=dataset.id):
            levels.add(sample.label)
            whole = len(sample.measurements) == 8 * dataset.feature_count
            digest = (
                _sample_digest(names, np.frombuffer(sample.measurements, "<f8")[in_order]) if whole else ""
            )
            _update(
                samples,
                sample,
                added=dataset.updated,
                digest=digest,
                sheet_checksum=_checksum(sample.name, sample.label, sample.sheet, digest),
                checksum=_checksum(sample.measurements) if whole else None,
            )
        outcome = {"kind": "classes", "name": "class", "levels": sorted(levels)}
        checksum = (
            _checksum(False, outcome, {}, dataset.features, None) if _unpacks(dataset.features) else None
        )
        _update(datasets, dataset, retired=0, counts=False, outcome=outcome, sheet={}, checksum=checksum)
    _require("datasets", *new)
    _require("dataset_samples", "added", "digest")


def _sample_digest(names: bytes, values: Any) -> str:
    """Every NaN is one value, and so is every zero."""
    plain = np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8")
    return hashlib.sha256(names + plain.tobytes()).hexdigest()[:32]


def _module_sets() -> None:
    with _altered("module_sets") as table:
        _add_before(
            table,
            "sets",
            retired=sa.Integer(),
            replaced=_TIME,
            dataset_id=sa.Integer(),
            dataset_samples=sa.Integer(),
            threshold=sa.Float(),
            costs=_JSON,
            checksum=sa.BigInteger(),
        )
        table.drop_constraint("module_sets_name_key", type_="unique")
        table.create_unique_constraint("module_sets_name_retired_key", ["name", "retired"])
        table.create_foreign_key(
            "module_sets_dataset_id_fkey", "datasets", ["dataset_id"], ["id"], ondelete="SET NULL"
        )
    sets, known = _table("module_sets"), _table("datasets").c
    datasets = {
        row.name: row for row in op.get_bind().execute(sa.select(known.name, known.id, known.updated))
    }
    for row in _rows(sets):
        origin = {}
        if (found := _CORRELATED.fullmatch(row.source)) and (dataset := datasets.get(found[2])):
            # With 0 samples, the modules are not known to be of the data set's present content.
            samples = int(found[3].replace(",", "")) if dataset.updated <= row.added else 0
            origin = {"threshold": float(found[1]), "dataset_id": dataset.id, "dataset_samples": samples}
        _update(
            sets, row, retired=0, checksum=_checksum(None, row.sets) if _unpacks(row.sets) else None, **origin
        )
    _require("module_sets", "retired")


def _log() -> None:
    changes = _create(
        "changes",
        _required("version", sa.Integer()),
        _required("time", _TIME),
        *(_required(name, sa.Text()) for name in ("author", "change", "detail")),
        _required("forgotten", sa.Boolean()),
        _required("dictionary_size", sa.Integer()),
        _required("updated", _TIME),
        _required("checksum", sa.BigInteger()),
        key=["version"],
    )
    connection = op.get_bind()
    counting = sa.text("SELECT count(*) FROM run_states WHERE experiment_id = :id AND NOT excluded")
    for row in _rows(_table("experiments")):
        entry = {
            "experiment_id": row.id,
            "version": row.version,
            "time": datetime.now(UTC),
            "author": connection.get_execution_options().get("author", ""),
            "change": "upgrade",
            "detail": "the store keeps a history from here on",
            "forgotten": False,
            "dictionary_size": row.dictionary_size,
            "updated": row.updated,
            "checksum": _checksum(connection.scalar(counting, {"id": row.id}), row.universe),
        }
        connection.execute(sa.insert(changes), entry)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _reference(table: str, target: str, ondelete: str = "CASCADE", nullable: bool = True) -> list[Any]:
    column = target.removesuffix("s") + "_id"
    return [
        sa.Column(column, sa.Integer(), nullable=nullable),
        sa.ForeignKeyConstraint([column], [f"{target}.id"], name=f"{table}_{column}_fkey", ondelete=ondelete),
    ]


def _create(name: str, *parts: Any, key: list[str]) -> sa.Table:
    """A table of which each row belongs to an experiment."""
    primary = sa.PrimaryKeyConstraint("experiment_id", *key, name=f"{name}_pkey")
    return op.create_table(name, *_reference(name, "experiments", nullable=False), *parts, primary)


def _create_versioned(name: str, *parts: Any, key: list[str] | None = None) -> None:
    span = (_required(column, sa.Integer()) for column in ("retired", "since"))
    _create(name, *span, *parts, key=["retired", *(key or [])])


@contextmanager
def _set_aside(name: str) -> Iterator[str]:
    op.execute(f"CREATE TABLE {name}_0001 AS SELECT * FROM {name}")
    op.drop_table(name)
    yield f"{name}_0001"
    op.drop_table(f"{name}_0001")


@contextmanager
def _altered(name: str) -> Iterator[BatchOperations]:
    """SQLite copies the table, and would forget the ids that deleted rows had."""
    connection, key = op.get_bind(), {"name": name}
    on_sqlite = connection.dialect.name == "sqlite"
    last_id = on_sqlite and connection.scalar(
        sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name"), key
    )
    options = {"sqlite_autoincrement": name != "dataset_samples"}
    with op.batch_alter_table(
        name, recreate="always" if on_sqlite else "never", table_kwargs=options
    ) as table:
        yield table
    if on_sqlite:
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :name"), key)
    if last_id:
        connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:name, :id)"), key | {"id": last_id})


def _add_before(table: BatchOperations, blob: str, **columns: Any) -> None:
    """To reach a column after a blob, SQLite reads through the blob."""
    place = {"insert_before": blob} if op.get_bind().dialect.name == "sqlite" else {}
    for name, kind in columns.items():
        table.add_column(sa.Column(name, kind), **place)  # type: ignore[arg-type]


def _require(name: str, *columns: str) -> None:
    with _altered(name) as table:
        for column in columns:
            table.alter_column(column, nullable=False)


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _rows(table: sa.Table, **where: object) -> Iterator[Any]:
    """One at a time, since a row may be large."""
    connection = op.get_bind()
    for key in connection.execute(sa.select(*table.primary_key).filter_by(**where)).all():
        yield connection.execute(sa.select(table).filter_by(**key._asdict())).one()


def _update(table: sa.Table, row: Any, **values: object) -> None:
    key = {column.name: getattr(row, column.name) for column in table.primary_key}
    op.get_bind().execute(sa.update(table).filter_by(**key), values)


def _unpacks(blob: bytes) -> bool:
    try:
        zlib.decompress(blob)
    except zlib.error:
        return False
    return True


def _digest(*parts: bytes | None) -> str:
    marked = (b"-" if part is None else b"%d:%b" % (len(part), part) for part in parts)
    return hashlib.sha256(b"".join(marked)).hexdigest()[:32]


def _checksum(*parts: object) -> int:
    return zlib.crc32(
        b"".join(part if isinstance(part, bytes) else json.dumps(part).encode() for part in parts)
    )


def _of_heads(blob: bytes | None) -> bytes:
    if blob is None:
        return b""
    heads = max(len(blob) - 1, 255).bit_length() - 7
    return b"".join(struct.pack("<I", zlib.crc32(blob[: 256 << head])) for head in range(heads))
