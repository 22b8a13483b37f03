"""The third store format: withheld samples, own normalisation, the test on all samples, and signatures."""

import hashlib
import json
import re
import zlib
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_JSON = sa.JSON(none_as_null=True)
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_NEW_COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "annotations": {"outline": _JSON, "aucs": _JSON, "classifier": sa.Text()},
    "datasets": {"own_sizes": sa.Boolean(), "covariates": _JSON, "kind": sa.Text()},
    "experiments": {"withheld": _JSON},
    "past_settings": {"withheld": _JSON},
    "tokens": {"with_data": sa.Boolean()},
}
_TABLES = """
all_samples_tests annotations changes dataset_samples datasets derived dictionary_blocks experiments
label_sets marks module_sets past_datasets past_module_sets past_settings run_lists run_scores run_states
runs shuffle_blobs shuffles signatures tokens universes
"""


def upgrade() -> None:
    op.execute("DELETE FROM derived")  # It is made again when it is first wanted.
    with op.batch_alter_table("derived") as derived:
        derived.drop_column("lasting")
    for table, columns in _NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    _create_versioned(
        "all_samples_tests",
        sa.Column("about", _JSON, nullable=False),
        sa.Column("about_checksum", sa.BigInteger),
        sa.Column("checksum", sa.BigInteger),
        sa.Column("features", sa.LargeBinary, nullable=False),
        sa.Column("leading_edges", sa.LargeBinary),
        sa.Column("numbers", sa.LargeBinary, nullable=False),
    )
    _create_versioned(
        "signatures",
        sa.Column("validation", _JSON, nullable=False),
        *(sa.Column(name, sa.BigInteger) for name in ("validation_checksum", "model_checksum", "checksum")),
        *(sa.Column(name, sa.LargeBinary) for name in ("model", "held_out")),
    )
    _extend_checksums("annotations")
    _extend_checksums("datasets")
    _rewrite_recipes("experiments", "id")
    _rewrite_recipes("past_settings", "experiment_id", "retired")
    if op.get_bind().dialect.name == "postgresql":
        _keep_text_out_of_statistics()


def _create_versioned(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *(sa.Column(each, sa.Integer, nullable=False) for each in ("experiment_id", "retired", "since")),
        *columns,
        sa.PrimaryKeyConstraint("experiment_id", "retired", name=f"{name}_pkey"),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], f"{name}_experiment_id_fkey", ondelete="CASCADE"
        ),
    )


def _extend_checksums(name: str) -> None:
    """A CRC can be carried on over the new, empty columns, so a damaged row stays damaged."""
    table, more = sa.table(name, sa.column("id"), sa.column("checksum")), b"null" * len(_NEW_COLUMNS[name])
    rows = op.get_bind().execute(sa.select(table).where(table.c.checksum.is_not(None)))
    if values := [{"row": row.id, "crc": zlib.crc32(more, row.checksum)} for row in rows]:
        change = sa.update(table).where(table.c.id == sa.bindparam("row"))
        op.get_bind().execute(change.values(checksum=sa.bindparam("crc")), values)


def _keep_text_out_of_statistics() -> None:
    """ANALYZE copies common values into pg_statistic. Setting a column's type again drops those copies."""
    for table in _TABLES.split():
        for column in sa.inspect(op.get_bind()).get_columns(table):
            if isinstance(column["type"], sa.Text | sa.LargeBinary | sa.JSON):
                alter = f'ALTER TABLE {table} ALTER COLUMN "{column["name"]}"'
                op.execute(f"{alter} TYPE {column['type'].compile(op.get_bind().dialect)}")
                op.execute(f"{alter} SET STATISTICS 0")


def _rewrite_recipes(name: str, *keys: str) -> None:
    table = sa.table(name, *map(sa.column, keys), sa.column("recipe", _JSON))
    for *key, recipe in op.get_bind().execute(sa.select(table).where(table.c.recipe.is_not(None))).all():
        if "enrich" in recipe:
            continue
        if "format" not in recipe:
            recipe |= _left_unsaid(recipe)
        if recipe.pop("format", 1) == 1:
            recipe |= _tied_to_its_data(recipe)
        recipe.pop("distinct", None)
        own = (table.c[each] == value for each, value in zip(keys, key, strict=True))
        op.get_bind().execute(sa.update(table).where(*own).values(recipe=recipe))


