"""Module sets in a store, and stability with them."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.sparse.csgraph import connected_components

from steadyrank import ConflictError, InputError, LimitError, NotFoundError, example
from steadyrank.manage import module_sets
from steadyrank.measures import modules
from steadyrank.queries.cache import canberra_sums, module_groups
from steadyrank.store.snapshot import Snapshot
from tests.support import VALUES, numbered

NAMES = np.array([f"g{number}" for number in range(120)])
SETS = {"a": NAMES[:40].tolist(), "b": NAMES[30:70].tolist(), "c": [*NAMES[100:103].tolist(), "elsewhere"]}


def random_runs(seed, count, names=NAMES):
    rng = np.random.default_rng(seed)
    return numbered(rng.permutation(names).tolist() for _ in range(count))


def experiment_of(project, name, runs):
    experiment = project.experiment(name, create=True)
    experiment.add_runs(runs)
    return experiment


def test_reference_values(project, said):
    experiment = experiment_of(project, "e", numbered(VALUES["complete_lists"]["lists"]))
    experiment.configure(universe=12)
    project.add_modules("m", dict(zip("ab", VALUES["modules"]["modules"], strict=True)))
    right = pd.DataFrame(VALUES["modules"]["stability"]).set_index("k")
    right["canberra_norm"] = right["canberra"] / right["canberra_expected"]
    for k in (right.index.tolist(), None, "all"):
        found = experiment.stability(k=k, modules="m").set_index("k").loc[right.index, right.columns]
        assert_frame_equal(found, right, rtol=1e-9)
    assert experiment.distances(k=5, modules="m")["distance"].mean() == pytest.approx(right["canberra"][5])
    assert 'Modules "m": 5 of their 5 features found; 5 of those form 2 groups.' in said


def test_shuffling_ranks_inside_modules_changes_nothing(memory):
    runs, rng = random_runs(0, 8), np.random.default_rng(1)
    shuffled = {run: np.array(names) for run, names in runs.items()}
    for names, group in itertools.product(shuffled.values(), np.split(NAMES, [30, 40, 70])[:3]):
        names[np.isin(names, group)] = rng.permutation(group)
    one = experiment_of(memory, "one", runs)
    other = experiment_of(memory, "other", {run: names.tolist() for run, names in shuffled.items()})
    memory.add_modules("m", SETS)
    assert not np.allclose(one.stability()["canberra"], other.stability()["canberra"])
    assert_frame_equal(one.stability(modules="m"), other.stability(modules="m"), rtol=1e-9)
    assert_frame_equal(one.distances(modules="m"), other.distances(modules="m"), rtol=1e-9)


def test_the_order_of_sets_in_a_file_changes_nothing(memory):
    experiment = experiment_of(memory, "e", random_runs(0, 8))
    tables = []
    for at, order in enumerate(itertools.permutations(SETS.values())):
        lines = [f"set{number}\t\t" + "\t".join(each[:: (-1) ** at]) for number, each in enumerate(order)]
        Path("sets.gmt").write_text("\n".join(lines))
        memory.add_modules(f"m{at}", "sets.gmt")
        tables.append(experiment.stability(modules=f"m{at}"))
    for table in tables[1:]:
        assert_frame_equal(table, tables[0], rtol=1e-9)


@pytest.mark.parametrize("sizes", [[2] * 300, [900, 500, 300, 100], [1950]], ids=["pairs", "large", "giant"])
@pytest.mark.slow
def test_random_lists_score_about_one(memory, sizes):
    names = np.array([f"g{number}" for number in range(2000)])
    experiment = experiment_of(memory, "e", random_runs(2, 150, names))
    parts = np.split(names, np.cumsum(sizes))[:-1]
    memory.add_modules("m", {f"M{at}": each.tolist() for at, each in enumerate(parts)})
    table = experiment.stability(k=[100, 500, 2000], modules="m")
    assert table["canberra_norm"].tolist() == pytest.approx([1, 1, 1], abs=0.1 if sizes == [1950] else 0.03)
    assert (abs(table["canberra_norm"] - 1) < table["ci_high"] - table["ci_low"]).all()


def test_updating_run_by_run_gives_what_a_fresh_start_does(local, monkeypatch):
    """Each short list brings new features, so the groups grow between queries."""
    runs = {run: names[:30] for run, names in random_runs(3, 9).items()}
    local.add_modules("m", SETS)
    growing = experiment_of(local, "growing", dict(list(runs.items())[:3]))
    growing.configure(universe=NAMES.tolist())
    growing.stability(modules="m")
    with monkeypatch.context() as patch:
        patch.setattr(canberra_sums.Sums, "build", lambda *_: pytest.fail("The sums were rebuilt."))
        for run in list(runs)[3:]:
            growing.add_run(run, runs[run])
            growing.stability(modules="m")
        growing.exclude(["run-1"])
        updated = growing.stability(modules="m")
        patch.setattr(Snapshot, "codes", lambda *_: pytest.fail("A list was read."))
        assert_frame_equal(growing.stability(modules="m"), updated)
    del runs["run-1"]
    fresh = experiment_of(local, "fresh", dict(reversed(runs.items())))
    fresh.configure(universe=NAMES.tolist())
    assert updated["canberra_norm"].notna().all()
    assert_frame_equal(updated, fresh.stability(modules="m"), rtol=1e-9)
    assert local.db_check()["ok"].all()


def test_the_baseline_needs_every_feature_by_name(memory, said):
    experiment = experiment_of(memory, "e", {run: names[:9] for run, names in random_runs(4, 3).items()})
    experiment.configure(universe=120)
    memory.add_modules("m", SETS)
    assert experiment.stability(modules="m")["canberra_norm"].isna().all()
    assert any("universe=FILE" in each for each in said)
    experiment.configure(universe=NAMES.tolist())
    assert experiment.stability(modules="m")["canberra_norm"].notna().all()
    assert 'Modules "m": 73 of their 74 features found; 73 of those form 4 groups.' in said


def test_one_module_of_everything_gives_no_score(memory, said):
    memory.add_modules("m", {"all": NAMES.tolist()})
    assert experiment_of(memory, "e", random_runs(0, 3)).stability(modules="m")["canberra_norm"].isna().all()
    assert any("one group holds every feature" in each for each in said)


def test_sets_that_overlap_much_point_to_enrich(memory, said):
    memory.add_modules("m", {f"s{at}": NAMES[at : at + 3].tolist() for at in range(50)})
    experiment = experiment_of(memory, "e", random_runs(0, 3))
    assert_frame_equal(experiment.stability(modules="m"), experiment.stability(), rtol=1e-7)
    assert any("100% of those found" in each and "enrich" in each for each in said)


def test_a_set_that_matches_nothing_shows_names_from_each_side(project):
    experiment = experiment_of(project, "e", numbered([["1007_s_at", "1053_at"], ["1053_at", "117_at"]]))
    project.add_modules("symbols", {"p53": ["TP53", "MDM2"]})
    for query in (experiment.stability, experiment.distances):
        with pytest.raises(InputError, match=r'"MDM2" and "TP53".*"1007_s_at"'):
            query(modules="symbols")
    with pytest.raises(NotFoundError, match='Closest: "symbols"'):
        experiment.stability(modules="symbol")


@pytest.mark.slow
def test_replacing_needs_the_option_and_drops_what_was_derived(project):
    experiment = experiment_of(project, "e", random_runs(0, 5))
    other = {"z": NAMES[50:].tolist()}
    assert project.add_modules("m", SETS)["status"][0] == "added"
    before = experiment.stability(modules="m")
    assert project.add_modules("m", dict(reversed(SETS.items())))["status"][0] == "skipped"
    with pytest.raises(ConflictError, match="replace"):
        project.add_modules("m", other)
    assert_frame_equal(experiment.stability(modules="m"), before)
    assert project.db_check()["part"].str.contains("module_set").any()

    assert project.add_modules("m", other, replace=True)["status"][0] == "replaced"
    assert not project.db_check()["part"].str.contains("module_set").any()
    project.add_modules("same", other)
    assert_frame_equal(experiment.stability(modules="m"), experiment.stability(modules="same"))
    assert not np.allclose(experiment.stability(modules="m")["canberra"], before["canberra"])


def test_commands_add_list_and_show(cli, target):
    Path("wgcna.csv").write_text('"","moduleColor"\n"g1","blue"\n"g2","grey"\n"g3","red"\n"g4","blue"\n')
    assert "3 features in 2 modules" in cli("--db", target, "modules", "add", "w", "wgcna.csv").err
    listed = cli("--db", target, "modules", "list", "--format", "csv").table
    assert listed.drop(columns="added").to_numpy().tolist() == [["w", 2, 3, "wgcna.csv"]]
    shown = cli("--db", target, "modules", "show", "w", "--format", "csv")
    assert shown.table.to_numpy().tolist() == [["blue", 2, "g1"], ["blue", 2, "g4"], ["red", 1, "g3"]]
    Path("shown.csv").write_text(shown.out)
    assert "skipped" in cli("--db", target, "modules", "add", "w", "shown.csv").err


def test_correlation_modules_of_golub_match_numpy_and_scipy(cli, target):
    cli("--db", target, "dataset", "add", "golub", example.EXPRESSION, "--samples", example.SAMPLES)
    cli("--db", target, "modules", "correlate", "c", "--dataset", "golub")
    found = cli("--db", target, "modules", "show", "c", "--format", "csv").table
    matrix = pd.read_csv(example.EXPRESSION, index_col=0)
    _, labels = connected_components(abs(np.corrcoef(matrix)) > 0.8)
    right = {frozenset(each) for each in matrix.groupby(labels).groups.values() if len(each) > 1}
    assert {frozenset(each) for _, each in found.groupby("module")["feature"]} == right
    assert found["size"].is_monotonic_decreasing
    lower = ("--db", target, "modules", "correlate", "c", "--dataset", "golub", "--threshold", 0.7)
    assert "--replace" in cli(*lower, code=1).err
    assert "One module holds" in cli(*lower, "--replace").err


def test_correlating_says_what_makes_it_doubtful(memory, said, monkeypatch):
    def add(name, samples):
        matrix = pd.DataFrame(np.random.default_rng(0).normal(size=(120, samples)), NAMES).add_prefix("s")
        matrix.loc["g7"] = 0.1
        memory.add_dataset(name, matrix, dict.fromkeys(matrix, "a"))

    for name, samples in {"three": 3, "six": 6, "sixty": 60}.items():
        add(name, samples)
    with pytest.raises(InputError, match="3 samples; correlating takes 4"):
        memory.modules_correlate("m", "three")
    with pytest.raises(InputError, match="no modules"):
        memory.modules_correlate("m", "sixty")
    assert memory.modules_list().empty
    memory.modules_correlate("m", "six")
    assert any("about 6.7 others" in each for each in said)  # 119 × cor.test's p of 0.056 for r = 0.8
    assert any("constant" in each and '"g7"' in each for each in said)
    monkeypatch.setattr(module_sets, "MOST_CORRELATED", 119)
    with pytest.raises(LimitError, match="120 features"):
        memory.modules_correlate("m", "six")


def test_groups_and_baseline_are_kept_until_the_features_change(local, monkeypatch):
    def baseline():
        snapshot = Snapshot(local.client.store, "e")
        return module_groups.ModuleBaseline(module_groups.resolve_modules(snapshot, "m")).of(snapshot)[
            "expected"
        ]

    local.add_modules("m", SETS)
    experiment = experiment_of(local, "e", random_runs(0, 3))
    before = baseline()
    assert before.tolist() == modules.expected(np.array([30, 10, 30, 3]), 120, np.arange(121)).tolist()
    with monkeypatch.context() as patch:
        for kind in (module_groups.Grouping, module_groups.ModuleBaseline):
            patch.setattr(kind, "build", lambda *_: pytest.fail("It was rebuilt."))
        experiment.add_run("same features", NAMES.tolist())
        assert baseline().tolist() == before.tolist()
    for extra, sizes in {"unrelated": [30, 10, 30, 3], "elsewhere": [30, 10, 30, 4]}.items():
        experiment.configure(universe=[*NAMES.tolist(), extra])
        assert baseline().tolist() == modules.expected(np.array(sizes), 121, np.arange(122)).tolist()
    assert local.db_check()["ok"].all()


COSTS = {"a": 0.25, "b": 0.6, "d": 1.0}
COSTLY = SETS | {"d": NAMES[105:115].tolist()}
GROUP_COSTS = {(0, 30): 0.25, (30, 40): 0.25, (40, 70): 0.6, (100, 103): 0.0, (105, 115): 1.0}


def literal_distance(one, other, k):
    """Each group's cost times its plain terms, and the rest times its terms with its places sorted."""
    ranks = np.array([[min([*run[:k], name].index(name), k) + 1 for name in NAMES] for run in (one, other)])

    def terms(both):
        return abs(both[0] - both[1]) / (both[0] + both[1])

    mixed = terms(ranks)
    for (start, stop), cost in GROUP_COSTS.items():
        mixed[start:stop] = cost * mixed[start:stop] + (1 - cost) * terms(np.sort(ranks[:, start:stop]))
    return mixed.sum()


