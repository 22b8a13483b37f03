import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from steadyrank.errors import ConflictError, InputError, UsageError

GENES = [f"g{number:03d}" for number in range(100)]
SETS = {"a": GENES[:10], "b": GENES[10:20], "c": GENES[20:30], "tiny": GENES[:2], "foreign": list("vwxyz")}


def scores(seed, high="a"):
    t = np.random.default_rng(seed).normal(size=100) + 4 * np.isin(GENES, SETS[high])
    return pd.DataFrame({"gene": GENES, "t": t})


def genes(project):
    project.add_modules("sets", SETS)
    experiment = project.experiment("genes", create=True)
    experiment.add_runs({f"r{seed}": scores(seed) for seed in range(3)})
    return experiment


def added(table):
    return table.query("status == 'added'")["run"].tolist()


def test_sets_become_an_experiment_whose_universe_is_those_that_can_be_ranked(project):
    assert added(genes(project).enrich("sets", "ranked", jobs=1)) == ["r0", "r1", "r2"]
    ranked = project.experiment("ranked")
    assert ranked.summary()["universe"][0] == 3
    assert ranked.consensus(k=1).loc[0, ["feature", "frequency", "share_up"]].tolist() == ["a", 1, 1]
    assert ranked.stability(k=1)["canberra_norm"][0] == 0


@pytest.mark.slow
def test_repeating_it_follows_new_replaced_excluded_and_restored_runs(project):
    experiment = genes(project)
    experiment.enrich("sets", "ranked", jobs=1)
    assert added(experiment.enrich("sets", "ranked", jobs=1)) == []
    experiment.add_runs({"r1": scores(1, "b"), "r3": scores(3)}, replace=True)
    experiment.exclude("r0")
    assert added(experiment.enrich("sets", "ranked", jobs=1)) == ["r1", "r3"]
    experiment.enrich("sets", "fresh", jobs=1)
    ranked = project.experiment("ranked")
    assert_frame_equal(ranked.ranks(), project.experiment("fresh").ranks())
    assert ranked.ranks(run="r1")["feature"][0] == "b"
    experiment.restore("r0")
    ranked.exclude("r2", reason="by choice")
    experiment.enrich("sets", "ranked", jobs=1)
    assert ranked.runs()["excluded"].tolist() == [False, False, True, False]


def test_other_settings_or_sets_are_refused(memory):
    experiment = genes(memory)
    experiment.enrich("sets", "ranked", jobs=1)
    with pytest.raises(ConflictError, match=r"weight is 1\.0, not 0\.0"):
        experiment.enrich("sets", "ranked", weight=0)
    memory.add_modules("sets", SETS | {"d": GENES[50:60]}, replace=True)
    with pytest.raises(ConflictError, match="out of date"):
        experiment.enrich("sets", "ranked")
    with pytest.raises(UsageError, match="another experiment"):
        experiment.enrich("sets", "genes")


def test_sets_that_do_not_fit_are_refused_with_the_reason(memory):
    experiment = genes(memory)
    memory.add_modules("symbols", {"myeloid": ["CD33", "MPO"]})
    with pytest.raises(InputError, match='"CD33" and "MPO"; the runs have "g0'):
        experiment.enrich("symbols", "ranked")
    with pytest.raises(InputError, match="they have 0 to 10"):
        experiment.enrich("sets", "ranked", min_size=15)
    assert memory.experiments()["experiment"].tolist() == ["genes"]


def test_sets_in_symbols_match_runs_in_probes(memory):
    experiment = genes(memory)
    experiment.enrich("sets", "by-name", jobs=1)
    experiment.configure(labels={gene: gene.upper() for gene in GENES})
    memory.add_modules(
        "symbols", {name: [gene.upper() for gene in members] for name, members in SETS.items()}
    )
    experiment.enrich("symbols", "by-label", jobs=1)
    assert_frame_equal(memory.experiment("by-label").ranks(), memory.experiment("by-name").ranks())
    experiment.configure(labels={gene: other.upper() for gene, other in zip(GENES, GENES[::-1], strict=True)})
    with pytest.raises(ConflictError, match="labels that match them"):
        experiment.enrich("symbols", "by-label")
