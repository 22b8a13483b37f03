import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from steadyrank.measures.quick_order import untied_order

neighbours = st.integers(-40, 40).map(lambda steps: 1 + steps * 2.0**-52)


@given(st.lists(st.floats() | neighbours | neighbours.map(lambda each: -each), max_size=30))
def test_it_is_an_argsort_or_declines_a_tie(numbers):
    keys = np.array(numbers, float)
    expected = np.argsort(keys)[: np.count_nonzero(~np.isnan(keys))]
    found = untied_order(keys)
    if len(set(keys[expected])) < len(expected):
        assert found is None
    else:
        assert found.tolist() == expected.tolist()
