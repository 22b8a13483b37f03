from itertools import permutations

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score, roc_curve

from steadyrank.measures.average_error import average_error, wilson
from steadyrank.measures.models import losses, ridge
from steadyrank.measures.prediction import calibration, curves
from steadyrank.measures.prediction.concordance import Draws, auc, harrell


def correlated(samples, features, classes):
    rng, codes = np.random.default_rng(0), np.arange(samples) % (classes + 1) % classes
    values = rng.normal(size=(samples, features)) + rng.normal(size=(samples, 1)) + codes[:, None] / 2
    return values - values.mean(axis=0), codes


@pytest.mark.parametrize("classes", [2, 3, None], ids=["logistic", "multinomial", "squared"])
@pytest.mark.parametrize("trained", [30, 110], ids=["written out", "both ways"])
@pytest.mark.parametrize("shared", [0, 2])
def test_ridge_models_are_scikit_learns(classes, trained, shared):
    values, codes = correlated(trained + 10, 1600 + shared, classes or 4)
    clinical, top, y, ks = values[:, :shared], values[:, shared:], codes[:trained], [1, 7, 300, 1600]
    loss = {
        2: losses.Logistic(1.0 * y),
        3: losses.Multinomial(np.eye(4)[y].T[:3]),
        None: losses.Squared(1.0 * y),
    }
    fits = ridge.fit(top.T, trained, ks, loss[classes], clinical.T if shared else None, 1e-7)
    for k, scores in zip(ks, fits.held_out, strict=True):
        both = np.hstack([top[:, :k] / np.sqrt(k), clinical])
        peer = LogisticRegression(solver="newton-cg", tol=1e-12) if classes else Ridge(1)
        peer.fit(both[:trained], y)
        expected = (peer.decision_function if classes else peer.predict)(both[trained:])
        assert scores.T.squeeze() == pytest.approx(expected, abs=2e-5)


def test_a_model_with_no_features_gives_the_share_of_the_class():
    fits = ridge.fit(np.zeros((0, 6)), 5, [1, 5], losses.Logistic(np.array([1.0, 0, 0, 0, 0])), None, 1e-7)
    assert fits.held_out.ravel() == pytest.approx([np.log(1 / 4)] * 2)


def test_the_auc_is_scikit_learns_with_ties_and_several_classes():
    rng = np.random.default_rng(1)
    codes, scores = rng.integers(0, 3, 70), rng.integers(0, 6, (1, 3, 70)).astype(float)
    each = [roc_auc_score(codes == code, scores[0, code]) for code in range(3)]
    assert auc(scores, codes).item() == pytest.approx(np.mean(each))
    assert auc(scores[:, 1:2], 1 * (codes == 1)).item() == pytest.approx(each[1])
    ours, theirs = (
        curves.roc(scores[0, 1], codes == 1),
        roc_curve(codes == 1, scores[0, 1], drop_intermediate=False),
    )
    np.testing.assert_allclose(ours, theirs[:2])


@pytest.mark.parametrize("seed", range(5))
def test_harrells_c_counts_the_weighted_pairs_of_each_run(seed):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(0, 6, 20).astype(float), rng.random(20) < 0.6
    sample = np.concatenate([rng.permutation(20)[:size] for size in (9, 1, 14)])
    run, weights, risks = (
        np.repeat([0, 1, 2], [9, 1, 14]),
        rng.integers(0, 3, (20, 3)),
        rng.integers(0, 5, (2, 24)),
    )
    won, pairs = np.zeros((2, 3)), np.zeros(3)
    for one, other in permutations(range(24), 2):
        i, j = sample[one], sample[other]
        if (
            run[one] == run[other]
            and event[i]
            and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
        ):
            pairs += weights[i] * weights[j]
            won += np.outer(np.sign(risks[:, one] - risks[:, other]) + 1, weights[i] * weights[j]) / 2
    assert harrell(1.0 * risks, time, event, Draws(run, sample, 1.0 * weights)) == pytest.approx(won / pairs)


def test_calibration_is_platts_and_never_turns_the_scores_round():
    rng = np.random.default_rng(2)
    codes = 1 * (np.arange(50) < 12)
    scores, targets = rng.normal(size=50) + 9 * codes, np.where(codes, 13 / 14, 1 / 40)

    def loss(numbers):
        odds = numbers[0] + numbers[1] * scores
        return np.sum(np.logaddexp(0, odds) - targets * odds)

    (intercept,), slope = calibration.fitted(scores[None], codes, np.ones((1, 50)))
    assert [*intercept, *slope] == pytest.approx(optimize.minimize(loss, [0, 0]).x, abs=1e-4)
    (intercept,), slope = calibration.fitted(-scores[None], codes, np.ones((1, 50)))
    assert (special.expit(intercept[0]), slope[0]) == pytest.approx((targets.mean(), 0))


def test_kaplan_meier_and_wilson_are_scipys():
    rng = np.random.default_rng(3)
    time, event = rng.integers(1, 12, 40).astype(float), rng.random(40) < 0.6
    times, shares = curves.kaplan_meier(time, event)
    assert shares == pytest.approx(
        stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf.evaluate(times)
    )
    assert wilson(7 / 20, 20) == pytest.approx(tuple(stats.binomtest(7, 20).proportion_ci(method="wilson")))


def test_runs_that_agree_on_an_error_do_not_make_it_certain():
    half = 1.959964 * np.sqrt(0.189 * 0.811 / 189)
    found = average_error(np.full(50, 0.189), 151, 38, is_share=True)
    assert found == pytest.approx((0.189, 0.189 - half, 0.189 + half))
