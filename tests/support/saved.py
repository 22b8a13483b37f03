"""A small store with a row in every table, and the results that it gives.

When a release has a new format, save one with ``python -m tests.support.saved`` and commit both files.
Those of earlier formats are never made again.
"""

import gzip
import json
import tempfile
from pathlib import Path

import pandas as pd

import steadyrank
from steadyrank import notes, synthetic
from steadyrank.manage import tokens
from steadyrank.store import schema
from tests.support import DATA

STORES = DATA / "stores"
# The experiment or data set to ask, if any; the method; its options.
QUERIES = [
    [None, "experiments", {}],
    [None, "dataset_list", {}],
    [None, "modules_show", {"name": "pairs"}],
    ["dataset:cohort", "extreme", {}],
    ["dataset:cohort", "extreme", {"experiment": "welch"}],
    ["experiment:welch", "stability", {}],
    ["experiment:welch", "stability", {"modules": "pairs"}],
    ["experiment:welch", "consensus", {"k": 5}],
    ["experiment:welch", "accuracy", {}],
    ["experiment:welch", "samples", {}],
    ["experiment:welch", "baseline", {}],
    ["experiment:données", "runs", {}],
    ["experiment:données", "ranks", {}],
    ["experiment:données", "stability", {"k": [1, 2]}],
    ["experiment:données", "distances", {"k": 2}],
    ["experiment:données", "history", {}],
    ["experiment:données", "runs", {"as_of": "première"}],
    ["experiment:données", "consensus", {"k": 2, "as_of": "première"}],
    ["experiment:données", "shuffles", {}],
    ["experiment:welch", "select", {"fdr": 0.5, "all": True}],
    ["experiment:welch", "stability", {"modules": "pairs", "as_of": "early"}],
    ["dataset:cohort", "extreme", {"experiment": "welch", "as_of": "early"}],
    ["experiment:cox", "accuracy", {}],
    ["experiment:cox", "consensus", {"k": 5}],
    ["dataset:followed", "summary", {}],
    ["dataset:amounts", "summary", {}],
    ["experiment:asked", "select", {"all": True}],
    ["experiment:orphan", "select", {"all": True}],
    ["experiment:orphan", "accuracy", {}],
    ["experiment:orphan", "signature", {}],
    ["experiment:asked", "performance", {}],
]


def fill(project):
    """It ends with sums that are behind the runs, and with the highest ids belonging to deleted rows."""
    matrix, classes = synthetic.make(3, 12, samples=16)
    project.add_dataset("cohort", matrix, classes)
    project.add_modules("pairs", {"first": ["f01", "f02"], "second": ["f05", "f06"]})
    welch = project.experiment("welch", create=True)
    welch.resample("cohort", "t", 4, jobs=1)
    welch.shuffle(2, jobs=1)
    welch.mark("early")
    project.dataset("cohort").append(
        matrix.iloc[:, :1].add_suffix("-again"), {f"{matrix.columns[0]}-again": classes.iloc[0]}
    )
    project.add_modules(
        "pairs", {"first": ["f01", "f03"], "second": ["f05", "f06"]}, costs={"first": 0.5}, replace=True
    )
    welch.stability(modules="pairs")

    sheet = pd.DataFrame(
        {"days": range(30, 46), "died": [1, 1, 0, 1] * 4, "sex": ["F", "M"] * 8}, matrix.columns
    )
    labels = {feature: feature.upper() for feature in matrix.index}
    project.add_dataset("followed", matrix, sheet, time="days", event="died", labels=labels)
    project.experiment("cox", create=True).resample("followed", "cox", 3, covariates="sex", jobs=1)

    project.add_dataset(
        "amounts", matrix.abs() + 1, sheet.assign(age=[None, *range(15)]), outcome="age", values="relative"
    )
    project.study(
        "asked", dataset="amounts", class_column="sex", where="days>30", runs=2, permutations=1, jobs=1
    )
    project.add_dataset("withdrawn", matrix, sheet)
    project.study("orphan", dataset="withdrawn", class_column="sex", runs=2, permutations=1, jobs=1)
    for name in ("asked", "orphan"):
        project.experiment(name).signature(k=2, jobs=1)
    project.dataset("withdrawn").delete(force=True)

    typed = project.experiment("données", create=True)
    lists = {"a": ["α", "007", "NA"], "b": ["007", "α"], "c": ["NA", "α", "007"], "d/1": ["α", "NA", "x'y"]}
    typed.add_runs(lists, meta={"lab": "Zürich"})
    typed.configure(universe=["α", "007", "NA", "x'y", "unseen"], description='"Quoted", and\non two lines')
    typed.configure(labels={"007": "BOND"}, tag="typed")
    typed.add_runs({"s1": ["NA", "α"], "s2": ["007", "NA"]}, permutation=1)
    typed.mark("première")
    typed.stability()
    typed.add_run("b", ["x'y", "007", "α"], replace=True)
    typed.add_run("tied", {"α": 2.0, "NA": 1.0, "007": 1.0}, best="high", errors={2: 0.25})
    typed.exclude("c", reason="wrong contrast")

    project.client.call(tokens.token_create, "cluster", "write")
    project.client.call(tokens.token_create, "visitor", "read")
    project.client.call(tokens.token_revoke, "visitor")
    gone = project.experiment("gone", create=True)
    gone.add_run("last", ["a", "b"], errors={1: 0.5})
    gone.delete()


def answer(project, subject, method, options):
    kind, _, name = (subject or "").partition(":")
    return getattr(getattr(project, kind)(name) if subject else project, method)(**options)


def as_columns(table):
    """As JSON holds it."""
    split = json.loads(table.to_json(orient="split", date_format="iso", date_unit="us", double_precision=15))
    return {name: [row[place] for row in split["data"]] for place, name in enumerate(split["columns"])}


def save():
    STORES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        steadyrank.open(path := Path(folder, "store.db")) as project,
    ):
        project.client.store.user = "lab"
        fill(project)
        with (STORES / f"{schema.CURRENT}.db.gz").open("xb") as file:
            file.write(gzip.compress(path.read_bytes(), mtime=0))
        results = [json.dumps([query, as_columns(answer(project, *query))]) for query in QUERIES]
    (STORES / f"{schema.CURRENT}.json").write_text("[\n" + ",\n".join(results) + "\n]\n")


if __name__ == "__main__":
    with notes.collected():
        save()
