import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import InputError, notes
from tests.support import data

KINDS = ["measured", "counts", "intensities", "relative"]


def cohort(kind, seed=0):
    matrix = data.matrix(features=200, effect=3, seed=seed, age=range(30, 60), er=["neg", "neg", "pos"] * 10)
    depths = np.random.default_rng(seed).uniform(0.5, 2, 30)
    amounts = np.rint(2 ** (matrix.values / 2 + np.linspace(9, 4, 200)[:, None]) * depths)
    return matrix if kind == "measured" else replace(matrix, values=amounts, kind=kind)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    with steadyrank.open(":memory:") as project, notes.collected():
        for kind in KINDS:
            data.store(project, cohort(kind), kind)
            data.resampled(project, kind, dataset=kind, runs=1).signature(k=3, model=folder / f"{kind}.json")
        project.experiment("measured").signature(clinical="age,er", model=folder / "clinical.json")
    return {each.stem: each for each in folder.iterdir()}


@pytest.mark.parametrize("kind", KINDS)
def test_one_sample_scores_as_it_does_among_many(files, kind):
    values = data.frame(cohort(kind, seed=1))
    many = steadyrank.predict(files[kind], values)
    assert (many["prediction"] == list("ab" * 15)).mean() >= 0.8
    more = pd.concat([values["s03"][::-1], pd.Series({"unknown": 7e5}, name="s03")])
    for one in (values[["s03"]], values["s03"], values[["s03"]].T, more):
        assert steadyrank.predict(files[kind], one).iloc[0].tolist() == many.iloc[3].tolist()


@pytest.mark.parametrize("kind", KINDS[1:])
def test_an_amount_is_normalised_by_its_whole_profile(files, kind):
    values, text = data.frame(cohort(kind, seed=1)), files[kind].read_text()
    scores = [steadyrank.predict(files[kind], each)["score"].tolist() for each in (values, 4 * values)]
    assert scores[1] == pytest.approx(scores[0], abs=0.1)
    with pytest.raises(InputError, match="normalised by the whole profile"):
        steadyrank.predict(files[kind], values[:20])
    profile, trained = np.array(json.loads(text)["reference"]["profile"]), cohort(kind).values
    pooled = (
        (trained / trained.sum(0)).mean(1) * trained.sum(0).mean()
        if kind == "counts"
        else np.log2(trained).mean(1)
    )
    assert profile == pytest.approx(pooled)
    assert "s0" not in text


def test_a_feature_that_few_samples_have_is_not_in_the_file(memory):
    matrix = cohort("counts")
    matrix.values[150, 2:] = 0
    data.store(memory, matrix)
    data.resampled(memory, runs=1).signature(model="m.json")
    assert '"g150"' not in Path("m.json").read_text()


def test_the_file_alone_gives_the_score_and_the_probability(files):
    model, values = json.loads(files["measured"].read_text()), data.frame(cohort("measured", 1))
    score = model["intercept"][0] + sum(
        each["weight"] * (values.loc[each["feature"]] - each["centre"]) / each["scale"]
        for each in model["terms"]
    )
    odds = np.exp(model["calibration"]["intercept"][0] + model["calibration"]["slope"] * score)
    table = steadyrank.predict(files["measured"], values)
    np.testing.assert_allclose(table[["score", "probability"]].T, [score, odds / (1 + odds)])


@pytest.mark.parametrize(
    "write",
    [
        lambda one: one.to_csv("p.txt"),
        lambda one: one.to_csv("p.txt", header=False, sep="\t"),
        lambda one: one.T.to_csv("p.txt", index_label="sample"),
        lambda one: one.assign(symbol="X").to_csv("p.txt", sep=";", decimal=","),
    ],
)
def test_the_shell_scores_a_patient_and_makes_no_store(files, cli, write):
    one = data.frame(cohort("measured", 1))[["s01"]]
    write(one)
    (row,) = json.loads(cli("predict", files["measured"], "p.txt", "--format", "json").out)
    assert row["score"] == pytest.approx(steadyrank.predict(files["measured"], one)["score"].item())
    assert [each.name for each in Path().iterdir()] == ["p.txt"]


