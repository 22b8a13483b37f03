import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import steadyrank
from steadyrank import ConflictError, InputError, NotFoundError, UsageError
from steadyrank.analysis.signature.clinical import Clinical
from steadyrank.analysis.signature.fitting import Fitter, Run
from steadyrank.analysis.signature.locking import cross_validation
from steadyrank.figures.findings import findings
from steadyrank.figures.methods import methods
from steadyrank.figures.results import Results
from steadyrank.model.sheet import Sheet
from steadyrank.store.snapshot import Snapshot
from tests.support import data


def made(project, matrix=None, **options):
    data.store(project, data.matrix(samples=40) if matrix is None else matrix)
    return data.resampled(project, **{"ranker": "limma", "runs": 2} | options)


def results(experiment):
    return Results(Snapshot(experiment.client.store, experiment.name))


def answer(experiment):
    return next(each.answer for each in findings(results(experiment)) if each.asks == "Does it predict?")


def measure(table, model="features", name="auc"):
    return table.set_index(["model", "measure"]).loc[model, name]


def renamed(matrix):
    return replace(matrix, samples=[f"new-{name}" for name in matrix.samples])


def by_difference(X, y):
    return (X[y == "b"].mean() - X[y == "a"].mean()).abs() + 1


@pytest.mark.slow
def test_a_signature_is_locked_kept_and_given_again(project):
    experiment = made(project)
    before, first = experiment.ranks(), experiment.signature()
    experiment.mark("first")
    assert set(first["feature"]) <= {"g000", "g001", "g002"}
    assert experiment.signature(k=7, model="seven.json")["feature"].size == 7
    assert experiment.signature()["feature"].size == 7
    assert experiment.history()["change"].tolist().count("signature") == 2
    pd.testing.assert_frame_equal(experiment.signature(as_of="first"), first)
    pd.testing.assert_frame_equal(experiment.ranks(), before)
    values = data.frame(data.matrix(seed=1))
    pd.testing.assert_frame_equal(experiment.predict(values), steadyrank.predict("seven.json", values))
    experiment.revert("first")
    pd.testing.assert_frame_equal(experiment.signature(), first)
    assert project.db_check()["ok"].all()


@pytest.mark.parametrize("kind", ["classes", "three classes", "number"])
def test_the_locked_model_is_scikit_learns_on_all_samples(memory, kind):
    matrix = data.matrix(samples=45, classes=3) if kind == "three classes" else data.of_kind(kind)
    experiment, values, new = made(memory, matrix), data.frame(matrix), data.frame(data.matrix(seed=5))
    terms = experiment.signature(k=5)
    panel, y = terms["feature"][:5], next(iter(matrix.outcome.columns().values()))
    model = Ridge(5) if kind == "number" else LogisticRegression(C=1 / 5, solver="newton-cg", tol=1e-12)
    peer, scores = make_pipeline(StandardScaler(), model).fit(values.T[panel], y), experiment.predict(new)
    assert terms["weight"].tolist() == pytest.approx(model.coef_.ravel(), abs=1e-5)
    assert terms["scale"][:5].tolist() == pytest.approx(peer[0].scale_)
    expected = (peer.predict if kind == "number" else peer.decision_function)(new.T[panel])
    if kind == "three classes":
        expected = expected[np.arange(30), scores["prediction"].map("abc".index)]
        assert scores.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * 30)
    assert scores["score"].tolist() == pytest.approx(expected, abs=1e-4)


def test_an_experiments_own_runs_serve_and_give_its_consensus_and_auc(memory):
    experiment = made(memory, data.matrix(samples=60, effect=0.8), runs=20, folds=5)
    terms, top = experiment.signature(k=5), experiment.consensus(k=5).head(5)
    assert terms[["feature", "frequency"]].equals(top[["feature", "frequency"]])
    values, ranks, aucs = data.frame(data.matrix(samples=60, effect=0.8)).T, experiment.ranks(), []
    for run, rows in experiment.splits().groupby("run"):
        (_, test), (_, train) = rows.groupby("role")
        chosen = values[ranks["feature"][(ranks["run"] == run) & (ranks["rank"] <= 5)]]
        peer = make_pipeline(StandardScaler(), LogisticRegression(C=1 / 5, tol=1e-9))
        scores = peer.fit(chosen.loc[train["sample"]], train["class"]).decision_function(
            chosen.loc[test["sample"]]
        )
        aucs.append(roc_auc_score(test["class"], scores))
    assert experiment.accuracy(k=5)["auc"].item() == pytest.approx(np.mean(aucs))
    assert measure(experiment.performance())["estimate"] == pytest.approx(np.mean(aucs), abs=0.015)


