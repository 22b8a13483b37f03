import numpy as np
import pytest

from steadyrank.measures.depths import are_signature_depths, common_depth


@pytest.mark.parametrize("odd", [0, 1, 3, 29, 99, 101, 5000])
@pytest.mark.parametrize("depth", [30, 100, 3000])
@pytest.mark.parametrize("runs", [2, 5, 19])
def test_one_odd_run_changes_neither_the_kind_of_lists_nor_k(runs, depth, odd):
    depths = np.array([depth] * runs + [odd])
    assert not are_signature_depths(depths)
    assert common_depth(depths, 50) == min(depth, 50)


@pytest.mark.parametrize("odd", [0, 1, 3, 3000])
def test_nor_does_it_among_signatures(odd):
    depths = np.array([9, 11, 12, 12, 14, 15, 18, odd])
    assert are_signature_depths(depths)
    assert common_depth(depths, 50) == 9


def test_top_tables_that_each_lost_a_row_or_two_are_no_signatures():
    assert not are_signature_depths(np.array([100, 97, 99, 98, 100, 99]))
