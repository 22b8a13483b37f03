import hashlib
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadyrank.analysis.classifiers import predictor
from steadyrank.analysis.rankers.built_in import RANKERS, built_in, check, default_ranker
from steadyrank.errors import InputError, NotFoundError, UsageError
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.spelling import spoken_to
from tests.analysis.peers import ranked, read_counts, training
from tests.support.r import rscript_path  # noqa: F401

KINDS = {"two classes": "classes", "three classes": "classes", "number": "number", "survival": "survival"}
CASES = [(name, kind) for name, each in RANKERS.items() for kind in KINDS if KINDS[kind] in each.outcomes]
IN_PYTHON = [case for case in CASES if not RANKERS[case[0]].r_packages]
IN_R = [pytest.param(*case, marks=pytest.mark.r) for case in CASES if case not in IN_PYTHON]

every_case = pytest.mark.parametrize(("ranker", "kind"), [*IN_PYTHON, *IN_R])
every_case_in_python = pytest.mark.parametrize(("ranker", "kind"), IN_PYTHON)


@pytest.fixture(autouse=True)
def small_forest_and_r_where_needed(monkeypatch, request):
    monkeypatch.setitem(RANKERS["forest"].settings, "trees", 25)
    if request.node.get_closest_marker("r"):
        request.getfixturevalue("rscript_path")


def study(kind="two classes", features=40, samples=30, effect=2.0, seed=0, counts=False):
    """Noise, but for the first three features, which rise with the outcome."""
    rng = np.random.default_rng(seed)
    if KINDS[kind] == "classes":
        level = np.arange(samples) % (2 if kind == "two classes" else 3)
        outcome = Classes("y", ["abc"[each] for each in level])
    else:
        level = rng.permutation(samples) * 2 / samples
        outcome = (
            Number("y", level) if kind == "number" else Survival("y", 9 - level, rng.random(samples) < 0.8)
        )
    if counts:
        values = read_counts(features, samples, seed)
        values[:3] = rng.poisson(30 * np.exp(effect / 2 * level), (3, samples))
    else:
        values = rng.normal(size=(features, samples))
        values[:3] += effect * level
    return values, outcome


def errors(train, rows, outcome, positions, held_out, ks, **options):
    guesses = predictor(outcome, **options)(train.with_held_out(rows, held_out), train.outcome, ks, 0).answers
    return [outcome.error(guess, positions, held_out) for guess in guesses]


def content(run):
    ranking = run.ranking()
    by_place = [ranking.scores, ranking.directions]
    return ranking.features, ranking.depth, [None if each is None else each.tobytes() for each in by_place]


@pytest.mark.parametrize("classes", [2, 3])
def test_t_and_f_match_scipy_with_missing_values(classes):
    values, outcome = study("two classes" if classes == 2 else "three classes", samples=31)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    parts = [values[:, label::classes] for label in range(classes)]
    if classes == 2:
        peer = stats.ttest_ind(parts[1], parts[0], axis=1, equal_var=False, nan_policy="omit")
    else:
        peer = stats.f_oneway(*parts, axis=1, nan_policy="omit")
    run = ranked("t", training(values, outcome))
    assert run.scores == pytest.approx(peer.statistic)
    assert run.rows.tolist() == np.argsort(-np.abs(peer.statistic)).tolist()


def test_f_leaves_out_a_class_in_which_a_feature_has_no_value():
    values, outcome = study("three classes")
    values[0, 1::3] = values[1, 1::3] = values[1, 2::3] = np.nan
    run = ranked("t", training(values, outcome))
    assert run.scores[0] == pytest.approx(stats.f_oneway(values[0, 0::3], values[0, 2::3]).statistic)
    assert run.ranking().features[len(run.rows) :] == ["g0001"]


def test_extreme_counts_a_repeated_sample_once():
    once, twice = (
        ranked("extreme", training(*study(), drawn)) for drawn in (np.r_[:30], np.r_[:30, 0, 0, 1])
    )
    assert twice.scores.tolist() == once.scores.tolist()


RELEASED_LISTS = {
    "t": "c5ecdfaf3a9c",
    "extreme": "5966f95a660f",
    "svm-1rfe": "a20ca1878e80",
    "svm-rfe": "63ef5bf13a75",
    "svm-erfe": "7e0c2d8379bd",
    "trsvm-1rfe": "dca61cb58d68",
}


@pytest.mark.parametrize(
    ("ranker", "digits", "digest"),
    [*((name, 6, digest) for name, digest in RELEASED_LISTS.items()), ("t", 0, "e6bd5be523b3")],
)
def test_a_recipe_of_format_0001_gives_the_lists_that_it_gave(ranker, digits, digest):
    """In whole numbers many statistics are equal but for rounding, so even that must stay as it was."""
    values = np.sin(np.arange(300 * 30.0) ** 2 % 1009).reshape(300, 30).round(digits)
    stored = built_in(ranker)
    run = stored.rank(training(values, Classes("y", list("ab" * 15))), **stored.settings)
    assert hashlib.sha256(" ".join(run.features[run.rows]).encode()).hexdigest()[:12] == digest


