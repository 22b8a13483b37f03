import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadyrank import InputError
from tests.support import VALUES, numbered

COMPLETE = VALUES["complete_lists"]
AVERAGES = {"mean": statistics.mean, "median": statistics.median, "geometric": statistics.geometric_mean}


def test_borda_and_rra_have_the_reference_values(project, said):
    trial = project.experiment("trial", create=True)
    trial.add_runs(numbered(COMPLETE["lists"]))
    right = pd.DataFrame(COMPLETE["consensus_k5"])
    pd.testing.assert_frame_equal(trial.consensus(k=5)[right.columns], right, check_dtype=False)

    with pytest.raises(InputError, match=r"configure.*universe"):
        trial.consensus(k=5, method="rra")
    trial.configure(universe=12)
    rra = trial.consensus(k=5, method="rra")
    assert dict(zip(rra["feature"], rra["score"], strict=True)) == pytest.approx(COMPLETE["rra_k5"])
    assert rra["feature"].tolist()[:4] == ["g01", "g02", "g03", "g05"]
    assert any("is not a p-value" in each for each in said)

    trial.configure(universe=1200)
    assert trial.consensus(k=5, method="rra")["score"][0] < rra["score"][0] / 1000


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from("abcdef"), unique=True), min_size=1, max_size=6), st.integers(1, 7))
@pytest.mark.slow
def test_every_column_is_its_definition(memory, said, lists, k):
    trial = memory.experiment("trial", create=True)
    trial.add_runs(numbered(lists))
    ranks = {
        feature: [order.index(feature) + 1 for order in lists if feature in order] for feature in "abcdef"
    }
    tops = {feature: [rank for rank in each if rank <= k] for feature, each in ranks.items()}
    votes = {feature: (-len(top), statistics.mean(top), feature) for feature, top in tops.items() if top}

    table = trial.consensus(k=k)
    assert table["feature"].tolist() == sorted(votes, key=votes.get)
    assert table["rank"].tolist() == list(range(1, len(votes) + 1))
    assert table["score"].is_monotonic_decreasing
    for row in table.itertuples():
        assert (-row.extraction, row.position) == pytest.approx(votes[row.feature][:2])
        assert row.frequency == row.extraction / len(lists)
        assert (row.best, row.worst) == (min(ranks[row.feature]), max(ranks[row.feature]))

    for method, average in AVERAGES.items():
        scores = {each: average(tops[each] + [k + 1] * (len(lists) - len(tops[each]))) for each in votes}
        table = trial.consensus(k=k, method=method)
        assert table["feature"].tolist() == sorted(
            votes, key=lambda each: (round(scores[each], 9), votes[each])
        )
        assert table["score"].tolist() == pytest.approx([scores[each] for each in table["feature"]])
    trial.delete()


def test_share_up_counts_the_extractions_that_have_a_direction(project):
    trial = project.experiment("trial", create=True)

    def limma(*t):
        return pd.DataFrame({"t": t, "P.Value": 1 / (1 + np.abs(t))}, index=["a", "b", "c"])

    trial.add_runs({"1": limma(9, -5, 1), "2": limma(-9, -5, 1), "3": limma(9, 1, 5), "4": ["d", "a"]})
    shares = trial.consensus(k=2).set_index("feature")["share_up"].to_dict()
    assert shares == pytest.approx({"a": 2 / 3, "b": 0, "c": 1, "d": np.nan}, nan_ok=True)