@pytest.mark.parametrize("kind", ["classes", "number", "survival"])
def test_nothing_is_locked_on_noise_unless_k_asks(memory, kind, said):
    experiment = made(memory, data.of_kind(kind, effect=0), ranker=None)
    assert experiment.signature().empty
    assert answer(experiment).startswith("No, not beyond what chance allows.")
    with pytest.raises(InputError, match="has no locked model"):
        experiment.signature(model="none.json")
    assert len(experiment.signature(k=3)) == 3
    assert any("is locked. It is not shown to do better than chance." in each for each in said)
    assert experiment.signature(k="auto").empty


@pytest.mark.slow
def test_choosing_the_size_does_not_flatter_noise(memory):
    found = []
    for seed in range(12):
        data.store(memory, data.matrix(features=200, samples=40, effect=0, seed=seed), replace=True)
        experiment = data.resampled(memory, f"e{seed}", runs=1)
        experiment.signature()
        found.append(measure(experiment.performance()))
    assert np.mean([each["estimate"] for each in found]) == pytest.approx(0.5, abs=0.08)
    assert sum(each["ci_low"] > 0.5 for each in found) <= 1


@pytest.mark.parametrize("values", ["measured", "counts", "intensities", "relative"])
def test_a_held_out_sample_plays_no_part_in_another_ones_score(values):
    """Not in the ranking, the reference, the scaling or the fit, by its values, its class or its age."""

    def scores(matrix):
        study, clinical = data.study(matrix, "limma"), Clinical(("age",), {})
        fitter = Fitter(
            study.measurements, matrix.outcome, clinical, clinical.values(matrix.sheet, 30), [1, 5]
        )
        return fitter.held_out(Run(split, study.ranked((matrix.outcome, split)).rows[:5]))

    matrix = data.matrix(age=range(30))
    matrix = replace(matrix, values=np.rint(2 ** (matrix.values + 7)), kind=values)
    split = cross_validation(data.cohort(matrix), 0)[0]
    others, changed, classes, ages = (
        split.test[1:],
        matrix.values.copy(),
        np.array(matrix.classes),
        np.arange(30),
    )
    changed[:, others], classes[others], ages[others] = 50 * changed[::-1, others], "a", 900
    before = scores(matrix)
    after = scores(replace(data.relabelled(matrix, classes), values=changed, sheet=Sheet.of({"age": ages})))
    for model in ("features", "clinical", "both"):
        assert after[model][..., 0].tolist() == before[model][..., 0].tolist()
        assert after[model][..., 1].tolist() != before[model][..., 1].tolist()


def test_a_rare_class_is_predicted_though_the_error_does_not_show_it(memory, said):
    matrix = data.relabelled(data.matrix(samples=60, effect=0), ["control"] * 50 + ["ill"] * 10)
    matrix.values[:3, 50:] += 2
    experiment = made(memory, matrix, runs=10)
    row = experiment.accuracy(k=40).iloc[0]
    assert row["ci_low"] < row["error"] == pytest.approx(row["chance"], abs=0.02)
    assert any("Go by auc" in each for each in said)
    experiment.signature()
    assert answer(experiment).startswith("Yes.")
    assert measure(experiment.performance(), name="sensitivity")["estimate"] > 0.7


@pytest.mark.parametrize(
    ("own", "verdict"), [(0, "No, not beyond er:"), (2, "Yes, and the features add to er.")]
)
def test_with_a_covariate_the_features_must_add_to_it(memory, own, verdict):
    marker = (np.arange(100) % 2) ^ (np.arange(100) % 10 > 7)
    matrix = data.matrix(samples=100, effect=own, er=np.array(["neg", "pos"])[marker])
    matrix.values[5:15] += 3 * marker
    experiment = made(memory, matrix, ranker="t", covariates="er", runs=4)
    assert not answer(experiment).startswith("Yes")
    terms, table = experiment.signature(), experiment.performance()
    assert answer(experiment).startswith(verdict)
    assert measure(table)["ci_low"] > 0.5
    assert measure(table, "clinical")["estimate"] == pytest.approx(0.8, abs=0.02)
    both, clinical, gain = (measure(table, each)["estimate"] for each in ("both", "clinical", "gain"))
    assert gain == pytest.approx(both - clinical)
    assert "er=pos" not in terms["feature"].tolist()
    assert experiment.signature(clinical="er")["feature"].iloc[-1] == "er=pos"


