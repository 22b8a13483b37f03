import itertools

import numpy as np
import pytest

from steadyrank.measures.canberra.few_runs import mean_distances_at
from steadyrank.measures.lists import Lists


@pytest.mark.parametrize(("runs", "depth"), [(2, 300), (7, 300), (7, 200), (7, 40)])
def test_it_is_the_mean_over_pairs_of_the_definition(runs, depth):
    random, ks = np.random.default_rng(0), np.array([1, 2, 17, depth - 1, depth])
    ranks = np.array([random.permutation(300) + 1 for _ in range(runs)])
    literal = [
        np.mean(
            [np.sum(abs(a - b) / (a + b)) for a, b in itertools.combinations(np.minimum(ranks, k + 1), 2)]
        )
        for k in ks
    ]
    lists = Lists.of(np.argsort(ranks)[:, :depth].tolist(), 300)
    assert mean_distances_at(lists, ks) == pytest.approx(literal, rel=1e-11)
