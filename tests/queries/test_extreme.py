"""The extreme score in a store, as runs and samples arrive."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sqlalchemy import select

from steadyrank import ConflictError, InputError, LimitError, UsageError, example, limits
from steadyrank.queries.cache import extreme_totals
from steadyrank.store import cached_arrays, tables
from steadyrank.store.snapshot import Snapshot
from tests.support import VALUES
from tests.support.extreme import literal_p_class, literal_score

BY_RUN = ["runs", "mean_score", "min_score", "max_score", "share_significant"]
SAMPLES = [f"s{number}" for number in range(30)]
CLASSES = pd.Series(["a", "b"] * 13 + ["c"] * 4, SAMPLES)
_rng = np.random.default_rng(0)
MATRIX = pd.DataFrame(_rng.integers(12, size=(15, 30)), [f"g{row}" for row in range(15)], SAMPLES, float)
MATRIX += np.outer(np.arange(15), CLASSES == "a")
MATRIX = MATRIX.mask(_rng.random(MATRIX.shape) < 0.05)
TRAINING = {f"run-{run}": _rng.choice(SAMPLES[:24], 24).tolist() for run in range(8)}


def literal_by_run(training, matrix=MATRIX, classes=CLASSES, alpha=0.05):
    parts = [(matrix[once].to_numpy().tolist(), classes[once].tolist()) for once in map(np.unique, training)]
    scores, p_class = (
        np.array([[literal(row, kinds) for row in rows] for rows, kinds in parts], float)
        for literal in (literal_score, literal_p_class)
    )
    passed = p_class * len(matrix) <= alpha
    columns = [len(parts), scores.mean(0), scores.min(0), scores.max(0), passed.mean(0)]
    return pd.DataFrame(dict(zip(BY_RUN, columns, strict=True)), matrix.index.rename("feature")).astype(float)


def by_run(dataset, features=MATRIX.index, **options):
    table = dataset.extreme(**{"experiment": "e", **options})
    return table.set_index("feature").loc[features, BY_RUN].set_axis(features.rename("feature")).astype(float)


def with_runs(project, training):
    experiment = project.experiment("e", create=True)
    experiment.add_runs({run: ["g1"] for run in training}, samples=training)
    return experiment


@pytest.mark.parametrize("case", VALUES["extreme"]["cases"], ids=lambda case: case["case"])
def test_reference_values(memory, case):
    samples = SAMPLES[: len(case["values"])]
    matrix = pd.DataFrame([case["values"]], ["g"], samples)
    row = memory.add_dataset("d", matrix, pd.Series(case["classes"], samples)).extreme().iloc[0]
    for column in case.keys() - {"case", "values", "classes"}:
        assert pd.isna(row[column]) if case[column] is None else row[column] == pytest.approx(case[column])
    if case["score"]:
        assert (row[f"{row['end']}_count"], row[f"{row['end']}_class"]) == (case["score"], row["class"])
        assert row["class_share"] == case["score"] / case["classes"].count(row["class"])
    else:
        assert row[["end", "class", "marker_of"]].isna().all()


def test_a_marker_of_a_small_class_comes_first(project, said):
    classes = pd.Series(np.repeat(["large", "middle", "small"], [70, 21, 9])).add_prefix("s")
    values = np.random.default_rng(1).normal(size=(2000, 100))
    values[7, 91:] += 10
    values[8, :12] -= 10
    matrix = pd.DataFrame(values, columns=classes.index).add_prefix("g", axis=0)
    table = project.add_dataset("d", matrix, classes).extreme()
    assert table.loc[0, ["feature", "score", "end", "class", "class_share"]].tolist() == [
        *("g7", 9, "high", "small", 1)
    ]
    assert table["score"].max() >= 12
    assert table[table["significant"]][["feature", "marker_of"]].to_numpy().tolist() == [["g7", "small"]]
    assert table["p_class"].round(9).is_monotonic_increasing
    assert any(
        "large (70), middle (21), small (9). Noise reaches a score of about 21" in each for each in said
    )


def test_a_marker_says_where_it_is_high(golub):
    table = golub.dataset("golub").extreme().query("significant").set_index("feature")
    matrix, classes = pd.read_csv(example.EXPRESSION, index_col=0), pd.read_csv(example.SAMPLES, index_col=0)
    means = matrix.loc[table.index].T.groupby(classes["class"]).mean()
    assert table["high_in"].tolist() == means.idxmax().tolist()
    assert table.loc["X95735_at", ["marker_of", "marker_end", "high_in"]].tolist() == ["ALL", "low", "AML"]


def null_counts(samples=SAMPLES):
    """No feature differs, but one class was sequenced twice as deep."""
    generator = np.random.default_rng(2)
    means = generator.lognormal(4, 1.5, (1000, 1)) * np.resize([1, 2], len(samples))
    counts = generator.negative_binomial(50, 50 / (50 + means))
    return pd.DataFrame(counts, columns=samples).add_prefix("g", axis=0)


def test_depth_is_no_marker_and_no_correlation(memory):
    classes = pd.Series(["a", "b"] * 15, SAMPLES)
    assert not memory.add_dataset("counts", null_counts(), classes).extreme()["significant"].any()
    with pytest.raises(InputError, match="no modules"):
        memory.modules_correlate("m", "counts", 0.85)
    raw = memory.add_dataset("raw", null_counts(), classes, values="measured")
    assert raw.extreme()["significant"].sum() > 100


def test_appended_counts_are_normalised_with_the_others(memory):
    counts, classes = null_counts(), pd.Series(["a", "b"] * 15, SAMPLES)
    dataset = memory.add_dataset("d", counts[SAMPLES[:24]], classes)
    with_runs(memory, TRAINING)
    dataset.extreme("e")
    dataset.append(counts[SAMPLES[24:]], classes)
    assert_frame_equal(dataset.extreme("e"), memory.add_dataset("whole", counts, classes).extreme("e"))


def test_the_score_needs_classes(memory):
    ages = pd.DataFrame({"age": range(30)}, SAMPLES)
    with pytest.raises(InputError, match='needs classes, and the outcome "age" is a number'):
        memory.add_dataset("d", MATRIX, ages, outcome="age").extreme()


def test_the_order_of_rows_and_columns_changes_nothing(memory):
    turned = memory.add_dataset("turned", MATRIX.iloc[::-1, ::-1].T, CLASSES)
    assert_frame_equal(turned.extreme(), memory.add_dataset("d", MATRIX, CLASSES).extreme())


def test_data_that_can_show_nothing_is_named(memory, said):
    with pytest.raises(InputError, match='of the class "a"'):
        memory.add_dataset("one", MATRIX, dict.fromkeys(SAMPLES, "a")).extreme()
    memory.add_dataset("d", MATRIX[SAMPLES[:28]], CLASSES).extreme()
    assert any('perfect marker of "c" would not' in each for each in said)


def test_golubs_runs_match_the_literal_score(golub):
    matrix = pd.read_csv(example.EXPRESSION, index_col=0)
    table = golub.dataset("golub").extreme("golub")
    some = pd.Index([*table["feature"][:25], *table["feature"][25::150]])
    right = literal_by_run(
        [each for _, each in pd.read_csv(example.TRAINING_SAMPLES).groupby("run")["sample"]],
        matrix.loc[some],
        pd.read_csv(example.SAMPLES, index_col=0)["class"],
        0.05 * len(some) / len(matrix),
    )
    assert_frame_equal(by_run(golub.dataset("golub"), some, experiment="golub"), right)
    assert table["feature"][:2].tolist() == ["M55150_at", "X95735_at"]  # These part the classes completely.


@pytest.mark.slow
def test_totals_follow_every_kind_of_change(project):
    dataset, training = project.add_dataset("d", MATRIX, CLASSES), dict(list(TRAINING.items())[:5])
    experiment = with_runs(project, training)

    def check():
        for alpha in (0.05, 0.3):
            assert_frame_equal(by_run(dataset, alpha=alpha), literal_by_run(training.values(), alpha=alpha))
        assert project.db_check()["ok"].all()

    check()
    training["run-5"] = TRAINING["run-5"]
    experiment.add_run("run-5", ["g2"], samples=training["run-5"])
    check()
    experiment.exclude(["run-0", "run-5"])
    del training["run-0"], training["run-5"]
    check()
    experiment.restore(["run-0"])
    training["run-0"] = TRAINING["run-0"]
    check()
    training["run-1"] = SAMPLES[10:]
    experiment.annotate(samples={"run-1": training["run-1"]}, replace=True)
    check()
    training["run-2"] = SAMPLES[:9]
    experiment.add_run("run-2", ["g3"], samples=training["run-2"], replace=True)
    check()
    assert_frame_equal(dataset.extreme("e").drop(columns=BY_RUN), dataset.extreme())

    project.add_dataset("d", MATRIX.iloc[::-1] % 5, CLASSES, replace=True)
    assert_frame_equal(by_run(dataset), literal_by_run(training.values(), MATRIX % 5))


def test_each_run_is_scored_once(local, monkeypatch):
    scored, score_runs = [], extreme_totals.score_runs
    monkeypatch.setattr(
        extreme_totals, "score_runs", lambda *given: scored.append(len(given[2])) or score_runs(*given)
    )
    dataset, experiment = local.add_dataset("d", MATRIX[SAMPLES[:24]], CLASSES), with_runs(local, TRAINING)
    dataset.extreme("e")
    dataset.extreme("e")
    dataset.append(MATRIX[SAMPLES[24:]], CLASSES)
    experiment.add_run("new", ["g1"], samples=SAMPLES)
    assert_frame_equal(by_run(dataset), literal_by_run([*TRAINING.values(), SAMPLES]))
    assert scored == [8, 1]


def test_db_check_finds_wrong_totals_and_rebuild_mends_them(local):
    dataset, store = local.add_dataset("d", MATRIX, CLASSES), local.client.store
    with_runs(local, TRAINING)
    right = dataset.extreme("e")
    with store.read() as connection:
        totals = extreme_totals.ExtremeTotals(connection.scalar(select(tables.datasets.c.id)), 0.05)
    snapshot = Snapshot(store, "e")
    arrays = totals.of(snapshot)
    arrays["least"][3] += 1
    cached_arrays.save(store, totals.key(snapshot), snapshot.version, arrays)
    assert not local.db_check()["ok"].all()
    local.db_rebuild()
    assert local.db_check()["ok"].all()
    assert_frame_equal(dataset.extreme("e"), right)


@pytest.mark.slow
def test_runs_without_samples_are_counted_until_annotated(project, said):
    dataset, experiment = project.add_dataset("d", MATRIX, CLASSES), project.experiment("e", create=True)
    assert by_run(dataset).drop(columns="runs").isna().all(axis=None)
    experiment.add_runs({run: ["g1"] for run in TRAINING})
    assert (by_run(dataset)["runs"] == 0).all()
    first = dict(list(TRAINING.items())[:5])
    experiment.annotate(samples={**first, "run-5": ["s0", "s2"]})
    assert_frame_equal(by_run(dataset), literal_by_run(first.values()))
    assert any('no training samples recorded: 2 runs of 8 ("run-6" and "run-7")' in each for each in said)
    assert any('one class only: 1 run ("run-5")' in each for each in said)
    experiment.annotate(samples=TRAINING, replace=True)
    assert_frame_equal(by_run(dataset), literal_by_run(TRAINING.values()))


@pytest.mark.slow
def test_a_lacking_sample_is_an_error_until_it_is_appended(project):
    dataset = project.add_dataset("d", MATRIX[SAMPLES[:24]], CLASSES)
    experiment = with_runs(project, TRAINING)
    dataset.extreme("e")
    experiment.add_run("early", ["g1"], samples=SAMPLES[3:25])
    for _ in range(2):
        with pytest.raises(
            InputError, match='Run "early" was trained on "s24", which the data set "d" lacks'
        ):
            dataset.extreme("e")
        assert project.db_check()["ok"].all()
    dataset.append(MATRIX[["s24"]], CLASSES)
    assert project.db_check()["ok"].all()
    assert_frame_equal(by_run(dataset), literal_by_run([*TRAINING.values(), SAMPLES[3:25]]))


@pytest.mark.slow
def test_appending_keeps_the_runs_scores_and_updates_the_whole_table(project, said):
    dataset = project.add_dataset("d", MATRIX[SAMPLES[:24]], CLASSES)
    with_runs(project, TRAINING)
    before = by_run(dataset)
    assert dataset.append(MATRIX[SAMPLES[24:]].iloc[::-1].T, CLASSES)["appended"][0] == 6
    assert 'New in "d": the class "c".' in said
    assert dataset.append(MATRIX, CLASSES)["appended"][0] == 0
    assert_frame_equal(by_run(dataset), before)
    assert project.db_check()["ok"].all()
    assert_frame_equal(dataset.extreme(), project.add_dataset("whole", MATRIX, CLASSES).extreme())


def test_an_append_that_does_not_fit_stores_nothing(project, monkeypatch):
    dataset, new = project.add_dataset("d", MATRIX[SAMPLES[:24]], CLASSES), MATRIX[SAMPLES[23:]]
    sheet = pd.DataFrame({"sample": SAMPLES[24:26], "class": "tumour", "subtype": ["a", "b"]})
    for matrix, samples, error, message in [
        (
            new.rename(index={"g3": "x"}),
            CLASSES,
            InputError,
            r'lack 1 feature \("g3"\), and add 1 feature \("x',
        ),
        (new + 1, CLASSES, ConflictError, 'already has "s23"'),
        (new, CLASSES.replace("b", "a"), ConflictError, 'already has "s23"'),
        (new, CLASSES.str.upper(), InputError, 'class "A" is "a"'),
        (new, sheet, InputError, 'in the column "subtype"'),
    ]:
        with pytest.raises(error, match=f"{message}.*Nothing was stored"):
            dataset.append(matrix, samples)
    assert dataset.matrix().samples == SAMPLES[:24]
    assert dataset.append(new, sheet, class_column="subtype")["classes"][0] == "a (13), b (13)"
    monkeypatch.setattr(limits, "SAMPLES", 29)
    with pytest.raises(LimitError, match="would have 30 samples"):
        dataset.append(new, CLASSES[23:])


@pytest.mark.slow
def test_appends_at_the_same_time_all_arrive(project):
    dataset = project.add_dataset("d", MATRIX[SAMPLES[:20]], CLASSES)
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda sample: dataset.append(MATRIX[[sample]], CLASSES), SAMPLES[20:] * 2))
    stored = dataset.matrix()
    assert sorted(stored.samples) == sorted(SAMPLES)
    np.testing.assert_array_equal(stored.values, MATRIX[stored.samples])


@pytest.mark.slow
def test_commands(cli):
    MATRIX[SAMPLES[:24]].to_csv("first.csv")
    MATRIX[SAMPLES[24:]].to_csv("later.csv")
    CLASSES.rename("class").rename_axis("sample").to_csv("sheet.csv")
    pd.Series(TRAINING, name="sample").explode().rename_axis("run").to_csv("training.csv")
    for run in TRAINING:
        Path(f"{run}.txt").write_text("g1\ng2\n")
    cli("dataset", "add", "d", "first.csv", "--samples", "sheet.csv")
    assert "6 samples appended" in cli("dataset", "append", "d", "later.csv", "--samples", "sheet.csv").err
    cli("add", "e", "run-0.txt", "run-1.txt", "--samples", "training.csv")
    cli("add", "e", *(f"{run}.txt" for run in list(TRAINING)[2:]))
    assert "6 runs of 8" in cli("extreme", "d", "--experiment", "e").err
    cli("annotate", "e", "--samples", "training.csv")
    table = cli("extreme", "d", "--experiment", "e", "--alpha", 0.2, "--format", "csv").table
    assert_frame_equal(
        table.set_index("feature")[BY_RUN].astype(float),
        literal_by_run(TRAINING.values(), alpha=0.2).loc[table["feature"]],
        check_index_type=False,
    )
    assert table["significant"].tolist() == (table["p_class"] * 15 <= 0.2).tolist()


def test_power_needs_no_store(cli):
    table = cli("power", "--samples", "30,45", "--effect", "40,30", "--format", "csv").table
    assert table[["samples", "effect", "threshold"]].to_numpy().tolist() == [
        *([30, 30, 13], [30, 40, 13], [45, 30, 14], [45, 40, 14])
    ]
    assert table["power"].tolist() == pytest.approx([0.0761, 0.3640, 0.4557, 0.8929], abs=0.02)  # Luke's
    assert not list(Path().iterdir())


def test_power_is_seeded_and_limited(memory):
    alone = memory.power(20, 30, "b", threshold=5)
    assert_frame_equal(
        memory.power([10, 20], [10, 30], "b", threshold=5).tail(1).reset_index(drop=True), alone
    )
    assert memory.power(20, 30, "b", threshold=5, seed=1)["detected"][0] != alone["detected"][0]
    assert memory.power(1, [0, 100], threshold=0)["power"].tolist() == [1, 1]
    with pytest.raises(UsageError, match="from 0 to 100"):
        memory.power(20, 101)
    with pytest.raises(LimitError, match="fewer at a time"):
        memory.power(50_000, range(11))
