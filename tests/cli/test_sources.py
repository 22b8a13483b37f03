"""No output takes the place of the file that a run was read from."""

import os
from pathlib import Path

import pytest
from sqlalchemy import update

import steadyrank
from steadyrank.store.tables import runs

RUN = "gene,t\nA,3\nB,-4\nC,1\n"
REFUSAL = 'run "run-01" of "e" was read from'


@pytest.fixture(params=["store", "service"])
def source(request, cli, monkeypatch, tmp_path):
    """The file of a stored run, seen from another working folder."""
    if request.param == "service":
        served = request.getfixturevalue("served")
        monkeypatch.setenv("STEADYRANK_TOKEN", served.token)
    monkeypatch.setenv("STEADYRANK_DB", served.url if request.param == "service" else str(tmp_path / "s.db"))
    Path("results").mkdir()
    Path("results/run-01.csv").write_text(RUN)
    cli("add", "e", "results/run-01.csv")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    return tmp_path / "results/run-01.csv"


@pytest.mark.slow
def test_a_source_is_known_by_any_path_and_after_an_edit_or_a_move(source, cli):
    Path("link.csv").symlink_to(source)
    os.link(source, "hard.csv")
    for name in (source, "../results/run-01.csv", "link.csv", "hard.csv"):
        assert REFUSAL in cli("experiments", "-o", name, code=2).err
    assert source.read_text() == RUN
    source.write_text(RUN + "D,0\n")
    assert REFUSAL in cli("runs", "e", "-o", source, code=2).err
    Path("moved.csv").write_text(RUN)
    assert REFUSAL in cli("runs", "e", "-o", "moved.csv", code=2).err


def test_another_file_of_the_same_name_is_written_over(source, cli):
    Path("results").mkdir()
    Path("results/run-01.csv").write_text("old")
    cli("runs", "e", "-o", "results/run-01.csv")
    assert Path("results/run-01.csv").read_text().startswith("run,")


def test_no_plot_report_or_backup_takes_its_place(cli):
    for name in ("a.svg", "b.html", "c.db"):
        Path(name).write_text(f"{name}\nB\n")
        cli("add", "e", name)
    trial = steadyrank.open().experiment("e")
    with pytest.raises(steadyrank.UsageError, match="was read from"):
        trial.plot(file="a.svg")
    with pytest.raises(steadyrank.UsageError, match="was read from"):
        trial.report(file="b.html")
    for words in (["db", "backup"], ["db", "copy"]):
        cli(*words, "c.db", code=1)
    assert all(Path(name).read_text() == f"{name}\nB\n" for name in ("a.svg", "b.html", "c.db"))


def test_a_file_that_was_uploaded_is_known_by_its_bytes(served, cli, monkeypatch):
    Path("run-01.csv").write_text(RUN)
    with served.http() as http:
        http.post("/api/experiments/e/add", files={"file": ("run-01.csv", RUN)}).raise_for_status()
    monkeypatch.setenv("STEADYRANK_TOKEN", served.read_token)
    assert REFUSAL in cli("--db", served.url, "runs", "e", "-o", "run-01.csv", code=2).err


def test_a_run_of_the_first_format_is_known_by_the_path_that_was_typed(local, target, cli, monkeypatch):
    Path("results").mkdir()
    Path("results/run-01.csv").write_text(RUN)
    cli("--db", target, "add", "e", "results/run-01.csv")
    with local.client.store.write() as connection:
        connection.execute(update(runs), {"fingerprint": ""})
    Path("run-01.csv").write_text("old")
    cli("--db", target, "runs", "e", "-o", "run-01.csv")
    monkeypatch.chdir("results")
    assert REFUSAL in cli("--db", target, "runs", "e", "-o", "run-01.csv", code=2).err