@every_case_in_python
def test_planted_features_are_found_and_predict(ranker, kind):
    values, outcome = study(kind, samples=60, effect=5)
    train = training(values, outcome, np.arange(45))
    run = ranked(ranker, train)
    assert run.rows[0] < 3
    assert run.effects is None if kind == "three classes" else run.effects[run.rows[0]] > 0
    ks = [min(3, len(run.rows))]
    assert errors(train, run.rows, outcome, np.arange(45), np.arange(45, 60), ks)[0] <= 0.25


@every_case
def test_held_out_samples_play_no_part_in_the_ranking(ranker, kind):
    """Neither their values, their covariates nor their outcome, down to the last bit of a score."""
    kept, held_out = np.r_[:8, 14:30], np.arange(8, 14)
    for counts in [True] if RANKERS[ranker].needs_counts else [False, True]:
        values, outcome = study(kind, features=80, counts=counts)
        values[5, :10] = 0 if counts else np.nan
        sheet = pd.DataFrame({"age": np.sin(np.arange(30.0)), "batch": list("uuvvv" * 6)})
        before = ranked(ranker, training(values, outcome, kept, counts=counts, sheet=sheet))
        values[:, held_out] = values[::-1, held_out] * 50
        sheet.loc[held_out, ["age", "batch"]] = [1e6, "w"]
        others = outcome.take(np.r_[:8, 9:14, 8, 14:30])
        after = ranked(ranker, training(values, others, kept, counts=counts, sheet=sheet))
        assert content(after) == content(before)
        assert before.rows[:10].min() < 3


@pytest.mark.parametrize("kind", ["two classes", "number", "survival"])
def test_the_error_on_noise_is_at_chance_unless_all_samples_are_ranked_on(kind):
    honest, leaked = [], []
    for seed in range(40):
        values, outcome = study(kind, features=300, samples=40, effect=0, seed=seed)
        ranker, halves = default_ranker(outcome), (np.arange(28), np.arange(28, 40))
        train = training(values, outcome, halves[0])
        for found, seen in ((honest, train), (leaked, training(values, outcome))):
            found += errors(train, ranked(ranker, seen).rows, outcome, *halves, [5])
    assert np.mean(honest) > outcome.chance() - 0.05
    assert np.mean(leaked) < 0.7 * outcome.chance()


def test_a_class_that_was_sequenced_deeper_is_not_found():
    counts, outcome = read_counts(2000, 20, level=5), Classes("y", list("ab" * 10))
    counts[:, ::2] = np.random.default_rng(0).binomial(counts[:, ::2].astype(int), 0.5)
    t = ranked("limma", training(counts, outcome, counts=True)).scores
    assert abs(np.nanmean(t)) < 0.1
    assert np.nanstd(t) == pytest.approx(1, abs=0.15)


def test_held_out_counts_take_the_scale_of_the_training_samples():
    counts, outcome = study(features=200, counts=True)
    counts[:, 29] = 3 * counts[:, 0]
    train = training(counts, outcome, np.arange(20), counts=True)
    scaled = train.with_held_out(np.arange(200), [28, 29])
    assert scaled[:, :20] == pytest.approx(train.standardised)
    assert scaled[:, -1] == pytest.approx(scaled[:, 0], abs=0.15)
    assert train.with_held_out(np.arange(200), [29])[:, -1].tolist() == scaled[:, -1].tolist()
    assert train.given.tolist() == counts[:, :20].tolist()


@pytest.mark.parametrize("kind", ["two classes", "number"])
def test_predictions_are_those_of_a_scikit_learn_pipeline(kind):
    values, outcome = study(kind, samples=60, effect=0.8)
    values[:5, ::4] = np.nan
    drawn, ks = np.sort(np.random.default_rng(0).integers(0, 40, 40)), [1, 2, 10, 40]
    train = training(values, outcome, drawn)
    predict = predictor(outcome, None if kind == "number" else "svm", C=1)
    guesses = predict(train.with_held_out(np.arange(40), np.arange(40, 60)), train.outcome, ks, 0).answers
    for k, guess in zip(ks, guesses, strict=True):
        model, known = (
            (Ridge(k), outcome.values) if kind == "number" else (SVC(kernel="linear"), outcome.codes)
        )
        peer = make_pipeline(StandardScaler(), SimpleImputer(), model).fit(values[:k, drawn].T, known[drawn])
        assert guess == pytest.approx(peer.predict(values[:k, 40:].T), abs=1e-3)


def test_survival_takes_no_classifier():
    with pytest.raises(UsageError, match="ridge Cox"):
        predictor(study("survival")[1], SVC())


def test_the_lasso_of_a_number_is_scikit_learns():
    train = training(*study("number", features=300))
    peer = Lasso(1 / 30, tol=1e-12, max_iter=100_000).fit(train.standardised.T, train.target[:, 0])
    run = ranked("lasso", train)
    assert sorted(run.rows) == np.flatnonzero(peer.coef_).tolist()
    assert np.nan_to_num(run.scores) == pytest.approx(peer.coef_, abs=1e-5)


