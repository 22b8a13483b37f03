"""The schema as queries see it. The migrations create it, and a test holds the two together."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
    }
)
_Time = DateTime(timezone=True)
_Json = JSON(none_as_null=True)


def _part_of(table: str, **options: Any) -> Column[int]:
    column = table.removesuffix("s") + "_id"
    return Column(column, Integer, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


# Ids are never reused (hence AUTOINCREMENT), so derived state can name what it was made from by id.

datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("feature_count", Integer, nullable=False),
    Column("updated", _Time, nullable=False),
    Column("features", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

dataset_samples = Table(
    "dataset_samples",
    metadata,
    _part_of("datasets", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("sheet", _Json, nullable=False),
    Column("measurements", LargeBinary, nullable=False),
    UniqueConstraint("dataset_id", "name"),
)

module_sets = Table(
    "module_sets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("source", Text, nullable=False),
    Column("module_count", Integer, nullable=False),
    Column("feature_count", Integer, nullable=False),
    Column("added", _Time, nullable=False),
    Column("sets", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

experiments = Table(
    "experiments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("description", Text),
    Column("universe", Integer),
    Column("dataset_id", Integer, ForeignKey("datasets.id", ondelete="SET NULL")),
    Column("recipe", _Json),
    # Counts the experiment's changes. It is raised under the row's lock, so it has no gaps.
    Column("watermark", Integer, nullable=False),
    Column("dictionary_size", Integer, nullable=False),
    Column("updated", _Time, nullable=False),
    sqlite_autoincrement=True,
)

universes = Table(
    "universes",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("features", LargeBinary, nullable=False),
)

# An experiment's append-only feature dictionary. A feature's code is its place in the joined blocks.
dictionary_blocks = Table(
    "dictionary_blocks",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("first_code", Integer, primary_key=True),
    Column("features", LargeBinary, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _part_of("experiments", nullable=False),
    Column("name", Text, nullable=False),
    # 0, or the watermark at which the run was replaced. Its list stays, to be taken out of the sums.
    Column("retired", Integer, nullable=False),
    Column("excluded", Boolean, nullable=False),
    Column("reason", Text),
    Column("depth", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("tied", Integer, nullable=False),
    Column("ranked_by", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("meta", _Json, nullable=False),
    Column("added", _Time, nullable=False),
    Column("added_by", Text, nullable=False),
    # Digests: of the set of features named, of the ranked list, and of both with the scores.
    Column("members", Text, nullable=False),
    Column("ordering", Text, nullable=False),
    Column("content", Text, nullable=False),
    UniqueConstraint("experiment_id", "retired", "name"),
    Index("runs_by_ordering", "experiment_id", "retired", "ordering"),
    sqlite_autoincrement=True,
)

run_lists = Table(
    "run_lists",
    metadata,
    _part_of("runs", primary_key=True),
    Column("tied", LargeBinary),  # a bit for each ranked place; null where none is tied
    Column("codes", LargeBinary, nullable=False),  # little-endian int32: best first, then the unranked
)

run_scores = Table(
    "run_scores",
    metadata,
    _part_of("runs", primary_key=True),
    Column("directions", LargeBinary),  # int8
    Column("scores", LargeBinary),  # little-endian float64
    Column("statistics", LargeBinary),
)

# Written once, like lists: a run's annotation is its row with the highest id.
annotations = Table(
    "annotations",
    metadata,
    Column("id", Integer, primary_key=True),
    _part_of("runs", nullable=False),
    Column("samples", _Json),
    Column("errors", _Json),
    Column("tested", _Json),
    Column("missed", _Json),
    Index("annotations_by_run", "run_id", "id"),
    sqlite_autoincrement=True,
)

shuffles = Table(
    "shuffles",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("permutation", Integer, primary_key=True),
    Column("result", _Json, nullable=False),
)

derived = Table(
    "derived",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("key", Text, primary_key=True),
    _part_of("datasets"),
    _part_of("module_sets"),
    Column("kind", Text, nullable=False),
    Column("settings", _Json, nullable=False),
    Column("lasting", Boolean, nullable=False),
    Column("watermark", Integer, nullable=False),
    Column("saved", _Time, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created", _Time, nullable=False),
    Column("revoked", _Time),
    sqlite_autoincrement=True,
)
