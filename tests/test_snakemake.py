"""The example workflow runs, and selects what the same ranker selects inside steadyrank."""

# ruff: noqa: F811

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

import steadyrank
from steadyrank import example
from tests.support.r import rscript_path  # noqa: F401

SNAKEFILE = Path(__file__).parents[1] / "examples" / "snakemake" / "Snakefile"


def wilcoxon(X, y):
    test = stats.mannwhitneyu(
        X[y == "AML"], X[y == "ALL"], use_continuity=False, method="asymptotic", nan_policy="omit"
    )
    return pd.Series(test.pvalue.round(12), X.columns)


@pytest.mark.slow
def test_the_workflow_gives_a_list_with_a_false_discovery_rate(rscript_path, tmp_path):
    pytest.importorskip("snakemake")
    values = pd.read_csv(example.EXPRESSION)[:400]
    values.iloc[::7, -5:] = None
    values.to_csv("golub values.csv", index=False)
    settings = ["matrix=golub values.csv", f"samples={example.SAMPLES}", "runs=4", "shuffles=9"]
    folders = [Path(sys.executable).parent, Path(rscript_path).parent, os.environ["PATH"]]

    def snakemake(*more):
        ran = subprocess.run(
            [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "-c", "2", "--config", *settings, *more],
            env=os.environ | {"PATH": os.pathsep.join(map(str, folders)), "XDG_CACHE_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    snakemake()
    planned = snakemake("name=again", "--dry-run", "--printshellcmds")
    assert (planned.count("steadyrank add again"), planned.count("steadyrank select again")) == (10, 1)

    with steadyrank.open() as project:
        inside = project.experiment("inside", create=True)
        inside.resample("wilcoxon", wilcoxon, 4, scheme="pairs", best="low", standardise=False, jobs=1)
        inside.shuffle(9, ranker=wilcoxon, jobs=1)
        expected = inside.select()
    selected = pd.read_csv("selected.csv")
    assert len(selected) >= 5
    assert selected["feature"].tolist() == expected["feature"].tolist()
    assert selected["q_value"].tolist() == pytest.approx(expected["q_value"].tolist())