def test_samples_that_lack_a_clinical_column_are_left_out(memory, said):
    ages = [None, None, *range(20, 58)]
    experiment = made(memory, data.matrix(samples=40, age=ages, note=[f"n{each}" for each in range(40)]))
    assert experiment.signature(clinical="age")["centre"].iloc[-1] == np.mean(ages[2:])
    assert 'Left out of the signature, as they lack "age": 2 samples.' in said
    for column, kind, words in [
        ("class", InputError, "is the outcome"),
        ("agee", NotFoundError, 'Closest: "age"'),
        ("note", InputError, "too many categories"),
    ]:
        with pytest.raises(kind, match=words):
            experiment.signature(clinical=column)
    assert "age" not in experiment.signature(clinical="")["feature"].tolist()


def test_it_goes_out_of_date_with_a_clinical_column_and_stays_so_in_an_export(memory):
    matrix = data.matrix(samples=40, age=range(40))
    experiment = made(memory, matrix)
    experiment.signature(clinical="age")
    experiment.mark("then")
    data.store(memory, replace(matrix, sheet=Sheet.of({"age": range(40, 0, -1)})), replace=True)
    memory.export("e", "e.db")
    with steadyrank.open("e.db") as exported:
        for each in (experiment, exported.experiment("e")):
            with pytest.raises(ConflictError, match=r"signature of .* is out of date"):
                each.performance()
            with pytest.raises(ConflictError, match="out of date"):
                each.predict(data.frame(matrix))
            assert len(each.performance(as_of="then")) == 13
    assert answer(experiment).startswith("Not known. The signature")
    assert experiment.signature()["centre"].iloc[-1] == 20.5


@pytest.mark.slow
def test_held_out_scores_go_with_the_data_and_the_model_stays(local, tmp_path):
    experiment = made(local, renamed(data.matrix(samples=40)))
    terms, table = experiment.signature(), experiment.performance()
    local.export("e", "with.db", with_data=True)
    local.export("e", "without.db")
    local.dataset("data").delete(force=True)
    local.db_backup("deleted.db")
    with steadyrank.open("with.db") as whole:
        assert whole.plot("e", "roc").content.startswith(b"\x89PNG")
    for name in ("without.db", "deleted.db"):
        assert b"new-s0" not in (tmp_path / name).read_bytes()
        with steadyrank.open(name) as other:
            assert other.db_check()["ok"].all()
            assert other.experiment("e").signature().equals(terms)
            assert other.experiment("e").performance().equals(table)
            with pytest.raises(InputError, match="lost its samples' scores"):
                other.plot("e", "roc")
    local.import_experiments("without.db", prefix="back-")
    assert local.experiment("back-e").performance().equals(table)


def test_your_own_ranker_is_given_again(memory):
    experiment = made(memory, ranker=by_difference)
    with pytest.raises(UsageError, match=r"signature\(ranker=\.\.\.\)"):
        experiment.signature()
    with pytest.raises(ConflictError, match="another list"):
        experiment.signature(ranker=lambda X, y: 1 / by_difference(X, y) + 1, jobs=1)
    assert set(experiment.signature(3, ranker=by_difference, jobs=1)["feature"]) == {"g000", "g001", "g002"}
    assert len(experiment.runs()) == 2


def outside(project, matrix, size):
    data.store(project, matrix)
    experiment, values, rng = (
        project.experiment("e", create=True),
        data.frame(matrix).T,
        np.random.default_rng(0),
    )
    for run in range(12):
        trained = rng.permutation(matrix.samples)[:size].tolist()
        classes = pd.Series(matrix.classes, matrix.samples)[trained]
        top = by_difference(values.loc[trained], classes).nlargest(4 + run % 3).index.tolist()
        experiment.add_run(f"r{run}", top, samples=trained)
    experiment.configure(dataset="data")
    return experiment


def test_outside_runs_serve_as_they_are_and_on_halves_give_a_lower_bound(memory):
    experiment = outside(memory, data.matrix(samples=40), 20)
    assert set(experiment.signature()["feature"]) <= {"g000", "g001", "g002"}
    assert "a lower bound, as the runs trained on only 50% of the samples" in answer(experiment)
    with pytest.raises(InputError, match="Most runs rank no more than 5 features"):
        experiment.signature(k=10)
    experiment.exclude("r0")
    experiment.signature()
    assert experiment.history()["change"].tolist().count("signature") == 2


