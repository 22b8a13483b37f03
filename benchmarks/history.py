"""What a long history costs: an experiment with 10,000 changes in its log, against one with 10.

Both have the same runs now. The changes are replacements, exclusions, restorations and descriptions, in
equal numbers. The two are timed in turn, so that a busy machine slows both alike.
"""

import itertools
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import steadyrank
from benchmarks.common import benchmark, fill, forget, genes, orders
from steadyrank.model.ranking import Ranking
from steadyrank.store.experiment import experiments, runs
from steadyrank.store.experiment.batch import batch_of

RUNS, FEATURES, ROUNDS = 100, 5_000, 41
FEW, MANY = 10, 10_000
NAMES = genes(FEATURES)


def lengthen(project: steadyrank.Project, changes: int) -> None:
    """Bring the log to that length, in one transaction: 10,000 commits would only time the disk."""
    store = project.client.local_store("history")
    lists, untied = orders(range(changes), FEATURES, seed=1), np.zeros(FEATURES, np.bool_)
    with store.write() as connection:
        for step in range(changes - 1):
            run, row = f"run-{step // 4 % RUNS}", experiments.lock(connection, "trial")
            if step % 4 == 0:
                ranking = Ranking(run, NAMES[next(lists)].tolist(), FEATURES, untied, "list order")
                with batch_of([ranking]) as batch:
                    runs.add(connection, row, batch, store, replace=True)
            elif step % 4 == 3:
                experiments.configure(connection, row, {"description": f"step {step}"})
            else:
                runs.set_excluded(connection, "trial", [run], step % 4 == 1)


def in_turn(
    *works: Callable[[], object], rounds: int = ROUNDS, before: Callable[[], object] = bool
) -> list[float]:
    """The median time of each."""
    times = np.empty((rounds, len(works)))
    for turn, place in np.ndindex(times.shape):
        before()
        start = time.perf_counter()
        works[place]()
        times[turn, place] = time.perf_counter() - start
    return list(np.median(times, axis=0))


def adder(trial: steadyrank.Experiment) -> Callable[[], object]:
    numbers, lists = (
        itertools.count(),
        iter([NAMES[each].tolist() for each in orders(range(ROUNDS), FEATURES, 2)]),
    )
    return lambda: trial.add_run(f"new-{next(numbers)}", next(lists))


with (
    benchmark() as (folder, report),
    steadyrank.open(folder / "few.db") as short,
    steadyrank.open(store := folder / "many.db") as long,
):
    trials = [fill(project, "trial", range(RUNS), FEATURES) for project in (short, long)]
    for project, trial, changes in zip((short, long), trials, (FEW, MANY), strict=True):
        lengthen(project, changes)
        assert len(trial.history()) == changes
        trial.stability()

    few, many = in_turn(*(trial.stability for trial in trials))
    report.at_most(
        f"A cached query, {many * 1000:.1f} ms, with {MANY:,} changes against {FEW}", many / few, 1.2
    )

    trials[1].mark("halfway", at=MANY // 2)
    past = partial(trials[1].stability, as_of="halfway")
    again, then = in_turn(trials[1].stability, past, rounds=11, before=partial(forget, store))
    report.at_most(
        f"A first query as of a mark, {then * 1000:.0f} ms, against a rebuild of the present", then / again, 1
    )

    few, many = in_turn(*map(adder, trials))
    report.at_most(f"add, {many * 1000:.1f} ms, with {MANY:,} changes against {FEW}", many / few, 1.2)
