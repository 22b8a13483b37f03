"""The command line as a user meets it."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer

import steadyrank
from steadyrank import example
from steadyrank.cli.main import assembled
from tests.support import PROGRAM


@pytest.fixture
def runs():
    Path("a.csv").write_text("gene,pvalue\nTP53,0.1\nMYC,0.2\nKRAS,NA\n")
    Path("b.txt").write_text("MYC\nTP53\n")
    return ["a.csv", "b.txt"]


@pytest.mark.slow
def test_add_says_how_it_read_and_results_alone_go_to_stdout(cli, runs):
    added = cli("add", "trial", *runs, "--meta", "seed=1=2")
    assert "a: ranked by pvalue, lowest first; 2 ranked, 1 unranked, 0 tied" in added.err
    assert added.out == "trial: 2 runs added\n"
    assert cli("add", "trial", *runs).out == "trial: 2 runs skipped as stored already\n"
    assert cli("runs", "trial", "--format", "csv").table["seed"].tolist() == ["1=2", "1=2"]

    cli("configure", "trial", "--universe", "3")
    assert cli("stability", "trial", "--k", "2", "--format", "csv").table[
        "canberra"
    ].tolist() == pytest.approx([2 / 3])
    Path("universe.txt").write_text("TP53\nMYC\nKRAS\nEGFR\n")
    assert (
        cli("configure", "trial", "--universe", "universe.txt", "--format", "csv").table["universe"][0] == 4
    )


def test_a_bad_file_among_good_ones_is_named_and_nothing_is_stored(cli, runs, target):
    Path("bad.csv").write_text("gene,pvalue\nTP53,0.1\nTP53,0.2\n")
    failed = cli("--db", target, "add", "trial", runs[0], "bad.csv", runs[1], code=1)
    assert "bad.csv, lines 2 and 3" in failed.err
    assert "Nothing was stored." in failed.err
    assert "no store" in cli("--db", target, "experiments", code=1).err


def test_two_files_of_one_name_are_refused(cli, runs):
    Path("a.txt").write_text("MYC\n")
    assert 'a.csv and a.txt would both be run "a"' in cli("add", "trial", "a.csv", "a.txt", code=1).err


def test_the_store_is_the_option_then_the_variable_then_the_default(cli, runs, monkeypatch):
    cli("stability", "trial", code=1)
    assert not list(Path().glob("*.db"))
    cli("add", "first", *runs)
    monkeypatch.setenv("STEADYRANK_DB", "variable.db")
    cli("add", "second", *runs)
    cli("--db", "option.db", "add", "third", *runs)
    for store, name in (
        ("steadyrank.db", "first"),
        ("sqlite:///variable.db", "second"),
        ("option.db", "third"),
    ):
        assert cli("experiments", "--db", store, "--format", "csv").table["experiment"].tolist() == [name]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("stability golub --k 0", "--k takes"),
        ("stability golub --k 5,ten", '"5,ten"'),
        ("stability golub --k 2.5", "whole number"),
        ("distances golub --k all", "whole number"),
        ("consensus golub --method vote", "borda, mean"),
        ("stability golub --format xml", "table, csv"),
        ("stability golub -o out.doc", "Cannot tell the format"),
        ("add golub a.csv --meta seed", "KEY=VALUE"),
        ("stability", "EXPERIMENT"),
    ],
)
def test_wrong_usage_exits_with_2(cli, golub_file, words, says):
    assert says in cli("--db", golub_file, *words.split(), code=2).err


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("n\n", 1), ("", 1)])
@pytest.mark.slow
def test_delete_asks_first(cli, runs, monkeypatch, answer, code):
    cli("add", "trial", *runs)
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    assert 'Delete "trial" and its 2 runs?' in cli("delete", "trial", code=code).err
    assert len(cli("experiments", "--format", "csv").table) == code


@pytest.mark.slow
def test_demo_is_harmless_when_repeated_and_leaves_other_work_alone(cli, runs):
    first = cli("demo", "--files", "golub")
    assert "M27891_at" in first.out
    assert cli("demo", "--files", "golub").out == first.out
    assert cli("add", "golub", "golub/runs").out == "golub: 20 runs skipped as stored already\n"

    cli("--db", "mine.db", "add", example.NAME, *runs)
    assert "not the example" in cli("--db", "mine.db", "demo", code=1).err
    assert len(cli("--db", "mine.db", "runs", "golub", "--format", "csv").table) == 2


def test_a_refused_demo_leaves_nothing_behind(cli):
    with steadyrank.open("mine.db") as project:
        values = pd.DataFrame([[1.5, 2.5, 3.5, 4.5]], ["gene"], list("abcd"))
        project.add_dataset(example.NAME, values, dict(zip("abcd", "xxyy", strict=True)))
        assert "not the example" in cli("--db", "mine.db", "demo", code=1).err
        assert project.experiments().empty
    assert "folder is not there" in cli("demo", "--report", "nowhere/golub.html", code=1).err
    assert not Path("steadyrank.db").exists()


@pytest.mark.slow
def test_add_imports_nothing_heavy(cli, runs):
    cli("add", "trial", runs[1])
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "add", "trial", runs[0]]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "sqlalchemy" in imported
    assert not imported & {
        "numba",
        "scipy",
        "alembic",
        "starlette",
        "uvicorn",
        "httpx",
        "matplotlib",
        "sklearn",
        "rpy2",
    }


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly(golub_file):
    command = [*PROGRAM, "--db", golub_file, "ranks", "golub", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"run,feature,label,rank,score,direction\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.slow
def test_every_help_has_an_example_of_its_command(cli):
    def walk(command, words):
        text = " ".join(cli(*words, "--help").out.split())
        assert " ".join(words) in text.partition("Example: steadyrank")[2], words
        for name, below in getattr(command, "commands", {}).items():
            walk(below, [*words, name])

    walk(typer.main.get_command(assembled()), [])
