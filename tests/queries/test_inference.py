"""Convergence, outliers and comparisons: their definitions, and by simulation their error rates."""

import itertools
import math

import numpy as np
import pytest

from steadyrank import UsageError
from steadyrank.measures import jackknife
from steadyrank.measures.canberra.curve import mean_distances
from steadyrank.measures.canberra.expected import expected_distance
from steadyrank.measures.canberra.sums import run_sums
from steadyrank.measures.lists import Lists
from steadyrank.measures.outliers import are_outliers
from tests.support import literal, numbered

P, KS = 300, np.array([10, 25, 100, 300])
TRUTH = np.random.default_rng(0).normal(size=P)


def simulated_sums(rng, runs, noise, planted=0):
    orders = [*literal.noisy_lists(rng, runs, P, noise, TRUTH), *(rng.permutation(P) for _ in range(planted))]
    return run_sums(Lists.of(orders, P), KS) / expected_distance(P, KS)


@pytest.mark.parametrize("noise", [0.2, 0.7, 2.0])
def test_intervals_cover_the_truth_nine_times_in_ten(noise):
    rng = np.random.default_rng(1)
    many = Lists.of(literal.noisy_lists(rng, 10_000, P, noise, TRUTH), P)
    truth = mean_distances(many)[KS - 1] / expected_distance(P, KS)
    everyone = np.ones((50, len(KS)), bool)
    _, low, high = np.swapaxes(
        [jackknife.intervals(simulated_sums(rng, 50, noise), everyone) for _ in range(300)], 0, 1
    )
    covered = ((low <= truth) & (truth <= high)).mean(axis=0)
    assert covered.min() >= 0.9, covered


@pytest.mark.parametrize("noise", [0.2, 0.5])
def test_a_planted_random_run_is_flagged_and_clean_ones_are_not(noise):
    rng = np.random.default_rng(2)

    def flags(planted):
        """By experiment, k and run."""
        experiments = [simulated_sums(rng, 50 - planted, noise, planted) / 49 for _ in range(100)]
        return np.array([[are_outliers(distances) for distances in each.T] for each in experiments])

    with_one = flags(planted=1)
    assert with_one[:, :, -1].all()
    alarms = np.concatenate([with_one[:, :, :-1], flags(planted=0)], axis=2).mean(axis=(0, 2))
    assert alarms[0] <= 0.003, alarms  # At k = 10, about 1 clean run in 500 lies as far out.
    assert not alarms[1:].any(), alarms


def test_two_samples_of_one_method_seldom_differ():
    rng = np.random.default_rng(3)
    samples = [simulated_sums(rng, 50, 0.7) for _ in range(2000)]
    for paired in (True, False):
        found = [
            [
                abs(gap) > half
                for gap, half in map(jackknife.difference, one.T, other.T, itertools.repeat(paired))
            ]
            for one, other in zip(samples[::2], samples[1::2], strict=True)
        ]
        assert np.mean(found, axis=0).max() <= 0.07, np.mean(found, axis=0)


@pytest.fixture
def lists():
    return literal.as_names(literal.noisy_lists(np.random.default_rng(4), 30, 60, noise=0.4))


def test_convergence_is_the_stability_of_the_first_runs_by_name(project, lists):
    trial = project.experiment("trial", create=True)
    trial.add_runs(dict(reversed(numbered(lists[:27]).items())))
    table = trial.convergence(k=5, precision=0.02)
    assert table["runs"].tolist() == [*range(2, 26), 27]
    assert table["runs_needed"].isna().tolist() == [True] + [False] * 24
    for row in table.iloc[[1, 9, -1]].itertuples():
        right = literal.stability(lists[: row.runs], 5, 60)
        assert (row.canberra_norm, row.ci_low, row.ci_high) == pytest.approx(
            (right["canberra_norm"], right["ci_low"], right["ci_high"])
        )
        assert row.runs_needed == math.ceil(
            row.runs * ((right["ci_high"] - right["canberra_norm"]) / 0.02) ** 2
        )


