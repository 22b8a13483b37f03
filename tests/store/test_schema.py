"""The migrations, and stores of other formats."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

import steadyrank
import steadyrank_migrations
from steadyrank.store import schema, tables
from steadyrank.store.database import Store
from steadyrank_migrations import REVISIONS, VERSION_TABLE
from tests.support.processes import Command, limit_files
from tests.support.stores import every_row, files_here, lists_in, shuffled

MIGRATIONS = Path(steadyrank_migrations.__file__).parent
RUNS = {"a": shuffled(1), "b": shuffled(2)}
NOW, NEXT = schema.CURRENT, "9000"
# On SQLite this copies and drops `experiments`, which must not take its runs along.
NEXT_MIGRATION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{NEXT}", "{NOW}"

def upgrade():
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("experiments", recreate=recreate) as table:
        table.add_column(sa.Column("colour", sa.Text()))
    op.execute("UPDATE experiments SET description = 'migrated'")
"""


@contextmanager
def next_release(last_line=""):
    """As if steadyrank had one more format."""
    folder = Path(shutil.copytree(MIGRATIONS, "next-100%", dirs_exist_ok=True)).absolute()
    (folder / "versions" / "next.py").write_text(f"{NEXT_MIGRATION}    {last_line}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(steadyrank_migrations, "__file__", str(folder / "__init__.py"))
        patch.setattr(schema, "REVISIONS", (*REVISIONS, NEXT))
        patch.setattr(schema, "CURRENT", NEXT)
        yield


@pytest.fixture
def filled(local):
    local.experiment("trial", create=True).add_runs(RUNS)
    return local


def described(connection):
    """What Alembic's comparison leaves out: keys, their names, and whether ids can be reused."""
    found = inspect(connection)
    statements = {}
    if connection.dialect.name == "sqlite":
        statements = dict(connection.execute(text("SELECT name, sql FROM sqlite_master")).all())
    return {
        name: (
            found.get_pk_constraint(name),
            sorted(found.get_foreign_keys(name), key=str),
            sorted(found.get_unique_constraints(name), key=str),
            {column["name"]: column["default"] for column in found.get_columns(name)},
            "AUTOINCREMENT" in statements.get(name, ""),
        )
        for name in set(found.get_table_names()) - {VERSION_TABLE}
    }


def test_the_migrations_and_the_tables_agree(local):
    local.db_upgrade()
    with local.client.store.write() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": VERSION_TABLE, "compare_server_default": True}
        )
        assert compare_metadata(context, tables.metadata) == []
        migrated = described(connection)
        tables.metadata.drop_all(connection)
        tables.metadata.create_all(connection)
        assert migrated == described(connection)


def test_the_listed_revisions_are_the_history():
    history = [each.revision for each in ScriptDirectory(MIGRATIONS).walk_revisions()]
    assert tuple(reversed(history)) == REVISIONS


def test_upgrade_creates_a_store_and_is_harmless_when_repeated(local):
    assert local.db_upgrade().fillna("").values.tolist() == [["", NOW, ""]]
    assert local.db_upgrade().fillna("").values.tolist() == [[NOW, NOW, ""]]
    assert local.experiments().empty


def test_an_older_store_is_refused_until_it_is_upgraded(filled, target, cli):
    with next_release():
        for words in (["experiments"], ["exclude", "trial", "a"]):
            said = cli("--db", target, *words, code=1).err
            assert f"format {NOW}" in said
            assert said.endswith("Run: steadyrank db upgrade\n")
        assert filled.db_upgrade()[["before", "after"]].values.tolist() == [[NOW, NEXT]]
        assert lists_in(filled, "trial") == RUNS
        assert filled.experiments()["description"].tolist() == ["migrated"]


def test_a_file_is_backed_up_before_it_is_upgraded():
    with steadyrank.open("lab.db") as project:
        project.experiment("trial", create=True).add_runs(RUNS)
        before = every_row(project.client.store)
        Path("lab.db").chmod(0o600)
        with next_release():
            backup = Path(project.db_upgrade()["backup"][0])
    assert every_row(Store(backup)) == before
    assert backup.stat().st_mode & 0o777 == 0o600


def test_without_room_for_the_backup_there_is_no_upgrade(cli):
    with steadyrank.open("lab.db") as project:
        project.experiment("trial", create=True).add_runs(RUNS)
    before = Path("lab.db").read_bytes()
    code, said = Command("--db", "lab.db", "db", "upgrade", before=partial(_next_release_in, 100_000)).wait()
    assert (code, said.count("\n")) == (1, 1)
    assert "Cannot write the backup" in said
    assert Path("lab.db").read_bytes() == before
    assert files_here() == ["lab.db"]


def _next_release_in(size):
    schema.CURRENT = NEXT
    limit_files(size)


@pytest.mark.parametrize("fault", ["op.execute('SELECT * FROM absent')", "raise ValueError('absent')"])
def test_a_failed_migration_changes_nothing(fault, filled, target, cli):
    store = filled.client.store
    before = every_row(store)
    with next_release(fault):
        said = cli("--db", target, "db", "upgrade", code=1).err
    assert "absent" in said
    assert said.count("\n") == 1
    assert every_row(store) == before
    with store.read() as connection:
        assert "colour" not in [column["name"] for column in inspect(connection).get_columns("experiments")]
    with next_release():
        assert filled.db_upgrade()["after"].tolist() == [NEXT]


def test_a_migration_that_would_orphan_rows_is_undone(cli):
    with steadyrank.open() as project:
        project.experiment("trial", create=True).add_runs(RUNS)
        with next_release("op.execute('DELETE FROM experiments')"):
            assert "Nothing was changed" in cli("db", "upgrade", code=1).err
        assert lists_in(project, "trial") == RUNS


@pytest.mark.parametrize("words", [["experiments"], ["exclude", "trial", "a"], ["db", "upgrade"]])
def test_a_newer_store_is_refused_naming_both_formats(words, filled, target, cli):
    with next_release():
        filled.db_upgrade()
    said = cli("--db", target, *words, code=1).err
    assert f"has format {NEXT}, from a newer steadyrank; this one has format {NOW}" in said


def test_a_file_of_an_older_format_can_be_backed_up(cli):
    cli("db", "upgrade")
    with next_release():
        cli("db", "backup", "old.db")
    with closing(sqlite3.connect("old.db")) as connection:
        assert connection.execute(f"SELECT * FROM {VERSION_TABLE}").fetchall() == [(NOW,)]