def test_a_lasso_may_choose_nothing():
    ranking = ranked("lasso", training(*study()), C=1e-4).ranking()
    assert (ranking.depth, len(ranking.features)) == (0, 40)


@every_case_in_python
def test_the_order_of_the_file_plays_no_part(ranker, kind):
    values, outcome = study(kind)
    one = ranked(ranker, training(values, outcome))
    other = ranked(ranker, training(values[::-1], outcome, names=one.features[::-1]))
    assert one.ranking().features == other.ranking().features


@pytest.mark.parametrize(("ranker", "kind"), [case for case in IN_PYTHON if case[1] != "three classes"])
def test_neither_of_two_equal_features_is_favoured(ranker, kind):
    values, outcome = study(kind, features=11, effect=4)
    values[1:3] = np.random.default_rng(1).normal(size=(2, 30))
    values[10] = values[0]
    runs = [ranked(ranker, training(values, outcome, run=f"run-{seed}", seed=seed)) for seed in range(20)]
    winners = Counter(run.rows[0] for run in runs)
    assert min(winners[0], winners[10]) >= 4


@every_case_in_python
def test_constant_and_empty_features_are_unranked(ranker, kind):
    values, outcome = study(kind)
    values[10], values[11], values[12], values[12, :3] = 0.1, np.nan, 0.7, np.nan
    assert {10, 11, 12}.isdisjoint(ranked(ranker, training(values, outcome)).rows)
    with pytest.raises(InputError, match="No feature varies"):
        ranked(ranker, training(values[10:13], outcome))


def test_features_that_are_mostly_empty_do_not_spoil_the_prior():
    counts, outcome = study(features=200, counts=True)
    padded = np.vstack([counts + 1, np.zeros((500, 30))])
    alone, among = (ranked("limma", training(each, outcome, counts=True)) for each in (counts + 1, padded))
    assert among.scores[:200] == pytest.approx(alone.scores)
    assert len(among.rows) == 200


@pytest.mark.parametrize("kind", ["two classes", "number", "survival"])
def test_a_covariate_takes_its_own_effect_away(kind):
    values, outcome = study(kind, samples=200, effect=0)
    batch = training(values, outcome).target[:, 0] + np.random.default_rng(1).normal(0, 0.5, 200)
    values[7] += 3 * batch
    sheet = pd.DataFrame({"dose": batch, "twice": 2 * batch, "site": "one"})
    plain, adjusted = (
        ranked(default_ranker(outcome), training(values, outcome, sheet=each)) for each in (None, sheet)
    )
    assert plain.scores[7] > 5
    assert abs(adjusted.scores[7]) < 2.5


def test_a_covariate_level_without_events_leaves_the_others_test():
    values, outcome = study("survival")
    outcome = replace(outcome, event=outcome.event & (np.arange(30) >= 5))
    sheet = pd.DataFrame({"site": ["quiet"] * 5 + ["other"] * 25})
    without = ranked("cox", training(values, outcome, np.arange(5, 30)))
    assert ranked("cox", training(values, outcome, sheet=sheet)).scores == pytest.approx(without.scores)


def test_a_model_that_tests_nothing_gives_an_empty_list_that_says_why():
    values, outcome = study()
    run = ranked("limma", training(values, outcome, sheet=pd.DataFrame({"batch": list("uv" * 15)})))
    assert len(run.rows) == 0
    assert "the covariates determine the outcome" in run.ranked_by
    assert "as many terms" in ranked("limma", training(values, outcome, np.arange(2))).ranked_by


def test_the_sheet_has_the_runs_own_outcome():
    values, outcome = study(samples=4)
    sheet = pd.DataFrame({"y": list("zzzz"), "age": [1, 2, 3, 4]})
    train = pickle.loads(pickle.dumps(training(values, outcome, np.array([1, 1, 2]), sheet=sheet)))
    assert train.sheet.to_dict("list") == {"y": ["b", "b", "a"], "age": [2, 2, 3]}
    assert list(train.sheet.index) == ["s001", "s001", "s002"]


@pytest.mark.parametrize(
    ("ranker", "kind", "covariates", "message"),
    [
        (
            "t",
            "number",
            [],
            'takes classes, and the outcome "y" is a number.\nUse --ranker limma, "lasso" or',
        ),
        (
            "forest",
            "survival",
            [],
            'takes classes or a number, .* is survival.\nUse --ranker cox or "lasso".',
        ),
        ("deseq2", "two classes", [], "needs read counts.* --values counts"),
        ("forest", "two classes", ["age"], 'numeric covariate, such as "age".\nUse --ranker limma.'),
    ],
)
def test_a_ranker_that_does_not_suit_is_refused_with_those_that_do(ranker, kind, covariates, message):
    outcome = study(kind)[1]
    check(default_ranker(outcome), outcome, False, covariates)
    with spoken_to("shell"), pytest.raises(InputError, match=message):
        check(ranker, outcome, False, covariates)


def test_a_mistyped_ranker_is_named():
    with pytest.raises(NotFoundError, match='Closest: "svm-rfe"'):
        built_in("svmrfe")
