"""A store of each released format still gives the results that it gave."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import MetaData, NullPool, create_engine, insert, select, text

import steadyrank
from steadyrank.store import schema
from steadyrank.store.connections import postgres
from steadyrank_migrations import REVISIONS, VERSION_TABLE
from tests.support import saved


def load_into_postgres(file, url, revision):
    """As that release would have left it: with its own tables, which may not be today's."""
    then, now = MetaData(), MetaData()
    with (
        create_engine(f"sqlite:///{file}", poolclass=NullPool).connect() as source,
        postgres.make_engine(url, 60).begin() as target,
    ):
        schema.migrate(target, url, revision)
        then.reflect(source)
        now.reflect(target)
        for table in now.sorted_tables:
            for row in source.execute(select(then.tables[table.name])) if table.name != VERSION_TABLE else []:
                values = {
                    name: value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
                    for name, value in row._asdict().items()
                    if value is not None
                }
                target.execute(insert(table), values)
        for name, last in source.execute(text("SELECT name, seq FROM sqlite_sequence")):
            target.execute(text(f"SELECT setval('{name}_id_seq', {last})"))


@pytest.mark.slow
@pytest.mark.parametrize("revision", REVISIONS)
def test_a_saved_store_gives_its_results(revision, target):
    file = Path("saved.db" if "://" in target else target)
    file.write_bytes(gzip.decompress((saved.STORES / f"{revision}.db.gz").read_bytes()))
    if "://" in target:
        load_into_postgres(file, target, revision)
    with steadyrank.open(target) as project:
        assert project.db_upgrade()["before"].tolist() == [revision]
        assert project.db_check()["ok"].all()
        for query, columns in json.loads((saved.STORES / f"{revision}.json").read_text()):
            found = saved.as_columns(saved.answer(project, *query))
            if query[1] == "select" and revision == "0002":
                del columns["frequency"]  # That release tied it to the number of rows, which was a fault.
                if (
                    "higher_in" in columns
                ):  # It went by the runs' votes, and now by the effect on all samples.
                    assert columns.pop("higher_in")[:3] == found["higher_in"][:3]
            for name, values in columns.items():
                close = [
                    pytest.approx(each, rel=1e-9) if isinstance(each, float) else each for each in values
                ]
                assert found[name] == close, (query, name)

        typed = project.experiment("données")
        assert typed.add_run("a", ["α", "007", "NA"])["status"].tolist() == ["skipped"]
        with project.client.store.read() as connection:
            highest = connection.scalar(text("SELECT max(id) FROM runs"))
        typed.add_run("new", ["NA", "007"])
        with project.client.store.read() as connection:
            assert connection.scalar(text("SELECT max(id) FROM runs")) == highest + 2  # One was deleted.
        assert project.db_check()["ok"].all()