def test_outliers_are_their_definition(project, lists):
    lists[6].reverse()
    trial = project.experiment("trial", create=True)
    trial.add_runs(numbered(lists))
    table = trial.outliers(k=12)
    means = np.array([sum(literal.distance(one, other, 12) for other in lists) / 29 for one in lists])
    assert table["mean_distance"].tolist() == pytest.approx(means / literal.expected_distance(60, 12))
    apart = means - np.median(means)
    assert table["z"].tolist() == pytest.approx(apart / (1.4826 * np.median(abs(apart))))
    assert table["run"][table["outlier"]].tolist() == ["run-7"]
    assert trial.outliers(k=9)["outlier"].isna().all()


def test_one_odd_run_among_identical_ones_has_no_z_but_is_flagged(memory, lists):
    trial = memory.experiment("trial", create=True)
    trial.add_runs(numbered([lists[0]] * 9 + [lists[0][::-1]]))
    table = trial.outliers()
    assert table["z"].isna().all()
    assert table["outlier"].tolist() == [False] * 9 + [True]


@pytest.mark.parametrize("paired", [True, False])
def test_compare_is_its_definition(project, said, lists, paired):
    ours, theirs = lists[:7], [order[2:] + order[:2] for order in lists[7:14]]
    project.experiment("ours", create=True).add_runs(numbered(ours))
    project.experiment("theirs", create=True).add_runs(
        {f"{'run' if paired else 'fold'}-{n + 1}": each for n, each in enumerate(theirs)}
    )
    table = project.compare(["ours", "theirs"], k=[4, 37])
    assert table[["k", "experiment"]].to_numpy().tolist() == [
        [4, "ours"],
        [4, "theirs"],
        [37, "ours"],
        [37, "theirs"],
    ]
    assert any(("run by run" if paired else "independent") in each for each in said)

    for row in table[table["experiment"] == "theirs"].itertuples():
        expected = literal.expected_distance(60, row.k)

        def norm(some, k=row.k, expected=expected):
            return literal.mean_distance(some, k) / expected

        def gap(pairs):
            return norm([each[1] for each in pairs]) - norm([each[0] for each in pairs])

        both = list(zip(ours, theirs, strict=True))
        unpaired = math.hypot(literal.half_width(norm, ours), literal.half_width(norm, theirs))
        half = literal.half_width(gap, both) if paired else unpaired
        across = [
            literal.distance(ours[a], theirs[b], row.k)
            for a in range(7)
            for b in range(7)
            if a != b or not paired
        ]
        assert (row.difference, row.difference_low, row.difference_high, row.between) == pytest.approx(
            (gap(both), gap(both) - half, gap(both) + half, np.mean(across) / expected)
        )


def test_compare_says_that_a_short_run_ends_the_pairing(memory, said, lists):
    memory.experiment("whole", create=True).add_runs(numbered(lists[:4]))
    memory.experiment("cut", create=True).add_runs(numbered([*lists[4:7], lists[7][:5]]))
    memory.compare(["whole", "cut"], k=[5, 6])
    assert any("where the same runs reach k" in each for each in said)


def test_compare_warns_of_other_universes_and_training_sizes(memory, said, lists):
    for name, size in (("halves", 19), ("most", 34)):
        trial = memory.experiment(name, create=True)
        trial.add_runs(
            numbered(lists[:3]), samples={f"run-{n}": [f"S{s}" for s in range(size)] for n in (1, 2, 3)}
        )
    trial.configure(universe=100)
    assert memory.compare(["halves", "most"])["k"].max() == 60
    assert any('universes differ ("halves" 60, "most" 100)' in each for each in said)
    assert any('differ in size ("halves" 19, "most" 34)' in each for each in said)
    with pytest.raises(UsageError, match="two or more"):
        memory.compare(["most", "most"])
