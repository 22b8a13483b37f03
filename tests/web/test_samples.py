"""Only a token that may write, or was made with data, gets what tells of single samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import AccessError, SteadyrankError, notes
from steadyrank.api.all_operations import every_operation
from steadyrank.manage.tokens import token_create
from steadyrank.model.sheet import Sheet
from steadyrank.operations.catalogue import File
from steadyrank.operations.parameters import REQUIRED
from tests.support import data, service

pytestmark = pytest.mark.slow

VALUE = 1234.5678
SECRETS = ("patient-", "1961-", str(VALUE))
GIVEN = {
    **dict.fromkeys(("experiment", "experiments", "first"), "e"),
    **{"second": "twin", "dataset": "data", "on": "copy", "run": "run-001", "names": "g000", "name": "none"},
    **{"since": 1, "permutation": 1, "fingerprint": "a:b", "source": "e"},
    "matrix": data.frame(data.matrix(60, 4)),
}
OF_SAMPLES = {
    *("stored_matrix", "stored_samples", "dataset_matrix", "dataset_samples"),
    *("splits", "probes", "ranker_sheet", "samples", "whole_run"),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A service, and a token for each kind of holder."""
    with service.serving(tmp_path_factory.mktemp("lab") / "lab.db") as served, notes.collected():
        made = data.matrix(60, 24)
        made.values[50, 0] = VALUE
        born = Sheet.of({"born": [f"1961-01-{day:02d}" for day in range(1, 25)]})
        made = replace(made, samples=[f"patient-{name}" for name in made.samples], sheet=born)
        with steadyrank.open(served.target) as project:
            data.store(project, made), data.store(project, made, "copy")
            data.resampled(project, ranker="t", drop_samples="patient-s05").shuffle(9, jobs=1)
            project.experiment("e").signature()
            data.resampled(project, "twin")
            yield (
                served,
                {
                    (role, with_data): project.client.call(
                        token_create, f"{role} {with_data}", role, with_data
                    )
                    for role in ("read", "add", "write")
                    for with_data in (False, True)
                },
            )


def told_by(project, operation):
    """All that the holder learns from it: the result or the refusal, and the notes."""
    required = {name: GIVEN[name] for name, each in operation.parameters.items() if each.default is REQUIRED}
    with notes.collected() as said, np.printoptions(threshold=10**6):
        try:
            result = project.client.call(operation, **required)
        except SteadyrankError as error:
            result = error
        if isinstance(result, pd.DataFrame | File):
            result = result.to_csv() if isinstance(result, pd.DataFrame) else result.content
        return isinstance(result, AccessError), repr([result, said])


@pytest.mark.parametrize("role", ["read", "add"])
def test_no_operation_tells_a_plain_token_of_a_sample(lab, role):
    served, tokens = lab
    reading = [each for each in every_operation().values() if each.is_served and not each.writes]
    reading = [each for each in reading if each.name != "power"]  # It reads no store.
    with steadyrank.open(served.url, token=tokens[role, False]) as project:
        told = {each.name: told_by(project, each) for each in reading}
    assert {name for name, (is_refused, _) in told.items() if is_refused} == {*OF_SAMPLES, "signature_splits"}
    assert [name for name, (_, text) in told.items() if any(secret in text for secret in SECRETS)] == []
    assert "with_data=True" in told["splits"][1] or "--with-data" in told["splits"][1]


@pytest.mark.parametrize("holder", [("read", True), ("add", True), ("write", False)])
def test_a_token_with_data_gets_them(lab, holder):
    served, tokens = lab
    with steadyrank.open(served.url, token=tokens[holder]) as project:
        for name in [*OF_SAMPLES, "recipe"]:
            assert "patient-" in told_by(project, every_operation()[name])[1], name
        assert b"1961-" in project.export("e", with_data=True).content


@pytest.mark.parametrize(
    "path",
    [
        "/api/export?experiments=e&with_data=true",
        "/api/plot?experiments=e&kind=values",
        "/api/plot?experiments=data&kind=extreme",
        "/api/datasets/data/matrix",
        "/experiments/e?part=values-plot&format=png",
        "/datasets/data?part=extreme-plot&format=narrow",
        "/feature?name=g000&part=values-0-plot&format=svg",
    ],
)
def test_files_of_single_samples_need_the_right(lab, path):
    served, tokens = lab
    for with_data, status in ((False, 403), (True, 200)):
        with served.http(tokens["read", with_data]) as http:
            http.post("/", data={"token": tokens["read", with_data]})
            assert http.get(path).status_code == status


@pytest.mark.parametrize(
    "path", ["/experiments/e", "/datasets/data", "/feature?name=g000", "/api/report?experiments=e"]
)
def test_pages_and_reports_leave_out_plots_of_single_samples_and_say_so(lab, path):
    served, tokens = lab
    for with_data in (False, True):
        with served.http(tokens["read", with_data]) as http:
            http.post("/", data={"token": tokens["read", with_data]})
            page = http.get(path).raise_for_status().text
        assert ("Each point is one sample" in page, "values are left out" in page) == (
            with_data,
            not with_data,
        )
        assert ("This report plots single patients" in page) == (with_data and "report" in path)


def test_a_token_that_adds_changes_no_label_and_no_stored_run(lab, said):
    served, tokens = lab

    def table(features, symbols):
        return pd.DataFrame({"probe": features, "symbol": symbols, "pvalue": [0.1, 0.2]})

    with steadyrank.open(served.url, token=tokens["add", False]) as project:
        experiment = project.experiment("cluster", create=True)
        experiment.add_run("a", table(["p1", "p2"], ["CST3", "ZYX"]))
        experiment.add_run("a", table(["p1", "p2"], ["WRONG", "ZYX"]))
        experiment.add_run("b", table(["p1", "p3"], ["WRONG", "CFD"]))
        assert set(experiment.ranks()["label"]) == {"CST3", "ZYX", "CFD"}
        assert any('the stored labels of "p1" were kept' in each for each in said)
        for annotation in ({"errors": {1: 0.0}}, {"samples": ["s1", "s2"]}):
            with pytest.raises(AccessError, match="this would annotate it"):
                experiment.add_run("a", table(["p1", "p2"], ["CST3", "ZYX"]), **annotation)
        assert experiment.accuracy().empty