def test_a_sample_is_refused_for_a_gap_or_another_scale(files, said):
    values = data.frame(cohort("measured", 1))
    whole = steadyrank.predict(files["measured"], values)
    values.loc["g001", "s00"], values["s01"] = np.nan, values["s01"] + 30
    values.loc["g000", "s02"] += 30
    table = steadyrank.predict(files["measured"], values)
    assert table.iloc[:3, 1:].isna().all(axis=1).tolist() == [True, True, False]
    assert table[3:].equals(whole[3:])
    assert any(
        'In "s00", there is no value of "g001"' in each and 'In "s01", over half' in each for each in said
    )
    with pytest.raises(InputError, match=r"No sample can be scored.*beyond 5 SD"):
        steadyrank.predict(files["measured"], values["s01"])
    with pytest.raises(InputError, match='lacks 1 of the panel\'s 3 features: "g002"'):
        steadyrank.predict(files["measured"], values.drop("g002"))
    with pytest.raises(InputError, match="the values are logarithms"):
        steadyrank.predict(files["intensities"], np.log2(data.frame(cohort("intensities"))))


def test_clinical_columns_come_from_a_sheet_or_the_matrix(files, said):
    values = data.frame(cohort("measured", 1)).iloc[:, :4]
    sheet = pd.DataFrame({"age": [40, 40, 40, 14600], "er": ["pos", "Neg", "weak", "pos"]}, values.columns)
    with pytest.raises(InputError, match='also needs "age" and "er"'):
        steadyrank.predict(files["clinical"], values)
    table = steadyrank.predict(files["clinical"], values, sheet[::-1])
    assert table["score"].notna().tolist() == [True, True, False, False]
    assert any(
        '"er" is empty, or is none of "neg" and "pos"' in each and "another unit" in each for each in said
    )
    assert steadyrank.predict(files["clinical"], values.T.join(sheet)).equals(table)
    with pytest.raises(InputError, match='no row for "s03"'):
        steadyrank.predict(files["clinical"], values, sheet[:3])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:99], "is not JSON"),
        (lambda text: "[1]", "is no locked model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade steadyrank"),
        (lambda text: text.replace('"scale": ', '"scale": -'), "is damaged"),
        (lambda text: text.replace('"weight"', '"w"'), "is damaged.*weight"),
        (lambda text: text.replace('"measured"', '"counts"'), "is damaged"),
    ],
)
def test_a_file_that_is_no_model_is_refused(files, change, words):
    Path("m.json").write_text(change(files["measured"].read_text()))
    with pytest.raises(InputError, match=words):
        steadyrank.predict("m.json", data.frame(cohort("measured")))


@pytest.mark.slow
def test_a_service_locks_and_scores_but_opens_no_path(served, files):
    data.store(project := served.open(), cohort("measured"))
    data.resampled(project, runs=1)
    values = data.frame(cohort("measured", 1))
    matrix, expected = (
        {"matrix": values.to_csv()},
        steadyrank.predict(files["measured"], values)["score"].tolist(),
    )
    with served.http() as http, served.http(served.read_token) as reader:
        for local in ("model", "scheduler", "jobs"):
            assert "has no option" in http.post("/api/experiments/e/signature", json={local: "1"}).text
        assert reader.post("/api/experiments/e/signature").status_code == 403
        assert len(http.post("/api/experiments/e/signature", json={"k": 3}).json()) == 3
        model = reader.get("/api/experiments/e/model").content
        for given in ({"data": {"source": "e"}, "files": matrix}, {"files": matrix | {"source": model}}):
            assert [row["score"] for row in reader.post("/api/predict", **given).json()] == pytest.approx(
                expected
            )
        Path("here.json").write_bytes(model)
        assert "no experiment" in reader.post("/api/predict", data={"source": "here.json"}, files=matrix).text
        assert reader.get("/api/plot", params={"experiments": "e", "kind": "roc"}).status_code == 403
    with steadyrank.open(served.url, token=served.read_token) as reader:
        assert len(reader.experiment("e").signature()) == 3
        with pytest.raises(steadyrank.AccessError, match="is a change"):
            reader.experiment("e").signature(k=2)
