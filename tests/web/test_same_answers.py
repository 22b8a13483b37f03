"""Through the service, every interface gives what the store itself gives."""

import base64
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import notes
from steadyrank.operations.catalogue import File
from steadyrank.operations.parameters import REQUIRED
from steadyrank.spelling import spoken_to
from steadyrank.web.routes import routed
from tests.web.lab import FEATURES, stock

GIVEN = {
    "experiment": "lab",
    "dataset": "lab",
    "name": "lab",
    "experiments": ["lab", "resampled"],
    "samples": "4",
    "effect": "3",
    "names": ["g1", "g2"],
    "since": "1",
    "first": "resampled",
    "second": "elsewhere",
    "on": "elsewhere",
}
OF_A_RECIPE = {
    "baseline",
    "recipe",
    "samples",
    "select",
    "shuffles",
    "splits",
    "probes",
    "ranker_sheet",
    "shuffle_plan",
    "signature_wanted",
}
QUERIES = [call for call in routed().values() if not call.is_posted and call.name != "signature_splits"]


def needed(call):
    options = {name: GIVEN[name] for name, each in call.parameters.items() if each.default is REQUIRED}
    if call.name == "meta":
        return {"experiments": ["resampled", "elsewhere"]}
    if call.name in ("performance", "signature_terms"):
        return {"experiment": "signed"}
    return options | ({"experiment": "resampled"} if call.name in OF_A_RECIPE else {})


def resample(project):
    experiment = project.experiment("resampled", create=True)
    experiment.resample("lab", "t", 4, jobs=1)
    experiment.shuffle(permutations=19, jobs=1)
    return experiment


@pytest.fixture(scope="module")
def direct(lab):
    resample(served := lab.open())
    first = served.dataset("lab").matrix()
    values = first.values + np.random.default_rng(2).normal(size=first.values.shape)
    samples = [f"other-{name}" for name in first.samples]
    classes = dict(zip(samples, first.classes, strict=True))
    served.study("elsewhere", pd.DataFrame(values, FEATURES, samples), classes, runs=4, jobs=1)
    served.experiment("signed", create=True).resample("lab", "t", 2, jobs=1)
    served.experiment("signed").signature(k=2)
    with steadyrank.open(lab.target) as project:
        yield project


def outcome(project, call):
    with notes.collected() as said:
        return project.client.call(call, **needed(call)), said


@pytest.mark.parametrize(
    "call", [each for each in QUERIES if each.result is not File], ids=lambda each: each.name
)
@pytest.mark.slow
def test_every_table_is_the_same_in_the_client_in_json_and_in_csv(lab, direct, call):
    there, said_there = outcome(lab.open(), call)
    here, said = outcome(direct, call)
    assert len(here)
    pd.testing.assert_frame_equal(here, there, check_exact=True)
    assert said == said_there

    options = needed(call)
    with lab.http(lab.token if call.of_samples or call.name == "recipe" else lab.read_token) as http:
        typed = http.post(f"/api/calls/{call.name}", json=options).json()
        path = call.route.format(**options)
        options = {name: value for name, value in options.items() if f"{{{name}}}" not in call.route}
        records = http.get(path, params=options)
        text = http.get(path, params=options | {"format": "csv"}).text
    with spoken_to("http"):
        said = outcome(direct, call)[1]
    assert typed["notes"] == json.loads(records.headers.get("Steadyrank-Notes", "[]")) == said
    by_column = {column["name"]: column["values"] for column in typed["columns"]}
    assert by_column == {name: [row[name] for row in records.json()] for name in here}
    from_csv = pd.read_csv(io.StringIO(text), dtype=str)
    assert list(from_csv) == list(here)
    for name, column in here.select_dtypes("float").items():
        np.testing.assert_array_equal([float(cell) for cell in from_csv[name]], column)
        np.testing.assert_array_equal(np.array(by_column[name], float), column)


def test_a_plot_is_the_same_document_by_every_route(lab, direct):
    options = {"experiments": ["lab"], "format": "png"}
    here = direct.plot(**options)
    assert lab.open().plot(**options) == here
    with lab.http() as http:
        plain, typed = http.get("/api/plot", params=options), http.post("/api/calls/plot", json=options)
    assert plain.headers["Content-Type"] == "image/png"
    assert plain.content == base64.b64decode(typed.json()["file"]["content"]) == here.content


def test_writing_gives_the_same_notes_and_stores_the_same(served, memory):
    outcomes = []
    for project in (memory, served.open()):
        with notes.collected() as said:
            experiment, resampled = stock(project), resample(project)
            experiment.add_run(
                "edges", pd.Series([np.inf, 5e-324, np.nan, -0.1 - 0.2], FEATURES[:4], name="t")
            )
            experiment.add_run("empty", [])
            tables = experiment.ranks(), experiment.accuracy(), resampled.ranks(), resampled.baseline()
        outcomes.append((tables, said, project.dataset("lab").matrix()))
    (tables, said, matrix), (tables_there, said_there, matrix_there) = outcomes
    for here, there in zip(tables, tables_there, strict=True):
        pd.testing.assert_frame_equal(here, there, check_exact=True)
    assert said == said_there != []
    np.testing.assert_array_equal(matrix.values, matrix_there.values)
    assert list(matrix.classes) == list(matrix_there.classes)


def test_an_empty_table_keeps_its_types(served, http):
    with steadyrank.open(served.target) as direct:
        pd.testing.assert_frame_equal(direct.experiments(), served.open().experiments())
    columns = http.post("/api/calls/dataset_list").json()["columns"]
    assert [each["type"] for each in columns] == [
        "text",
        "integer",
        "integer",
        "text",
        "time",
        "text",
        "text",
    ]


@pytest.mark.parametrize(
    ("slip", "kind"),
    [
        (lambda trial: trial.add_run("a", ["y", "x"]), steadyrank.ConflictError),
        (lambda trial: trial.add_runs({"b": ["x"], "c": ["x", "x"]}), steadyrank.InputError),
        (lambda trial: trial.add_run("b", ["x" * 501]), steadyrank.InputError),
        (lambda trial: trial.add("absent.csv"), steadyrank.InputError),
        (lambda trial: trial.exclude("aa"), steadyrank.NotFoundError),
        (lambda trial: trial.stability(k=0), steadyrank.UsageError),
    ],
)
@pytest.mark.slow
def test_errors_keep_their_class_and_words(served, memory, slip, kind):
    raised = []
    for project in (memory, served.open()):
        trial = project.experiment("trial", create=True)
        trial.add_run("a", ["x", "y"])
        with pytest.raises(kind) as error:
            slip(trial)
        raised.append((type(error.value), str(error.value)))
        assert trial.runs()["run"].tolist() == ["a"]
    assert raised[0] == raised[1]


def test_a_large_table_comes_whole(served, http):
    features = [f"feature-{number}" for number in range(110_000)]
    served.open().experiment("large", create=True).add_run("a", features)
    answer = http.post("/api/calls/ranks", json={"experiment": "large"})
    assert int(answer.headers["Content-Length"]) == len(answer.content)
    assert answer.json()["columns"][1]["values"] == features


def test_forked_processes_get_their_own_answers(lab):
    script = f"""
import multiprocessing, steadyrank
lab = steadyrank.open({lab.url!r}, token={lab.token!r}).experiment("lab")
def ask(k):
    return int(lab.stability(k=k)["k"][0])
with multiprocessing.get_context("fork").Pool(3) as pool:
    assert pool.map(ask, range(1, 13), chunksize=1) == list(range(1, 13))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
