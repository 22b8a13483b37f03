"""`select` against its literal definition, and each case in which it must refuse or warn."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sqlalchemy import select, update

import steadyrank
from steadyrank import ConflictError, InputError, StoreError, UsageError
from steadyrank.manage.tokens import token_create
from steadyrank.queries.cache.real_scores import RealScores
from steadyrank.queries.evidence import obstacle
from steadyrank.store import cached_arrays, tables
from steadyrank.store.snapshot import Snapshot
from tests.support import DATA, numbered, selection

NAMES = [f"g{number:03d}" for number in range(60)]


def filled(project, labellings, name="trial", universe=None):
    trial = project.experiment(name, create=True)
    for permutation, runs in enumerate(labellings):
        trial.add_runs(runs if isinstance(runs, dict) else numbered(runs), permutation=permutation or None)
    if universe:
        trial.configure(universe=universe)
    return trial


def pipeline(effect=2.5, shuffles=9, pairs=2, seed=0):
    """Tables of t: the real labelling's, then each shuffle's."""
    rng = np.random.default_rng(seed)
    values, labels = selection.small_cohort(seed, effect)
    every = [labels, *(rng.permutation(labels) for _ in range(shuffles))]
    return [selection.t_tables(rng, values, each, pairs) for each in every]


def as_lists(labellings, lengths=None):
    rng = np.random.default_rng(1)

    def order(table):
        return (
            table["t"].abs().sort_values(ascending=False).index.tolist()[: lengths and rng.integers(*lengths)]
        )

    return [[order(table) for table in runs.values()] for runs in labellings]


def assert_literal(table, scores, features=NAMES):
    table = table.set_index("feature")
    right = pd.Series(map(float, selection.q_values(scores)[: len(features)]), features)
    assert table["q_value"].to_dict() == right[table.index].to_dict()
    own, null = dict(zip(features, scores[0], strict=False)), [t for row in scores[1:] for t in row]
    assert [own[name] for name in table.index] == sorted(own[name] for name in table.index)
    false = [(1 + sum(t <= own[name] for t in null)) / (len(scores) - 1) for name in table.index]
    assert table["expected_false"].tolist() == pytest.approx(np.minimum(table["rank"], false))


@pytest.mark.slow
def test_whole_lists_from_outside_give_the_definition(project):
    labellings = pipeline()
    trial, lists = filled(project, labellings), as_lists(labellings)
    every, means = trial.select(all=True), selection.mean_ranks(lists, NAMES, 60)
    assert_literal(every, means)
    assert every.set_index("feature")["mean_rank"][NAMES].tolist() == list(map(float, means[0]))

    sizes = [(-sum(table["t"].abs() for table in runs.values()) / 4).tolist() for runs in labellings]
    assert_literal(trial.select(all=True, by="statistic"), sizes)

    chosen = trial.select()
    assert sorted(chosen["feature"]) == NAMES[:8]
    assert chosen["feature"].tolist() == every["feature"][every["selected"]].tolist()
    assert chosen["frequency"].tolist() == [
        np.mean([name in run[:8] for run in lists[0]]) for name in chosen["feature"]
    ]
    assert (chosen["share_up"] == 1).all()
    assert trial.select(k=10)["selected"].tolist() == [True] * 8 + [False] * 2


def test_lists_of_any_lengths_are_cut_at_the_median_depth(memory):
    lists = as_lists(pipeline(), lengths=(0, 20))
    trial = filled(memory, lists)
    with pytest.raises(InputError, match="number of features"):
        trial.select()
    trial.configure(universe=75)
    assert_literal(trial.select(all=True), selection.mean_ranks(lists, NAMES, 75))


@pytest.mark.slow
@pytest.mark.parametrize(("ranker", "by"), [("t", "statistic"), ("t", "rank"), ("lasso", "rank")])
def test_own_shuffles_give_what_the_same_runs_give_from_outside(memory, ranker, by):
    values, labels = selection.small_cohort(0, 2.5)
    own = selection.studied(memory, "own", values, labels, ranker, runs=4, shuffles=3)
    labellings = []
    for permutation in range(4):
        splits = own.splits(permutation=permutation or None)
        classes = splits.groupby("sample")["class"].first().to_numpy() == "case"
        samples = sorted(set(splits["sample"]))
        again = selection.studied(
            memory, f"e{permutation}", values, classes.astype(int), ranker, 4, 0, samples=samples
        )
        ranks = again.ranks().dropna(subset="rank").set_index("feature")
        column = "t" if ranker == "t" else "coef"
        labellings.append(
            {run: rows[["score"]].set_axis([column], axis=1) for run, rows in ranks.groupby("run")}
        )
    outside = filled(memory, labellings, universe=NAMES)
    ours = own.select(0.3, all=True, by=by)
    assert_frame_equal(ours.loc[:, :"share_up"], outside.select(0.3, all=True, by=by))
    assert_frame_equal(own.baseline(), outside.baseline())
    assert set(ours["higher_in"][:4]) == {"case"}


@pytest.mark.slow
def test_it_keeps_up_with_runs_and_shuffles_and_remembers(local):
    labellings = pipeline(shuffles=10, pairs=4)
    spare = pipeline(seed=1)[0]["run-1"]
    trial = filled(local, labellings[:10])
    past = []

    def check():
        for by in ("rank", "statistic"):
            past.append((int(trial.history()["version"].max()), by, trial.select(all=True, by=by)))
        assert local.db_check()["ok"].all()

    check()
    trial.add_runs({"run-9": spare})
    check()
    trial.add_runs({"run-1": spare * 2}, replace=True)
    trial.exclude("run-2")
    check()
    trial.add_runs(labellings[10], permutation=10)
    trial.add_runs({"run-3": spare}, permutation=4, replace=True)
    trial.exclude(permutation=2)
    check()

    labellings[0] |= {"run-9": spare, "run-1": spare * 2}
    labellings[4]["run-3"] = spare
    del labellings[0]["run-2"], labellings[2]
    assert_literal(past[-2][2], selection.mean_ranks(as_lists(labellings), NAMES, 60))
    for version, by, table in past:
        assert_frame_equal(trial.select(all=True, by=by, as_of=version), table)


def test_one_more_run_is_all_that_is_read(memory, monkeypatch):
    labellings = pipeline()
    trial = filled(memory, labellings)
    trial.select(by="statistic")
    trial.add_runs({"run-5": labellings[0]["run-1"] * 2})
    read, by_place = [], Snapshot.by_place
    monkeypatch.setattr(
        Snapshot,
        "by_place",
        lambda self, part, ids, top=None: read.append(len(ids)) or by_place(self, part, ids, top),
    )
    monkeypatch.setattr("steadyrank.store.experiment.shuffle_rows._arrays", None)
    trial.select(by="statistic")
    assert set(read) == {1}


def test_db_check_finds_wrong_totals(memory):
    filled(memory, pipeline()).select()
    snapshot = Snapshot(memory.client.store, "trial")
    arrays = RealScores("rank").of(snapshot)
    key = RealScores("rank").key(snapshot)
    cached_arrays.save(snapshot.store, key, snapshot.version, arrays | {"ranks": arrays["ranks"] + 1})
    assert not memory.db_check()["ok"].all()


def test_a_damaged_shuffle_is_named_and_mended(memory):
    own = selection.studied(memory, "own", *selection.small_cohort(0, 2.5))
    with memory.client.store.write() as connection:
        row = connection.execute(select(tables.shuffle_blobs)).first()
        flipped = row.content[:-1] + bytes([row.content[-1] ^ 1])
        connection.execute(update(tables.shuffle_blobs).filter_by(digest=row.digest), {"content": flipped})
    with pytest.raises(StoreError, match=r"shuffle \d is damaged"):
        own.select(by="statistic")
    assert not memory.db_check()["ok"].all()
    own.shuffle(9, jobs=1)
    assert set(own.select(by="statistic")["feature"]) >= set(NAMES[:8])


def test_shuffled_runs_count_in_nothing_else(memory):
    labellings = as_lists(pipeline(), lengths=(5, 15))
    plain, both = filled(memory, labellings[:1], "plain", 60), filled(memory, labellings, "both", 60)
    for query in ("stability", "consensus", "ranks"):
        assert_frame_equal(getattr(plain, query)(), getattr(both, query)())
    assert both.summary()[["runs", "features"]].equals(plain.summary()[["runs", "features"]])


def kind(project, name="trial", **options):
    found = obstacle(Snapshot(project.client.store, name), **options)
    return found and found.kind


def test_without_enough_shuffles_it_says_how_many_and_never_that_nothing_is_found(memory):
    own = selection.studied(memory, "trial", *selection.small_cohort(0, 2.5), "extreme", shuffles=0)
    with pytest.raises(InputError, match=r'no shuffles(.|\n)*experiment\("trial"\).shuffle\(\)'):
        own.select()
    assert kind(memory) == "no shuffles"
    own.shuffle(9, jobs=1)
    with pytest.raises(InputError, match=r"0.05 takes at least 19 shuffles(.|\n)*permutations=19"):
        own.select(fdr=0.05)
    assert (kind(memory, fdr=0.05), kind(memory)) == ("too few shuffles", None)


def test_too_few_real_runs_are_refused_and_more_are_not(memory):
    trial = filled(memory, pipeline(pairs=4))
    trial.exclude("run-1")
    assert kind(memory) is None
    trial.exclude("run-2")
    with pytest.raises(InputError, match="6 runs that count, and a shuffle has 8"):
        trial.select()


def test_a_shuffle_counts_once_it_is_uploaded_and_a_copy_never_does(memory, said):
    *labellings, late = pipeline(shuffles=10)
    trial = filled(memory, labellings)
    before = trial.select(all=True)
    trial.add_runs(dict(list(late.items())[:3]), permutation=10)
    trial.add_runs(labellings[1], permutation=11)
    assert_frame_equal(trial.select(all=True), before)
    assert trial.shuffles()["status"].tolist() == ["counts"] * 9 + ["incomplete", "copy"]
    assert any("fewer runs than the median shuffle: 1 shuffle (number 10)" in each for each in said)
    assert trial.add_runs(late, permutation=10)["status"].tolist() == ["skipped"] * 3 + ["added"]
    assert not trial.select(all=True).equals(before)
    with pytest.raises(ConflictError, match="already in shuffle 10"):
        trial.add_runs(labellings[2], permutation=10)


def test_lists_cut_by_significance_are_refused(memory):
    real, *shuffled = as_lists(pipeline())
    trial = filled(
        memory, [[run[:9] for run in real], *([runs[0][:2], [], [], []] for runs in shuffled)], universe=60
    )
    with pytest.raises(InputError, match="Store whole lists"):
        trial.select()


def test_noise_selects_nothing_and_says_so(memory, said):
    table = filled(memory, pipeline(effect=0)).select()
    assert table.empty
    assert table.columns.tolist()[:4] == ["rank", "feature", "selected", "q_value"]
    assert any(each.startswith("No feature is selected") for each in said)


@pytest.mark.parametrize(
    ("columns", "carries"),
    [
        (["P.Value", "t"], True),
        (["F"], True),
        (["P.Value", "logFC"], False),
        (["P.Value"], False),
        (["coef"], False),
        (["importance"], False),
    ],
)
@pytest.mark.slow
def test_only_a_test_statistic_will_do(memory, columns, carries):
    def written(table):
        t = table["t"]
        every = {
            "t": t,
            "P.Value": 2 * stats.t.sf(t.abs(), 10),
            "F": t**2,
            "logFC": t / 3,
            "coef": t,
            "importance": t.abs(),
        }
        return pd.DataFrame(every)[columns]

    filled(memory, [{run: written(table) for run, table in runs.items()} for runs in pipeline(pairs=1)])
    assert kind(memory, by="statistic") == (None if carries else "no statistic")


def test_large_training_sets_and_signatures_come_with_their_caveats(memory, said):
    selection.store_cohort(memory, "data", *selection.small_cohort(0, 2.5))
    most = memory.experiment("most", create=True)
    most.resample("data", "lasso", 6, jobs=1)
    most.shuffle(9, jobs=1)
    most.select()
    assert any("finds little" in each and 'scheme="pairs"' in each for each in said)
    assert any("no evidence against it" in each for each in said)
    with pytest.raises(InputError, match="carries no test statistic"):
        most.select(by="statistic")
    with pytest.raises(ConflictError, match="makes the runs"):
        most.add_runs(pipeline(shuffles=0)[0], permutation=10)


@pytest.mark.parametrize("anew", [False, True])
@pytest.mark.slow
def test_an_outcome_that_was_shuffled_for_each_run_is_noticed(memory, said, anew):
    labellings = pipeline(pairs=5)
    if anew:
        every = [runs["run-1"] for runs in pipeline(shuffles=90, pairs=1)[1:]]
        labellings[1:] = [
            {f"run-{run}": every[10 * number + run] for run in range(10)} for number in range(9)
        ]
    filled(memory, labellings).select()
    assert any("shuffled anew" in each for each in said) == anew


def test_shuffles_of_replaced_data_are_never_used(memory, said):
    values, labels = selection.small_cohort(0, 2.5)
    own = selection.studied(memory, "own", values, labels)
    selection.store_cohort(memory, "own", values, np.roll(labels, 1), replace=True)
    with pytest.raises(ConflictError, match="resample"):
        own.select()
    assert own.baseline().empty
    own.resample("own", "t", 6, scheme="pairs", jobs=1, replace=True)
    assert kind(memory, "own") == "no shuffles"


def test_stabsel_is_its_definition(memory):
    own = selection.studied(memory, "own", *selection.small_cohort(0, 1.5), runs=10, shuffles=0)
    votes = own.consensus(k=6).set_index("feature")["frequency"]
    table = own.select(method="stabsel", k=6, cutoff=0.7)
    assert sorted(table["feature"]) == sorted(votes.index[votes >= 0.7]) != []
    assert table["expected_false"].tolist() == pytest.approx([36 / (60 * 0.4)] * len(table))
    assert table["q_value"].isna().all()
    assert len(own.select(method="stabsel", k=6, all=True)) == 60
    paired = own.select(method="stabsel", k=6, cutoff=0.7, assumption="unimodal")
    assert paired["expected_false"][0] == pytest.approx(36 / 60 / (2 * (0.4 - 0.1)))
    own.exclude("run-001")
    with pytest.raises(InputError, match="pair up"):
        own.select(method="stabsel", k=6, assumption="r-concave")
    with pytest.raises(UsageError, match=r"above 0\.5"):
        own.select(method="stabsel", k=6, cutoff=0.5)
    with pytest.raises(steadyrank.UsageError, match="gives no false discovery rate"):
        own.select(method="stabsel", k=6, fdr=0.1)


def test_stabsel_refuses_runs_for_which_its_bound_does_not_hold(memory, golub):
    with pytest.raises(InputError, match=r"at most half of the samples.*31 of 38"):
        golub.experiment("golub").select(method="stabsel", k=50)
    with pytest.raises(InputError, match="not recorded"):
        filled(memory, pipeline(shuffles=0)).select(method="stabsel", k=5)


def test_shuffles_of_the_first_format_serve_baseline_until_they_are_filled_in(tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress((DATA / "stores" / "0001.db.gz").read_bytes()))
    with steadyrank.open(tmp_path / "old.db") as project:
        project.db_upgrade()
        welch = project.experiment("welch")
        before = welch.baseline()
        assert before["p_value"].notna().any()
        with pytest.raises(InputError, match=r"earlier release(.|\n)*shuffle\("):
            welch.select(0.4)
        welch.shuffle(2, jobs=1)
        assert welch.shuffles()["status"].tolist() == ["counts"] * 2
        assert len(welch.select(0.4, k=3)) == 3
        assert_frame_equal(welch.baseline(), before)


def test_a_job_with_an_add_token_stores_shuffled_runs_and_can_change_none(served):
    with steadyrank.open(served.target) as project:
        token = token_create(project.client.store, "job", "add")
    first, second = (table.to_csv().encode() for table in pipeline(shuffles=0, pairs=1)[0].values())
    with served.http(token) as http:

        def sent(content, **options):
            files = {"file": ("run-1.csv", content)}
            return http.post("/api/experiments/trial/add", params={"permutation": 2, **options}, files=files)

        assert [sent(first).status_code, sent(second).status_code] == [200, 409]
        assert sent(second, replace=True).status_code == 403
        assert http.post("/api/experiments/trial/exclude", params={"permutation": 2}).status_code == 403
    with served.open() as project:
        assert project.experiment("trial").shuffles().to_numpy().tolist() == [[2, 1, "counts"]]
        assert project.experiment("trial").runs().empty


@pytest.mark.slow
def test_shuffles_survive_a_revert_and_a_hand_over(memory, tmp_path):
    trial = filled(memory, pipeline())
    before = trial.select(all=True)
    trial.mark("good")
    trial.add_runs(pipeline(shuffles=0)[0], permutation=1, replace=True)
    assert not trial.select(all=True).equals(before)
    trial.revert(to="good")
    memory.export("trial", tmp_path / "out.db")
    with steadyrank.open(":memory:") as other:
        other.import_experiments(tmp_path / "out.db")
        assert_frame_equal(other.experiment("trial").select(all=True), before)
