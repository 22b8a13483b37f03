"""The first store format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("feature_count", sa.Integer(), nullable=False),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="datasets_pkey"),
        sa.UniqueConstraint("name", name="datasets_name_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "module_sets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("module_count", sa.Integer(), nullable=False),
        sa.Column("feature_count", sa.Integer(), nullable=False),
        sa.Column("added", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sets", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="module_sets_pkey"),
        sa.UniqueConstraint("name", name="module_sets_name_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name="tokens_pkey"),
        sa.UniqueConstraint("digest", name="tokens_digest_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "dataset_samples",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("sheet", sa.JSON(), nullable=False),
        sa.Column("measurements", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="dataset_samples_dataset_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "position", name="dataset_samples_pkey"),
        sa.UniqueConstraint("dataset_id", "name", name="dataset_samples_dataset_id_name_key"),
    )
    op.create_table(
        "experiments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("universe", sa.Integer(), nullable=True),
        sa.Column("dataset_id", sa.Integer(), nullable=True),
        sa.Column("recipe", sa.JSON(), nullable=True),
        sa.Column("watermark", sa.Integer(), nullable=False),
        sa.Column("dictionary_size", sa.Integer(), nullable=False),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="experiments_dataset_id_fkey", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="experiments_pkey"),
        sa.UniqueConstraint("name", name="experiments_name_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "derived",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=True),
        sa.Column("module_set_id", sa.Integer(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("lasting", sa.Boolean(), nullable=False),
        sa.Column("watermark", sa.Integer(), nullable=False),
        sa.Column("saved", sa.DateTime(timezone=True), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="derived_dataset_id_fkey", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name="derived_experiment_id_fkey", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["module_set_id"], ["module_sets.id"], name="derived_module_set_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "key", name="derived_pkey"),
    )
    op.create_table(
        "dictionary_blocks",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("first_code", sa.Integer(), nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"],
            ["experiments.id"],
            name="dictionary_blocks_experiment_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("experiment_id", "first_code", name="dictionary_blocks_pkey"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("retired", sa.Integer(), nullable=False),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("tied", sa.Integer(), nullable=False),
        sa.Column("ranked_by", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("meta", sa.JSON(), nullable=False),
        sa.Column("added", sa.DateTime(timezone=True), nullable=False),
        sa.Column("added_by", sa.Text(), nullable=False),
        sa.Column("members", sa.Text(), nullable=False),
        sa.Column("ordering", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name="runs_experiment_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="runs_pkey"),
        sa.UniqueConstraint("experiment_id", "retired", "name", name="runs_experiment_id_retired_name_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_ordering", "runs", ["experiment_id", "retired", "ordering"], unique=False)
    op.create_table(
        "shuffles",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("permutation", sa.Integer(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name="shuffles_experiment_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "permutation", name="shuffles_pkey"),
    )
    op.create_table(
        "universes",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name="universes_experiment_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", name="universes_pkey"),
    )
    op.create_table(
        "annotations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("samples", sa.JSON(), nullable=True),
        sa.Column("errors", sa.JSON(), nullable=True),
        sa.Column("tested", sa.JSON(), nullable=True),
        sa.Column("missed", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="annotations_run_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="annotations_pkey"),
        sqlite_autoincrement=True,
    )
    op.create_index("annotations_by_run", "annotations", ["run_id", "id"], unique=False)
    op.create_table(
        "run_lists",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("tied", sa.LargeBinary(), nullable=True),
        sa.Column("codes", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="run_lists_run_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", name="run_lists_pkey"),
    )
    op.create_table(
        "run_scores",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("directions", sa.LargeBinary(), nullable=True),
        sa.Column("scores", sa.LargeBinary(), nullable=True),
        sa.Column("statistics", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="run_scores_run_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", name="run_scores_pkey"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Numbers hardly compress, and only an uncompressed value's head can be read without the rest.
        for table, column in [
            ("run_lists", "codes"),
            ("run_scores", "scores"),
            ("run_scores", "statistics"),
            ("dataset_samples", "measurements"),
            ("derived", "arrays"),
        ]:
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL")
