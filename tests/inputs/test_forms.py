"""Files that real tools wrote, against the readings recorded beside them (model-labelled)."""

import json
from pathlib import Path

import pytest

from steadyrank.errors import InputError
from steadyrank.inputs import Reading, Upload, read_modules, runs_from_files

DATA = Path(__file__).parents[1] / "data"
EXPECTED = {
    f"{folder}/{name}": expected
    for folder in ("forms", "forms/ambiguous", "pitfalls")
    for name, expected in json.loads((DATA / folder / "expected.json").read_text()).items()
}


def having(field):
    return [name for name, expected in EXPECTED.items() if expected.get(field)]


def check(runs, expected):
    assert len(runs) == len(expected)
    for run, wanted in zip(runs, expected, strict=True):
        if len(expected) > 1:
            assert run.name == wanted["name"]
        place = 0
        for tie in wanted["order"]:
            assert sorted(run.features[place : place + len(tie)]) == sorted(tie)
            assert run.tied[place : place + len(tie)].tolist() == [len(tie) > 1] * len(tie)
            place += len(tie)
        assert run.depth == place
        assert run.features[place:] == sorted(wanted["unranked"])


@pytest.mark.parametrize("name", having("rankings"))
def test_rankings_need_no_options(name):
    check(list(runs_from_files([DATA / name], Reading())), EXPECTED[name]["rankings"])


@pytest.mark.parametrize("name", having("rankings"))
def test_an_upload_reads_as_its_file_does(name):
    upload = Upload(f"no/such/{Path(name).name}", (DATA / name).read_bytes())
    check(list(runs_from_files([upload], Reading())), EXPECTED[name]["rankings"])


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("forms/gsea.rnk", Reading(best="abs")),
        ("forms/randomforest-importance.csv", Reading(by="MeanDecreaseGini")),
    ],
)
def test_an_option_gives_the_other_reading(name, reading):
    check(list(runs_from_files([DATA / name], reading)), EXPECTED[name]["alternatives"][0]["rankings"])


@pytest.mark.parametrize("name", having("sets"))
def test_gene_sets(name):
    assert {key: list(members) for key, members in read_modules(DATA / name).sets.items()} == EXPECTED[name][
        "sets"
    ]


@pytest.mark.parametrize("name", having("must_name"))
def test_a_file_with_no_safe_reading_is_refused_with_its_cause_and_fix(name):
    with pytest.raises(InputError) as refusal:
        list(runs_from_files([DATA / name], Reading()))
    cause, fix = str(refusal.value).split("\n")
    expected = EXPECTED[name]
    for part in [Path(name).name, *expected["must_name"], *expected.get("also_dates", [])]:
        assert part in cause
    place = cause.split(": ")[0].removeprefix(str(DATA / name)).replace(",", " ").split()
    assert {str(line) for line in expected.get("lines", [])} <= set(place)
    assert fix
