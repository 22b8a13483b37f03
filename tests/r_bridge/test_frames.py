"""Tables between pandas and a real R."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import steadyrank_r
from steadyrank.errors import InputError
from steadyrank.operations import columns
from tests.support import PROGRAM

TYPED = """data.frame(
  text = c("NA", NA, "IL-1\\u03b2", ""), count = c(0L, -3L, 2147483647L, 1L), gaps = c(1L, NA, 3L, 4L),
  number = c(0.1, NA, Inf, 5e-324), flag = c(TRUE, FALSE, TRUE, TRUE), maybe = c(TRUE, NA, FALSE, NA),
  time = as.POSIXct(c("2024-01-02 03:04:05.25", NA, "1970-01-01 00:00:00", "2040-01-01 00:00:00"), "UTC"),
  `a b` = NA_character_, check.names = FALSE
)"""
TABLE = pd.DataFrame(
    {
        "text": pd.Series(["NA", None, "IL-1β", ""], dtype=columns.TEXT),
        "count": pd.Series([0, -3, 2**31 - 1, 1], dtype=columns.COUNT),
        "gaps": pd.Series([1, None, 3, 4], dtype=columns.COUNT_OR_MISSING),
        "number": pd.Series([0.1, np.nan, np.inf, 5e-324], dtype=columns.NUMBER),
        "flag": pd.Series([True, False, True, True], dtype=columns.FLAG),
        "maybe": pd.Series([True, None, False, None], dtype=columns.FLAG_OR_MISSING),
        "time": pd.Series(["2024-01-02 03:04:05.25", None, "1970-01-01", "2040-01-01"], dtype=columns.TIME),
        "a b": pd.Series([None] * 4, dtype=columns.TEXT),
    }
)


@pytest.fixture
def r(rscript_path):
    """Evaluates R code in this process."""
    from steadyrank_r.embedded import function

    return lambda code, *arguments: function(f"function(x) {{ {code} }}")(*arguments)


@pytest.mark.parametrize("rows", [4, 1, 0])
def test_a_table_is_identical_to_one_typed_in_r(r, rows):
    steadyrank_r.write_rds(TABLE.iloc[:rows].set_axis(range(5, 5 + rows)), "table.rds")
    assert r(f"identical(readRDS('table.rds'), {TYPED}[seq_len({rows}), ])")[0]


def test_row_names_are_automatic_and_a_huge_count_is_a_double(r):
    converted = steadyrank_r.to_r(pd.DataFrame({"n": [1, -(2**31)]}))
    assert r("identical(x, data.frame(n = c(1, -2^31))) && .row_names_info(x) < 0", converted)[0]


@pytest.mark.parametrize("rows", [4, 0])
def test_a_data_frame_comes_back_with_its_gaps(r, rows):
    r(f"saveRDS({TYPED}[seq_len({rows}), ], 'table.rds')")
    expected = TABLE.iloc[:rows].astype({"count": "Int64", "flag": "boolean"})
    pd.testing.assert_frame_equal(steadyrank_r.read_rds("table.rds"), expected, check_exact=True)


def test_factors_dates_and_row_names_come_back_as_they_show(r):
    made = r("data.frame(f = factor(c('7', NA)), d = as.Date('2024-02-29'), row.names = c('NA', 'b'))")
    table = steadyrank_r.from_r(made)
    assert table["f"].fillna("missing").to_dict() == {"NA": "7", "b": "missing"}
    assert table["d"].iloc[0] == pd.Timestamp("2024-02-29", tz="UTC")


@pytest.mark.parametrize("code", ["list(a = 1)", "data.frame(a = I(list(1)))", "data.frame(a = 1i)"])
def test_what_is_no_table_is_refused(r, code):
    with pytest.raises(InputError, match="of class"):
        steadyrank_r.from_r(r(code))


def test_the_command_line_writes_rds_in_any_locale(r, cli, tmp_path):
    (tmp_path / "one.txt").write_text("IL-1β\nNA\n", encoding="utf-8")
    cli("add", "trial", "one.txt")
    command = [*PROGRAM, "ranks", "trial", "-o", "ranks.rds"]
    subprocess.run(command, env=os.environ | {"LC_ALL": "C"}, check=True)
    assert r("identical(readRDS('ranks.rds')$feature, c('IL-1\\u03b2', 'NA'))")[0]


@pytest.mark.parametrize(
    ("setup", "command"),
    [("os.environ['R_HOME'] = '.'", "apt-get install r-base"), ("sys.modules['rpy2'] = None", "pip install")],
)
@pytest.mark.usefixtures("rscript_path")
def test_what_is_missing_is_answered_with_its_install_command(setup, command, golub_file):
    code = f"import os, sys; {setup}; from steadyrank.cli.main import main; main()"
    words = ["--db", golub_file, "runs", "golub", "-o", "runs.rds"]
    ran = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert ran.returncode == 1
    assert command in ran.stderr
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize("is_condas", [False, True])
@pytest.mark.usefixtures("rscript_path")
def test_an_r_that_cannot_be_loaded_is_not_blamed_on_a_missing_rpy2(is_condas, tmp_path):
    home = tmp_path / "env" / "lib" / "R"
    for folder in ("bin", "lib", *(["../../conda-meta"] * is_condas)):
        (home / folder).mkdir(parents=True)
    for name in ("R", "Rscript"):
        (home / "bin" / name).write_text("#!/bin/sh\n")
        (home / "bin" / name).chmod(0o755)
    (home / "lib" / "libR.so").write_text("no library")
    code = "from steadyrank_r.embedded import interface; interface()"
    ran = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"R_HOME": str(home)}, capture_output=True, text=True
    )
    assert "SetupError: rpy2 is installed, but this Python" in ran.stderr
    assert "pip install" not in ran.stderr
    assert (f"LD_PRELOAD={tmp_path}/env/lib/libstdc++.so.6" in ran.stderr) == is_condas


def test_importing_the_bridge_does_not_start_r():
    subprocess.run(
        [sys.executable, "-c", "import sys, steadyrank_r; sys.exit('rpy2' in sys.modules)"], check=True
    )


@pytest.mark.usefixtures("rscript_path")
def test_starting_r_leaves_the_environment_of_other_programs_alone():
    code = "import os, steadyrank_r.embedded as e; before = dict(os.environ); e.interface(); "
    code += "assert os.environ.get('LD_LIBRARY_PATH') == before.get('LD_LIBRARY_PATH')"
    subprocess.run([sys.executable, "-c", code], check=True)
