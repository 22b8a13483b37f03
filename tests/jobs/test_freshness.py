"""What was measured on content that has since been replaced is never given as current."""

import gzip
import re
import shlex
from dataclasses import replace

import pytest
from pandas.testing import assert_frame_equal

import steadyrank
from steadyrank import notes
from steadyrank.errors import ConflictError
from steadyrank.model.outcome import Classes
from steadyrank.model.sheet import Sheet
from tests.support import DATA, data

RIGHT = data.matrix(effect=6, batch=list("xxyy") * 7 + ["x", "y"])
WRONG = data.relabelled(RIGHT, ["b", "a", "b", *RIGHT.classes[3:]])


def pasted(message):
    """The words of the command that ends a message."""
    return shlex.split(re.search(r"steadyrank (.*)$", message.strip().splitlines()[-1])[1])


@pytest.fixture
def project_of_cli():
    with steadyrank.open() as project:
        yield project


@pytest.mark.slow
def test_resampled_results_are_withheld_until_the_pasted_command_has_run(cli, project_of_cli):
    project = project_of_cli
    options = {
        "runs": 6,
        "scheme": "cv",
        "folds": 3,
        "seed": 4,
        "covariates": "batch",
        "C": 2,
        "drop_samples": "s29",
    }
    data.store(project, WRONG)
    experiment = data.resampled(project, **options)
    experiment.shuffle(9, jobs=1)
    before, version = experiment.accuracy(), experiment.history()["version"].max()
    data.store(project, RIGHT, replace=True)

    for command in ("accuracy", "samples", "baseline"):
        ran = cli(command, "e", "--format", "csv")
        assert ran.table.empty
        assert "out of date" in ran.err
    for command in ("select", "assess", "shuffle", "splits"):
        assert "out of date" in cli(command, "e", code=1).err
    for command in ("stability", "consensus", "outliers"):
        assert 'Warning: "e" is out of date' in cli(command, "e").err
    assert_frame_equal(experiment.accuracy(as_of=int(version)), before)

    cli(*pasted(cli("assess", "e", code=1).err), "--jobs", "1")
    fresh = data.resampled(project, "fresh", **options)
    assert_frame_equal(experiment.accuracy(), fresh.accuracy())
    assert_frame_equal(experiment.ranks(), fresh.ranks())
    assert experiment.accuracy(k=3)["error"][0] == 0 < before["error"][2]
    assert experiment.shuffles().empty


@pytest.mark.parametrize(
    ("change", "is_outdated"),
    [
        ({"values": RIGHT.values + 1e-9}, True),
        ({"outcome": Classes("class", RIGHT.classes, ["b", "a"])}, True),
        ({"sheet": Sheet.of({"batch": list("xyyx") * 7 + ["x", "y"]})}, True),
        ({"sheet": Sheet.of({**RIGHT.sheet, "remark": ["new"] * 30})}, False),
        ({"labels": {"g000": "ABL1"}}, False),
    ],
)
@pytest.mark.slow
def test_only_what_the_runs_used_makes_them_out_of_date(memory, change, is_outdated):
    data.store(memory, RIGHT)
    experiment = data.resampled(memory, covariates="batch")
    data.store(memory, replace(RIGHT, **change), replace=True)
    assert experiment.accuracy().empty == is_outdated
    data.store(memory, RIGHT, replace=True)
    assert not experiment.accuracy().empty


@pytest.mark.slow
def test_assess_renews_its_own_errors_and_leaves_the_users(project):
    data.store(project, WRONG)
    experiment = project.experiment("e", create=True)
    experiment.configure(dataset="data", universe=40)
    for number in range(5):
        experiment.add_run(f"r{number}", RIGHT.features[:9], samples=RIGHT.samples[3 + number : 27])
    experiment.add_run("own", RIGHT.features[:9], errors={50: 0.25})
    experiment.assess()
    assert set(experiment.samples(k=3).query("error_rate == 1")["sample"]) == {"s00", "s01", "s02"}

    data.store(project, RIGHT, replace=True)
    with notes.collected() as said:
        assert experiment.accuracy()[["k", "error"]].to_numpy().tolist() == [[50, 0.25]]
        assert experiment.samples().empty
    assert any("5 runs are out of date" in line and 'experiment("e").assess()' in line for line in said)
    assert len(experiment.assess()) == 5
    assert experiment.accuracy(k=3)["error"][0] == experiment.samples(k=3)["error_rate"].max() == 0
    assert experiment.assess().empty


def test_enrichment_follows_its_sets_and_the_runs_behind_it(cli, project_of_cli):
    project, genes = project_of_cli, RIGHT.features
    data.store(project, WRONG)
    project.add_modules("sets", {"up": genes[:6], "other": genes[10:20]})
    data.resampled(project, runs=2).enrich("sets", "ranked", min_size=6, jobs=1)
    assert "out of date" not in cli("consensus", "ranked").err

    project.add_modules("sets", {"renamed": genes[:6], "other": genes[10:20]}, replace=True)
    warning = cli("runs", "ranked").err
    assert 'the gene sets "sets" were replaced' in warning
    cli(*pasted(warning), "--jobs", "1")
    ran = cli("consensus", "ranked", "--format", "csv")
    assert (set(ran.table["feature"]), "out of date" in ran.err) == ({"renamed", "other"}, False)

    data.store(project, RIGHT, replace=True)
    assert "Then renew" in cli("runs", "ranked").err
    data.resampled(project, runs=2, replace=True)
    cli(*pasted(cli("runs", "ranked").err), "--jobs", "1")
    assert "out of date" not in cli("runs", "ranked").err


@pytest.fixture
def first_format(tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress((DATA / "stores" / "0001.db.gz").read_bytes()))
    with steadyrank.open(tmp_path / "old.db") as project:
        project.db_upgrade()
        yield project


def test_a_recipe_of_the_first_format_goes_on_and_its_shuffles_are_filled_in(first_format):
    welch = first_format.experiment("welch")
    baseline = welch.baseline()
    assert welch.shuffle(2, jobs=1)["status"].tolist() == ["added", "added"]
    assert welch.shuffles()["status"].tolist() == ["counts", "counts"]
    assert_frame_equal(welch.baseline(), baseline)
    assert welch.resample("cohort", "t", 5, jobs=1)["status"].tolist() == ["skipped"] * 4 + ["added"]


def test_a_recipe_of_the_first_format_is_tied_to_its_data_too(first_format):
    matrix = first_format.dataset("cohort").matrix()
    data.store(first_format, data.relabelled(matrix, matrix.classes[::-1]), "cohort", replace=True)
    assert first_format.experiment("welch").accuracy().empty
    with pytest.raises(ConflictError, match="out of date"):
        first_format.experiment("welch").shuffle()