@pytest.mark.parametrize("depths", [[120] * 6, [9, 9, 7, 12, 3, 12]], ids=["whole", "short"])
@pytest.mark.slow
def test_costs_follow_the_literal_definition(memory, depths):
    runs = {run: names[:depth] for (run, names), depth in zip(random_runs(5, 6).items(), depths, strict=True)}
    experiment = experiment_of(memory, "e", runs)
    memory.add_modules("m", COSTLY, costs=COSTS)
    curve = experiment.stability(k="all", modules="m").set_index("k")["canberra"]
    for k in (1, 4, 8, 11, max(depths)):
        pairs = itertools.combinations([names for names in runs.values() if len(names) >= k], 2)
        right = [literal_distance(*pair, k) for pair in pairs]
        assert experiment.distances(k=k, modules="m")["distance"].tolist() == pytest.approx(right, abs=1e-9)
        found = experiment.stability(k=k, modules="m")["canberra"][0]
        assert [found, curve[k]] == pytest.approx([np.mean(right)] * 2, abs=1e-8)


def test_cost_0_is_a_plain_module_and_cost_1_is_none(memory):
    experiment = experiment_of(memory, "e", random_runs(0, 6))
    memory.add_modules("m", SETS)
    for cost in (0, 0.3, 1):
        memory.add_modules(f"m{cost}", SETS, costs=dict.fromkeys(SETS, cost))
    plain, grouped = experiment.stability(), experiment.stability(modules="m")
    assert_frame_equal(experiment.stability(modules="m0"), grouped)
    assert_frame_equal(experiment.stability(modules="m1"), plain, rtol=1e-6)
    mixed = ["canberra", "canberra_expected"]
    assert_frame_equal(experiment.stability(modules="m0.3")[mixed], 0.3 * plain[mixed] + 0.7 * grouped[mixed])


