"""Tables in every format: exact, and with users' text kept as text."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import steadyrank
from steadyrank.output import table_files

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
    assert shown.table["score"].tolist() == SCORES
    assert "apostrophe was put before 3 texts" in shown.err
    cli("runs", "trial", "-o", "runs.tsv")
    assert Path("runs.tsv").read_text().splitlines()[0].endswith("\t'=key")


def test_json_and_parquet_are_exact(cli, ranks):
    records = json.loads(cli("ranks", "trial", "--format", "json").out, parse_constant=pytest.fail)
    assert [(each["feature"], float(each["score"]), each["rank"]) for each in records] == list(
        zip(NAMES, SCORES, range(1, 7), strict=True)
    )
    cli("ranks", "trial", "-o", "ranks.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("ranks.parquet"), ranks)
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
    monkeypatch.setattr(table_files, "_SHEET_ROWS", 2)
    assert "a sheet holds 2" in cli("ranks", "trial", "-o", "out.xlsx", code=1).err
    assert Path("out.xlsx").read_text() == "old"
    assert "is a database" in cli("ranks", "trial", "--format", "csv", "-o", "steadyrank.db", code=2).err
    assert "folder is not there" in cli("ranks", "trial", "-o", "absent/out.csv", code=1).err
    assert sorted(each.name for each in Path().iterdir()) == ["out.xlsx", "steadyrank.db"]
