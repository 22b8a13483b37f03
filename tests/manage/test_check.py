"""`db check` computes again all that is derived: every kind of cache, and the digests."""

import pytest
from sqlalchemy import update

from steadyrank import synthetic
from steadyrank.queries.cache.catching_up import KINDS
from steadyrank.store import cached_arrays, tables
from steadyrank.store.integrity import checksums
from steadyrank.store.snapshot import Snapshot
from tests.support.stores import shuffled


@pytest.mark.slow
def test_a_wrong_number_is_found_in_every_kind_of_cache(memory, said):
    matrix, classes = synthetic.make(3, 60, samples=16)
    memory.add_dataset("cohort", matrix, classes)
    memory.add_modules("pairs", {"m": list(matrix.index[:2])})
    own, outside = (memory.experiment(name, create=True) for name in ("own", "outside"))
    own.resample("cohort", "t", 6, jobs=1)
    own.shuffle(10, jobs=1)
    for permutation in (None, *range(1, 11)):
        runs = {f"r{seed}": shuffled([seed, permutation or 0], 60) for seed in range(3)}
        outside.add_runs(runs, permutation=permutation)
    for query in ("agreement", "baseline", "consensus", "convergence", "distances", "outliers", "select"):
        getattr(own, query)()
    own.stability(k="all")
    own.stability(modules="pairs")
    own.agreement(k=5, similarity="cohort")
    outside.configure(dataset="cohort")
    outside.select()
    memory.dataset("cohort").extreme(experiment="own")
    memory.feature(matrix.index[0])
    store = memory.client.store
    assert memory.db_check()["ok"].all()

    for name in ("own", "outside"):
        for key in cached_arrays.keys(store, Snapshot(store, name).id):
            saved = cached_arrays.load(store, key)
            part = max(
                saved.arrays,
                key=lambda part: saved.arrays[part].size * (saved.arrays[part].dtype.kind in "iuf"),
            )
            wrong = saved.arrays | {part: saved.arrays[part][::-1] // 2}
            cached_arrays.save(store, key, saved.version, wrong)
    failed = {part.split()[0] for part in memory.db_check().query("not ok")["part"]}
    assert failed == {cache.__name__ for cache in KINDS.values()}


@pytest.mark.parametrize("digest", ["members", "ordering", "content"])
def test_a_runs_digests_are_computed_again(memory, digest, said):
    memory.experiment("trial", create=True).add_run("a", shuffled(0))
    with memory.client.store.write() as connection:
        connection.execute(update(tables.runs), {digest: "0" * 32})
    assert 'Damaged: run "a"' in memory.db_check()["problem"][0]


def test_a_samples_digest_is_computed_again(memory, said):
    memory.add_dataset("cohort", *synthetic.make(3, 60, samples=16))
    other = bytes(8 * 60)
    with memory.client.store.write() as connection:
        values = {"measurements": other, "checksum": checksums.checksum(other)}
        connection.execute(update(tables.dataset_samples), values)
    assert memory.db_check()[["part", "ok"]].values.tolist() == [['the data set "cohort"', False]]