def _left_unsaid(recipe: dict[str, Any]) -> dict[str, Any]:
    """What a recipe of the first format implied about its ranker."""
    ranker = str(recipe.get("ranker"))
    if "classifier" not in recipe:
        origin = "r" if ranker.startswith("R function") else "external"
    else:
        origin = "python" if "standardise" in recipe else "built-in"
    name = ranker.partition("(")[0].partition(" #")[0]
    return {"origin": origin, "ranker": name, "statistic": origin == "built-in" and ranker == "t"}


def _tied_to_its_data(recipe: dict[str, Any]) -> dict[str, Any]:
    """The present kind of digest, from the stored data set that gives the recipe's first kind."""
    datasets = sa.table(
        "datasets",
        *map(sa.column, ("id", "name", "counts")),
        sa.column("features", sa.LargeBinary),
        *(sa.column(name, _JSON) for name in ("outcome", "sheet")),
    )
    group = recipe.get("group")
    for dataset in op.get_bind().execute(sa.select(datasets).filter_by(name=recipe["dataset"])).all():
        samples, levels = _samples(dataset.id, recipe["samples"]), dataset.outcome.get("levels", [])
        classes = [each.label for each in samples]
        in_order = [each for each in dict.fromkeys([*levels, *sorted(classes)]) if each in classes]
        is_alike = not dataset.counts and levels and in_order == sorted(in_order)
        if is_alike and _first_digest(dataset, samples, group) == recipe["data"]:
            names, digests = recipe["samples"], [each.digest for each in samples]
            about = [names, digests, ["classes", classes, in_order], False, _cells(dataset, samples, group)]
            found: dict[str, Any] = {"data": hashlib.sha256(json.dumps(about).encode()).hexdigest()[:32]}
            found |= {"columns": [group] if group else []}
            return found | ({} if recipe["origin"] == "built-in" else {"levels": in_order})
    return {}


def _samples(dataset_id: int, names: list[str]) -> list[Any]:
    plain = ("dataset_id", "name", "label", "digest")
    table = sa.table("dataset_samples", *map(sa.column, plain), sa.column("sheet", _JSON))
    rows = {row.name: row for row in op.get_bind().execute(sa.select(table).filter_by(dataset_id=dataset_id))}
    return [rows[name] for name in names if name in rows]


def _cells(dataset: Any, samples: list[Any], group: str | None) -> dict[str, list[Any]]:
    """The group's column, as a digest of the present kind holds it."""
    if group is None:
        return {}
    missing = {"", "NA", "N/A", "n/a", "NaN", "nan", "<NA>"}
    cells = [None if (cell := each.sheet.get(group, "")) in missing else cell for each in samples]
    kind = dataset.sheet.get(group, {}).get("kind")
    if kind == "number" or (kind is None and all(_NUMBER.fullmatch(cell) for cell in cells if cell)):
        return {group: [cell and float(cell) for cell in cells]}
    return {group: cells}


def _first_digest(dataset: Any, samples: list[Any], group: str | None) -> str | None:
    """None where the data set is damaged."""
    names = [each.name for each in samples]
    groups = names if group is None else [each.sheet.get(group, "") for each in samples]
    query = sa.text("SELECT measurements FROM dataset_samples WHERE dataset_id = :id AND name = :name")
    try:
        features = zlib.decompress(dataset.features).decode().split("\n")
        about = json.dumps([sorted(features), names, [each.label for each in samples], groups])
        head = hashlib.blake2b(about.encode(), digest_size=8).hexdigest()
        digest, rows = hashlib.blake2b(head.encode(), digest_size=8), np.argsort(np.array(features, object))
        for name in names:
            values = np.frombuffer(op.get_bind().scalar(query, {"id": dataset.id, "name": name}), "<f8")[rows]
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    except (zlib.error, ValueError, IndexError):
        return None
    return digest.hexdigest()