def test_outside_runs_that_split_a_patient_are_refused(memory):
    experiment = outside(memory, data.matrix(samples=40, patient=[f"p{at % 20}" for at in range(40)]), 30)
    with pytest.raises(InputError, match='some samples of one "patient"'):
        experiment.signature()


def test_assess_never_averages_the_errors_of_two_models(memory):
    experiment = outside(memory, data.matrix(samples=40, effect=0.7), 30)
    experiment.assess(classifier="svm")
    by_svm = experiment.accuracy()
    experiment.add_run("late", ["g001"], samples=data.matrix().samples)
    assert experiment.assess()["run"].tolist() == ["late"]
    assert {each.classifier for each in results(experiment).snapshot.annotations()} == {"svm"}
    assert len(experiment.assess(classifier="logistic")) == 13
    assert not experiment.accuracy()["auc"][1:].equals(by_svm["auc"][1:])


def test_a_recipe_keeps_its_classifier(memory):
    experiment = made(memory, classifier="svm")
    experiment.resample(runs=4)
    assert json.loads(experiment.recipe().set_index("setting")["value"]["classifier"]) == "svm"
    with pytest.raises(ConflictError, match='classifier is "svm", not "logistic"'):
        experiment.resample(classifier="logistic")
    with pytest.raises(UsageError, match="is logistic, svm"):
        experiment.resample(classifier="forest")


def test_the_locked_model_is_tested_as_it_is_on_a_cohort_of_another_mix(memory):
    experiment = made(memory)
    experiment.signature(k=3)
    other = renamed(data.relabelled(data.matrix(samples=50, effect=0, seed=3), ["a"] * 8 + ["b"] * 42))
    other.values[:3, 8:] += 2
    data.store(memory, other, "other")
    table, scores, truth = (
        experiment.performance("other"),
        experiment.predict(data.frame(other)),
        other.outcome.codes,
    )
    assert table.set_index("measure")["estimate"].to_dict() == pytest.approx(
        {
            "auc": roc_auc_score(truth, scores["score"]),
            "brier": np.mean((scores["probability"] - truth) ** 2),
            "sensitivity": np.mean(scores["prediction"][8:] == "b"),
            "specificity": np.mean(scores["prediction"][:8] == "a"),
        }
    )
    row = experiment.assess(on="other", k=3).iloc[0]
    assert row["error"] > row["chance"] and 0.8 < row["auc_low"] < row["auc"]
    with pytest.raises(InputError, match="share 40 samples"):
        experiment.performance("data")


@pytest.mark.parametrize(
    ("samples", "options", "has_one"),
    [(20, {}, True), (19, {}, False), (40, {"interaction": "time=post"}, False)],
)
def test_a_study_makes_one_where_each_class_has_ten(memory, samples, options, has_one):
    data.store(memory, data.matrix(samples=samples, time=(["pre", "pre", "post", "post"] * 10)[:samples]))
    memory.study("data", runs=2, permutations=1, jobs=1, **options)
    assert ("signature" in memory.experiment("data").history()["change"].tolist()) == has_one


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "ranker", "plots", "words"),
    [
        ("classes", "lasso", ["roc", "calibration"], "a Brier score of"),
        ("number", "limma", ["calibration"], "an R² of"),
        ("survival", "lasso", ["survival"], "a Harrell's C of"),
    ],
)
def test_plots_and_the_methods_suit_the_outcome(memory, kind, ranker, plots, words):
    experiment = made(memory, data.of_kind(kind, samples=100), ranker=ranker)
    assert experiment.signature()["weight"][0] > 0
    for plot in ("roc", "calibration", "survival"):
        if plot in plots:
            assert b"held-out" in experiment.plot(plot, format="svg").content
        else:
            with pytest.raises(InputError, match=f'kind="{plots[0]}"'):
                experiment.plot(plot)
    paragraphs, references = methods([results(experiment)], [], False, "")
    assert all(each in paragraphs[1] for each in (words, "10 rounds of stratified 5-fold", "TRIPOD", "g00"))
    assert any(each.startswith("Tsamardinos") for each in references)
    assert b"The locked model" in experiment.report().content
