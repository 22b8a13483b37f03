"""Data sets, module sets and labels in a store: as they change, in the past, when damaged, and deleted."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sqlalchemy import update

from steadyrank import ConflictError, InputError, NotFoundError, StoreError
from steadyrank.manage.datasets import dataset_samples
from steadyrank.store import tables
from steadyrank.store.experiment import experiments, labels
from steadyrank.store.snapshot import Snapshot

SAMPLES = [f"s{number:02}" for number in range(24)]
FEATURES = [f"p{number}" for number in range(8)]
_noise = np.random.default_rng(0).normal(size=(8, 24))
MATRIX = pd.DataFrame(_noise + 5 * _noise[[0, 0, 0, 3, 3, 5, 6, 7]], FEATURES, SAMPLES)
SHEET = pd.DataFrame(
    {
        "arm": pd.Categorical(["treated", "untreated"] * 12, ["untreated", "treated"]),
        "age": [np.nan, *np.linspace(20, 70, 23)],
        "months": np.arange(24) / 3,
        "died": [True, False, False] * 8,
        "batch": pd.Categorical([3, 2, 1] * 8, [3, 2, 1]),
    },
    SAMPLES,
)
CORRECTED = SHEET.assign(arm=SHEET["arm"].to_numpy()[::-1])
OUTCOMES = [{"class_column": "arm"}, {"outcome": "age"}, {"time": "months", "event": "died"}]


def add(project, matrix=MATRIX, sheet=SHEET, name="d", **options):
    return project.add_dataset(name, matrix, sheet, **{"class_column": "arm"} | options)


def linked(project):
    experiment = project.experiment("e", create=True)
    experiment.add_runs({"a": FEATURES, "b": FEATURES[::-1]}, samples={"a": SAMPLES[:12], "b": SAMPLES[4:16]})
    experiment.configure(dataset="d")
    return experiment


@pytest.mark.parametrize("outcome", OUTCOMES, ids=["classes", "number", "survival"])
@pytest.mark.slow
def test_two_batches_come_back_as_the_whole_does(project, outcome):
    whole = project.add_dataset("whole", MATRIX, SHEET, labels={"p1": "ABL1"}, **outcome).matrix()
    dataset = project.add_dataset("d", MATRIX[SAMPLES[:10]], SHEET, labels={"p1": "ABL1"}, **outcome)
    dataset.append(MATRIX[SAMPLES[8:]].iloc[::-1], SHEET)
    found = dataset.matrix()
    assert (found.outcome, found.labels, found.digest()) == (whole.outcome, {"p1": "ABL1"}, whole.digest())
    table, right = found.sample_table(), SHEET.loc[found.samples]
    np.testing.assert_array_equal(
        table[["age", "months", "died"]].astype(float), right.iloc[:, 1:4].astype(float)
    )
    assert [list(table[name].cat.categories) for name in ("arm", "batch")] == [
        ["untreated", "treated"],
        list("321"),
    ]
    shown = project.client.call(dataset_samples, "d")
    np.testing.assert_array_equal(shown["age"], right["age"])


def test_the_digest_stands_for_what_results_rest_on(memory):
    def digest(*content, columns=(), **options):
        return add(memory, *content, replace=True, **options).matrix().digest(SAMPLES[:12], columns)

    first = digest()
    assert digest(MATRIX.iloc[::-1, ::-1], SHEET.assign(age=1), labels={"p1": "ABL1"}) == first
    assert digest(MATRIX.assign(s20=0.0)) == first
    others = [
        digest(MATRIX.assign(s02=0.0)),
        digest(MATRIX.rename(index={"p1": "p1x"})),
        digest(MATRIX, CORRECTED),
        digest(reference="treated"),
        digest(columns=["age"]),
        digest(MATRIX, SHEET.assign(age=1), columns=["age"]),
    ]
    assert len({first, *others}) == 7


def test_adding_again_is_harmless_and_a_conflict_says_what_differs(memory, said):
    add(memory)
    add(memory, MATRIX.iloc[::-1, ::-1].T, SHEET.iloc[::-1])
    assert said[-1].startswith("d: skipped")
    for content, options, says in [
        ((MATRIX.assign(s02=0.0),), {}, 'values of "s02" differ'),
        ((MATRIX.drop(columns="s02"),), {}, 'only one of them has "s02"'),
        ((MATRIX, CORRECTED), {}, 'outcomes of "s00"'),
        ((), {"reference": "treated"}, r"treated \(12\) against untreated"),
        ((MATRIX, SHEET.assign(age=1)), {}, 'column "age" differs'),
        ((), {"factors": "months"}, 'column "months" differs'),
    ]:
        with pytest.raises(ConflictError, match=says):
            add(memory, *content, **options)
    assert add(memory, labels={"p1": "ABL1"}).matrix().labels == add(memory).matrix().labels == {"p1": "ABL1"}
    with pytest.raises(ConflictError, match="labels differ"):
        add(memory, labels={"p1": "SRC"})


def test_new_samples_keep_the_reference_and_the_types(memory):
    dataset = add(memory, MATRIX[SAMPLES[:20]])
    new = MATRIX[SAMPLES[20:]]
    with pytest.raises(InputError, match="is classes, and that of the new samples is a number"):
        dataset.append(new, SHEET, outcome="age")
    with pytest.raises(InputError, match='cannot hold "old"'):
        dataset.append(new, SHEET.assign(age="old"))
    assert dataset.append(new, SHEET.assign(arm="a"))["classes"][0] == "untreated (10), treated (10), a (4)"


def test_counts_appended_to_logarithms_are_doubted(memory, said):
    dataset = add(memory, MATRIX[SAMPLES[:20]])
    dataset.append(MATRIX[SAMPLES[20:22]], SHEET)
    assert not any("log scale" in each for each in said)
    dataset.append(1000 * MATRIX[SAMPLES[22:]].abs(), SHEET)
    assert any("log scale" in each for each in said)


@pytest.mark.slow
def test_the_past_keeps_its_data_set_modules_and_labels(project):
    dataset = add(project, MATRIX[SAMPLES[:16]], labels={"p1": "ABL1"})
    experiment = linked(project)
    project.add_modules("m", {"one": FEATURES[:4]})

    def answers(**when):
        return [dataset.extreme("e", **when), experiment.stability(k=3, modules="m", **when)]

    changes = [
        lambda: dataset.append(MATRIX, SHEET),
        lambda: add(project, -MATRIX, CORRECTED, labels={"p1": "SRC"}, replace=True),
        lambda: project.add_modules("m", {"one": FEATURES[1:7]}, replace=True),
    ]
    then = []
    for change in changes:
        then.append((experiment.history()["version"].max(), answers()))
        change()
        assert not all(map(pd.DataFrame.equals, answers(), then[-1][1]))
    for version, tables_then in then:
        for found, right in zip(answers(as_of=version), tables_then, strict=True):
            assert_frame_equal(found, right)
    assert experiment.history()["detail"].tolist()[-3:] == [
        *('data set "d" appended to', 'data set "d" replaced', 'module set "m" replaced')
    ]


@pytest.mark.slow
def test_correlation_modules_hold_while_their_values_do(project, said):
    dataset = add(project, MATRIX[SAMPLES[:20]])
    experiment = linked(project)
    project.modules_correlate("m", "d", 0.9)
    right, version = experiment.stability(k=3, modules="m"), experiment.history()["version"].max()
    dataset.append(MATRIX, SHEET)
    add(project, MATRIX.iloc[::-1], CORRECTED, replace=True)
    assert_frame_equal(experiment.stability(k=3, modules="m"), right)

    add(project, MATRIX + 1, replace=True)
    renew = r'out of date.*\n.*modules_correlate\("m", dataset="d", threshold=0.9, replace=True\)'
    for use in (lambda: experiment.stability(k=3, modules="m"), lambda: project.modules_show("m")):
        with pytest.raises(ConflictError, match=renew):
            use()
    assert project.modules_list()["source"][0].endswith("(out of date)")
    assert_frame_equal(experiment.stability(k=3, modules="m", as_of=version), right)
    assert project.modules_correlate("m", dataset="d", threshold=0.9, replace=True)["status"][0] == "replaced"
    assert_frame_equal(experiment.stability(k=3, modules="m"), right)


def test_costs_are_part_of_a_module_set(project):
    sets = {"one": ["a", "b"], "two": ["c"]}
    project.add_modules("m", sets, costs={"one": 0.5})
    shown = project.modules_show("m")
    assert shown["cost"].tolist() == [0.5, 0.5, 0]
    assert project.add_modules("m", shown)["status"][0] == "skipped"
    with pytest.raises(ConflictError):
        project.add_modules("m", sets)


@pytest.mark.parametrize(
    ("table", "damage"),
    [
        (tables.dataset_samples, {"measurements": bytes(64)}),
        (tables.dataset_samples, {"measurements": bytes(5)}),
        (tables.dataset_samples, {"label": "treated"}),
        (tables.datasets, {"features": b"x"}),
        (tables.datasets, {"counts": True}),
    ],
)
@pytest.mark.slow
def test_damage_is_an_error_that_replacing_repairs(local, table, damage):
    dataset = add(local)
    linked(local)
    right = dataset.extreme()
    with local.client.store.write() as connection:
        connection.execute(update(table).values(damage))
    with pytest.raises(StoreError, match=r'(?s)"d" is damaged.*replace=True'):
        dataset.extreme()
    assert_frame_equal(add(local, replace=True).extreme(), right)
    assert local.db_check()["ok"].all()


def test_a_damaged_module_set_is_repaired_too(local):
    local.add_modules("m", {"one": ["a", "b"]})
    with local.client.store.write() as connection:
        connection.execute(update(tables.module_sets).values(sets=b"x"))
    with pytest.raises(StoreError, match='"m" is damaged'):
        local.modules_show("m")
    local.add_modules("m", {"one": ["a", "b"]}, replace=True)
    assert local.modules_show("m")["feature"].tolist() == ["a", "b"]


def test_deleting_names_what_uses_it(project):
    dataset = add(project)
    experiment = linked(project)
    project.modules_correlate("m", "d", 0.9)
    right = experiment.stability(k=3, modules="m")
    experiment.mark("sent")
    with pytest.raises(ConflictError, match='experiment "e", the mark "sent" of "e", the module set "m"'):
        dataset.delete()
    with pytest.raises(ConflictError, match='the mark "sent" of "e"'):
        project.modules_delete("m")
    dataset.delete(force=True)
    assert project.dataset_list().empty
    assert_frame_equal(experiment.stability(k=3, modules="m", as_of="sent"), right)
    add(project, -MATRIX)
    with pytest.raises(NotFoundError, match="not in this store any more"):
        dataset.extreme("e", as_of="sent")
    project.modules_delete("m", force=True)
    assert project.modules_list().empty


def test_what_is_deleted_leaves_the_file(cli):
    for shift in (0, 1):
        (MATRIX + shift).to_csv("matrix.csv")
        SHEET.assign(patient="Jane Roe").to_csv("sheet.csv")
        cli("dataset", "add", "d", "matrix.csv", "--samples", "sheet.csv", "--class", "arm", "--replace")

    def is_there():
        content = b"".join(file.read_bytes() for file in Path().glob("*.db*"))
        return [
            b"Jane Roe" in content,
            pd.read_csv("matrix.csv", float_precision="round_trip")["s05"].to_numpy().tobytes() in content,
        ]

    assert is_there() == [True, True]
    assert "Deleted" in cli("dataset", "delete", "d", "--yes").out
    assert is_there() == [False, False]


def test_labels_come_from_configure_then_the_data_set_then_the_runs(local):
    add(local, labels={"p1": "of data", "p2": "of data"})
    linked(local)
    store = local.client.store
    with store.write() as connection:
        row = experiments.lock(connection, "e")
        first = labels.extend(connection, row.id, None, {"p0": "wrong", "p1": "of runs"})
        learnt = labels.extend(connection, row.id, first, {"p0": "of runs", "p1": "of runs"})
        assert labels.extend(connection, row.id, learnt, {"p0": "of runs"}) == learnt
        unused, given = (labels.put(connection, row.id, {"p2": label}) for label in ("unused", "given"))
        assert labels.put(connection, row.id, {"p2": "given"}) == given
        experiments.configure(connection, row, {"given_labels": given, "run_labels": learnt})
        labels.forget(connection, row.id, [given, learnt])
        with pytest.raises(StoreError):
            labels.load(connection, row.id, unused)
    assert labels.of(Snapshot(store, "e")) == {"p0": "of runs", "p1": "of data", "p2": "given"}
    assert labels.of(Snapshot(store, "e", row.version)) == {"p1": "of data", "p2": "of data"}
