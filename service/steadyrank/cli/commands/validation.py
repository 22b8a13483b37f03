"""Commands that make runs on this machine or on a cluster."""

from typing import Any

import pandas as pd

from steadyrank import Experiment, Project
from steadyrank.api.validation import ENRICH, RESAMPLE, SHUFFLE
from steadyrank.cli.app import command
from steadyrank.errors import counted
from steadyrank.operations.options import ExperimentName


@command("resample", "resample golub-svm --dataset golub --ranker svm-rfe --runs 100", RESAMPLE)
def resample(project: Project, experiment: ExperimentName, **options: Any) -> None:
    """Rank a data set's features on many training sets, and test each list on the samples left out.

    A stopped job resumes, and a larger --runs adds the rest. Two rankers get the same splits.
    """
    _report(experiment, "run", Experiment(project.backend, experiment).resample(**options))


@command("shuffle", "shuffle golub-svm --permutations 19", SHUFFLE)
def shuffle(project: Project, experiment: ExperimentName, **options: Any) -> None:
    """Repeat an experiment's whole resampling on shuffled labels, for `baseline`. A stopped job resumes."""
    _report(experiment, "shuffle", project.experiment(experiment).shuffle(**options))


@command("enrich", "enrich golub --sets pathways --into golub-pathways", ENRICH)
def enrich(project: Project, experiment: ExperimentName, **options: Any) -> None:
    """Rank gene sets by enrichment in each run, into another experiment. Repeating it does only new runs."""
    _report(options["into"], "run", project.experiment(experiment).enrich(**options))


def _report(experiment: str, noun: str, table: pd.DataFrame) -> None:
    added = int((table["status"] == "added").sum())
    stored = f", {len(table) - added:,} stored already" if added < len(table) else ""
    print(f"{experiment}: {counted(added, noun)} added{stored}")
