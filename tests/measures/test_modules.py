import itertools

import numpy as np
import pytest
from scipy.stats import betabinom

from steadyrank.measures import modules
from steadyrank.measures.canberra import panels
from steadyrank.measures.lists import Lists
from tests.support import VALUES


def mean_distance(orders, k):
    """The literal top-k Canberra distance of complete lists, averaged over pairs."""
    ranks = np.minimum(np.argsort(orders, axis=1) + 1, k + 1)
    return np.mean([np.sum(abs(r - s) / (r + s)) for r, s in itertools.combinations(ranks, 2)])


def reordered(orders, sets, features):
    lists = modules.reorder(Lists.of(orders, features), modules.groups(list(map(np.array, sets)), features))
    return [lists[run].tolist() for run in range(len(lists))]


def literal_expected(sizes, p, k):
    """Sum E[c(min(X, L), min(X′, L))] over the i-th best positions X of every group."""
    x = np.arange(1, p + 1)
    cut = np.minimum(x, k + 1)
    distance = abs(cut[:, None] - cut) / (cut[:, None] + cut)
    total = (p - sum(sizes)) * distance.mean()
    for m in sizes:
        i = np.arange(1, m + 1)[:, None]
        chances = betabinom.pmf(x - i, p - m, i, m - i + 1)
        total += np.sum(chances @ distance * chances)
    return total


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_the_features_in_exactly_the_same_sets(seed):
    rng = np.random.default_rng(seed)
    sets = [rng.integers(40, size=rng.integers(25)) for _ in range(rng.integers(6))]
    found = modules.groups(sets, 40).numbers
    homes = [tuple(index for index, each in enumerate(sets) if feature in each) for feature in range(40)]
    shared = list(dict.fromkeys(home for home in homes if home and homes.count(home) > 1))
    assert found.tolist() == [shared.index(home) if home in shared else -1 for home in homes]
    assert modules.groups([each[::-1] for each in sets[::-1]], 40).numbers.tolist() == found.tolist()


def test_numbers_that_would_reach_past_an_array_are_refused():
    with pytest.raises(ValueError, match="outside"):
        modules.groups([np.array([0, 3])], 3)
    with pytest.raises(ValueError, match="groups for only 2"):
        modules.reorder(Lists.of([[2]], 3), modules.groups([], 2))
    with pytest.raises(ValueError, match="do not fit"):
        modules.expected(np.array([4]), 3, np.array([1]))


def test_reference_values():
    orders = [[int(name[1:]) - 1 for name in each] for each in VALUES["complete_lists"]["lists"]]
    sets = [[int(name[1:]) - 1 for name in each] for each in VALUES["modules"]["modules"]]
    for row in VALUES["modules"]["stability"]:
        assert mean_distance(reordered(orders, sets, 12), row["k"]) == pytest.approx(
            row["canberra"], rel=1e-12
        )
        baseline = modules.expected(np.array([3, 2]), 12, np.array([row["k"]]))
        assert baseline == pytest.approx([row["canberra_expected"]], rel=1e-12)


def test_the_first_members_get_the_positions_of_a_short_list():
    assert reordered([[4, 0, 3], [], [3], [5, 2]], [[1, 3, 4], [2, 5]], 6) == [[1, 0, 3], [], [1], [2, 5]]
    assert reordered([[1, 0]], [], 2) == [[1, 0]]
    assert reordered([], [[0, 1]], 2) == []


def test_reordering_can_raise_a_distance():
    assert mean_distance(reordered([[0, 1, 2], [2, 1, 0]], [[0, 1]], 3), 3) == pytest.approx(31 / 30)


def test_shuffling_inside_modules_changes_nothing():
    rng = np.random.default_rng(1)
    sets = np.split(rng.permutation(200)[:120], [50, 90, 93])
    orders = np.array([rng.permutation(200) for _ in range(9)])
    shuffled = orders.copy()
    for order, members in itertools.product(shuffled, sets):
        order[np.isin(order, members)] = rng.permutation(members)
    assert (shuffled != orders).any()
    assert reordered(shuffled, sets, 200) == reordered(orders, sets, 200)
    cut = modules.reorder(Lists.of(shuffled, 200).top(17), modules.groups(sets, 200))
    assert [cut[run].tolist() for run in range(9)] == [each[:17] for each in reordered(orders, sets, 200)]


def test_expected_is_the_mean_over_every_pair_of_lists():
    every = reordered(list(itertools.permutations(range(5))), [[0, 3], [1, 2]], 5)
    ks = np.arange(1, 6)
    literal = [mean_distance(every, k) * 119 / 120 for k in ks]  # A list also meets itself.
    assert modules.expected(np.array([2, 2]), 5, ks) == pytest.approx(literal, rel=1e-12)


@pytest.mark.parametrize(
    ("sizes", "p"),
    [
        ([], 1),
        ([2], 3),
        ([5, 5, 20], 33),
        ([60, 2], 83),
        ([2, 2, 3, 7, 30, 150], 700),
        ([350, 350], 700),
        ([650], 700),
        ([699], 700),
    ],
)
@pytest.mark.slow
def test_expected_matches_the_sum_over_order_statistics(sizes, p):
    ks = np.unique(np.minimum([1, 2, 32, 33, 47, 100, 351, 600, 699, 700], p))
    found = modules.expected(np.array(sizes), p, ks)
    literal = np.array([literal_expected(sizes, p, k) for k in ks])
    assert found == pytest.approx(literal, rel=1e-7)
    assert found[ks <= 32] == pytest.approx(literal[ks <= 32], rel=1e-10)


def test_expected_without_groups_is_the_plain_value():
    for row in VALUES["expected_distance"]["values"]:
        assert modules.expected(np.array([]), row["p"], np.array([row["k"]])) == pytest.approx(
            [row["value"]], rel=1e-8
        )


def test_expected_does_not_depend_on_the_other_ks_asked_for():
    sizes = np.array([900, 40, 2])
    every = modules.expected(sizes, 5000, np.arange(1, 5001))
    assert modules.expected(sizes, 5000, np.array([300, 7])).tolist() == every[[299, 6]].tolist()
    assert modules.expected(sizes, 5000, np.array([], int)).size == 0


def test_one_group_of_everything_leaves_no_distance():
    assert modules.expected(np.array([500]), 500, np.array([1, 77, 500])).tolist() == [0, 0, 0]


def test_random_lists_score_about_one_with_large_modules():
    rng = np.random.default_rng(2)
    sizes = np.array([9000, 5000, 2500, 300])
    sets = np.split(np.arange(20_000), np.cumsum(sizes))[:-1]
    orders = np.array(reordered([rng.permutation(20_000) for _ in range(30)], sets, 20_000))
    ks = np.array([500, 20_000])
    scores = [mean_distance(orders, k) for k in ks] / modules.expected(sizes, 20_000, ks)
    assert scores == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("length", [1, 16, 17, *range(48, 66), 1000, 850_000])
def test_panels_sum_a_smooth_function(length):
    nodes, weights = panels.summation(length)
    assert weights @ (1 / (nodes + 1)) == pytest.approx(np.sum(1 / np.arange(1, length + 1)), rel=1e-9)
