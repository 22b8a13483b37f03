import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

from steadyrank.measures import correlation

pytestmark = pytest.mark.filterwarnings("error")


def found(values, threshold=0.8):
    return [each.tolist() for each in correlation.components(np.array(values, float), threshold)]


@pytest.mark.parametrize("missing", [0, 0.02, 0.3])
@pytest.mark.parametrize("threshold", [0.7, 0.8])
def test_components_match_pandas_and_scipy(missing, threshold, monkeypatch):
    monkeypatch.setattr(correlation, "_TILE", 37)
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(25, 40))[rng.integers(25, size=200)]
    values = factors * rng.choice([-2, -1, 0, 1, 2], (200, 1)) + rng.normal(1e6, 0.7, (200, 40))
    values[rng.random(values.shape) < missing] = np.nan
    r = pd.DataFrame(values.T).corr(min_periods=20).to_numpy()
    _, labels = connected_components(abs(r) > threshold)
    wanted = [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]
    assert len(wanted) > 10
    assert found(values, threshold) == sorted(wanted, key=lambda rows: (-len(rows), rows))


def test_constant_and_empty_features_join_nothing():
    rising = np.arange(7)
    assert found([[0.1] * 7, [0.1] * 7, [np.nan] * 7, rising, -rising, [0] * 7]) == [[3, 4]]
    assert found([[0.1] * 7, [0.1] * 7]) == []


def test_features_that_are_constant_where_both_are_known_join_nothing():
    assert found([[0.1] * 7 + [9, np.nan], [0.7] * 7 + [np.nan, 3]]) == []


def test_a_feature_with_few_values_does_not_chain_modules():
    one, other = np.random.default_rng(1).normal(size=(2, 30))
    sparse = np.where(np.arange(30) < 2, one, np.nan)
    assert found([one, 2 * one, sparse, other, 2 * other]) == [[0, 1], [3, 4]]


def test_infinite_values_are_missing_and_scale_is_no_matter():
    rising = np.arange(8.0)
    assert found([rising * 1e300, rising * 1e-300, [-np.inf, *rising[1:]]]) == [[0, 1, 2]]


def test_r_must_pass_the_threshold():
    pair = [[1, 2, 3, 4], [1, 3, 2, 4]]
    assert found(pair, 0.8) == []
    assert found(pair, 0.7999) == [[0, 1]]


def test_memory_does_not_grow_with_the_pairs():
    values = np.random.default_rng(2).normal(size=(8000, 1)) * np.arange(10)
    found(values[:2])
    tracemalloc.start()
    try:
        assert found(values) == [list(range(8000))]
        assert tracemalloc.get_traced_memory()[1] < 40e6  # The matrix would take 512 MB.
    finally:
        tracemalloc.stop()
