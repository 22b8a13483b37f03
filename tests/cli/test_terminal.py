"""What a person at a terminal sees first."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.figures.studies import cohort
from tests.support import PROGRAM

pty = pytest.importorskip("pty", reason="Windows has no such terminals.")


def on_a_terminal(*words, columns, lines):
    """The lines that stay on the screen, as it wraps them."""
    ours, theirs = pty.openpty()
    sized = os.environ | {"COLUMNS": str(columns), "LINES": str(lines), "TERM": "dumb"}
    subprocess.run([*PROGRAM, *words], stdout=theirs, stderr=theirs, env=sized, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        text = screen.read(1 << 16).decode()
    return [line[at : at + columns] for line in text.splitlines() for at in range(0, len(line) or 1, columns)]


@pytest.mark.slow
@pytest.mark.parametrize("is_served", [False, True])
def test_a_study_fits_one_screen_and_a_pipe_gets_every_row(cli, is_served, request, monkeypatch):
    if is_served:
        served = request.getfixturevalue("served")
        monkeypatch.setenv("STEADYRANK_DB", served.url)
        monkeypatch.setenv("STEADYRANK_TOKEN", served.token)
    matrix, sheet = cohort()
    matrix.iloc[:40] += 3 * (sheet["class"] == "case")
    matrix.to_csv("values.csv")
    sheet.to_csv("samples.csv")
    words = [
        "study",
        "trial",
        "values.csv",
        "--samples",
        "samples.csv",
        "--runs",
        "4",
        "--permutations",
        "19",
    ]
    shown = on_a_terminal(*words, columns=80, lines=24)
    piped = cli(*words).out.splitlines()
    assert len(shown) <= 23 < len(piped)
    text = " ".join(" ".join(shown).split())
    assert re.search(rf"to report\? {len(piped) - 1} features.*How stable.*Does it predict\? Yes", text)
    assert text.count("false discovery rate") == 1
    assert any(line.split()[:1] == piped[1].split()[1:2] for line in shown)
    cli(*re.findall("rows: steadyrank (.*?csv)", text)[0].split())
    assert len(Path("features.csv").read_text().splitlines()) == len(piped)


def test_the_help_leads_with_the_main_path(cli):
    commands = re.findall(r"^\W ([a-z]+)  ", cli("--help").out, re.MULTILINE)
    assert commands[:4] == ["demo", "study", "select", "report"]
    assert commands.index("predict") < commands.index("stability") < commands.index("delete")


def test_the_help_shows_no_value_beside_a_flag(cli):
    assert re.search(r"--all +Show every", cli("select", "--help").out)
