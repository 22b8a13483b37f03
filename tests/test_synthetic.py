import numpy as np
import pytest

from steadyrank import synthetic
from steadyrank.errors import UsageError


def test_moments_are_those_of_the_definition():
    matrix, classes = synthetic.make(30, 100, samples=2000)
    assert classes.value_counts().to_dict() == {"1": 1000, "-1": 1000}
    signs = classes[matrix.columns].astype(int).to_numpy()
    residuals, noise = matrix.to_numpy()[:30] - signs, matrix.to_numpy()[30:]
    # E[σ²] is 0.37 for U(0.1, 1) and 1/3 for U(0, 1); the variance of U(−2, 2) is 4/3.
    assert (residuals.mean(), residuals.var()) == pytest.approx((0, 0.37), abs=0.01)
    assert (noise.mean(), noise.var(), np.mean(noise * signs)) == pytest.approx((0, 5 / 3, 0), abs=0.02)


def test_the_seed_decides():
    one, again, other = (synthetic.make(2, 5, seed=seed)[0] for seed in (1, 1, 2))
    assert one.equals(again)
    assert not one.equals(other)


def test_more_informative_features_than_features_are_refused():
    with pytest.raises(UsageError, match="f100/10"):
        synthetic.make(100, 10)
