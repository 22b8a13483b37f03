"""The schema as queries see it. The migrations create it, and a test holds the two together."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from steadyrank.store.integrity.checksums import CheckedTime, checksum_column

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
    }
)
_Time = DateTime(timezone=True).with_variant(CheckedTime(), "sqlite")
_Json = JSON(none_as_null=True)


def _part_of(table: str, ondelete: str = "CASCADE", **options: Any) -> Column[int]:
    column = table.removesuffix("s") + "_id"
    return Column(column, Integer, ForeignKey(f"{table}.id", ondelete=ondelete), **options)


def _versioned(name: str, *parts: Any) -> Table:
    """Its rows hold from version `since` of an experiment until `retired`, or still if that is 0."""
    return Table(
        name,
        metadata,
        _part_of("experiments", primary_key=True),
        Column("retired", Integer, primary_key=True),
        Column("since", Integer, nullable=False),
        *parts,
    )


def _settings() -> list[Column[Any]]:
    return [
        Column("description", Text),
        Column("universe", Integer),
        Column("recipe", _Json),
        Column("tags", _Json),
        # The numbers of label sets.
        Column("given_labels", Integer),
        Column("run_labels", Integer),
        Column("withheld", _Json),  # what is known of a data set that has gone, or was left behind
    ]


# Ids are never reused (hence AUTOINCREMENT), so derived state can name what it was made from by id.

datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("retired", Integer, nullable=False, default=0),  # its own id, once it is replaced
    Column("feature_count", Integer, nullable=False),
    Column("updated", _Time, nullable=False),
    Column("replaced", _Time),
    Column("counts", Boolean, nullable=False),
    Column("outcome", _Json, nullable=False),
    Column("sheet", _Json, nullable=False),
    Column("own_sizes", Boolean),  # true where library sizes follow each sample's measurements
    Column("covariates", _Json),
    Column("kind", Text),  # of values that are neither counts nor ready to compare
    checksum_column("counts", "outcome", "sheet", "features", "labels", "own_sizes", "covariates", "kind"),
    Column("features", LargeBinary, nullable=False),
    Column("labels", LargeBinary),
    UniqueConstraint("name", "retired"),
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
    Column("added", _Time, nullable=False),
    Column("digest", Text, nullable=False),  # of the values, whatever the features' order
    checksum_column("name", "label", "sheet", "digest", name="sheet_checksum"),
    checksum_column("measurements"),
    Column("measurements", LargeBinary, nullable=False),
    UniqueConstraint("dataset_id", "name"),
)

module_sets = Table(
    "module_sets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("retired", Integer, nullable=False, default=0),  # its own id, once it is replaced
    Column("source", Text, nullable=False),
    Column("module_count", Integer, nullable=False),
    Column("feature_count", Integer, nullable=False),
    Column("added", _Time, nullable=False),
    Column("replaced", _Time),
    # What correlation modules were measured on.
    _part_of("datasets", "SET NULL"),
    Column("dataset_samples", Integer),
    Column("threshold", Float),
    Column("costs", _Json),
    checksum_column("costs", "sets"),
    Column("sets", LargeBinary, nullable=False),
    UniqueConstraint("name", "retired"),
    sqlite_autoincrement=True,
)

experiments = Table(
    "experiments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _part_of("datasets", "SET NULL"),
    *_settings(),
    # Counts the experiment's changes. It is raised under the row's lock, so it has no gaps.
    Column("version", Integer, nullable=False),
    Column("dictionary_size", Integer, nullable=False),
    Column("runs_ever", Integer, nullable=False),  # replaced and forgotten ones too
    Column("updated", _Time, nullable=False),
    sqlite_autoincrement=True,
)

# The log: a row for each version.
changes = Table(
    "changes",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("time", _Time, nullable=False),
    Column("author", Text, nullable=False),
    Column("change", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("forgotten", Boolean, nullable=False),
    # The experiment's row as the change left it, and a checksum of its number of runs and its universe.
    Column("dictionary_size", Integer, nullable=False),
    Column("updated", _Time, nullable=False),
    Column("checksum", BigInteger, nullable=False),
)

marks = Table(
    "marks",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, nullable=False),
)

# These three hold only retired rows. The present is in `experiments`, `datasets` and `module_sets`.
past_settings = _versioned("past_settings", Column("dataset", Text), *_settings())

# What a name stood for. The id is null once that is deleted.
past_datasets = _versioned(
    "past_datasets",
    Column("name", Text, primary_key=True),
    _part_of("datasets", "SET NULL"),
    Column("samples", Integer, nullable=False),
)
past_module_sets = _versioned(
    "past_module_sets", Column("name", Text, primary_key=True), _part_of("module_sets", "SET NULL")
)

universes = _versioned("universes", Column("features", LargeBinary, nullable=False))

label_sets = Table(
    "label_sets",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("base", Integer),  # the set that it adds to
    checksum_column("base", "labels"),
    Column("labels", LargeBinary, nullable=False),
)

# An experiment's append-only feature dictionary. A feature's code is its place in the joined blocks.
dictionary_blocks = Table(
    "dictionary_blocks",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("first_code", Integer, primary_key=True),
    Column("features", LargeBinary, nullable=False),
)

# Written once, like their lists and annotations. `run_states` says which of them a version has.
runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _part_of("experiments", nullable=False),
    Column("name", Text, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("tied", Integer, nullable=False),
    Column("checksum", Integer),  # the sum of those three
    Column("ranked_by", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column(
        "fingerprint",
        Text,
        nullable=False,
    ),  # of the source file
    Column("added", _Time, nullable=False),
    Column("added_by", Text, nullable=False),
    # Digests: of the set of features named, of the ranked list, and of both with the scores.
    Column("members", Text, nullable=False),
    Column("ordering", Text, nullable=False),
    Column("content", Text, nullable=False),
    Index("runs_by_ordering", "experiment_id", "ordering"),
    sqlite_autoincrement=True,
)

run_states = _versioned(
    "run_states",
    Column("name", Text, primary_key=True),
    _part_of("runs", nullable=False),
    _part_of("annotations"),
    Column("excluded", Boolean, nullable=False),
    Column("reason", Text),
    Column("meta", _Json, nullable=False),
    Index("run_states_by_run", "run_id", "retired"),
    Index("run_states_by_annotation", "annotation_id"),
)

# Each blob of these two tables has the checksums of its heads beside it.
run_lists = Table(
    "run_lists",
    metadata,
    _part_of("runs", primary_key=True),
    Column("tied", LargeBinary),  # a bit for each ranked place; null where none is tied
    Column("codes", LargeBinary, nullable=False),  # little-endian int32: best first, then the unranked
    Column("tied_checksums", LargeBinary),
    Column("codes_checksums", LargeBinary),
)

run_scores = Table(
    "run_scores",
    metadata,
    _part_of("runs", primary_key=True),
    Column("directions", LargeBinary),  # int8
    Column("scores", LargeBinary),  # little-endian float64
    Column("statistics", LargeBinary),
    Column("directions_checksums", LargeBinary),
    Column("scores_checksums", LargeBinary),
    Column("statistics_checksums", LargeBinary),
)

annotations = Table(
    "annotations",
    metadata,
    Column("id", Integer, primary_key=True),
    _part_of("runs", nullable=False),
    Column("samples", _Json),
    Column("errors", _Json),
    Column("tested", _Json),
    Column("missed", _Json),
    Column("measured_on", Text),
    Column("outline", _Json),  # in the place of samples, tested and missed, once the names are withheld
    Column("aucs", _Json),
    Column("classifier", Text),
    checksum_column("samples", "errors", "tested", "missed", "measured_on", "outline", "aucs", "classifier"),
    Index("annotations_by_run", "run_id", "id"),
    sqlite_autoincrement=True,
)

shuffles = _versioned(
    "shuffles",
    Column("permutation", Integer, primary_key=True),
    Column("run", Text, primary_key=True),  # one outside run, or empty for a whole shuffle
    Column("excluded", Boolean, nullable=False),
    Column("result", _Json, nullable=False),
    # Digests in `shuffle_blobs`.
    Column("arrays", Text),
    Column("features", Text),
    checksum_column("permutation", "excluded", "result"),
)

shuffle_blobs = Table(
    "shuffle_blobs",
    metadata,
    _part_of("experiments", primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# The test on all samples. Like a run, it is a fact: it answers even where the data set is gone.
all_samples_tests = _versioned(
    "all_samples_tests",
    Column("about", _Json, nullable=False),
    checksum_column("about", name="about_checksum"),
    checksum_column("features", "numbers", "leading_edges"),
    Column("features", LargeBinary, nullable=False),
    Column("leading_edges", LargeBinary),
    Column("numbers", LargeBinary, nullable=False),  # little-endian float64, one column after another
)

# A signature: how it was validated, and the model that was locked, if any. It is a fact too.
signatures = _versioned(
    "signatures",
    Column("validation", _Json, nullable=False),
    checksum_column("validation", name="validation_checksum"),
    checksum_column("model", name="model_checksum"),
    checksum_column("held_out"),
    Column("model", LargeBinary),  # the file that users get
    Column("held_out", LargeBinary),  # single samples' scores; null once the names are withheld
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
    Column("version", Integer, nullable=False),
    Column("saved", _Time, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("with_data", Boolean),
    Column("digest", Text, nullable=False, unique=True),
    Column("created", _Time, nullable=False),
    Column("revoked", _Time),
    sqlite_autoincrement=True,
)

SETTINGS = tuple(column.name for column in _settings())
VERSIONED = tuple(table for table in metadata.sorted_tables if "since" in table.c)
