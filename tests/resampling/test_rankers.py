from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from steadyrank.errors import InputError, NotFoundError, UsageError
from steadyrank.resampling.designs import Design
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.rankers import built_in
from tests.resampling import data

every_ranker = pytest.mark.parametrize("ranker", built_in.RANKERS)


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setitem(built_in.RANKERS["forest"].settings, "trees", 25)


def by_name(ranking):
    return [score for _, score in sorted(zip(ranking.features, ranking.scores, strict=True))]


@pytest.mark.parametrize("classes", [2, 3])
def test_t_and_f_match_scipy_with_missing_values(classes):
    matrix = data.matrix(classes=classes, samples=31)
    matrix.values[np.random.default_rng(0).random(matrix.values.shape) < 0.1] = np.nan
    parts = [matrix.values[:, label::classes] for label in range(classes)]
    if classes == 2:
        peer = stats.ttest_ind(parts[1], parts[0], axis=1, equal_var=False, nan_policy="omit")
    else:
        peer = stats.f_oneway(*parts, axis=1, nan_policy="omit")
    ranking = built_in.by_t(data.training(matrix))
    assert by_name(ranking) == pytest.approx(peer.statistic)
    assert ranking.features == [matrix.features[row] for row in np.argsort(-np.abs(peer.statistic))]


def test_f_leaves_out_a_class_in_which_a_feature_has_no_value():
    matrix = data.matrix(classes=3)
    matrix.values[0, 1::3] = matrix.values[1, 1::3] = matrix.values[1, 2::3] = np.nan
    ranking = built_in.by_t(data.training(matrix))
    peer = stats.f_oneway(matrix.values[0, 0::3], matrix.values[0, 2::3])
    assert ranking.scores[ranking.features.index("g000")] == pytest.approx(peer.statistic)
    assert ranking.features[ranking.depth :] == ["g001"]


def test_extreme_counts_a_repeated_sample_once():
    once = data.training(data.matrix())
    columns = np.r_[:30, 0, 0, 1]
    twice = replace(
        once, samples=once.samples[columns], values=once.values[:, columns], labels=once.labels[columns]
    )
    assert by_name(built_in.by_extreme(twice)) == by_name(built_in.by_extreme(once))


@every_ranker
@pytest.mark.parametrize("classes", [2, 3])
def test_planted_features_are_found(ranker, classes):
    (run,) = data.runs(data.matrix(classes=classes, samples=45, effect=5), ranker)
    assert run.features[0] in {"g000", "g001", "g002"}
    assert run.annotation.errors[min(3, run.depth)] <= 0.25
    assert run.directions is None if classes > 2 else run.directions[0] == 1


@every_ranker
def test_held_out_samples_play_no_part_in_the_ranking(ranker):
    matrix = data.matrix()
    matrix.values[5, :10] = np.nan
    (before,) = data.runs(matrix, ranker)
    matrix.values[:, np.isin(matrix.samples, before.annotation.tested)] *= -50
    (after,) = data.runs(matrix, ranker)
    assert data.content(after)[:4] == data.content(before)[:4]
    assert after.annotation.errors != before.annotation.errors


@every_ranker
def test_the_error_on_noise_is_at_chance(ranker):
    errors = [
        run.annotation.errors[5]
        for seed in range(12)
        for run in data.runs(
            data.matrix(features=300, samples=30, effect=0, seed=seed), ranker, 3, Design("cv", folds=3)
        )
    ]
    assert np.mean(errors) == pytest.approx(0.5, abs=0.1)


def test_ranking_on_all_samples_would_fail_that_test():
    errors = []
    for seed in range(12):
        noise = data.matrix(features=300, samples=30, effect=0, seed=seed)
        leaked = built_in.by_t(data.training(noise)).features
        runs = data.runs(noise, lambda X, y, leaked=leaked: leaked, 3, Design("cv", folds=3))
        errors += [run.annotation.errors[5] for run in runs]
    assert np.mean(errors) < 0.3


def test_errors_are_those_of_a_scikit_learn_pipeline():
    matrix = data.matrix(samples=60, effect=0.8)
    (run,) = data.runs(matrix, "t", design=Design("bootstrap"), C=1)
    columns = [
        [matrix.samples.index(each) for each in side]
        for side in (run.annotation.samples, run.annotation.tested)
    ]
    (train, test), (known, truth) = (
        [each.T[side] for side in columns] for each in (matrix.values, np.array(matrix.classes))
    )
    assert list(run.annotation.errors) == [*range(1, 26), 30, 40]
    for k, error in run.annotation.errors.items():
        top = [matrix.features.index(name) for name in run.features[:k]]
        peer = make_pipeline(StandardScaler(), SVC(kernel="linear", C=1)).fit(train[:, top], known)
        wrong = peer.predict(test[:, top]) != truth
        assert run.annotation.missed[k] == tuple(np.array(run.annotation.tested)[wrong])
        assert error == wrong.mean()


def test_a_missing_value_becomes_the_training_mean():
    matrix = data.matrix()
    matrix.values[:5, ::4] = np.nan
    training, other = data.training(matrix), matrix.values[:, :8] + 1
    peer = make_pipeline(StandardScaler(), SimpleImputer()).fit(matrix.values.T)
    assert training.standardise(other) == pytest.approx(peer.transform(other.T).T)


@every_ranker
def test_the_order_of_the_file_plays_no_part(ranker):
    matrix = data.matrix()
    flipped = type(matrix)(
        matrix.features[::-1], matrix.samples[::-1], matrix.values[::-1, ::-1], matrix.classes[::-1]
    )
    (one,), (other,) = data.runs(matrix, ranker), data.runs(flipped, ranker)
    assert (one.features, one.annotation) == (other.features, other.annotation)


@every_ranker
def test_neither_of_two_equal_features_is_favoured(ranker):
    matrix = data.matrix(features=8, effect=0)
    matrix.values[:2] = matrix.values[0] + 4 * (np.arange(30) % 2)
    winners = Counter(run.features[0] for run in data.runs(matrix, ranker, 20))
    assert min(winners["g000"], winners["g001"]) >= 4


@every_ranker
def test_constant_and_empty_features_are_unranked(ranker):
    matrix = data.matrix()
    matrix.values[10], matrix.values[11] = 0.1, np.nan
    (run,) = data.runs(matrix, ranker)
    assert {"g010", "g011"} <= set(run.features[run.depth :])


def test_a_lasso_may_choose_nothing():
    (run,) = data.runs(data.matrix(), "lasso", C=1e-4)
    assert (run.depth, len(run.features), run.annotation.errors) == (0, 40, {})


def test_an_infinite_value_is_named():
    matrix = data.matrix()
    matrix.values[4, 7] = -np.inf
    with pytest.raises(InputError, match='"g004" is -inf in sample "s07"'):
        data.runs(matrix, "t")


def test_bad_methods_are_refused():
    with pytest.raises(NotFoundError, match='Closest: "svm-rfe"'):
        Method.of("svmrfe")
    for ranker, options in [
        ("t", {"C": 0}),
        ("t", {"best": "low"}),
        (SVC, {}),
        (3, {}),
        ("t", {"classifier": "knn"}),
    ]:
        with pytest.raises(UsageError):
            Method.of(ranker, **options)
