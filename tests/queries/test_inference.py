"""Convergence, outliers and comparisons: their definitions, and by simulation their error rates."""

import itertools
import math

import numpy as np
import pandas as pd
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


@pytest.mark.slow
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


@pytest.mark.slow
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
@pytest.mark.slow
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
        tops = [(set(ours[a][: row.k]), set(theirs[b][: row.k]), a == b) for a in range(7) for b in range(7)]
        assert row.shared == pytest.approx(
            np.mean([len(a & b) for a, b, twin in tops if not (twin and paired)])
        )
    own = [len(set(a[:4]) & set(b[:4])) for a, b in itertools.combinations(ours, 2)]
    assert table["shared"][0] == pytest.approx(np.mean(own))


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


def test_namesakes_on_other_samples_are_not_paired(memory, said, lists):
    def add(name, runs, cohort):
        samples = {run: [f"{cohort}{number}", f"{cohort}x"] for number, run in enumerate(runs)}
        memory.experiment(name, create=True).add_runs(runs, samples=samples)

    add("first", numbered(lists[:7]), "A")
    add("namesakes", numbered(lists[7:14]), "B")
    add("renamed", {f"fold-{number}": each for number, each in enumerate(lists[7:14])}, "B")
    add("twins", numbered(lists[7:14]), "A")
    table = memory.compare(["first", "namesakes", "renamed", "twins"], k=9).set_index("experiment")
    assert table.loc["namesakes"].tolist() == pytest.approx(table.loc["renamed"].tolist())
    assert table["difference_high"]["twins"] != pytest.approx(table["difference_high"]["renamed"])
    assert any('"namesakes" and "first" have the same run names but different' in each for each in said)


def test_compare_gives_no_difference_across_universes(memory, lists):
    for name, universe in (("small", 60), ("large", 6000)):
        trial = memory.experiment(name, create=True)
        trial.add_runs(numbered(each[:20] for each in lists))
        trial.configure(universe=universe)
    table = memory.compare(["small", "large"], k=10)
    assert table.loc[1, "difference":"between"].isna().all()
    assert table["shared"][1] == pytest.approx(table["shared"][0])


@pytest.mark.parametrize("depth", [10, 60])
def test_compare_says_when_the_names_do_not_meet(memory, said, lists, depth):
    for name in ("probes", "symbols"):
        trial = memory.experiment(name, create=True)
        trial.add_runs(numbered([name + feature for feature in each[:depth]] for each in lists))
        trial.configure(universe=60)
    row = memory.compare(["probes", "symbols"], k=10).iloc[1]
    assert row[["between", "shared"]].isna().all()
    assert np.isnan(row["difference"]) == (depth == 60)
    assert any('names of "symbols" and "probes" do not meet' in each for each in said)


def test_nothing_is_claimed_from_a_minority_of_runs(memory, said, lists):
    memory.experiment("whole", create=True).add_runs(numbered(lists[:9]))
    short = memory.experiment("short", create=True)
    short.add_runs(numbered([*lists[:3], lists[3][::-1], *(each[:12] for each in lists[4:9])]))
    short.configure(universe=60)
    table = memory.compare(["whole", "short"], k=[12, 13]).query("experiment == 'short'")
    assert table.loc[:, "difference":"shared"].notna().sum(axis=1).tolist() == [5, 0]
    assert short.outliers(k=12)["outlier"].sum() == 1
    assert short.outliers(k=13)["outlier"].isna().all()


def test_one_odd_run_or_an_empty_experiment_moves_no_default(memory, lists):
    for name in ("clean", "odd"):
        memory.experiment(name, create=True).add_runs(numbered(lists))
    memory.experiment("odd").add_runs({"stub": lists[0][:3]})
    memory.experiment("odd").configure(universe=60)
    memory.experiment("empty", create=True)
    assert memory.compare(["clean", "odd", "empty"])["k"].max() == 60


def signed_runs(runs, effect, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=200) * effect
    tables = (pd.DataFrame({"t": truth + rng.normal(size=200)}).rename("g{}".format) for _ in range(runs))
    return {f"run-{number}": table for number, table in enumerate(tables, start=1)}


@pytest.mark.parametrize("runs", [3, 12])
def test_a_run_with_every_sign_reversed_is_flagged(memory, said, runs):
    tables = signed_runs(runs, effect=4)
    tables["run-2"] *= -1
    trial = memory.experiment("trial", create=True)
    trial.add_runs(tables)
    table = trial.outliers(k=20)
    assert table["same_direction"].tolist() == [1, 0] + [1] * (runs - 2)
    assert table["run"][table["outlier"]].tolist() == ["run-2"]
    assert any('"run-2": the effects go against' in each for each in said)


def test_signs_of_noise_flag_nothing_and_two_camps_are_named_as_such(memory, said):
    noise, camps = (memory.experiment(name, create=True) for name in ("noise", "camps"))
    noise.add_runs(signed_runs(30, effect=0))
    assert not noise.outliers(k=10)["outlier"].any()
    camps.add_runs({run: t * (-1) ** n for n, (run, t) in enumerate(signed_runs(6, effect=4).items())})
    assert not camps.outliers(k=20)["outlier"].any()
    assert sum("two halves with opposite effects" in each for each in said) == 1
