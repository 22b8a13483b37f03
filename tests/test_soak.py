"""The short form of benchmarks/soak.py, and proof that its checks can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import soak
from steadyrank.store.database import Store
from tests.support import literal


@pytest.mark.slow
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_short_soak(database, request):
    if database == "postgres":
        request.getfixturevalue("postgres_server")  # It skips where there is no Postgres.
    words = [sys.executable, "-m", "benchmarks.soak", "--short", "--only", database]
    done = subprocess.run(words, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Every run is there once" in done.stdout


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (None, None),
        ("lost", "not the acknowledged ones"),
        ("swapped", "another list"),
        ("wrong", "a wrong answer"),
        ("stale", "left out a run"),
    ],
)
def test_it_finds_each_kind_of_fault(fault, problem, tmp_path):
    lab, first = soak.Lab(tmp_path, str(tmp_path / "soak.db"), 0, ""), ["9-0", "9-1"]
    lists = {run: soak.NAMES[soak.order_of(run)].tolist() for run in [*first, "0-0"]}
    for name in ("live", "still"):
        lab.experiment(name, 0).add_runs({run: lists[run] for run in first})
    if fault != "lost":
        lab.experiment("live", 0).add_run("0-0", lists["9-0" if fault == "swapped" else "0-0"])
    lab.record("added", 0, run="0-0", at=1)
    counted = list(lists.values())[: 2 if fault == "stale" else 3]
    tops = [[each[:k] for each in counted] for k in soak.KS]
    rows = [
        [
            len(top),
            len(set().union(*top)),
            len(set(top[0]).intersection(*top)),
            literal.mean_distance(top, k) * (1 + 1e-8 * (fault == "wrong")),
        ]
        for k, top in zip(soak.KS, tops, strict=True)
    ]
    lab.record("live", 0, asked=2, rows=rows)
    found = list(soak.problems(lab, Store(lab.target), first))
    assert [problem in each for each in found] == [True] * (fault is not None)
