"""A pipeline that is handed its splits."""

import pytest
from pandas.testing import assert_frame_equal

from steadyrank.errors import ConflictError, InputError
from tests.support import data


def welch(matrix, rows):
    """One run of the pipeline."""
    values = data.frame(matrix)[rows["sample"]].T.groupby(rows["class"].to_numpy())
    t = values.mean().diff().iloc[1] / (values.var() / values.count()).sum() ** 0.5
    return t.to_frame("t")


@pytest.mark.slow
def test_a_pipeline_on_the_splits_gets_the_results_of_the_built_in_ranker(project):
    matrix = data.matrix()
    data.store(project, matrix)
    own = data.resampled(project, "own", runs=4, scheme="pairs")
    own.shuffle(9, jobs=1)
    outside = data.resampled(project, ranker="external", runs=4, scheme="pairs")
    assert outside.runs().empty
    for permutation in (None, *range(1, 10)):
        trained = outside.splits(permutation=permutation).query("role == 'train'")
        outside.add_runs(
            {run: welch(matrix, rows) for run, rows in trained.groupby("run")}, permutation=permutation
        )
        assert outside.splits(permutation=permutation)["stored"].all()
    assert len(outside.assess()) == 4
    for result in ("accuracy", "samples", "baseline"):
        assert_frame_equal(getattr(outside, result)(), getattr(own, result)())
    # The built-in ranker has p-values of its own, which are Welch's.
    assert_frame_equal(outside.select(all=True).iloc[:, :-1], own.select(all=True, by="rank").iloc[:, :-1])


@pytest.mark.slow
def test_only_the_runs_that_were_handed_out_are_taken(memory):
    data.store(memory, data.matrix())
    outside = data.resampled(memory, ranker="external", runs=2)
    with pytest.raises(ConflictError, match="run-001 to run-002"):
        outside.add_run("run-003", ["g001"])
    with pytest.raises(ConflictError, match="other samples than its split"):
        outside.add_run("run-001", ["g001"], samples=["s00", "s01"])
    with pytest.raises(ConflictError, match="seed is 0, not 1"):
        data.resampled(memory, ranker="external", seed=1)
    with pytest.raises(InputError, match="permutation=N"):
        outside.shuffle()
    data.resampled(memory, ranker="external", runs=3).add_run("run-003", ["g001"])
    assert outside.splits().groupby("run")["stored"].all().tolist() == [False, False, True]
