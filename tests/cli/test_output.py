"""Tables in every format: exact, and with users' text kept as text."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import steadyrank
from steadyrank.operations.columns import TEXT
from steadyrank.output import table_files
from tests.support import PROGRAM

NAMES = ["=1+1", "@SUM(A1)", "-x", "NA", 'a,"b"', "[bold]é"]
SCORES = [np.inf, 0.1 + 0.2, 1e-300, 0.0, -2.5, -np.inf]


@pytest.fixture
def ranks():
    with steadyrank.open() as project:
        trial = project.experiment("trial", create=True)
        trial.add_run("r", pd.Series(SCORES, NAMES), best="high", meta={"=key": "\x1b[2J"})
        return trial.ranks()


def test_csv_and_tsv_keep_every_digit_and_defuse_formulas(cli, ranks):
    shown = cli("ranks", "trial", "--format", "csv")
    assert shown.table["feature"].tolist() == ["'=1+1", "'@SUM(A1)", "'-x", *NAMES[3:]]
    assert [float(row["score"]) for row in csv.DictReader(io.StringIO(shown.out))] == SCORES
    assert "apostrophe was put before 3 texts" in shown.err
    cli("runs", "trial", "-o", "runs.tsv")
    assert Path("runs.tsv").read_text().splitlines()[0].endswith("\t'=key")


def test_json_and_parquet_are_exact(cli, ranks):
    records = json.loads(cli("ranks", "trial", "--format", "json").out, parse_constant=pytest.fail)
    assert [(each["feature"], float(each["score"]), each["rank"]) for each in records] == list(
        zip(NAMES, SCORES, range(1, 7), strict=True)
    )
    cli("ranks", "trial", "-o", "ranks.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("ranks.parquet").astype({"run": TEXT, "feature": TEXT}), ranks
    )
    assert json.loads(cli("distances", "trial", "--format", "json").out) == []


def test_a_sheet_holds_text_cells(cli, ranks):
    cli("ranks", "trial", "-o", "ranks.xlsx")
    rows = list(openpyxl.load_workbook("ranks.xlsx").active.iter_rows(min_row=2))
    assert [(row[1].value, row[1].data_type, row[2].value) for row in rows] == [
        (name, "s", rank) for rank, name in enumerate(NAMES, 1)
    ]
    cli("runs", "trial", "-o", "runs.xlsx")
    assert openpyxl.load_workbook("runs.xlsx").active["A2"].value == "r"


def test_the_screen_shows_names_as_they_are_and_no_escape_codes(cli, ranks):
    assert all(name in cli("ranks", "trial").out for name in NAMES)
    assert "\\x1b[2J" in cli("runs", "trial").out


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_long_table_is_the_same_in_pieces(ranks, monkeypatch, form):
    whole = "".join(table_files.text_chunks(ranks, form))
    monkeypatch.setattr(table_files, "_ROWS_A_CHUNK", 4)
    assert "".join(table_files.text_chunks(ranks, form)) == whole


def test_a_failure_leaves_the_old_file_and_the_store_is_never_the_output(cli, ranks, monkeypatch):
    Path("out.xlsx").write_text("old")
    monkeypatch.setattr(table_files, "SHEET_ROWS", 2)
    assert "a sheet holds 2" in cli("ranks", "trial", "-o", "out.xlsx", code=1).err
    assert Path("out.xlsx").read_text() == "old"
    assert "is a database" in cli("ranks", "trial", "--format", "csv", "-o", "steadyrank.db", code=2).err
    assert "folder is not there" in cli("ranks", "trial", "-o", "absent/out.csv", code=1).err
    assert sorted(each.name for each in Path().iterdir()) == ["out.xlsx", "steadyrank.db"]


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category", TEXT])
def test_formulas_are_defused_in_text_of_every_dtype(dtype):
    table = pd.DataFrame({"=name": pd.Series(["=1+1", None, "plain"], dtype=dtype), "score": [-1, -2, -3]})
    assert "".join(table_files.text_chunks(table, "csv")) == "'=name,score\n'=1+1,-1\n,-2\nplain,-3\n"


@pytest.mark.parametrize(("form", "separator"), [("csv", ","), ("tsv", "\t")])
@pytest.mark.parametrize("value", ["ok\r=1+1", "ok\n=1+1", "ok\r\n=1+1", "ok\r\n", "ok\t=1,=2"])
def test_a_value_never_leaves_its_cell(form, separator, value):
    text = "".join(table_files.text_chunks(pd.DataFrame({"run": ["a"], "z": [value]}), form))
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    assert list(rows) == [["run", "z"], ["a", value]]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pd.DataFrame(np.zeros((1_048_576, 1))), "1,048,576 rows"),
        (pd.DataFrame(np.zeros((1, 16_385))), "16,385 columns"),
        (pd.DataFrame({"samples": ["x" * 32_768, None]}), "32,768 characters"),
    ],
)
def test_what_excel_cannot_hold_is_refused(table, words):
    with pytest.raises(steadyrank.LimitError, match=words):
        table_files.write(table, "xlsx", Path("out.xlsx"))


def test_the_screen_aligns_text_left_and_numbers_right():
    table = pd.DataFrame({"run": ["007", None], "k": [5, 1000], "p": [1e-5, np.nan], "ok": [True, False]})
    assert "".join(table_files.text_chunks(table, "table")).splitlines() == [
        "run     k         p  ok",
        "007     5  1.00e-05  yes",
        "-    1000         -  no",
    ]
    assert "".join(table_files.text_chunks(table[:0], "table")) == "run  k  p  ok\n"


@pytest.mark.parametrize("form", ["table", "csv"])
@pytest.mark.slow
def test_text_is_utf_8_whatever_the_locale(ranks, form):
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    ran = subprocess.run([*PROGRAM, "ranks", "trial", "--format", form], env=plain, capture_output=True)
    assert "[bold]é" in ran.stdout.decode(), ran.stderr
