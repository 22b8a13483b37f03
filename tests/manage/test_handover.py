"""`export` gives away only what was chosen, and `import` gives the same answers or refuses the file whole."""

import gzip
import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import notes, synthetic
from steadyrank.manage.tokens import token_create
from steadyrank.store import tables
from steadyrank.store.handover import transfer
from steadyrank.store.integrity import checksums
from steadyrank.store.packing import pack_names
from steadyrank_migrations import VERSION_TABLE
from tests.support import saved
from tests.support.stores import every_row, shuffled, write_run

pytestmark = pytest.mark.slow

QUERIES = ["stability", "consensus", "accuracy", "baseline", "select", "ranks"]
SECRETS = ["Dr Secret", "secret-folder", "secret-token", "secret-trial", "secret-cohort", "secret-sets"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Two experiments with a past, among things that no export of them may show."""
    folder = tmp_path_factory.mktemp("secret-folder")
    with steadyrank.open(folder / "lab.db") as project, notes.collected():
        project.client.store.user = "Dr Secret"
        project.client.call(token_create, "secret-token", "write")
        project.experiment("secret-trial", create=True).add_run("r", ["a", "b"], errors={1: 0.5})
        matrix, classes = synthetic.make(3, 60, samples=16)
        matrix, classes = matrix.add_prefix("patient-"), pd.Series(classes).add_prefix("patient-")
        labels = {feature: feature.upper() for feature in matrix.index}
        project.add_dataset("cohort", matrix + 1, classes, labels=labels)
        welch = project.experiment("welch", create=True)
        welch.resample("cohort", "t", 4, jobs=1)
        welch.shuffle(10, jobs=1)
        welch.mark("submitted")
        project.add_dataset("cohort", matrix, classes, labels=labels, replace=True)
        welch.resample("cohort", "t", 5, jobs=1, replace=True)
        welch.shuffle(10, jobs=1)

        typed = project.experiment("typed", create=True)
        typed.add([write_run(folder / f"{number}.txt", shuffled(number, 60)) for number in range(3)])
        typed.add_run("w", shuffled(4, 60), meta={"watched_file": str(folder), "fold": "4"})
        typed.add_runs({"a": shuffled(5, 60), "b": shuffled(6, 60)}, permutation=1)
        typed.configure(universe=shuffled(0, 61), tag="pilot")
        typed.mark("submitted")
        typed.add_run("0", shuffled(7, 60), replace=True)
        typed.exclude("1", reason="wrong contrast")
        for shift in (0, 1):
            project.add_dataset("secret-cohort", matrix + shift, classes, replace=True)
            for name in ("pairs", "secret-sets"):
                project.add_modules(name, {"m": [f"gene{shift}", "gene9"]}, replace=True)
        welch.stability()
    return folder / "lab.db"


@pytest.fixture
def lab(original):
    with steadyrank.open(shutil.copy(original, "lab.db")) as project:
        yield project


def same(first, second, query, without=(), **options):
    answers = (getattr(each, query)(**options) for each in (first, second))
    pd.testing.assert_frame_equal(*(each.drop(columns=list(without), errors="ignore") for each in answers))


def test_every_table_is_either_carried_or_left_out_on_purpose():
    assert sorted(table.name for table in transfer.CARRIED + transfer.LEFT_OUT) == sorted(
        tables.metadata.tables
    )
    for place, table in enumerate(transfer.CARRIED):
        assert {key.column.table for key in table.foreign_keys} <= set(transfer.CARRIED[:place])


@pytest.mark.parametrize("with_data", [False, True])
def test_an_import_gives_the_same_answers_now_and_at_a_mark(lab, project, with_data, said):
    project.experiment("earlier", create=True).add_run("r", ["x", "y"], errors={1: 0.1})
    lab.export(["welch", "typed"], "out.db", with_data=with_data, modules="pairs")
    added = project.import_experiments("out.db", prefix="their-")
    assert set(added["name"]) == {
        f"their-{name}" for name in ["welch", "typed", "pairs", *["cohort"] * with_data]
    }
    ours, theirs = lab.experiment("welch"), project.experiment("their-welch")
    for as_of in (None, "submitted"):
        for query in QUERIES + ["samples", "splits"] * with_data:
            same(ours, theirs, query, without=[] if with_data else ["higher_in", "chance"], as_of=as_of)
        typed = lab.experiment("typed"), project.experiment("their-typed")
        same(*typed, "runs", without=["source", "added_by", "watched_file"], as_of=as_of)
        corrected = (
            each.stability(modules=name, as_of=as_of)
            for each, name in zip(typed, ("pairs", "their-pairs"), strict=True)
        )
        pd.testing.assert_frame_equal(*corrected)
    assert theirs.history()["change"].tolist() == [*ours.history()["change"], "import"]
    assert project.db_check()["ok"].all()
    again = project.export("their-welch", "again.db", with_data=with_data)
    assert again.content == Path("again.db").read_bytes()
    same(theirs, steadyrank.open("again.db").experiment("their-welch"), "consensus")


def test_an_imported_recipe_can_be_extended_where_the_data_came_along(lab, memory, said):
    lab.export("welch", "out.db", with_data=True)
    memory.import_experiments("out.db", prefix="their-")
    memory.experiment("their-welch").resample("their-cohort", "t", 6, jobs=1)
    lab.experiment("welch").resample("cohort", "t", 6, jobs=1)
    same(lab.experiment("welch"), memory.experiment("their-welch"), "ranks")


@pytest.mark.parametrize("with_data", [False, True])
def test_an_export_holds_nothing_that_was_not_chosen(lab, with_data, said):
    content = lab.export(["welch", "typed"], "out.db", with_data=with_data).content
    assert all(secret.encode() in Path("lab.db").read_bytes() for secret in SECRETS)
    assert [secret for secret in SECRETS if secret.encode() in content] == []
    assert (b"patient-" in content) == with_data
    rows = every_row(steadyrank.open("out.db").client.store)
    assert [bool(rows[name]) for name in ("dataset_samples", "tokens", "derived")] == [
        with_data,
        False,
        False,
    ]


def test_a_name_that_is_taken_stops_all_of_it_unless_the_content_is_the_same(lab, project, cli, said):
    lab.add_modules("once", {"m": ["gene1", "gene2"]})
    cli("--db", "lab.db", "export", "welch", "--modules", "once", "-o", "welch.export")
    cli("--db", "lab.db", "export", "typed", "welch", "--modules", "once", "-o", "both.export")
    cli("--db", "lab.db", "export", "typed", "--modules", "once", "-o", "typed.export")
    project.import_experiments("welch.export")
    with pytest.raises(steadyrank.ConflictError, match=r'"welch" already\. Nothing was stored'):
        project.import_experiments("both.export")
    assert project.experiments()["experiment"].tolist() == ["welch"]
    assert project.import_experiments("typed.export")["status"].tolist() == ["added", "skipped"]
    assert "is a database" in cli("--db", "lab.db", "export", "typed", "-o", "lab.db", code=2).err


def test_plain_http_exports_and_imports(served, lab, said):
    with served.http() as http:
        file = {"file": ("out.db", lab.export("typed").content)}
        assert http.post("/api/import", files=file).json()[0]["name"] == "typed"
        Path("back.db").write_bytes(http.get("/api/export", params={"experiments": "typed"}).content)
    same(lab.experiment("typed"), steadyrank.open("back.db").experiment("typed"), "stability")


@pytest.mark.parametrize("file", sorted(saved.STORES.glob("*.db.gz")), ids=lambda file: file.name)
def test_a_store_of_any_released_format_imports(file, local, said):
    local.import_experiments(file)
    Path("upgraded.db").write_bytes(gzip.decompress(file.read_bytes()))
    upgraded = steadyrank.open("upgraded.db")
    upgraded.db_upgrade()
    for query in ("stability", "consensus", "accuracy", "samples", "baseline"):
        same(upgraded.experiment("welch"), local.experiment("welch"), query)
    assert every_row(local.client.store)["tokens"] == []


def forged_list(codes):
    blob = np.array(codes, "<i4").tobytes()
    return "UPDATE run_lists SET codes = ?, codes_checksums = ? WHERE run_id = 1", [
        blob,
        checksums.of_heads(blob),
    ]


def forged_annotation(errors):
    return (
        "UPDATE annotations SET samples = NULL, errors = ?, tested = NULL, missed = NULL, "
        "measured_on = NULL, checksum = ?",
        [json.dumps(errors), checksums.checksum(None, errors, None, None, None)],
    )


FORGERIES = {
    "a view": ("ALTER TABLE marks RENAME TO real; CREATE VIEW marks AS SELECT * FROM real", None),
    "a lost table": ("DROP TABLE run_scores", None),
    "a lost list": ("DELETE FROM run_lists WHERE run_id = 1", None),
    "a changed list": ("UPDATE run_lists SET codes = zeroblob(length(codes))", None),
    "a code past the dictionary": forged_list([*range(59), 10**6]),
    "a feature twice": forged_list([0] * 60),
    "another list under the same digest": forged_list(range(59, -1, -1)),
    "a bomb": ("UPDATE dictionary_blocks SET features = ?", [zlib.compress(bytes(80 << 20))]),
    "a bad feature name": ("UPDATE dictionary_blocks SET features = ?", [pack_names(["a\r=1"] * 60)]),
    "a bad experiment name": ("UPDATE experiments SET name = '../' || name", None),
    "text for a number": ("UPDATE runs SET depth = 'deep'", None),
    "a huge universe": ("UPDATE past_settings SET universe = 2000000000", None),
    "a time that is none": ("UPDATE changes SET time = 'noon'", None),
    "broken JSON": ("UPDATE run_states SET meta = '{'", None),
    "other JSON": ("UPDATE run_states SET meta = '[1]'", None),
    "another recipe": ("""UPDATE experiments SET recipe = '{"ranker": 1}'""", None),
    "a negative error": forged_annotation({"1": -7}),
    "another experiment's run": ("UPDATE run_states SET run_id = 1", None),
    "a mark in the future": ("UPDATE marks SET version = 9999", None),
    "a row of nothing": ("UPDATE run_states SET run_id = 9999", None),
}


@pytest.fixture(scope="module")
def exported(original):
    with steadyrank.open(original) as project, notes.collected():
        return project.export(["welch", "typed"], with_data=True).content


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_export_is_refused_and_leaves_no_store(exported, forgery, cli):
    Path("in.db").write_bytes(exported)
    statement, values = FORGERIES[forgery]
    with closing(sqlite3.connect("in.db")) as connection, connection:
        connection.execute(statement, values) if values else connection.executescript(statement)
    said = cli("import", "in.db", code=1).err
    assert said.startswith("in.db is damaged, or is not as steadyrank writes an export")
    assert not Path("steadyrank.db").exists()


def test_what_is_no_export_or_too_new_is_told_so(exported, cli):
    assert "is not a steadyrank export" in cli("import", write_run("run.txt", ["a"]), code=1).err
    Path("in.db").write_bytes(exported[: len(exported) // 2])
    assert "is damaged" in cli("import", "in.db", code=1).err
    Path("in.db").write_bytes(exported)
    with closing(sqlite3.connect("in.db")) as connection, connection:
        connection.execute(f"UPDATE {VERSION_TABLE} SET version_num = '0999'")
    assert "Upgrade steadyrank" in cli("import", "in.db", code=1).err


def test_triggers_tokens_and_cached_answers_stay_behind(lab, memory, said):
    with closing(sqlite3.connect("lab.db")) as connection:
        connection.execute("CREATE TRIGGER t AFTER INSERT ON changes BEGIN DELETE FROM marks; END")
    memory.import_experiments("lab.db")
    rows = every_row(memory.client.store)
    assert [len(rows[name]) for name in ("marks", "tokens", "derived")] == [2, 0, 0]
    assert "Dr Secret" not in str(rows)