def test_with_costs_noise_scores_one_and_equal_lists_zero(memory):
    memory.add_modules("m", COSTLY, costs=COSTS)
    noise = experiment_of(memory, "noise", random_runs(6, 300)).stability(k=[10, 60, 120], modules="m")
    assert noise["canberra_norm"].tolist() == pytest.approx([1, 1, 1], abs=0.015)
    same = experiment_of(memory, "same", numbered([NAMES.tolist()] * 3))
    assert not same.stability(k="all", modules="m")["canberra"].any()


def test_with_costs_the_sums_are_updated_and_not_rebuilt(memory, monkeypatch):
    runs = {run: names[:30] for run, names in random_runs(7, 7).items()}
    memory.add_modules("m", COSTLY, costs=COSTS)
    growing = experiment_of(memory, "growing", dict(list(runs.items())[:3]))
    growing.stability(modules="m")
    monkeypatch.setattr(canberra_sums.Sums, "build", lambda *_: pytest.fail("The sums were rebuilt."))
    for run in list(runs)[3:]:
        growing.add_run(run, runs[run])
        growing.stability(modules="m")
    growing.exclude(["run-1"])
    del runs["run-1"]
    last = growing.stability(modules="m").iloc[-1]
    right = np.mean([literal_distance(*pair, 30) for pair in itertools.combinations(runs.values(), 2)])
    assert (last["k"], last["canberra"]) == (30, pytest.approx(right, abs=1e-8))


def test_sets_of_symbols_match_probes_and_follow_new_labels(memory, said):
    experiment = experiment_of(memory, "e", random_runs(8, 5))
    memory.add_modules("symbols", {"one": ["A", "B", "ABSENT"]})
    for name, probes in {"first": NAMES[:40], "later": NAMES[20:90]}.items():
        experiment.configure(labels={probe: "AB"[at % 2] for at, probe in enumerate(probes.tolist())})
        memory.add_modules(name, {"one": probes.tolist()})
        assert_frame_equal(experiment.stability(modules="symbols"), experiment.stability(modules=name))
    assert any("2 of their 3 features found, as the labels of 70 features" in each for each in said)
    assert memory.db_check()["ok"].all()
